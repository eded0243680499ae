import threading
from dataclasses import replace

import pytest
from markdown_it import MarkdownIt

from rag_chat.conversation.export import to_markdown
from rag_chat.core.errors import InputError, NotFoundError
from rag_chat.core.events import QueryEvent, SentenceEvent, SourcesEvent
from rag_chat.core.records import Answer, Citation, Sentence, Source, Turn
from rag_chat.library import Library

pytestmark = pytest.mark.contract

TEXT = "The ferry leaves at noon."


class Script:
    """Stands in for answering, so that a test decides when an answer goes on. Storage and threads are real."""

    def __init__(self, collection):
        collection.finish([collection.upload("ferry.txt", TEXT.encode())])
        self.source = Source(collection.passages("ferry.txt")[0])
        self.histories, self.scopes = {}, {}
        self.halfway, self.may_finish = threading.Event(), threading.Event()
        self.error = None

    def stream(self, question, history, *, documents, query, check_stop):
        self.histories[question] = [message.content for message in history]
        self.scopes[question] = documents
        if self.error:
            raise self.error
        citations = (Citation(1, (0, len(TEXT))),)
        yield QueryEvent(query or question)
        yield SourcesEvent((self.source,))
        yield SentenceEvent(Sentence(f"On {question}.", "supported", citations))
        if question.startswith("slow"):
            self.halfway.set()
            self.may_finish.wait()
            yield SentenceEvent(Sentence("The end.", "supported", citations))


@pytest.fixture
def script(collection, monkeypatch):
    script = Script(collection)
    monkeypatch.setattr(collection, "stream", script.stream)
    yield script
    script.may_finish.set()


@pytest.fixture
def chats(library):
    return library.chats


@pytest.fixture
def chat(chats, collection):
    return chats.start(collection, "Ferries").id


def answered(chats, chat, question, **options):
    turn_id = chats.ask(chat, question, **options)
    chats.wait(chat)
    return chats.turn(chat, turn_id)


def summary(chats, chat):
    return [(turn.state, turn.answer.text) for turn in chats.turns(chat)]


@pytest.mark.sqlite_only
def test_a_follow_up_is_answered_from_the_saved_history(sample_library, samples):
    chats = sample_library.chats
    chat = chats.start(samples, "Deposits").id
    assert "£1,440" in answered(chats, chat, "How much is the deposit for a two-bedroom flat?").answer.text
    answer = answered(chats, chat, "and for a studio?").answer
    assert "deposit" in answer.query
    assert "£900" in answer.text
    assert answer.cited()[0][1].passage.document == "tenant-handbook.pdf"
    chats.delete(chat)


def test_a_second_question_waits_for_the_first_answer(chats, chat, script):
    chats.ask(chat, "slow")
    chats.ask(chat, "next")
    script.halfway.wait()
    assert summary(chats, chat) == [("running", "On slow. [1]"), ("running", "")]
    script.may_finish.set()
    chats.wait(chat)
    assert script.histories["next"] == ["slow", "On slow. The end."]
    assert summary(chats, chat) == [("done", "On slow. [1] The end. [1]"), ("done", "On next. [1]")]


def test_stop_keeps_what_was_said_and_adds_nothing(chats, chat, script):
    chats.ask(chat, "slow")
    script.halfway.wait()
    chats.stop(chat)
    assert summary(chats, chat) == [("stopped", "On slow. [1]")]
    script.may_finish.set()
    chats.wait(chat)
    assert summary(chats, chat) == [("stopped", "On slow. [1]")]


def test_a_replaced_turn_keeps_its_place_and_sees_only_what_came_before(chats, chat, script):
    turns = [answered(chats, chat, question) for question in ("one", "two", "three")]
    turn = answered(chats, chat, "other", query="my search", replacing=turns[1].id)
    assert turn.answer.query == "my search"
    assert script.histories["other"] == ["one", "On one."]
    assert [turn.question for turn in chats.turns(chat)] == ["one", "other", "three"]


def test_only_a_turn_of_the_same_chat_can_be_replaced(chats, chat, collection, script):
    turn = answered(chats, chat, "one")
    with pytest.raises(NotFoundError):
        chats.ask(chats.start(collection, "Another").id, "two", replacing=turn.id)


def test_a_failure_keeps_the_question_and_stays_out_of_the_history(chats, chat, script):
    script.error = InputError("The model is away.")
    turn = answered(chats, chat, "one")
    assert (turn.question, turn.state, turn.note) == ("one", "failed", "The model is away.")
    script.error = None
    answered(chats, chat, "two")
    assert script.histories["two"] == []


def test_another_process_sees_a_turn_run_and_can_stop_it(chats, chat, script, home):
    chats.ask(chat, "slow")
    script.halfway.wait()
    with Library(home) as other:
        assert summary(other.chats, chat) == [("running", "On slow. [1]")]
        other.chats.stop(chat)
    script.may_finish.set()
    chats.wait(chat)
    assert summary(chats, chat) == [("stopped", "On slow. [1]")]


def test_a_turn_whose_process_has_gone_silent_shows_as_stopped(chats, chat, script, home, monkeypatch):
    monkeypatch.setattr("rag_chat.storage.chats.SILENCE_S", 0)
    chats.ask(chat, "slow")
    script.halfway.wait()
    with Library(home) as other:
        assert [summary(each, chat)[0][0] for each in (chats, other.chats)] == ["running", "stopped"]


def test_attached_files_limit_a_new_chat_even_if_one_is_bad(chats, chat, collection, script):
    jobs = [collection.upload("bus.txt", b"The bus leaves at one."), collection.upload("empty.txt", b"")]
    turn = answered(chats, chat, "one", attached=jobs)
    assert turn.state == "failed"
    assert "empty.txt could not be added" in turn.note
    assert answered(chats, chat, "one", replacing=turn.id).state == "done"
    assert script.scopes["one"] == [collection.document("bus.txt").id]


def test_a_chat_does_not_widen_when_its_files_are_removed(chats, chat, collection, script):
    chats.limit_to(chat, [collection.document("ferry.txt").id])
    answered(chats, chat, "one")
    collection.remove("ferry.txt")
    assert "have been removed" in answered(chats, chat, "two").note
    assert "\\[1\\] Removed document" in chats.export(chat)
    assert TEXT not in chats.export(chat)


def test_chats_are_found_by_title_question_and_answer(chats, chat, collection, script):
    answered(chats, chat, "Ärmel 100%")
    other = chats.start(collection, "Öl").id
    for words, found in {"": [other, chat], "öL": [other], "on ärmel": [chat], "%": [chat], "tram": []}.items():
        assert [chat.id for chat in chats.find(words)] == found


def test_another_user_can_neither_see_nor_change_a_chat(chats, chat, script, home):
    turn = answered(chats, chat, "one")
    with Library(home, user="other") as library:
        theirs = library.chats
        assert (theirs.find(), theirs.find("one"), theirs.turns(chat), theirs.turn(chat, turn.id)) == ([], [], [], None)
        for attempt in (theirs.get, theirs.export, lambda chat: theirs.ask(chat, "two")):
            with pytest.raises(NotFoundError):
                attempt(chat)
        theirs.rename(chat, "Theirs")
        theirs.delete(chat)
    assert chats.get(chat).title == "Ferries"
    assert chats.turns(chat) == [turn]


@pytest.mark.parametrize(
    "text",
    [
        "![a](http://127.0.0.1/a.png) [b](c) <http://127.0.0.1/d> <img src=e> &lt; `f` *g* ~~h~~ \\[i](j)",
        "[a]: http://127.0.0.1/a",
        "1. one",
        "- - -",
        "```",
        "> # a | b",
    ],
)
@pytest.mark.sqlite_only
def test_an_export_shows_markup_as_text(chats, collection, script, text):
    passage = replace(script.source.passage, text=text, document=text, location="")
    sentence = Sentence(text, "supported", (Citation(1, (0, len(text))),))
    answer = Answer(f"{text} ?", (sentence,), (Source(passage, spans=((0, len(text)),)),))
    chat = replace(chats.start(collection, "Any"), title=text)
    tokens = MarkdownIt().enable(["table", "strikethrough"]).parse(to_markdown(chat, [Turn(1, text, answer, "done")]))
    assert {token.tag for token in tokens} == {"h1", "h2", "p", "blockquote", ""}
    lines = [token.children for token in tokens if token.type == "inline"]
    assert {child.type for line in lines for child in line} == {"text"}
    shown = ["".join(child.content for child in line) for line in lines]
    assert shown == [text, text, f"Searched for: {text} ?", f"{text} [1]", f"[1] {text}", text]
