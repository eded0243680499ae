"""Who may do what, in the Python API that every front end goes through."""

import inspect

import pytest

from rag_chat.collection import Collection
from rag_chat.core.errors import AccessError, InputError, NotFoundError
from rag_chat.core.records import Answer, Message
from rag_chat.learning.api import Learning
from rag_chat.library import Library
from tests.storage.support import contents, paused, save_chat, write

pytestmark = pytest.mark.contract

SHARED = "default (ann@example.org)"
LEAST = {
    "reader": "ask backlog cancel chain dismiss document documents embedders finish holds is_empty jobs load_models "
    "original page_image passages retriever search stream wait correct export feedback lesson mark rate undo",
    "editor": "add queue remove unlock upload",
    "owner": "share shares",
    "administrator": "folders follow sync use_embedder generator learn roll_back",
}
ANYONES = "close collection collections delete_collection resume speeds"  # of Library. The rest are administrators'


@pytest.fixture
def own(ann):
    collection = ann.collection()
    collection.finish([collection.upload("code.txt", b"The gate code is 4711.")])
    return collection


@pytest.fixture
def shared(own, bob):
    own.share("Bob@Example.org")
    return bob.collection(SHARED)


def public(kind):
    return {name for name, _ in inspect.getmembers(kind, inspect.isfunction) if not name.startswith("_")}


def refused(target, name):
    """It is called with an unknown argument, so one that is allowed raises TypeError and does nothing."""
    with pytest.raises((AccessError, NotFoundError, TypeError)) as caught:
        getattr(target if hasattr(target, name) else target.learning, name)(
            unknown=0, **{"self": 0} if name == "ask" else {}
        )
    return caught.type is not TypeError


def test_every_method_of_a_collection_has_a_rule(own, shared):
    names = {role: set(listed.split()) for role, listed in LEAST.items()}
    everything = public(Collection) | public(Learning)
    assert set().union(*names.values()) == everything

    def allowed(collection):
        return {name for name in everything if not refused(collection, name)}

    assert allowed(own) == everything - names["administrator"]
    assert allowed(shared) == names["reader"]
    own.share("bob@example.org", "editor")
    assert allowed(shared) == names["reader"] | names["editor"]
    own.share("bob@example.org", None)
    assert allowed(shared) == set()


def test_upkeep_and_models_are_for_administrators(bob):
    for name in public(Library) - set(ANYONES.split()):
        needed = [p for p in inspect.signature(getattr(bob, name)).parameters.values() if p.default is p.empty]
        with pytest.raises(AccessError, match="administrator"):
            getattr(bob, name)(*["x"] * len(needed))


def test_an_administrator_reads_folders_but_not_others_collections(home, embeddings, own, folder, monkeypatch):
    write(folder, {"secret.txt": "On the server."})
    for item in (folder, str(folder / "secret.txt"), object()):
        with pytest.raises(AccessError):
            own.add(item)
    assert own.add((folder / "secret.txt").as_uri())[0].failed
    monkeypatch.setenv("RAG_CHAT_ADMINS", "Eve@example.org, x@example.org")
    with Library(home, embeddings=embeddings) as library:
        admin = library.as_user("eve@example.org")
        assert admin.collections() == ["default"]
        admin.collection().add(folder)
        assert contents(admin.collection()) == {"secret.txt": "On the server."}


def test_a_private_collection_cannot_be_named_searched_or_reached_by_id(own, bob):
    [document], mine = own.documents(), bob.collection()
    mine.finish([mine.upload("mine.txt", b"My gate is green.")])
    assert [source.passage.document for source in mine.search("gate code")] == ["mine.txt"]
    for attempt in (
        lambda: bob.collection(SHARED),
        lambda: mine.search("gate", documents=[document.id]),
        lambda: mine.original(document.id),
        lambda: mine.upload("x.txt", b"Mine now.", replaces=document.id),
        lambda: mine.learning.mark("Gate?", Answer(), own.search("gate")[0], True),
    ):
        with pytest.raises(NotFoundError):
            attempt()


def test_sharing_with_everyone_gives_the_higher_of_two_roles(library, own, shared):
    own.share("Everyone", "editor")
    assert (shared.access.role(), library.as_user("new@example.org").collections()) == ("editor", ["default", SHARED])
    assert own.shares() == {"bob@example.org": "reader", "everyone": "editor"}
    for wrong in ("bob", "a b@example.org", "", "ann@example.org"):
        with pytest.raises(InputError):
            own.share(wrong)


def test_only_the_owner_deletes_it(own, shared, bob):
    own.share("bob@example.org", "editor")
    with pytest.raises(AccessError):
        bob.delete_collection(SHARED)


def test_a_chat_is_private_and_hidden_while_its_collection_is_not_shared(ann, bob, own, shared):
    chat = bob.chats.start(shared, "Gates")
    assert (chat.collection, ann.chats.find()) == (SHARED, [])
    own.share("bob@example.org", None)
    assert bob.chats.find() == []
    with pytest.raises(NotFoundError):
        bob.chats.export(chat.id)
    own.share("bob@example.org")
    assert bob.chats.find() == [chat]


def test_feedback_is_private_and_changes_no_one_elses_answers(own, shared):
    question = "What is the gate code?"
    given = shared.learning.correct(question, Answer(), "1234", [Message("user", "A private question")])
    assert (own.learning.feedback(), own.learning.export()) == ([], "")
    own.learning.undo(given)
    assert shared.ask(question).sentences[0].text == "1234"
    assert "4711" in own.ask(question).text


def test_a_job_is_its_owners_alone(own, shared, home):
    own.share("bob@example.org", "editor")
    with paused(home):
        job_id = shared.upload("bobs.txt", b"From Bob.")
        own.cancel([job_id])
        assert own.jobs() == []
    assert shared.finish([job_id])[0].state == "added"
    assert own.holds("bobs.txt")


def test_only_those_on_the_list_are_admitted(home, monkeypatch):
    monkeypatch.setenv("RAG_CHAT_PEOPLE", "@Example.org guest@other.example kim@third.example")
    with Library(home) as library:
        for address in ("ANN@example.org", "guest@other.example"):
            assert not library.as_user(address).user.is_admin
        for address in (
            "ann@sub.example.org",
            "ann@example.org.other.example",
            "x@other.example",
            "\u212aim@third.example",
        ):
            with pytest.raises(AccessError):
                library.as_user(address)


def test_a_laptops_library_is_handed_over_whole(library, ann, own):
    mine = library.collection()
    mine.finish([mine.upload("old.txt", b"From before sign-in.")])
    chat_id = save_chat(library, "old.txt")
    library.hand_over("ann@example.org")
    assert (ann.collections(), contents(ann.collection("default 2"))) == (
        ["default", "default 2"],
        {"old.txt": "From before sign-in."},
    )
    assert (ann.chats.get(chat_id).collection, library.chats.find(), library.collection().documents()) == (
        "default 2",
        [],
        [],
    )
