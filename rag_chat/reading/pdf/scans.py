"""When a page of a PDF needs OCR: it has no text, its text is garbage, or a picture on it holds text."""

import re
from hashlib import sha256

import numpy as np
import pypdfium2 as pdfium
from PIL import Image, ImageDraw

from rag_chat.reading.pdf import ocr
from rag_chat.reading.pdf.gaps import Gap, Gaps
from rag_chat.reading.pdf.garbage import is_garbage
from rag_chat.reading.pdf.page import Page, Rect, Run, around, turn
from rag_chat.reading.pdf.picture import picture_of

SCALE = 200 / 72  # 200 dpi
GLANCE = 1  # pixels a point, to see whether there is anything like text
FAINT, SHARP = 15, 40  # steps in brightness, out of 255, from one pixel to the next
FEWEST_STROKES = 8  # in a line across a word; a page with only a rule or a frame has fewer
TEXT_STROKES = 20  # in a line across a few words
FEW_CHARACTERS = 200  # a scan may carry a stamp or a page number as text
SCAN = 0.5  # of the page, covered by pictures
SMALLEST_PICTURE = 0.025  # of the page; logos and icons are smaller
TEXT_OVER_PICTURE = 600  # characters to a page's area, which show a background, or a scan that has had OCR
MOST_PICTURES = 40  # on pages that have text, at a second or so each
FEWEST_WORDS = 3  # in a picture; fewer are a logo or a stray shape


class Scanner:
    def __init__(self, gaps: Gaps) -> None:
        self._gaps = gaps
        self._pictures_read: set[bytes] = set()

    def complete(self, source: pdfium.PdfPage, page: Page) -> Page:
        """The page with whatever its text layer lacks."""
        text = " ".join(run.text for run in page.runs)
        pictures = _joined([_clipped(area, page) for area in page.pictures])
        whole = Rect(0, 0, page.width, page.height)
        if not text:
            blank = _strokes(picture_of(source, GLANCE), FAINT) < FEWEST_STROKES
            return page if blank else self._accepted(_scan(source, page))
        if is_garbage(text):
            scan = _scan(source, page)
            words = [word for run in scan.page.runs for word in re.findall(r"\w{3,}", run.text)]
            printed_so = sum(word in text for word in words) > len(words) / 2  # codes or formulae
            return page if printed_so else self._accepted(scan)
        if len(text) < FEW_CHARACTERS and sum(_share(area, page) for area in pictures) > SCAN:
            if _looks_like_text(_glance(source, page, whole)):
                scan = _scan(source, page)
                if sum(len(run.text) for run in scan.page.runs) > len(text):
                    return self._accepted(scan)
                self._note_if_illegible(scan)
            return page
        if page.unmapped:
            self._note_if_illegible(_add_part(source, page, _clipped(_padded(around(page.unmapped)), page)))
        for area in pictures:
            if (share := _share(area, page)) < SMALLEST_PICTURE:
                continue
            if sum(len(run.text) for run in page.runs if area.holds(run)) < TEXT_OVER_PICTURE * share:
                self._add_picture(source, page, area)
        return page

    def _accepted(self, scan: ocr.Scan) -> Page:
        if gap := scan.gap():
            self._gaps.add(gap, scan.page.number)
        return scan.page

    def _note_if_illegible(self, scan: ocr.Scan) -> None:
        if scan.gap() is Gap.ILLEGIBLE:
            self._gaps.add(Gap.ILLEGIBLE, scan.page.number)

    def _add_picture(self, source: pdfium.PdfPage, page: Page, area: Rect) -> None:
        glance = _glance(source, page, area)
        identity = sha256(glance.tobytes()).digest()
        if identity in self._pictures_read or not _looks_like_text(glance):
            return
        if len(self._pictures_read) >= MOST_PICTURES:
            self._gaps.add(Gap.PICTURES_LEFT, page.number)
        else:
            self._pictures_read.add(identity)
            _add_part(source, page, area)


def _glance(source: pdfium.PdfPage, page: Page, area: Rect) -> Image.Image:
    """A small picture of the area, with the text that is already known painted out."""
    picture = picture_of(source, GLANCE, -page.turns, area).convert("L")
    ground, scale, draw = int(np.median(np.asarray(picture))), picture.width / area.width, ImageDraw.Draw(picture)
    for run in page.runs:
        corners = np.subtract(_padded(run.area), (area.left, area.top) * 2) * scale
        draw.rectangle(corners.tolist(), ground)
    return picture


def _scan(source: pdfium.PdfPage, page: Page) -> ocr.Scan:
    return ocr.scan(picture_of(source, SCALE), page.number, source.get_width())


def _add_part(source: pdfium.PdfPage, page: Page, area: Rect) -> ocr.Scan:
    """Add what OCR finds in the area, other than the text that the page already has there."""
    scan = ocr.scan(picture_of(source, SCALE, -page.turns, area), page.number, area.width)
    found = scan.page

    def placed(part: Rect) -> Rect:
        part = turn(part, found.turns, found.width, found.height)
        return Rect(area.left + part.left, area.top + part.top, area.left + part.right, area.top + part.bottom)

    if sum(len(run.text.split()) for run in found.runs) >= FEWEST_WORDS:
        printed = [run.area for run in page.runs]
        order = max((run.order for run in page.runs if run.bottom <= area.top and run.left < area.right), default=0)
        for run in found.runs:
            place = placed(run.area)
            if not any(other.holds(place) for other in printed):
                page.runs.append(
                    Run(
                        run.text,
                        *place,
                        run.size,
                        order=order,
                        sideways=bool(found.turns % 2) != run.sideways,
                        drawn=True,
                    )
                )
        page.rules += map(placed, found.rules)
    return scan


def _joined(pictures: list[Rect]) -> list[Rect]:
    """Printer drivers cut a picture into strips."""
    joined: list[Rect] = []
    for area in sorted(pictures, key=lambda area: (round(area.left), round(area.right), area.top)):
        last = joined[-1] if joined else None
        if last and abs(last.left - area.left) + abs(last.right - area.right) < 2 and area.top - last.bottom < 1:
            joined[-1] = around([last, area])
        else:
            joined.append(area)
    return joined


def _share(area: Rect, page: Page) -> float:
    return area.width * area.height / (page.width * page.height)


def _padded(area: Rect) -> Rect:
    return Rect(area.left - 2, area.top - 2, area.right + 2, area.bottom + 2)


def _clipped(area: Rect, page: Page) -> Rect:
    left, top = max(area.left, 0), max(area.top, 0)
    return Rect(left, top, max(min(area.right, page.width), left), max(min(area.bottom, page.height), top))


def _looks_like_text(picture: Image.Image) -> bool:
    """Print is sharp marks on a ground of a few flat shades, which a photograph lacks."""
    if _strokes(picture, SHARP) < TEXT_STROKES:
        return False
    grey = np.asarray(picture.convert("L"), np.int16)
    commonest = np.sort(np.bincount(grey.ravel() // 16))[-3:].sum() / grey.size
    flat = (np.abs(np.diff(grey)) < FAINT / 2).sum() / grey.size
    return bool(commonest > 0.7 and flat > 0.5)


def _strokes(picture: Image.Image, step: int) -> int:
    """The most steps in brightness that any row or column of pixels meets."""
    grey = np.asarray(picture.convert("L"), np.int16)
    return max(int((np.abs(np.diff(lines)) > step).sum(axis=1).max()) for lines in (grey, grey.T))
