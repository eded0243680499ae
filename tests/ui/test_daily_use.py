import re

from playwright.sync_api import expect

from rag_chat.core.records import Answer, Sentence
from tests.ui.driver import (
    ask,
    button,
    choose,
    close_dialog,
    dialog,
    downloaded,
    enter,
    finished,
    go_to,
    payloads,
    question_box,
    saved_chat,
    turns,
)
from tests.ui.mock_server import MANUAL, QUESTION

IRON = "# Iron manual\n\nTo descale the iron, press its cleaning button over a sink.\n"


def said(text):
    return Answer(sentences=(Sentence(text),))


def listed(page):
    return page.locator(".st-key-chats button")


def passages_found(page):
    """The files that the latest answer's search found."""
    button(turns(page).last, "All passages found").click()
    expect(dialog(page).get_by_role("button", name=".md").first).to_be_visible()
    names = set(re.findall(r"\w+\.md", dialog(page).inner_text()))
    close_dialog(page)
    return names


def attach(page, files, question=""):
    page.get_by_test_id("stChatInput").locator("input[type=file]").set_input_files(payloads(files))
    expect(page.get_by_test_id("stChatInput")).to_contain_text(next(iter(files)))
    question_box(page).fill(question)
    button(page, "Send message").click()


def test_saved_chats_are_listed_searched_renamed_and_deleted(visit, library, collection):
    saved_chat(library, collection, "Boats", [("Which boat?", said("The Ärmel ferry."))])
    saved_chat(library, collection, "Trains", [("Which train?", said("The sleeper."))])
    page = visit()
    expect(listed(page)).to_have_text(["Trains", "Boats"])
    page.get_by_label("Search chats").fill("ärmel")
    expect(listed(page)).to_have_text(["Boats"])
    listed(page).click()
    expect(finished(page, 1)).to_contain_text("The Ärmel ferry.")
    address = page.url

    button(page, "Rename").click()
    enter(dialog(page).get_by_label("Name", exact=True), "Crossings")
    expect(listed(page).filter(has_text="Crossings")).to_be_visible()

    button(page, "Delete").click()
    button(dialog(page), "Delete").click()
    expect(page.get_by_role("heading", name="Ask your documents")).to_be_visible()
    page.goto(address)
    expect(page.get_by_text("That chat does not exist.")).to_be_visible()
    expect(listed(page)).to_have_text(["Trains"])


def test_edit_a_question_and_its_search_then_copy_and_export(visit, add):
    add({"kettle.md": MANUAL})
    page = visit()
    turn = ask(page, "hello")
    button(turn, "Edit the question").click()
    enter(dialog(page).get_by_label("Question", exact=True), "How do I clean it?")
    expect(turn.locator(".rc-question")).to_have_text("How do I clean it?")
    button(turn, "Edit the search").click()
    enter(dialog(page).get_by_label("Search for"), QUESTION)
    expect(turn).to_contain_text(f"Searched for: {QUESTION}")
    expect(finished(page, 1).locator(".rc-answer")).to_contain_text("one sachet")
    expect(turn.locator(".rc-question")).to_have_text("How do I clean it?")

    button(turn, "Copy").click()
    expect(turn.locator(".rc-copied")).to_be_visible()
    copied = page.evaluate("navigator.clipboard.readText()")
    name, exported = downloaded(page, "Export")
    assert name == "hello.md"
    for text in (copied, exported.decode().replace("\\", "")):
        assert "one sachet" in text
        assert "[1] kettle.md" in text


def test_collections_keep_their_documents_apart(visit, add, library, collection):
    add({"kettle.md": MANUAL})
    page = visit("documents")
    button(page, "New collection").click()
    enter(dialog(page).get_by_label("Name", exact=True), "Taxes")
    expect(button(page, "Try the sample documents")).to_be_visible()
    expect(page.get_by_text("kettle.md", exact=True)).to_be_hidden()
    page.reload()
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("Taxes")
    button(page, "Delete this collection").click()
    button(dialog(page), "Delete").click()
    expect(page.get_by_role("combobox", name="Collection")).to_have_value("default")
    assert "Taxes" not in library.collections()
    choose(page, "Collection", collection.name)
    expect(page.get_by_text("kettle.md", exact=True)).to_be_visible()


def test_a_chat_can_be_limited_to_files(visit, add):
    add({"kettle.md": MANUAL, "iron.md": IRON})
    page = visit()
    button(page, "All documents").click()
    choose(page, "Files", "iron.md")
    page.get_by_text("Limit this chat to files").click()  # closes the list
    button(page, "Apply").click()
    expect(dialog(page)).to_be_hidden()
    ask(page, QUESTION)
    page.reload()
    expect(button(page, "Only 1 file")).to_be_visible()
    assert passages_found(page) == {"iron.md"}


def test_files_are_attached_with_and_without_a_question(visit, add):
    add({"toaster.md": "# Toaster manual\n\nThere is no need to descale the toaster.\n"})
    page = visit()
    attach(page, {"kettle.md": MANUAL.encode()}, QUESTION)
    expect(finished(page, 1)).to_contain_text("one sachet")
    assert passages_found(page) == {"kettle.md"}

    attach(page, {"iron.md": IRON.encode()})
    expect(page.get_by_text("Attached to your next question: iron.md")).to_be_visible()
    ask(page, "thanks")
    expect(button(page, "Only 2 files")).to_be_visible()
    expect(page.get_by_text("Attached to your next question")).to_be_hidden()


def test_a_long_chat_draws_only_its_latest_turns_and_follows_a_new_one(visit, library, collection):
    chat = saved_chat(library, collection, "Long", [(f"Question {n}", said(f"Reply {n}.")) for n in range(1, 201)])
    page = visit(chat=chat)
    expect(finished(page, 10).get_by_text("Reply 200.")).to_be_in_viewport()
    expect(page.get_by_role("link", name="Export")).to_be_in_viewport()
    button(page, "Show earlier messages").click()
    finished(page, 30)
    turns(page).first.get_by_text("Question 171").click()
    enter(question_box(page), "hello")
    expect(turns(page).last.locator(".rc-question")).to_have_text("hello")
    expect(button(turns(page).last, "Retry")).to_be_in_viewport()
    assert downloaded(page, "Export")[1].count(b"## Question") == 200


def test_search_finds_passages_and_survives_a_refresh(visit, add):
    add({"kettle.md": MANUAL, "iron.md": IRON})
    page = visit("search")
    enter(page.get_by_label("Search your documents"), "cleaning button")
    expect(page.locator(".rc-name")).to_contain_text(["iron.md", "kettle.md"])
    page.reload()
    expect(page.locator("mark")).to_contain_text(["cleaning", "button"])
    button(page.get_by_test_id("stMain"), "Open").first.click()
    expect(dialog(page)).to_contain_text("over a sink")


def test_back_returns_to_the_page_before(visit, library, collection):
    page = visit(chat=saved_chat(library, collection, "Boats", [("Which boat?", said("The ferry."))]))
    finished(page, 1)
    go_to(page, "Documents")
    expect(page).to_have_url(re.compile(r"documents\?.*chat="))
    page.go_back()
    expect(finished(page, 1)).to_contain_text("The ferry.")
