import pytest
from langchain_core.language_models import FakeListChatModel

from rag_chat.conversation import references, small_talk
from rag_chat.conversation.compare import extreme
from rag_chat.conversation.intent import intent_of
from rag_chat.conversation.rewrite import is_follow_up, standalone
from rag_chat.core.records import Message
from rag_chat.library import Library

HISTORY = [Message("user", "What were the sales in 2020?"), Message("assistant", "Sales were 40 tonnes.")]


@pytest.mark.parametrize("message", ["and in 2019?", "Who signed it?", "why?", "sorry, I meant net", "the blue one"])
def test_follow_ups(message):
    assert is_follow_up(message)


@pytest.mark.parametrize(
    "message", ["Who founded the company?", "Is there a fee for late rent?", "How do I reset the router?"]
)
def test_questions_that_stand_alone(message):
    assert not is_follow_up(message)


@pytest.mark.parametrize("rewrite", ["What were the sales in 2020?", "Sales in 2019 were 12 tonnes.", ""])
def test_a_rewrite_that_loses_the_users_words_or_answers_is_replaced(home, rewrite):
    with Library(home, model=FakeListChatModel(responses=[rewrite or " "])) as library:
        assert standalone("and in 2019?", HISTORY, library.models) == "What were the sales in 2019?"


@pytest.mark.parametrize(
    ("earlier", "fragment", "question"),
    [
        ("What were Acme's sales in 2022?", "same year, but for Globex", "What were Globex's sales in 2022?"),
        ("What is the gross margin?", "sorry, I meant net", "What is the net margin?"),
        ("What is the price?", "and after tax?", "What is the price after tax?"),
        (
            "What is the yield point of mild steel?",
            "and tensile strength?",
            "What is the tensile strength of mild steel?",
        ),
    ],
)
def test_a_fragment_takes_the_place_of_its_like(sample_library, earlier, fragment, question):
    assert standalone(fragment, [Message("user", earlier)], sample_library.models) == question


def test_a_new_topic_is_not_sent_to_the_model(home):
    model = FakeListChatModel(responses=["Who founded the company in 2020?", "unused"])
    with Library(home, model=model) as library:
        assert standalone("Who founded the company?", HISTORY, library.models) == "Who founded the company?"
    assert model.i == 0


@pytest.mark.parametrize(
    ("message", "answer", "resolved"),
    [
        ("What about the second one?", "Gas goes to Jordan, Egypt and Cyprus.", "What about Egypt?"),
        ("How big is the first one?", "Gas goes to Jordan and Egypt.", "How big is Jordan?"),
        ("and the latter?", "It suits cats or small dogs.", "and small dogs?"),
        ("the third one", "Gas goes to Jordan and Egypt.", "the third one"),
        ("Who won the first round?", "Gas goes to Jordan and Egypt.", "Who won the first round?"),
    ],
)
def test_ordinals_point_into_the_last_answers_list(message, answer, resolved):
    assert references.with_ordinal_resolved(message, answer) == resolved


@pytest.mark.parametrize(
    ("message", "parts"),
    [
        ("When is it due and how do I pay?", ["When is it due?", "How do I pay?"]),
        ("What is the fee? Who pays the fee?", ["What is the fee?", "Who pays the fee?"]),
        ("When and where was it signed?", ["When and where was it signed?"]),
        ("What do salt and pepper cost?", ["What do salt and pepper cost?"]),
    ],
)
def test_two_questions_are_told_apart(message, parts):
    assert references.parts_of(message) == parts


@pytest.mark.parametrize(
    ("message", "restate"),
    [
        ("Say that more simply", True),
        ("in plain English please", True),
        ("I don't understand", True),
        ("Explain the fee", False),
        ("please", False),
    ],
)
def test_requests_to_restate(message, restate):
    assert references.asks_to_restate(message) is restate


@pytest.mark.parametrize(
    ("answers", "places"),
    [
        (["£900", "£1,440"], [1]),
        (["$2 billion", "$900 million"], [0]),
        (["1 day", "about 30 days"], [1]),
        (["5 kg", "5 kg"], [0, 1]),
        (["£900", "$1,440"], None),
        (["2 years", "30 days"], None),
        (["10 to 12", "11"], None),
    ],
)
def test_only_figures_in_one_unit_are_compared(answers, places):
    assert extreme(answers, "larger") == places


@pytest.mark.parametrize(
    ("question", "intent"),
    [
        ("How much is the rent?", "fact"),
        ("How do I pay the rent?", "explanation"),
        ("Can I pay by card?", "yes or no"),
        ("Is it paid weekly or monthly?", "fact"),
        ("Can you tell me when rent is due?", "fact"),
    ],
)
def test_intents(question, intent):
    assert intent_of(question) == intent


def test_a_greeting_with_a_question_in_it_is_a_question():
    assert small_talk.reply_to("Hello there!")
    assert small_talk.reply_to("Hello, when is rent due?") is None
