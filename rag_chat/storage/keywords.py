"""The keyword index, in SQLite's FTS5. It changes in the same transaction as the passages, so it is never behind."""

from collections.abc import Iterable, Sequence

from sqlalchemy import Connection, Integer, Select, column, delete, func, insert, literal_column, select, table, text

from rag_chat.core.records import Chunk
from rag_chat.core.text import name_words, searchable
from rag_chat.storage.schema import passages

MAX_TERMS = 64
MAX_STRUCTURE_BYTES = 1000  # about 500 levels

index = table("keywords", column("rowid", Integer), column("label"), column("body"), column("keywords"), column("rank"))


def entry(passage_id: int, name: str, title: str, chunk: Chunk) -> dict[str, object]:
    label = " ".join(dict.fromkeys([name_words(name), title, *chunk.headings]))
    return {"rowid": passage_id, "label": searchable(label), "body": searchable(chunk.text)}


def add(connection: Connection, entries: Sequence[dict[str, object]]) -> None:
    if entries:
        connection.execute(insert(index), entries)


def remove(connection: Connection, passage_ids: Select[int]) -> None:
    connection.execute(delete(index).where(index.c.rowid.in_(passage_ids)))


def search(
    connection: Connection, terms: list[str], collection_id: int, document_ids: Iterable[str] | None, limit: int
) -> dict[int, float]:
    """BM25 scores by passage id, for any of some words or phrases. Each is quoted, so none is FTS5 syntax."""
    terms = list(dict.fromkeys(terms))[:MAX_TERMS]
    if not terms:
        return {}
    rank = func.bm25(literal_column("keywords"))
    statement = (
        select(index.c.rowid, -rank)
        # "+ 0" stops SQLite from going through the passages and running the match once for each.
        .join_from(index, passages, passages.c.id == index.c.rowid + 0)
        .where(index.c.keywords.match(" OR ".join(f'"{term}"' for term in terms)))
        .where(passages.c.collection_id == collection_id)
        .order_by(rank)
        .limit(limit)
    )
    if document_ids is not None:
        statement = statement.where(passages.c.document_id.in_(document_ids))
    return dict(connection.execute(statement).all())


def purge(connection: Connection) -> None:
    """FTS5 keeps the words of deleted rows until the segments that hold them are merged.

    Merging is far quicker than rebuilding, but in older SQLite (seen in 3.40) each merge adds two levels, and at
    2,000 the index cannot be read. They show in the length of its structure record, and a rebuild resets them.
    """
    connection.execute(insert(index), {"keywords": "optimize"})
    if connection.scalar(text("SELECT length(block) FROM keywords_data WHERE id = 10")) > MAX_STRUCTURE_BYTES:
        connection.execute(insert(index), {"keywords": "rebuild"})
