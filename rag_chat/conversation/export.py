"""A chat as a Markdown file that is safe to open: nothing in it becomes a link, an image, HTML or a formula."""

from collections.abc import Sequence

from rag_chat.core.records import Chat, Grid, Turn
from rag_chat.core.text import as_markdown_text


def to_markdown(chat: Chat, turns: Sequence[Turn]) -> str:
    parts = [f"# {as_markdown_text(chat.title)}"]
    for turn in turns:
        answer = turn.answer
        parts.append(f"## {as_markdown_text(turn.question)}")
        if answer.query and answer.query != turn.question:
            parts.append(f"Searched for: {as_markdown_text(answer.query)}")
        parts += [f"Then searched for: {as_markdown_text(step)}" for step in answer.steps]
        parts += map(as_markdown_text, answer.text.splitlines())
        parts += map(_grid, answer.grids)
        if turn.state != "done":
            parts.append("This answer was not finished.")
        for number, source in answer.cited():
            parts.append(as_markdown_text(f"[{number}] {source.passage.label}"))
            parts += [f"> {as_markdown_text(source.passage.text[start:end])}" for start, end in source.spans if end]
    return "\n\n".join(parts) + "\n"


def _grid(grid: Grid) -> str:
    if grid.sql:
        return f"Query: {as_markdown_text(grid.sql)}"
    header, *rows = (f"| {' | '.join(map(as_markdown_text, row))} |" for row in (grid.columns, *grid.rows))
    return "\n".join([header, "|" + "---|" * len(grid.columns), *rows])
