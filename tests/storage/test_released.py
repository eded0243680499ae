"""released/ has homes as earlier versions wrote them. Never rewrite one: a change of format needs a migration."""

import shutil
from pathlib import Path

from rag_chat.library import Library
from tests.storage.support import assert_search_agrees, contents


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
