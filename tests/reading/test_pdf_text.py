from itertools import chain, zip_longest
from textwrap import wrap

import pytest

from tests.reading.pdf_builder import OTTERS, RIVER, lines, pdf, prose, read, row, text, texts, typed_pdf

FILL = "and the teams went on to write down all that they saw there, which was a"


def test_wrapped_lines_become_paragraphs_with_a_box_for_each_line():
    first, second = read(pdf(prose(60, 100, RIVER) + prose(60, 150, OTTERS))).blocks
    assert (first.text, first.page, second.text) == (RIVER, 1, OTTERS)
    assert [first.text[box.start : box.end] for box in first.boxes] == wrap(RIVER, 90)
    box = first.boxes[1]
    assert box.left == pytest.approx(60 / 600, abs=0.002)
    assert box.top < 108 / 800 < box.bottom < box.top + 13 / 800


@pytest.mark.parametrize(
    ("end", "start", "elsewhere", "joined"),
    [
        ("tempera-", "ture rise.", "", "temperature rise."),
        ("well-", "known spot.", "A well-known bird.", "well-known spot."),
        ("long-", "term plan.", "The term is long.", "long-term plan."),
        ("water-", "fall.", "Water can fall in a waterfall.", "waterfall."),
        ("non-", "European bird.", "", "non-European bird."),
        ("1990-", "1995 low.", "", "1990-1995 low."),
        ("state-of-", "the-art net.", "", "state-of-the-art net."),
        ("short-", "and long-term gain.", "", "short- and long-term gain."),
    ],
)
def test_a_hyphen_at_a_line_end_stays_only_if_it_belongs(end, start, elsewhere, joined):
    page = "".join(lines(60, 100, [f"{FILL} {end}", start])) + text(60, 300, elsewhere)
    assert texts(page)[0] == f"{FILL} {joined}"


def test_lines_that_are_not_prose_stay_apart():
    receipt = ["Corner Shop Limited", "4 Quay Street", "Leeds LS1 4AB", "Total: $12.50", "Paid by: card"]
    assert texts("".join(lines(60, 100, receipt))) == ["\n".join(receipt)]


def test_each_list_item_is_a_block():
    page = text(60, 100, "•") + prose(80, 100, RIVER) + text(60, 136, "•") + text(80, 136, "Bring boots")
    assert texts(page) == [f"• {RIVER}", "• Bring boots"]


def test_a_big_figure_keeps_its_caption_and_is_no_heading():
    page = prose(60, 60, RIVER) + text(60, 150, "70%", 30, "Bold") + text(60, 166, "of posts had fish")
    block = read(pdf(page)).blocks[-1]
    assert (block.text, block.kind) == ("70%\nof posts had fish", "text")


def test_headings_get_levels_from_their_type():
    page = text(60, 60, "Survey", 20) + text(60, 100, "Method", font="Bold") + prose(60, 120, RIVER)
    page += text(60, 200, "Never work alone on the weir, even when the water is low.", font="Bold")
    page += text(60, 260, "Results", 20) + prose(60, 290, OTTERS)
    headings = [(block.text, block.level) for block in read(pdf(page)).blocks if block.kind == "heading"]
    assert headings == [("Survey", 1), ("Method", 2), ("Results", 1)]


def test_bookmarks_name_headings_that_look_like_text():
    document = typed_pdf()
    for level, name in enumerate(["Birds", "Herons"]):
        document.start_section(name, level)
        document.multi_cell(400, 12, f"{name}\n\n{RIVER}\n\n", new_x="LMARGIN")
    blocks = read(document.output()).blocks
    assert [(block.text, block.level) for block in blocks if block.kind == "heading"] == [("Birds", 1), ("Herons", 2)]


@pytest.mark.parametrize("stored", ["in order", "right first", "line by line"])
def test_columns_are_read_in_turn_however_they_are_stored(stored):
    left, right = lines(50, 100, wrap(RIVER, 45)), lines(310, 100, wrap(OTTERS, 45))
    order = {"in order": left + right, "right first": right + left}
    columns = order.get(stored) or chain(*zip_longest(left, right, fillvalue=""))
    page = text(150, 60, "A title that runs across both columns") + "".join(columns)
    assert texts(page) == ["A title that runs across both columns", RIVER, OTTERS]


def test_a_paragraph_runs_on_into_the_next_column():
    wrapped = wrap(f"{RIVER} {OTTERS}", 45)
    assert texts("".join(lines(50, 100, wrapped[:4]) + lines(310, 100, wrapped[4:]))) == [f"{RIVER} {OTTERS}"]


def test_addresses_side_by_side_are_not_mixed():
    bill, ship = ["North Mill", "4 Quay Street", "Leeds"], ["South Depot", "19 Dock Road", "Kingston"]
    assert texts("".join(lines(60, 100, bill) + lines(300, 100, ship))) == ["\n".join(bill), "\n".join(ship)]


def test_values_stored_after_all_their_labels_stay_beside_them():
    page = "".join(lines(60, 100, ["Name:", "Town:", "Boat:"]) + lines(200, 100, ["North Mill", "Leeds", "Heron"]))
    assert texts(page) == ["Name: North Mill\nTown: Leeds\nBoat: Heron"]


def test_running_lines_are_kept_once_and_page_numbers_never():
    pages = [
        text(60, 40, "River Trust, Leeds") + prose(60, 200, RIVER) + text(60, 740, f"Survey, page {n} of 3")
        for n in (1, 2, 3)
    ]
    numbered = [page + text(300, 770, str(n)) for n, page in enumerate(pages, 11)]
    assert texts(*numbered) == ["River Trust, Leeds", RIVER, "Survey, page 1 of 3", RIVER, RIVER]


def test_facts_in_the_margin_that_change_from_page_to_page_are_kept():
    pages = [text(60, 40, f"Invoice {n}") + prose(60, 200, RIVER) + text(60, 770, f"{n * 7}") for n in (1001, 1002)]
    assert texts(*pages) == ["Invoice 1001", RIVER, "7007", "Invoice 1002", RIVER, "7014"]


def test_a_footnote_mark_does_not_become_a_digit():
    assert texts(text(60, 100, "Cost 750") + text(100, 96, "1", 6)) == ["Cost 750¹"]


def test_text_printed_twice_for_a_shadow_is_read_once():
    assert texts(text(60, 100, "Keep out") + row(130, [60], ["Deep water"]) + text(61, 101, "Keep out")) == [
        "Keep out",
        "Deep water",
    ]


@pytest.mark.parametrize(
    ("stored", "mapping", "meant"),
    [
        ("The Xrst of the Yowers", {"X": "ﬁ", "Y": "ﬂ"}, "The first of the flowers"),
        ('A di!cult "gure, speci"c, di#erent', {}, "A difficult figure, specific, different"),
        ("More informaXon", {"X": "Ɵ"}, "More information"),
        ('He said "go!" and "rst" of a#b', {}, 'He said "go!" and "rst" of a#b'),
    ],
)
def test_ligatures_become_letters(stored, mapping, meant):
    assert read(pdf(text(60, 100, stored, font="Mapped"), mapping=mapping)).blocks[0].text == meant


@pytest.mark.parametrize(
    ("drawn", "meant"),
    [
        ("dcba 125 gfe", "הוז 125 אבגד"),
        ("dc NEW YORK ba", "אב NEW YORK גד"),
        ("(dc) ba", "אב (גד)"),
        ("THE WORDS dc ba MEAN NOTHING", "THE WORDS אב גד MEAN NOTHING"),
    ],
)
def test_right_to_left_text_is_in_the_order_in_which_it_is_read(drawn, meant):
    hebrew = dict(zip("abcdefg", "אבגדהוז", strict=True))
    assert read(pdf(text(60, 100, drawn, font="Mapped"), mapping=hebrew)).blocks[0].text == meant


@pytest.mark.parametrize(
    ("page_keys", "x", "y"),
    [
        ("/Rotate 90", 1 - 97 / 800, 72 / 600),
        ("/Rotate 180", 1 - 72 / 600, 1 - 97 / 800),
        ("/Rotate 270", 97 / 800, 1 - 72 / 600),
        ("/CropBox [50 550 250 750]", 22 / 200, 47 / 200),
    ],
)
def test_boxes_are_on_the_page_as_displayed(page_keys, x, y):
    (box,) = read(pdf(text(60, 100, "Otter"), page_keys=page_keys)).blocks[0].boxes
    assert box.left < x < box.right and box.top < y < box.bottom


def test_text_that_is_cropped_off_is_not_read():
    data = pdf(text(60, 100, "Shown") + text(60, 700, "Cut away"), page_keys="/CropBox [0 400 600 800]")
    assert [block.text for block in read(data).blocks] == ["Shown"]


def test_a_page_printed_sideways_reads_like_any_other():
    assert texts(f"q 0 1 -1 0 800 0 cm {prose(60, 300, RIVER)}{prose(60, 350, OTTERS)} Q") == [RIVER, OTTERS]


def test_the_rough_sizes_of_a_hidden_text_layer_make_no_headings():
    sized = zip(wrap(RIVER, 60), [10, 12.5, 9, 10], strict=True)
    page = "3 Tr " + "".join(text(60, 100 + 12 * n, line, size) for n, (line, size) in enumerate(sized))
    (block,) = read(pdf(page)).blocks
    assert (block.text.split(), block.kind) == (RIVER.split(), "text")


def test_a_raised_numerator_is_no_power():
    assert texts(text(60, 100, "Bolt 2") + text(86, 96, "1", 6) + text(89.5, 100, "/4 inch")) == ["Bolt 2 1/4 inch"]
