"""The Python API for one collection's feedback and training."""

import json
import tempfile
from collections.abc import Callable, Sequence
from functools import cache
from os import PathLike
from pathlib import Path, PurePath

from rag_chat.core.access import Access, needs
from rag_chat.core.errors import InputError
from rag_chat.core.questions import read_questions
from rag_chat.core.records import Answer, Feedback, FeedbackKind, Lesson, Message, Passage, Source
from rag_chat.learning.examples import Example, from_feedback, from_line
from rag_chat.learning.gate import Outcome
from rag_chat.learning.search import learn_search
from rag_chat.learning.workshop import Workshop
from rag_chat.models.suite import Models
from rag_chat.retrieval.learned import GENERATOR
from rag_chat.retrieval.retriever import Retriever
from rag_chat.storage.database import Database, HeldError

DEFAULT_GENERATOR = "google/flan-t5-small"
MAX_CORRECTION_CHARS = 2000


class Learning:
    def __init__(
        self,
        access: Access,
        retriever: Retriever,
        models: Models,
        database: Database,
        rewrite: Callable[[str, Sequence[Message]], str],
    ) -> None:
        self.access, self._retriever, self._models = access, retriever, models
        self._database, self._rewrite = database, rewrite

    @needs("reader")
    def rate(self, question: str, answer: Answer, good: bool, history: Sequence[Message] = ()) -> int:
        """Each of these returns the id that `undo` takes."""
        cited = next((source for _, source in answer.cited() if source.passage.id), None)
        return self._add("good" if good else "bad", question, answer, history, cited)

    @needs("reader")
    def mark(self, question: str, answer: Answer, source: Source, right: bool, history: Sequence[Message] = ()) -> int:
        """The source may be one that the answer did not find."""
        return self._add("right" if right else "wrong", question, answer, history, source)

    @needs("reader")
    def correct(self, question: str, answer: Answer, text: str, history: Sequence[Message] = ()) -> int:
        if not 0 < len(text := text.strip()) <= MAX_CORRECTION_CHARS:
            raise InputError(f"A correction needs 1 to {MAX_CORRECTION_CHARS:,} characters.")
        return self._add("correction", question, answer, history, None, text)

    @needs("reader")
    def feedback(self) -> list[Feedback]:
        return self._retriever.feedback.all()

    @needs("reader")
    def undo(self, *ids: int) -> None:
        self._retriever.feedback.remove(ids)
        self._retriever.lessons.originals.erase()

    @needs("reader")
    def export(self) -> str:
        """JSON Lines. Where there is a right passage or answer, `eval` and `learn` can use the line."""
        feedback = self.feedback()
        passages = self._retriever.survey.passages([given.passage_id for given in feedback if given.passage_id])
        lines = []
        for given in reversed(feedback):
            line: dict[str, object] = {"id": given.id, "feedback": given.kind}
            line |= {"question": given.question, "query": given.query}
            line["history"] = [{"role": said.role, "content": said.content} for said in given.history]
            if passage := passages.get(given.passage_id or 0):
                place = {"document": passage.document, "page": passage.page, "span": passage.text}
                line["gold" if given.kind in ("good", "right") else "rejected"] = [place]
            lines.append(json.dumps(line | ({"reference": given.text} if given.text else {}), ensure_ascii=False))
        return "".join(f"{line}\n" for line in lines)

    @needs("editor", admin=True)
    def learn(
        self,
        file: str | PathLike[str] | None = None,
        *,
        joint: bool = False,
        generator: str = DEFAULT_GENERATOR,
        top_only: bool = False,
        report: Callable[[str], None] = lambda progress: None,
    ) -> Outcome:
        """Train on a file of labelled questions, or else on everyone's feedback. `report` may raise to stop it."""
        try:
            with self._database.lock("learning", wait=False), tempfile.TemporaryDirectory() as scratch:
                workshop = Workshop(self._retriever, self._models, Path(scratch), report)
                if file is None:
                    examples = from_feedback(self._retriever.feedback.all(everyones=True))
                else:
                    examples = self._read(Path(file), workshop)
                if not joint:
                    return learn_search(examples, workshop)
                from rag_chat.learning.joint import learn_jointly  # imports torch

                return learn_jointly(examples, generator, top_only, workshop)
        except HeldError:
            raise InputError("This library is being trained already. Wait for that to end, or cancel it.") from None

    @needs("reader")
    def lesson(self) -> Lesson | None:
        """What is in use."""
        return self._retriever.lessons.latest()

    @needs("editor", admin=True)
    def generator(self) -> Path | None:
        """The folder of the generator that joint training made, which can be chosen as the chat model."""
        if not (lesson := self.lesson()) or not lesson.content_hash:
            return None
        folder = self._retriever.lessons.originals.unpacked(lesson.content_hash) / GENERATOR
        return folder if folder.exists() else None

    @needs("editor", admin=True)
    def roll_back(self) -> Lesson | None:
        """Go back to what was in use before the latest training. Returns what was undone."""
        if lesson := self.lesson():
            self._retriever.lessons.remove(lesson)
        return lesson

    def _add(
        self,
        kind: FeedbackKind,
        question: str,
        answer: Answer,
        history: Sequence[Message],
        source: Source | None,
        text: str = "",
    ) -> int:
        asked = tuple(message for message in history if message.role == "user")
        given = Feedback(kind, question, answer.query or question, asked, source.passage.id if source else None, text)
        return self._retriever.feedback.add(given)

    def _read(self, file: Path, workshop: Workshop) -> list[Example]:
        survey, lines, examples = self._retriever.survey, read_questions(file), []
        named: dict[str, list[str]] = {}
        for document in survey.documents(None):
            named.setdefault(document.name, []).append(document.id)

        @cache
        def passages_of(name: str) -> list[Passage]:
            return [passage for id_ in named.get(PurePath(name).name, ()) for passage in survey.whole(id_)]

        for place, line in enumerate(lines):
            workshop.step("Reading the questions", place, len(lines))
            scope = [id_ for name in line.documents or () for id_ in named.get(name, ())] or None
            examples.append(from_line(line, passages_of, self._rewrite, scope))
        return examples
