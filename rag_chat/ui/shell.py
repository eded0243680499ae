"""The frame around every page."""

import streamlit as st

from rag_chat.core.errors import RagChatError
from rag_chat.ui import resources
from rag_chat.ui.markup import label

PAGES = {"chat": "forum", "documents": "folder_open", "search": "search", "settings": "tune"}


def main() -> None:
    st.set_page_config(page_title="RAG Chat", page_icon=str(resources.ASSETS / "icon.svg"))
    st.logo(str(resources.ASSETS / "logo.svg"), size="large", icon_image=str(resources.ASSETS / "icon.svg"))
    st.html(resources.ASSETS / "style.css")
    page = st.navigation(
        [
            st.Page(
                resources.PAGES / f"{name}.py", title=name.title(), icon=f":material/{icon}:", default=name == "chat"
            )
            for name, icon in PAGES.items()
        ]
    )
    from rag_chat.ui import session, sidebar  # after the frame is drawn: the first import takes a second

    try:
        sidebar.show()
        page.run()
        session.show_dialog()
    except RagChatError as error:
        st.error(label(str(error)), icon=":material/error:")
    with st.sidebar:
        st.html(f"<script>{(resources.ASSETS / 'clicks.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True)
