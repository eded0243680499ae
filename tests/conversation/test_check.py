import pytest

from rag_chat.conversation.check import check, numbers
from rag_chat.conversation.select import lines_of
from rag_chat.core.records import Passage, Source

TEXT = (
    "Northfield bought Eastgate in 2019 for £4,500,000. The deal did not include the warehouse. "
    "It was approved by the council after six weeks. Staff kept their pensions."
)
LINES = lines_of(3, Source(Passage(TEXT, id=1, position=0, document_id="d", document="deal.txt", version=1)))


@pytest.mark.parametrize(
    ("claim", "support"),
    [
        ("Eastgate was bought by Northfield in 2019.", "Northfield bought Eastgate in 2019 for £4,500,000."),
        ("The warehouse was not included in the deal.", "The deal did not include the warehouse."),
        ("The council approved the deal after 6 weeks.", "It was approved by the council after six weeks."),
    ],
)
def test_a_supported_sentence_cites_the_words_that_support_it(sample_library, claim, support):
    sentence = check(claim, LINES, sample_library.models.reader)
    assert [(number, TEXT[start:end]) for number, (start, end) in sentence.citations] == [(3, support)]


@pytest.mark.parametrize(
    "claim",
    [
        "Northfield bought Eastgate in 2018.",
        "Northfield bought Eastgate for £450,000.",
        "The council approved the deal after seven weeks.",
        "Northfield bought Westgate in 2019.",
        "Eastgate bought Northfield in 2019.",
        "The deal included the warehouse.",
        "Staff did not keep their pensions.",
        "Staff kept their pensions because the union went on strike.",
        "The moon is made of rock.",
    ],
)
def test_an_unsupported_sentence_is_stopped(sample_library, claim):
    assert check(claim, LINES, sample_library.models.reader) is None


@pytest.mark.parametrize(
    ("text", "kept"),
    [("Northfield beat Eastgate by a wide margin (65% vs. 43%).", False), ("Northfield beat Eastgate by 65%.", True)],
)
def test_a_figure_does_not_pass_for_a_difference(sample_library, text, kept):
    lines = lines_of(1, Source(Passage(text, id=1, position=0, document_id="d", document="poll.txt", version=1)))
    assert bool(check("Northfield beat Eastgate by 65%.", lines, sample_library.models.reader)) is kept


def test_a_name_from_elsewhere_in_the_passage_is_cited_too(sample_library):
    claim = "The council approved the deal for Eastgate after six weeks."
    sentence = check(claim, LINES, sample_library.models.reader, LINES[2:3])
    assert {citation.span for citation in sentence.citations} == {LINES[2].span, LINES[0].span}


def test_a_row_is_not_cut_at_an_abbreviation():
    row = "Firm: Oak Ltd. North; Pos.: 3; Fee: $5"
    passage = Passage(f"It rained. We left.\n{row}", id=1, position=0, document_id="d", document="a.csv", version=1)
    assert [line.text for line in lines_of(1, Source(passage))] == ["It rained.", "We left.", row]


def test_numbers_are_compared_by_value():
    assert numbers("£1,200.50 for three, or 2,54,970 and 7.0") == {"1200.5", "3", "254970", "7"}
