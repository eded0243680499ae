"""CSV and TSV."""

import csv
import re
from collections import Counter
from collections.abc import Iterator
from io import StringIO
from itertools import islice

from rag_chat.core.blocks import File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.headers import Row
from rag_chat.reading.limits import MAX_TEXT_BYTES, check_cells
from rag_chat.reading.tables import grid_row, table_blocks
from rag_chat.reading.text import decode

SEPARATORS = "\t;,|"  # a tie goes to the earlier one, since commas also turn up in numbers and names
SAMPLE_CHARS = 100_000
SAMPLE_ROWS = 200

csv.field_size_limit(MAX_TEXT_BYTES)


def read_delimited(file: File) -> Reading:
    text = decode(file.data)
    if declared := re.match(r'"?sep=(.)"?\n', text):  # Excel's hint, which it does not count as a row
        separator, text = declared[1], text[declared.end() :]
    else:
        separator = max(SEPARATORS, key=lambda candidate: _regularity(text[:SAMPLE_CHARS], candidate))
    return Reading(tuple(table_blocks(_rows(text, separator), expect_header=True)))


def _records(text: str, separator: str) -> Iterator[list[str]]:
    return csv.reader(StringIO(text), delimiter=separator, skipinitialspace=True)


def _regularity(sample: str, separator: str) -> int:
    """How many rows it cuts into the same number of cells. csv.Sniffer is misled by a title above the header."""
    widths = Counter(len(record) for record in islice(_records(sample, separator), SAMPLE_ROWS) if len(record) > 1)
    return max(widths.values(), default=0)


def _rows(text: str, separator: str) -> Iterator[Row]:
    end = "\0"  # a last row, which a quotation that is never closed swallows
    cells = 0
    for number, record in enumerate(_records(f"{text}\n{end}", separator), 1):
        if record and record[-1].endswith(end):
            if record == [end]:
                return
            raise UnreadableFileError(f'Row {number} opens a quotation (") that is never closed. Close or remove it.')
        row = grid_row(record, number)
        cells += len(row.cells) or 1
        check_cells(cells)
        yield row
