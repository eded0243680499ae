"""EPUB books."""

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.html import html_blocks
from rag_chat.reading.package import Package, attribute, resolve
from rag_chat.reading.text import decode, tidy


def read_epub(file: File) -> Reading:
    package = Package(file.data, "an EPUB book")
    index = attribute(package.xml("META-INF/container.xml").find(".//{*}rootfile"), "full-path")
    book = package.xml(index)
    pages = {
        item.get("id"): resolve(index, item.get("href", ""))
        for item in book.iterfind("{*}manifest/{*}item")
        if "html" in item.get("media-type", "")
    }
    chapters = [pages[key] for item in book.iterfind("{*}spine/{*}itemref") if (key := item.get("idref")) in pages]
    if _encrypted(package) & set(chapters):
        raise UnreadableFileError("It is protected against copying (DRM). Add a copy that is not.")
    blocks: list[Block] = []
    notes = []
    for number, chapter in enumerate(chapters, 1):
        if chapter in package:
            blocks += html_blocks(decode(package.read(chapter)))
        else:
            notes.append(f"The book lacks its part {chapter}.")
        file.report(number, len(chapters))
    return Reading(tuple(blocks), tidy(book.findtext("{*}metadata//{*}title", "")), notes=tuple(notes))


def _encrypted(package: Package) -> set[str]:
    """Books without DRM have this list too, for their fonts."""
    if "META-INF/encryption.xml" not in package:
        return set()
    references = package.xml("META-INF/encryption.xml").iter("{*}CipherReference")
    return {resolve("", reference.get("URI", "")) for reference in references}
