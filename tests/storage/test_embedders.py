import pytest

from rag_chat.core.errors import ModelError
from rag_chat.library import Library
from tests.storage.support import WordCounts, assert_search_agrees, write

pytestmark = pytest.mark.contract


@pytest.fixture
def library(home, folder, embeddings, monkeypatch):
    """With the built-in embedder, and one more whose name ends in "counts"."""
    with Library(home) as library:
        real = library.models.embedder
        monkeypatch.setattr(library.models, "embedder", lambda n: embeddings if n.endswith("counts") else real(n))
        library.collection().add(write(folder, {"a.txt": "The automobile needs petrol.", "b.txt": "Bake the bread."}))
        yield library
        embeddings.gate.set()


def found_by_meaning(collection):
    return collection.search("car fuel")[0].passage.document


def test_search_goes_on_while_the_new_embedder_catches_up(library, collection, embeddings):
    [old] = collection.embedders()
    embeddings.gate.clear()
    collection.use_embedder("counts")
    assert collection.embedders() == [old, "counts"]
    assert collection.backlog().passages == 2
    assert found_by_meaning(collection) == "a.txt"
    collection.upload("c.txt", b"Added meanwhile.")
    collection.remove("b.txt")
    embeddings.gate.set()
    collection.wait()
    assert collection.embedders() == ["counts"]
    assert len(collection.search("petrol")) == 2
    assert_search_agrees(library)

    collection.use_embedder(old)
    collection.wait()
    assert collection.embedders() == [old]
    assert_search_agrees(library)


def test_switching_back_before_it_has_caught_up_costs_nothing(library, collection, embeddings):
    [old] = collection.embedders()
    embeddings.gate.clear()
    collection.use_embedder("counts")
    collection.use_embedder(old)
    assert not collection.backlog().is_waiting
    embeddings.gate.set()
    collection.wait()
    assert collection.embedders() == [old]
    assert_search_agrees(library)


def test_an_embedder_that_cannot_be_loaded_changes_nothing(collection, monkeypatch):
    def refuse(name):
        raise ModelError(name)

    before = collection.embedders()
    monkeypatch.setattr("rag_chat.models.suite.HubEmbeddings", refuse)
    with pytest.raises(ModelError):
        collection.use_embedder("misspelt")
    assert collection.embedders() == before
    assert found_by_meaning(collection) == "a.txt"


def test_a_folder_is_remembered_by_its_full_path(collection, tmp_path, monkeypatch):
    (tmp_path / "counts").mkdir()
    monkeypatch.chdir(tmp_path)
    collection.use_embedder("counts")
    assert collection.embedders()[-1] == str(tmp_path / "counts")


def test_a_programs_own_embedder_leaves_the_apps_alone(library, collection, home):
    before = collection.embedders()
    with Library(home, embeddings=WordCounts()) as own:
        own.collection().finish([own.collection().upload("c.txt", b"From a program.")])
        assert_search_agrees(own)
    collection.wait()
    assert collection.embedders() == before
    assert_search_agrees(library)
