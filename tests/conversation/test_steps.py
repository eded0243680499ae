"""Questions that take several steps, or are about two documents."""

import pytest

from rag_chat.conversation import wording
from rag_chat.conversation.descriptions import description_in
from rag_chat.library import Library

TEXTS = {
    "billing": "# Billing service\n\nThe billing service is owned by Team Atlas.",
    "atlas": "# Team Atlas\n\nTeam Atlas has 9 members. It is based in Lisbon, in Portugal. It was formed in 2015.",
    "borealis": "# Team Borealis\n\nTeam Borealis has 4 members. It is based in Oslo, in Norway. Formed in 2011.",
    "novel": "# The Salt Road\n\nThe Salt Road is a novel by Ines Varga about a family of traders.",
    "prize": "# Prize list\n\nIn 2009 the Harbour Prize went to Ines Varga. In 2012 it went to Piet Molen.",
}


@pytest.fixture(scope="module")
def teams(tmp_path_factory):
    with Library(tmp_path_factory.mktemp("teams"), model="quick") as library:
        collection = library.collection()
        collection.finish([collection.upload(f"{name}.md", text.encode()) for name, text in TEXTS.items()])
        yield collection


def cited(answer):
    return {source.passage.document for _, source in answer.cited()}


@pytest.mark.parametrize(
    ("question", "description"),
    [
        ("Who runs the city where Acme Ltd is based?", "the city where Acme Ltd is based"),
        ("When was the author of The Long Road born?", "the author of The Long Road"),
        ("Where is the firm that audits Acme based?", "the firm that audits Acme"),
        ("How old is Ann Lee's employer?", "Ann Lee's employer"),
        ("What is the capital of France?", None),
        ("What was Acme's net profit in 2020?", None),
    ],
)
def test_descriptions(question, description):
    assert description_in(question) == description


def test_a_second_search_follows_a_name_and_both_steps_are_cited(teams):
    answer = teams.ask("Where is the team that owns the billing service based?")
    assert "Team Atlas" in answer.steps
    assert "Lisbon" in answer.sentences[0].text
    assert cited(answer) == {"billing.md", "atlas.md"}


def test_a_description_is_looked_up_and_the_question_asked_again(teams):
    answer = teams.ask("In which year did the author of The Salt Road win the Harbour Prize?")
    assert answer.steps[-1] == "In which year did Ines Varga win the Harbour Prize?"
    assert "2009" in answer.sentences[0].text
    assert cited(answer) == {"novel.md", "prize.md"}


@pytest.mark.parametrize(
    ("question", "said"),
    [
        ("Are Team Atlas and Team Borealis both based in Lisbon?", "No."),
        ("Are Team Atlas and Team Borealis based in the same country?", "No."),
        ("Which was formed first, Team Atlas or Team Borealis?", "Team Borealis: 2011, against 2015 for Team Atlas."),
        ("Which has more members, Team Atlas or Team Borealis?", "Team Atlas: 9, against 4 for Team Borealis."),
        ("Which is based in Oslo, Team Atlas or Team Borealis?", "Team Borealis is based in Oslo."),
        ("Which is cheaper, Team Atlas or Team Borealis?", wording.NO_VERDICT),
        ("Do Team Atlas and Team Borealis both work on Sundays?", wording.NO_VERDICT),
    ],
)
def test_two_documents_are_each_read_alone(teams, question, said):
    assert teams.ask(question).sentences[0].text == said
