"""What is particular to PostgreSQL. The tests marked `contract` run on it too."""

import json
import os
import shutil
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from sqlalchemy import select

from rag_chat.core.errors import InputError, StorageError
from rag_chat.library import Library
from rag_chat.storage import schema
from rag_chat.storage.integrity import Problem
from rag_chat.storage.opening import open_database
from rag_chat.storage.postgres import vectors
from tests.models.support import rag_chat
from tests.postgres import free_port
from tests.storage.support import assert_search_agrees, contents, eventually, opened, save_chat, sections
from tests.storage.test_search import Store

RELEASED = Path(__file__).parents[1] / "storage" / "released"


@pytest.fixture
def backend():
    return "postgres"


def records(home, url=None):
    with closing(open_database(home, url)) as database, database.read() as connection:
        tables = (table for table in schema.metadata.sorted_tables if table is not schema.discarded)
        rows = {table.name: connection.execute(select(table).order_by(*table.primary_key)).all() for table in tables}
    return rows | {"preferences": [row for row in rows["preferences"] if row.owner != schema.INSTALLATION]}


def test_the_migrations_build_the_schema(postgres, home):
    options = {
        "include_name": lambda name, kind, _: kind != "table" or not name.startswith("keyword"),
        "compare_type": False,
    }
    with (
        postgres.database(migrated=False) as url,
        closing(open_database(home, url)) as database,
        database.read() as connection,
    ):
        assert compare_metadata(MigrationContext.configure(connection, opts=options), schema.metadata) == []


def test_an_old_pgvector_is_refused_at_once(postgres, home):
    with postgres.database(migrated=False) as url:
        postgres.run("CREATE EXTENSION vector; UPDATE pg_extension SET extversion = '0.7.4'", url)
        with pytest.raises(StorageError, match=r"has pgvector 0\.7\.4.* 0\.8 or newer"):
            open_database(home, url)
        assert postgres.run("SELECT to_regclass('documents')", url) == [(None,)]


@pytest.mark.parametrize("released", sorted(path.name for path in RELEASED.glob("0*")))
def test_a_released_library_moves_across_whole(home, tmp_path, released):
    old = shutil.copytree(RELEASED / released, tmp_path / "old")
    assert (moved := rag_chat("move", old)).returncode == 0, moved.stderr
    assert "not empty" in rag_chat("move", old).stderr
    with Library(home) as library:
        assert records(home, library.settings.database_url) == records(old)
        collection = library.collection()
        collection.finish([collection.upload("new.txt", b"Added later.")])
        assert_search_agrees(library)
    assert json.loads(rag_chat("search", "added later", "--json").stdout)["sources"][0]["document"] == "new.txt"


def test_passages_added_after_a_move_are_embedded_though_the_latest_ones_had_been_removed(
    home, embeddings, monkeypatch
):
    with monkeypatch.context() as patch:
        patch.delenv("RAG_CHAT_DATABASE")
        with Library(home, embeddings=embeddings) as laptop:
            collection = laptop.collection()
            collection.finish([collection.upload(f"{name}.md", sections(name, "eels").encode()) for name in "ab"])
            collection.remove("b.md")
            with pytest.raises(InputError, match="Set RAG_CHAT_DATABASE"):
                laptop.move_in()
    with Library(home, embeddings=embeddings) as library:
        library.move_in()
        library.collection().finish([library.collection().upload("c.txt", b"Newts.")])
        assert_search_agrees(library)


def test_the_homes_own_library_does_not_take_the_servers_originals_for_unused(library, collection, home, monkeypatch):
    collection.finish([collection.upload("a.txt", b"Otters.")])
    monkeypatch.delenv("RAG_CHAT_DATABASE")
    with Library(home) as forgotten:
        assert forgotten.check(repair=True) == []
    assert collection.original("a.txt") == b"Otters."


def test_a_backup_restores_into_either_kind(library, collection, postgres, embeddings, tmp_path, monkeypatch):
    collection.finish([collection.upload("a.md", sections("otters", "herons").encode())])
    collection.share("ann@example.org")
    save_chat(library, "a.md")
    library.backup(tmp_path / "backup.zip")
    with postgres.database() as other:
        for name, url in {"laptop": "", "server": other}.items():
            monkeypatch.setenv("RAG_CHAT_DATABASE", url)
            with Library(tmp_path / name, embeddings=embeddings) as restored:
                restored.restore(tmp_path / "backup.zip")
                assert records(tmp_path / name, url) == records(library.settings.home, library.settings.database_url)
                assert_search_agrees(restored)


def test_a_nul_or_a_very_long_word_stops_nothing(library, collection):
    jobs = [collection.upload("a\0.txt", b"Otters. " + b"z" * 5000), collection.upload("n" * 3000 + ".txt", b"Voles.")]
    assert [job.state for job in collection.finish(jobs)] == ["added", "failed"]
    assert library.chats.start(collection, "a\0b").title == "a\ufffdb"
    assert "Otters" in collection.search("otters\0 ':* & | \\")[0].passage.text


@pytest.mark.parametrize(
    ("damage", "descriptions"),
    [
        ("UPDATE keyword_counts SET count = 9", ["The keyword index is damaged."]),
        (
            "DELETE FROM keywords WHERE passage_id = 1",
            ["The keyword index is damaged.", "The keywords of a.md are out of date."],
        ),
        ("DELETE FROM vectors WHERE passage_id = 2", ["Vectors are missing for 1 passage."]),
    ],
)
def test_a_damaged_index_is_repaired(library, collection, postgres, damage, descriptions):
    collection.finish([collection.upload("a.md", sections("otters", "herons").encode())])
    postgres.run(damage, library.settings.database_url)
    assert library.check() == [Problem(descriptions[0], False)]
    assert library.check(repair=True) == [Problem(description, True) for description in descriptions]
    assert_search_agrees(library)


@pytest.mark.parametrize("wanted", [["a", "b", "c"], ["a"], ["c"]], ids=["all", "half", "few"])
def test_a_large_space_is_searched_through_its_graph_with_filters_inside(home, postgres, monkeypatch, wanted):
    monkeypatch.setattr(vectors, "EXACT_UP_TO", 300)
    random = np.random.default_rng(0)
    made = random.normal(size=(1020, 32)).astype(np.float32)
    made /= np.linalg.norm(made, axis=1, keepdims=True)
    with opened(home) as database:
        store = Store(database)
        ids = {
            name: store.put(name, [f"{name} {n}" for n in range(size)])
            for name, size in {"a": 500, "b": 480, "c": 20}.items()
        }
        store.spaces.fill(space := store.spaces.all(store.id)[0], dict(enumerate(made[:1000], 1)))
        allowed = np.array([p.id for name in wanted for p in store.documents.stretch(ids[name], 0, 1000)])
        found = store.index.by_vectors(space.id, made[1000:], [ids[name] for name in wanted], 10)
    used = f"SELECT idx_scan FROM pg_stat_user_indexes WHERE indexrelname = 'hnsw_{space.id}'"
    eventually(lambda: postgres.run(used, os.environ["RAG_CHAT_DATABASE"]) == [(0 if wanted == ["c"] else 20,)])
    exact = allowed[np.argsort(-made[1000:] @ made[allowed - 1].T)[:, :10]]
    assert all(len(cosines) == 10 and cosines.keys() <= set(allowed) for cosines in found)
    assert np.mean([len(cosines.keys() & set(best)) for cosines, best in zip(found, exact, strict=True)]) >= 9.5


def test_a_process_that_would_not_see_the_others_originals_is_refused(library, collection, tmp_path, monkeypatch):
    collection.finish([collection.upload("a.txt", b"Otters.")])
    with pytest.raises(InputError, match="Set RAG_CHAT_ORIGINALS"):
        Library(tmp_path / "another machine")
    monkeypatch.setenv("RAG_CHAT_ORIGINALS", str(library.settings.home / "originals"))
    with Library(tmp_path / "another machine") as other:
        assert (contents(other.collection()), other.collection().original("a.txt")) == (
            {"a.txt": "Otters."},
            b"Otters.",
        )


@pytest.mark.parametrize(
    "url", ["mysql://me:zqxsecret@127.0.0.1/a", "zqxsecret", "postgresql://me:zqxsecret@127.0.0.1:{}/a"]
)
def test_a_wrong_address_is_explained_without_its_password(home, monkeypatch, url):
    monkeypatch.setenv("RAG_CHAT_DATABASE", url.format(free_port()))
    with pytest.raises((InputError, StorageError), match=r"RAG_CHAT_DATABASE must|could not be used") as caught:
        Library(home)
    assert "zqxsecret" not in str(caught.value)
