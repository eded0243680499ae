import pytest

from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.tables import Span, lay_out, row_text, table_blocks
from tests.reading.samples import read, texts

ROWS = ["Port: Dover; Ships: 4", "Port: Málaga; Ships: 7"]


def test_row_text():
    assert row_text(["A", "B", ""], ["1", " ", "x\ny", "z"]) == "A: 1; x y; z"


@pytest.mark.parametrize(
    "content",
    [
        "Port,Ships\nDover,4\nMálaga,7",
        "Port;Ships\r\nDover;4\r\nMálaga;7\r\n".encode("cp1252"),
        "Port\tShips\nDover\t4\nMálaga\t7\n".encode("utf-16"),
        '\ufeff"Port", "Ships"\n"Dover", "4"\n"Málaga", "7"\n',
        "Port,Ships\nDover,4\0\nMálaga,7",
        "sep=|\nPort|Ships\nDover|4\nMálaga|7\n",
        "\n,,\n,Port,Ships,\n\n,Dover,4,\n,,\n\n,Málaga,7,\n",
        "Port,Ships\nDover,4\n\nPort,Ships\nMálaga,7",
    ],
)
def test_csv_as_people_save_it(content):
    assert texts("a.CSV", content) == ROWS


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        ("Fleet, in May\n\nPort;Ships\nDover;4\nMálaga;7", ["Fleet, in May", *ROWS]),
        ("Item;Price\nTea;3,50\nBun;1,20", ["Item: Tea; Price: 3,50", "Item: Bun; Price: 1,20"]),
        ("Dover,4,9\nHull,7,2", ["Dover; 4; 9", "Hull; 7; 2"]),
        ("Port,2023,2024\nDover,4,9", ["Port: Dover; 2023: 4; 2024: 9"]),
        ("Port,Land\nDover,UK\n\nCork,Ireland", ["Port: Dover; Land: UK", "Port: Cork; Land: Ireland"]),
        ("Ship,Aurora\nBuilt,1998\nFlag,Malta", ["Ship: Aurora", "Built: 1998", "Flag: Malta"]),
        ("Port,Ships\nDover,4\nMálaga,7\n\nCrew\nRank,Pay\nMate,90", [*ROWS, "Crew", "Rank: Mate; Pay: 90"]),
        (
            "Port,2023,,2024,\n,H1,H2,H1,H2\nHull,1,2,3,4",
            ["Port: Hull; 2023 H1: 1; 2023 H2: 2; 2024 H1: 3; 2024 H2: 4"],
        ),
        ("In tonnes,,,May\n,In,Out,Net\nHull,5,2,3", ["In tonnes, May: Hull; In: 5; Out: 2; Net: 3"]),
        ("Port,Ships,Fee\n,-,$\nHull,4,9", ["Port: Hull; Ships: 4; Fee $: 9"]),
        (
            "Made by,Ticket office\nYear,2024\nPort,In,Out\nHull,4,9",
            ["Made by: Ticket office", "Year: 2024", "Port: Hull; In: 4; Out: 9"],
        ),
        ("Port,Ships,Notes\nDover,4,", ["Port; Ships; Notes", "Port: Dover; Ships: 4"]),
        ("A,B,,,\n1,2,,,\n3,4,,C,D\n5,6,,7,8", ["A: 1; B: 2", "A: 3; B: 4", "A: 5; B: 6", "C: 7; D: 8"]),
        ("A,B,,C,D\n1,2,,3,4\n5,6,,7,8", ["A: 1; B: 2; C: 3; D: 4", "A: 5; B: 6; C: 7; D: 8"]),
    ],
)
def test_the_header_is_found(content, expected):
    assert texts("a.csv", content) == expected


def test_rows_are_numbered_as_a_spreadsheet_shows_them():
    assert [block.row for block in read("a.csv", 'Port,Ships\n"Do\nver",4\n\nHull,7').blocks] == [2, 4]


def test_a_quotation_that_is_never_closed_is_named():
    with pytest.raises(UnreadableFileError, match="Row 2 opens a quotation"):
        read("a.csv", 'Port,Ships\n"Dover,4\nHull,7\n')


def test_merged_cells():
    rows = [
        [Span("Port", rows=2), Span("Tide", columns=2)],
        [Span("Early"), Span("Late")],
        [Span("Dover", rows=2), Span("high"), Span("low")],
        [Span("closed", columns=2)],
    ]
    assert [block.text for block in table_blocks(lay_out(rows))] == [
        "Port: Dover; Tide Early: high; Tide Late: low",
        "Port: Dover; Tide Early / Late: closed",
    ]
