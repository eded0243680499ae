from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import numpy as np
import pytest
from PIL import Image

from rag_chat.core.blocks import Box
from rag_chat.core.errors import PasswordError, UnreadableFileError
from rag_chat.reading.page_image import render_page
from tests.reading.pdf_builder import RIVER, pdf, prose, read, saved, text, typed_pdf


def highlighted(png):
    """The left, top, right and bottom of the pale yellow, in fractions of the picture."""
    red, green, blue = np.asarray(Image.open(BytesIO(png)), int).transpose(2, 0, 1)
    ys, xs = np.nonzero((red > 250) & (green > 235) & (blue < 200))
    height, width = red.shape
    return (xs.min() / width, ys.min() / height, xs.max() / width, ys.max() / height) if len(xs) else None


def render(data, words):
    block = read(data).blocks[0]
    start = block.text.index(words)
    return render_page(data, "a.PDF", 1, block.text, block.boxes, [(start, start + len(words))])


@pytest.mark.parametrize("turned", [False, True])
def test_the_highlight_covers_exactly_the_cited_words(turned):
    # Narrow letters first, so that counting characters would miss. In Helvetica, "i" is 0.222 wide and "W" 0.944.
    png = render(pdf(text(100, 100, "iiiiiiiiii WWWWW iii", 20), page_keys="/Rotate 90" * turned), "WWWWW")
    left, top, right, bottom = highlighted(png)
    assert Image.open(BytesIO(png)).width == pytest.approx(1200, abs=1)
    assert ((top, bottom) if turned else (left, right)) == pytest.approx((150 / 600, 244.4 / 600), abs=0.005)


def test_a_span_over_two_lines_leaves_the_third_alone():
    _, top, _, bottom = highlighted(render(pdf(prose(60, 100, RIVER)), "both sides. Each team"))
    assert (top * 800, bottom * 800) == pytest.approx((90, 115), abs=3)


def test_a_passage_with_no_span_has_only_a_bar_in_the_margin():
    data = pdf(prose(60, 100, RIVER))
    block = read(data).blocks[0]
    png = render_page(data, "a.pdf", 1, block.text, block.boxes, [])
    assert highlighted(png) is None
    assert Image.open(BytesIO(png)).getpixel((110, 220)) != (255, 255, 255)


def test_words_of_an_image_file_are_placed_by_counting():
    pages = [Image.new("RGB", (300, 200), colour) for colour in ("black", "white")]
    data = saved(pages[0], "TIFF", save_all=True, append_images=pages[1:])
    png = render_page(data, "a.tif", 2, "left right", [Box(0, 10, 0.2, 0.4, 0.8, 0.5)], [(5, 10)])
    assert highlighted(png) == pytest.approx((0.5, 0.4, 0.8, 0.5), abs=0.005)


def test_an_endless_page_is_drawn_small():
    png = render_page(pdf("").replace(b"[0 0 600 800]", b"[0 0 9 14000]"), "a.pdf", 1, "", [], [])
    assert max(Image.open(BytesIO(png)).size) <= 16_001


def test_a_locked_file_and_a_missing_page_say_so():
    document = typed_pdf()
    document.set_encryption("owner", "heron")
    with pytest.raises(PasswordError):
        render_page(bytes(document.output()), "a.pdf", 1, "", [], [])
    with pytest.raises(UnreadableFileError, match="Page 2"):
        render_page(pdf(""), "a.pdf", 2, "", [], [])


def test_threads_get_the_same_picture():
    data = pdf(prose(60, 100, RIVER), page_keys="/CropBox [0 650 600 800]")
    block = read(data).blocks[0]
    with ThreadPoolExecutor(6) as pool:
        pictures = set(pool.map(lambda _: render_page(data, "a.pdf", 1, block.text, block.boxes, [(4, 16)]), range(18)))
    assert len(pictures) == 1
