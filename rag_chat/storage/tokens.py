"""One user's API tokens. Only their hashes are stored: a token is random enough to need no salt or slow hash."""

import hashlib
import secrets
import time
from datetime import UTC, datetime

from sqlalchemy import delete, insert, select

from rag_chat.core.errors import InputError, NotFoundError
from rag_chat.storage.database import Database
from rag_chat.storage.schema import tokens

PREFIX = "rc_"
MAX_NAME_CHARS = 80


class Tokens:
    def __init__(self, database: Database, owner: str) -> None:
        self._database, self._owner = database, owner

    def create(self, name: str) -> str:
        """The token, which cannot be had again."""
        if not 0 < len(name) <= MAX_NAME_CHARS or not name.isprintable():
            raise InputError(f"A token needs a name of 1 to {MAX_NAME_CHARS} characters.")
        token, row = PREFIX + secrets.token_urlsafe(32), {"owner": self._owner, "name": name}
        with self._database.write(self._owner) as connection:
            if connection.scalar(select(tokens.c.name).filter_by(**row)):
                raise InputError(f"There is a token named “{name}” already. Revoke it, or choose another name.")
            connection.execute(insert(tokens), row | {"digest": _digest(token), "created": time.time()})
        return token

    def all(self) -> dict[str, datetime]:
        """When each was created, by name."""
        mine = select(tokens.c.name, tokens.c.created).filter_by(owner=self._owner).order_by(tokens.c.name)
        with self._database.read() as connection:
            return {name: datetime.fromtimestamp(created, UTC) for name, created in connection.execute(mine)}

    def revoke(self, name: str) -> None:
        if name not in self.all():
            raise NotFoundError(f"There is no token named “{name}”.")
        with self._database.write(self._owner) as connection:
            connection.execute(delete(tokens).filter_by(owner=self._owner, name=name))

    def owner_of(self, token: str) -> str | None:
        """Whoever's it is."""
        with self._database.read() as connection:
            owner: str | None = connection.scalar(select(tokens.c.owner).filter_by(digest=_digest(token)))
        return owner


def _digest(token: str) -> str:
    return hashlib.sha256(token.encode(errors="replace")).hexdigest()
