from datetime import date, datetime
from io import BytesIO

import docx
import pptx
import pytest
import xlsxwriter
import xlwt
from docx.oxml import parse_xml
from docx.oxml.ns import nsdecls
from msoffcrypto.format.ooxml import OOXMLFile
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE

from benchmarks.formats import build_docx, zipped
from rag_chat.core.errors import PasswordError, UnreadableFileError
from tests.reading.samples import parts, patched, read, saved, texts, with_part

W = nsdecls("w")


def word(body):
    document = docx.Document()
    document.element.body[:] = list(parse_xml(f'<w:body {W} xmlns:mc="urn:mc">{body}</w:body>'))
    return saved(document)


def run(text):
    return f'<w:r><w:t xml:space="preserve">{text}</w:t></w:r>'


def test_word_structure():
    document = docx.Document()
    document.sections[0].header.paragraphs[0].text = "Draft"
    document.add_heading("Pumps", 1)
    document.add_paragraph("Drain", "List Number")
    document.add_comment(document.add_paragraph("Fill", "List Number").runs, "Slowly.", author="Editor")
    table = document.add_table(3, 2)
    for row, column, text in [(0, 0, "Pump"), (0, 1, "Bar"), (1, 1, "3"), (2, 1, "5")]:
        table.cell(row, column).text = text
    table.cell(1, 0).merge(table.cell(2, 0)).text = "Main"
    reading = read("a.docx", saved(document))
    assert (reading.title, reading.blocks[0].place) == ("Pumps", "page header")
    assert [block.text for block in reading.blocks] == [
        *("Draft", "Pumps", "1. Drain", "2. Fill", "Comment by Editor: Slowly."),
        *("Pump: Main; Bar: 3", "Pump: Main; Bar: 5"),
    ]


def test_word_changes_boxes_and_notes():
    box = f"<w:txbxContent><w:p>{run('Boxed')}</w:p></w:txbxContent>"
    data = word(
        f"<w:sdt><w:sdtContent><w:p>{run('Pay in ')}<w:del>{run('10')}</w:del><w:ins>{run('30')}</w:ins>{run(' days')}"
        '<w:r><w:rPr><w:vanish/></w:rPr><w:t>hidden</w:t></w:r><w:r><w:footnoteReference w:id="2"/></w:r>'
        f"<w:r><mc:AlternateContent><mc:Choice>{box}</mc:Choice><mc:Fallback>{box}</mc:Fallback></mc:AlternateContent>"
        "</w:r></w:p></w:sdtContent></w:sdt>"
    )
    note = f'<w:footnotes {W}><w:footnote w:id="2"><w:p>{run("Working days.")}</w:p></w:footnote></w:footnotes>'
    data = with_part(data, "word/document.xml", "footnotes", note)
    assert texts("a.docx", data) == ["Pay in 30 days", "Footnote: Working days.", "Boxed"]


def test_word_clause_numbers():
    levels = "".join(
        f'<w:lvl w:ilvl="{level}"><w:start w:val="1"/><w:numFmt w:val="{style}"/><w:lvlText w:val="{text}"/></w:lvl>'
        for level, (style, text) in enumerate([("upperRoman", "%1."), ("lowerLetter", "%1(%2)")])
    )
    lists = f'<w:abstractNum w:abstractNumId="77">{levels}</w:abstractNum>'
    lists += '<w:num w:numId="77"><w:abstractNumId w:val="77"/></w:num></w:numbering>'
    item = '<w:p><w:pPr><w:numPr><w:ilvl w:val="{}"/><w:numId w:val="77"/></w:numPr></w:pPr>' + run("x") + "</w:p>"
    data = patched(word("".join(map(item.format, [0, 1, 1, 0, 1]))), "word/numbering.xml", "</w:numbering>", lists)
    assert texts("a.docx", data) == ["I. x", "I(a) x", "I(b) x", "II. x", "II(a) x"]


def test_entities_are_not_expanded(tmp_path):
    (secret := tmp_path / "secret.txt").write_text("classified")
    declaration = f'<!DOCTYPE d [<!ENTITY e SYSTEM "{secret.as_uri()}">]><w:document '
    data = patched(word(f"<w:p>{run('Hello NAME')}</w:p>"), "word/document.xml", "<w:document ", declaration)
    assert texts("a.docx", patched(data, "word/document.xml", "NAME", "&e;")) == ["Hello"]


def test_a_locked_file_needs_its_password():
    plain = build_docx(1)
    OOXMLFile(BytesIO(plain)).encrypt("sesame", locked := BytesIO())
    assert texts("a.docx", locked.getvalue(), "sesame") == texts("a.docx", plain)
    for password, message in [(None, "locked"), ("barley", "wrong")]:
        with pytest.raises(PasswordError, match=message):
            read("a.docx", locked.getvalue(), password)


def test_powerpoint():
    deck = pptx.Presentation()
    deck.slides.add_slide(deck.slide_layouts[6])
    slide = deck.slides.add_slide(deck.slide_layouts[5])
    slide.shapes.title.text = "Fleet"
    slide.shapes.add_group_shape().shapes.add_textbox(0, 0, 9, 9).text = "Grouped"
    for cell, text in zip(slide.shapes.add_table(2, 2, 0, 0, 9, 9).table.iter_cells(), "ABxy", strict=True):
        cell.text = text
    chart = CategoryChartData(number_format="0%")
    chart.categories = ["Dover"]
    chart.add_series("Share", [0.25])
    slide.shapes.add_chart(XL_CHART_TYPE.PIE, 0, 0, 9, 9, chart)
    slide.notes_slide.notes_text_frame.text = "Pause here."
    data = with_part(saved(deck), "ppt/slides/slide2.xml", "comments", "<cmLst><cm><text>Check.</text></cm></cmLst>")
    assert {block.place for block in read("a.pptx", data).blocks} == {"slide 2"}
    assert texts("a.pptx", data) == [
        *("Fleet", "Grouped", "A: x; B: y", "Dover; Share: 25%", "Speaker notes: Pause here.", "Comment: Check."),
    ]


@pytest.mark.parametrize(
    ("value", "code", "text"),
    [
        (1200.0, "General", "1200"),
        (0.1 + 0.2, "General", "0.3"),
        (0.00001, "General", "0.00001"),
        (0.255, "0.0%", "25.5%"),
        (-1234.5, '"$"#,##0.00', "-$1234.50"),
        (501, "00000", "00501"),
        (date(2024, 3, 1), "d/m/yy", "2024-03-01"),
        (datetime(2024, 3, 1, 9, 30), "d/m/yy h:mm", "2024-03-01 09:30"),
        (True, "General", "TRUE"),
    ],
)
def test_excel_values(value, code, text):
    with xlsxwriter.Workbook(buffer := BytesIO()) as workbook:
        workbook.add_worksheet().write("C4", value, workbook.add_format({"num_format": code}))
    assert [(block.text, block.row) for block in read("a.xlsx", buffer.getvalue()).blocks] == [(text, 4)]


def test_excel_layout():
    with xlsxwriter.Workbook(buffer := BytesIO()) as workbook:
        workbook.add_worksheet("Empty")
        sheet = workbook.add_worksheet("Sales")
        sheet.merge_range("B2:D2", "Tickets")
        sheet.write_row("B4", ["Port", "Day", "Sold"])
        sheet.merge_range("B5:B6", "Dover")
        sheet.write_row("C5", ["Mon", 4])
        sheet.write_row("C6", ["Tue", 7])
        sheet.write_comment("D5", "Storm")
        sheet.write_formula("D7", "=SUM(D5:D6)", value="")
    reading = read("a.xlsx", buffer.getvalue())
    assert {block.place for block in reading.blocks} == {"sheet Sales"}
    assert [(block.row, block.text) for block in reading.blocks] == [
        *((2, "Tickets"), (5, "Port: Dover; Day: Mon; Sold: 4"), (5, "Comment on D5: Storm")),
        (6, "Port: Dover; Day: Tue; Sold: 7"),
    ]
    assert "no saved result" in reading.notes[0]


def test_old_excel():
    sheet = (workbook := xlwt.Workbook()).add_sheet("Old")
    for index, value in enumerate(["Port", "Ships", "Dover", 4]):
        sheet.write(2 + index // 2, 1 + index % 2, value)
    assert [(block.text, block.row) for block in read("a.xls", saved(workbook)).blocks] == [
        ("Port: Dover; Ships: 4", 4)
    ]
    with pytest.raises(UnreadableFileError, match="old format"):
        read("a.docx", saved(workbook))


def test_a_stray_cell_is_refused_before_the_sheet_is_loaded():
    with xlsxwriter.Workbook(buffer := BytesIO()) as workbook:
        sheet = workbook.add_worksheet()
        sheet.write("A1", 1)
        sheet.write("XFD1048576", 2)
    with pytest.raises(UnreadableFileError, match="row 1,048,576 and column 16,384"):
        read("a.xlsx", buffer.getvalue())


def opendocument(kind, body):
    names = {"office": "office", "text": "text", "table": "table", "draw": "drawing", "presentation": "presentation"}
    spaces = " ".join(f'xmlns:{key}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for key, name in names.items())
    content = f"<office:body><office:{kind}>{body}</office:{kind}></office:body>"
    return zipped(
        {
            "mimetype": f"application/vnd.oasis.opendocument.{kind}",
            "META-INF/manifest.xml": "<manifest/>",
            "content.xml": f"<office:document-content {spaces}>{content}</office:document-content>",
        }
    )


def table_row(*values, attributes=""):
    cell = '<table:table-cell office:value-type="string"><text:p>{}</text:p></table:table-cell>'
    cells = "".join(value if value.startswith("<") else cell.format(value) for value in values)
    return f"<table:table-row {attributes}>{cells}</table:table-row>"


def test_opendocument_text():
    data = opendocument(
        "text",
        "<text:tracked-changes><text:p>Deleted</text:p></text:tracked-changes><text:h>Fleet</text:h>"
        '<text:p>Four<text:s/>ships<text:note text:note-class="footnote"><text:note-citation>1</text:note-citation>'
        "<text:note-body><text:p>In May.</text:p></text:note-body></text:note> sail.</text:p>"
        f"<table:table>{table_row('Port', 'Ships')}{table_row('Dover', '4')}</table:table>",
    )
    assert texts("a.odt", data) == ["Fleet", "Four ships sail.", "Footnote: In May.", "Port: Dover; Ships: 4"]
    with pytest.raises(UnreadableFileError, match="locked"):
        read("a.odt", zipped(parts(data) | {"META-INF/manifest.xml": "<m><encryption-data/></m>"}))


def test_opendocument_slides():
    title = '<draw:frame presentation:class="title"><text:p>Fleet</text:p></draw:frame>'
    notes = "<presentation:notes><text:p>Pause.</text:p></presentation:notes>"
    blocks = read("a.odp", opendocument("presentation", f"<draw:page/><draw:page>{title}{notes}</draw:page>")).blocks
    assert [(b.text, b.place) for b in blocks] == [("Fleet", "slide 2"), ("Speaker notes: Pause.", "slide 2")]


def test_opendocument_sheet():
    share = '<table:table-cell office:value-type="percentage" office:value="0.25">'
    share += "<office:annotation><text:p>Rough</text:p></office:annotation></table:table-cell>"
    gap = table_row("<table:table-cell/>", attributes='table:number-rows-repeated="2"')
    sheet = f'<table:table table:name="S">{gap}{table_row("Port", "Share")}{table_row("Dover", share)}</table:table>'
    blocks = read("a.ods", opendocument("spreadsheet", sheet)).blocks
    assert [(block.text, block.row) for block in blocks] == [("Port: Dover; Share: 25%", 4), ("Comment: Rough", 4)]
