"""Pages of runs into a document's blocks."""

from collections.abc import Mapping, Sequence
from dataclasses import replace

from rag_chat.core.blocks import Block, Box
from rag_chat.reading.pdf.headings import Headings, Style, levels
from rag_chat.reading.pdf.page import Page, into_lines
from rag_chat.reading.pdf.paragraphs import into_paragraphs, whole
from rag_chat.reading.pdf.spelling import Speller


def lay_out(pages: Sequence[Page], outline: Mapping[int, Mapping[str, int]]) -> tuple[Block, ...]:
    speller = Speller(run.text for page in pages for run in page.runs)
    headings = Headings(pages, outline)
    blocks: list[Block] = []
    found: dict[int, tuple[Style, int]] = {}
    for page in pages:
        for paragraph in into_paragraphs(into_lines(page.runs) if page.scanned else [[run] for run in page.runs]):
            lines = [whole(line) for line, _ in paragraph]
            text, boxes = "", []
            for index, line in enumerate(lines):
                piece = line.text
                if index + 1 < len(lines):
                    piece = speller.join(piece, lines[index + 1].text) if paragraph[index][1] else piece + "\n"
                boxes.append(Box(len(text), len(text) + len(piece.rstrip()), *page.displayed(line)))
                text += piece
            if style := headings.style(text, lines, page):
                found[len(blocks)] = style, headings.bookmarked(text, page.number)
            blocks.append(Block(text, page=page.number, boxes=tuple(boxes)))
    for index, level in zip(found, levels([s for s, _ in found.values()], [b for _, b in found.values()]), strict=True):
        blocks[index] = replace(blocks[index], kind="heading", level=level)
    return tuple(blocks)
