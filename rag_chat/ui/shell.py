"""The frame around every page."""

import streamlit as st

from rag_chat.core.errors import RagChatError
from rag_chat.core.settings import load_settings
from rag_chat.ui import resources, sign_in
from rag_chat.ui.markup import alert, explain

PAGES = {
    "chat": "forum",
    "documents": "folder_open",
    "search": "search",
    "feedback": "thumbs_up_down",
    "settings": "tune",
}
ABOUT = "**RAG Chat**\n\nChat with your own documents, and check each sentence against the page it came from."


def main() -> None:
    # Without an item of ours, Streamlit hides the menu, and the theme switch with it.
    st.set_page_config("RAG Chat", str(resources.ASSETS / "icon.svg"), menu_items={"About": ABOUT})
    st.logo(str(resources.ASSETS / "logo.svg"), size="large", icon_image=str(resources.ASSETS / "icon.svg"))
    st.html(resources.ASSETS / "style.css")
    refusal = _refusal()
    page = st.navigation(
        [
            st.Page(
                resources.PAGES / f"{name}.py", title=name.title(), icon=f":material/{icon}:", default=name == "chat"
            )
            for name, icon in PAGES.items()
        ],
        position="hidden" if refusal else "sidebar",
    )
    if refusal:
        _entrance(refusal)
        return
    with st.container(key="script"):
        st.html(f"<script>{(resources.ASSETS / 'page.js').read_text('utf-8')}</script>", unsafe_allow_javascript=True)
    from rag_chat.ui import session, sidebar  # after the frame is drawn: the first import takes a second

    with session.errors_shown():
        sidebar.show()
        page.run()
        session.show_dialog()


def _refusal() -> RagChatError | None:
    try:
        if (settings := load_settings()).has_sign_in:
            sign_in.person(st.user, settings)
    except RagChatError as error:
        return error
    return None


def _entrance(refusal: RagChatError) -> None:
    st.title("RAG Chat")
    st.caption("Chat with your team’s documents, and check each sentence against the page it came from.")
    if isinstance(refusal, sign_in.SignedOutError):
        st.button("Sign in", type="primary", on_click=st.login)
    else:
        alert(str(refusal))
        st.button("Sign out", on_click=st.logout)


def show_failure(error: Exception) -> bool:
    """For what escapes a page, a fragment or a callback. Streamlit has already logged its traceback."""
    alert(explain(error))
    return True
