"""Passages, without an answer."""

from dataclasses import replace

import streamlit as st

from rag_chat.core.text import matching_words
from rag_chat.ui import downloads, session, source_panel
from rag_chat.ui.markup import alert, highlighted, write


def show() -> None:
    collection = session.collection()
    st.title("Search")
    downloads.show()
    query = st.text_input(
        "Search your documents",
        placeholder="Words, a name or a question",
        icon=":material/search:",
        key="q",
        bind="query-params",
    )
    if not query.strip():
        st.caption("This finds the ten best passages, by their words and by their meaning.")
        return
    session.library().allowance.count_request()
    with st.spinner("Searching"):
        sources = collection.search(query)
    if sources:
        st.caption("The closest passages, best first. The last ones may have little to do with your search.")
    else:
        alert("There is nothing to search yet. Add some documents first.", "info")
    for number, found in enumerate(sources):
        source = replace(found, spans=tuple(matching_words(found.passage.text, query)))
        with st.container(border=True, gap="xsmall"):
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                write(source.passage.label, "name")
                if st.button("Open", key=f"result-{number}", type="tertiary", icon=":material/open_in_new:"):
                    source_panel.open_source(collection, source)
            st.html(highlighted(source.passage.text, source.spans))
