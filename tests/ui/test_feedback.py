from playwright.sync_api import expect

from tests.ui.driver import ask, button, close_dialog, dialog, downloaded, enter, finished, go_to, turns
from tests.ui.mock_server import MANUAL, QUESTION


def test_feedback_is_given_used_listed_exported_and_undone(visit, add, collection):
    add({"kettle.md": MANUAL, "note.txt": "Citric acid is kept in the <b>shed</b>."})
    page = visit()
    ask(page, "Who won the World Cup in 1998?")
    button(ask(page, QUESTION), "Bad answer").click()
    enter(dialog(page).get_by_label("Look for another passage"), "shed")
    offered = dialog(page).locator('[class*="st-key-offered-"]').first
    expect(offered).to_contain_text("<b>shed</b>")
    button(offered, "Right").click()
    expect(offered).to_contain_text("check")
    dialog(page).get_by_label("The right answer").fill("Use <i>citric</i> acid.")
    button(dialog(page), "Save the answer").click()
    expect(page.get_by_text("Your answer is saved.")).to_be_visible()
    close_dialog(page)
    expect(button(turns(page).last, "Undo: bad answer")).to_be_visible()
    enter(page.get_by_test_id("stChatInputTextArea"), QUESTION)
    expect(finished(page, 3)).to_contain_text(
        "Your own correction, not checked against the documents: Use <i>citric</i>"
    )

    go_to(page, "Feedback")
    expect(button(page, "Undo")).to_have_count(3)
    assert b'"gold": [{"document": "note.txt"' in downloaded(page, "Export")[1]
    button(page, "Undo").first.click()
    expect(button(page, "Undo")).to_have_count(2)
    assert [given.kind for given in collection.learning.feedback()] == ["right", "bad"]
    page.get_by_role("tab", name="Unanswered").click()
    expect(page.get_by_role("tabpanel").get_by_text("Who won the World Cup in 1998?")).to_be_visible()
    page.get_by_role("tab", name="Training").click()
    button(page, "Train").click()
    expect(page.get_by_text("That needs 40 questions")).to_be_visible()
