"""RTF. striprtf gives the text, and marks that are put in beforehand give its tables and notes."""

import re
from collections.abc import Iterator
from itertools import groupby

from striprtf.striprtf import remove_pict_groups, rtf_to_text

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.reading.office.remarks import remark
from rag_chat.reading.package import damaged
from rag_chat.reading.tables import grid_row, table_blocks
from rag_chat.reading.text import RAISED, tidy

KIND = "an RTF file"
IN_TABLE, END_CELL, END_ROW, START_ASIDE, END_ASIDE = "\x03\x04\x05\x06\x07"
REPLACEMENTS = {"intbl": IN_TABLE, "cell": END_CELL, "row": END_ROW, "nestcell": "\\tab ", "super": RAISED}
REPLACEMENTS |= {"deleted": "\\*", "v": "\\*", "line": "\u2028"}  # \* hides the rest of its group
ASIDES = {"footnote": "footnote", "annotation": "comment", "shptxt": "text box", "header": "page header"}
ASIDES |= {"footer": "page footer"}

_TOKEN = re.compile(r"\\([a-z]+)(-?\d+)? ?|\\.|[{}]", re.DOTALL)
_ASIDE = re.compile(rf"\{{\s*(?:\\\*)?\\({'|'.join(ASIDES)})[lrf]?(?![a-z])")


def read_rtf(file: File) -> Reading:
    if not file.data.lstrip().startswith(b"{\\rtf"):
        raise damaged(KIND)
    try:
        # Bytes above ASCII are in the file's code page, as its escapes are.
        source = remove_pict_groups(file.data.decode("latin-1"))  # type: ignore[no-untyped-call]
        source = re.sub("[\x80-\xff]", lambda match: f"\\'{ord(match[0]):02x}", source)
        text = rtf_to_text(_TOKEN.sub(_mark, _lift_asides(source)), errors="replace")  # type: ignore[no-untyped-call]
    except (ValueError, LookupError, TypeError, OverflowError) as error:
        raise damaged(KIND) from error
    # Characters beyond the basic plane come as two halves.
    body, *asides = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace").split(START_ASIDE)
    labelled = (aside.partition(END_ASIDE) for aside in asides)
    remarks = (block for kind, _, words in labelled for block in remark(kind, [tidy(words)]))
    return Reading((*_blocks(body), *dict.fromkeys(remarks)))


def _mark(token: re.Match[str]) -> str:
    replacement = REPLACEMENTS.get(token[1]) if token[2] is None else None
    return token[0] if replacement is None else replacement if "\\" in replacement else f"{{{replacement}}}"


def _lift_asides(source: str) -> str:
    """Copy the groups that striprtf skips to the end of the document."""
    copies = []
    end = 0
    for aside in _ASIDE.finditer(source):
        if aside.start() >= end:
            end = _group_end(source, aside.start())
            copies.append(f"{{{START_ASIDE}{ASIDES[aside[1]]}{END_ASIDE}{source[aside.end() : end]}")
    last = _group_end(source, 0) - 1
    return source[:last] + "".join(copies) + source[last:]


def _group_end(source: str, start: int) -> int:
    depth = 0
    for token in _TOKEN.finditer(source, start):
        depth += {"{": 1, "}": -1}.get(token[0], 0)
        if not depth:
            return token.end()
    raise damaged(KIND)


def _blocks(text: str) -> Iterator[Block]:
    # A row runs from the first paragraph that is marked as in a table, across line ends, to the row's end.
    pieces = re.findall(rf"[^\n{END_ROW}{IN_TABLE}]*(?:{IN_TABLE}[^{END_ROW}]*)?(?:{END_ROW}|\n|\Z)", text)
    for is_table, group in groupby(pieces, key=lambda piece: END_CELL in piece):
        if is_table:
            yield from table_blocks(grid_row(map(tidy, piece.split(END_CELL))) for piece in group)
        else:
            yield from (Block(words) for piece in group for words in map(tidy, piece.split("\n")) if words)
