"""Times each feature through the Python API, the command line and the browser, on a small library and a large one.

    python -m benchmarks.speed LONG.pdf

The small library is the samples, and the large one has the PDF too. Times are seconds. A command's time includes
starting Python and loading its models.
"""

import cProfile
import pstats
import shutil
import statistics
import sys
import time
from collections import defaultdict
from contextlib import contextmanager
from pathlib import Path
from tempfile import TemporaryDirectory

from playwright.sync_api import expect, sync_playwright

from benchmarks.formats import measure
from rag_chat import Library
from rag_chat.ui.resources import DATA
from tests.ui import driver

QUESTIONS = (
    "When do quiet hours run?",
    "How much is the deposit for a two-bedroom flat?",
    "Why should I not descale with vinegar?",
    "How long does the warranty last?",
    "Can I keep a cat?",
    "When is the plant sale?",
    "Who won the 1998 World Cup?",
)
CSV = b"Item,Cost\n" + b"".join(b"Part %d,%d\n" % (number, number % 90) for number in range(1000))

times = defaultdict(list)


@contextmanager
def timed(name):
    start = time.perf_counter()
    yield
    times[name].append(f"{time.perf_counter() - start:.2f}")


def usual_seconds(collection):
    return statistics.median(collection.ask(question).seconds.total for question in QUESTIONS)


def own_share(collection):
    """Of a turn's time, in this project's own functions. The profiler slows those most, so it is an upper bound."""
    with cProfile.Profile() as profile:
        usual_seconds(collection)
    spent = [(Path(place).parts, own) for (place, _, _), (_, _, own, *_) in pstats.Stats(profile).stats.items()]
    return sum(own for parts, own in spent if "rag_chat" in parts) / sum(own for _, own in spent)


def api(home, pdf):
    with Library(home) as library:
        collection = library.collection()
        collection.add(DATA / "samples")
        collection.load_models()
        added = pdf or DATA / "samples" / "tenant-handbook.pdf"
        with timed("API: from upload until it can be searched"):
            job = collection.upload("added.pdf", added.read_bytes())
            driver.until(lambda: collection.holds("added.pdf"))
        times["API: a question while it is read"].append(f"{usual_seconds(collection):.2f}")
        while collection.backlog().files:
            time.sleep(0.1)
        times["API: a question while it is embedded"].append(f"{usual_seconds(collection):.2f}")
        collection.finish([job, collection.upload("parts.csv", CSV)])
        times["API: a question"].append(f"{usual_seconds(collection):.2f}")
        times["API: our own code's share of it"].append(f"{own_share(collection):.1%}")
        first = collection.ask(QUESTIONS[1])
        actions = {
            "search": lambda: collection.search(QUESTIONS[0]),
            "a follow-up": lambda: collection.ask("and for a studio?", first.as_history(QUESTIONS[1])),
            "a sum over 1,000 rows": lambda: collection.ask("What is the total cost in parts.csv?"),
            "a summary": lambda: collection.ask("Summarise added.pdf"),
            "a page's image": lambda: collection.page_image(first.sources[0]),
            "mark a source": lambda: collection.learning.mark(QUESTIONS[1], first, first.sources[0], True),
            "list": collection.documents,
            "check": library.check,
            "back up": lambda: library.backup(home.with_name("backup.zip")),
            "remove a file": lambda: collection.remove("parts.csv"),
        }
        for name, action in actions.items():
            with timed(f"API: {name}"):
                action()


def commands(home):
    (note := home.with_name("note.txt")).write_text("The boiler is serviced in May.")
    for command in (["--help"], ["list"], ["add", note], ["search", "boiler"], ["ask", QUESTIONS[1]], ["remove", note]):
        seconds, megabytes = measure(home, *command)
        times[f"command: {command[0]}"].append(f"{seconds:.2f} ({megabytes:,.0f} MB)")


def browser(folder):
    expect.set_options(timeout=driver.PATIENCE_S * 1000)
    with sync_playwright() as playwright:
        page = playwright.chromium.launch(executable_path=shutil.which("chromium"), args=["--disable-gpu"]).new_page()
        start = time.perf_counter()
        with driver.running(driver.RAG_CHAT, folder) as app:
            page.goto(app.url)
            driver.question_box(page).wait_for()
            times["browser: from a cold start to the page"].append(f"{time.perf_counter() - start:.2f}")
            driver.ask(page, QUESTIONS[0])
            times["browser: and to the first answer"].append(f"{time.perf_counter() - start:.2f}")
            with timed("browser: then a written one, while its model loads"):
                turn = driver.ask(page, QUESTIONS[1])
            with timed("browser: open its source"):
                turn.locator(".rc-marker").first.click()
                driver.dialog(page).get_by_role("img", name="Page").wait_for()
            driver.close_dialog(page)
            with timed("browser: reload"):
                page.reload()
                driver.finished(page, 2)
            for name in ("Documents", "Feedback", "Settings"):
                with timed(f"browser: {name}"):
                    driver.go_to(page, name)


if __name__ == "__main__":
    for pdf in (None, Path(sys.argv[1])):
        with TemporaryDirectory() as scratch:
            api(Path(scratch, "home"), pdf)
            commands(Path(scratch, "home"))
            browser(Path(scratch))
    print("| seconds | small | large |\n|---|--:|--:|")
    print("\n".join(f"| {name} | {' | '.join(figures)} |" for name, figures in times.items()))
