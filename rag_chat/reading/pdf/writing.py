"""Paragraphs and tables written out as blocks, with the place of each piece of their text."""

from collections.abc import Iterator, Sequence
from itertools import groupby, pairwise

from rag_chat.core.blocks import Block, Box
from rag_chat.reading.pdf.page import Page, Rect, Run, into_lines
from rag_chat.reading.pdf.paragraphs import Paragraph, whole
from rag_chat.reading.pdf.right_to_left import reads_leftwards
from rag_chat.reading.pdf.spelling import Speller
from rag_chat.reading.pdf.table import Cell, Table
from rag_chat.reading.tables import row_text

GROUP_INDENT = 0.4  # font sizes by which the rows under a label are set in


class Writer:
    def __init__(self, page: Page, speller: Speller) -> None:
        self._page, self._speller = page, speller

    def paragraph(self, paragraph: Paragraph) -> Block:
        text = ""
        boxes: list[Box] = []
        for index, (line, wraps) in enumerate(paragraph):
            piece = line.text
            if index + 1 < len(paragraph):
                piece = self._speller.join(piece, paragraph[index + 1][0].text) if wraps else piece + "\n"
            boxes += self._boxes(line, len(text), len(piece.rstrip()))
            text += piece
        return Block(text, page=self._page.number, boxes=tuple(boxes))

    def table(self, table: Table) -> Iterator[Block]:
        step = -1 if reads_leftwards(run for row in table.rows for cell in row for run in cell) else 1
        titles = [self._title(column) for column in zip(*table.headers, strict=True)][::step]
        names, unused = [title.text for title in titles], dict(enumerate(titles))
        group: Run | None = None
        for row in table.rows:
            first = row[::step][0]
            cells = [self._cell(cell) for cell in row[::step]]
            distinct = [cell for cell, _ in groupby(cells) if cell.text]
            if len(distinct) == 1 and (first or sum(map(bool, row)) > 1):  # a label or a note, under no header
                group = first[0]._replace(text=distinct[0].text.rstrip(":")) if first and not table.ruled else None
                yield self._row([], distinct)
            elif names:
                if group and first and first[0].left < group.left + GROUP_INDENT * group.size:
                    group = None
                unused = {column: title for column, title in unused.items() if not cells[column].text}
                yield self._row(names, cells, f"{group.text} – " if group and first else "")
            elif len(distinct) == 2 and table.ruled:
                yield self._row([distinct[0].text], distinct[1:], label=distinct[0])
            elif distinct:
                yield self._row([], distinct)
        if empty_columns := [title for title in unused.values() if title.text]:
            yield self._row([], empty_columns)

    def _row(self, names: Sequence[str], cells: Sequence[Block], group: str = "", label: Block | None = None) -> Block:
        values = [group + cells[0].text, *(cell.text for cell in cells[1:])]
        boxes = list(label.boxes) if label else []
        for count, cell in enumerate(cells, 1):
            start = len(row_text(names[:count], values[:count])) - len(cell.text)
            boxes += (Box(box.start + start, box.end + start, *box[2:]) for box in cell.boxes)
        return Block(row_text(names, values), "row", page=self._page.number, boxes=tuple(boxes))

    def _cell(self, cell: Cell) -> Block:
        return self.paragraph([(whole(line), True) for line in into_lines(cell)])

    def _title(self, column: Sequence[Cell]) -> Block:
        return self._cell([run for cell in {id(cell): cell for cell in column}.values() for run in cell])

    def _boxes(self, line: Run, start: int, length: int) -> Iterator[Box]:
        cuts = [0, length]
        # A box does not say which way its text runs, so in a turned or crooked scan each word has its own.
        if line.drawn and (self._page.turns or self._page.skew):
            cuts[1:1] = [at + 1 for at in range(length) if line.text[at] == " "]
        step = line.width / length
        for first, last in pairwise(cuts):
            area = Rect(line.left + first * step, line.top, line.left + last * step, line.bottom)
            left, top, right, bottom = self._page.displayed(area)
            yield Box(start + first, start + last, round(left, 4), round(top, 4), round(right, 4), round(bottom, 4))
