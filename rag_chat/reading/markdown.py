"""Markdown, rendered as HTML and read from that, since it may hold HTML of its own."""

import re
from html import escape

from lxml.html.defs import tags
from markdown_it import MarkdownIt
from markdown_it.rules_core import StateCore
from markdown_it.token import Token

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.reading.html import html_blocks
from rag_chat.reading.text import decode, leading_title, unwrap

# Tags that can be trusted as markup. Others, such as <name> in a command or <title> in a sentence, are words.
MARKUP = (tags | {"details", "summary", "picture"}) - {"title", "textarea", "select", "option", "iframe", "object"}

_FRONT_MATTER = re.compile(r"(---|\+\+\+)[ \t]*\n([\w\"-]+ ?[:=].*?)\n(?:\1|\.\.\.)[ \t]*(?:\n|\Z)", re.DOTALL)
_TITLE = re.compile(r"^title ?[:=] *([\"']?)(.+?)\1 *$", re.MULTILINE)
_TAG = re.compile(r"</?([A-Za-z][^\s<>/]*)[^<>]*>")


def read_markdown(file: File) -> Reading:
    text = decode(file.data)
    front = _FRONT_MATTER.match(text.lstrip())
    if not front:
        blocks = markdown_blocks(text)
        return Reading(tuple(blocks), leading_title(blocks))
    blocks = markdown_blocks(text.lstrip()[front.end() :])
    title = _TITLE.search(front[2])
    return Reading((Block(front[2].strip()), *blocks), title[2] if title else leading_title(blocks))


def markdown_blocks(text: str) -> list[Block]:
    # CommonMark takes a one-word footnote for the definition of a link, and drops it.
    return html_blocks(_PARSER.render(re.sub(r"^(\[\^[^\]\n]+\]):", "\\1\u200b:", text, flags=re.MULTILINE)))


def _unwrap_paragraphs(state: StateCore) -> None:
    for token in state.tokens:
        if token.type in ("inline", "code_block") and "\n" in token.content:
            token.content = "\n".join(map(unwrap, re.split(r"(?:  |(?<=\\))\n", token.content)))


def _keep_words(state: StateCore) -> None:
    for token in state.tokens:
        _keep_products(token.children or [])
        for part in token.children or [token]:
            if part.type == "html_inline" and re.match(r"<(script|style)\b", part.content, re.IGNORECASE):
                part.content = escape(part.content)
            elif part.type in ("html_block", "html_inline"):
                part.content = _TAG.sub(
                    lambda tag: tag[0] if tag[1].lower() in MARKUP else escape(tag[0]), part.content
                )


def _keep_products(tokens: list[Token]) -> None:
    """Leave the stars in 2*3*4, which would otherwise be read as 234."""
    literal = []
    for index, token in enumerate(tokens):
        if token.type == "em_open":
            literal.append(index > 0 and re.match("[A-Za-z0-9]", tokens[index - 1].content[-1:]) is not None)
        if (token.type == "em_open" and literal[-1]) or (token.type == "em_close" and literal.pop()):
            token.type, token.content = "text", token.markup


# Text nested deeper than maxNesting is dropped, and the default of 20 is only ten levels of a list.
_PARSER = MarkdownIt("commonmark", {"breaks": True, "maxNesting": 100}).enable("table")
_PARSER.core.ruler.before("inline", "unwrap", _unwrap_paragraphs)
_PARSER.core.ruler.push("keep_words", _keep_words)
