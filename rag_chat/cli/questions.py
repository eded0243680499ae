"""The commands that search and ask."""

import json
import sys
from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from rag_chat.cli.terminal import AsJson, CollectionName, load_models, open_library, show, show_json, tell
from rag_chat.core.errors import InputError, RagChatError
from rag_chat.core.events import QueryEvent, SentenceEvent, apply
from rag_chat.core.records import Answer, Message, Source

if TYPE_CHECKING:
    from rag_chat.collection import Collection
    from rag_chat.library import Library

commands = typer.Typer()

Documents = Annotated[list[str] | None, typer.Option("--document", help="Search only this document. Repeat for more.")]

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
    file: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="JSON Lines, one question a line.")],
    search_only: Annotated[bool, typer.Option("--search-only", help="Find sources, and do not answer.")] = False,
    collection: CollectionName = "default",
    as_json: Annotated[bool, typer.Option("--json", hidden=True)] = True,
) -> None:
    """Answer a file of questions, one JSON reply a line."""
    lines = _read_questions(file)
    conversations: dict[str, list[Any]] = {}
    failed = False
    with open_library() as library:
        follow_ups = any(line.get("history") or "conversation" in line for line in lines)
        source = _ready(library, collection, search_only=search_only, follow_ups=follow_ups)
        for line in lines:
            history = list(line.get("history") or [])
            if line.get("conversation") is not None:
                history = conversations.setdefault(str(line["conversation"]), history)
            try:
                answer = source.ask(line["question"], history, documents=line.get("documents"), search_only=search_only)
            except RagChatError as error:
                failed = True
                tell(f"Question {line['id']}: {error}")
                show_json({"id": line["id"], "error": str(error)} | Answer(abstained=True).as_dict())
            else:
                history += answer.as_history(line["question"])
                show_json({"id": line["id"]} | answer.as_dict())
    raise typer.Exit(int(failed))


def _ready(library: "Library", name: str, search_only: bool = False, follow_ups: bool = False) -> "Collection":
    collection = library.collection(name)
    load_models(library, lambda: collection.load_models(answers=not search_only, follow_ups=follow_ups))
    if destination := library.models.destination:
        tell(f"Your questions, and passages from your documents, are sent to {destination}.")
    return collection


def _converse(collection: "Collection", question: str, history: list[Message], documents: list[str] | None) -> Answer:
    answer = Answer()
    for event in collection.stream(question, history, documents=documents):
        answer = apply(answer, event)
        match event:
            case QueryEvent(query) if query != question.strip():
                tell(f"Searched for: {query}")
            case SentenceEvent(sentence):
                show(f"{' ' if answer.sentences[1:] else ''}{sentence}", end="")
    show()
    if answer.sources:
        show()
    for number, source in answer.cited():
        show(f"[{number}] {source.passage.label}")
    if answer.abstained and answer.sources and not answer.cited():
        show("Nearest passages:")
        _show_passages(answer.sources[:NEAREST_SHOWN])
    return answer


def _show_passages(sources: Sequence[Source]) -> None:
    from rag_chat.core.text import shorten

    for number, source in enumerate(sources, 1):
        show(f"[{number}] {source.passage.label}\n    {shorten(source.passage.text, EXCERPT_CHARS)}")


def _read_questions(file: Path) -> list[dict[str, Any]]:
    """The whole file is checked first, so that a slip on the last line costs no waiting."""
    from rag_chat.reading.text import decode

    lines = []
    for number, text in enumerate(decode(file.read_bytes()).split("\n"), 1):
        if not text.strip():
            continue
        try:
            line = json.loads(text)
        except ValueError as error:
            raise InputError(f"{file}, line {number}, is not JSON: {error}.") from error
        if not isinstance(line, dict) or not isinstance(line.get("question"), str):
            raise InputError(f'{file}, line {number}, needs a "question" that is text.')
        names = line.get("documents") or []
        if (
            not isinstance(line.get("history") or [], list)
            or not isinstance(names, list)
            or any(not isinstance(name, str) for name in names)
        ):
            raise InputError(f'{file}, line {number}: "history" must be a list, and "documents" a list of names.')
        lines.append({"id": str(number)} | line)
    return lines
