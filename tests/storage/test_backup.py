import sqlite3
from contextlib import closing

import pytest

from benchmarks.formats import zipped
from rag_chat.core.errors import InputError, StorageError
from rag_chat.library import Library
from tests.reading.samples import parts
from tests.storage.support import WordCounts, assert_search_agrees, contents, paused, save_chat, sections, write


@pytest.fixture
def backup(library, collection, folder, tmp_path):
    collection.add(write(folder, {"a.md": sections("otters", "herons")}))
    library.collection("other", create=True).add(write(folder, {"b.txt": "Voles."}))
    save_chat(library, "a.md")
    library.backup(tmp_path / "backup.zip")
    return tmp_path / "backup.zip"


@pytest.fixture
def empty(tmp_path):
    with Library(tmp_path / "new", embeddings=WordCounts()) as library:
        yield library


def test_everything_comes_back_without_embedding_again(library, backup, empty):
    empty.restore(backup)
    for name in ("default", "other"):
        assert empty.collection(name).documents() == library.collection(name).documents()
        assert contents(empty.collection(name)) == contents(library.collection(name))
        assert not empty.collection(name).backlog().is_waiting
    [chat] = library.chats.find()
    assert empty.chats.find() == [chat]
    assert empty.chats.turns(chat.id) == library.chats.turns(chat.id) != []
    assert_search_agrees(empty)


def test_a_waiting_file_is_kept_without_its_password(library, collection, home, empty, tmp_path):
    with paused(home):
        collection.upload("a.txt", b"Waiting.", password="zqxjkvwpfh")
        library.backup(tmp_path / "backup.zip")
    assert b"zqxjkvwpfh" not in b"".join(parts((tmp_path / "backup.zip").read_bytes()).values())
    empty.restore(tmp_path / "backup.zip")
    empty.collection().wait()
    assert contents(empty.collection()) == {"a.txt": "Waiting."}


def test_nothing_is_overwritten(library, backup):
    with pytest.raises(InputError, match="already exists"):
        library.backup(backup)
    with pytest.raises(InputError, match="not empty"):
        library.restore(backup)
    with pytest.raises(StorageError, match="could not be written"):
        library.backup(backup.with_name("no folder") / "backup.zip")


def test_a_backup_that_would_lack_an_original_is_not_written(library, backup, home):
    backup.unlink()
    next((home / "originals").iterdir()).unlink()
    with pytest.raises(StorageError, match="original is missing or damaged"):
        library.backup(backup)
    assert not backup.exists()


def test_a_damaged_or_newer_backup_changes_nothing(backup, empty, tmp_path):
    whole = backup.read_bytes()
    members = parts(whole)
    database, original = members["library.db"], max(members)
    with closing(sqlite3.connect(write(tmp_path, {"newer.db": database}) / "newer.db")) as newer:
        newer.executescript("UPDATE alembic_version SET version_num = '9999'")
    for data, message in [
        (b"Not a ZIP file", "damaged"),
        (whole[: len(whole) // 2], "damaged"),
        (whole[:200] + bytes(50) + whole[250:], "damaged"),
        (zipped({"notes.txt": "Another kind of ZIP file"}), "not a RAG Chat backup"),
        (zipped(members | {"library.db": b""}), "damaged"),
        (zipped(members | {"library.db": b"x" * 5000}), "damaged"),
        (zipped(members | {"library.db": database[:-8192] + b"x" * 8192}), "damaged"),
        (zipped(members | {original: b"Other content"}), "damaged"),
        (zipped({"library.db": database}), "damaged"),
        (zipped(members | {"library.db": (tmp_path / "newer.db").read_bytes()}), "newer RAG Chat"),
    ]:
        backup.write_bytes(data)
        with pytest.raises(InputError, match=message):
            empty.restore(backup)
        assert empty.collection().is_empty()
        assert empty.check() == []
