"""Add, list, read and remove documents."""

from functools import partial
from html import escape

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.records import Document
from rag_chat.core.text import plural
from rag_chat.library import DEFAULT_COLLECTION
from rag_chat.ui import downloads, session, sharing, source_panel, uploads, welcome
from rag_chat.ui.markup import alert, block, highlighted, label, write
from rag_chat.ui.paging import page_of


def show() -> None:
    collection = session.collection()
    st.title("Documents")
    if session.library().settings.has_sign_in:
        sharing.summary(collection)
    if can_edit := collection.access.allows("editor"):
        _ways_to_add(collection)
    uploads.progress(collection)
    downloads.show()
    if documents := collection.documents():  # after the progress, so that a file is always in one or the other
        _list(collection, documents, can_edit)
    can_delete = collection.name != DEFAULT_COLLECTION and collection.access.allows("owner")
    if can_delete and st.button("Delete this collection", type="tertiary"):
        chats = "everyone’s chats in it" if collection.shares() else "its chats"
        question = f"Delete “{collection.name}”, with its {plural(len(documents), 'document')} and {chats}?"
        session.open_dialog("Delete this collection", session.confirm, question, "Delete", partial(_delete, collection))


def _ways_to_add(collection: Collection) -> None:
    ways = {"Files": welcome.offer_documents if collection.is_empty() else uploads.drop_zone, "Web page": _add_url}
    if collection.access.allows("owner", admin=True):
        ways["Folder"] = _folders
    for tab, way in zip(st.tabs(list(ways)), ways.values(), strict=True):
        with tab:
            way(collection)


def _entry(name: str, placeholder: str, action: str) -> str:
    with st.form(name, border=False, clear_on_submit=True), st.container(horizontal=True, vertical_alignment="bottom"):
        text = st.text_input(name, placeholder=placeholder)
        return text.strip().strip('"') if st.form_submit_button(action) else ""  # Windows copies paths in quotes


def _add_url(collection: Collection) -> None:
    if url := _entry("Address", "https://", "Add page"):
        with session.errors_shown(), st.spinner("Fetching the page"):
            session.library().allowance.count_request()
            collection.queue(url if "://" in url else f"https://{url}")


def _folders(collection: Collection) -> None:
    if folder := _entry(f"Folder on {session.place()}", "Its full path", "Keep in sync"):
        with session.errors_shown(), st.spinner("Looking through the folder"):
            collection.sync(folder)
            collection.follow(folder)
            st.rerun()
    st.caption("While the app runs, files that you add, change, rename or delete there are followed here.")
    if folders := collection.folders():
        _watch_folders(session.background().folder_changes)
    for folder in folders:
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            write(folder)
            st.button("Stop syncing", key=f"unfollow-{folder}", on_click=collection.follow, args=(folder, False))
        if error := session.background().folder_errors.get(folder):
            alert(error, "warning")


@st.fragment(run_every=1)
def _watch_folders(changes: int) -> None:
    if session.background().folder_changes != changes:
        st.rerun()


def _list(collection: Collection, documents: list[Document], can_edit: bool) -> None:
    with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
        st.subheader(plural(len(documents), "document"), anchor=False, width="content")
        words = st.text_input(
            "Filter", placeholder="Filter by name", label_visibility="collapsed", live=True, width=240
        )
    rows = st.container(gap=None)
    matching = [document for document in documents if words.strip().casefold() in document.name.casefold()]
    if not matching:
        st.caption("No document has that in its name.")
    for document in page_of(matching, words):
        with rows.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"row-{document.id}"):
            _row(collection, document, can_edit)


def _row(collection: Collection, document: Document, can_edit: bool) -> None:
    details = f"{document.describe()}, added {uploads.added(document)}"
    details += f", from {document.path}" if document.path else ""
    notes = "".join(block(escape(note), "warning") for note in document.notes)
    st.html(block(escape(document.name), "name") + block(escape(details), "note") + notes)
    key, name = document.id, label(document.name)
    if st.button(
        f"View {name} as read",
        key=f"icon-view-{key}",
        icon=":material/visibility:",
        type="tertiary",
        help="View as read",
    ):
        session.open_dialog("As it was read", _as_read, collection, document, side=True)
    source_panel.download_button(collection, document, f"icon-download-{key}")
    if can_edit and st.button(
        f"Remove {name}", key=f"icon-remove-{key}", icon=":material/delete:", type="tertiary", help="Remove"
    ):
        question = (
            f"Erase {document.name} from the library? Your own file is not touched. "
            "Answers in saved chats stay, without their passages."
        )
        session.open_dialog(
            "Remove this document", session.confirm, question, "Remove", partial(collection.remove, key, wait=False)
        )


def _as_read(collection: Collection, document: Document) -> None:
    write(document.name, "title")
    if document.path:
        write(document.path, "note")
    for note in document.notes:
        alert(note, "warning")
    positions = page_of(range(document.passages), document.id)
    passages = collection.passages(document.id, positions[0], positions[-1] + 1)
    st.html("".join(block(escape(passage.location), "note") + highlighted(passage.text) for passage in passages))


def _delete(collection: Collection) -> None:
    session.open_collection(DEFAULT_COLLECTION)
    session.library().delete_collection(collection.name)
