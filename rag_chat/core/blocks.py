"""What a reader makes of a file, before it is cut into passages."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Literal, NamedTuple


class Box(NamedTuple):
    """Where the characters from start to end are printed, in fractions of the displayed page from its top left."""

    start: int
    end: int
    left: float
    top: float
    right: float
    bottom: float


@dataclass(frozen=True, slots=True)
class Block:
    """A heading, a paragraph or list item, or one table row written out with its headers.

    Prose is unwrapped: a line break in the text is one that the author meant, as in an address or code.
    """

    text: str
    kind: Literal["heading", "text", "row"] = "text"
    level: int = 0  # of a heading, from 1
    page: int | None = None  # the physical page, from 1
    place: str = ""  # "slide 3", "sheet Sales", "attachment terms.pdf"
    row: int | None = None  # as a spreadsheet program numbers it
    boxes: tuple[Box, ...] = ()


@dataclass(frozen=True, slots=True)
class Reading:
    blocks: tuple[Block, ...]
    title: str = ""
    pages: int | None = None
    notes: tuple[str, ...] = ()  # what could not be read, in sentences for the user


@dataclass(frozen=True, slots=True)
class File:
    """A file to read. A slow reader reports (done, total) as it goes: one that is silent for too long is stopped."""

    name: str
    data: bytes
    password: str | None = None
    report: Callable[[int, int], None] = lambda done, total: None
