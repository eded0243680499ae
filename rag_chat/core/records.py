"""The records that every layer shares. They know nothing of SQL, Streamlit or HTTP."""

import re
from dataclasses import dataclass
from datetime import datetime
from typing import Any, Literal, NamedTuple

from rag_chat.core.blocks import Box
from rag_chat.core.text import Span, name_words

MAX_PASSAGE_CHARS = 1000  # with its headings, about what the embedder reads


@dataclass(frozen=True, slots=True)
class Document:
    id: str
    name: str
    version: int
    path: str | None  # where it came from: a path, a URL or a loader's source. None for an upload
    content_hash: str
    size: int
    pages: int | None
    passages: int
    notes: tuple[str, ...]
    added: datetime

    def describe(self) -> str:
        size = f"{self.size / 1e6:.1f} MB" if self.size >= 1e6 else f"{max(1, round(self.size / 1e3))} KB"
        pages = "" if not self.pages else "1 page" if self.pages == 1 else f"{self.pages:,} pages"
        return ", ".join(filter(None, [pages, size, f"version {self.version}" if self.version > 1 else ""]))


@dataclass(frozen=True, slots=True)
class Chunk:
    """A stretch of one page or section, short enough to be searched as a whole. One line is one block."""

    text: str
    headings: tuple[str, ...] = ()
    page: int | None = None
    location: str = ""
    boxes: tuple[Box, ...] = ()


def described(chunk: Chunk, title: str) -> str:
    """The text under its title and headings, as the models read it."""
    label = " > ".join(
        part for part in dict.fromkeys([title, *chunk.headings]) if part and part + "\n" not in chunk.text
    )
    return f"{label}\n{chunk.text}" if label else chunk.text


@dataclass(frozen=True, slots=True)
class Contents:
    """A file as it was read and cut."""

    chunks: list[Chunk]
    title: str = ""
    pages: int | None = None
    notes: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class Passage(Chunk):
    """A chunk in the library."""

    id: int
    position: int
    document_id: str
    document: str
    version: int
    title: str = ""

    @property
    def subject(self) -> str:
        """What the passage is about, as far as its file's name, title and headings say."""
        name = re.sub(r"\b(?=\w*\d)\w{7,}\b", "", name_words(self.document)).strip()  # serial numbers say nothing
        parts = {part.casefold(): part for part in (name, self.title, *self.headings) if part}
        return " > ".join(parts.values())

    @property
    def label(self) -> str:
        return f"{self.document}, {self.location}" if self.location else self.document

    def as_dict(self) -> dict[str, Any]:
        place = {"document": self.document, "document_id": self.document_id, "position": self.position}
        return place | {"page": self.page, "location": self.location, "text": self.text}


def as_read(passage: Passage) -> str:
    return described(passage, passage.title or name_words(passage.document))


@dataclass(frozen=True, slots=True)
class Source:
    passage: Passage
    relevance: float = 0.0  # the reranker's logit
    spans: tuple[Span, ...] = ()  # the words that support the answer
    score: float = 0.0  # what it was ranked by

    @property
    def cited(self) -> bool:
        return bool(self.spans)

    def as_dict(self) -> dict[str, Any]:
        return self.passage.as_dict() | {"spans": [list(span) for span in self.spans], "cited": self.cited}


class Citation(NamedTuple):
    number: int  # counts into the answer's sources, from 1
    span: Span


@dataclass(frozen=True, slots=True)
class Sentence:
    text: str
    kind: Literal["quoted", "supported", "computed", "correction", "not a claim"] = "not a claim"
    citations: tuple[Citation, ...] = ()
    label: str | None = None  # with one, even an empty one, it starts a new line

    @property
    def gap(self) -> str:
        """What comes between it and the sentence before."""
        return " " if self.label is None else "\n"

    @property
    def numbers(self) -> list[int]:
        return sorted({citation.number for citation in self.citations})

    def __str__(self) -> str:
        text = f"“{self.text}”" if self.kind == "quoted" else self.text
        return " ".join([f"{self.label}: {text}" if self.label else text, *(f"[{number}]" for number in self.numbers)])


@dataclass(frozen=True, slots=True)
class Grid:
    """A table that comes with an answer: a result, or with `sql`, the rows that a query used."""

    columns: tuple[str, ...]
    rows: tuple[tuple[str, ...], ...]
    total: int = 0  # of rows, when only the first are kept
    sql: str = ""
    bars: tuple[float, ...] = ()  # a figure for each row, where a chart helps


@dataclass(frozen=True, slots=True)
class Seconds:
    """Times from the question's arrival."""

    sources: float | None = None
    first_word: float | None = None
    total: float | None = None


@dataclass(frozen=True, slots=True)
class Answer:
    """A reply, or as much of one as has arrived."""

    query: str = ""
    sentences: tuple[Sentence, ...] = ()
    sources: tuple[Source, ...] = ()
    abstained: bool = False
    seconds: Seconds = Seconds()
    steps: tuple[str, ...] = ()  # the further searches that it took
    grids: tuple[Grid, ...] = ()

    @property
    def text(self) -> str:
        return "".join(f"{sentence.gap}{sentence}" for sentence in self.sentences).lstrip()

    @property
    def kind(self) -> Literal["quoted", "written", "computed"] | None:
        kinds = {sentence.kind for sentence in self.sentences}
        if "computed" in kinds:
            return "computed"
        return "written" if "supported" in kinds else "quoted" if "quoted" in kinds else None

    def cited(self) -> list[tuple[int, Source]]:
        return [(number, source) for number, source in enumerate(self.sources, 1) if source.cited]

    def as_history(self, question: str) -> list["Message"]:
        """This turn as history for the next. Only what the documents said counts, so small talk leaves no trace."""
        if not self.sources:
            return []
        said = " ".join(sentence.text for sentence in self.sentences if sentence.citations)
        if self.abstained and self.text.endswith("?"):  # a question back
            said = self.text
        return [Message("user", question, self.query), *([Message("assistant", said)] if said else [])]

    def as_dict(self) -> dict[str, Any]:
        seconds = self.seconds
        return {
            "query": self.query,
            "answer": self.text or None,
            "abstained": self.abstained,
            "kind": self.kind,
            "sources": [source.as_dict() for source in self.sources],
            "steps": list(self.steps),
            "tables": [{"columns": grid.columns, "rows": grid.rows, "sql": grid.sql or None} for grid in self.grids],
            "seconds": {"sources": seconds.sources, "first_word": seconds.first_word, "total": seconds.total},
        }


@dataclass(frozen=True, slots=True)
class Message:
    role: Literal["user", "assistant"]
    content: str
    query: str = ""  # a user's message as it was searched, where that is known


FeedbackKind = Literal["good", "bad", "right", "wrong", "correction"]  # the first two of an answer, then of a passage


@dataclass(frozen=True, slots=True)
class Feedback:
    kind: FeedbackKind
    question: str
    query: str  # the question as it was searched
    history: tuple[Message, ...] = ()
    passage_id: int | None = None  # that was marked, or that a rated answer cited. None once its text has changed
    text: str = ""  # of a correction
    id: int = 0
    document: str = ""
    given: datetime | None = None

    @property
    def is_mark(self) -> bool:
        return self.kind in ("right", "wrong")


@dataclass(frozen=True, slots=True)
class Lesson:
    """A result of training that won on questions which it had not seen."""

    id: int
    summary: str
    weights: tuple[float, ...]
    embedder: str
    content_hash: str | None
    learned: datetime


@dataclass(frozen=True, slots=True)
class Chat:
    id: str
    collection: str
    title: str
    scope: tuple[str, ...]  # ids of the documents that it is limited to, or none for all
    updated: datetime


TurnState = Literal["running", "done", "stopped", "failed"]


@dataclass(frozen=True, slots=True)
class Turn:
    id: int
    question: str
    answer: Answer
    state: TurnState
    note: str = ""  # the stage while it runs, the cause when it has failed


JobState = Literal["queued", "reading", "added", "updated", "unchanged", "failed", "locked", "cancelled"]


@dataclass(frozen=True, slots=True)
class Job:
    """One file on its way into a collection."""

    id: int
    name: str
    state: JobState
    size: int = 0
    progress: float = 0.0
    error: str = ""
    document_id: str | None = None

    @property
    def pending(self) -> bool:
        return self.state in ("queued", "reading")

    @property
    def failed(self) -> bool:
        return self.state in ("failed", "locked")
