"""Text, tables, charts and SmartArt in DrawingML, which PowerPoint and Word share."""

from collections.abc import Iterator

from rag_chat.core.blocks import Block
from rag_chat.reading.office.numbers import stored_number
from rag_chat.reading.package import Element, Package, attribute, integer, local_name
from rag_chat.reading.tables import Span, grid_row, lay_out, table_blocks
from rag_chat.reading.text import RAISED, tidy


def paragraphs(body: Element) -> list[str]:
    texts = (tidy("".join(_runs(paragraph))) for paragraph in body.iter("{*}p"))
    return [text for text in texts if text]


def _runs(paragraph: Element) -> Iterator[str]:
    for element in paragraph.iter("{*}t", "{*}br", "{*}rPr"):
        match local_name(element):
            case "t":
                yield element.text or ""
            case "br":
                yield "\n"
            case "rPr" if not element.get("baseline", "0").startswith(("0", "-")):
                yield RAISED


def drawn_table(table: Element) -> list[Block]:
    rows = (
        [
            Span("\n".join(paragraphs(cell)), integer(cell, "gridSpan"), integer(cell, "rowSpan"))
            for cell in row.iterfind("{*}tc")
            if not {cell.get("hMerge"), cell.get("vMerge")} & {"1", "true"}
        ]
        for row in table.iterfind("{*}tr")
    )
    return table_blocks(lay_out(rows), expect_header=attribute(table.find("{*}tblPr"), "firstRow") in ("1", "true"))


def linked_graphic(package: Package, part: str, graphic: Element) -> Iterator[Block]:
    """The chart or SmartArt that a graphicData element stands for. Each is kept in a part of its own."""
    if name := _linked(package, part, "chart", attribute(graphic.find("{*}chart"), "id")):
        yield from _chart(package.xml(name))
    if name := _linked(package, part, "diagramData", attribute(graphic.find("{*}relIds"), "dm")):
        yield from map(Block, paragraphs(package.xml(name)))


def _linked(package: Package, part: str, kind: str, key: str) -> str | None:
    return package.related(part, kind).get(key) if key else None


def _chart(chart: Element) -> Iterator[Block]:
    for title in chart.iter("{*}title"):
        yield from map(Block, paragraphs(title))
    for series in chart.iter("{*}ser"):
        name = series.findtext("{*}tx//{*}v") or ""
        labels = _points(series, "cat") or _points(series, "xVal")
        values = _points(series, "val") or _points(series, "yVal")
        rows = [("", name), *((labels.get(index, ""), value) for index, value in values.items())]
        yield from table_blocks(map(grid_row, rows), header_rows=1 if name else 0)


def _points(series: Element, axis: str) -> dict[str, str]:
    code = series.findtext(f"{{*}}{axis}//{{*}}formatCode") or ""
    points: dict[str, str] = {}
    for point in series.iterfind(f"{{*}}{axis}//{{*}}pt"):
        points.setdefault(point.get("idx", ""), stored_number(point.findtext("{*}v") or "", code))
    return points
