"""ZIP files of XML parts, which is what Office, OpenDocument and EPUB files are."""

import posixpath
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from io import BytesIO
from urllib.parse import unquote
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from lxml import etree

from rag_chat.core.blocks import File
from rag_chat.core.errors import PasswordError, UnreadableFileError
from rag_chat.reading.limits import MAX_EXPANDED_BYTES, MAX_XML_BYTES, MAX_XML_TAGS, size_text

Element = etree._Element

# What zipfile raises for cut or altered bytes.
ZIP_ERRORS = (BadZipFile, zlib.error, EOFError, OSError, ValueError, RuntimeError)


def damaged(kind: str) -> UnreadableFileError:
    return UnreadableFileError(
        f"It is damaged, or is not really {kind}. Open it in the program that made it, and save a new copy."
    )


def wrong_password(file: File) -> PasswordError:
    if file.password:
        return PasswordError("The password is wrong. Check it, and add the file again.")
    return PasswordError("It is locked. Add it again with its password.")


def unpack(archive: ZipFile, member: ZipInfo, password: bytes | None = None) -> bytes:
    """A member's bytes, never more than the size that it declares."""
    if member.compress_type not in (ZIP_STORED, ZIP_DEFLATED):  # zipfile cannot bound what the others expand to
        raise UnreadableFileError("It is packed in an unusual way. Unpack it first, and add the files.")
    with archive.open(member, pwd=password) as stream:
        return stream.read(member.file_size + 1)


def local_name(element: Element) -> str:
    return str(element.tag).rpartition("}")[2]


def attribute(element: Element | None, name: str, default: str = "") -> str:
    """An attribute in whichever namespace, since those differ between versions of a format."""
    if element is None:
        return default
    return next((value for key, value in element.items() if key.rpartition("}")[2] == name), default)


def integer(element: Element | None, name: str, default: int = 1) -> int:
    value = attribute(element, name)
    return int(value) if value.isdecimal() else default


class Package:
    def __init__(self, data: bytes, kind: str) -> None:
        self.kind = kind
        self._tags = 0
        with self._checked():
            self._archive = ZipFile(BytesIO(data))
        self._parts = {part.filename.replace("\\", "/").lower(): part for part in self._archive.infolist()}
        if sum(part.file_size for part in self._archive.infolist()) > MAX_EXPANDED_BYTES:
            raise _too_large(f"more than {size_text(MAX_EXPANDED_BYTES)}")

    def __contains__(self, name: str) -> bool:
        return name.lower() in self._parts

    def read(self, name: str) -> bytes:
        part = self._part(name)
        if part.file_size > MAX_XML_BYTES:
            raise _too_large(f"more than {size_text(MAX_XML_BYTES)} of text")
        with self._checked():
            data = unpack(self._archive, part)
        self._tags += data.count(b"<")
        if self._tags > MAX_XML_TAGS:
            raise _too_large(f"more than {MAX_XML_TAGS:,} XML tags")
        return data

    def xml(self, name: str) -> Element:
        parser = etree.XMLParser(resolve_entities=False, no_network=True, remove_comments=True, remove_pis=True)
        with self._checked():
            return etree.fromstring(self.read(name), parser)

    def stream(self, name: str, tag: str) -> Iterator[Element]:
        """The elements with a tag, each forgotten after its turn, for parts that are too large to hold."""
        with self._checked(), self._archive.open(self._part(name)) as stream:
            for _, element in etree.iterparse(stream, tag=tag, resolve_entities=False, no_network=True):
                yield element
                element.clear()
                if (previous := element.getprevious()) is not None and (parent := element.getparent()) is not None:
                    parent.remove(previous)

    def related(self, name: str, kind: str) -> dict[str, str]:
        """The parts of one kind that an Office part refers to, by relationship id. The package itself is named ""."""
        folder, base = posixpath.split(name)
        listing = posixpath.join(folder, "_rels", f"{base}.rels")
        if listing not in self:
            return {}
        links = (link for link in self.xml(listing) if link.get("Type", "").endswith(f"/{kind}"))
        targets = {link.get("Id", ""): resolve(name, link.get("Target", "")) for link in links}
        return {key: target for key, target in targets.items() if target in self}

    def related_xml(self, name: str, kind: str) -> list[Element]:
        return [self.xml(part) for part in self.related(name, kind).values()]

    def main_part(self) -> str:
        for name in self.related("", "officeDocument").values():
            return name
        raise damaged(self.kind)

    def _part(self, name: str) -> ZipInfo:
        if name not in self:
            raise damaged(self.kind)
        return self._parts[name.lower()]

    @contextmanager
    def _checked(self) -> Iterator[None]:
        try:
            yield
        except (*ZIP_ERRORS, etree.XMLSyntaxError) as error:
            raise damaged(self.kind) from error


def resolve(source: str, target: str) -> str:
    """The part that a link in another part points to."""
    return posixpath.normpath(posixpath.join("/", posixpath.dirname(source), unquote(target))).lstrip("/")


def _too_large(amount: str) -> UnreadableFileError:
    return UnreadableFileError(f"It unpacks to {amount}, which is the limit. Split it into smaller files.")
