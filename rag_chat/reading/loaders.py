"""The output of a LangChain document loader, such as langchain-community's, as files to add."""

import json
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from hashlib import sha256
from typing import TYPE_CHECKING, Protocol

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.formats import LOADER_MARK
from rag_chat.reading.text import text_blocks
from rag_chat.reading.web import without_login

if TYPE_CHECKING:
    from langchain_core.documents import Document


class Loader(Protocol):
    def load(self) -> Iterable["Document"]: ...


def loader_files(loader: Loader) -> Iterator[tuple[str, File]]:
    """One file for each source, with the source as its identity. Text with no source is known by its content."""
    sources: dict[str, list[Mapping[str, object]]] = defaultdict(list)
    for document in loader.load():
        if document.page_content.strip():
            metadata = document.metadata
            part = {"text": document.page_content, "page": _page(metadata), "title": str(metadata.get("title") or "")}
            sources[without_login(str(metadata.get("source") or ""))].append(part)
    for source, parts in sources.items():
        data = LOADER_MARK + json.dumps(parts, ensure_ascii=False, indent=1).encode(errors="replace")
        name = source.replace("\\", "/").rstrip("/").rpartition("/")[2] or type(loader).__name__
        yield source or f"{name}:{sha256(data).hexdigest()}", File(name, data)


def read_loaded(file: File) -> Reading:
    try:
        parts = json.loads(file.data.removeprefix(LOADER_MARK))
        blocks = (
            Block(block.text, block.kind, block.level, part["page"])
            for part in parts
            for block in text_blocks(part["text"].replace("\r\n", "\n"))
        )
        return Reading(tuple(blocks), parts[0]["title"])
    except (ValueError, LookupError, TypeError, AttributeError) as error:
        raise UnreadableFileError("It is not a loader's output. Run the loader again.") from error


def _page(metadata: Mapping[str, object]) -> int | None:
    """The PDF loaders count "page" from 0, and the Unstructured ones count "page_number" from 1."""
    if isinstance(page := metadata.get("page_number"), int):
        return page
    return page + 1 if isinstance(page := metadata.get("page"), int) else None
