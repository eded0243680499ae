"""Chooses the database."""

from pathlib import Path

from rag_chat.core.errors import team_extra
from rag_chat.storage.database import Database
from rag_chat.storage.sqlite.database import SqliteDatabase


def open_database(home: Path, url: str | None = None) -> Database:
    if not url:
        return SqliteDatabase(home)
    with team_extra("RAG_CHAT_DATABASE"):
        from rag_chat.storage.postgres.database import PostgresDatabase

    return PostgresDatabase(home, url)
