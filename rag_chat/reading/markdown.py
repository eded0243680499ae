"""Markdown."""

from itertools import pairwise

from markdown_it import MarkdownIt

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.reading.text import decode


def read_markdown(file: File) -> Reading:
    blocks = []
    for opening, token in pairwise(MarkdownIt().parse(decode(file.data))):
        if opening.type == "heading_open":
            blocks.append(Block(token.content, "heading", level=int(opening.tag[1])))
        elif token.content.strip():
            blocks.append(Block(token.content.strip()))
    return Reading(tuple(blocks))
