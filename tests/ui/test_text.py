"""Whatever people, files and models write is shown as it is. `browse` fails a test that fetches anything."""

from dataclasses import replace
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect

from rag_chat.core.records import Answer, Citation, Sentence, Source
from tests.ui.driver import (
    ask,
    button,
    close_dialog,
    dialog,
    drop,
    enter,
    finished,
    go_to,
    question_box,
    saved_chat,
    turns,
)

MARKUP = "<b>b</b> *c* $x$ :smile: :red[r] www.a.test -> `d` ~= e"
FILE = "_a_ $x$ [b](c) ![d](e) `f` &amp; www.g.test.txt"
RENDERED = "a[href]:not([data-testid]):not([href^='#']), b, em, code, .katex, img:not([data-testid*=Logo])"


def shows(locator, text):
    """Apart from the invisible characters that keep Streamlit from finding links in a label."""
    expect(locator.first).to_be_visible()
    assert text in locator.first.text_content().replace("\u2060", "")
    assert locator.page.locator(RENDERED).count() == 0


def test_markup_is_text_everywhere(browse, app, library, mock, request):
    hostile = f'![x]({mock.url}/a.png) <img src="{mock.url}/b.png"> --> {MARKUP}'
    collection = library.collection(MARKUP, create=True)
    request.addfinalizer(lambda: library.delete_collection(MARKUP))
    page = browse(app, "documents?" + urlencode({"collection": MARKUP}))
    drop(page, {FILE: hostile.encode(), f"empty {FILE}": b""})
    shows(page.locator(".rc-name"), FILE)
    shows(page.locator(".st-key-problems"), f"empty {FILE}")
    expect(page.get_by_role("combobox", name="Collection")).to_have_value(MARKUP)
    for control, text in [("as read", hostile), ("Remove", FILE), ("Delete this collection", MARKUP)]:
        page.get_by_role("button", name=control).click()
        expect(dialog(page)).to_contain_text(text)
        shows(dialog(page), text)
        close_dialog(page)

    go_to(page, "Search")
    enter(page.get_by_label("Search your documents"), hostile)
    shows(page.locator(".rc-passage"), hostile)

    span = (0, len(hostile))
    sentence = Sentence(hostile, "supported", (Citation(1, span),))
    answer = Answer(MARKUP, (sentence,), (Source(collection.passages(FILE)[0], spans=(span,)),))
    page.goto(f"{app.url}/?chat={saved_chat(library, collection, MARKUP, [(hostile, answer)])}")
    finished(page, 1)
    for part, text in {
        ".rc-question": hostile,
        ".rc-answer": hostile,
        ".rc-title": MARKUP,
        ".st-key-chats button": MARKUP,
        '[class*="st-key-source-"]': FILE,
        '[class*="st-key-turn-"]': f"Searched for: {MARKUP}",
    }.items():
        shows(page.locator(part), text)
    button(page, "Copy").click()
    expect(page.locator(".rc-copied")).to_be_visible()
    assert page.evaluate("navigator.clipboard.readText()").startswith(hostile)
    page.locator(".rc-marker").click()
    shows(dialog(page).locator("mark"), hostile)
    close_dialog(page)
    button(page, "All documents").click()
    page.get_by_role("combobox", name="Files").click()
    shows(page.get_by_role("option"), FILE)
    assert [path for path in mock.paths if path.endswith(".png")] == []


@pytest.fixture
def cited_chat(library, collection, add):
    """A Hebrew question, answered from a Hebrew file with a long name."""
    text, name = "שכר הדירה הוא 4,200 שקלים.", "חוזה_שכירות_" * 6 + ".txt"
    add({name: text})
    source = Source(collection.passages(name)[0], spans=((0, len(text)),))
    sentence = Sentence(text, "quoted", (Citation(1, source.spans[0]),))
    answer = replace(Answer(), sentences=(sentence,), sources=(source,))
    return saved_chat(library, collection, "כמה עולה שכר הדירה?", [("כמה עולה שכר הדירה?", answer)])


def test_right_to_left_text_on_a_phone(visit, cited_chat):
    page = visit(viewport={"width": 390, "height": 780})
    page.get_by_test_id("stExpandSidebarButton").click()
    page.locator(".st-key-chats button").click()
    finished(page, 1)
    expect(page.get_by_test_id("stSidebar")).to_have_attribute("data-collapsed", "true")
    page.get_by_test_id("stExpandSidebarButton").click(trial=True)  # the chat's title does not cover it
    for part in (".rc-question", ".rc-answer"):
        expect(page.locator(part)).to_have_css("direction", "rtl")
    for control in (button(page, "Delete"), button(page, "Retry"), page.locator('[class*="st-key-source-"] button')):
        expect(control).to_be_in_viewport(ratio=1)
    page.locator(".rc-marker").click()
    expect(dialog(page).locator(".rc-passage p")).to_have_css("direction", "rtl")
    expect(dialog(page).locator("mark")).to_be_in_viewport(ratio=1)


def test_the_keyboard_alone(visit, cited_chat):
    page = visit(chat=cited_chat)
    finished(page, 1)
    expect(question_box(page)).to_be_editable()
    page.keyboard.press("/")
    expect(question_box(page)).to_be_focused()
    marker = page.locator(".rc-marker")
    for _ in range(20):
        if marker.evaluate("marker => marker === document.activeElement"):
            break
        page.keyboard.press("Shift+Tab")
    page.keyboard.press("Enter")
    expect(dialog(page).locator("mark")).to_contain_text("4,200")
    page.keyboard.press("Escape")
    expect(dialog(page)).to_be_hidden()
    expect(marker).to_be_focused()
    page.keyboard.type("/hello")
    page.keyboard.press("Enter")
    expect(finished(page, 2).locator(".rc-question")).to_have_text("hello")


def test_the_menu_switches_the_theme_and_offers_nothing_of_streamlits(visit):
    page = visit()
    ask(page, "hello")
    button(page, "Main menu").click()
    expect(page.get_by_role("menuitem")).to_have_text(["About"])
    page.get_by_role("menuitemradio", name="Dark").click()
    expect(page.get_by_test_id("stApp")).to_have_css("background-color", "rgb(20, 25, 24)")
    expect(turns(page).locator(".rc-answer")).to_have_css("color", "rgb(231, 236, 234)")
