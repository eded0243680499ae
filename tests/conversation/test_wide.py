"""Questions that one passage cannot answer."""

from base64 import b64decode

import pytest
from fpdf import FPDF
from langchain_core.language_models import FakeListChatModel

from rag_chat.conversation import listing, wording
from rag_chat.conversation.wide import request_in
from rag_chat.core.errors import StoppedError
from rag_chat.core.events import SentenceEvent
from rag_chat.library import Library

TOPICS = {
    "Bees": "The bees are fed with sugar syrup in early spring, before the first flowers open.",
    "Boats": "Every boat must be hauled out of the water and painted before the winter storms.",
    "Bread": "The bread dough is left to rise overnight in a cold room for a better crust.",
    "Tax": "The tax return has to be filed by the end of January, or a fine is charged.",
    "Stars": "The telescope is aimed at the pole star first, so that the mount can be aligned.",
    "Violins": "A violin is tuned in fifths, starting from the A string and a tuning fork.",
}
LEASES = {
    "elm": "Lease for 4 Elm Road. The tenant may keep a dog. The notice period is two months.",
    "ash": "Lease for 9 Ash Lane. No pets of any kind are allowed. The notice period is one month.",
    "fir": "Lease for 2 Fir Close. Cats and other pets are welcome. The rent includes heating.",
}


def assert_quotes_are_the_cited_words(answer):
    for sentence in (sentence for sentence in answer.sentences if sentence.kind == "quoted"):
        ((number, (start, end)),) = sentence.citations
        assert answer.sources[number - 1].passage.text[start:end].split() == sentence.text.split()


@pytest.mark.parametrize(
    ("message", "expected"),
    [
        ("Please summarize chapter 3.", ("summary", "chapter 3")),
        ("What is this report about?", ("summary", "this report")),
        ("Write a short brief on fire safety", ("draft", "fire safety")),
        ("List all the leases that allow pets", ("list", "leases that allow pets")),
        ("Which documents mention asbestos?", ("list", "documents mention asbestos")),
        ("Compare the notice period across all leases", ("each", "the notice period")),
        ("Show me the diagram of the pump", ("picture", "diagram of the pump")),
        ("What is summary judgment?", None),
        ("Which document do I need to bring?", None),
        ("Who wrote the brief on safety?", None),
    ],
)
def test_requests_are_recognised(message, expected):
    assert request_in(message) == expected


def test_a_summary_draws_on_every_part(collection, add_texts):
    def chapter(topic, fact):
        return f"# {topic}\n\n" + "\n\n".join(f"## {topic} {n}\n\n{f'{fact} ' * 4}" for n in range(4))

    add_texts(almanac="\n\n".join(chapter(*entry) for entry in TOPICS.items()))
    answer = collection.ask("Summarise the almanac")
    assert list(dict.fromkeys(sentence.text for sentence in answer.sentences[1:])) == list(TOPICS.values())
    assert_quotes_are_the_cited_words(answer)
    section = collection.ask("Summarise the section on boats")
    assert {sentence.text for sentence in section.sentences[1:]} == {TOPICS["Boats"]}


def test_a_summary_of_the_collection_has_each_document(samples):
    answer = samples.ask("Give me an overview of all my documents")
    assert {s.label for s in answer.sentences if s.label} == {document.name for document in samples.documents()}


def test_it_means_the_document_that_was_being_talked_about(samples):
    history = samples.ask("When do quiet hours run?").as_history("When do quiet hours run?")
    answer = samples.ask("summarise it", history)
    assert {source.passage.document for _, source in answer.cited()} == {"tenant-handbook.pdf"}


def test_a_summary_can_be_stopped_part_of_the_way(samples):
    said = []

    def stop_after_the_first_part():
        if said[1:]:
            raise StoppedError

    with pytest.raises(StoppedError):
        for event in samples.stream("Summarise the espresso machine manual", check_stop=stop_after_the_first_part):
            said += [event] if isinstance(event, SentenceEvent) else []
    assert 1 < len(said) < 4


def test_a_stronger_models_summary_is_checked(home):
    reply = "Bees are fed with sugar syrup in early spring. They make 40 kg of honey a year."
    with Library(home, model=FakeListChatModel(responses=[reply])) as library:
        collection = library.collection()
        collection.finish([collection.upload("bees.md", TOPICS["Bees"].encode())])
        _, sentence = collection.ask("Summarise this document").sentences
    assert (sentence.text, sentence.kind) == ("Bees are fed with sugar syrup in early spring.", "supported")


def test_a_list_goes_through_every_document(collection, add_texts):
    add_texts(**LEASES)
    answer = collection.ask("List all leases that allow pets")
    assert {sentence.label for sentence in answer.sentences if sentence.citations} == {"elm.md", "fir.md"}
    assert answer.sentences[-1].text == wording.LIST_WHOLE.format(found=2, all="3 documents")
    assert_quotes_are_the_cited_words(answer)


def test_a_list_inside_one_passage_is_given_whole(samples):
    answer = samples.ask("List all the error codes")
    assert all(code in answer.text for code in ("E1", "E2", "E3"))


def test_a_list_that_stops_early_says_so(collection, add_texts, monkeypatch):
    add_texts(**LEASES)
    monkeypatch.setattr(listing, "MAX_READ", 2)
    assert "may not be all" in collection.ask("List all leases that allow pets").sentences[-1].text


def test_documents_are_compared_in_a_table(collection, add_texts):
    add_texts(**LEASES)
    answer = collection.ask("Compare the notice period in each lease")
    assert {row[:2] for row in answer.grids[0].rows} == {("elm.md", "two months"), ("ash.md", "one month")}
    assert answer.sentences[-1].text == "I found it in 2 of the 3 documents."


def test_two_things_are_compared(samples):
    answer = samples.ask("Compare the deposit for a studio and a two-bedroom flat")
    assert "£900" in answer.text
    assert "£1,440" in answer.text


def test_a_figure_is_found_by_its_caption_and_only_its_text_is_claimed(collection, add_texts):
    add_texts(pump="The pump is shown in Figure 2.\n\nFigure 1: The water tank.\n\nFigure 2: Parts of the pump.")
    for question in ("Show me the diagram of the pump", "What does Figure 2 show?"):
        _, caption, remark = collection.ask(question).sentences
        assert (caption.text, remark.text) == ("Figure 2: Parts of the pump.", wording.PICTURE_TEXT_ONLY)


def test_a_model_that_accepts_images_gets_the_page_and_is_still_checked(home):
    prompts = []

    class Seeing(FakeListChatModel):
        def _stream(self, messages, *args, **kwargs):
            prompts.append(messages[-1].content_blocks)
            return super()._stream(messages, *args, **kwargs)

    model = Seeing(
        responses=["Figure 1 shows the parts of the pump. It has 12 blades."], profile={"image_inputs": True}
    )
    pdf = FPDF()
    pdf.add_page()
    pdf.set_font("Helvetica")
    pdf.text(20, 120, "Figure 1: Parts of the pump.")
    with Library(home, model=model) as library:
        collection = library.collection()
        collection.finish([collection.upload("pump.pdf", bytes(pdf.output()))])
        *_, described, remark = collection.ask("Describe figure 1").sentences
    assert (described.text, remark.text) == ("Figure 1 shows the parts of the pump.", wording.PICTURE_SEEN)
    assert b64decode(prompts[0][1]["base64"]).startswith(b"\x89PNG")


def test_a_draft_keeps_to_its_topic_or_declines(samples):
    answer = samples.ask("Write a short brief on descaling the espresso machine")
    assert {source.passage.document for _, source in answer.cited()} == {"espresso-machine-manual.md"}
    assert "vinegar" in answer.text
    assert_quotes_are_the_cited_words(answer)
    assert samples.ask("Write a short brief on volcanoes").abstained
