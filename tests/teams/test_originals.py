"""Originals somewhere else than in the home."""

import fsspec
import pytest
from fsspec.implementations.memory import MemoryFileSystem

from rag_chat.core.errors import InputError, StorageError
from rag_chat.library import Library
from tests.storage.support import paused, states

pytestmark = pytest.mark.contract


@pytest.fixture
def store(home, monkeypatch):
    monkeypatch.setenv("RAG_CHAT_ORIGINALS", url := f"memory://{home.parent.name}")
    yield (store := fsspec.get_mapper(url))
    store.clear()


def test_they_are_stored_read_checked_and_erased_there(store, library, collection, home):
    store["notes.txt"] = b"Someone else's."
    collection.finish([collection.upload("a.txt", b"Otters.")])
    assert collection.original("a.txt") == b"Otters." in store.values()
    assert (library.check(repair=True), (home / "originals").exists()) == ([], False)
    collection.remove("a.txt")
    assert b"Otters." not in store.values()
    assert store["notes.txt"] == b"Someone else's."


def test_a_store_that_is_away_fails_no_file(store, collection, home, monkeypatch):
    def away(*_):
        raise RuntimeError

    with monkeypatch.context() as patch:
        with paused(home):
            job_id = collection.upload("a.txt", b"Otters.")
            patch.setattr(MemoryFileSystem, "cat_file", away)
        with pytest.raises(StorageError, match="can be reached"):
            collection.finish([job_id])
    assert states(collection.finish([job_id])) == [("a.txt", "added")]


def test_an_unknown_kind_of_place_is_named(home, monkeypatch):
    monkeypatch.setenv("RAG_CHAT_ORIGINALS", "nowhere://bucket")
    with pytest.raises(InputError, match=r"RAG_CHAT_ORIGINALS.*nowhere"):
        Library(home)
