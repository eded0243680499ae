import os
import sys
from types import SimpleNamespace

import pytest

from rag_chat.core.errors import InputError, ModelError, StoppedError
from rag_chat.ingestion import backlog
from rag_chat.library import Library
from tests.reading.test_pdf_files import locked
from tests.reading.test_process import faulty_readers
from tests.storage.support import (
    WordCounts,
    assert_search_agrees,
    contents,
    eventually,
    paused,
    sections,
    states,
    traces,
    write,
)

pytestmark = pytest.mark.contract

__all__ = ["faulty_readers"]

PASSWORD = "zqxjkvwpfh"


def test_bad_files_are_named_and_the_rest_go_in(collection, folder, home):
    files = {"a.txt": "Otters.", "b.pdf": "not a vqzpdfjk", "c.exe": "x", "d.txt": "", "e.md": "Herons."}
    jobs = collection.add(write(folder, files | {".hidden.txt": "x", "~$a.docx": "x", "Thumbs.db": "x"}))
    assert [job.name for job in jobs] == list(files)
    assert [job.name for job in jobs if job.failed] == ["b.pdf", "c.exe", "d.txt"]
    assert "damaged" in jobs[1].error
    assert contents(collection) == {"a.txt": "Otters.", "e.md": "Herons."}
    assert collection.jobs() == []
    assert traces(home, "vqzpdfjk") == []


def test_a_missing_path_and_an_empty_folder_say_so(collection, folder):
    missing, empty, tilde = collection.add(folder / "nowhere.txt", folder, "~no such user.txt")
    assert "Check the path" in missing.error
    assert "Check the path" in tilde.error
    assert empty.error == "It holds no files to read."
    with pytest.raises(InputError, match="empty"):
        collection.add("")


def test_names_are_only_labels(collection, tmp_path):
    names = ["../../up.txt", "C:\\Users\\win.txt", "résumé 履歴書.txt", "100% 'it'; --.txt"]
    collection.finish([collection.upload(name, b"Text.") for name in names])
    assert set(contents(collection)) == {"up.txt", "win.txt", *names[2:]}
    assert list(tmp_path.parent.rglob("up.txt")) == []


def test_names_that_differ_only_by_folder_are_told_apart_by_path(collection, folder, monkeypatch):
    collection.add(write(folder, {"2023/report.txt": "Old.", "2024/report.txt": "New."}))
    with pytest.raises(InputError, match="2 documents are named"):
        collection.remove("report.txt")
    monkeypatch.chdir(folder / "2024")
    collection.remove("../2023/report.txt")
    assert contents(collection) == {"report.txt": "New."}


@pytest.mark.skipif(sys.platform != "linux", reason="other systems allow only valid text in names")
def test_a_name_in_a_legacy_encoding(collection, folder):
    name = os.fsdecode(b"caf\xe9.txt")
    collection.add(write(folder, {name: "Coffee."}))
    assert collection.original(name) == b"Coffee."


@pytest.mark.skipif(sys.platform == "win32", reason="links need a privilege")
def test_a_link_keeps_its_own_name(collection, folder, tmp_path):
    (folder / "notes.txt").symlink_to(write(tmp_path, {"blob": "Linked."}) / "blob")
    assert states(collection.add(folder / "notes.txt", folder)) == [("notes.txt", "added"), ("notes.txt", "unchanged")]


def test_keywords_work_before_there_are_vectors(collection, embeddings):
    embeddings.gate.clear()
    collection.upload("a.md", sections("otters", "herons").encode())
    waiting = eventually(lambda: (now := collection.backlog()).passages and not now.files and now)
    assert waiting.describe() == "Indexing 2 passages"
    assert [source.passage.headings for source in collection.search("herons")] == [("herons",)]
    assert embeddings.seen == []


@pytest.mark.sqlite_only
def test_time_left_follows_the_pace_of_each_stage(monkeypatch):
    monkeypatch.setattr(backlog, "time", SimpleNamespace(monotonic=iter([0, 1, 10, 11, 21, 22]).__next__))
    pace = backlog.Pace()
    assert pace.observe("reading", 100) == (0, None)
    assert pace.observe("reading", 90) == (0.1, None)
    assert pace.observe("reading", 75) == (0.25, 30)
    assert pace.observe("embedding", 40) == (0, None)
    assert pace.observe("embedding", 20) == (0.5, 10)
    assert pace.observe("embedding", 80) == (0, None)
    assert backlog.Backlog(2, 0, 0.5, 200).describe() == "Reading 2 files, about 3 minutes left"


def test_a_file_shows_its_progress_and_can_be_cancelled_while_it_is_read(collection, home, faulty_readers):
    ids = [collection.upload("hang.txt", b"vqzhangjk"), collection.upload("next.txt", b"Next.")]
    eventually(lambda: collection.jobs()[0].progress == 0.5)
    assert collection.backlog().files == 2
    collection.cancel(ids[:1])
    assert states(collection.finish(ids)) == [("hang.txt", "cancelled"), ("next.txt", "added")]
    assert traces(home, "vqzhangjk") == []


def test_cancelling_a_copy_leaves_the_original_of_the_other(collection, home):
    with paused(home):
        ids = [collection.upload(name, b"Shared.") for name in ("a.txt", "b.txt")]
        collection.cancel(ids[:1])
    assert states(collection.finish(ids)) == [("a.txt", "cancelled"), ("b.txt", "added")]
    assert collection.original("b.txt") == b"Shared."


def test_a_parser_that_crashes_costs_one_file(collection, faulty_readers):
    jobs = collection.finish([collection.upload(name, b"Text.") for name in ("a.txt", "crash.txt", "b.txt")])
    assert states(jobs) == [("a.txt", "added"), ("crash.txt", "failed"), ("b.txt", "added")]


def test_work_resumes_after_a_restart(home, folder, faulty_readers, monkeypatch):
    with Library(home, embeddings=WordCounts()) as library:
        collection = library.collection()
        ids = collection.queue(write(folder, {"a.txt": "First.", "hang.txt": "Second.", "z.txt": "Third."}))
        eventually(lambda: collection.jobs()[1].progress)
    with pytest.raises(StoppedError):
        collection.wait()
    faulty_readers.undo()
    (folder / "z.txt").unlink()
    with Library(home, embeddings=WordCounts()) as library:
        assert [job.state for job in library.collection().finish(ids)] == ["added"] * 3
        assert contents(library.collection()) == {"a.txt": "First.", "hang.txt": "Second.", "z.txt": "Third."}
        assert_search_agrees(library)


def test_a_copy_that_a_power_cut_left_short_is_not_read(collection, folder, home):
    with paused(home):
        ids = collection.queue(write(folder, {"a.txt": "The whole text."}))
        next((home / "originals").rglob("?" * 64)).write_text("The whole")
    assert "missing or damaged" in collection.finish(ids)[0].error
    collection.add(folder)
    assert contents(collection) == {"a.txt": "The whole text."}


def test_a_locked_file_waits_for_its_password_which_is_then_erased(collection, home):
    job_id = collection.upload("a.pdf", bytes(locked(PASSWORD)), password="zqxwrongjk")
    assert states(collection.finish([job_id], keep_failed=True)) == [("a.pdf", "locked")]
    assert traces(home, "zqxwrongjk") == []
    with paused(home):
        collection.unlock(job_id, PASSWORD)
        assert traces(home, PASSWORD)
    assert states(collection.finish([job_id])) == [("a.pdf", "added")]
    assert contents(collection) == {"a.pdf": "The key is under the pot."}
    assert traces(home, PASSWORD) == []


def test_an_embedder_that_fails_holds_up_only_its_own_collection(library, embeddings, monkeypatch):
    def embed(texts):
        if "Refused." in texts:
            raise ModelError("It is offline.")
        return WordCounts().embed_documents(texts)

    monkeypatch.setattr(embeddings, "embed_documents", embed)
    stalled, other = library.collection(), library.collection("other", create=True)
    with pytest.raises(ModelError, match="offline"):
        stalled.finish([stalled.upload("a.txt", b"Refused.")])
    assert states(other.finish([other.upload("b.txt", b"Fine.")])) == [("b.txt", "added")]
    assert other.backlog().error is None
    monkeypatch.delattr(embeddings, "embed_documents")
    stalled.wait()
    assert_search_agrees(library)
