"""With the real default models."""

import re
from base64 import b64decode
from io import BytesIO

import numpy as np
import pytest
from PIL import Image
from playwright.sync_api import expect

from rag_chat.ui.resources import DATA
from tests.reading import pdf_builder
from tests.ui.driver import ask, button, close_dialog, dialog, downloaded, drop, finished, question_box, turns

HANDBOOK = (DATA / "samples" / "tenant-handbook.pdf").read_bytes()


@pytest.fixture
def app(real_app):
    return real_app


def highlighted_band(page):
    """The top and bottom of the yellow on the page's picture, as shares of its height."""
    source = dialog(page).get_by_role("img", name="Page").evaluate("image => image.src")
    pixels = np.asarray(Image.open(BytesIO(b64decode(source.partition(",")[2]))).convert("RGB"), int)
    rows = np.flatnonzero(((pixels[..., 1] > 225) & (pixels[..., 0] - pixels[..., 2] > 50)).sum(axis=1) > 20)
    return rows[0] / len(pixels), rows[-1] / len(pixels)


def test_a_conversation_over_an_uploaded_pdf(visit, app):
    page = visit()
    drop(page, {"handbook.pdf": HANDBOOK})
    expect(page.get_by_text("1 file added.")).to_be_visible()

    first = ask(page, "How much is the deposit for a two-bedroom flat?")
    expect(first.locator(".rc-answer")).to_contain_text("£1,440")
    expect(first).not_to_contain_text("Searched for")
    first.locator(".rc-marker").first.click()
    expect(dialog(page)).to_contain_text("handbook.pdf, p. 1")
    expect(dialog(page).locator("mark").filter(has_text="£1,440")).to_be_visible()
    assert downloaded(dialog(page), "Download original") == ("handbook.pdf", HANDBOOK)
    expect(dialog(page)).not_to_contain_text("Snakes")
    dialog(page).get_by_text("Neighbouring text").click()
    expect(dialog(page).locator(".rc-neighbour")).to_contain_text(re.compile("notice in writing|Snakes"))
    close_dialog(page)

    follow_up = ask(page, "and for a studio?")
    expect(follow_up).to_contain_text(re.compile("Searched for: .*deposit.*studio"))
    expect(follow_up.locator(".rc-answer")).to_contain_text("£900")

    declined = ask(page, "Who won the World Cup in 1998?")
    expect(declined).to_contain_text("Nearest passages")
    expect(declined.locator(".rc-marker")).to_have_count(0)
    expect(declined.get_by_role("button", name="handbook.pdf").first).to_be_visible()
    expect(button(declined, "Retry")).to_be_in_viewport()

    page.reload()
    finished(page, 3)
    expect(turns(page).first).to_contain_text("£1,440")

    other = visit()
    expect(other.get_by_role("heading", name="Ask your documents")).to_be_visible()
    expect(ask(other, "and for a studio?")).not_to_contain_text("deposit for a studio?")
    expect(turns(page)).to_have_count(3)
    assert "fragment" not in app.output()


def test_the_source_panel_shows_the_highlight_then_a_change_then_a_removal(visit, collection):
    def survey(depth):
        last_line = pdf_builder.text(60, 720, f"The pool below the weir is {depth} metres deep.")
        return pdf_builder.pdf(pdf_builder.prose(60, 80, pdf_builder.RIVER) + last_line)

    collection.finish([collection.upload("survey.pdf", survey(14))])
    page = visit(viewport={"width": 1280, "height": 640})
    marker = ask(page, "How deep is the pool below the weir?").locator(".rc-marker").first
    marker.click()
    top, bottom = highlighted_band(page)
    assert (top, bottom) == pytest.approx((712 / 800, 722 / 800), abs=0.01)
    page.wait_for_function(
        """share => {
            const image = document.querySelector('[role=dialog] img'), box = image.getBoundingClientRect();
            const seen = document.elementFromPoint(box.x + 99, box.y + share * box.height);
            return box.height > innerHeight && seen === image;
        }""",
        arg=bottom,
    )
    close_dialog(page)

    collection.finish([collection.upload("survey.pdf", survey(17), replaces="survey.pdf")])
    marker.click()
    expect(dialog(page).get_by_role("alert")).to_contain_text("This is version 1 as it was quoted")
    expect(dialog(page).locator("mark")).to_contain_text("14 metres")
    expect(dialog(page).get_by_role("img", name="Page")).to_have_count(0)
    close_dialog(page)

    collection.remove("survey.pdf")
    page.reload()
    expect(turns(page).get_by_role("button", name="Removed document")).to_be_visible()
    expect(turns(page)).not_to_contain_text("Nearest passages")
    marker.click()
    expect(dialog(page)).to_contain_text("has been removed from the library")


def test_an_empty_library_offers_samples_and_questions(visit):
    page = visit()
    button(page, "Try the sample documents").click()
    expect(page.get_by_text("3 files added.")).to_be_visible()
    button(page, "Can I keep a dog in my flat?").click()
    expect(finished(page, 1).get_by_role("button", name="tenant-handbook.pdf, p. 2")).to_be_visible()
    expect(question_box(page)).to_be_editable()
