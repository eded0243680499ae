"""Opening a PDF, and what it says about itself."""

import re

import pypdfium2 as pdfium
import pypdfium2.raw as raw

from rag_chat.core.errors import PasswordError, UnreadableFileError

MAX_PAGES = 10_000  # the longest manuals and filings have a few thousand

# What programs put in the title field when the author gave none.
_NO_TITLE = re.compile(
    r"^\(?(untitled|unspecified|unknown|no title|title|none|anonymous|print|layout|document|dokument|slide|folie"
    r"|book|sheet|(powerpoint )?presentation|sans titre|unbenannt|scan(ned)?)( document| image)?[\W\d]*$"
    r"|^microsoft (word|powerpoint|excel)|\.[a-z]{2,4}x?$|^[\W\d_]*$|^\S*[_\\/\d]\S*$",
    re.IGNORECASE,
)


def open_pdf(data: bytes, password: str | None = None) -> pdfium.PdfDocument:
    try:
        document = pdfium.PdfDocument(data, password=password or None)
    except pdfium.PdfiumError as error:
        if error.err_code == raw.FPDF_ERR_PASSWORD:
            return _open_locked(data, password)
        if error.err_code == raw.FPDF_ERR_SECURITY:
            raise UnreadableFileError(
                "It is protected by a certificate or a rights manager. Save a copy without protection, and add that."
            ) from error
        raise UnreadableFileError(
            "It is damaged, cut short or not a PDF. Download or export it again, and add the new copy."
        ) from error
    if (pages := len(document)) > MAX_PAGES:
        document.close()
        raise UnreadableFileError(f"It has {pages:,} pages, and the limit is {MAX_PAGES:,}. Split it into parts.")
    return document


def _open_locked(data: bytes, password: str | None) -> pdfium.PdfDocument:
    if not password:
        raise PasswordError("It is locked with a password, and none was given. Add it again with its password.")
    try:
        # One password is given for a whole batch, in which some files restrict only editing and need none.
        return open_pdf(data)
    except PasswordError:
        raise PasswordError("It is locked, and the password is wrong. Check the password and add it again.") from None


def title_of(document: pdfium.PdfDocument) -> str:
    try:
        title = " ".join(document.get_metadata_value("Title").split())
    except UnicodeDecodeError:
        return ""
    return "" if _NO_TITLE.search(title) or not title.isprintable() else title


def outline_of(document: pdfium.PdfDocument) -> dict[int, dict[str, int]]:
    """The bookmarks of each page, as titles with their levels."""
    outline: dict[int, dict[str, int]] = {}
    for bookmark in document.get_toc():
        target = bookmark.get_dest()
        index = target.get_index() if target else None
        if index is None:
            continue
        try:
            outline.setdefault(index + 1, {})[bookmark.get_title()] = bookmark.level + 1
        except UnicodeDecodeError:
            continue
    return outline
