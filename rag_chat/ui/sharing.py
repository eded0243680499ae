"""Whom a collection is shared with."""

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.people import EVERYONE
from rag_chat.ui import session
from rag_chat.ui.markup import label, write, write_about

ROLES = {"reader": "can ask and download", "editor": "can also add and remove documents"}


def summary(collection: Collection) -> None:
    if not collection.access.allows("owner"):
        editing = collection.access.allows("editor")
        write(f"Shared with you as {'an editor' if editing else 'a reader'}. Your chats in it are private.", "note")
        return
    with st.container(horizontal=True, vertical_alignment="center"):
        shares = collection.shares()
        write(f"Shared with {', '.join(shares)}." if shares else "Private: only you can open this collection.", "note")
        if st.button("Share", icon=":material/group_add:", key="share"):
            session.open_dialog("Share this collection", _edit, collection)


def _edit(collection: Collection) -> None:
    with st.form("share-with", border=False, clear_on_submit=True):
        person = st.text_input("E-mail address", placeholder=f"Or “{EVERYONE}”, for all who can sign in")
        role = st.radio("Role", ("reader", "editor"), format_func=lambda role: f"{role.title()}: {ROLES[role]}")
        if st.form_submit_button("Add", type="primary"):
            with session.errors_shown():
                collection.share(person, "editor" if role == "editor" else "reader")
                st.rerun()
    for person, given in collection.shares().items():
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            write_about(person, given)
            name = f"Stop sharing with {label(person)}"
            if st.button(name, key=f"icon-unshare-{person}", icon=":material/close:", type="tertiary", help="Remove"):
                collection.share(person, None)
                st.rerun()
    st.caption("Everyone’s chats and feedback stay private.")
