"""What a new chat shows: a way to add documents, or questions to try."""

import json

import streamlit as st

from rag_chat.collection import Collection
from rag_chat.ui import downloads, resources, uploads


def show(collection: Collection) -> str | None:
    """Returns the suggested question that was clicked, if one was."""
    st.title("Ask your documents")
    st.caption("Every sentence of an answer leads to the passage it came from. If they don’t say, neither does it.")
    if collection.is_empty() and not collection.backlog().files and collection.access.allows("editor"):
        offer_documents(collection)
    uploads.progress(collection)
    downloads.show()

    suggestions = json.loads((resources.DATA / "questions.json").read_text(encoding="utf-8"))
    questions = [question for name, asked in suggestions.items() if collection.holds(name) for question in asked]
    if questions:
        st.caption("Try one of these on the sample documents:")
    with st.container(key="suggestions", gap="xsmall"):
        clicked = [question for question in questions if st.button(question, icon=":material/arrow_forward:")]
    return clicked[0] if clicked else None


def offer_documents(collection: Collection) -> None:
    uploads.drop_zone(collection)
    if st.button("Try the sample documents", icon=":material/auto_stories:"):
        for path in sorted((resources.DATA / "samples").iterdir()):
            collection.upload(path.name, path.read_bytes())
        st.rerun()
