"""Image files: photographs and scans of pages."""

from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO

from PIL import Image, ImageOps

from rag_chat.core.errors import UnreadableFileError

MAX_PIXELS = 85_000_000  # an A3 sheet at 600 dpi has 70 million
_FORMATS = ("PNG", "JPEG", "TIFF", "BMP", "WEBP", "GIF")  # Pillow hands some others to outside programs
_TOO_LARGE = f"The image has more than {MAX_PIXELS // 10**6} million pixels. Save a smaller copy, and add that."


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
