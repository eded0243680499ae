"""A page's characters and their positions, fetched from PDFium in bulk."""

import ctypes
from collections.abc import Callable, Sequence
from itertools import repeat
from typing import Any

import numpy as np
import pypdfium2 as pdfium
import pypdfium2.raw as raw
from numpy.typing import NDArray

from rag_chat.reading.pdf.page import Rect, turn

Floats = NDArray[np.float64]


def by_address(function: Any, returns: Any, *takes: Any) -> Callable[..., int]:
    """A PDFium function that takes plain addresses, so that `map` can call it with no Python code between calls."""
    return ctypes.CFUNCTYPE(returns, *takes)(ctypes.cast(function, ctypes.c_void_p).value or 0)


_loose_box = by_address(raw.FPDFText_GetLooseCharBox, ctypes.c_int, ctypes.c_void_p, ctypes.c_int, ctypes.c_void_p)


class Sheet:
    """A page's crop box before any rotation. PDF measures up from the bottom, and we measure down from the top."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.left, bottom, right, self.top = page.get_bbox()
        self.width: float = max(right - self.left, 1)
        self.height: float = max(self.top - bottom, 1)
        self.rotation: int = page.get_rotation() // 90

    def rect(self, left: float, bottom: float, right: float, top: float) -> Rect:
        return Rect(left - self.left, self.top - top, right - self.left, self.top - bottom)

    def turned(self, area: Rect, turns: int) -> Rect:
        return turn(area, turns, self.width, self.height)


class Characters:
    """`text[i]` is PDFium's character number i."""

    def __init__(self, page: pdfium.PdfPage) -> None:
        self.sheet = Sheet(page)
        self._layer = page.get_textpage()
        self.handle = self._layer.raw
        count = self._layer.count_chars()
        self.text: str = self._layer.get_text_range() if count > 0 else ""
        if len(self.text) != count:  # control characters were left out, or surrogates paired
            codes = map(raw.FPDFText_GetUnicode, repeat(self.handle), range(count))
            self.text = "".join(chr(code) if 0 < code <= 0x10FFFF else "\ufffd" for code in codes)
        self.codes = np.frombuffer(self.text.encode("utf-32-le", "surrogatepass"), np.uint32)

    def boxes(self, indices: Sequence[int], turns: int) -> Floats:
        """Left, top, right and bottom of each character on the turned sheet, at the full height of its font."""
        found = np.zeros((len(indices), 4), np.float32)
        slots = range(found.ctypes.data, found.ctypes.data + found.nbytes, 4 * found.itemsize)
        list(map(_loose_box, repeat(ctypes.cast(self.handle, ctypes.c_void_p).value), indices, slots))
        origin = np.array([self.sheet.left, self.sheet.top] * 2)
        edges = np.where(np.isfinite(found), found - origin, 0) * [1, -1, 1, -1]
        return np.array(self.sheet.turned(Rect(*edges.T), turns)).T

    def turns(self, indices: Sequence[int]) -> NDArray[np.int64]:
        """The clockwise quarter turns of the sheet that stand each character upright."""
        angles = np.fromiter(map(raw.FPDFText_GetCharAngle, repeat(self.handle), indices), float, len(indices))
        return np.asarray(np.rint(-np.nan_to_num(angles) / (np.pi / 2)) % 4, np.int64)

    def size(self, index: int) -> float:
        matrix = raw.FS_MATRIX()
        raw.FPDFText_GetMatrix(self.handle, index, matrix)
        return float(abs(raw.FPDFText_GetFontSize(self.handle, index)) * abs(complex(matrix.c, matrix.d)))

    def is_invisible(self, index: int) -> bool:
        mode = raw.FPDFTextObj_GetTextRenderMode(raw.FPDFText_GetTextObject(self.handle, index))
        return bool(mode == raw.FPDF_TEXTRENDERMODE_INVISIBLE)

    def font(self, index: int) -> bytes:
        name = ctypes.create_string_buffer(128)
        raw.FPDFText_GetFontInfo(self.handle, index, name, len(name), None)
        return name.value
