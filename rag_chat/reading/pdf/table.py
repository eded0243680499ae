"""A table found on a page, and the tests that tell its headers from its values."""

import re
from collections.abc import Sequence
from dataclasses import dataclass

from rag_chat.reading.pdf.page import Run

LONGEST_HEADER = 150  # characters
MOST_HEADER_LINES = 8

_FIGURE = re.compile(
    r"[(\[~<>≈±+−–-]* ?(?:[A-Z]{0,3}[$€£¥₹₩])? ?[(+−–-]? ?\.?\d[\d.,'’ ]*\)? ?(?:[%€£¢xKMB]|bps|pts?|pp)? ?\)?"
    r"(?: ?(?:\(\w\)|[*†‡⁰¹²³⁴-⁹]))*|[$€£]? ?[—–-]+ ?%?|n/?a|n\.?m\.?|n/m|(?-i:[ivx]{2,5})",
    re.IGNORECASE,
)
_AMOUNT = re.compile(r"\d[.,]\d|[$€£¥₹₩]|\d{3}")
_YEAR = re.compile(r"(?:19|20)\d\d(?: ?[-–/] ?\d{2,4})?(?: ?(?:\(\w\)|[*†‡⁰¹²³⁴-⁹]))*")

Cell = list[Run]  # a cell that spans several rows or columns is the same list in each


@dataclass(slots=True)
class Table:
    """Every row has a cell, perhaps empty, for each column. With no header rows, values are tied to nothing."""

    headers: list[list[Cell]]
    rows: list[list[Cell]]
    edges: list[float]  # the left of each column, by which a table is known again on the next page
    ruled: bool = False


def is_figure(text: str) -> bool:
    """An amount, or a mark that stands for a missing one. Years are left out, as they head columns."""
    return bool(_FIGURE.fullmatch(text)) and not _YEAR.fullmatch(text)


def is_year(text: str) -> bool:
    return bool(_YEAR.search(text))


def holds_figure(cell: Cell) -> bool:
    return any(is_figure(run.text) for run in cell)


def is_numeric(column: Sequence[Cell]) -> bool:
    return sum(map(holds_figure, column)) > sum(map(bool, column)) / 2


def is_bold(row: Sequence[Cell]) -> bool:
    return (
        any(row)
        and all(run.bold for cell in row for run in cell if len(run.text) > 3)
        and any(run.bold for cell in row for run in cell)
    )


def heads(headers: Sequence[Sequence[Cell]], rows: Sequence[Sequence[Cell]], set_off: bool) -> bool:
    """Whether there is good reason to think that these rows name the columns. `set_off` is by rules."""
    if not headers or not rows:
        return False
    names = [[run for cell in column for run in cell] for column in zip(*headers, strict=True)]
    filled = [any(column) for column in zip(*rows, strict=True)]
    if sum(used and not name for name, used in zip(names[1:], filled[1:], strict=True)) > (len(names) - 1) / 3:
        return False
    if any(len(cell) > MOST_HEADER_LINES for row in headers for cell in row):
        return False
    if any(is_figure(run.text) and _AMOUNT.search(run.text) for name in names for run in name):
        return False  # a bold first row or total
    if is_bold(names[1:]) and sum(is_bold(row[1:]) for row in rows) <= len(rows) / 2:
        return True
    for name, column in zip(names, zip(*rows, strict=True), strict=True):
        if len(name) == 1 and any(len(cell) == 1 and cell[0].text == name[0].text for cell in column):
            return False  # a value like the others
    if any(map(holds_figure, names)) or any(name[-1].text.endswith(":") for name in names if name):
        return False
    if any(sum(len(run.text) for run in name) > LONGEST_HEADER for name in names):
        return False
    if len(names) == 2:  # as often a list of labels and their values, which needs no headers
        return not names[0] or (
            any(is_year(run.text) for run in names[1]) and all(holds_figure(row[1]) for row in rows if row[1])
        )
    labelled = names[0] and names[0][0].bold and not is_bold(names[1:])  # bold labels, each with its value
    numeric = any(map(is_numeric, zip(*rows, strict=True)))
    return not labelled and (numeric or set_off)
