"""A table that comes with an answer, with its bars or its query."""

from html import escape

import streamlit as st

from rag_chat.core.records import Grid
from rag_chat.core.text import plural
from rag_chat.ui.markup import block, write


def show(grid: Grid) -> None:
    if not grid.sql:
        st.html(_table(grid))
        return
    with st.expander(f"The query, and the {plural(grid.total, 'row')} used"):
        write(grid.sql, "sql")
        st.html(_table(grid))
        if grid.total > len(grid.rows):
            write(f"The first {len(grid.rows)} are shown.", "note")


def _table(grid: Grid) -> str:
    """Not `st.dataframe`, whose download would let a cell that starts with "=" become a formula."""
    longest = max(map(abs, grid.bars), default=0) or 1
    bars = [
        f'<td width="40%"><div class="rc-bar{" rc-bar-negative" if value < 0 else ""}" '
        f'style="width: {abs(value) / longest:.1%}"></div></td>'
        for value in grid.bars
    ]
    header = "".join(f"<th>{escape(name)}</th>" for name in grid.columns)
    rows = (
        "<tr>" + "".join(f'<td dir="auto">{escape(cell)}</td>' for cell in row) + "".join(bars[i : i + 1]) + "</tr>"
        for i, row in enumerate(grid.rows)
    )
    return block(f"<table><tr>{header}</tr>{''.join(rows)}</table>", "grid")
