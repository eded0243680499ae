"""One question with its answer, its sources and what can be done with it."""

from collections.abc import Sequence
from html import escape
from urllib.parse import quote

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.records import Answer, Chat, Feedback, Sentence, Source, Turn
from rag_chat.core.text import shorten
from rag_chat.ui import feedback_view, grid_view, session, source_panel
from rag_chat.ui.markup import alert, block, label, stage, write

NEAREST = 3
CHIP_CHARS = 64
MAX_CHIPS = 6
KINDS = {"quoted": "Quoted from the source", "written": "Matches the source", "computed": "Calculated from the source"}


def show(collection: Collection, chat: Chat, turn: Turn, feedback: Sequence[Feedback] = ()) -> None:
    answer = turn.answer
    with st.container(key=f"turn-{turn.id}", gap="xsmall"):
        write(turn.question, "question")
        if answer.query and answer.query != turn.question:
            write(f"Searched for: {answer.query}", "note")
        for step in answer.steps:
            write(f"Then searched for: {step}", "note")
        if answer.sentences:
            st.html(block(" ".join(_sentence(turn, sentence) for sentence in answer.sentences), "answer"))
        for grid in answer.grids:
            grid_view.show(grid)
        if turn.state == "running":
            stage(turn.note)
        elif turn.state == "stopped":
            write("Stopped before the answer was finished.", "note")
        elif turn.state == "failed":
            alert(turn.note)
        _chips(collection, turn)
        if turn.state != "running":
            _actions(collection, chat, turn, feedback)


def _sentence(turn: Turn, sentence: Sentence) -> str:
    text = f"<q>{escape(sentence.text)}</q>" if sentence.kind == "quoted" else escape(sentence.text)
    # A link would start a new session, so a marker presses the source's button instead.
    markers = (
        f'<button class="rc-marker" data-press="source-{turn.id}-{n}" aria-label="Source {n}">{n}</button>'
        for n in sentence.numbers
    )
    if sentence.label is not None:
        colon = ":" if sentence.kind == "correction" else ""
        lead = f"<b><bdi>{escape(sentence.label)}</bdi>{colon}</b> " if sentence.label else ""
        text = f'<span class="rc-line"></span>{lead}{text}'
    if sentence.label == "" and not sentence.citations:
        text = f'<span class="rc-note">{text}</span>'
    return text + "".join(markers)


def _is_own(answer: Answer) -> bool:
    return [sentence.kind for sentence in answer.sentences] == ["correction"]


def _chips(collection: Collection, turn: Turn) -> None:
    answer = turn.answer
    shown = answer.cited()
    if not shown and not _is_own(answer) and (shown := list(enumerate(answer.sources[:NEAREST], 1))):
        write("Nearest passages" if turn.state == "done" else "Sources found", "note")
    if shown:
        # A long list's markers are enough. They press these buttons, so those are only hidden.
        with st.container(horizontal=True, gap="xsmall", key=f"{'many' if shown[MAX_CHIPS:] else 'chips'}-{turn.id}"):
            for number, source in shown:
                _source_button(collection, answer, number, source, f"source-{turn.id}-{number}")


def _source_button(collection: Collection, answer: Answer, number: int, source: Source, key: str) -> None:
    if st.button(f"**{number}** · {label(shorten(source.passage.label, CHIP_CHARS))}", key=key):
        source_panel.open_source(collection, source, [s for s in answer.sentences if number in s.numbers])


def _actions(collection: Collection, chat: Chat, turn: Turn, feedback: Sequence[Feedback]) -> None:
    def pressed(name: str, icon: str) -> bool:
        return st.button(name, key=f"icon-{icon}-{turn.id}", icon=f":material/{icon}:", type="tertiary", help=name)

    def retry_pressed() -> bool:
        if turn.state == "done":
            return pressed("Retry", "refresh")
        return st.button("Retry", key=f"retry-{turn.id}", icon=":material/refresh:")

    answer = turn.answer
    with st.container(horizontal=True, vertical_alignment="center", gap="xsmall", key=f"actions-{turn.id}"):
        if answer.sentences:
            cited = [f"[{number}] {source.passage.label}" for number, source in answer.cited()]
            text = quote("\n".join([answer.text, *cited]))  # the sanitiser drops an attribute that holds "-->"
            st.html(
                f'<button class="rc-copy" data-copy="{text}" title="Copy" aria-label="Copy"></button>', width="content"
            )
        if retry_pressed():
            _ask_again(chat, turn, turn.question, None)
        if pressed("Edit the question", "edit"):
            session.open_dialog("Edit the question", _edit, chat, turn, False)
        if answer.sources and pressed("Edit the search", "manage_search"):
            session.open_dialog("Edit the search", _edit, chat, turn, True)
        if answer.sources and pressed("All passages found", "format_list_numbered"):
            session.open_dialog("Passages found", _all_sources, collection, answer, side=True)
        if answer.sources and turn.state == "done":
            if not _is_own(answer):
                feedback_view.thumbs(collection, chat, turn, feedback)
            if pressed("Improve this answer", "rate_review"):
                feedback_view.open_editor(collection, chat, turn)
        if answer.kind:
            write(KINDS[answer.kind], "note")


def _all_sources(collection: Collection, answer: Answer) -> None:
    for number, source in enumerate(answer.sources, 1):
        _source_button(collection, answer, number, source, f"source-listed-{number}")
        write(shorten(source.passage.text, 240), "note")


def _edit(chat: Chat, turn: Turn, search: bool) -> None:
    with st.form("edit", border=False):
        text = st.text_input("Search for" if search else "Question", turn.answer.query if search else turn.question)
        if search:
            st.caption("This is searched and answered just as you write it, without the earlier turns.")
        else:
            st.caption("The new answer replaces this one. Later answers stay as they are.")
        if st.form_submit_button("Ask again", type="primary"):
            _ask_again(chat, turn, turn.question if search else text, text if search else None)


def _ask_again(chat: Chat, turn: Turn, question: str, query: str | None) -> None:
    session.ask(chat.id, question, query=query, replacing=turn.id)
    session.close_dialog()
