"""Saying what was right or wrong about an answer."""

from collections.abc import Callable, Sequence
from functools import partial

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.records import Chat, Feedback, Message, Source, Turn
from rag_chat.core.text import shorten
from rag_chat.ui import session
from rag_chat.ui.markup import write

OFFERED = 5
EXCERPT_CHARS = 300


def thumbs(collection: Collection, chat: Chat, turn: Turn, feedback: Sequence[Feedback]) -> None:
    """A second click takes a rating back."""
    rating = next((g for g in feedback if g.query == turn.answer.query and g.kind in ("good", "bad")), None)
    for kind, name, icon in (("good", "Good answer", "thumb_up"), ("bad", "Bad answer", "thumb_down")):
        given = rating if rating and rating.kind == kind else None
        key, name = f"icon-{'chosen' if given else kind}-{turn.id}", f"Undo: {name.lower()}" if given else name
        if st.button(name, key=key, icon=f":material/{icon}:", type="tertiary", help=name):
            if given:
                collection.learning.undo(given.id)
            else:
                collection.learning.rate(turn.question, turn.answer, kind == "good", _history(chat, turn))
            if kind == "bad" and not given:
                open_editor(collection, chat, turn)
            st.rerun()


def open_editor(collection: Collection, chat: Chat, turn: Turn) -> None:
    session.open_dialog("Improve this answer", _editor, collection, chat, turn, side=True)


def _editor(collection: Collection, chat: Chat, turn: Turn) -> None:
    learning, answer = collection.learning, turn.answer
    said = [given for given in learning.feedback() if given.query == answer.query]
    write(answer.query, "title")
    with st.form("correction", border=False):
        text = st.text_area("The right answer", next((given.text for given in said if given.text), ""), height=80)
        st.caption("It is shown, labelled as yours, when this question is asked again.")
        if st.form_submit_button("Save the answer"):
            learning.correct(turn.question, answer, text, _history(chat, turn))
            st.toast("Your answer is saved.", icon=":material/check:")

    st.markdown("**Which passages are right?**")
    words = st.text_input("Look for another passage", placeholder="Words from the passage that should have been found")
    own = sorted(answer.sources, key=lambda source: not source.cited)
    marks = {given.passage_id: given for given in said if given.is_mark}

    def mark(source: Source, right: bool) -> None:
        with session.errors_shown():
            learning.mark(turn.question, answer, source, right, _history(chat, turn))

    if words.strip():
        session.library().allowance.count_request()
    for source in [s for s in (collection.search(words) if words.strip() else own) if s.passage.id][:OFFERED]:
        _passage(source, marks.get(source.passage.id), partial(mark, source), learning.undo)
    if st.button("Ask again", type="primary"):
        session.ask(chat.id, turn.question, query=answer.query, replacing=turn.id)
        session.close_dialog()


def _passage(source: Source, given: Feedback | None, mark: Callable[[bool], None], undo: Callable[[int], None]) -> None:
    passage = source.passage
    with st.container(border=True, gap="xsmall", key=f"offered-{passage.id}"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False):
            write(passage.label, "name")
            for kind in ("right", "wrong"):
                chosen = given if given and given.kind == kind else None
                st.button(
                    kind.title(),
                    key=f"{kind}-{passage.id}",
                    type="primary" if chosen else "secondary",
                    icon=":material/check:" if chosen else None,
                    on_click=partial(undo, chosen.id) if chosen else partial(mark, kind == "right"),
                )
        write(shorten(passage.text, EXCERPT_CHARS), "note")


def _history(chat: Chat, turn: Turn) -> list[Message]:
    return session.library().chats.history(chat.id, turn.id)
