"""The chat. Answers are written by the library in the background, and this page only shows what has been saved."""

from collections import Counter
from collections.abc import Sequence
from functools import partial
from typing import Any

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rag_chat.collection import Collection
from rag_chat.conversation.turn import checked_question
from rag_chat.core.errors import RagChatError
from rag_chat.core.records import Chat, Job
from rag_chat.core.text import plural
from rag_chat.ui import downloads, files, session, turn_view, uploads, welcome
from rag_chat.ui.markup import alert, label, write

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
    accepted: Any = "multiple" if collection.access.allows("editor") else False
    if entry := st.chat_input("Ask about your documents", key="question", accept_file=accepted):
        _send(collection, chat, *((entry, []) if isinstance(entry, str) else (entry.text, entry.files)))

    if chat is None:
        if suggestion := welcome.show(collection):
            _send(collection, None, suggestion, [])
        return
    _header(chat)
    if turns[shown:] and st.button("Show earlier messages", type="tertiary", icon=":material/expand_less:"):
        st.session_state["turns_shown"] = shown + 2 * TURNS_SHOWN
        st.rerun()
    feedback = collection.learning.feedback()
    for turn in turns[-shown:]:
        if turn.state == "running":
            _live(collection, chat, turn.id)
        else:
            turn_view.show(collection, chat, turn, feedback)
    downloads.show(said=turns[-1].note if turns else "")
    uploads.progress(collection)


@st.fragment(run_every=0.3)
def _live(collection: Collection, chat: Chat, turn_id: int) -> None:
    turn = session.library().chats.turn(chat.id, turn_id)
    if turn is None or turn.state != "running":
        st.rerun()
    turn_view.show(collection, chat, turn)


def _send(collection: Collection, chat: Chat | None, text: str, attached: Sequence[UploadedFile]) -> None:
    """Files that come without a question are kept for the next one."""
    try:
        job_ids = [job.id for job in _attached(collection)]
        job_ids += [collection.upload(file.name, file.getvalue()) for file in attached]
        st.session_state["attached"] = job_ids
        if text.strip() or not attached:
            question = checked_question(text)
            if chat is None:
                chat = session.library().chats.start(collection, question, st.session_state.get("scope", ()))
                session.open_chat(chat)
            session.ask(chat.id, question, attached=job_ids)
            st.session_state.pop("attached", None)
    except RagChatError as error:
        st.session_state["unsent"] = text, str(error)
    st.rerun()


def _attached(collection: Collection) -> list[Job]:
    job_ids = st.session_state.get("attached")
    jobs = collection.jobs() if job_ids else []
    return [job for job in jobs if job.id in (job_ids or ()) and (job.pending or job.document_id) and not job.failed]


def _controls(collection: Collection, chat: Chat | None, running: bool) -> None:
    scope = chat.scope if chat else st.session_state.get("scope", ())
    if unsent := st.session_state.pop("unsent", None):
        st.session_state["question"], reason = unsent
        alert(reason)
    if attached := _attached(collection):
        write(f"Attached to your next question: {', '.join(job.name for job in attached)}", "note")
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
    documents = collection.documents()
    uses = Counter(document.name for document in documents)
    names = {  # Streamlit tells options apart by their labels
        d.id: d.name if uses[d.name] == 1 else f"{d.name} ({d.path or f'added {uploads.added(d)}, {d.id[:4]}'})"
        for d in documents
    }
    present = [document_id for document_id in scope if document_id in names]
    chosen = st.multiselect(
        "Files", names, present, names.__getitem__, placeholder="All documents", select_all=False, wrap=True
    )
    st.caption("Leave this empty to search the whole collection.")
    if st.button("Apply", type="primary"):
        if chat:
            session.library().chats.limit_to(chat.id, chosen)
        else:
            st.session_state["scope"] = chosen
        session.close_dialog()


def _header(chat: Chat) -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, gap="xsmall", key="chat-header"):
        write(chat.title, "title")
        if st.button("Rename", key="icon-rename", icon=":material/edit_note:", type="tertiary", help="Rename"):
            session.open_dialog("Rename this chat", _rename, chat)
        files.link("Export", "chat", "icon-export", "Export with citations", id=chat.id)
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
