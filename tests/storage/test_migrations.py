import sqlite3
from contextlib import closing

import pytest
from alembic.autogenerate import compare_metadata
from alembic.config import Config
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory

from rag_chat.core.errors import StorageError
from rag_chat.library import Library
from rag_chat.storage.schema import REVISION, metadata
from rag_chat.storage.sqlite.database import SqliteDatabase
from tests.storage.support import write


def test_the_migrations_build_the_schema(home):
    options = {"include_name": lambda name, kind, _: kind != "table" or not name.startswith("keywords")}
    with closing(SqliteDatabase(home)) as database, database.read() as connection:
        assert compare_metadata(MigrationContext.configure(connection, opts=options), metadata) == []
        rising = connection.exec_driver_sql("SELECT name FROM sqlite_master WHERE sql LIKE '%AUTOINCREMENT%'")
        tables = metadata.tables.values()
        assert set(rising.scalars()) == {t.name for t in tables if t.dialect_options["sqlite"]["autoincrement"]}
        assert connection.exec_driver_sql("PRAGMA journal_mode").scalar() == "wal"


def test_the_schemas_revision_is_the_last_migration():
    config = Config()
    config.set_main_option("script_location", "rag_chat.storage:migrations")
    assert ScriptDirectory.from_config(config).get_heads() == [REVISION]


def test_a_newer_database_is_refused_and_left_as_it_is(home):
    SqliteDatabase(home).close()
    with closing(sqlite3.connect(home / "library.db")) as connection:
        connection.executescript("UPDATE alembic_version SET version_num = '9999'")
    before = (home / "library.db").read_bytes()
    with pytest.raises(StorageError, match="newer RAG Chat"):
        Library(home)
    assert (home / "library.db").read_bytes() == before


@pytest.mark.parametrize(("name", "advice"), [("home/library.db", "restore a backup"), ("home", "can be written")])
def test_a_home_that_cannot_be_used_says_what_to_do(home, name, advice):
    write(home.parent, {name: "Something else altogether. " * 10})
    with pytest.raises(StorageError, match=advice):
        Library(home)
