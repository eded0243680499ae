"""Reading a PDF, page by page."""

from contextlib import closing

from rag_chat.core.blocks import File, Reading
from rag_chat.reading.pdf.characters import Characters
from rag_chat.reading.pdf.document import open_pdf, outline_of, title_of
from rag_chat.reading.pdf.layout import lay_out
from rag_chat.reading.pdf.text_layer import read_text_layer


def read_pdf(file: File) -> Reading:
    with open_pdf(file.data, file.password) as document:
        pages = []
        for index in range(len(document)):
            with closing(document[index]) as page:
                pages.append(read_text_layer(Characters(page), index + 1))
            file.report(index + 1, len(document))
        return Reading(lay_out(pages, outline_of(document)), title_of(document), len(document))
