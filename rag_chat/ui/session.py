"""What one browser tab is looking at. The chat and the collection are kept in the URL, so a refresh loses neither."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial
from typing import Any, Literal

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.errors import NotFoundError, RagChatError
from rag_chat.core.records import Chat
from rag_chat.library import DEFAULT_COLLECTION, Library
from rag_chat.ui import sign_in
from rag_chat.ui.background import background as background
from rag_chat.ui.markup import alert, write


def library() -> Library:
    """Every page gets its library here, so this is the one place that decides who is asking."""
    settings = background().library.settings
    person = sign_in.person(st.user, settings) if settings.has_sign_in else None
    if st.session_state.setdefault("person", person) != person:  # the tab has reconnected after another's sign-in
        st.session_state.clear()
        st.rerun()
    return background().library_of(person)


def chat() -> Chat | None:
    if chat_id := _remembered("chat"):
        try:
            return library().chats.get(chat_id)
        except NotFoundError as error:
            st.toast(str(error))
            _remember("chat", None)
    return None


def collection() -> Collection:
    current = chat()
    try:
        return library().collection(current.collection if current else _remembered("collection") or DEFAULT_COLLECTION)
    except NotFoundError:
        _remember("collection", None)
        return library().collection()


def open_chat(opened: Chat | None) -> None:
    """None starts a new chat in the same collection."""
    open_collection(opened.collection if opened else collection().name)
    _remember("chat", opened.id if opened else None)


def open_collection(name: str) -> None:
    _remember("collection", None if name == DEFAULT_COLLECTION else name)
    _remember("chat", None)
    for key in ("scope", "attached", "refused", "turns_shown"):
        st.session_state.pop(key, None)


def ask(chat_id: str, question: str, **options: Any) -> None:
    background().recover()  # so that an old failure to load a model does not stay on the page beside an answer
    library().allowance.count_request()
    library().chats.ask(chat_id, question, **options)


def place() -> str:
    """Where the app runs, as seen from the browser."""
    return "the server" if library().settings.has_sign_in else "this computer"


def open_dialog(title: str, content: Callable[..., None], *args: Any, side: bool = False) -> None:
    """It stays open through reruns, such as the one that a finished answer causes."""
    st.session_state["dialog"] = title, partial(content, *args), side
    st.rerun()


def close_dialog() -> None:
    _forget_dialog()
    st.rerun()


def show_dialog() -> None:
    if "dialog" not in st.session_state:
        return
    title, content, side = st.session_state["dialog"]
    position: Literal["right", "center"] = "right" if side else "center"

    def dialog() -> None:
        with errors_shown():
            content()

    st.dialog(title, width="medium" if side else "small", position=position, on_dismiss=_forget_dialog)(dialog)()


@contextmanager
def errors_shown() -> Iterator[None]:
    try:
        yield
    except RagChatError as error:
        alert(str(error))


def confirm(question: str, action: str, act: Callable[[], None]) -> None:
    write(question)
    with st.container(horizontal=True):
        if st.button(action, type="primary", key="confirm"):
            act()
            close_dialog()
        if st.button("Cancel", key="cancel"):
            close_dialog()


def _forget_dialog() -> None:
    st.session_state.pop("dialog", None)


def _remembered(name: str) -> str | None:
    """A change of page clears the URL's query, so the session keeps a copy."""
    value: str | None = st.query_params.get(name) or st.session_state.get(name)
    _remember(name, value)
    return value


def _remember(name: str, value: str | None) -> None:
    st.session_state[name] = value
    if value is None:
        st.query_params.pop(name, None)
    elif st.query_params.get(name) != value:
        st.query_params[name] = value
