"""The keyword index in SQLite's FTS5."""

import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import AbstractContextManager

from sqlalchemy import Connection, Integer, Select, column, delete, func, insert, literal_column, select, table, text
from sqlalchemy.exc import DatabaseError

from rag_chat.core.text import plural
from rag_chat.storage import keywords
from rag_chat.storage.keywords import Entry
from rag_chat.storage.schema import passages

FEW_DOCUMENTS = 100
MERGED_PAGES, PAUSE_S = 5000, 0.02  # a writer that waits only polls for the lock
MAX_STRUCTURE_BYTES = 1000  # about 500 levels

index = table("keywords", column("rowid", Integer), column("label"), column("body"), column("keywords"), column("rank"))
_COUNT = text(
    "SELECT count(*) FROM (SELECT 1 FROM keywords WHERE keywords MATCH :term AND rowid BETWEEN :first AND :last "
    "LIMIT :enough)"
)


def add(connection: Connection, collection_id: int, entries: Sequence[Entry]) -> None:
    if entries:
        connection.execute(
            insert(index), [{"rowid": id_, "label": label, "body": body} for id_, label, body in entries]
        )


def remove(connection: Connection, passage_ids: Select[int]) -> None:
    connection.execute(delete(index).where(index.c.rowid.in_(passage_ids)))


def search(
    connection: Connection, terms: list[str], collection_id: int, scope: Sequence[str] | None, limit: int
) -> dict[int, float]:
    rank = func.bm25(literal_column("keywords"))
    in_scope = [passages.c.collection_id == collection_id]
    if scope is not None:
        in_scope.append(passages.c.document_id.in_(scope))
    span = _span(connection, collection_id, scope)
    query = _query(connection, [f'"{term}"' for term in terms], collection_id, *span)
    statement = (
        select(index.c.rowid, -rank)
        # "+ 0" stops SQLite from going through the passages and running the match once for each.
        .join_from(index, passages, passages.c.id == index.c.rowid + 0)
        .where(index.c.keywords.match(query), index.c.rowid.between(*span), *in_scope)
        .order_by(rank)
        .limit(limit)
    )
    return dict(connection.execute(statement).all())


def stems(connection: Connection, collection_id: int, prefix: str) -> list[str]:
    connection.execute(text("CREATE VIRTUAL TABLE IF NOT EXISTS temp.terms USING fts5vocab(main, keywords, row)"))
    within = text("SELECT term FROM temp.terms WHERE term >= :prefix AND term < :prefix || char(1114111)")
    return list(connection.scalars(within, {"prefix": prefix}))


def holds(connection: Connection, collection_id: int, passage_ids: Select[int], entries: Sequence[Entry]) -> bool:
    stored = select(index.c.rowid, index.c.label, index.c.body).where(index.c.rowid.in_(passage_ids))
    return set(entries) == set(map(Entry._make, connection.execute(stored)))


def faults(connection: Connection, repair: bool) -> Iterator[str]:
    try:
        connection.execute(insert(index), {"keywords": "integrity-check"})
    except DatabaseError:
        yield "The keyword index is damaged."
        if not repair:
            return
        connection.execute(insert(index), {"keywords": "rebuild"})
    stray = index.c.rowid.not_in(select(passages.c.id))
    if count := connection.scalar(select(func.count()).select_from(index).where(stray)):
        if repair:
            connection.execute(delete(index).where(stray))
        yield f"The keyword index holds {plural(count, 'passage')} of no document."


def _span(connection: Connection, collection_id: int, scope: Sequence[str] | None) -> tuple[int, int]:
    """The lowest and highest id to look at. One document's passages lie together, so the rest are skipped."""
    few = scope is not None and len(scope) <= FEW_DOCUMENTS
    within = passages.c.document_id.in_(scope or ()) if few else passages.c.collection_id == collection_id
    ends = (select(end(passages.c.id)).where(within).scalar_subquery() for end in (func.min, func.max))
    first, last = connection.execute(select(*ends)).one()
    return first or 0, last or 0


def _query(connection: Connection, terms: list[str], collection_id: int, first: int, last: int) -> str:
    """A small collection loses no term for being common in the others that lie between its passages."""
    beyond = select(passages.c.id).filter_by(collection_id=collection_id).offset(keywords.MAX_MATCHES).limit(1)
    if last - first <= keywords.MAX_MATCHES or connection.scalar(beyond) is None:
        return " OR ".join(terms)
    span = {"first": first, "last": last, "enough": keywords.MAX_MATCHES + 1}
    kept, needs_all = keywords.affordable({term: connection.scalar(_COUNT, span | {"term": term}) for term in terms})
    return (" AND " if needs_all else " OR ").join(kept)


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
