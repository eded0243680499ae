"""Paragraphs and tables written out as blocks, with the place of each piece of their text."""

from collections.abc import Iterator, Sequence
from itertools import pairwise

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
        leftwards = reads_leftwards(run for row in table.rows for cell in row for run in cell)
        step = -1 if leftwards else 1
        names = [self._name(column) for column in zip(*table.headers, strict=True)][::step]
        group: Run | None = None
        for row in table.rows:
            cells = [self._cell(cell) for cell in row[::step]]
            filled = [id(cell) for cell in row if cell]
            if len(set(filled)) == 1 and (row[::step][0] or len(filled) > 1):
                label = next(cell for cell in cells if cell.text)
                group = row[0][0]._replace(text=label.text.rstrip(":")) if row[0] and not table.ruled else None
                yield self._row([], [label])
                continue
            if group and row[0] and row[0][0].left < group.left + GROUP_INDENT * group.size:
                group = None
            if names:
                yield self._row(names, cells, f"{group.text} – " if group and row[0] else "")
                continue
            cells = [cell for cell, before in zip(cells, [None, *cells], strict=False) if cell.text and cell != before]
            if len(cells) == 2 and table.ruled:
                yield self._row([cells[0].text], cells[1:], label=cells[0])
            elif cells:
                yield self._row([], cells)
        used = {name for name, column in zip(names[::step], zip(*table.rows, strict=True), strict=False) if any(column)}
        if unused := [
            self._name(column) for column in zip(*table.headers, strict=True) if self._name(column) not in used
        ]:
            if text := row_text([], unused):
                yield Block(text, "row", page=self._page.number)

    def _row(self, names: Sequence[str], cells: Sequence[Block], group: str = "", label: Block | None = None) -> Block:
        values = [group + cells[0].text, *(cell.text for cell in cells[1:])]
        boxes = list(label.boxes) if label else []
        for count, cell in enumerate(cells, 1):
            start = len(row_text(names[:count], values[:count])) - len(cell.text)
            boxes += (Box(box.start + start, box.end + start, *box[2:]) for box in cell.boxes)
        return Block(row_text(names, values), "row", page=self._page.number, boxes=tuple(boxes))

    def _cell(self, cell: Cell) -> Block:
        return self.paragraph([(whole(line), True) for line in into_lines(cell)])

    def _name(self, column: Sequence[Cell]) -> str:
        return self._cell([run for cell in {id(cell): cell for cell in column}.values() for run in cell]).text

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
