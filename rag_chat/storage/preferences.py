"""Choices that hold for the whole library, such as its chat model."""

from typing import Any

from sqlalchemy import delete, insert, select

from rag_chat.core.people import LOCAL
from rag_chat.storage.database import Database
from rag_chat.storage.schema import preferences


def preference(database: Database, name: str) -> Any:
    with database.read() as connection:
        return connection.scalar(select(preferences.c.value).filter_by(owner=LOCAL, name=name))


def prefer(database: Database, name: str, value: Any) -> None:
    with database.write(name) as connection:
        connection.execute(delete(preferences).filter_by(owner=LOCAL, name=name))
        connection.execute(insert(preferences), {"owner": LOCAL, "name": name, "value": value})
