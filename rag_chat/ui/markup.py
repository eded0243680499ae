"""Text from documents, file names, users and models reaches the page only through here, and stays text."""

import re
from collections.abc import Sequence
from html import escape

import streamlit as st

from rag_chat.core.errors import RagChatError
from rag_chat.core.text import Span, as_markdown_text

WORD_JOINER = "\u2060"


def label(text: str) -> str:
    """For labels, which Streamlit reads as Markdown.

    It finds links, emoji codes and arrows after escapes are resolved, so an invisible character breaks those up.
    """
    return as_markdown_text(
        re.sub(r"[:@]|www|[-<~](?=[->=])|>(?==)", rf"\g<0>{WORD_JOINER}", text, flags=re.IGNORECASE)
    )


def block(html: str, style: str) -> str:
    return f'<div class="rc-{style}" dir="auto">{html}</div>'


def write(text: str, style: str = "text") -> None:
    st.html(block(escape(text), style))


def write_about(name: str, text: str, style: str = "text") -> None:
    """A file's name and our own words, which keep their order when the name runs from right to left."""
    st.html(f'<div class="rc-{style}"><bdi>{escape(name)}</bdi>: {escape(text)}</div>')


def alert(text: str, style: str = "error") -> None:
    """Not `st.error`: a command or an address in a message must be copied without `label`'s invisible characters."""
    st.html(f'<div class="rc-alert rc-alert-{style}" role="alert" dir="auto">{escape(text)}</div>')


def stage(text: str) -> None:
    st.html(f'<div class="rc-stage" role="status">{escape(text)}…</div>')


def explain(error: Exception) -> str:
    if isinstance(error, RagChatError):
        return str(error)
    return f"Something went wrong ({type(error).__name__}). Try again. The app’s log says where."


def highlighted(text: str, spans: Sequence[Span] = ()) -> str:
    """Each line takes its own direction, so that right-to-left text and English can share a passage."""
    parts, shown = [], 0
    for start, end in sorted(spans):
        if end > (start := max(start, shown)):
            marked = "\n".join(f"<mark>{escape(line)}</mark>" for line in text[start:end].split("\n"))
            parts += [escape(text[shown:start]), marked]
            shown = end
    lines = "".join([*parts, escape(text[shown:])]).split("\n")
    return '<div class="rc-passage">' + "".join(f'<p dir="auto">{line}</p>' for line in lines) + "</div>"
