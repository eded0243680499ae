"""Reading a PDF, page by page."""

from contextlib import closing

import pypdfium2 as pdfium

from rag_chat.core.blocks import File, Reading
from rag_chat.reading.pdf.annotations import remarks_on
from rag_chat.reading.pdf.characters import Characters
from rag_chat.reading.pdf.document import open_pdf, outline_of, title_of
from rag_chat.reading.pdf.gaps import Gap, Gaps
from rag_chat.reading.pdf.graphics import Graphics
from rag_chat.reading.pdf.layout import lay_out
from rag_chat.reading.pdf.page import Page
from rag_chat.reading.pdf.scans import Scanner
from rag_chat.reading.pdf.text_layer import read_text_layer


def read_pdf(file: File) -> Reading:
    gaps = Gaps()
    scanner = Scanner(gaps)
    pages = []
    with open_pdf(file.data, file.password) as document:
        document.init_forms()
        total = len(document)
        for number in range(1, total + 1):
            try:
                with closing(document[number - 1]) as source:
                    pages.append(_read_page(source, number, scanner))
            except pdfium.PdfiumError:
                gaps.add(Gap.DAMAGED, number)
            file.report(number, total)
        blocks = lay_out(pages, outline_of(document))
        return Reading(blocks, title_of(document), total, gaps.notes(anything_read=bool(blocks)))


def _read_page(source: pdfium.PdfPage, number: int, scanner: Scanner) -> Page:
    page = scanner.complete(source, read_text_layer(Characters(source), number, Graphics(source)))
    page.remarks += remarks_on(source, page)
    return page
