"""The first run's model downloads."""

from collections.abc import Sequence

import streamlit as st

from rag_chat.models.store import Download
from rag_chat.ui import session
from rag_chat.ui.markup import alert


def show(said: str = "") -> None:
    """`said` is a failure that the page shows already."""
    background = session.background()
    if (error := background.preparing.error) and error != said:
        alert(error)
        if st.button("Try again", key="prepare", icon=":material/refresh:"):
            background.prepare()
            st.rerun()
    elif background.preparing.running:
        _watch()


def bars(downloads: Sequence[Download]) -> None:
    for download in downloads:
        st.progress(
            download.megabytes / download.model.megabytes, f"**{download.model.purpose}** · {download.describe()}"
        )


@st.fragment(run_every=0.5)
def _watch() -> None:
    if not session.background().preparing.running:
        st.rerun()
    downloads = session.library().models.downloads()
    if any(download.state != "ready" for download in downloads):
        gigabytes = sum(download.model.megabytes for download in downloads) / 1000
        with st.container(border=True):
            st.markdown(f"**Downloading the models ({gigabytes:.1f} GB)**")
            st.caption("This happens once, and afterwards everything works offline. You can add documents meanwhile.")
            bars(downloads)
