"""A PDF page as a picture."""

import math

import pypdfium2 as pdfium
from PIL import Image

from rag_chat.reading.pdf.page import Rect, turned_size

# Whatever size a page claims to be.
MAX_PIXELS = 12_000_000
MAX_SIDE = 16_000


def picture_of(
    page: pdfium.PdfPage, scale: float, turns: int = 0, part: Rect | None = None, annotated: bool = False
) -> Image.Image:
    """The displayed page, given clockwise quarter turns, or a part of that, at up to `scale` pixels a point."""
    width, height = turned_size(turns, *page.get_size())
    scale = min(scale, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    crop = (part.left, max(height - part.bottom, 0), max(width - part.right, 0), part.top) if part else (0, 0, 0, 0)
    bitmap = page.render(scale, turns % 4 * 90, crop, may_draw_forms=annotated, draw_annots=annotated)
    picture: Image.Image = bitmap.to_pil().convert("RGB")
    bitmap.close()  # here and now: the garbage collector would call PDFium from any thread
    return picture
