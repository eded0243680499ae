import pytest

from tests.storage.support import assert_search_agrees, contents, sections, states, write

pytestmark = pytest.mark.contract


def test_copies_are_stored_once_embedded_once_and_found_once(library, collection, folder, home, embeddings):
    copies = {f"copy {number}.md": sections("otters") for number in range(15)}
    collection.add(write(folder, copies | {"other.txt": "Otters eat fish."}))
    collection.finish([collection.upload("late.md", sections("otters").encode())])
    assert len(collection.documents()) == 17
    assert len(list((home / "originals").rglob("?" * 64))) == len(embeddings.seen) == 2
    assert len(found := collection.search("otters")) == 2
    assert "other.txt" in [source.passage.document for source in found]
    collection.remove(*copies)
    assert collection.original("late.md") == sections("otters").encode()
    assert_search_agrees(library)


def test_a_changed_file_is_a_new_version_and_only_its_changes_are_embedded(library, collection, folder, embeddings):
    [first] = collection.add(write(folder, {"a.md": sections("otters", "herons", "voles")}))
    assert states(collection.add(folder)) == [("a.md", "unchanged")]
    embeddings.seen.clear()
    [second] = collection.add(write(folder, {"a.md": sections("voles", "newts", "otters")}))
    assert (second.state, second.document_id) == ("updated", first.document_id)
    assert collection.document("a.md").version == 2
    assert [passage.location for passage in collection.passages("a.md")] == ["voles", "newts", "otters"]
    assert [text.split()[0] for text in embeddings.seen] == ["newts"]
    assert_search_agrees(library)


def test_a_version_that_cannot_be_read_leaves_the_last_one(collection, folder):
    collection.add(write(folder, {"a.md": "Good."}))
    assert states(collection.add(write(folder, {"a.md": " \n"}))) == [("a.md", "failed")]
    assert contents(collection) == {"a.md": "Good."}
    assert collection.original("a.md") == b"Good."


def test_an_upload_replaces_or_is_kept_beside(collection):
    first, again = collection.finish([collection.upload("a.txt", b"One.") for _ in range(2)])
    assert (first.state, again.state) == ("added", "unchanged")
    assert collection.holds("a.txt", b"One.")
    assert not collection.holds("a.txt", b"Two.")
    replaced, kept = collection.finish(
        [collection.upload("a.txt", b"Two.", replaces="a.txt"), collection.upload("a.txt", b"Three.")]
    )
    assert (replaced.state, replaced.document_id, kept.state) == ("updated", first.document_id, "added")
    assert [collection.original(job.document_id) for job in (replaced, kept)] == [b"Two.", b"Three."]
