"""The collection picker and the saved chats."""

import streamlit as st

from rag_chat.core.records import Chat
from rag_chat.ui import resources, session
from rag_chat.ui.markup import label, write

CHATS_LISTED = 30


def show() -> None:
    with st.sidebar:
        if session.library().settings.has_sign_in:
            _account()
        _collections()
        if st.button("New chat", key="new-chat", icon=":material/add:", type="primary", width="stretch"):
            _go_to(None)
        _chats()


def _account() -> None:
    with st.container(horizontal=True, vertical_alignment="center", wrap=False, key="account"):
        write(session.library().user.name, "note")
        st.button("Sign out", type="tertiary", on_click=st.logout)


def _collections() -> None:
    names, current = session.library().collections(), session.collection().name
    with st.container(horizontal=True, vertical_alignment="bottom", wrap=False):
        chosen = st.selectbox("Collection", names, names.index(current), key=f"collection-{current}")
        if st.button(
            "New collection", icon=":material/create_new_folder:", key="icon-collection", help="New collection"
        ):
            session.open_dialog("New collection", _new_collection)
    if chosen != current:
        del st.session_state[f"collection-{current}"]
        session.open_collection(chosen)
        st.rerun()


def _new_collection() -> None:
    with st.form("new-collection", border=False):
        name = st.text_input("Name", placeholder="Contracts")
        st.caption("A chat searches one collection, and nothing outside it.")
        if st.form_submit_button("Create", type="primary"):
            session.open_collection(session.library().collection(name, create=True).name)
            session.close_dialog()


def _chats() -> None:
    words = st.text_input(
        "Search chats", placeholder="Search chats", icon=":material/search:", label_visibility="collapsed", live=True
    )
    limit = st.session_state.get("chats_listed", CHATS_LISTED)
    chats, current = session.library().chats.find(words, limit + 1), session.chat()
    if not chats:
        st.caption("No chat holds those words." if words else "Your chats will be saved here.")
    with st.container(gap=None, key="chats"):
        for chat in chats[:limit]:
            key = "open-chat" if current and chat.id == current.id else f"chat-{chat.id}"
            if st.button(label(chat.title), key=key, type="tertiary", width="stretch", wrap=False):
                _go_to(chat)
    if chats[limit:] and st.button("Older chats", type="tertiary", icon=":material/expand_more:"):
        st.session_state["chats_listed"] = limit + CHATS_LISTED
        st.rerun()


def _go_to(chat: Chat | None) -> None:
    session.open_chat(chat)
    kept = {name: st.query_params[name] for name in ("collection", "chat") if name in st.query_params}
    st.switch_page(resources.PAGES / "chat.py", query_params=kept)
