"""Search through the API, with the real models."""

import pytest

from rag_chat.conversation import wording
from rag_chat.core.errors import ModelError
from rag_chat.models import catalog
from rag_chat.models.store import Download, ModelStore

ENGLISH = {
    "ferry": "The last ferry to the island leaves the harbour at six in the evening.",
    "museum": "Entry to the museum costs twelve pounds for adults, and children go in free.",
    "garden": "The roses in the garden are watered every morning in the summer.",
}
FOREIGN = {
    "miete": "Die Wohnung hat drei Zimmer. Die Miete muss am dritten Werktag jedes Monats bezahlt werden.",
    "tushu": "图书馆每天早上九点开门。借书的期限是三十天。",
    "qitar": "يغادر القطار إلى القاهرة في الساعة السابعة صباحا. ثمن التذكرة خمسون جنيها.",
}


def best(collection, query):
    return collection.search(query)[0].passage.document


def test_a_code_is_found_as_a_whole(collection, add_texts):
    add_texts(first="Valve 7-B-12 is blue.", second="Valve 12-B-7 is blue.", third="Valve B is blue, as are 7 and 12.")
    assert (best(collection, "12-B-7"), best(collection, "7-B-12")) == ("second.md", "first.md")


def test_a_quoted_phrase_of_common_words_is_found(collection, add_texts):
    notes = {f"note{n}": f"Remark {n}: who said what, and when it was said, is a question." for n in range(15)}
    add_texts(**notes, shed="The sign on the potting shed by the north wall reads as it was so it is, in green paint.")
    assert "shed.md" in [source.passage.document for source in collection.search('"as it was so it is"')[:2]]


def test_a_typing_mistake_is_mended_from_the_documents(samples):
    assert samples.ask("How long is the waranty?", search_only=True).query == "How long is the warranty?"


def test_a_missing_apostrophe_is_no_typing_mistake(collection, add_texts):
    add_texts(poem="Whate the fee may be, it is paid.")
    assert collection.ask("Whats the fee?", search_only=True).query == "Whats the fee?"


def test_a_real_word_is_not_mended(collection, add_texts):
    add_texts(trip="The trip to Australia is in May.")
    assert collection.ask("When is the trip to Austria?", search_only=True).query == "When is the trip to Austria?"


def test_naming_a_file_narrows_to_it(samples):
    sources = samples.search("What does garden-club-minutes.txt say about water?")
    assert {source.passage.document for source in sources} == {"garden-club-minutes.txt"}


def test_copies_do_not_fill_the_results(collection, add_texts):
    add_texts(**{f"copy{n}": ENGLISH["ferry"] for n in range(14)}, museum=ENGLISH["museum"])
    assert len(collection.search("When is the last ferry?")) == 2


def test_a_question_in_another_language_finds_english_text(collection, add_texts):
    add_texts(**ENGLISH)
    assert best(collection, "Combien coûte l’entrée au musée pour les adultes ?") == "museum.md"
    assert best(collection, "最后一班渡轮几点离开？") == "ferry.md"
    assert best(collection, "गुलाबों को पानी कब दिया जाता है?") == "garden.md"


def test_an_english_question_finds_other_languages_and_quotes_them(collection, add_texts):
    add_texts(**ENGLISH, **FOREIGN)
    assert best(collection, "When does the library open?") == "tushu.md"
    assert best(collection, "How much is a train ticket to Cairo?") == "qitar.md"
    assert best(collection, "When does the last ferry leave?") == "ferry.md"
    remark, quoted = collection.ask("When must the rent be paid?").sentences
    assert (remark.text, quoted.kind) == (wording.UNREADABLE, "quoted")
    assert quoted.text == "Die Miete muss am dritten Werktag jedes Monats bezahlt werden."
    assert collection.ask("Wer hat die Weltmeisterschaft im Jahr 1998 gewonnen?").text == wording.NOT_FOUND


@pytest.fixture
def offline(library, monkeypatch):
    """The models for other languages are not here, and cannot be fetched."""
    embedder, status = library.models.embedder, ModelStore.status

    def refuse(name):
        if name == catalog.ANY_LANGUAGE:
            raise ModelError("There is no connection.")
        return embedder(name)

    def absent(store, model):
        return Download(model, "waiting") if model == catalog.ANY_LANGUAGE_EMBEDDER else status(store, model)

    monkeypatch.setattr(library.models, "embedder", refuse)
    monkeypatch.setattr(ModelStore, "status", absent)


def test_without_a_connection_other_languages_are_found_by_keyword(collection, add_texts, offline):
    add_texts(**ENGLISH, **FOREIGN)
    assert "dritten Werktag" in collection.ask("Wann muss die Miete bezahlt werden?").text
    assert collection.ask("Когда открывается библиотека?").text == wording.NO_LANGUAGES
