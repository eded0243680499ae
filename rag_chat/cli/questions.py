"""The commands that search and ask."""

import sys
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, load_models, open_library, show, show_json, tell
from rag_chat.conversation.wording import PREPARING_LANGUAGES
from rag_chat.core.errors import RagChatError
from rag_chat.core.events import QueryEvent, SentenceEvent, StageEvent, StepEvent, apply
from rag_chat.core.records import Answer, Message, Passage, Source
from rag_chat.core.text import shorten

if TYPE_CHECKING:
    from rag_chat.collection import Collection
    from rag_chat.core.questions import QuestionLine
    from rag_chat.library import Library

commands = typer.Typer()

Documents = Annotated[list[str] | None, typer.Option("--document", help="Search only this document. Repeat for more.")]
QuestionFile = Annotated[Path, typer.Argument(help="JSON Lines, plain or gzipped, one question a line.")]
SearchOnly = Annotated[bool, typer.Option("--search-only", help="Find sources, and do not answer.")]

NEAREST_SHOWN = 3
EXCERPT_CHARS = 240


@commands.command()
def search(
    query: str, documents: Documents = None, collection: CollectionName = "default", as_json: AsJson = False
) -> None:
    """Print the ten best passages."""
    with open_library() as library:
        source = _ready(library, collection, search_only=True)
        answer = source.ask(query, documents=documents, query=query, search_only=True)
    if as_json:
        show_json(answer.as_dict())
    elif answer.sources:
        _show_passages(answer.sources)
    else:
        tell("Nothing was found. Add documents with `rag-chat add PATH`.")


@commands.command()
def ask(
    question: str, documents: Documents = None, collection: CollectionName = "default", as_json: AsJson = False
) -> None:
    """Give one cited answer."""
    with open_library() as library:
        source = _ready(library, collection)
        if as_json:
            show_json({"id": None} | source.ask(question, documents=documents).as_dict())
        else:
            _converse(source, question, [], documents)


@commands.command()
def chat(documents: Documents = None, collection: CollectionName = "default") -> None:
    """Hold a conversation in the terminal. End it with "exit" or Ctrl+C."""
    with open_library() as library:
        source = _ready(library, collection)
        history: list[Message] = []
        while True:
            print("You: ", end="", file=sys.stderr, flush=True)
            line = sys.stdin.readline()
            if not line or line.strip().lower() in ("exit", "quit"):
                return
            try:
                history += _converse(source, line, history, documents).as_history(line.strip())
            except RagChatError as error:
                tell(str(error))
            show()


@commands.command()
def batch(
    file: QuestionFile,
    search_only: SearchOnly = False,
    collection: CollectionName = "default",
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Answer a file of questions, one JSON reply a line."""
    failed = False
    with open_library() as library:
        for line, reply in _replies(library, collection, file, search_only):
            if isinstance(reply, RagChatError):
                failed = True
                show_json({"id": line.id, "error": str(reply)} | Answer(abstained=True).as_dict())
            else:
                show_json({"id": line.id} | reply.as_dict())
    raise typer.Exit(int(failed))


@commands.command("eval")
def evaluate_file(
    file: QuestionFile, search_only: SearchOnly = False, collection: CollectionName = "default", as_json: AsJson = False
) -> None:
    """Measure search and answers on a file of labelled questions."""
    from rag_chat.learning.evaluation import MEANINGS, STAGES, evaluate

    with open_library() as library:
        source = library.collection(collection)

        def passages_of(name: str) -> list[Passage]:
            named = [document for document in source.documents() if document.name == Path(name).name]
            return [passage for document in named for passage in source.passages(document.id)]

        replies = list(_replies(library, collection, file, search_only))
        answered = [(line, reply) for line, reply in replies if isinstance(reply, Answer)]
        report = evaluate(answered, passages_of, search_only)
    if as_json:
        show_json({"turns": report.turns, **report.figures, "total_s": report.seconds, "misses": report.misses})
    else:
        show(f"{report.turns} questions, {report.seconds:.2f} s each (median)\n")
        for name, value in report.figures.items():
            show(f"{name:17}{value:6.2f}  of {report.counts[name]:<5} {MEANINGS[name]}")
        for stage, ids in report.misses.items():
            show(f"\nLost when {stage} ({STAGES[stage]}): {', '.join(ids)}")
    raise typer.Exit(int(len(answered) < len(replies)))


def _replies(
    library: "Library", collection: str, file: Path, search_only: bool
) -> Iterator[tuple["QuestionLine", Answer | RagChatError]]:
    """A question that fails is named, and the rest go on."""
    from rag_chat.core.questions import read_questions

    lines = read_questions(file)
    follow_ups = any(line.history or line.conversation for line in lines)
    source = _ready(library, collection, search_only=search_only, warm=follow_ups or not search_only)
    conversations: dict[str, list[Message]] = {}
    for line in lines:
        history = [Message(said.role, said.content) for said in line.history or ()]
        if line.conversation is not None:
            history = conversations.setdefault(line.conversation, history)
        try:
            answer = source.ask(line.question, history, documents=line.documents, search_only=search_only)
        except RagChatError as error:
            tell(f"Question {line.id}: {error}")
            yield line, error
        else:
            history += answer.as_history(line.question)
            yield line, answer


def _ready(library: "Library", name: str, search_only: bool = False, warm: bool = False) -> "Collection":
    collection = library.collection(name)
    load_models(library, lambda: collection.load_models(answers=not search_only, follow_ups=warm))
    if destination := library.models.destination:
        tell(f"Your questions, and passages from your documents, are sent to {destination}.")
    return collection


def _converse(collection: "Collection", question: str, history: list[Message], documents: list[str] | None) -> Answer:
    answer, waiting = Answer(), False
    for event in collection.stream(question, history, documents=documents):
        answer = apply(answer, event)
        match event:
            case QueryEvent(query) if query != question.strip():
                tell(f"Searched for: {query}")
            case StageEvent(stage) if stage.startswith(PREPARING_LANGUAGES) and not waiting:
                waiting = True
                tell(f"{PREPARING_LANGUAGES}, this once.")
            case StepEvent(step):
                tell(f"Then searched for: {step}")
            case SentenceEvent(sentence):
                show(f"{sentence.gap if answer.sentences[1:] else ''}{sentence}", end="")
    show()
    for grid in answer.grids:
        show("\n" + (grid.sql or "\n".join("\t".join(row) for row in (grid.columns, *grid.rows))))
    if answer.sources:
        show()
    for number, source in answer.cited():
        show(f"[{number}] {source.passage.label}")
    if answer.abstained and answer.sources and not answer.cited():
        show("Nearest passages:")
        _show_passages(answer.sources[:NEAREST_SHOWN])
    return answer


def _show_passages(sources: Sequence[Source]) -> None:
    for number, source in enumerate(sources, 1):
        show(f"[{number}] {source.passage.label}\n    {shorten(source.passage.text, EXCERPT_CHARS)}")
