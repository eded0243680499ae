"""What can happen while an answer is being written. The model hangs until the test lets it finish."""

import pytest
from playwright.sync_api import expect

from tests.ui.driver import ask, button, close_dialog, dialog, enter, finished, go_to, question_box, turns
from tests.ui.mock_server import MANUAL, QUESTION


@pytest.fixture
def page(visit, add):
    add({"kettle.md": MANUAL})
    return visit()


def begin(page, mock):
    mock.may_finish.clear()
    enter(question_box(page), QUESTION)
    expect_half_an_answer(page)


def expect_half_an_answer(page):
    expect(page.locator(".rc-answer")).to_contain_text("one sachet")
    expect(page.locator(".rc-answer")).not_to_contain_text("Afterwards")  # it has not been checked yet
    expect(button(page, "Stop")).to_be_visible()


def test_a_refresh_a_second_tab_and_clicks_lose_nothing(page, mock):
    begin(page, mock)
    page.reload()
    expect_half_an_answer(page)
    second = page.context.new_page()
    second.goto(page.url)
    expect_half_an_answer(second)
    go_to(page, "Documents")
    go_to(page, "Chat")
    expect_half_an_answer(page)
    question_box(page).fill("A question that is half typed")
    page.locator(".rc-marker").click()
    expect(dialog(page).locator("mark")).to_contain_text("one sachet")

    mock.may_finish.set()
    for tab in (second, page):
        expect(finished(tab, 1)).to_contain_text("rinse the kettle twice")
    close_dialog(page)
    expect(button(page, "Stop")).to_be_hidden()
    expect(question_box(page)).to_have_value("A question that is half typed")


def test_stop_keeps_what_was_checked_and_frees_the_chat(page, mock):
    begin(page, mock)
    button(page, "Stop").click()
    expect(finished(page, 1)).to_contain_text("Stopped before the answer was finished.")
    expect(ask(page, "thanks").locator(".rc-answer")).to_be_visible()  # although the model still hangs
    mock.may_finish.set()
    page.reload()
    finished(page, 2)
    expect(turns(page).first).to_contain_text("one sachet")
    expect(turns(page).first).not_to_contain_text("twice")


def test_a_failed_model_keeps_the_question_for_retry(page, mock):
    mock.status = 429
    turn = ask(page, QUESTION)
    expect(turn.get_by_role("alert")).to_contain_text("rate limit")
    expect(turn.locator(".rc-question")).to_have_text(QUESTION)
    mock.status = 200
    button(turn, "Retry").click()
    expect(turn.locator(".rc-answer")).to_contain_text("rinse the kettle twice")
    finished(page, 1)
    expect(page.get_by_role("alert")).to_have_count(0)


def test_a_question_that_is_too_long_is_handed_back(visit):
    page = visit()
    enter(question_box(page), "why " * 600 + "not?")
    expect(page.get_by_role("alert")).to_contain_text("the limit is 2,000")
    expect(question_box(page)).to_have_value("why " * 600 + "not?")
    expect(turns(page)).to_have_count(0)
