"""The keyword index, in SQLite's FTS5. It changes in the same transaction as the passages, so it is never behind."""

import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from itertools import accumulate

from sqlalchemy import Connection, Integer, Select, column, delete, func, insert, literal_column, select, table, text

from rag_chat.core.records import Chunk
from rag_chat.core.text import name_words, searchable
from rag_chat.storage.schema import passages

MAX_TERMS = 64
MAX_MATCHES = 30_000
COMMON_TERMS = 3  # that must all match, where each alone would match too much
FEW_DOCUMENTS = 100
MERGED_PAGES, PAUSE_S = 5000, 0.02  # a writer that waits only polls for the lock
MAX_STRUCTURE_BYTES = 1000  # about 500 levels

index = table("keywords", column("rowid", Integer), column("label"), column("body"), column("keywords"), column("rank"))
_COUNT = text(
    "SELECT count(*) FROM (SELECT 1 FROM keywords WHERE keywords MATCH :term AND rowid BETWEEN :first AND :last "
    f"LIMIT {MAX_MATCHES + 1})"
)


def entry(passage_id: int, name: str, title: str, chunk: Chunk) -> dict[str, object]:
    label = " ".join(dict.fromkeys([name_words(name), title, *chunk.headings]))
    return {"rowid": passage_id, "label": searchable(label), "body": searchable(chunk.text)}


def add(connection: Connection, entries: Sequence[dict[str, object]]) -> None:
    if entries:
        connection.execute(insert(index), entries)


def remove(connection: Connection, passage_ids: Select[int]) -> None:
    connection.execute(delete(index).where(index.c.rowid.in_(passage_ids)))


def search(
    connection: Connection, terms: list[str], collection_id: int, document_ids: Sequence[str] | None, limit: int
) -> dict[int, float]:
    """BM25 scores by passage id, for any of some words or phrases. Each is quoted, so none is FTS5 syntax."""
    terms = list(dict.fromkeys(terms))[:MAX_TERMS]
    if not terms:
        return {}
    rank = func.bm25(literal_column("keywords"))
    quoted = [f'"{term}"' for term in terms]
    in_scope = [passages.c.collection_id == collection_id]
    if document_ids is not None:
        in_scope.append(passages.c.document_id.in_(document_ids))
    span = _span(connection, document_ids)
    statement = (
        select(index.c.rowid, -rank)
        # "+ 0" stops SQLite from going through the passages and running the match once for each.
        .join_from(index, passages, passages.c.id == index.c.rowid + 0)
        .where(index.c.keywords.match(_affordable(connection, quoted, *span)), index.c.rowid.between(*span), *in_scope)
        .order_by(rank)
        .limit(limit)
    )
    return dict(connection.execute(statement).all())


def _span(connection: Connection, document_ids: Sequence[str] | None) -> tuple[int, int]:
    """The lowest and highest id to look at. One document's passages lie together, so the rest are skipped."""
    if document_ids is not None and len(document_ids) <= FEW_DOCUMENTS:
        ends = select(func.min(passages.c.id), func.max(passages.c.id))
        first, last = connection.execute(ends.where(passages.c.document_id.in_(document_ids))).one()
        return first or 0, last or 0
    return 0, connection.scalar(select(func.max(passages.c.id))) or 0


def _affordable(connection: Connection, terms: list[str], first: int, last: int) -> str:
    """FTS5 scores every match, so in a large library the commonest terms, which weigh the least, are left out."""
    if last - first <= MAX_MATCHES:
        return " OR ".join(terms)
    counts = {term: connection.scalar(_COUNT, {"term": term, "first": first, "last": last}) or 0 for term in terms}
    rarest = sorted(filter(counts.get, terms), key=counts.__getitem__) or terms
    totals = accumulate(map(counts.__getitem__, rarest))
    kept = [term for term, total in zip(rarest, totals, strict=True) if total <= MAX_MATCHES]
    return " OR ".join(kept) or " AND ".join(rarest[:COMMON_TERMS])


def purge(write: Callable[[], AbstractContextManager[Connection]]) -> None:
    """FTS5 keeps the words of deleted rows until the segments that hold them are merged.

    It goes in short transactions, so that others can write meanwhile. Merging is far quicker than rebuilding, but in
    older SQLite (seen in 3.40) each merge adds two levels, and at 2,000 the index cannot be read. They show in the
    length of its structure record, and a rebuild resets them.
    """
    changes, pages = text("SELECT total_changes()"), -MERGED_PAGES  # a negative number starts a merge of everything
    while True:
        with write() as connection:
            before = connection.scalar(changes)
            connection.execute(insert(index), {"keywords": "merge", "rank": pages})
            if connection.scalar(changes) - before < 2:  # the command itself counts as one
                if (
                    connection.scalar(text("SELECT length(block) FROM keywords_data WHERE id = 10"))
                    > MAX_STRUCTURE_BYTES
                ):
                    connection.execute(insert(index), {"keywords": "rebuild"})
                return
        time.sleep(PAUSE_S if pages > 0 else 0)
        pages = MERGED_PAGES
