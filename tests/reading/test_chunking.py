import re
from itertools import pairwise

from hypothesis import given, settings
from hypothesis import strategies as st

from rag_chat.core.blocks import Block, Box
from rag_chat.core.records import MAX_PASSAGE_CHARS
from rag_chat.core.text import sentence_spans
from rag_chat.reading.chunking import chunk

seeded = settings(derandomize=True, deadline=None, max_examples=150, database=None)

PIECES = [
    "Otters swim",
    "Dr. Lee",
    "1.",
    "3.5",
    ". ",
    "; ",
    " ",
    "\n",
    "\r",
    "?!",
    "...",
    "“",
    "”",
    "(",
    ")",
    "川。",
    "😀",
]
prose = st.lists(st.sampled_from(PIECES) | st.text(max_size=3), max_size=12).map("".join)
long_prose = st.builds(lambda text, times, end: text * times + end, prose, st.sampled_from([1, 1, 20, 150]), prose)
blocks = st.builds(
    Block,
    long_prose,
    st.sampled_from(["heading", "text", "row"]),
    st.integers(1, 3),
    st.sampled_from([None, 1, 2]),
    st.sampled_from(["", "slide 1"]),
)


def squeezed(texts):
    return "".join("".join(texts).split())


@settings(seeded, max_examples=600)
@given(prose)
def test_sentences_cover_the_text_once_and_in_order(text):
    spans = sentence_spans(text)
    sentences = [text[start:end] for start, end in spans]
    assert squeezed(sentences) == squeezed([text])
    assert all(sentence and sentence == sentence.strip() and "\n" not in sentence for sentence in sentences)
    assert all(first[1] <= second[0] for first, second in pairwise(spans))


@seeded
@given(st.lists(blocks, max_size=6))
def test_no_text_is_lost_repeated_or_moved_to_another_page(blocks):
    chunks = chunk(blocks)
    assert squeezed(c.text for c in chunks) == squeezed(block.text for block in blocks)
    for page in (None, 1, 2):
        assert squeezed(c.text for c in chunks if c.page == page) == squeezed(b.text for b in blocks if b.page == page)
    assert all(c.text.strip() and len(c.text) <= 2 * MAX_PASSAGE_CHARS for c in chunks)  # a heading stays with its text


@seeded
@given(st.lists(long_prose, max_size=4))
def test_boxes_point_at_their_words(texts):
    words, blocks = [], []
    for text in texts:
        found = list(re.finditer(r"\S+", text))
        boxes = tuple(Box(*word.span(), len(words) + number, 0, 0, 0) for number, word in enumerate(found))
        words += [word[0] for word in found]
        blocks.append(Block(text, page=1, boxes=boxes))
    shown = [[] for _ in words]  # a box's left edge is its word's number
    for passage in chunk(blocks):
        for box in passage.boxes:
            shown[box.left].append(passage.text[max(box.start, 0) : box.end])
    for word, parts in zip(words, shown, strict=True):
        if len(parts) == 1:
            assert parts == [word]
        else:  # it was cut, as a script without spaces is, and each piece has the box
            assert all(squeezed([part]) in word for part in parts)
            assert len(squeezed(parts)) >= len(word)


def test_a_passage_knows_its_headings_and_rows():
    body = "A sentence of some length. " * 15
    found = chunk(
        [
            Block("Rules", "heading", 1, 3),
            Block("Pets", "heading", 2, 3),
            Block(body, page=3),
            Block("Noise", "heading", 2, 3),
            Block(body, page=3),
            *(Block("Item: pen", "row", place="sheet Stock", row=row) for row in (2, 3)),
        ]
    )
    assert [(c.headings, c.location) for c in found] == [
        (("Rules", "Pets"), "p. 3, Pets"),
        (("Rules", "Noise"), "p. 3, Noise"),
        ((), "sheet Stock, rows 2–3"),
    ]
