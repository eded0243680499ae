import tempfile
from collections import Counter
from contextlib import closing
from pathlib import Path

import numpy as np
import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from rag_chat.core.records import Chunk, Contents
from rag_chat.storage import integrity
from rag_chat.storage.collections import CollectionStore
from rag_chat.storage.documents import DocumentStore, Origin
from rag_chat.storage.jobs import JobStore
from rag_chat.storage.originals import Originals, content_hash
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import SpaceStore
from rag_chat.storage.sqlite.database import SqliteDatabase
from rag_chat.storage.work import WorkQueue
from tests.storage.support import WordCounts

pytestmark = pytest.mark.contract

TEXTS = ["otter", "otter heron", "heron vole vole", "newt", "川獺 otter", "toad newt eel"]
QUERY = "otter heron vole newt 川獺 toad eel a b c"


def vector(text):
    counts = WordCounts().embed_query(text).astype(np.float32)
    return counts / np.linalg.norm(counts)


class Store:
    """A collection without the worker, so that a test chooses when each step happens."""

    def __init__(self, database, owner="me"):
        self.id = CollectionStore(database, owner).create("default", "counts")
        self.originals, self.spaces = Originals(database), SpaceStore(database)
        self.database, self.documents, self.work = database, DocumentStore(database, self.id), WorkQueue(database)
        self.index = SearchIndex(database, self.id)

    def put(self, name, texts, person="me"):
        data, jobs = repr(texts).encode(), JobStore(self.database, self.originals, self.id, person)
        jobs.queue(Origin(name, name, "stamp", content_hash(data)), data, None, None)
        if task := self.work.claim(person):
            self.work.complete(task, Contents([Chunk(text) for text in texts]))
        return self.documents.matching(name)[0].id

    def embed(self, limit=1000):
        [space] = self.spaces.all(self.id)
        missing = self.spaces.missing(space, limit)
        self.spaces.fill(space, {p.passage_id: vector(p.text) if p.known is None else p.known for p in missing})

    def missing(self):
        return self.spaces.count_missing(self.spaces.all(self.id)[0])

    def search(self, query=QUERY, scope=None, limit=100):
        """Each index's results, as names, positions, texts and scores."""
        [space] = self.spaces.all(self.id)
        [cosines] = self.index.by_vectors(space.id, vector(query)[None], scope, limit)
        return [self._named(scores) for scores in (self.index.by_keywords(query, scope, limit), cosines)]

    def _named(self, scores):
        found = self.documents.passages(scores)
        return sorted((found[i].document, found[i].position, found[i].text, round(s, 2)) for i, s in scores.items())


def test_filters_apply_inside_the_search(database):
    mine, theirs = Store(database), Store(database, "someone else")
    private = theirs.put("theirs", ["otter"] * 50)
    mine.put("strong", ["otter"] * 300)
    weak = mine.put("weak", ["an otter among many herons, voles and newts"])
    mine.embed()
    theirs.embed()
    for scope, expected in [(None, ["strong"] * 5), ([weak], ["weak"]), ([private], []), ([], [])]:
        assert [[name for name, *_ in found] for found in mine.search("otter", scope, 5)] == [expected] * 2


@pytest.mark.parametrize("query", ['"otter', "otter AND NOT (", "body: otter*", "NEAR(otter", "^otter\0 -"])
def test_nothing_in_a_question_is_search_syntax(database, query):
    (store := Store(database)).put("a", ["Otters swim.", "Herons fly."])
    assert [text for _, _, text, _ in store.search(query)[0]] == ["Otters swim."]


def test_people_take_turns_at_embedding(database):
    store = Store(database)
    for number in range(10):
        store.put(f"ann{number}", ["otter"] * 3, "ann")
    store.put("bob", ["heron"] * 30, "bob")
    short = store.put("cy", ["newt", "vole"], "cy")
    store.put("ann10", ["otter"] * 3, "ann")
    store.embed(9)
    assert Counter(name for name, *_ in store.search()[1]) == {"ann0": 3, "ann1": 1, "bob": 3, "cy": 2}
    assert (store.missing(), store.spaces.lacks(store.spaces.all(store.id)[0], [short])) == (56, False)
    for _ in range(7):
        store.embed(8)
    assert (len(store.search()[1]), store.spaces.unfilled()) == (65, [])


names = st.sampled_from("abc")
steps = st.one_of(
    st.tuples(st.just("put"), names, st.lists(st.sampled_from(TEXTS), min_size=1, max_size=4)),
    st.tuples(st.sampled_from(["remove", "rename"]), names, names),
    st.tuples(st.just("embed"), st.none(), st.integers(1, 4)),
)


@settings(derandomize=True, deadline=None, max_examples=25, database=None, suppress_health_check=list(HealthCheck))
@given(steps=st.lists(steps, min_size=6, max_size=20))
def test_any_sequence_of_changes_leaves_the_indexes_equal_to_a_rebuild_in_sqlite(database, steps):
    with tempfile.TemporaryDirectory() as scratch, closing(SqliteDatabase(Path(scratch))) as fresh:
        collections = CollectionStore(database, "me")
        for earlier in collections.all().values():
            collections.delete(earlier)
        store, rebuilt, expected = Store(database), Store(fresh), {}
        for step, name, value in steps:
            if step == "put":
                store.put(name, value, person=name)
                expected[name] = value
            elif step == "embed":
                store.embed(value)
            elif step == "remove" and expected.pop(name, None):
                store.documents.remove([store.documents.matching(name)[0].id])
            elif step == "rename" and name in expected and value not in expected:
                store.documents.move(store.documents.matching(name)[0].id, Origin(value, value))
                expected[value] = expected.pop(name)
            assert len(store.search()[1]) + store.missing() == sum(map(len, expected.values()))
        for name, texts in expected.items():
            rebuilt.put(name, texts)
        store.embed()
        rebuilt.embed()
        assert store.search() == rebuilt.search()
        assert len(store.search()[1]) == sum(map(len, expected.values()))
        assert integrity.check(database, store.originals, repair=False) == []
