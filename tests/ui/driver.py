"""Starts the app as a user would, and does in the browser what many tests need."""

import os
import socket
import subprocess
import sys
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

from playwright.sync_api import Locator, Page, expect
from playwright.sync_api import TimeoutError as PlaywrightTimeoutError

from rag_chat.core.records import Answer, Turn
from rag_chat.core.settings import Settings

ROOT = Path(__file__).parents[2]
PATIENCE_S = int(os.environ.get("PATIENCE_S", 90))  # only a failing test waits this long
CLICK_AGAIN_S = 10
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
def running(command: Sequence[str], folder: Path, **variables: str) -> Iterator[App]:
    """The app, started in `folder`, which has none of the project's files."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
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


def downloaded(control: Locator) -> tuple[str, bytes]:
    """A redraw revokes the button's file, so a click that meets one is repeated."""
    downloads = []
    control.page.once("download", lambda download: downloads.append(download))
    deadline = time.monotonic() + PATIENCE_S
    while not downloads:
        assert time.monotonic() < deadline, "Nothing was downloaded."
        control.click()
        with suppress(PlaywrightTimeoutError):
            if not downloads:
                control.page.wait_for_event("download", timeout=CLICK_AGAIN_S * 1000)
    return downloads[0].suggested_filename, Path(downloads[0].path()).read_bytes()
