import json

import pytest

from rag_chat.conversation import wording
from rag_chat.core.errors import InputError, NotFoundError
from rag_chat.core.questions import read_questions
from rag_chat.core.records import Source
from rag_chat.learning.examples import from_feedback
from tests.storage.support import traces

pytestmark = pytest.mark.contract

QUESTION = "How do I get my money back for a train trip?"
OTHER = "When does the canteen open?"


@pytest.fixture
def learning(collection, add_texts):
    trips = {f"trip{n}": f"Train trips to branch {n} cost money, and you get back by evening." for n in range(20)}
    add_texts(**trips, form="Submit form ZQXT7 to Accounts within thirty days.", canteen="The canteen opens at noon.")
    return collection.learning


def found(collection, question, **options):
    return [source.passage.document for source in collection.search(question, **options)]


def mark(collection, name, right=True):
    answer = collection.ask(QUESTION, search_only=True)
    return collection.learning.mark(QUESTION, answer, Source(collection.passages(name)[0]), right)


def test_a_chosen_passage_rises_for_rewordings_alone_until_it_is_undone(collection, learning):
    before, unrelated = found(collection, QUESTION), found(collection, OTHER)
    assert "form.md" not in before[:3]
    mark_id = mark(collection, "form.md")
    assert found(collection, QUESTION)[0] == "form.md"
    assert "form.md" in found(collection, "Can my train fare be refunded?")[:3]
    assert found(collection, OTHER) == unrelated
    assert found(collection, QUESTION, documents=["trip1.md"]) == ["trip1.md"]
    learning.undo(mark_id)
    assert found(collection, QUESTION) == before


def test_a_wrong_passage_is_left_out_and_a_later_mark_replaces_that(collection, learning):
    best = found(collection, QUESTION)[0]
    mark(collection, best, right=False)
    assert best not in found(collection, QUESTION)
    mark(collection, best)
    assert (found(collection, QUESTION)[0], len(learning.feedback())) == (best, 1)


def test_a_correction_is_shown_as_the_users_and_never_alone_for_another_question(collection, learning):
    learning.correct(OTHER, collection.ask(OTHER), "At 11:30, since May.")
    assert collection.ask("when does the canteen open").text == f"{wording.CORRECTION}: At 11:30, since May."
    near = collection.ask("What time does the canteen open?").text
    assert near.startswith(wording.NEAR_CORRECTION.format(OTHER))
    assert "noon" in near
    assert "11:30" not in collection.ask("When does the canteen open in 2019?").text + collection.ask(QUESTION).text
    with pytest.raises(InputError, match="1 to 2,000"):
        learning.correct(OTHER, collection.ask(OTHER), " ")


def test_the_same_words_in_another_order_are_another_question(collection, learning):
    learning.correct("Did Ann pay Bob?", collection.ask("Did Ann pay Bob?"), "Yes.")
    assert wording.CORRECTION not in collection.ask("Did Bob pay Ann?").text


def test_a_mark_outlives_a_new_version_but_not_a_removal(collection, learning, home):
    source = Source(collection.passages("form.md")[0])
    mark(collection, "form.md")
    longer = f"{source.passage.text}\n\n" + "Another paragraph follows here. " * 31
    collection.finish([collection.upload("form.md", longer.encode(), replaces="form.md")])
    assert found(collection, QUESTION)[0] == "form.md"
    collection.remove("form.md")
    assert (learning.feedback(), traces(home, "rm ZQXT7")) == ([], [])
    with pytest.raises(NotFoundError, match="no longer"):
        learning.mark(QUESTION, collection.ask(QUESTION, search_only=True), source, True)


def test_the_export_is_a_file_of_labelled_questions(collection, learning, tmp_path):
    mark(collection, "form.md")
    learning.rate(OTHER, collection.ask(OTHER), good=False)
    (tmp_path / "out.jsonl").write_text(learning.export(), "utf-8")
    marked, rated = read_questions(tmp_path / "out.jsonl")
    assert (marked.question, marked.gold[0].document, rated.gold) == (QUESTION, "form.md", [])
    assert json.loads(learning.export().splitlines()[1])["rejected"][0]["document"] == "canteen.md"
    assert [bool(example.wanted) for example in from_feedback(learning.feedback())] == [False, True]


def test_unanswered_questions_are_listed(library, collection, learning):
    chat = library.chats.start(collection, "Chat")
    for question in (OTHER, "Who won the 1998 World Cup?", "thanks"):
        library.chats.ask(chat.id, question)
    library.chats.wait()
    assert library.chats.unanswered(collection) == ["Who won the 1998 World Cup?"]
