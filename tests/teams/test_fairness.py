"""Limits, and taking turns."""

import asyncio
import threading
from concurrent.futures import ThreadPoolExecutor

import httpx
import pytest
from starlette.responses import Response

from rag_chat.api.gate import Gate
from rag_chat.core.errors import LimitError, StoppedError, TooLargeError
from rag_chat.library import Library
from rag_chat.models import priority
from rag_chat.models.priority import Priority
from tests.reading.test_process import faulty_readers
from tests.storage.support import PATIENCE_S, WordCounts, eventually, paused, sections, states
from tests.test_chats import Script

__all__ = ["faulty_readers"]


def test_each_limit_is_one_persons_and_is_named(home, embeddings, monkeypatch):
    for name, value in {"UPLOAD_MB": "1", "QUEUED": "2", "REQUESTS": "3"}.items():
        monkeypatch.setenv(f"RAG_CHAT_MAX_{name}", value)
    with Library(home, embeddings=embeddings) as library, paused(home):
        ann, bob = map(library.as_user, ("ann@example.org", "bob@example.org"))
        with pytest.raises(TooLargeError, match="over 1 MB"):
            ann.collection().upload("big.txt", b"x" * (2**20 + 1))
        for name in ("a", "b"):
            ann.collection(name, create=True).upload("a.txt", b"Text.")
        with pytest.raises(LimitError, match="2 files waiting"):
            ann.collection().upload("c.txt", b"Text.")
        with pytest.raises(LimitError, match="3 requests in a minute"):
            for _ in range(4):
                ann.allowance.count_request()
        bob.allowance.count_request()
        bob.collection().upload("c.txt", b"Text.")
        for number in range(4):
            library.allowance.count_request()
            library.collection().upload(f"{number}.txt", b"x" * (2**20 + 1))
        assert library.files_waiting() == 7


def test_one_person_has_only_so_many_requests_under_way(library, ann, bob):
    async def slow(scope, receive, send):
        under_way.append(scope["person"])
        await may_end.wait()
        await Response()(scope, receive, send)

    async def main():
        def get(token):
            return asyncio.create_task(client.get("/api/any", headers={"Authorization": f"Bearer {token}"}))

        async with httpx.AsyncClient(
            transport=httpx.ASGITransport(Gate(slow, library)), base_url="http://app"
        ) as client:
            requests = [*(get(anns) for _ in range(8)), get(bobs)]
            while len(under_way) < 9:
                await asyncio.sleep(0.01)
            assert "8 requests under way" in (await get(anns)).json()["error"]["message"]
            may_end.set()
            assert {reply.status_code for reply in [*await asyncio.gather(*requests), await get(anns)]} == {200}

    under_way, may_end, anns, bobs = [], asyncio.Event(), ann.tokens.create("a"), bob.tokens.create("b")
    with ThreadPoolExecutor() as pool:  # Playwright may have a loop in this thread
        pool.submit(asyncio.run, asyncio.wait_for(main(), PATIENCE_S)).result()


@pytest.mark.contract
def test_a_file_does_not_wait_for_someone_elses_import(ann, bob, faulty_readers):
    theirs, mine = ann.collection(), bob.collection()
    for name in ("hang.txt", "a.txt", "b.txt"):
        theirs.upload(name, name.encode())
    eventually(lambda: theirs.jobs()[0].progress)
    assert states(mine.finish([mine.upload("mine.txt", b"Otters.")])) == [("mine.txt", "added")]
    assert [job.state for job in theirs.jobs()] == ["reading", "queued", "queued"]


@pytest.mark.contract
def test_a_file_does_not_wait_for_someone_elses_embedding(ann, bob, embeddings, monkeypatch):
    embeddings.gate.clear()
    embed = embeddings.embed_documents
    monkeypatch.setattr(
        embeddings,
        "embed_documents",
        lambda texts: embed(texts) if "Slow." in texts else WordCounts().embed_documents(texts),
    )
    ann.collection().upload("a.txt", b"Slow.")
    eventually(ann.collection().documents)
    bob.collection().finish([bob.collection().upload("b.txt", b"Otters.")])
    assert [library.collection().backlog().passages for library in (ann, bob)] == [1, 0]


@pytest.mark.contract
def test_a_file_does_not_wait_for_an_import_into_the_same_collection(ann, bob, embeddings, monkeypatch):
    def embed(texts):
        if "Otters." in embeddings.seen:
            may_go_on.wait()
        return as_usual(texts)

    as_usual, may_go_on = embeddings.embed_documents, threading.Event()
    monkeypatch.setattr(embeddings, "embed_documents", embed)
    monkeypatch.setattr("rag_chat.ingestion.steps.FETCH_PASSAGES", 8)
    ann.collection().share("everyone", "editor")
    theirs, mine = ann.collection(), bob.collection("default (ann@example.org)")
    embeddings.gate.clear()
    theirs.upload("long.md", sections(*(f"topic{number}" for number in range(100))).encode())
    eventually(theirs.documents)
    job_id = mine.upload("mine.txt", b"Otters.")
    eventually(lambda: mine.holds("mine.txt"))
    embeddings.gate.set()
    assert states(mine.finish([job_id])) == [("mine.txt", "added")]
    assert theirs.backlog().passages >= 85
    may_go_on.set()


def test_a_job_that_the_web_app_has_taken_off_the_list_is_still_waited_for(collection, embeddings):
    embeddings.gate.clear()
    ids = [collection.upload("a.txt", b"Otters.")]
    eventually(collection.documents)
    collection.dismiss(ids)
    collection.finish(ids, lambda _: embeddings.gate.set())
    assert embeddings.seen == ["Otters."]


def test_people_take_turns_at_one_reader(library, home, monkeypatch):
    monkeypatch.setattr("rag_chat.ingestion.crew.LOCAL_READERS", 1)
    library.collection().share("everyone", "editor")
    ann, bob = (library.as_user(f"{name}@example.org").collection("default (local)") for name in ("ann", "bob"))
    with paused(home):
        for collection, name in [(ann, "a1"), (ann, "a2"), (ann, "a3"), (bob, "b1"), (bob, "b2")]:
            collection.upload(f"{name}.txt", name.encode())
    ann.wait()
    in_order = sorted(ann.documents(), key=lambda document: ann.passages(document.id)[0].id)
    assert "".join(document.name[0] for document in in_order) in ("ababa", "babaa")


def test_questions_cannot_pile_up_in_one_chat(ann, monkeypatch):
    script = Script(collection := ann.collection())
    monkeypatch.setattr(collection, "stream", script.stream)
    chat = ann.chats.start(collection, "Ferries").id
    with pytest.raises(LimitError, match="4 questions under way"):
        for _ in range(5):
            ann.chats.ask(chat, "slow")
    assert len(ann.chats.turns(chat)) == 4
    script.may_finish.set()


class Asker(threading.Thread):
    def __init__(self, gate, person, order):
        super().__init__(daemon=True)
        self.gate, self.person, self.order, self.may_end = gate, person, order, threading.Event()
        before = sum(gate.load())
        self.start()
        eventually(lambda: sum(gate.load()) > before)

    def run(self):
        with self.gate.question(self.person):
            self.order.append(self.person)
            self.may_end.wait()


@pytest.fixture
def gate(monkeypatch):
    monkeypatch.setattr(priority, "AT_ONCE", 1)
    monkeypatch.setattr(priority, "HEAD_START_S", 600)
    return Priority()


def test_questions_go_by_turns_and_not_by_arrival(gate):
    order = []
    askers = [Asker(gate, person, order) for person in ("ann", "ann", "ann", "bob", "cy")]
    with gate.question("di", is_search=True):
        assert gate.load() == (2, 4)
    for asker in reversed(askers):
        asker.may_end.set()
    eventually(lambda: len(order) == 5)
    assert order == ["ann", "bob", "cy", "ann", "ann"]


def test_a_long_question_holds_others_back_only_at_first(gate, monkeypatch):
    order = []
    askers = [Asker(gate, person, order) for person in ("ann", "ann", "ann", "ann", "bob")]
    with pytest.raises(LimitError, match="4 questions under way"), gate.question("ann"):
        pass
    monkeypatch.setattr(priority, "HEAD_START_S", 0)
    eventually(lambda: len(order) == 3)
    assert (sorted(order), gate.load()) == (["ann", "ann", "bob"], (3, 2))
    for asker in askers:
        asker.may_end.set()


def test_the_line_of_questions_has_an_end(gate, monkeypatch):
    monkeypatch.setattr(priority, "MAX_IN_ALL", 2)
    askers = [Asker(gate, person, []) for person in ("ann", "bob")]
    with pytest.raises(LimitError, match="busy with 2 questions"), gate.question("cy"):
        pass
    with gate.question():
        assert sum(gate.load()) == 3
    for asker in askers:
        asker.may_end.set()


def test_a_question_that_is_stopped_while_it_waits_gives_up_its_place(gate):
    def stop():
        raise StoppedError

    with gate.question(), pytest.raises(StoppedError), gate.question("ann", stop):
        pass
    assert gate.load() == (0, 0)


def test_indexing_gets_a_share_when_questions_never_end(gate, monkeypatch):
    monkeypatch.setattr(priority, "MAX_WAIT_S", 0.01)
    monkeypatch.setattr(priority, "SHARED_S", 600)
    with gate.question():
        gate.give_way()
        monkeypatch.setattr(priority, "MAX_WAIT_S", 600)
        (step := threading.Thread(target=gate.give_way, daemon=True)).start()
        eventually(lambda: not step.is_alive())
