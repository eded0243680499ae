"""A long PDF's bare text, which can be searched while its layout is being worked out."""

from contextlib import closing, suppress

import pypdfium2 as pdfium

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.reading.pdf.document import open_pdf, title_of
from rag_chat.reading.pdf.garbage import is_garbage, is_unmapped
from rag_chat.reading.pdf.right_to_left import RIGHT_TO_LEFT
from rag_chat.reading.pdf.spelling import clean

MIN_PAGES = 60  # a shorter one is read in a moment
NOTE = "It is still being read. Until then only its bare text is searched, without tables, scans or page images."


def skim_pdf(file: File) -> Reading | None:
    blocks = []
    with open_pdf(file.data, file.password) as document:
        if (total := len(document)) < MIN_PAGES:
            return None
        for number in range(1, total + 1):
            with suppress(pdfium.PdfiumError), closing(document[number - 1]) as page:
                text = " ".join(page.get_textpage().get_text_range().replace("\ufffe", "").split())
                if not (is_unmapped(text) or is_garbage(text) or RIGHT_TO_LEFT.search(text)):
                    blocks.append(Block(clean(text), page=number))
            file.report(0, total)
        return Reading(tuple(blocks), title_of(document), total, (NOTE,))
