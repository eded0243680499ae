"""Crashes, full disks and second processes. Afterwards each document is whole or absent, and search agrees."""

import errno
import shutil
import sqlite3
from contextlib import contextmanager, suppress
from itertools import count

import pytest
from sqlalchemy import event

from rag_chat.core.errors import StorageError
from rag_chat.library import Library
from rag_chat.storage.integrity import Problem
from tests.storage.support import (
    WordCounts,
    assert_search_agrees,
    contents,
    python,
    sections,
    states,
    traces,
    write,
)

OLD, NEW = "zqxjkvwpfh", "vqzmbtwkcg"
VERSIONS = [["otters", OLD], [NEW, "otters", "herons"]]
ALLOWED = {"add": [None, VERSIONS[0]], "update": VERSIONS, "remove": [VERSIONS[1], None]}  # before, and after


def change(collection, step):
    if step == "remove":
        collection.remove(*(["a.md"] if collection.holds("a.md") else []))
    else:
        replaces = "a.md" if step == "update" else None
        collection.finish([collection.upload("a.md", sections(*ALLOWED[step][1]).encode(), replaces=replaces)])


def prepare(collection, step):
    collection.upload("kept.txt", b"Voles.")
    if before := ALLOWED[step][0]:
        collection.upload("a.md", sections(*before).encode())
    collection.wait()


def topics(collection):
    return [passage.location for passage in collection.passages("a.md")] if collection.holds("a.md") else None


def assert_recovers(home, step):
    with Library(home, embeddings=WordCounts()) as library:
        collection = library.collection()
        assert topics(collection) in ALLOWED[step]
        collection.wait()
        if library.check():  # an original that was written just before its job
            assert library.check(repair=True) == [Problem("The library holds 1 file of no document.", True)]
        assert_search_agrees(library)
        assert contents(collection)["kept.txt"] == "Voles."
        found = topics(collection)
        assert found in ALLOWED[step]
        assert [bool(traces(home, word)) for word in (OLD, NEW)] == [word in (found or []) for word in (OLD, NEW)]
        return found


@contextmanager
def listening(library, name, listener):
    """To this library alone. Others are open in the same process, and their workers would catch the fault."""
    engine = library._database._engine
    event.listen(engine, name, listener)
    try:
        yield
    finally:
        event.remove(engine, name, listener)


def before_each_write(library, act):
    def listen(connection, cursor, statement, *_):
        if statement.startswith(("INSERT", "UPDATE", "DELETE", "VACUUM", "PRAGMA wal_checkpoint")):
            act()

    return listening(library, "before_cursor_execute", listen)


@pytest.mark.parametrize("step", ALLOWED)
def test_a_crash_at_any_write(library, collection, home, tmp_path, step):
    """A process that is killed leaves its files as they were, so a copy of them stands for a crash at that point."""
    crashes = {}

    def copy_files():
        with suppress(FileNotFoundError):
            paths = [home / "library.db", home / "library.db-wal", *(home / "originals").iterdir()]
            crashes[tuple((path.relative_to(home), path.read_bytes()) for path in paths)] = None

    prepare(collection, step)
    with before_each_write(library, copy_files):
        change(collection, step)
    outcomes = [assert_recovers(write(tmp_path / str(n), dict(files)), step) for n, files in enumerate(crashes)]
    assert len(outcomes) >= 4
    assert [outcomes[0], outcomes[-1]] == ALLOWED[step]


@pytest.mark.parametrize(("step", "writes"), [("add", 5), ("update", 9), ("remove", 7)])
def test_a_process_that_is_killed_while_it_holds_the_locks(library, collection, home, step, writes):
    code = """
import itertools, sys, time
from rag_chat.library import Library
from tests.storage.test_faults import WordCounts, before_each_write, change
writes = itertools.count(1)
def hang():
    if next(writes) == int(sys.argv[2]):
        print("writing", flush=True)
        time.sleep(600)
library = Library(embeddings=WordCounts())
collection = library.collection()
with before_each_write(library, hang):
    change(collection, sys.argv[1])
"""
    prepare(collection, step)
    library.close()
    with python(code, step, writes) as process:
        assert process.stdout.readline() == "writing\n"
    assert assert_recovers(home, step) == ALLOWED[step][1]


@pytest.mark.parametrize("step", ALLOWED)
def test_a_disk_that_fills_at_any_point(library, collection, home, tmp_path, step):
    prepare(collection, step)
    library.close()
    for room in count(0, 1 if step == "remove" else 3):
        copy, writes = shutil.copytree(home, tmp_path / str(room)), count()

        def fill(writes=writes, room=room):
            if next(writes) >= room:
                raise sqlite3.OperationalError("database or disk is full")

        with Library(copy, embeddings=WordCounts()) as full:
            target = full.collection()
            try:
                with before_each_write(full, fill):
                    change(target, step)
                break
            except StorageError as error:
                assert "disk has space" in str(error)
        assert_recovers(copy, step)
    assert room >= 8


def test_work_goes_on_once_there_is_room(home, tmp_path):
    def limit(connection, *_):
        connection.execute(f"PRAGMA max_page_count = {pages}")

    pages, text = 60, sections(*(f"topic{n}" for n in range(200))).encode()
    with Library(home, embeddings=WordCounts()) as library, listening(library, "checkout", limit):
        collection = library.collection()
        ids = [collection.upload("a.md", text)]
        with pytest.raises(StorageError, match="disk is full"):
            collection.finish(ids)
        assert collection.is_empty()
        with Library(tmp_path / "other", embeddings=WordCounts()) as other:
            other.collection().finish([other.collection().upload("a.md", text)])
            assert other.collection().document("a.md").passages == 200
        pages = 1_000_000
        assert states(collection.finish(ids)) == [("a.md", "added")]
        assert collection.document("a.md").passages == 200
        assert library.check() == []


@pytest.mark.contract
def test_an_original_that_cannot_be_written_leaves_nothing(collection, home, monkeypatch):
    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr("os.fsync", full)
    with pytest.raises(StorageError, match="No space left"):
        collection.upload("a.txt", OLD.encode())
    assert (collection.jobs(), traces(home, OLD)) == ([], [])


def test_processes_open_a_new_home_at_the_same_moment(tmp_path):
    code = """
import sys
from pathlib import Path
from rag_chat.storage.collections import CollectionStore
from rag_chat.storage.sqlite.database import SqliteDatabase
for line in sys.stdin:
    print(CollectionStore(SqliteDatabase(Path(sys.argv[1], line.strip())), "me").create("default", "any"), flush=True)
"""
    with python(code, tmp_path) as first, python(code, tmp_path) as second:
        for number in range(20):
            for process in (first, second):
                print(number, file=process.stdin, flush=True)
            assert [process.stdout.readline() for process in (first, second)] == ["1\n", "1\n"]


@pytest.mark.contract
def test_two_processes_add_update_and_remove_at_once(home, tmp_path):
    code = """
import sys
from pathlib import Path
from rag_chat.library import Library
from tests.storage.support import WordCounts, write
me = sys.argv[2]
with Library(embeddings=WordCounts()) as library:
    collection = library.collection()
    input()
    for turn in range(3):
        files = {f"{me}{turn}.txt": f"qqq{me}zx{turn}", f"{me}.txt": f"Turn {turn}.", "both.txt": "The same."}
        jobs = collection.add(write(Path(sys.argv[1], me), files))
        assert len(jobs) == turn + 3 and not any(job.failed for job in jobs)
    collection.remove(*(f"{me}{turn}.txt" for turn in range(1, 3)))
"""
    with python(code, tmp_path, "a") as first, python(code, tmp_path, "b") as second:
        for process in (first, second):
            print(file=process.stdin, flush=True)
        assert [first.wait(), second.wait()] == [0, 0]
    with Library(home, embeddings=WordCounts()) as library:
        expected = {"a.txt": "Turn 2.", "b.txt": "Turn 2.", "both.txt": "The same."}
        assert contents(library.collection()) == expected | {"a0.txt": "qqqazx0", "b0.txt": "qqqbzx0"}
        assert library.collection().document("a.txt").version == 3
        assert traces(home, "qqqazx2") == traces(home, "qqqbzx2") == []
        assert_search_agrees(library)
