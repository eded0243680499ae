import socket
import string
from textwrap import wrap

import numpy as np
import pytest
from PIL import Image

from rag_chat.core.blocks import File
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.image import read_image
from rag_chat.reading.pdf import ocr, scans
from tests.reading.pdf_builder import OTTERS, RIVER, grid, pdf, photograph, prose, read, row, saved, text, typed_pdf

NOTICE = "The weir is closed until the end of March."


@pytest.fixture(autouse=True)
def offline(monkeypatch):
    monkeypatch.setattr(socket.socket, "connect", lambda *_: pytest.fail("OCR used the network"))


@pytest.fixture
def no_ocr(monkeypatch):
    monkeypatch.setattr(ocr, "scan", lambda *_: pytest.fail("OCR was not needed"))


def notice(words=NOTICE):
    return photograph(text(40, 30, words, 12), height=80)


def landscape():
    shades = np.random.default_rng(0).integers(0, 255, (6, 8, 3), np.uint8)
    return Image.fromarray(shades).resize((400, 300), Image.Resampling.BICUBIC)


def image_texts(data):
    return [block.text for block in read_image(File("a.png", data)).blocks]


@pytest.mark.parametrize(("angle", "x", "y"), [(0, 0.08, 0.33), (90, 0.33, 0.92), (180, 0.92, 0.67), (270, 0.67, 0.08)])
def test_a_scan_is_read_whichever_way_up(angle, x, y):
    reading = read(saved(notice().rotate(angle, expand=True), "PDF", resolution=144))
    (block,) = reading.blocks
    assert (block.text, block.page, reading.notes) == (NOTICE, 1, ())
    first = block.boxes[0]
    assert first.left < x < first.right and first.top < y < first.bottom


def test_a_crooked_scan_keeps_its_columns():
    page = photograph(prose(60, 40, RIVER, 45) + prose(290, 40, OTTERS, 45), height=120)
    assert image_texts(saved(page.rotate(1.5, Image.Resampling.BICUBIC, fillcolor="white"))) == [RIVER, OTTERS]


def test_a_table_that_is_only_a_picture_is_read_in_its_place():
    xs = [60, 250, 400]
    table = grid([50, 240, 390, 550], [10, 30, 50, 70]) + row(24, xs, ["Bird", "Pairs", "Nests"])
    table += row(44, xs, ["Heron", "12", "9"]) + row(64, xs, ["Coot", "55", "40"])
    document = typed_pdf()
    document.text(60, 100, "The counts were as follows.")
    document.image(photograph(table, height=80), 0, 120, 600)
    document.text(60, 240, "Both are up on last year.")
    assert [block.text for block in read(document.output()).blocks] == [
        "The counts were as follows.",
        "Bird: Heron; Pairs: 12; Nests: 9",
        "Bird: Coot; Pairs: 55; Nests: 40",
        "Both are up on last year.",
    ]


@pytest.mark.parametrize("shift", [-29, 0xE000, 0x180])
def test_a_garbage_text_layer_is_replaced(shift):
    mapping = {letter: chr(ord(letter) + shift) for letter in string.ascii_letters}
    data = pdf(prose(60, 40, RIVER, font="Mapped"), mapping=mapping, page_keys="/CropBox [0 700 600 800]")
    assert [block.text for block in read(data).blocks] == [RIVER]


def test_photographs_logos_and_backgrounds_cost_no_ocr(no_ocr):
    document = typed_pdf()
    document.image(notice(), 400, 20, 120)
    document.image(landscape(), 60, 300, 400)
    for index, line in enumerate(wrap(RIVER, 90)):
        document.text(60, 100 + 12 * index, line)
    document.add_page()
    document.image(Image.new("RGB", (60, 80), "ivory"), 0, 0, 600)
    document.text(60, 300, NOTICE)
    assert [block.text for block in read(document.output()).blocks] == [RIVER, NOTICE]


def test_pictures_past_the_limit_are_named(no_ocr, monkeypatch):
    monkeypatch.setattr(scans, "MOST_PICTURES", 0)
    document = typed_pdf()
    document.text(60, 100, "See below.")
    document.image(notice(), 0, 120, 600)
    assert "page 1 was read, but not the text inside pictures" in read(document.output()).notes[0]


def test_each_page_of_a_tiff_is_read_and_those_without_text_are_named():
    pages = [landscape(), landscape(), notice("Bring boots and a flask.")]
    reading = read_image(File("fax.tif", saved(notice(), "TIFF", save_all=True, append_images=pages)))
    assert [(block.page, block.text) for block in reading.blocks] == [(1, NOTICE), (4, "Bring boots and a flask.")]
    assert (reading.pages, reading.notes) == (4, ("No text was found on pages 2–3, only pictures or drawings.",))


def test_boxes_follow_the_way_that_the_camera_was_held():
    exif = Image.Exif()
    exif[0x0112] = 6
    (block,) = read_image(File("a.jpg", saved(notice().rotate(90, expand=True), "JPEG", exif=exif))).blocks
    assert block.text == NOTICE
    assert block.boxes[0].left == pytest.approx(40 / 600, abs=0.01)


def test_transparent_and_sixteen_bit_images():
    ink = 255 - np.asarray(notice().convert("L"))
    transparent = Image.fromarray(np.dstack([np.zeros_like(ink), ink]))
    deep = Image.fromarray(60_000 - ink.astype(np.uint16) * 200)
    assert image_texts(saved(transparent)) == image_texts(saved(deep)) == [NOTICE]


@pytest.mark.parametrize(
    ("data", "cause"),
    [
        (b"not a picture", "damaged"),
        (saved(landscape())[:500], "damaged"),
        (saved(Image.new("1", (9300, 9300))), "85 million pixels"),
        (saved(Image.new("L", (1, 1))), "No text was found"),
    ],
    ids=["not an image", "cut short", "too large", "one pixel"],
)
def test_an_unreadable_image_is_refused_with_the_cause(data, cause):
    with pytest.raises(UnreadableFileError, match=cause):
        read_image(File("a.png", data))
