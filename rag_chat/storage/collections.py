"""One user's collections, the folders that they follow, and the user's preferences."""

from typing import Any

from sqlalchemy import delete, insert, select

from rag_chat.storage.database import Database
from rag_chat.storage.documents import remove_documents
from rag_chat.storage.schema import collections, folders, preferences, spaces


class CollectionStore:
    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self._owner = owner

    def all(self) -> dict[str, int]:
        mine = select(collections.c.name, collections.c.id).where(collections.c.owner == self._owner)
        with self._database.read() as connection:
            return dict(connection.execute(mine.order_by(collections.c.name)).all())

    def create(self, name: str, embedder: str) -> int:
        with self._database.write() as connection:
            row = {"owner": self._owner, "name": name}
            if (collection_id := connection.scalar(select(collections.c.id).filter_by(**row))) is None:
                collection_id = connection.scalar(insert(collections).returning(collections.c.id), row)
                connection.execute(
                    insert(spaces), {"collection_id": collection_id, "embedder": embedder, "role": "active"}
                )
            return int(collection_id)

    def delete(self, collection_id: int) -> None:
        with self._database.write() as connection:
            remove_documents(connection, collection_id)
            connection.execute(delete(collections).where(collections.c.id == collection_id))

    def folders(self, collection_id: int) -> list[str]:
        with self._database.read() as connection:
            return sorted(connection.scalars(select(folders.c.path).filter_by(collection_id=collection_id)))

    def follow(self, collection_id: int, path: str, wanted: bool) -> None:
        row = {"collection_id": collection_id, "path": path}
        with self._database.write() as connection:
            connection.execute(delete(folders).filter_by(**row))
            if wanted:
                connection.execute(insert(folders), row)

    def preference(self, name: str) -> Any:
        with self._database.read() as connection:
            return connection.scalar(select(preferences.c.value).filter_by(owner=self._owner, name=name))

    def prefer(self, name: str, value: Any) -> None:
        with self._database.write() as connection:
            connection.execute(delete(preferences).filter_by(owner=self._owner, name=name))
            connection.execute(insert(preferences), {"owner": self._owner, "name": name, "value": value})
