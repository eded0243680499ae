import json
import textwrap

import pytest

from benchmarks.formats import zipped
from rag_chat.core.errors import UnreadableFileError
from tests.reading.samples import read, texts

PROSE = "The ferry leaves Dover at noon on weekdays and calls at Calais before it returns. " * 3 + "Book early."


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        ("Price: £40 per day", "cp1252"),
        ("Søren bor i Malmö", "cp1252"),
        ("It’s the “last” café – €3.", "cp1252"),
        ("会議は月曜日です。", "cp932"),
        ("Привет, как дела?", "cp1251"),
        ("Größe", "utf-16"),
        ("Größe", "utf-8-sig"),
    ],
)
def test_short_text_in_another_encoding(text, encoding):
    assert texts("a.TXT", text.encode(encoding)) == [text]


@pytest.mark.parametrize("name", ["a.txt", "a.md"])
def test_wrapped_prose_is_joined_and_an_address_is_not(name):
    address = "Harbour Office\n1 Quay Street\nDover"
    assert texts(name, f"{textwrap.fill(PROSE, 72)}\n\n{address}\n".replace("\n", "\r\n")) == [PROSE, address]


def test_a_coloured_log():
    assert texts("a.log", "\x1b[31mFailed\x1b[0m twice") == ["Failed twice"]


def test_underlined_heading_in_text():
    reading = read("a.txt", "Ferries\n=======\nThey sail daily.")
    assert (reading.title, [block.level for block in reading.blocks]) == ("Ferries", [1, 0])


@pytest.mark.parametrize(
    ("source", "expected"),
    [
        ("A **bold** [link](http://example.org) and `a<b`.", ["A bold link and a<b."]),
        ("Use List<String> in a <script> tag for 2*3*4.", ["Use List<String> in a <script> tag for 2*3*4."]),
        ("Intro\n\n    An indented *note*.", ["Intro", "An indented *note*."]),
        ("3. Drain\n4. Fill\n\n- Oil", ["3. Drain", "4. Fill", "Oil"]),
        ("| Port | Land |\n|---|---|\n| Dover | *UK* |", ["Port: Dover; Land: UK"]),
        ("| | | |\n|-|-|-|\n|a|b|c|\n|d|e|f|", ["a; b; c", "d; e; f"]),
        ("| | Ships |\n|-|-|\n|Dover|4|", ["Dover; Ships: 4"]),
        ("```py\nif a:\n    b()\n```", ["if a:\n    b()"]),
        ("Yes.[^1]\n\n[^1]: Mostly", ["Yes.[^1]", "[^1]: Mostly"]),
        ("<!-- draft -->\n<div>Kept</div>", ["Kept"]),
    ],
)
def test_markdown_loses_markup_but_no_words(source, expected):
    assert texts("a.md", source) == expected


def test_markdown_title():
    assert read("a.md", "# The *Ferry*\n\nText").title == "The Ferry"
    assert read("a.md", "Text\n\n# Later").title == ""
    reading = read("a.md", '---\ntitle: "Fares"\nyear: 2024\n---\nText')
    assert (reading.title, reading.blocks[0].text) == ("Fares", 'title: "Fares"\nyear: 2024')


def test_html_gives_what_a_browser_shows():
    page = """<html><head><title>Fares</title><style>p {}</style></head><body><nav>Home</nav><h2>Adults</h2>
    <script>secret()</script><div style="display: none">0001</div><ix:header>us-gaap</ix:header>
    <p>Ten <b>pounds</b>
    each<br>10<sup>6</sup> sold</p></body></html>Footer"""
    reading = read("a.html", page)
    assert reading.title == "Fares"
    assert [(b.text, b.level) for b in reading.blocks] == [
        ("Adults", 2),
        ("Ten pounds each\n10^6 sold", 0),
        ("Footer", 0),
    ]


def test_html_table_inside_a_layout_table():
    page = """<table><tr><td><p>Results</p><table>
    <tr><td></td><td colspan=2>2023</td><td colspan=2>2024</td></tr>
    <tr><td>Sales</td><td>$</td><td>1,200</td><td>$</td><td>1,350</td></tr></table></td><td>Aside</td></tr></table>"""
    assert texts("a.html", page) == ["Results", "Sales; 2023: $1,200; 2024: $1,350", "Aside"]


def book(**extra):
    items = "".join(f'<item id="{n}" href="{n}%20x.xhtml" media-type="application/xhtml+xml"/>' for n in "ab")
    spine = '<spine><itemref idref="b"/><itemref idref="a"/></spine>'
    members = {
        "META-INF/container.xml": '<container><rootfile full-path="o/b.opf"/></container>',
        "o/b.opf": f"<package><metadata><title>Tides</title></metadata><manifest>{items}</manifest>{spine}</package>",
        "o/a x.xhtml": "<html><head><title/></head><body><p>Second</p></body></html>",
        "o/b x.xhtml": "<p>First</p>",
    }
    return zipped(members | {f"META-INF/{name}.xml": xml for name, xml in extra.items()})


def test_epub_follows_its_spine():
    assert (read("a.epub", book()).title, texts("a.epub", book())) == ("Tides", ["First", "Second"])
    with pytest.raises(UnreadableFileError, match="DRM"):
        read("a.epub", book(encryption='<e><CipherReference URI="o/a%20x.xhtml"/></e>'))


def test_rtf():
    source = rb"""{\rtf1\ansi\ansicpg1252{\header Draft\par}
\pard Caf\'e9 {\deleted never }opens{\footnote\pard In May.} at 9\line sharp \u-10179?\u-8704?\par
\trowd\pard\intbl Item\cell Price\cell\row
\trowd\pard\intbl Green\par tea\cell 3\cell\row\pard End\par}"""
    assert texts("a.rtf", source) == [
        *("Café opens at 9\nsharp 😀", "Item: Green tea; Price: 3", "End"),
        *("Page header: Draft", "Footnote: In May."),
    ]


def test_json_keeps_each_record_together():
    source = '[{"name": "Pump", "version": 1.10, "size": {"mm": 40}, "tags": ["a", "b"], "sold": false, "x": null}]'
    assert texts("a.json", source) == ["name: Pump; version: 1.10; size.mm: 40; tags: a, b; sold: false"]
    large = texts("a.json", json.dumps({"shop": "Quay", "items": [{"id": n} for n in range(50)]}))
    assert (large[0], large[-1], len(large)) == ("shop: Quay", "items.id: 49", 51)


def test_invalid_json_is_read_as_text_with_a_note():
    assert "line 2" in read("a.json", '{\n// why\n"a": 1}').notes[0]
    reading = read("a.jsonl", '{"a": 1}\n\n{"a": ')
    assert [(block.text, block.row) for block in reading.blocks] == [("a: 1", 1), ('{"a":', 3)]
    assert "line 3" in reading.notes[0]


def test_code_and_notebooks():
    assert texts("a.py", "def f():\n    a()\n\n    b()\n\n\nx = 1\n") == ["def f():\n    a()\n\n    b()", "x = 1"]
    code = {"cell_type": "code", "source": "print(2)", "outputs": [{"text": ["2\n"]}]}
    cells = [{"cell_type": "markdown", "source": ["# Sums"]}, code]
    assert texts("a.ipynb", json.dumps({"cells": cells})) == ["Sums", "print(2)", "2"]
