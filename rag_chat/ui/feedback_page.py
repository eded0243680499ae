"""The feedback that was given, the questions that went unanswered, and training."""

from collections.abc import Sequence

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.core.records import Feedback
from rag_chat.ui import files, session
from rag_chat.ui.background import Training
from rag_chat.ui.markup import alert, stage, write, write_about
from rag_chat.ui.paging import page_of

KINDS = {
    "good": "Good answer",
    "bad": "Bad answer",
    "right": "Right passage",
    "wrong": "Wrong passage",
    "correction": "Your answer",
}


def show() -> None:
    collection = session.collection()
    st.title("Feedback")
    given, unanswered, training = st.tabs(["Given", "Unanswered", "Training"], key="feedback-tab", on_change="rerun")
    with given:
        _given(collection, collection.learning.feedback())
    with unanswered:
        questions = session.library().chats.unanswered(collection)
        st.caption("What your documents could not answer, the latest first." if questions else "There are none.")
        for question in page_of(questions, "unanswered"):
            write(question)
    with training:
        _training(collection)


def _given(collection: Collection, feedback: Sequence[Feedback]) -> None:
    if not feedback:
        st.caption("Rate an answer, mark its passages or write the right answer, with the buttons below each one.")
        return
    files.link("Export", "feedback", "export-feedback", collection=collection.name)
    for given in page_of(feedback, "given"):
        with st.container(horizontal=True, vertical_alignment="center", wrap=False, key=f"row-{given.id}"):
            with st.container(gap=None):
                write(given.query, "name")
                changed = (
                    " (its text has changed since, so this no longer counts)"
                    if given.is_mark and not given.passage_id
                    else ""
                )
                write_about(KINDS[given.kind], (given.text or given.document or "no source") + changed, "note")
            st.button(
                "Undo", key=f"undo-{given.id}", type="tertiary", on_click=collection.learning.undo, args=(given.id,)
            )


def _training(collection: Collection) -> None:
    if not collection.access.allows("editor", admin=True):
        st.caption("An administrator who can edit this collection can train its search on everyone’s feedback.")
        return
    background = session.background()
    training = background.trainings.get(collection.id)
    st.caption(
        "This trains search on your good answers and right passages, and keeps the result only if it does better on "
        "conversations that it has not seen. It takes up to a quarter of an hour, and you can chat meanwhile."
    )
    if training and training.running:
        _watch(training)
        return
    if training and training.error:
        alert(training.error)
    elif training and training.outcome:
        for way, figures in training.outcome.figures.items():
            write_about(way.capitalize(), ", ".join(f"{name} {value:.2f}" for name, value in figures.items()), "note")
        if not training.outcome.kept:
            alert(training.outcome.message, "info")
    lesson = collection.learning.lesson()
    if lesson:
        alert(f"In use since {lesson.learned.astimezone():%d %b %Y}. {lesson.summary}", "info")
    with st.container(horizontal=True):
        if st.button("Train", type="primary", icon=":material/school:"):
            background.trainings[collection.id] = Training(collection)
            st.rerun()
        if lesson and st.button("Roll back"):
            collection.learning.roll_back()
            background.trainings.pop(collection.id, None)
            st.rerun()


@st.fragment(run_every=0.5)
def _watch(training: Training) -> None:
    if not training.running:
        st.rerun()
    stage(training.progress)
    st.button("Cancel", on_click=training.cancel)
