import pytest

from rag_chat.core.language import is_english, is_mostly_foreign
from rag_chat.core.text import phrases, sentence_spans, words


def test_sentences_end_at_stops_and_line_breaks_but_not_at_abbreviations():
    text = "1. Dr. Lee paid $4.50. It was late.\nTotal: 9"
    assert [text[start:end] for start, end in sentence_spans(text)] == [
        "1. Dr. Lee paid $4.50.",
        "It was late.",
        "Total: 9",
    ]


@pytest.mark.parametrize(
    ("text", "expected"), [("£1,440", ["1440"]), ("图书馆", ["图书", "书馆"]), ("हिन्दी भाषा", ["हिन्दी", "भाषा"])]
)
def test_words_as_search_sees_them(text, expected):
    assert words(text) == expected


def test_phrases_are_quotations_and_codes():
    assert phrases('Is “net of tax” in well-known form A-113/b, or "x"?') == ["net of tax", "a 113 b"]


@pytest.mark.parametrize(
    ("text", "english"),
    [
        ("When is the rent due?", True),
        ("Nestlé Zone Europe organic growth", True),
        ("Region: North; 2024 Q1: 120; 2024 Q2: 135", True),
        ("Wann muss die Miete bezahlt werden?", False),
        ("¿Cuántos puntos cedió la defensa del equipo?", False),
        ("图书馆几点开门？", False),
    ],
)
def test_english_is_told_from_other_languages(text, english):
    assert is_english(text) is english


def test_one_foreign_passage_does_not_make_a_document_foreign():
    english, german = "The rent is due on the first.", "Die Miete muss am Monatsanfang bezahlt werden."
    assert not is_mostly_foreign([german, english, english])
    assert is_mostly_foreign([german, english])
    assert not is_mostly_foreign([])
