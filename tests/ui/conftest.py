"""Two servers serve most tests, and each test has a collection of its own."""

import re
import shutil
from urllib.parse import urlencode

import pytest
from playwright.sync_api import expect, sync_playwright

from rag_chat.library import Library
from tests.ui.driver import PATIENCE_S, RAG_CHAT, STREAMLIT, running
from tests.ui.mock_server import MockServer


@pytest.fixture(scope="session")
def browser():
    expect.set_options(timeout=PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(
            executable_path=shutil.which("chromium"),
            args=["--disable-background-networking", "--disable-gpu", "--disable-software-rasterizer"],
        )


@pytest.fixture(scope="session")
def mock_server():
    with MockServer() as server:
        yield server
        server.shutdown()


@pytest.fixture
def mock(mock_server):
    yield mock_server
    mock_server.reset()


@pytest.fixture(scope="session")
def real_app(tmp_path_factory, samples):
    """`streamlit run app.py`, with the default models. `samples` has downloaded them, however long that took."""
    samples.load_models()
    with running(STREAMLIT, tmp_path_factory.mktemp("real")) as app:
        yield app


@pytest.fixture(scope="session")
def mocked_app(tmp_path_factory, samples, mock_server):
    """`rag-chat`, with a chat model that the test controls."""
    samples.load_models()
    variables = {
        "RAG_CHAT_MODEL": "openai:mock",
        "RAG_CHAT_MODEL_URL": f"{mock_server.url}/v1",
        "RAG_CHAT_ALLOW_PRIVATE_URLS": "1",
    }
    with running(RAG_CHAT, tmp_path_factory.mktemp("mocked"), **variables) as app:
        yield app


@pytest.fixture
def app(mocked_app, mock):
    return mocked_app


@pytest.fixture
def library(app):
    """The server's own library, to arrange and to inspect."""
    with Library(app.home, model="quick") as library:
        yield library


@pytest.fixture
def collection(library, request):
    collection = library.collection(request.node.name[:80], create=True)
    yield collection
    if collection.name in library.collections():
        library.delete_collection(collection.name)


@pytest.fixture
def add(collection):
    def add(files):
        jobs = collection.finish([collection.upload(name, text.encode()) for name, text in files.items()])
        assert [job.state for job in jobs] == ["added"] * len(files)

    return add


@pytest.fixture
def browse(browser):
    """Opens an address in a new browser session. A request to another origin is aborted, and fails the test."""
    contexts, foreign = [], []

    def refuse(route):
        foreign.append(route.request.url)
        route.abort()

    def browse(app, path="", **options):
        options = {
            "viewport": {"width": 1280, "height": 860},
            "reduced_motion": "reduce",
            "permissions": ["clipboard-read", "clipboard-write"],
        } | options
        contexts.append(context := browser.new_context(**options))
        context.set_default_timeout(PATIENCE_S * 1000)
        context.route(re.compile(f"^(?!{re.escape(app.url)}/)"), refuse)
        page = context.new_page()
        # The app's content policy stops a request before it is routed, and says so on the console.
        page.on("console", lambda message: "Content Security Policy" in message.text and foreign.append(message.text))
        page.goto(f"{app.url}/{path}")
        return page

    yield browse
    for context in contexts:
        context.close()
    assert foreign == []


@pytest.fixture
def visit(browse, app, collection):
    """Opens a page of the app in the test's collection."""

    def visit(path="", chat=None, **options):
        query = {"collection": collection.name} | ({"chat": chat} if chat else {})
        return browse(app, f"{path}?{urlencode(query)}", **options)

    return visit
