"""released/ has homes as earlier versions wrote them. Never rewrite one: a change of format needs a migration."""

import shutil
from contextlib import ExitStack
from pathlib import Path

import pytest

from rag_chat.library import Library
from tests.storage.support import assert_search_agrees, contents


@pytest.mark.contract
def test_a_library_of_the_fourth_format_keeps_its_people_apart(home, backend, request, monkeypatch):
    released = Path(__file__).with_name("released") / ("0004" if backend == "sqlite" else "postgres-0004")
    shutil.copytree(released, home)
    with ExitStack() as cleanup:
        if backend == "postgres":
            server = request.getfixturevalue("postgres")
            monkeypatch.setenv("RAG_CHAT_DATABASE", url := cleanup.enter_context(server.database(migrated=False)))
            server.run((home / "library.sql").read_text("utf-8"), url)
        library = cleanup.enter_context(Library(home))
        ann = library.as_user("ann@example.org")
        assert (library.collections(), ann.collections()) == (["default"], ["default", "default (local)"])
        assert ann.collection().original("own.txt") == b"The safe is behind the clock."
        assert [turn.answer.text for chat in ann.chats.find() for turn in ann.chats.turns(chat.id)] == [
            "It says so. [1]"
        ]
        both = library.collection(), ann.collection("default (local)")
        assert [each.ask("What does it run on?").sentences[0].text for each in both] == ["Diesel.", "Coal."]
        assert both[1].finish([both[1].upload("new.txt", b"Added later.")])[0].state == "added"
        assert_search_agrees(library)


def test_a_home_of_the_third_format_keeps_its_feedback_lesson_and_token(home):
    shutil.copytree(Path(__file__).with_name("released") / "0003", home)
    with Library(home) as library:
        collection = library.collection()
        assert [given.kind for given in collection.learning.feedback()] == ["correction", "right"]
        assert collection.ask("What does it run on?").sentences[0].text == "Diesel."
        assert collection.search("What does it run on?")[0].passage.document == "key.txt"
        assert collection.learning.lesson().summary == "Trained the fusion weights."
        assert library.tokens.owner_of("rc_example") == "local"
        assert_search_agrees(library)


def test_a_home_of_the_first_format_opens_whole(home):
    shutil.copytree(Path(__file__).with_name("released") / "0001", home)
    with Library(home) as library:
        collection = library.collection()
        collection.wait()
        assert contents(collection) == {"car.md": "Car\nIt needs petrol.", "key.pdf": "The key is under the pot."}
        assert contents(library.collection("kitchen")) == {"bread.txt": "Bake the bread for an hour."}
        assert collection.document("car.md").version == 2
        assert collection.original("car.md") == b"# Car\n\nIt needs petrol."
        assert collection.search("automobile fuel")[0].passage.document == "car.md"

        [chat] = library.chats.find("what does it say")
        [turn] = library.chats.turns(chat.id)
        assert (chat.title, turn.question, turn.answer.text) == ("A saved chat", "What does it say?", "It says so. [1]")
        [source] = turn.answer.sources
        assert (source.passage.text, source.passage.page, source.spans) == ("The key is under the pot.", 1, ((0, 4),))
        assert collection.passages("key.pdf")[0].boxes[0][:2] == source.passage.boxes[0][:2] == (0, 25)
        assert collection.page_image(source)
        assert_search_agrees(library)

        collection.finish([collection.upload("new.txt", b"Added later.")])
        collection.remove("car.md")
        assert list(contents(collection)) == ["key.pdf", "new.txt"]
        assert_search_agrees(library)
