"""Plain text."""

import re

from charset_normalizer import from_bytes

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError


def decode(data: bytes) -> str:
    match = from_bytes(data).best()
    if match is None:
        raise UnreadableFileError("It does not hold text. Check that it opens in a text editor.")
    return "\n".join(str(match).splitlines())


def read_text(file: File) -> Reading:
    paragraphs = (paragraph.strip() for paragraph in re.split(r"\n\s*\n", decode(file.data)))
    return Reading(tuple(Block(paragraph) for paragraph in paragraphs if paragraph))
