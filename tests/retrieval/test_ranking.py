"""The pure parts of search."""

import pytest

from rag_chat.core.records import Message
from rag_chat.retrieval.fusion import (
    WEIGHTS,
    Signals,
    as_asked,
    best_first,
    keyword_signal,
    meaning_signal,
    probes_for,
    rows_of,
)
from rag_chat.retrieval.naming import named_in

NAMES = (
    ("a19", "ACME_2019_report.pdf"),
    ("a20", "ACME_2020_report.pdf"),
    ("b20", "BLUEWAVE_2020.pdf"),
    ("n", "notes.md"),
)


def test_a_clear_winner_beats_the_near_ties_of_the_other_search():
    signals = Signals(keyword_signal({1: 20.0, 2: 4.0, 3: 3.0}), meaning_signal({2: 0.52, 3: 0.51, 1: 0.50}))
    assert best_first(as_asked(signals)) == [1, 2, 3]


def test_a_weak_keyword_match_is_not_scaled_up():
    assert keyword_signal({1: 3.0}) == {1: 0.25}


def test_history_is_searched_as_it_was_understood():
    history = [Message("user", "and in 2019?", "What were sales in 2019?"), Message("assistant", "Forty tonnes.")]
    assert probes_for("Why?", "Why?", history) == (("Why?",), "Forty tonnes. What were sales in 2019?", "")


def test_history_lifts_the_whole_of_the_document_that_was_talked_about():
    signals = Signals({2: 0.9, 3: 1.0}, {}, recent_keywords={1: 1.0})
    talked_about, next_in_it, elsewhere = rows_of(signals, [1, 2, 3], {1: "a", 2: "a", 3: "b"}) @ WEIGHTS
    assert next_in_it > max(talked_about, elsewhere)


@pytest.mark.parametrize(
    ("question", "ids", "certain"),
    [
        ("What does notes.md say about rent?", ("n",), True),
        ("What was Acme's revenue?", ("a19", "a20"), False),
        ("What was Acme's revenue in 2020?", ("a20",), False),
        ("Did Acme earn more than Blue Wave in 2020?", ("a20", "b20"), False),
        ("What happened in 2020?", (), False),
        ("Are there notes on the report?", (), False),
    ],
)
def test_files_are_named_in_full_or_by_company_and_year(question, ids, certain):
    named = named_in(question, NAMES)
    assert (named.document_ids, named.certain) == (ids, certain)
