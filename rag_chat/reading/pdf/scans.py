"""When a page of a PDF needs OCR: it has no text, its text is garbage, or a picture on it holds text."""

import re
from hashlib import sha256

import numpy as np
import pypdfium2 as pdfium
from PIL import Image

from rag_chat.reading import ocr
from rag_chat.reading.pdf.characters import Sheet
from rag_chat.reading.pdf.gaps import Gap, Gaps
from rag_chat.reading.pdf.garbage import is_garbage
from rag_chat.reading.pdf.page import Page, Rect, Run, turn
from rag_chat.reading.pdf.picture import picture_of

SCALE = 200 / 72  # 200 dpi
GLANCE = 1  # pixels a point, to see whether there is anything like text
FEW_CHARACTERS = 200  # a scan may carry a stamp or a page number as text
SMALLEST_PICTURE = 0.025  # of the page; logos and icons are smaller
TEXT_OVER_PICTURE = 40  # characters that show it to be a background, or a scan that has had OCR
MOST_PICTURES = 40  # on pages that have text, at a second or so each
FEWEST_WORDS = 3  # in a picture; fewer are a logo or a stray shape


class Scanner:
    def __init__(self, gaps: Gaps) -> None:
        self._gaps = gaps
        self._pictures_read: set[bytes] = set()

    def complete(self, source: pdfium.PdfPage, page: Page, pictures: list[Rect]) -> Page:
        """The page with whatever its text layer lacks. `pictures` are on the sheet."""
        sheet = Sheet(source)
        areas = [_clipped(sheet.turned(area, sheet.rotation - page.turns), page) for area in pictures]
        shares = [area.width * area.height / (page.width * page.height) for area in areas]
        text = " ".join(run.text for run in page.runs)
        if is_garbage(text):
            return self._in_place_of_garbage(source, page, text)
        if not text or (len(text) < FEW_CHARACTERS and sum(shares) > 0.5):
            return self._whole(source, page)
        bare = [
            area
            for area, share in zip(areas, shares, strict=True)
            if share >= SMALLEST_PICTURE
            and sum(len(run.text) for run in page.runs if area.holds(run)) < TEXT_OVER_PICTURE
        ]
        for area in bare:
            self._add_picture(source, page, area)
        return page

    def _whole(self, source: pdfium.PdfPage, page: Page) -> Page:
        glance = picture_of(source, GLANCE)
        darkest, lightest = glance.convert("L").getextrema()
        if darkest == lightest or (page.runs and not _looks_like_text(glance)):
            return page
        scan = self._scan(source, page)
        read = {run.text for run in scan.page.runs}
        if sum(map(len, read)) <= 1.2 * sum(len(run.text) for run in page.runs) and page.runs:
            return page
        if gap := scan.gap():
            self._gaps.add(gap, page.number)
        return scan.page

    def _in_place_of_garbage(self, source: pdfium.PdfPage, page: Page, text: str) -> Page:
        scan = self._scan(source, page)
        words = [word for run in scan.page.runs for word in re.findall(r"\w{3,}", run.text)]
        if sum(word in text for word in words) > len(words) / 2:  # the page does look like that: codes or formulae
            return page
        if gap := scan.gap():
            self._gaps.add(gap, page.number)
        return scan.page

    def _scan(self, source: pdfium.PdfPage, page: Page) -> ocr.Scan:
        return ocr.scan(picture_of(source, SCALE), page.number, source.get_width())

    def _add_picture(self, source: pdfium.PdfPage, page: Page, area: Rect) -> None:
        glance = picture_of(source, GLANCE, -page.turns, area)
        identity = sha256(glance.tobytes()).digest()
        if identity in self._pictures_read or not _looks_like_text(glance):
            return
        if len(self._pictures_read) >= MOST_PICTURES:
            self._gaps.add(Gap.PICTURES_LEFT, page.number)
            return
        self._pictures_read.add(identity)
        found = ocr.scan(picture_of(source, SCALE, -page.turns, area), page.number, area.width).page
        if sum(len(run.text.split()) for run in found.runs) < FEWEST_WORDS:
            return

        def placed(part: Rect) -> Rect:
            part = turn(part, found.turns, found.width, found.height)
            return Rect(area.left + part.left, area.top + part.top, area.left + part.right, area.top + part.bottom)

        printed = [Rect(*run[1:5]) for run in page.runs]
        order = max((run.order for run in page.runs if run.bottom <= area.top), default=0)
        for run in found.runs:
            place = placed(Rect(*run[1:5]))
            if not any(other.holds(place) for other in printed):
                page.runs.append(Run(run.text, *place, run.size, order=order, sideways=bool(found.turns), drawn=True))
        page.rules += map(placed, found.rules)


def _clipped(area: Rect, page: Page) -> Rect:
    left, top = max(area.left, 0), max(area.top, 0)
    return Rect(left, top, max(min(area.right, page.width), left), max(min(area.bottom, page.height), top))


def _looks_like_text(picture: Image.Image) -> bool:
    """Print is sharp marks on a plain ground; a photograph has no plain ground, and a blank no marks."""
    grey = np.asarray(picture.convert("L"), np.int16)
    if min(grey.shape) < 8:
        return False
    across, down = np.abs(np.diff(grey, axis=1)), np.abs(np.diff(grey, axis=0))
    shades = np.sort(np.bincount(grey.ravel() // 16))[::-1]
    plain = shades[:3].sum() > 0.7 * grey.size and (across < 6).mean() > 0.5
    return bool(plain and max((across > 40).sum(axis=1).max(), (down > 40).sum(axis=0).max()) >= 20)
