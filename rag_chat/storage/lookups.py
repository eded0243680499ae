"""What a question's own words are looked up in: the documents' names, and the words of the keyword index."""

from collections.abc import Sequence

from sqlalchemy import select

from rag_chat.storage import keywords
from rag_chat.storage.database import Database
from rag_chat.storage.schema import documents, passages


class Lookups:
    def __init__(self, database: Database, collection_id: int) -> None:
        self._database = database
        self._collection_id = collection_id

    def names(self) -> tuple[tuple[str, str], ...]:
        """Each document's id and name."""
        mine = select(documents.c.id, documents.c.name).where(documents.c.collection_id == self._collection_id)
        with self._database.read() as connection:
            return tuple(map(tuple, connection.execute(mine)))

    def documents_of(self, passage_ids: Sequence[int]) -> dict[int, str]:
        with self._database.read() as connection:
            found = select(passages.c.id, passages.c.document_id).where(passages.c.id.in_(passage_ids))
            return dict(connection.execute(found).all())

    def stems(self, prefix: str) -> list[str]:
        with self._database.read() as connection:
            return keywords.of(connection).stems(connection, self._collection_id, prefix)
