"""Pages of runs into a document's blocks."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import replace

from rag_chat.core.blocks import Block
from rag_chat.reading.pdf.aligned_tables import split_tables
from rag_chat.reading.pdf.columns import into_columns
from rag_chat.reading.pdf.headings import Headings, Mark, levels
from rag_chat.reading.pdf.ligatures import mend_ligatures
from rag_chat.reading.pdf.margins import drop_margins
from rag_chat.reading.pdf.page import Line, Page, Run, around
from rag_chat.reading.pdf.paragraphs import Paragraph, continues, into_paragraphs
from rag_chat.reading.pdf.ruled_tables import ruled_tables
from rag_chat.reading.pdf.spelling import Speller
from rag_chat.reading.pdf.table import Table, is_bold, is_numeric
from rag_chat.reading.pdf.writing import Writer

SAME_COLUMN = 2.5  # font sizes; a column of figures starts where its longest one does


def lay_out(pages: Sequence[Page], outline: Mapping[int, Mapping[str, int]]) -> tuple[Block, ...]:
    drop_margins(pages)
    mend_ligatures(pages)
    speller = Speller(run.text for page in pages for run in page.runs)
    headings = Headings(pages, outline)
    blocks: list[Block] = []
    marks: dict[int, Mark] = {}
    last: Paragraph | Table = []
    for page in pages:
        writer = Writer(page, speller)
        parts = _parts(page, last)
        blocks += (writer.paragraph([(run, False)]) for run in page.heads)
        for part in parts:
            if isinstance(part, Table):
                blocks += writer.table(part)
                continue
            block = writer.paragraph(part)
            if mark := headings.mark(block.text, [line for line, _ in part], page):
                marks[len(blocks)] = mark
            blocks.append(block)
        last = parts[-1] if parts else []
        aside = [*(run for run in page.runs if run.sideways), *page.remarks]
        blocks += (writer.paragraph([(run, False)]) for run in aside)
    for index, level in zip(marks, levels(marks.values()), strict=True):
        blocks[index] = replace(blocks[index], text=blocks[index].text.replace("\n", " "), kind="heading", level=level)
    return tuple(blocks)


def _parts(page: Page, before: Paragraph | Table) -> list[Paragraph | Table]:
    """The page's paragraphs and tables in reading order. `before` is what the last page ended with."""
    parts: list[Paragraph | Table] = []
    for piece in _pieces(page):
        if isinstance(piece, Table):
            if not parts and isinstance(before, Table) and _carries_on(before, piece):
                piece = replace(piece, headers=before.headers, rows=piece.headers + piece.rows)
            if piece.headers or piece.ruled or any(len(cell) > 1 for row in piece.rows for cell in row):
                parts.append(piece)
            else:  # in doubt, lines stay as they are printed
                parts += into_paragraphs([[run for cell in row for run in cell] for row in piece.rows])
            continue
        paragraphs = list(into_paragraphs(piece))
        if paragraphs and parts and isinstance(last := parts[-1], list):
            foot, head = last[-1][0], paragraphs[0][0][0]
            if len(last) > 1 and last[-2][1] and abs(foot.size - head.size) < 1 and continues(foot, head):
                last[-1:] = [(foot, True), *paragraphs.pop(0)]
        parts += paragraphs
    return parts


def _pieces(page: Page) -> Iterator[Table | Sequence[Line]]:
    """Tables, and the lines of each column between them. Runs that a ruled table takes leave the page."""
    tables: dict[Run, Table] = {}
    for table in ruled_tables(page):
        runs = [run for row in table.headers + table.rows for cell in row for run in cell]
        taken = set(runs)
        page.runs = [run for run in page.runs if run not in taken]
        area = around(runs)  # a run with no text keeps the table's place among the columns
        tables[Run("", *area._replace(bottom=area.top + runs[0].size), runs[0].size, order=runs[0].order)] = table
    for column in into_columns([*(run for run in page.runs if not run.sideways), *tables]):
        lines: list[Line] = []
        for line in column:
            if words := [run for run in line if run.text]:
                lines.append(words)
            if len(words) < len(line):
                yield from split_tables(lines, page.rules)
                yield from (tables[run] for run in line if not run.text)
                lines = []
        yield from split_tables(lines, page.rules)


def _carries_on(before: Table, table: Table) -> bool:
    """Whether the table is the rest of one on the last page, and has no headers of its own."""
    if not before.headers or len(before.edges) != len(table.edges):
        return False
    size = next(run.size for cell in table.rows[0] for run in cell)
    if any(abs(a - b) > SAME_COLUMN * size for a, b in zip(before.edges, table.edges, strict=True)):
        return False
    if not table.headers:
        return True
    first = table.headers[-1]
    repeated = [run.text for cell in first for run in cell] == [run.text for cell in before.headers[-1] for run in cell]
    return not (repeated or is_bold(first) or any(map(is_numeric, zip(*table.rows, strict=True))))
