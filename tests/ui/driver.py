"""Starts the app as a user would, and does in the browser what many tests need."""

import os
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Locator, Page, expect

from rag_chat.core.records import Answer, Turn
from rag_chat.core.settings import Settings
from tests.postgres import free_port

ROOT = Path(__file__).parents[2]
PATIENCE_S = int(os.environ.get("PATIENCE_S", 90))  # only a failing test waits this long
RAG_CHAT = [sys.executable, "-m", "rag_chat", "serve", "--port"]
STREAMLIT = [sys.executable, "-m", "streamlit", "run", str(ROOT / "app.py"), "--server.port"]


@dataclass(frozen=True)
class App:
    port: int
    folder: Path
    process: subprocess.Popen

    @property
    def url(self) -> str:
        return f"http://127.0.0.1:{self.port}"

    @property
    def home(self) -> Path:
        return self.folder / "home"

    def output(self) -> str:
        return (self.folder / "output.txt").read_text("utf-8", errors="replace")


@contextmanager
def running(command: Sequence[str], folder: Path, port: int = 0, **variables: str) -> Iterator[App]:
    """The app, started in `folder`, which has none of the project's files."""
    port = port or free_port()
    environment = {name: value for name, value in os.environ.items() if not name.startswith("RAG_CHAT_")} | {
        "RAG_CHAT_HOME": str(folder / "home"),
        "RAG_CHAT_CACHE": str(Settings().cache),
        "STREAMLIT_SERVER_HEADLESS": "true",
        **variables,
    }
    with (folder / "output.txt").open("wb") as output:
        process = subprocess.Popen(
            [*command, str(port)], cwd=folder, env=environment, stdin=subprocess.DEVNULL, stdout=output, stderr=output
        )
    app = App(port, folder, process)
    try:
        until(lambda: app.url in app.output() or process.poll() is not None)
        assert process.poll() is None, app.output()
        yield app
    finally:
        process.kill()
        process.wait()


def until(condition: Callable[[], object]) -> None:
    deadline = time.monotonic() + PATIENCE_S
    while not condition():
        assert time.monotonic() < deadline, "The condition never held."
        time.sleep(0.05)


def saved_chat(library, collection, title: str, turns: Sequence[tuple[str, Answer]]) -> str:
    """A chat with these answers, which no model has had to write."""
    chat, store = library.chats.start(collection, title), library.chats._store
    for question, answer in turns:
        turn_id = store.add_turn(chat.id, Turn(0, question, answer, "done"))
        store.save_turn(chat.id, Turn(turn_id, question, answer, "done"))
    return chat.id


def button(within: Page | Locator, name: str) -> Locator:
    """Not one from before a redraw, which stays on the page until that ends."""
    return within.get_by_role("button", name=name, exact=True).and_(within.locator('button:not([data-stale="true"] *)'))


def dialog(page: Page) -> Locator:
    return page.get_by_role("dialog")


def close_dialog(page: Page) -> None:
    button(dialog(page), "Close").click()
    expect(dialog(page)).to_be_hidden()


def question_box(page: Page) -> Locator:
    return page.get_by_test_id("stChatInputTextArea")


def turns(page: Page) -> Locator:
    return page.locator('[class*="st-key-turn-"]')


def enter(field: Locator, text: str) -> None:
    field.fill(text)
    field.press("Enter")


def finished(page: Page, count: int) -> Locator:
    """The latest turn, once there are this many and all have ended."""
    expect(page.locator('[class*="st-key-actions-"]')).to_have_count(count)
    expect(turns(page)).to_have_count(count)
    return turns(page).last


def ask(page: Page, question: str) -> Locator:
    expect(question_box(page)).to_be_visible()
    count = turns(page).count()
    enter(question_box(page), question)
    return finished(page, count + 1)


def choose(page: Page, box: str, option: str) -> None:
    page.get_by_role("combobox", name=box).click()
    page.get_by_role("option", name=option, exact=True).click()


def go_to(page: Page, name: str) -> None:
    page.get_by_role("link", name=name, exact=True).click()
    expect(question_box(page) if name == "Chat" else page.get_by_role("heading", name=name, exact=True)).to_be_visible()


def payloads(files: dict[str, bytes]) -> list[dict]:
    return [{"name": name, "mimeType": "application/octet-stream", "buffer": data} for name, data in files.items()]


def drop(page: Page, files: dict[str, bytes]) -> None:
    page.get_by_test_id("stFileUploaderDropzoneInput").set_input_files(payloads(files))


def downloaded(within: Page | Locator, name: str) -> tuple[str, bytes]:
    link = within.get_by_role("link", name=name, exact=True)
    with link.page.expect_download() as download:
        link.click()
    return download.value.suggested_filename, Path(download.value.path()).read_bytes()
