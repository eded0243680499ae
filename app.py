"""`streamlit run app.py` starts the same app as `rag-chat`."""

import streamlit as st

from rag_chat.ui import server, shell

app = st.App(shell.main, **server.options())
