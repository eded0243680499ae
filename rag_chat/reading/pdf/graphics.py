"""The rules and pictures on a page."""

import ctypes
from collections.abc import Iterable, Iterator
from itertools import repeat
from typing import Any

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag_chat.reading.pdf.characters import Sheet, by_address
from rag_chat.reading.pdf.page import Rect

# In points.
THICKEST_RULE = 3.5
SHORTEST_RULE = 5
JOIN = 2  # rules are often drawn a cell at a time, with small gaps

MOST_PATHS = 8000  # more make a map or a drawing, whose lines say nothing about its text
MOST_SEGMENTS = 400
DEEPEST_FORM = 8

_object_at = by_address(raw.FPDFPage_GetObject, ctypes.c_void_p, ctypes.c_void_p, ctypes.c_int)
_kind_of = by_address(raw.FPDFPageObj_GetType, ctypes.c_int, ctypes.c_void_p)


class Graphics:
    """Rules, the tops and bottoms of shaded bands, and pictures, as areas on the sheet."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self._sheet = Sheet(page)
        self._strokes: list[Rect] = []
        self._shades: list[Rect] = []
        self._paths = 0
        self.pictures: list[Rect] = []
        address = ctypes.cast(page.raw, ctypes.c_void_p).value
        objects = list(map(_object_at, repeat(address), range(raw.FPDFPage_CountObjects(page.raw))))
        kinds = zip(objects, map(_kind_of, objects), strict=True)  # some programs make each letter an object
        self._visit((ctypes.cast(at, raw.FPDF_PAGEOBJECT) for at, kind in kinds if kind != raw.FPDF_PAGEOBJ_TEXT), ())
        self.rules = join_rules(self._strokes) if self._paths <= MOST_PATHS else []
        self.bands = join_rules(self._shades) if self._paths <= MOST_PATHS else []

    def _visit(self, objects: Iterable[Any], forms: tuple[pdfium.PdfMatrix, ...]) -> None:
        """`forms` are the matrices of the groups that hold the objects, innermost first."""
        for item in objects:
            kind = raw.FPDFPageObj_GetType(item)
            if kind == raw.FPDF_PAGEOBJ_IMAGE:
                self.pictures.append(self._placed(_bounds(item), forms))
            elif kind == raw.FPDF_PAGEOBJ_PATH:
                self._paths += 1
                if self._paths <= MOST_PATHS:
                    self._add_path(item, forms)
            elif kind == raw.FPDF_PAGEOBJ_FORM and len(forms) < DEEPEST_FORM:
                inside = map(raw.FPDFFormObj_GetObject, repeat(item), range(raw.FPDFFormObj_CountObjects(item)))
                self._visit(inside, (_matrix(item), *forms))

    def _add_path(self, path: Any, forms: tuple[pdfium.PdfMatrix, ...]) -> None:
        area = self._placed(_bounds(path), forms)
        if min(area.width, area.height) <= THICKEST_RULE:
            self._strokes.append(area)
            return
        fill, stroked = ctypes.c_int(), ctypes.c_int()
        raw.FPDFPath_GetDrawMode(path, fill, stroked)
        if stroked.value and raw.FPDFPath_CountSegments(path) <= MOST_SEGMENTS:
            forms = (_matrix(path), *forms)
            self._strokes += (self._placed(side, forms) for side in _sides(path))
        elif raw.FPDFPath_CountSegments(path) <= 5:  # a rectangle
            self._shades += area._replace(bottom=area.top), area._replace(top=area.bottom)

    def _placed(self, bounds: tuple[float, ...], forms: tuple[pdfium.PdfMatrix, ...]) -> Rect:
        for matrix in forms:
            bounds = matrix.on_rect(*bounds)
        return self._sheet.rect(*bounds)


def join_rules(strokes: Iterable[Rect]) -> list[Rect]:
    """The thin strokes as lines of no thickness, with those that meet end to end made one."""
    across, down = [], []
    for left, top, right, bottom in strokes:
        if bottom - top <= THICKEST_RULE and right - left > bottom - top:
            across.append(((top + bottom) / 2, left, right))
        elif right - left <= THICKEST_RULE:
            down.append(((left + right) / 2, top, bottom))
    return [Rect(start, at, end, at) for at, start, end in _joined(across)] + [
        Rect(at, start, at, end) for at, start, end in _joined(down)
    ]


def _joined(strokes: list[tuple[float, float, float]]) -> list[list[float]]:
    snapped, level = [], float("-inf")
    for at, start, end in sorted(strokes):
        level = at if at - level > JOIN else level
        snapped.append([level, start, end])
    rules: list[list[float]] = []
    for stroke in sorted(snapped):
        if rules and rules[-1][0] == stroke[0] and stroke[1] <= rules[-1][2] + JOIN:
            rules[-1][2] = max(rules[-1][2], stroke[2])
        else:
            rules.append(stroke)
    return [rule for rule in rules if rule[2] - rule[1] >= SHORTEST_RULE]


def _sides(path: Any) -> Iterator[tuple[float, ...]]:
    """The bounds of each straight piece of the path."""
    x, y = ctypes.c_float(), ctypes.c_float()
    for index in range(raw.FPDFPath_CountSegments(path)):
        from_x, from_y = x.value, y.value
        segment = raw.FPDFPath_GetPathSegment(path, index)
        raw.FPDFPathSegment_GetPoint(segment, x, y)
        if raw.FPDFPathSegment_GetType(segment) == raw.FPDF_SEGMENT_LINETO:
            yield min(from_x, x.value), min(from_y, y.value), max(from_x, x.value), max(from_y, y.value)


def _bounds(item: Any) -> tuple[float, ...]:
    left, bottom, right, top = ctypes.c_float(), ctypes.c_float(), ctypes.c_float(), ctypes.c_float()
    raw.FPDFPageObj_GetBounds(item, left, bottom, right, top)
    return left.value, bottom.value, right.value, top.value


def _matrix(item: Any) -> pdfium.PdfMatrix:
    matrix = raw.FS_MATRIX()
    raw.FPDFPageObj_GetMatrix(item, matrix)
    return pdfium.PdfMatrix.from_raw(matrix)
