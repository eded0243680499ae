"""What the commands share: options, output and progress. Results go to standard output, the rest to standard error."""

import json
import re
import sys
from collections.abc import Callable, Iterator
from concurrent.futures import Future, wait
from contextlib import contextmanager
from threading import Thread
from typing import TYPE_CHECKING, Annotated

import typer

if TYPE_CHECKING:
    from rag_chat.library import Library

CollectionName = Annotated[str, typer.Option("--collection", help="The collection to use.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print JSON.")]

_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f]")  # a document must not be able to drive the terminal


def open_library() -> "Library":
    from rag_chat.library import Library, switch_off_tracing  # slow to import, and --help does not need it

    switch_off_tracing()
    return Library()


def show(text: str = "", end: str = "\n") -> None:
    print(_CONTROL.sub("", text), end=end, flush=True)


def show_json(value: object) -> None:
    print(json.dumps(value, default=str), flush=True)


def tell(message: str) -> None:
    print(_CONTROL.sub("", message), file=sys.stderr, flush=True)


@contextmanager
def status_line() -> Iterator[Callable[[str], None]]:
    """A line of progress that a terminal shows and a log is spared."""
    from rich.console import Console
    from rich.text import Text

    with Console(stderr=True).status("") as status:
        yield lambda message: status.update(Text(message))


def load_models(library: "Library", load: Callable[[], object]) -> None:
    """Run `load`, and meanwhile report the downloads that it starts."""
    done: Future[object] = Future()

    def run() -> None:
        try:
            done.set_result(load())
        except Exception as error:  # noqa: BLE001 - raised again below
            done.set_exception(error)

    Thread(target=run, daemon=True).start()  # a daemon, so that Ctrl+C does not wait for a download
    announced = set()
    with status_line() as report:
        while not wait([done], timeout=0.2).done:
            for download in library.models.store.active():
                if download.model not in announced:
                    announced.add(download.model)
                    tell(f"Downloading {download.model.name} ({download.model.megabytes} MB), this once.")
                report(f"{download.model.name}: {download.describe()}")
    done.result()
