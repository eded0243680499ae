import os
import shutil
from pathlib import Path

import pytest

from rag_chat.core.errors import NotFoundError
from rag_chat.ingestion import sync
from rag_chat.ingestion.sync import Changes
from tests.storage.support import assert_search_agrees, contents, states, write

pytestmark = pytest.mark.contract

FILES = {"a.txt": "Otters.", "b.txt": "Herons.", "c.txt": "Voles.", "inner/d.txt": "Newts."}


@pytest.fixture
def synced(collection, folder):
    collection.finish(collection.sync(write(folder, FILES | {"film.mp4": "x"})).job_ids)
    assert len(collection.documents()) == len(FILES)
    return contents(collection)


def test_added_changed_renamed_and_deleted(library, collection, folder, synced, embeddings):
    collection.add(write(folder.with_name("files 2"), {"outside.txt": "Eels."}))
    (folder.with_name("files 2") / "outside.txt").unlink()
    assert collection.sync(folder) == Changes()
    renamed = collection.document("b.txt").id
    embeddings.seen.clear()
    write(folder, {"a.txt": "Sea otters.", "e.txt": "Toads."})
    (folder / "b.txt").rename(folder / "birds.txt")
    shutil.rmtree(folder / "inner")
    os.utime(folder / "c.txt", (1e9, 1e9))

    changes = collection.sync(folder)
    assert (changes.renamed, changes.removed) == (["birds.txt"], ["d.txt"])
    assert states(collection.finish(changes.job_ids)) == [
        ("a.txt", "updated"),
        ("c.txt", "unchanged"),
        ("e.txt", "added"),
    ]
    assert list(contents(collection)) == ["a.txt", "birds.txt", "c.txt", "e.txt", "outside.txt"]
    assert collection.document("birds.txt").id == renamed
    assert sorted(embeddings.seen) == ["Sea otters.", "Toads."]
    assert collection.sync(folder) == Changes()
    assert_search_agrees(library)


def test_a_change_of_letter_case_is_a_rename(collection, folder, synced):
    (folder / "a.txt").rename(folder / "A.txt")
    assert collection.sync(folder) == Changes(renamed=["A.txt"])


def test_an_unplugged_drive_deletes_nothing(collection, folder, synced):
    away = folder.rename(folder.with_name("away"))
    with pytest.raises(NotFoundError, match="missing or empty"):
        collection.sync(folder)
    write(folder, {".DS_Store": "x"})
    with pytest.raises(NotFoundError, match="missing or empty"):
        collection.sync(folder)
    shutil.rmtree(folder)
    away.rename(folder)
    assert collection.sync(folder) == Changes()
    assert contents(collection) == synced


def test_a_drive_inside_the_folder_can_be_unplugged(collection, folder, monkeypatch):
    real = sync.stamp

    def stamp(path):
        return "9" + real(path) if path.name == "d.txt" else real(path)

    monkeypatch.setattr(sync, "stamp", stamp)
    monkeypatch.setattr("rag_chat.ingestion.intake.stamp", stamp)
    collection.finish(collection.sync(write(folder, FILES)).job_ids)
    (folder / "inner/d.txt").unlink()
    (folder / "c.txt").unlink()
    assert collection.sync(folder) == Changes(removed=["c.txt"])


def test_a_subfolder_that_cannot_be_entered_deletes_nothing(collection, folder, synced, monkeypatch):
    def refusing(real, blocked):  # permissions would not stop an administrator
        def call(path, **options):
            if Path(str(path)) == blocked:
                raise PermissionError(13, "Permission denied", str(path))
            return real(path, **options)

        return call

    monkeypatch.setattr(os, "scandir", refusing(os.scandir, folder / "inner"))
    monkeypatch.setattr(os, "stat", refusing(os.stat, folder / "inner/d.txt"))
    assert collection.sync(folder) == Changes()
    assert contents(collection) == synced


def test_a_failed_file_is_left_alone_until_it_changes(collection, folder):
    collection.follow(write(folder, {"a.json": " "}))
    ids = collection.sync(folder).job_ids
    assert states(collection.finish(ids, keep_failed=True)) == [("a.json", "failed")]
    assert collection.sync(folder) == Changes()
    collection.dismiss(ids)
    assert not any(job.failed for job in collection.jobs())
    assert collection.sync(folder) == Changes()

    retried = collection.finish(collection.sync(folder, retry=True).job_ids, keep_failed=True)
    assert states(retried) == states(collection.jobs()) == [("a.json", "failed")]
    write(folder, {"a.json": '{"a": 1}'})
    assert states(collection.finish(collection.sync(folder).job_ids)) == [("a.json", "added")]
    assert collection.jobs() == []
