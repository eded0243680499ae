"""Text from pictures, with the models that come inside RapidOCR's wheel."""

import math
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cache
from importlib.resources import files
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray
from PIL import Image, ImageOps

from rag_chat.reading.pdf.gaps import Gap
from rag_chat.reading.pdf.graphics import THICKEST_RULE, join_rules
from rag_chat.reading.pdf.page import REACH, Page, Rect, Run, as_drawn
from rag_chat.reading.pdf.spelling import clean

DETECTION_SIDE = 1050  # lines are found on a copy with this shorter side, and read from the original
DETECTION_PIXELS = 5_000_000  # for long screenshots and receipts
LEAST_CONFIDENCE = 0.8  # print scores above 0.9; a script that the model lacks comes out as nonsense below this
MOSTLY = 0.95  # of a page; signatures and stamps make up the rest
FEWEST_CHARACTERS = 3  # any blot looks like some character
SAMPLE_LINES = 3  # read both ways up, to see which is right
LEAST_SKEW = math.radians(0.3)
TEXT_HEIGHT = 0.75  # of the box that the detector draws round a line
END_MARGIN = 0.3  # of that height, at each end of a line
WIDE_GAP = 1.9  # times the height of an x, and more than a typewriter's space
SHORTEST_RULE = 18  # points; longer than any stroke of a letter in running text

Quads = NDArray[np.float64]  # for each line, its four corners clockwise from the top left


@dataclass(frozen=True, slots=True)
class Scan:
    page: Page
    legible: float  # the share of the lines found, by length, that could be read; 1 when there were none

    def gap(self) -> Gap | None:
        if self.legible < MOSTLY:
            return Gap.ILLEGIBLE
        return None if self.page.runs else Gap.NO_TEXT


def scan(picture: Image.Image, number: int, width: float) -> Scan:
    """Read a picture of a page, whichever way up. `width` is in points."""
    scale = width / picture.width
    quads, turns = _find_lines(picture), 0
    spans = np.ptp(quads, axis=1)
    if spans[:, 1].sum() > spans[:, 0].sum():  # the lines stand on end
        picture, quads, turns = *_turned(picture, quads), 1
    if len(quads) and _upside_down(picture, quads):
        picture, quads, turns = *_turned(*_turned(picture, quads)), turns + 2
    page = Page(number, picture.width * scale, picture.height * scale, -turns % 4, [])
    if not len(quads):
        return Scan(page, 1)
    along = quads[:, 1] - quads[:, 0]
    lengths = np.hypot(*along.T)
    skew = float(np.median(np.arctan2(along[:, 1], along[:, 0])[lengths >= np.median(lengths)]))
    page.skew = skew if abs(skew) > LEAST_SKEW else 0
    heights = np.hypot(*(quads[:, 3] - quads[:, 0]).T)
    on_end = heights > 2 * np.maximum(lengths, np.median(heights))
    pieces = [piece for quad in quads[~on_end] for piece in _split_at_gaps(picture, quad)]
    found = [(_run(quad * scale, page), _text(picture, quad)) for quad in pieces]
    for quad in quads[on_end]:  # a label up a margin or over a narrow column, which may run either way
        area = Rect(*(quad.min(axis=0) * scale).tolist(), *(quad.max(axis=0) * scale).tolist())
        text = max((_text(picture, np.roll(quad, way, axis=0)) for way in (1, -1)), key=len)
        found.append((Run("", *area, area.width * TEXT_HEIGHT, sideways=True), text))
    page.runs = [run._replace(text=text) for run, text in found if text]
    if sum(len(run.text) for run in page.runs) < FEWEST_CHARACTERS:
        return Scan(replace(page, runs=[]), 0 if len(found) > FEWEST_CHARACTERS else 1)
    page.runs = as_drawn(page.runs)
    page.rules = _rules(picture.rotate(math.degrees(page.skew), fillcolor="white"), scale)
    return Scan(page, sum(run.width for run in page.runs) / sum(run.width for run, _ in found))


@cache
def _engine() -> Any:
    from rapidocr import RapidOCR  # with OpenCV and ONNX Runtime, a second that most files need not pay

    models = Path(str(files("rapidocr"))) / "models"
    return RapidOCR(
        params={
            # Given paths, it downloads nothing.
            "Det.model_path": str(next(models.glob("*_det_*.onnx"))),
            "Rec.model_path": str(next(models.glob("*_rec_*.onnx"))),
            "Det.limit_side_len": 32,  # else it enlarges narrow pictures without bound
            "Rec.rec_batch_num": 1,  # on a CPU, padding a batch costs more than it saves
            "Global.use_preprocess_img": False,
            "Global.use_vertical_padding": False,
            "Global.log_level": "error",
        }
    )


def _find_lines(picture: Image.Image) -> Quads:
    scale = min(1, DETECTION_SIDE / min(picture.size), math.sqrt(DETECTION_PIXELS / (picture.width * picture.height)))
    small = picture.resize((max(round(picture.width * scale), 1), max(round(picture.height * scale), 1)))
    border = 32  # it misses text that touches the edge
    found = _engine()(ImageOps.expand(small, border, "white"), use_det=True, use_cls=False, use_rec=False)
    return np.zeros((0, 4, 2)) if found.boxes is None else (np.array(found.boxes, np.float64) - border) / scale


def _text(picture: Image.Image, quad: Quads) -> str:
    """The line's text, or nothing if it is in doubt."""
    ((text, confidence),) = _read([_crop(picture, quad)])
    # Letters that the model lacks are skipped without lowering its confidence, and leave only their spaces.
    return clean(text) if confidence >= LEAST_CONFIDENCE and text.count("  ") < 2 else ""


def _read(crops: Sequence[Image.Image]) -> list[tuple[str, float]]:
    found = _engine().recognize_txt([np.asarray(crop)[..., ::-1] for crop in crops])
    return list(zip(found.txts, found.scores, strict=True))


def _crop(picture: Image.Image, quad: Quads) -> Image.Image:
    size = max(round(math.dist(quad[0], quad[1])), 1), max(round(math.dist(quad[0], quad[3])), 1)
    corners = quad[[0, 3, 2, 1]].ravel().tolist()
    return picture.transform(size, Image.Transform.QUAD, corners, Image.Resampling.BICUBIC, fillcolor="white")


def _split_at_gaps(picture: Image.Image, quad: Quads) -> Iterator[Quads]:
    """The detector runs a line on across a narrow gutter, and from one cell into the next."""
    grey = np.asarray(_crop(picture, quad).convert("L"), np.int16)
    height, width = grey.shape
    contrast = np.abs(grey[height // 6 : height - height // 6] - np.median(grey))
    ink = contrast >= contrast.max() / 3
    inked, rows = np.flatnonzero(ink.any(axis=0)), ink.sum(axis=1)
    x_height = (rows > rows.max() / 2).sum()
    margin = height * END_MARGIN
    cuts = np.flatnonzero(np.diff(inked) > np.clip(WIDE_GAP * x_height, height * 0.4, height * 0.7))
    for piece in np.split(inked, cuts + 1):
        start, end = piece[0] - margin, piece[-1] + margin
        shares = np.array([[start], [end], [end], [start]]) / width
        yield quad[[0, 0, 3, 3]] * (1 - shares) + quad[[1, 1, 2, 2]] * shares


def _turned(picture: Image.Image, quads: Quads) -> tuple[Image.Image, Quads]:
    """A quarter turn clockwise."""
    corners = np.stack([picture.height - quads[..., 1], quads[..., 0]], axis=-1)
    return picture.transpose(Image.Transpose.ROTATE_270), np.roll(corners, 1, axis=1)


def _upside_down(picture: Image.Image, quads: Quads) -> bool:
    longest = quads[np.argsort(np.ptp(quads[..., 0], axis=1))[-SAMPLE_LINES:]]
    crops = [_crop(picture, quad) for quad in longest]
    crops = [crop.crop((0, 0, min(crop.width, 12 * crop.height), crop.height)) for crop in crops]
    upright, inverted = (
        sum(len(text) * confidence**4 for text, confidence in _read([crop.rotate(angle) for crop in crops]))
        for angle in (0, 180)
    )
    return inverted > upright * 1.1


def _run(quad: Quads, page: Page) -> Run:
    x, y = page.rotated(float(quad[:, 0].mean()), float(quad[:, 1].mean()), -page.skew)
    height = math.dist(quad[0], quad[3])
    size = height * TEXT_HEIGHT
    reach = max(math.dist(quad[0], quad[1]) - 2 * END_MARGIN * height, size / 2) / 2
    return Run("", x - reach, y - size * REACH, x + reach, y + size * REACH, size)


def _rules(picture: Image.Image, scale: float) -> list[Rect]:
    import cv2

    grey = np.asarray(picture.convert("L"))
    ink = cv2.adaptiveThreshold(grey, 255, cv2.ADAPTIVE_THRESH_MEAN_C, cv2.THRESH_BINARY_INV, 15, 15)
    length = max(round(SHORTEST_RULE / scale), 2)
    strokes = []
    for shape in (1, length), (length, 1):
        straight = cv2.morphologyEx(ink, cv2.MORPH_OPEN, np.ones(shape, np.uint8))
        for left, top, width, height, _ in (cv2.connectedComponentsWithStats(straight)[2][1:] * scale).tolist():
            if min(width, height) <= THICKEST_RULE:
                strokes.append(Rect(left, top, left + width, top + height))
    return join_rules(strokes)
