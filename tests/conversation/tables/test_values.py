from datetime import date

import pytest

from rag_chat.conversation.tables import values


@pytest.mark.parametrize(
    ("cells", "numbers", "units"),
    [
        (["$1,200.50", "($300)", "-$4", "n/a", "$2.5m", "$3 bn"], [1200.5, -300, -4, None, 2.5e6, 3e9], ["$"]),
        (["1.200,50 €", "3,5 €", "1.000 €"], [1200.5, 3.5, 1000], ["€"]),
        (["139 000", "39'710", "2,54,970", "−7"], [139000, 39710, 254970, -7], []),
        (["1st", "22nd", "3[a]", "4*"], [1, 22, 3, 4], []),
        (["2 kg", "500 g", "1 kg"], [2, 0.5, 1], ["kg"]),
        (["12%", "7.5 %"], [12, 7.5], ["%"]),
        (["1:46.50", "2:00:01"], [106.5, 7201], ["seconds"]),
        (["$5", "$7", "€6"], [5, 7, 6], ["$", "€"]),
    ],
)
def test_numbers_as_people_write_them(cells, numbers, units):
    assert values.amounts(cells) == (numbers, units)


@pytest.mark.parametrize("cells", [["2024-03-01", "2024-03-02"], ["W 20–13", "L 3–7"], ["North", "7", "South"]])
def test_what_is_not_a_column_of_numbers(cells):
    assert values.amounts(cells) is None


@pytest.mark.parametrize(
    "cells",
    [
        ["2024-03-04 10:15", "2024-03-25"],
        ["04/03/2024", "25/03/2024"],
        ["3/4/2024", "3/25/2024"],
        ["04.03.2024", "25.03.2024"],
        ["March 4th, 2024", "25 Mar 2024"],
    ],
)
def test_dates_as_people_write_them(cells):
    assert values.days(cells) == [date(2024, 3, 4), date(2024, 3, 25)]


def test_dates_that_could_be_either_way_round_are_not_guessed():
    assert values.days(["03/04/2024", "05/06/2024"]) is None
