"""Comments and notes, which are labelled so that nobody takes them for the document's own words."""

from collections.abc import Iterable

from rag_chat.core.blocks import Block


def remark(kind: str, paragraphs: Iterable[str], author: str = "") -> list[Block]:
    label = kind[0].upper() + kind[1:] + (f" by {author}" if author else "")
    text = "\n".join(filter(None, paragraphs))
    return [Block(f"{label}: {text}")] if text else []
