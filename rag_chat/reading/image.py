"""Image files: photographs and scans of pages."""

import math
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from PIL import Image, ImageOps
from PIL.TiffImagePlugin import TiffImageFile

from rag_chat.core.blocks import File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.pdf.gaps import Gaps
from rag_chat.reading.pdf.layout import lay_out
from rag_chat.reading.pdf.ocr import scan

MAX_PIXELS = 85_000_000  # an A3 sheet at 600 dpi has 70 million
MAX_PAGES = 2_000
PAGE_WIDTH = 600  # points; an image has no size of its own, and layout measures in points
READING_PIXELS = 12_000_000  # finer detail only slows OCR
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")  # Pillow hands some others to outside programs
_TOO_LARGE = f"The image has more than {MAX_PIXELS // 10**6} million pixels. Save a smaller copy, and add that."


def read_image(file: File) -> Reading:
    with _decoding(), Image.open(BytesIO(file.data), formats=_FORMATS) as image:
        total = image.n_frames if isinstance(image, TiffImageFile) else 1  # other frames are animation or previews
    if total > MAX_PAGES:
        raise UnreadableFileError(f"It has {total:,} pages, and the limit is {MAX_PAGES:,}. Split it into parts.")
    gaps, pages = Gaps(), []
    for number in range(1, total + 1):
        picture = image_page(file.data, number)
        picture = picture.reduce(math.ceil(math.sqrt(picture.width * picture.height / READING_PIXELS)))
        found = scan(picture, number, PAGE_WIDTH)
        if gap := found.gap():
            gaps.add(gap, number)
        pages.append(found.page)
        file.report(number, total)
    blocks = lay_out(pages, {})
    return Reading(blocks, pages=total, notes=gaps.notes(anything_read=bool(blocks)))


@contextmanager
def _decoding() -> Iterator[None]:
    try:
        yield
    except Image.DecompressionBombError as error:
        raise UnreadableFileError(_TOO_LARGE) from error
    except (OSError, ValueError, SyntaxError, EOFError, TypeError) as error:
        raise UnreadableFileError(
            "It is damaged, cut short or not an image. Save or scan it again, and add the new copy."
        ) from error


def image_page(data: bytes, number: int) -> Image.Image:
    """A page of the file, from 1, as a viewer shows it: turned as the camera was held, and on white."""
    with _decoding(), Image.open(BytesIO(data), formats=_FORMATS) as image:
        image.seek(number - 1)
        if image.width * image.height > MAX_PIXELS:
            raise UnreadableFileError(_TOO_LARGE)
        page = ImageOps.exif_transpose(image)
        if page.mode.startswith("I;16"):  # a plain conversion clips all but the darkest greys to white
            page = page.convert("I").point(lambda value: value / 256)
        if page.has_transparency_data:
            page = Image.alpha_composite(Image.new("RGBA", page.size, "white"), page.convert("RGBA"))
        return page.convert("RGB")
