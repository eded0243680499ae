"""Which reader takes which file."""

from pathlib import PurePath
from pkgutil import resolve_name

from rag_chat.core.blocks import File, Reading
from rag_chat.core.errors import UnreadableFileError, UnsupportedFileError

# Named rather than imported, so that a reader's libraries load only when its format turns up.
READERS = {
    ".pdf": "rag_chat.reading.pdf:read_pdf",
    ".md": "rag_chat.reading.markdown:read_markdown",
    ".txt": "rag_chat.reading.text:read_text",
    **dict.fromkeys(".png .jpg .jpeg .tif .tiff .bmp .webp .gif".split(), "rag_chat.reading.image:read_image"),
}
MAX_FILE_BYTES = 500 * 2**20


def check_file(name: str, size: int) -> None:
    """Refuse what can be refused from the name and size alone, before the file is copied."""
    if PurePath(name).suffix.lower() not in READERS:
        raise UnsupportedFileError("This kind of file cannot be read. Save it as PDF or text, and add that.")
    if not size:
        raise UnreadableFileError("The file is empty. Check that it was saved or copied in full.")


def read(file: File) -> Reading:
    check_file(file.name, len(file.data))
    reading: Reading = resolve_name(READERS[PurePath(file.name).suffix.lower()])(file)
    if not reading.blocks:
        raise UnreadableFileError("No text was found in it.")
    return reading
