"""Cuts blocks into passages along the document's structure. Nothing is lost or repeated."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from itertools import chain, takewhile

from rag_chat.core.blocks import Block, Box
from rag_chat.core.records import MAX_PASSAGE_CHARS, Chunk
from rag_chat.core.text import sentence_spans, shorten

MIN_CHARS = 300  # a section shorter than this shares a passage with the next
MAX_HEADING_CHARS = 80

Placed = tuple[Block, tuple[str, ...]]  # a block, and the headings that it is under


def chunk(blocks: Iterable[Block]) -> list[Chunk]:
    groups: list[list[Placed]] = []
    size = 0
    for block, headings in _under_headings(chain.from_iterable(map(_split, blocks))):
        if not groups or _starts_passage(block, groups[-1][-1][0], size):
            groups.append([])
            size = 0
        groups[-1].append((block, headings))
        size += len(block.text) + 1
    return [_join(group) for group in groups]


def _starts_passage(block: Block, previous: Block, size: int) -> bool:
    if (block.page, block.place) != (previous.page, previous.place):
        return True
    if previous.kind == "heading" and size < MAX_PASSAGE_CHARS:
        return False  # a heading stays with its text
    return size + len(block.text) > MAX_PASSAGE_CHARS or (block.kind == "heading" and size >= MIN_CHARS)


def _under_headings(blocks: Iterable[Block]) -> Iterator[Placed]:
    path: list[Block] = []
    headings: tuple[str, ...] = ()
    for block in blocks:
        kept = [heading for heading in path if heading.place == block.place]
        if block.kind == "heading":
            kept = [heading for heading in kept if heading.level < block.level] + [block]
        if kept != path:
            path, headings = kept, tuple(shorten(heading.text, MAX_HEADING_CHARS) for heading in kept)
        yield block, headings


def _split(block: Block) -> Iterator[Block]:
    """A long block in pieces of about equal size, cut between sentences where it has any."""
    text = block.text
    if len(text) <= MAX_PASSAGE_CHARS:
        if text.strip():
            yield block
        return
    target = len(text) / math.ceil(len(text) / MAX_PASSAGE_CHARS)
    pieces: list[list[int]] = []
    for start, end in (part for span in sentence_spans(text) for part in _cut(text, *span)):
        if pieces and end - pieces[-1][0] <= MAX_PASSAGE_CHARS and (start + end) / 2 - pieces[-1][0] <= target:
            pieces[-1][1] = end
        else:
            pieces.append([start, end])
    for start, end in pieces:
        # A box that straddles the cut keeps its whole range, so that positions within it stay in proportion.
        boxes = _shift([box for box in block.boxes if box.start < end and box.end > start], -start)
        yield replace(block, text=text[start:end], boxes=boxes)


def _cut(text: str, start: int, end: int) -> Iterator[tuple[int, int]]:
    while end - start > MAX_PASSAGE_CHARS:
        limit = start + MAX_PASSAGE_CHARS
        gaps = (text.rfind(gap, start + MAX_PASSAGE_CHARS // 2, limit) + len(gap) - 1 for gap in ("; ", " "))
        cut = next((gap for gap in gaps if gap > start), limit)
        yield start, cut
        start = cut + (text[cut] == " ")
    yield start, end


def _shift(boxes: Sequence[Box], by: int) -> tuple[Box, ...]:
    return tuple(Box(box.start + by, box.end + by, *box[2:]) for box in boxes)


def _join(group: list[Placed]) -> Chunk:
    blocks = [block for block, _ in group]
    paths = [headings for block, headings in group if block.kind != "heading"] or [group[-1][1]]
    shared = tuple(level[0] for level in takewhile(lambda level: len(set(level)) == 1, zip(*paths, strict=False)))
    boxes: list[Box] = []
    offset = 0
    for block in blocks:
        boxes += _shift(block.boxes, offset)
        offset += len(block.text) + 1
    text = "\n".join(block.text for block in blocks)
    return Chunk(text, shared, blocks[0].page, _location(blocks, shared), tuple(boxes))


def _location(blocks: list[Block], headings: tuple[str, ...]) -> str:
    first = blocks[0]
    parts = [first.place, f"p. {first.page}" if first.page else ""]
    if rows := [block.row for block in blocks if block.row]:
        parts.append(f"row {rows[0]}" if rows[0] == rows[-1] else f"rows {rows[0]}–{rows[-1]}")
    elif headings:
        parts.append(headings[-1])
    return ", ".join(filter(None, parts))
