import pytest

from tests.reading.pdf_builder import HEIGHT, grid, pdf, read, row, rule, text, texts

XS = [60, 250, 330]
FOUR = [60, 250, 310, 400, 460]


def table(y, xs, rows, header="Bold"):
    return "".join(row(y + 18 * n, xs, cells, "Plain" if n else header) for n, cells in enumerate(rows))


@pytest.mark.parametrize("rules", ["", grid([55, 245, 325, 400], [88, 106, 124, 142])])
def test_rows_carry_their_headers_and_empty_cells_shift_nothing(rules):
    page = rules + table(100, XS, [["Bird", "Pairs", "Nests"], ["Heron", "12", "9"], ["Coot", "", "40"]])
    heron, coot = read(pdf(page)).blocks
    assert (heron.text, coot.text, coot.kind) == ("Bird: Heron; Pairs: 12; Nests: 9", "Bird: Coot; Nests: 40", "row")
    assert [coot.text[box.start : box.end] for box in coot.boxes] == ["Coot", "40"]
    assert coot.boxes[1].left == pytest.approx(330 / 600, abs=0.002)


def test_a_statement_with_currency_signs_groups_and_wrapped_labels():
    page = text(255, 88, "Year ended June 30,") + row(100, XS, ["", "2022", "2021"])
    page += text(60, 114, "Costs:") + row(128, [70, 230, 250, 310, 330], ["Wages", "$", "1,200", "$", "1,100"])
    page += text(70, 142, "Repairs to the weir and") + row(154, [76, 250, 330], ["the sluice", "(35)", "—"])
    page += row(168, XS, ["Net income", "4,000", "3,500"])
    assert texts(page) == [
        "Costs:",
        "Costs – Wages; Year ended June 30, 2022: $ 1,200; Year ended June 30, 2021: $ 1,100",
        "Costs – Repairs to the weir and the sluice; Year ended June 30, 2022: (35); Year ended June 30, 2021: —",
        "Net income; Year ended June 30, 2022: 4,000; Year ended June 30, 2021: 3,500",
    ]


@pytest.mark.parametrize("rules", ["", rule(245, 91, 335, 91) + rule(395, 91, 485, 91)])
def test_a_header_over_several_columns_goes_with_each(rules):
    page = rules + row(88, [278, 428], ["North", "South"]) + row(102, FOUR, ["", "2022", "2021", "2022", "2021"])
    page += row(116, FOUR, ["Otters", "11", "12", "13", "14"])
    assert texts(page) == ["Otters; North 2022: 11; North 2021: 12; South 2022: 13; South 2021: 14"]


def test_the_first_line_of_a_wrapped_header_goes_with_its_own_column_only():
    page = row(90, [310, 460], ["Fair", "Fair"]) + row(101, FOUR, ["", "Cost", "value", "Cost", "value"])
    page += row(116, FOUR, ["Bonds", "11", "12", "13", "14"])
    assert texts(page) == ["Bonds; Cost: 11; Fair value: 12; Cost: 13; Fair value: 14"]


def test_merged_cells_of_a_ruled_table():
    page = grid([55, 245, 400], [88, 124, 160]) + rule(245, 106, 400, 106) + rule(325, 106, 325, 160)
    page += rule(245, 142, 400, 142) + row(100, [60, 300], ["Site", "Count"]) + row(118, XS, ["", "Day", "Night"])
    page += row(136, XS, ["Weir", "3", "5"]) + row(154, XS, ["", "4", "6"])
    assert texts(page) == ["Site: Weir; Count Day: 3; Count Night: 5", "Site: Weir; Count Day: 4; Count Night: 6"]


def test_wrapped_cells_of_words_stay_whole():
    xs = [60, 160, 360]
    page = table(100, xs, [["Plan", "For", "Support"], ["Basic", "People who work", "By e-mail"]])
    page += text(160, 130, "alone") + row(148, xs, ["Team", "Groups", "By phone"])
    assert texts(page) == [
        "Plan: Basic; For: People who work alone; Support: By e-mail",
        "Plan: Team; For: Groups; Support: By phone",
    ]


def test_a_second_table_does_not_take_the_headers_of_the_first():
    page = table(100, XS, [["Bird", "Pairs", "Nests"], ["Heron", "12", "9"]])
    page += table(140, XS, [["Fish", "Length", "Weight"], ["Pike", "80", "5"]])
    assert texts(page) == ["Bird: Heron; Pairs: 12; Nests: 9", "Fish: Pike; Length: 80; Weight: 5"]


def test_a_row_of_words_among_figures_is_no_header():
    rows = [["Bird", "Pairs", "Nests"], ["Heron", "12", "9"], ["Rail", "unknown", "unseen"], ["Coot", "50", "40"]]
    assert texts(table(100, XS, rows))[1:] == [
        "Bird: Rail; Pairs: unknown; Nests: unseen",
        "Bird: Coot; Pairs: 50; Nests: 40",
    ]


def test_labels_and_values_have_no_header_row():
    page = table(100, [60, 250], [["Boat", "Heron"], ["Length", "36"], ["Beam", "9"], ["Crew", "4"]], "Plain")
    assert texts(page) == ["Boat Heron\nLength 36\nBeam 9\nCrew 4"]
    ruled = grid([55, 245, 400], [88, 106, 124, 142, 160]) + page
    assert texts(ruled) == ["Boat: Heron", "Length: 36", "Beam: 9", "Crew: 4"]


def test_a_bold_row_of_amounts_is_no_header():
    page = table(100, XS, [["Total", "1,200", "1,100"], ["Wages", "700", "600"], ["Rent", "500", "500"]])
    assert not any(":" in line for line in texts(page))


@pytest.mark.parametrize("rules", ["", grid([55, 245, 325, 400], [88, 106, 124])])
def test_headers_carry_over_a_page_break(rules):
    first = rules + table(100, XS, [["Part", "Colour", "Shelf"], ["Oar", "Red", "Top"]])
    first += "" if rules else row(136, XS, ["Pump", "Grey", "Low"])
    second = rules + table(100, XS, [["Rope", "Blue", "Low"], ["Net", "Green", "Top"]], "Plain")
    assert texts(first, second)[-2:] == ["Part: Rope; Colour: Blue; Shelf: Low", "Part: Net; Colour: Green; Shelf: Top"]


def test_a_header_repeated_at_the_top_of_each_page_is_no_running_head():
    pages = [table(40, XS, [["Bird", "Pairs", "Nests"], [bird, "12", "9"]]) for bird in ("Heron", "Coot", "Rail")]
    assert texts(*pages)[-1] == "Bird: Rail; Pairs: 12; Nests: 9"


def test_cells_set_apart_by_letter_spacing_alone():
    page = row(100, XS, ["Role", "Read", "Write"], "Bold") + text(60, 118, "Clerk")
    page += f"BT /Plain 10 Tf 74.4 Tc 250 {HEIGHT - 118} Td (12) Tj ET"
    assert texts(page) == ["Role: Clerk; Read: 1; Write: 2"]


def test_the_header_of_an_empty_column_is_not_lost():
    page = grid([55, 245, 325, 400], [88, 106, 124]) + table(100, XS, [["Bird", "Pairs", "Notes"], ["Coot", "4", ""]])
    assert texts(page) == ["Bird: Coot; Pairs: 4", "Notes"]
