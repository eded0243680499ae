"""A program's own LangChain chat model and embeddings."""

from itertools import repeat

from langchain_core.embeddings import Embeddings
from langchain_core.language_models import GenericFakeChatModel

from rag_chat.library import Library
from rag_chat.models.writer import Prompt, Writer
from rag_chat.ui.resources import DATA
from tests.models.support import HELLO, WHY, failure


class LetterCounts(Embeddings):
    def __init__(self):
        self.seen = []

    def embed_documents(self, texts):
        self.seen += texts
        return [[float(text.count(letter)) for letter in "aeiourstv"] for text in texts]

    def embed_query(self, text):
        return self.embed_documents([text])[0]


def test_any_chat_model_and_embeddings_plug_in():
    embeddings, written = LetterCounts(), "Vinegar damages the rubber seals of the machine."
    with Library(model=GenericFakeChatModel(messages=repeat(written)), embeddings=embeddings) as library:
        library.collection().add(DATA / "samples" / "espresso-machine-manual.md")
        assert library.collection().ask(WHY).text == f"{written} [1]"
    assert WHY in embeddings.seen and any("1.8 litres" in text for text in embeddings.seen)


def test_whatever_a_model_raises_is_put_plainly():
    def replies():
        raise KeyError("private")
        yield

    message = failure(lambda: list(Writer("Mine", GenericFakeChatModel(messages=replies()), 4096).stream(HELLO)))
    assert message.startswith("Mine failed (KeyError).") and "private" not in message


def test_examples_are_left_out_before_the_question_is_refused():
    sent = []

    class Recording(GenericFakeChatModel):
        def _stream(self, messages, *args, **kwargs):
            sent.append([message.text[:1] for message in messages])
            return super()._stream(messages, *args, **kwargs)

    writer = Writer("Mine", Recording(messages=repeat("Fine.")), 600)
    examples = (("a" * 100, "b"), ("c" * 100, "d"))
    for length in (100, 200, 375):
        list(writer.stream(Prompt("I", examples, "q" * length)))
    assert sent == [list("Iabcdq"), list("Iabq"), list("Iq")]
    assert "reads 600 tokens" in failure(lambda: list(writer.stream(Prompt("I", examples, "q" * 376))))
