"""Downloads. Each checks who is asking, whereas `st.download_button` serves anyone who has its address."""

import re
from collections.abc import Callable
from functools import partial
from typing import TYPE_CHECKING
from urllib.parse import urlencode

import streamlit as st
from starlette.datastructures import QueryParams
from starlette.requests import Request
from starlette.responses import PlainTextResponse, Response
from starlette.routing import Route

from rag_chat.api.responses import attachment, status_of
from rag_chat.core.errors import RagChatError

if TYPE_CHECKING:
    from rag_chat.library import Library

Saved = tuple[str, bytes]


def link(name: str, kind: str, key: str, tip: str | None = None, **query: str) -> None:
    """With a tip, it is a bare icon."""
    url = f"/download/{kind}?{urlencode(query)}"
    st.link_button(name, url, key=key, icon=":material/download:", help=tip, type="tertiary" if tip else "secondary")


def _original(library: "Library", query: QueryParams) -> Saved:
    collection = library.collection(query.get("collection", ""))
    document = collection.document(query.get("id", ""))
    return document.name, collection.original(document.id)


def _chat(library: "Library", query: QueryParams) -> Saved:
    chat = library.chats.get(query.get("id", ""))
    return ("-".join(re.findall(r"\w+", chat.title)) or "chat") + ".md", library.chats.export(chat.id).encode()


def _feedback(library: "Library", query: QueryParams) -> Saved:
    return "feedback.jsonl", library.collection(query.get("collection", "")).learning.export().encode()


def _serve(find: Callable[["Library", QueryParams], Saved], request: Request) -> Response:
    from rag_chat.ui.background import background  # the page is drawn before the library is imported

    try:
        library = background().library_of(request.scope["person"])
        library.allowance.count_request()
        return attachment(*find(library, request.query_params))
    except RagChatError as error:
        return PlainTextResponse(str(error), status_of(error))


ROUTES = [
    Route(f"/download/{kind}", partial(_serve, find), methods=["GET"], name=kind)
    for kind, find in {"original": _original, "chat": _chat, "feedback": _feedback}.items()
]
