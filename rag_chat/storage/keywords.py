"""What the keyword indexes have in common. Each changes in the passages' own transaction, so it is never behind."""

from collections.abc import Iterator, Mapping, Sequence
from itertools import accumulate
from typing import NamedTuple, Protocol

from sqlalchemy import Connection, Select

from rag_chat.core.records import Chunk
from rag_chat.core.text import name_words, searchable

MAX_TERMS = 64
MAX_MATCHES = 30_000
COMMON_TERMS = 3  # that must all match, where each alone would match too much


class Entry(NamedTuple):
    passage_id: int
    label: str
    body: str


class KeywordIndex(Protocol):
    def add(self, connection: Connection, collection_id: int, entries: Sequence[Entry]) -> None: ...

    def remove(self, connection: Connection, passage_ids: Select[int]) -> None:
        """Before the passages are deleted."""

    def search(
        self, connection: Connection, terms: list[str], collection_id: int, scope: Sequence[str] | None, limit: int
    ) -> dict[int, float]:
        """BM25 scores by passage id, the best first, for any of some words or phrases. None is read as syntax."""

    def stems(self, connection: Connection, collection_id: int, prefix: str) -> list[str]:
        """Those that start so. Some may be from other collections, so they can be searched for but not shown."""

    def holds(
        self, connection: Connection, collection_id: int, passage_ids: Select[int], entries: Sequence[Entry]
    ) -> bool:
        """Whether it has just these entries for these passages."""

    def faults(self, connection: Connection, repair: bool) -> Iterator[str]:
        """Those of the index as a whole."""


def of(connection: Connection) -> KeywordIndex:
    index: KeywordIndex = connection.get_execution_options()["keywords"]
    return index


def entry(passage_id: int, name: str, title: str, chunk: Chunk) -> Entry:
    label = " ".join(dict.fromkeys([name_words(name), title, *chunk.headings]))
    return Entry(passage_id, searchable(label), searchable(chunk.text))


def affordable(matches: Mapping[str, int]) -> tuple[list[str], bool]:
    """The terms to look for, and whether a passage must have them all.

    Every match is scored, so in a large collection the commonest terms, which weigh the least, are left out.
    """
    rarest = sorted(filter(matches.get, matches), key=matches.__getitem__) or list(matches)
    totals = accumulate(map(matches.__getitem__, rarest))
    kept = [term for term, total in zip(rarest, totals, strict=True) if total <= MAX_MATCHES]
    return kept or rarest[:COMMON_TERMS], not kept
