"""A page of a PDF or an image file, with the cited words highlighted."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import closing
from difflib import SequenceMatcher
from io import BytesIO

import pypdfium2 as pdfium
from PIL import Image, ImageChops, ImageDraw, ImageOps

from rag_chat.core.blocks import Box
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.image import image_page
from rag_chat.reading.pdf.characters import Characters
from rag_chat.reading.pdf.document import open_pdf
from rag_chat.reading.pdf.page import Rect, around, turned_size
from rag_chat.reading.pdf.picture import picture_of

WIDTH = 1200
MAX_HEIGHT = 6000
HIGHLIGHT = (255, 226, 64, 105)
MARGIN_BAR = (235, 170, 20, 210)
BAR_ROOM = 0.01  # of the page's width, between the bar and the text
LEAST_MATCH = 0.6  # of a line's characters found on the page; with fewer, the text came from OCR

_pdfium = threading.Lock()  # PDFium is not thread-safe, even across documents

Glyph = tuple[str, Rect]


def render_page(
    data: bytes, name: str, page: int, text: str, boxes: Sequence[Box], spans: Sequence[tuple[int, int]]
) -> bytes:
    """A PNG of the page, counted from 1. `spans` and `boxes` are ranges of `text`."""
    if name.lower().endswith(".pdf"):
        picture, glyphs = _pdf_page(data, page)
    else:
        picture, glyphs = ImageOps.contain(image_page(data, page), (WIDTH, MAX_HEIGHT), Image.Resampling.LANCZOS), []
    width, height = picture.size
    marked = picture.copy()
    draw = ImageDraw.Draw(marked, "RGBA")
    for area in _highlights(text, boxes, spans, glyphs):
        corners = area.left * width - 1, area.top * height - 1, area.right * width + 1, area.bottom * height + 1
        draw.rectangle(corners, HIGHLIGHT)
    picture = Image.blend(ImageChops.darker(picture, marked), marked, 0.4)  # ink stays dark, yet dark pages show it
    draw = ImageDraw.Draw(picture, "RGBA")
    for area in _stretches(boxes):
        left = max((area.left - BAR_ROOM) * width, 0)
        draw.rounded_rectangle((left, area.top * height, left + 4, area.bottom * height), 2, MARGIN_BAR)
    output = BytesIO()
    picture.save(output, "PNG", compress_level=1)
    return output.getvalue()


def _pdf_page(data: bytes, number: int) -> tuple[Image.Image, list[Glyph]]:
    with _pdfium, open_pdf(data) as document:
        document.init_forms()
        try:
            with closing(document[number - 1]) as page:
                return picture_of(page, WIDTH / page.get_width(), annotated=True), _glyphs(Characters(page))
        except pdfium.PdfiumError as error:
            raise UnreadableFileError(f"Page {number} is missing or damaged, and cannot be shown.") from error


def _glyphs(characters: Characters) -> list[Glyph]:
    sheet = characters.sheet
    inked = [index for index, character in enumerate(characters.text) if not character.isspace()]
    boxes = characters.boxes(inked, sheet.rotation)
    boxes /= turned_size(sheet.rotation, sheet.width, sheet.height) * 2
    return [(characters.text[index], Rect(*box)) for index, box in zip(inked, boxes.tolist(), strict=True)]


def _highlights(
    text: str, boxes: Sequence[Box], spans: Sequence[tuple[int, int]], glyphs: Sequence[Glyph]
) -> Iterator[Rect]:
    for box in boxes:
        area, line = Rect(*box[2:]), text[box.start : box.end]
        for start, end in spans:
            start, end = max(start - box.start, 0), min(end - box.start, len(line))
            if end - start == len(line):
                yield area
            elif start < end and line[start:end].strip():
                yield _measured(line, start, end, area, glyphs) or _estimated(line, start, end, area)


def _measured(line: str, start: int, end: int, area: Rect, glyphs: Sequence[Glyph]) -> Rect | None:
    """Where part of a line is, from the page's own characters. They differ a little from the mended text."""
    printed = [glyph for glyph in glyphs if area.holds(glyph[1])]
    matcher = SequenceMatcher(None, line, [character for character, _ in printed], autojunk=False)
    places = {a + step: printed[b + step][1] for a, b, size in matcher.get_matching_blocks() for step in range(size)}
    wanted = [places[index] for index in range(start, end) if index in places]
    return around(wanted) if wanted and len(places) >= LEAST_MATCH * len(line.replace(" ", "")) else None


def _estimated(line: str, start: int, end: int, area: Rect) -> Rect:
    if area.height > area.width:  # a turned line, which may run either way
        return area
    step = area.width / len(line)
    return area._replace(left=area.left + start * step, right=area.left + end * step)


def _stretches(boxes: Sequence[Box]) -> list[Rect]:
    """The passage's area in each column that it runs through."""
    stretches: list[Rect] = []
    for box in boxes:
        area = Rect(*box[2:])
        last = stretches[-1] if stretches else area
        below = area.bottom > last.top and area.top - last.bottom < 3 * area.height
        touching = area.left < last.right + BAR_ROOM and last.left < area.right + BAR_ROOM
        if stretches and (below or touching):
            stretches[-1] = around([last, area])
        else:
            stretches.append(area)
    return stretches
