"""Reads a table's row back from the way that a passage holds it: "Header: value; Header: value"."""


def cells_of(text: str) -> dict[str, str]:
    """A first cell without a header has an empty one. A later one is the rest of a cell with a semicolon in it."""
    cells: dict[str, str] = {}
    last = ""
    for part in text.split("; "):
        header, colon, cell = part.partition(": ")
        if colon:
            while header in cells:
                header += " (again)"
            cells[last := header] = cell
        else:
            cells[last] = f"{cells[last]}; {part}" if cells else part
    return cells
