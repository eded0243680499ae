"""Time and peak memory of `rag-chat add` and `rag-chat remove` for each format, at a usual size and ten times that.

    python benchmarks/formats.py [--usual] [FORMAT ...]

Each file goes into an empty library. Times are those of the whole command, from starting Python until every passage
has its vector, so the first row, a file of one line, shows what every row pays. Memory is the sum over the command
and its reader process, sampled 50 times a second. Embedding takes most of the time, which therefore follows the
number of passages: a sheet with three times the columns takes about three times as long.
"""

import argparse
import csv
import json
import os
import random
import sys
import textwrap
import time
from collections.abc import Callable, Iterator, Mapping
from contextlib import suppress
from email.message import EmailMessage
from io import BytesIO, StringIO
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from typing import NamedTuple
from zipfile import ZIP_DEFLATED, ZipFile

import psutil

WORDS = (
    *("the", "a", "of", "for", "each", "every", "tenant", "invoice", "valve", "harbour", "report", "budget", "garden"),
    *("engine", "contract", "survey", "checks", "covers", "replaces", "follows", "records", "annual", "northern"),
)
COLUMNS = ("Order", "Item", "Price")
PARAGRAPHS_A_PAGE = 6
RAG_CHAT = (sys.executable, "-m", "rag_chat")
SAMPLE_S = 0.02


def pages(count: int, seed: int = 0) -> Iterator[tuple[str, list[str]]]:
    """A heading and about 350 words for each page. Members of one file differ in seed, as copies are embedded once."""
    choose = random.Random(seed).choices
    for number in range(1, count + 1):
        sentences = (
            [" ".join(choose(WORDS, k=12)).capitalize() + "." for _ in range(5)] for _ in range(PARAGRAPHS_A_PAGE)
        )
        yield f"Section {number}", [" ".join(paragraph) for paragraph in sentences]


def rows(count: int) -> Iterator[tuple[object, ...]]:
    chance = random.Random(0)
    for number in range(1, count + 1):
        yield number, chance.choice(WORDS), chance.randint(100, 99999) / 100


def zipped(members: Mapping[str, str | bytes]) -> bytes:
    with ZipFile(buffer := BytesIO(), "w", ZIP_DEFLATED) as archive:
        for name, content in members.items():
            archive.writestr(name, content)
    return buffer.getvalue()


def _marked_up(count: int, heading: str, paragraph: str, seed: int = 0) -> str:
    return "".join(heading % title + "".join(paragraph % text for text in texts) for title, texts in pages(count, seed))


def build_text(count: int) -> bytes:
    return _marked_up(count, "%s\n\n", "%s\n\n").encode()


def build_markdown(count: int, seed: int = 0) -> bytes:
    return _marked_up(count, "## %s\n\n", "**Note.** %s\n\n", seed).encode()


def build_html(count: int, seed: int = 0) -> bytes:
    return f"<html><body>{_marked_up(count, '<h2>%s</h2>', '<p>%s</p>', seed)}</body></html>".encode()


def build_rtf(count: int) -> bytes:
    return ("{\\rtf1\\ansi " + _marked_up(count, "{\\b %s}\\par\n", "%s\\par\n") + "}").encode()


def build_odt(count: int) -> bytes:
    spaces = " ".join(f'xmlns:{name}="urn:oasis:names:tc:opendocument:xmlns:{name}:1.0"' for name in ("office", "text"))
    body = f"<office:body><office:text>{_marked_up(count, '<text:h>%s</text:h>', '<text:p>%s</text:p>')}</office:text>"
    return zipped({"content.xml": f"<office:document-content {spaces}>{body}</office:body></office:document-content>"})


def build_epub(count: int) -> bytes:
    chapters = range(max(1, count // 10))
    items = "".join(f'<item id="c{n}" href="{n}.html" media-type="application/xhtml+xml"/>' for n in chapters)
    spine = "".join(f'<itemref idref="c{n}"/>' for n in chapters)
    index = {
        "META-INF/container.xml": '<container><rootfile full-path="book.opf"/></container>',
        "book.opf": f"<package><manifest>{items}</manifest><spine>{spine}</spine></package>",
    }
    return zipped({**index, **{f"{n}.html": build_html(10, n) for n in chapters}})


def build_pdf(count: int) -> bytes:
    from fpdf import FPDF

    pdf = FPDF()
    for title, texts in pages(count):
        pdf.add_page()
        pdf.set_font("Helvetica", "B", 16)
        pdf.text(20, 25, title)
        pdf.set_font("Helvetica", size=11)
        for index, text in enumerate(texts):
            for line, words in enumerate(textwrap.wrap(text, 90)):
                pdf.text(20, 40 + index * 38 + line * 5.5, words)
    return bytes(pdf.output())


def build_scan(count: int) -> bytes:
    import pypdfium2

    first, *rest = (
        page.render(scale=150 / 72, grayscale=True).to_pil() for page in pypdfium2.PdfDocument(build_pdf(count))
    )
    first.save(buffer := BytesIO(), "PDF", save_all=True, append_images=rest, resolution=150)
    return buffer.getvalue()


def build_docx(count: int) -> bytes:
    import docx

    document = docx.Document()
    end = document.add_paragraph()  # inserting before a paragraph is linear, and appending is not
    for title, texts in pages(count):
        end.insert_paragraph_before(title, "Heading 1")
        for text in texts:
            end.insert_paragraph_before(text)
    document.save(buffer := BytesIO())
    return buffer.getvalue()


def build_pptx(count: int) -> bytes:
    import pptx

    deck = pptx.Presentation()
    for title, texts in pages(count):
        slide = deck.slides.add_slide(deck.slide_layouts[1])
        slide.shapes.title.text, slide.placeholders[1].text = title, texts[0]
    deck.save(buffer := BytesIO())
    return buffer.getvalue()


def build_xlsx(count: int) -> bytes:
    import xlsxwriter

    with xlsxwriter.Workbook(buffer := BytesIO()) as workbook:
        sheet = workbook.add_worksheet("Orders")
        for index, row in enumerate((COLUMNS, *rows(count))):
            sheet.write_row(index, 0, row)
    return buffer.getvalue()


def build_csv(count: int) -> bytes:
    csv.writer(buffer := StringIO()).writerows((COLUMNS, *rows(count)))
    return buffer.getvalue().encode()


def build_json(count: int) -> bytes:
    return json.dumps([dict(zip(COLUMNS, row, strict=True)) for row in rows(count)]).encode()


def build_eml(count: int) -> bytes:
    message = EmailMessage()
    message["Subject"] = "Reports"
    message.set_content("The reports are attached.")
    for number in range(count):
        message.add_attachment(build_html(10, number), "text", "html", filename=f"report-{number}.html")
    return message.as_bytes()


def build_zip(count: int) -> bytes:
    return zipped({f"notes/{number}.md": build_markdown(1, number) for number in range(count)})


class Case(NamedTuple):
    suffix: str
    build: Callable[[int], bytes]
    usual: int
    unit: str


CASES = {
    "PDF": Case(".pdf", build_pdf, 100, "pages"),
    "Scan": Case(".pdf", build_scan, 1, "pages"),
    "Word": Case(".docx", build_docx, 10, "pages"),
    "PowerPoint": Case(".pptx", build_pptx, 20, "slides"),
    "Excel": Case(".xlsx", build_xlsx, 10_000, "rows of 3 cells"),
    "CSV": Case(".csv", build_csv, 1000, "rows of 3 cells"),
    "JSON": Case(".json", build_json, 1000, "records"),
    "OpenDocument": Case(".odt", build_odt, 10, "pages"),
    "RTF": Case(".rtf", build_rtf, 10, "pages"),
    "HTML": Case(".html", build_html, 10, "pages"),
    "EPUB": Case(".epub", build_epub, 10, "pages"),
    "Markdown": Case(".md", build_markdown, 10, "pages"),
    "Text": Case(".txt", build_text, 10, "pages"),
    "E-mail": Case(".eml", build_eml, 1, "attachments"),
    "ZIP": Case(".zip", build_zip, 10, "files"),
}


def measure(home: Path, *arguments: str | Path) -> tuple[float, float]:
    """The seconds and the peak megabytes of one command."""
    start, peak = time.perf_counter(), 0
    with TemporaryFile() as messages:
        command = [*RAG_CHAT, *arguments]
        process = psutil.Popen(command, env=os.environ | {"RAG_CHAT_HOME": str(home)}, stdout=messages, stderr=messages)
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, sum(part.memory_info().rss for part in [process, *process.children(recursive=True)]))
            time.sleep(SAMPLE_S)
        if process.returncode:
            messages.seek(0)
            sys.exit(messages.read().decode())
    return time.perf_counter() - start, peak / 1e6


def add_and_remove(suffix: str, data: bytes) -> str:
    from rag_chat.library import Library

    with TemporaryDirectory() as folder:
        home, path = Path(folder, "home"), Path(folder, f"file{suffix}")
        path.write_bytes(data)
        added = measure(home, "add", path)
        with Library(home) as library:
            passages = library.collection().document(path.name).passages
        removed = measure(home, "remove", path.name)
    return "{:.2f} | {:,} | {:.1f} | {:.0f} | {:.1f} | {:.0f}".format(len(data) / 1e6, passages, *added, *removed)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("formats", nargs="*", metavar="FORMAT", help=", ".join(CASES))
    parser.add_argument("--usual", action="store_true", help="leave out the large files")
    options = parser.parse_args()
    if unknown := set(options.formats) - set(CASES):
        parser.error(f"unknown: {', '.join(sorted(unknown))}. The formats are {', '.join(CASES)}.")
    add_and_remove(".txt", b"One line.")  # so that no row pays for downloading the embedder
    print("| format | size | file, MB | passages | add, s | add, MB | remove, s | remove, MB |")
    print("|---|---|--:|--:|--:|--:|--:|--:|")
    print(f"| Text | lines: 1 | {add_and_remove('.txt', b'One line.')} |", flush=True)
    for name in options.formats or CASES:
        case = CASES[name]
        for count in [case.usual] if options.usual else [case.usual, case.usual * 10]:
            print(f"| {name} | {case.unit}: {count:,} | {add_and_remove(case.suffix, case.build(count))} |", flush=True)


if __name__ == "__main__":
    main()
