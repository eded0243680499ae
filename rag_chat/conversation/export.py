"""A chat as a Markdown file that is safe to open: nothing in it becomes a link, an image, HTML or a formula."""

from collections.abc import Sequence

from rag_chat.core.records import Chat, Turn
from rag_chat.core.text import as_markdown_text


def to_markdown(chat: Chat, turns: Sequence[Turn]) -> str:
    parts = [f"# {as_markdown_text(chat.title)}"]
    for turn in turns:
        answer = turn.answer
        parts.append(f"## {as_markdown_text(turn.question)}")
        if answer.query and answer.query != turn.question:
            parts.append(f"Searched for: {as_markdown_text(answer.query)}")
        if answer.text:
            parts.append(as_markdown_text(answer.text))
        if turn.state != "done":
            parts.append("This answer was not finished.")
        for number, source in answer.cited():
            parts.append(as_markdown_text(f"[{number}] {source.passage.label}"))
            parts += [f"> {as_markdown_text(source.passage.text[start:end])}" for start, end in source.spans if end]
    return "\n\n".join(parts) + "\n"
