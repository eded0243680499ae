"""Choosing the chat model."""

from functools import partial

import streamlit as st

from rag_chat.library import Library
from rag_chat.models.catalog import CHAT_MODELS
from rag_chat.models.choice import PROVIDERS, ModelChoice
from rag_chat.ui import downloads, session
from rag_chat.ui.background import Task
from rag_chat.ui.markup import label, write

OWN = "own"
OPTIONS = {"quick": "Quick", "better": "Better", OWN: "Your own"}
KINDS = {
    "": ("Hugging Face name or folder", "google/flan-t5-base"),
    "ollama": ("Ollama", "llama3.2"),
    "openai": ("OpenAI-compatible server", "The model's name on the server"),
    "anthropic": ("Anthropic", "The model's name"),
}


def show() -> None:
    library, background = session.library(), session.background()
    current = library.models.choice
    assert isinstance(current, ModelChoice)
    st.title("Settings")
    st.subheader("The model that writes", anchor=False)
    st.caption("Whichever you choose, each sentence is checked against its source on this computer before you see it.")
    in_use = current.name.lower() if current.built_in else OWN
    captions = [*(_describe(library, name) for name in CHAT_MODELS), _describe_own(library, current)]
    option = st.radio(
        "Model",
        OPTIONS,
        list(OPTIONS).index(in_use),
        OPTIONS.__getitem__,
        captions=captions,
        label_visibility="collapsed",
    )
    with session.errors_shown():
        choice = _own(current) if option == OWN else ModelChoice(option)
        if choice and (destination := choice.destination):
            st.warning(
                label(f"Your questions, and passages from your documents, will be sent to {destination}."),
                icon=":material/cloud_upload:",
            )
        elif choice:
            st.caption(":material/lock: Your documents’ text stays on this computer.")
        busy = bool(background.choosing and background.choosing.running)
        if st.button("Use this model", type="primary", disabled=busy or choice is None) and choice:
            background.choosing = Task(partial(_choose, library, choice))
            st.rerun()
    _outcome(background.choosing)
    write(f"In use: {current.built_in.name if current.built_in else current.name}", "note")
    if library.settings.model:
        st.caption("RAG_CHAT_MODEL is set, and will take over again when the app next starts.")

    st.subheader("Your library", anchor=False)
    write(f"Documents and chats are kept in {library.settings.home}", "note")
    st.caption("For light or dark, open the menu at the top right.")
    downloads.show()


def _choose(library: Library, choice: ModelChoice) -> None:
    library.choose_model(choice)
    library.measure_speed()


def _describe(library: Library, name: str) -> str:
    model, speeds = CHAT_MODELS[name], library.speeds()
    present = library.models.store.status(model).state == "ready"
    if name in speeds:
        speed = f"{speeds[name]:.0f} words a second here"
    elif known := next((other for other in CHAT_MODELS if other in speeds), None):
        # Writing is bound by reading the weights, so speed falls as they grow.
        speed = f"about {speeds[known] * CHAT_MODELS[known].megabytes / model.megabytes:.0f} words a second here"
    else:
        speed = "speed not measured yet"
    size = f"{model.megabytes / 1000:.1f} GB {'downloaded' if present else 'to download'}"
    return f"{model.name.partition('/')[2]} · {size} · the app needs {model.app_gigabytes:g} GB of memory · {speed}"


def _describe_own(library: Library, current: ModelChoice) -> str:
    if current.built_in or current.name not in library.speeds():
        return "Hugging Face, Ollama, an OpenAI-compatible server or Anthropic. It is measured when you choose it."
    facts = [current.name, f"{library.speeds()[current.name]:.0f} words a second here"]
    if size := library.models.loaded_size:
        facts[1:1] = [f"{size[0] / 1e9:.1f} GB downloaded", f"{size[1] / 1e9:.1f} GB of memory for itself"]
    return label(" · ".join(facts))


def _own(current: ModelChoice) -> ModelChoice | None:
    provider = st.selectbox("Kind", KINDS, list(KINDS).index(current.provider or ""), lambda kind: KINDS[kind][0])
    same = current if provider == (current.provider or "") and not current.built_in else ModelChoice("")
    name = st.text_input("Model name", same.model, placeholder=KINDS[provider][1], live=True).strip()
    if not provider:
        return ModelChoice(name) if name else None
    url = st.text_input("Server address", same.url or "", placeholder=PROVIDERS[provider][2], live=True).strip() or None
    kept = same.key if url == same.url else None  # a saved key goes only to the address that it was given for
    # The saved key is never put into the field, so it never reaches the page.
    hint = "A key is saved. Leave this empty to keep it" if kept else "If the server needs one"
    round_ = st.session_state.get("key_round", 0)
    key = st.text_input("Key", type="password", placeholder=hint, autocomplete="off", key=f"key-{round_}", live=True)
    context = st.number_input("Context size in tokens", 512, value=same.context, step=1024, placeholder="Automatic")
    return ModelChoice(f"{provider}:{name}", url, key.strip() or kept, context) if name else None


def _outcome(task: Task | None) -> None:
    if task and task.running:
        _watch(task)
    elif task and task.error:
        st.error(label(task.error), icon=":material/error:")


@st.fragment(run_every=0.5)
def _watch(task: Task) -> None:
    if not task.running:
        if not task.error:
            st.session_state["key_round"] = st.session_state.get("key_round", 0) + 1  # empties the field
            session.background().prepare()
        st.rerun()
    st.html(
        '<div class="rc-stage" role="status">Loading and timing the model. A first download can take a while…</div>'
    )
    downloads.bars(session.library().models.store.active())
