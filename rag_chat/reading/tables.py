"""Tables, as rows that each carry their headers."""

from collections.abc import Sequence
from itertools import zip_longest


def row_text(headers: Sequence[str], cells: Sequence[str]) -> str:
    """A row as "Header: value; Header: value". Empty cells are left out, and a cell with no header stands alone."""
    pairs = (
        (" ".join(h.split()).rstrip(":"), " ".join(c.split())) for h, c in zip_longest(headers, cells, fillvalue="")
    )
    return "; ".join(f"{header}: {cell}" if header else cell for header, cell in pairs if cell)
