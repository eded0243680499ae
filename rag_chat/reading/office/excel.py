"""Excel and OpenDocument spreadsheets."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from io import BytesIO

import python_calamine as calamine

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.headers import Cell, Row
from rag_chat.reading.limits import check_cells
from rag_chat.reading.office.container import OLE_SIGNATURE, unlock
from rag_chat.reading.office.numbers import value_text
from rag_chat.reading.office.opendocument import open_opendocument
from rag_chat.reading.office.sheet_details import REPORT_ROWS, Details, ods_details, xlsx_details
from rag_chat.reading.package import Package, damaged, wrong_password
from rag_chat.reading.tables import grid_row, table_blocks

KIND = "a spreadsheet"


def read_workbook(file: File) -> Reading:
    data = unlock(file, KIND)
    details, has_merges = _inspect(data, file)
    blocks: list[Block] = []
    notes = []
    cells = 0
    for name, sheet in _sheets(data, file, has_merges):
        extra = details.get(name, Details())
        rows = []
        for row in _rows(sheet, extra, has_merges):
            rows.append(row)
            cells += len(row.cells)
            check_cells(cells)
            if len(rows) % REPORT_ROWS == 0:
                file.report(len(rows), sheet.height)
        found = _with_remarks(table_blocks(rows, expect_header=True), extra.remarks)
        blocks += (replace(block, place=f"sheet {name}") for block in found)
        if extra.uncalculated:
            notes.append(
                f"Sheet {name} has formulas with no saved result ({extra.uncalculated:,}), which were left out."
                " Open it in a spreadsheet program and save it."
            )
    return Reading(tuple(blocks), notes=tuple(notes))


def _with_remarks(blocks: list[Block], remarks: list[Block]) -> Iterator[Block]:
    """Each comment after its row."""
    by_row: dict[int | None, list[Block]] = defaultdict(list)
    for remark in remarks:
        by_row[remark.row].append(remark)
    for block in blocks:
        yield block
        yield from by_row.pop(block.row, ())
    for rest in by_row.values():
        yield from rest


def _inspect(data: bytes, file: File) -> tuple[dict[str, Details], bool]:
    """The sheets' details, and whether calamine knows merged cells in this format. A name's suffix may be wrong."""
    if data.startswith(OLE_SIGNATURE):
        return {}, True
    if not data.startswith(b"PK"):
        raise UnreadableFileError(
            "It is not a spreadsheet, despite its name. It may be a web page or a CSV file, as some programs export."
            " Open it in a spreadsheet program and save it as .xlsx."
        )
    package = Package(data, KIND)
    if "mimetype" in package:
        return ods_details(open_opendocument(data)), False
    return xlsx_details(package, file), True


def _sheets(data: bytes, file: File, has_merges: bool) -> Iterator[tuple[str, calamine.CalamineSheet]]:
    try:
        with calamine.CalamineWorkbook.from_filelike(BytesIO(data)) as workbook:
            for sheet in workbook.sheets_metadata:
                if sheet.typ == calamine.SheetTypeEnum.WorkSheet:
                    yield sheet.name, workbook.get_sheet_by_name(sheet.name, load_merged_cells=has_merges)
    except calamine.PasswordError as error:
        raise wrong_password(file) from error
    except (calamine.CalamineError, OSError) as error:
        raise damaged(KIND) from error


def _rows(sheet: calamine.CalamineSheet, details: Details, has_merges: bool) -> Iterator[Row]:
    if sheet.start is None:
        return
    left = sheet.start[1]  # iter_rows starts at the sheet's first row, but at the first column that is used
    merges = dict(sheet.merged_cell_ranges) if has_merges else {}
    hanging: dict[int, list[Cell]] = defaultdict(list)
    lines: Iterator[Sequence[object]] = sheet.iter_rows(preserve_errors=True)
    for index, values in enumerate(lines):
        texts = (_text(value, details, (index, column)) for column, value in enumerate(values, left))
        row = grid_row(texts, index + 1)
        if merges:
            for position, cell in enumerate(row.cells):
                if corner := merges.get((index, left + cell.start)):
                    row.cells[position] = cell = cell._replace(end=corner[1] - left + 1)
                    for below in range(index + 1, min(corner[0], sheet.total_height) + 1):
                        hanging[below].append(cell)
            # A title that is several rows tall is not repeated.
            if (repeated := hanging.pop(index, [])) and row.cells:
                row = Row(sorted({cell.start: cell for cell in row.cells + repeated}.values()), row.number)
        yield row


def _text(value: object, details: Details, spot: tuple[int, int]) -> str:
    if isinstance(value, str):
        return value
    if isinstance(value, calamine.CellError):
        return value.value
    if isinstance(value, float | int) and not isinstance(value, bool) and spot in details.writers:
        return details.writers[spot](value)
    return value_text(value)
