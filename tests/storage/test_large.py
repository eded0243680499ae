"""What changes as a collection grows."""

import numpy as np
import pytest

from rag_chat.storage import keywords
from rag_chat.storage.sqlite import vector_index
from rag_chat.storage.sqlite.vector_index import VectorIndex
from tests.storage.test_search import Store

SIZE = 6000


@pytest.fixture
def clustered():
    random = np.random.default_rng(0)
    vectors = random.normal(size=(60, 64))[random.integers(60, size=SIZE + 20)] + random.normal(size=(SIZE + 20, 64))
    return (vectors / np.linalg.norm(vectors, axis=1, keepdims=True)).astype(np.float16)


@pytest.mark.parametrize("allowed", [range(SIZE), range(0, SIZE, 2), range(300, 340)], ids=["all", "half", "one file"])
def test_an_index_that_has_turned_approximate_adds_removes_and_filters(monkeypatch, clustered, allowed):
    monkeypatch.setattr(vector_index, "EXACT_UP_TO", 2000)
    monkeypatch.setattr(vector_index, "SHORTLIST", 200)
    index, queries = VectorIndex(64), clustered[SIZE:].astype(np.float32)
    for start in range(0, SIZE, 750):
        index.add(np.arange(start, start + 750) + 1, clustered[start : start + 750])
    assert index._vectors is not None
    removed = {id_ for found in index.search(queries, 1) for id_ in found}
    index.keep(~index.among(np.array(list(removed))))

    ids = np.array([place + 1 for place in allowed if place + 1 not in removed])
    exact = ids[np.argsort(-queries @ clustered[ids - 1].astype(np.float32).T)[:, :10]]
    found = index.search(queries, 10, index.among(np.array(allowed) + 1))
    assert all(len(cosines) == 10 and cosines.keys() <= set(ids) for cosines in found)
    assert np.mean([len(cosines.keys() & set(best)) for cosines, best in zip(found, exact, strict=True)]) >= 9.5


@pytest.mark.contract
def test_only_the_commonest_keywords_are_left_out(monkeypatch, database):
    monkeypatch.setattr(keywords, "MAX_MATCHES", 10)
    store = Store(database)
    store.put("many", ["river"] * 20 + ["bank"] * 20 + ["river bank"])
    few = store.put("few", ["an otter in a river", "a river"])

    def texts(query, scope=None):
        return [text for _, _, text, _ in store.search(query, scope)[0]]

    assert texts("river otter unheard") == ["an otter in a river"]
    assert texts("river bank unheard") == ["river bank"]
    assert texts("river otter", [few]) == ["an otter in a river", "a river"]
