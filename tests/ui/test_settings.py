import re

import pytest
from playwright.sync_api import expect

from tests.ui.driver import RAG_CHAT, button, choose, go_to, question_box, running

KEY = "sk-kept-from-the-page"


@pytest.fixture(scope="module")
def app(tmp_path_factory, samples):
    """A server of its own, because the choice of model holds for all of one."""
    samples.load_models()
    with running(RAG_CHAT, tmp_path_factory.mktemp("settings")) as app:
        yield app


def fill_in(page, kind, name, address):
    page.get_by_text("Your own", exact=True).click()
    choose(page, "Kind", kind)
    fill_server(page, name, address)


def fill_server(page, name, address):
    """The fields of the kind before stay on the page until it has been redrawn."""
    expect(page.get_by_label("Server address")).to_have_count(1)
    expect(page.get_by_label("Model name")).to_have_count(1)
    page.get_by_label("Server address").fill(address)
    page.get_by_label("Model name").fill(name)


def test_each_built_in_model_has_its_size_memory_and_speed(visit):
    models = visit("settings").get_by_role("radiogroup")
    expect(models).to_contain_text(
        re.compile(r"0\.7 GB downloaded · .* GB of memory · [^·]*words? a second hereBetter")
    )
    expect(models).to_contain_text(re.compile(r"3\.4 GB [^·]+ · .* GB of memory · .* a second here \(estimated\)"))


def test_a_wrong_model_is_named_and_a_key_never_comes_back(visit, mock):
    page = visit("settings")
    fill_in(page, "OpenAI-compatible server", "missing", f"{mock.url}/v1")
    page.get_by_label("Key", exact=True).fill(KEY)
    expect(page.get_by_text("stays on this computer")).to_be_visible()
    button(page, "Use this model").click()
    expect(page.get_by_role("alert")).to_contain_text("openai:missing is not known to the server")
    expect(page.get_by_text("In use:")).not_to_contain_text("missing")

    page.get_by_label("Model name").fill("mock")
    button(page, "Use this model").click()
    expect(page.get_by_text("In use: openai:mock")).to_be_visible()
    expect(page.get_by_role("radiogroup")).to_contain_text(
        re.compile(r"openai:mock · .* a second here".replace(":", ":\u2060?"))
    )
    expect(page.get_by_placeholder("A key is saved")).to_have_value("")
    assert mock.keys[-1] == f"Bearer {KEY}"

    received = []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: received.append(frame)))
    page.reload()
    expect(page.get_by_placeholder("A key is saved")).to_have_value("")
    frames = b"".join(received)
    assert b"A key is saved" in frames
    assert KEY.encode() not in frames
    assert KEY not in page.content() + page.url


def test_the_app_says_when_text_would_leave_the_computer(visit, mock, app):
    page = visit("settings")
    fill_in(page, "OpenAI-compatible server", "any", "https://models.invalid/v1")
    expect(page.get_by_role("alert")).to_contain_text("will be sent to models.invalid")

    # A local Ollama passes its cloud models on, so the notice can be seen in the chat with only the mock contacted.
    choose(page, "Kind", "Ollama")
    expect(page.get_by_placeholder(re.compile("11434"))).to_be_visible()
    fill_server(page, "large:cloud", mock.url)
    expect(page.get_by_role("alert")).to_contain_text("will be sent to ollama.com")
    button(page, "Use this model").click()
    expect(page.get_by_text("In use: ollama:large:cloud")).to_be_visible()
    go_to(page, "Chat")
    expect(page.get_by_text("Passages are sent to ollama.com")).to_be_visible()

    go_to(page, "Settings")
    page.get_by_text("Quick", exact=True).click()
    expect(page.get_by_text("stays on this computer")).to_be_visible()
    button(page, "Use this model").click()
    expect(page.get_by_text("In use:")).not_to_contain_text("ollama")
    go_to(page, "Chat")
    expect(question_box(page)).to_be_visible()
    expect(page.get_by_text("Passages are sent")).to_be_hidden()
    assert KEY not in app.output()
