"""Adding files in the browser, and watching them go in."""

from collections.abc import Sequence

import streamlit as st
from streamlit.runtime.uploaded_file_manager import UploadedFile

from rag_chat.collection import Collection
from rag_chat.core.errors import LimitError
from rag_chat.core.records import Document, Job
from rag_chat.core.text import plural
from rag_chat.ingestion.backlog import summarise
from rag_chat.ui import session
from rag_chat.ui.markup import alert, write, write_about

JOBS_LISTED = 8


def drop_zone(collection: Collection) -> None:
    # A new key empties the widget, so that the same files are not added at every rerun.
    round_ = st.session_state.setdefault("upload_round", 0)
    files = st.file_uploader(
        "Add files", accept_multiple_files=True, key=f"upload-{round_}", label_visibility="collapsed"
    )
    if files:
        st.session_state["upload_round"] += 1
        st.session_state.pop("refused", None)
        names = {document.name for document in collection.documents()}
        known = [file for file in files if file.name in names and not collection.holds(file.name, file.getvalue())]
        _upload(collection, [file for file in files if file not in known])
        if known:
            session.open_dialog("Replace or keep both?", _resolve, collection, known)
        st.rerun()


def added(document: Document) -> str:
    return f"{document.added.astimezone():%d %b %Y, %H:%M}".lstrip("0")


def progress(collection: Collection) -> None:
    for reason, names in st.session_state.get("refused", {}).items():
        alert(f"Not added: {', '.join(names)}. {reason}")
    backlog = collection.backlog()
    if backlog.is_waiting:
        _watch(collection, backlog.files)
    jobs = collection.jobs()
    # An attached file's job stays on the list until its question has learned which document it became.
    attached = {*st.session_state.get("attached", ()), *session.library().chats.awaited()}
    finished = [job for job in jobs if job.state in ("added", "updated", "unchanged") and job.id not in attached]
    if finished and not backlog.files:
        collection.dismiss([job.id for job in finished])
        st.toast(summarise(finished), icon=":material/check:")
    if problems := [job for job in jobs if job.failed]:
        _problems(collection, problems)


def _upload(collection: Collection, files: Sequence[UploadedFile], replace: bool = False) -> None:
    latest = {document.name: document.id for document in sorted(collection.documents(), key=lambda d: d.added)}
    for file in files:
        try:
            collection.upload(file.name, file.getvalue(), replaces=latest.get(file.name) if replace else None)
        except LimitError as error:
            st.session_state.setdefault("refused", {}).setdefault(str(error), []).append(file.name)


def _resolve(collection: Collection, files: Sequence[UploadedFile]) -> None:
    write(f"The library already has {', '.join(file.name for file in files)}, with other content.")
    with st.container(horizontal=True):
        replace = st.button("Replace", type="primary")
        if st.button("Keep both") or replace:
            _upload(collection, files, replace)
            session.close_dialog()
        if st.button("Skip", type="tertiary"):
            session.close_dialog()


@st.fragment(run_every=0.5)
def _watch(collection: Collection, files: int) -> None:
    backlog = collection.backlog()
    if not backlog.is_waiting or (backlog.files != files and backlog.files < JOBS_LISTED):
        st.rerun()  # for the list of documents
    with st.container(border=True):
        st.progress(backlog.done, f"**{backlog.describe()}**")
        if backlog.error:
            alert(str(backlog.error), "warning")
            st.button("Try again", key="resume", on_click=session.library().resume)
        elif not backlog.files:
            st.caption("You can ask already. Until this is done, the newest passages are found by their words alone.")
        pending = [job for job in collection.jobs() if job.pending]
        for job in pending[:JOBS_LISTED]:
            with st.container(horizontal=True, vertical_alignment="center", wrap=False):
                write_about(job.name, f"{job.progress:.0%}" if job.state == "reading" else "waiting", "note")
                st.button(
                    "Cancel", key=f"cancel-{job.id}", type="tertiary", on_click=collection.cancel, args=([job.id],)
                )
        if pending[1:]:
            st.button("Cancel all", on_click=collection.cancel, args=([job.id for job in pending],))


def _problems(collection: Collection, jobs: Sequence[Job]) -> None:
    with st.container(border=True, key="problems"):
        with st.container(horizontal=True, vertical_alignment="center", horizontal_alignment="distribute"):
            st.markdown(f":material/error: **{plural(len(jobs), 'file')} could not be added**")
            st.button("Dismiss", type="tertiary", on_click=collection.dismiss, args=([job.id for job in jobs],))
        with st.container(height=320 if jobs[JOBS_LISTED:] else "content", border=False):
            for job in jobs:
                write_about(job.name, job.error)
                if job.state == "locked":
                    _unlock(collection, job)


def _unlock(collection: Collection, job: Job) -> None:
    with st.form(f"unlock-{job.id}", border=False, clear_on_submit=True), st.container(horizontal=True):
        password = st.text_input(
            "Password", type="password", placeholder="Password", autocomplete="off", label_visibility="collapsed"
        )
        if st.form_submit_button("Unlock") and password:
            collection.unlock(job.id, password)
            st.rerun()
