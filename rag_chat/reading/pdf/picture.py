"""A PDF page as a picture."""

import math

import pypdfium2 as pdfium
from PIL import Image

MAX_PIXELS = 12_000_000  # whatever size a page claims to be
MAX_SIDE = 16_000


def picture_of(page: pdfium.PdfPage, scale: float, turns: int = 0) -> Image.Image:
    """The page as displayed, at up to `scale` pixels a point, given further clockwise quarter turns."""
    width, height = page.get_size()
    scale = min(scale, math.sqrt(MAX_PIXELS / (width * height)), MAX_SIDE / max(width, height))
    bitmap = page.render(scale, rotation=turns % 4 * 90)
    picture: Image.Image = bitmap.to_pil().convert("RGB")
    bitmap.close()  # here and now: the garbage collector would call PDFium from any thread
    return picture
