from playwright.sync_api import expect

from tests.ui.driver import ask, dialog


def test_a_calculation_shows_its_chart_query_and_rows_as_text(visit, add):
    add({"sales.csv": "Shop,Item,Takings\n<b>Quay</b>,Tea,30\nMill,Tea,5\nMill,Cake,10\n"})
    page = visit()
    turn = ask(page, "What are the total takings by shop?")
    expect(turn.locator(".rc-answer")).to_contain_text("<b>Quay</b> (30) and Mill (15)")
    longest, half = (bar.bounding_box()["width"] for bar in turn.locator(".rc-bar").all())
    assert abs(longest - 2 * half) < 2
    turn.get_by_text("The query, and the 3 rows used").click()
    expect(turn.locator(".rc-sql")).to_contain_text('sum("Takings")')
    expect(turn.get_by_role("cell", name="Cake")).to_be_visible()
    assert turn.locator(".rc-grid b").count() == 0


def test_each_item_of_a_long_answer_opens_its_source(visit, add):
    add({f"note{n}.md": f"The crew of boat {n} painted the hull in week {n + 20}." for n in range(12)})
    page = visit()
    ask(page, "Summarise all my documents").get_by_role("button", name="Source 12").click()
    expect(dialog(page).locator("mark")).to_contain_text("painted the hull")
