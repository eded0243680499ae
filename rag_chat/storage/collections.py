"""The collections that one user can open, whom they are shared with, and the folders that they follow."""

from typing import Any

from sqlalchemy import ColumnElement, Connection, bindparam, delete, insert, literal, select, union_all, update

from rag_chat.core.people import EVERYONE, ROLES, Role, collection_label
from rag_chat.storage.database import Database
from rag_chat.storage.documents import remove_documents
from rag_chat.storage.originals import discard
from rag_chat.storage.schema import chats, collections, feedback, folders, jobs, lessons, shares, spaces

# This runs at every use of a collection, and building a statement takes several times as long as running it.
_ROLES = union_all(
    select(literal("owner")).where(collections.c.id == bindparam("id"), collections.c.owner == bindparam("user")),
    select(shares.c.role).where(
        shares.c.collection_id == bindparam("id"),
        (shares.c.person == bindparam("user")) | (shares.c.person == EVERYONE),
    ),
)


def open_to(user: str) -> ColumnElement[bool]:
    shared = select(shares.c.collection_id).where(shares.c.person.in_([user, EVERYONE]))
    return (collections.c.owner == user) | collections.c.id.in_(shared)


class CollectionStore:
    def __init__(self, database: Database, user: str) -> None:
        self._database = database
        self._user = user

    def all(self) -> dict[str, int]:
        """By the names that this user knows them by, the user's own first."""
        statement = select(collections).where(open_to(self._user))
        found: dict[str, int] = {}
        with self._database.read() as connection:
            for row in sorted(connection.execute(statement), key=lambda row: (row.owner != self._user, row.name)):
                found.setdefault(collection_label(row.name, row.owner, self._user), row.id)
        return found

    def role(self, collection_id: int) -> Role | None:
        with self._database.read() as connection:
            roles: Any = connection.scalars(_ROLES, {"id": collection_id, "user": self._user}).all()
        return max(roles, key=ROLES.index, default=None)

    def create(self, name: str, embedder: str) -> int:
        with self._database.write(self._user) as connection:
            row = {"owner": self._user, "name": name}
            if (collection_id := connection.scalar(select(collections.c.id).filter_by(**row))) is None:
                collection_id = connection.scalar(insert(collections).returning(collections.c.id), row)
                connection.execute(
                    insert(spaces), {"collection_id": collection_id, "embedder": embedder, "role": "active"}
                )
            return int(collection_id)

    def delete(self, collection_id: int) -> None:
        with self._database.write(collection_id) as connection:
            for table in (jobs, lessons):
                for digest in connection.scalars(
                    select(table.c.content_hash).filter_by(collection_id=collection_id)
                ).all():
                    discard(connection, digest)
            remove_documents(connection, collection_id)
            connection.execute(delete(collections).where(collections.c.id == collection_id))

    def shares(self, collection_id: int) -> dict[str, Role]:
        statement = select(shares.c.person, shares.c.role).filter_by(collection_id=collection_id)
        with self._database.read() as connection:
            return dict(sorted(map(tuple, connection.execute(statement))))

    def share(self, collection_id: int, person: str, role: Role | None) -> None:
        row = {"collection_id": collection_id, "person": person}
        with self._database.write(collection_id) as connection:
            connection.execute(delete(shares).filter_by(**row))
            if role:
                connection.execute(insert(shares), row | {"role": role})

    def hand_over(self, heir: str) -> None:
        with self._database.write(heir) as connection:
            own = select(collections.c.id, collections.c.name).where(collections.c.owner == self._user)
            for collection_id, name in connection.execute(own).all():
                values = {"owner": heir, "name": _free_name(connection, heir, name)}
                connection.execute(update(collections).where(collections.c.id == collection_id), values)
            for table in (chats, feedback, jobs):
                connection.execute(update(table).where(table.c.owner == self._user), {"owner": heir})

    def folders(self, collection_id: int) -> list[str]:
        with self._database.read() as connection:
            return sorted(connection.scalars(select(folders.c.path).filter_by(collection_id=collection_id)))

    def follow(self, collection_id: int, path: str, wanted: bool) -> None:
        row = {"collection_id": collection_id, "path": path}
        with self._database.write(collection_id) as connection:
            connection.execute(delete(folders).filter_by(**row))
            if wanted:
                connection.execute(insert(folders), row)


def followed(database: Database) -> list[tuple[str, str, str]]:
    """Everyone's followed folders: the owner, the collection's name and the path."""
    with database.read() as connection:
        statement = select(collections.c.owner, collections.c.name, folders.c.path).join(folders)
        return sorted(map(tuple, connection.execute(statement)))


def _free_name(connection: Connection, owner: str, name: str) -> str:
    taken = set(connection.scalars(select(collections.c.name).where(collections.c.owner == owner)))
    return next(free for free in (name, *(f"{name} {n}" for n in range(2, len(taken) + 2))) if free not in taken)
