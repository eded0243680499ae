"""PDF files: from the words printed on each page to headings, paragraphs and table rows."""

from rag_chat.reading.pdf.reader import read_pdf

__all__ = ["read_pdf"]
