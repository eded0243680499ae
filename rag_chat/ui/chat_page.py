"""The chat. Answers are written by the library in the background, and this page only shows what has been saved."""

import re
from collections.abc import Sequence
from functools import partial

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rag_chat.collection import Collection
from rag_chat.conversation.turn import MAX_QUESTION_CHARS, checked_question
from rag_chat.core.records import Chat
from rag_chat.core.text import plural
from rag_chat.ui import downloads, session, turn_view, uploads, welcome
from rag_chat.ui.markup import label, write

TURNS_SHOWN = 10  # so that a long chat redraws as quickly as a short one


def show() -> None:
    collection, chat = session.collection(), session.chat()
    chats = session.library().chats
    shown = st.session_state.get("turns_shown", TURNS_SHOWN)
    turns = chats.turns(chat.id, shown + 1) if chat else []
    running = any(turn.state == "running" for turn in turns)

    with st.bottom:
        _controls(collection, chat, running)
    # Outside st.bottom it lands in the same place, and also keeps the page scrolled to the latest answer.
    entry = st.chat_input(
        "Ask about your documents", key="question", accept_file="multiple", max_chars=MAX_QUESTION_CHARS
    )
    if entry:
        with session.errors_shown():
            _send(collection, chat, entry.text, entry.files)

    if chat is None:
        if suggestion := welcome.show(collection):
            _send(collection, None, suggestion, [])
        return
    _header(chat)
    if turns[shown:] and st.button("Show earlier messages", type="tertiary", icon=":material/expand_less:"):
        st.session_state["turns_shown"] = shown + 2 * TURNS_SHOWN
        st.rerun()
    for turn in turns[-shown:]:
        if turn.state == "running":
            _live(collection, chat, turn.id)
        else:
            turn_view.show(collection, chat, turn)
    downloads.show()
    uploads.progress(collection, announce=not running)


@st.fragment(run_every=0.2)
def _live(collection: Collection, chat: Chat, turn_id: int) -> None:
    turn = session.library().chats.turn(chat.id, turn_id)
    if turn is None or turn.state != "running":
        st.rerun()
    turn_view.show(collection, chat, turn)


def _send(collection: Collection, chat: Chat | None, text: str, files: Sequence[UploadedFile]) -> None:
    chats = session.library().chats
    job_ids = [collection.upload(file.name, file.getvalue()) for file in files]
    if text.strip() or not files:
        question = checked_question(text)
        if chat is None:
            chat = chats.start(collection, question, st.session_state.get("scope", ()))
            session.open_chat(chat)
        chats.ask(chat.id, question, attached=job_ids)
    st.rerun()


def _controls(collection: Collection, chat: Chat | None, running: bool) -> None:
    scope = chat.scope if chat else st.session_state.get("scope", ())
    with st.container(horizontal=True, vertical_alignment="center", key="controls"):
        searching = f"Only {plural(len(scope), 'file')}" if scope else "All documents"
        if st.button(searching, key="scope-button", type="tertiary", icon=":material/filter_list:"):
            session.open_dialog("Limit this chat to files", _choose_files, collection, chat, scope)
        if destination := session.library().models.destination:
            st.badge(label(f"Passages are sent to {destination}"), icon=":material/cloud_upload:", color="orange")
        if chat and running:
            st.space("stretch")
            st.button(
                "Stop", key="stop", icon=":material/stop:", on_click=session.library().chats.stop, args=(chat.id,)
            )


def _choose_files(collection: Collection, chat: Chat | None, scope: Sequence[str]) -> None:
    names = {document.id: f"{document.name} ({document.describe()})" for document in collection.documents()}
    present = [document_id for document_id in scope if document_id in names]
    chosen = st.multiselect("Files", names, present, format_func=names.__getitem__, placeholder="All documents")
    if st.button("Apply", type="primary"):
        if chat:
            session.library().chats.limit_to(chat.id, chosen)
        else:
            st.session_state["scope"] = chosen
        session.close_dialog()


def _header(chat: Chat) -> None:
    chats = session.library().chats
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall", key="chat-header"):
        write(chat.title, "title")
        if st.button("Rename", key="icon-rename", icon=":material/edit_note:", type="tertiary", help="Rename"):
            session.open_dialog("Rename this chat", _rename, chat)
        st.download_button(
            "Export",
            partial(chats.export, chat.id),
            ("-".join(re.findall(r"\w+", chat.title)) or "chat") + ".md",
            key="icon-export",
            on_click="ignore",
            icon=":material/download:",
            type="tertiary",
            help="Export with citations",
        )
        if st.button("Delete", key="icon-delete", icon=":material/delete:", type="tertiary", help="Delete"):
            question = f"Delete “{chat.title}”? This cannot be undone."
            session.open_dialog("Delete this chat", session.confirm, question, "Delete", partial(_delete, chat))


def _rename(chat: Chat) -> None:
    with st.form("rename", border=False):
        title = st.text_input("Name", chat.title)
        if st.form_submit_button("Save", type="primary"):
            session.library().chats.rename(chat.id, title)
            session.close_dialog()


def _delete(chat: Chat) -> None:
    session.open_chat(None)
    session.library().chats.delete(chat.id)
