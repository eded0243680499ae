"""The panel that shows where a sentence came from."""

from base64 import b64encode
from collections.abc import Sequence

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.errors import NotFoundError, PasswordError, UnreadableFileError
from rag_chat.core.records import Document, Passage, Sentence, Source
from rag_chat.ui import files, session
from rag_chat.ui.markup import alert, highlighted, write


def open_source(collection: Collection, source: Source, sentences: Sequence[Sentence] = ()) -> None:
    session.open_dialog("Source", _show, collection, source, sentences, side=True)


def download_button(collection: Collection, document: Document, key: str) -> None:
    tip = "Download original" if key.startswith("icon-") else None
    files.link("Download original", "original", key, tip, collection=collection.name, id=document.id)


def _show(collection: Collection, source: Source, sentences: Sequence[Sentence]) -> None:
    passage = source.passage
    try:
        document = collection.document(passage.document_id)
    except NotFoundError:
        alert("This document has been removed from the library.", "info")
        return
    write(passage.label, "title")
    for sentence in sentences:
        if sentence.kind == "supported":
            write(f"The highlighted words support: {sentence.text}", "note")
    current = document.version == passage.version
    with st.container(horizontal=True, vertical_alignment="center"):
        download_button(collection, document, "download-source")
        wider = current and st.toggle("Neighbouring text")
    if not passage.version:
        alert("This was found in the file’s bare text, before it had been read in full.", "info")
    elif not current:
        alert(
            f"The file has changed since. This is version {passage.version} as it was quoted, "
            f"and the download is version {document.version}.",
            "warning",
        )
    around = collection.passages(document.id, passage.position - 1, passage.position + 2) if wider else []
    if not wider and (picture := _picture(collection, source)):
        with st.container(key=f"page-at-{_highlight_top(source):.0f}"):  # page.js scrolls there
            alt = f"Page {passage.page or 1}, with the passage marked"
            # Given as bytes, it would get an address that anyone could fetch.
            st.image(f"data:image/png;base64,{b64encode(picture).decode()}", width="stretch", alt=alt)
    _neighbours([other for other in around if other.position < passage.position])
    st.html(highlighted(passage.text, source.spans))
    _neighbours([other for other in around if other.position > passage.position])


def _highlight_top(source: Source) -> float:
    """As a percentage of the page's height."""
    boxes = source.passage.boxes
    marked = [box for box in boxes if any(start < box.end and box.start < end for start, end in source.spans)]
    return max(0, 100 * (marked or boxes)[0].top)


def _picture(collection: Collection, source: Source) -> bytes | None:
    try:
        return collection.page_image(source)
    except PasswordError:
        st.caption("The page cannot be shown, because the file is locked and its password is not kept.")
    except (UnreadableFileError, NotFoundError) as error:
        write(f"The page cannot be shown. {error}", "note")
    return None


def _neighbours(passages: Sequence[Passage]) -> None:
    for passage in passages:
        st.html(f'<div class="rc-neighbour">{highlighted(passage.text)}</div>')
