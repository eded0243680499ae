"""Choosing the chat model."""

import streamlit as st

from rag_chat.core.text import plural
from rag_chat.library import Library
from rag_chat.models.catalog import CHAT_MODELS
from rag_chat.models.choice import PROVIDERS, ModelChoice
from rag_chat.ui import downloads, session
from rag_chat.ui.background import Task
from rag_chat.ui.markup import alert, label, stage, write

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
    task = background.choosing
    busy = bool(task and task.running)  # read first, so that the page is redrawn if it ends while this one is drawn
    current = library.models.choice
    assert isinstance(current, ModelChoice)
    st.title("Settings")
    st.subheader("The model that writes", anchor=False)
    if not library.user.is_admin:
        _in_use(current)
        st.caption("Only an administrator can change it. For light or dark, open the menu at the top right.")
        return
    st.caption(
        f"Whichever you choose, each sentence is checked against its source on {session.place()} before you see it."
    )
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
        _offer(_own(current) if option == OWN else ModelChoice(option), current, busy)
    if task and busy:
        _watch(task)
    elif task and task.error and task == st.session_state.get("choosing"):
        alert(task.error)
    with st.container(horizontal=True, vertical_alignment="center"):
        _in_use(current)
        asked = st.button("Measure its speed", type="tertiary", icon=":material/speed:", disabled=busy)
    loaded = not (background.preparing.running or background.preparing.error)
    if asked or (loaded and current.built_in and not task and current.name not in library.speeds()):
        _start(background.measure(library.user))
    if library.settings.model:
        st.caption("RAG_CHAT_MODEL is set, and will take over again when the app next starts.")

    st.subheader("Your library", anchor=False)
    write(
        f"Documents and chats are kept in {'PostgreSQL' if library.settings.database else library.settings.home}",
        "note",
    )
    st.caption("For light or dark, open the menu at the top right.")
    downloads.show()


def _in_use(current: ModelChoice) -> None:
    write(f"In use: {current.built_in.name if current.built_in else current.name}", "note")


def _offer(choice: ModelChoice, current: ModelChoice, busy: bool) -> None:
    if destination := choice.destination:
        alert(f"Your questions, and passages from your documents, will be sent to {destination}.", "warning")
    else:
        st.caption(f":material/lock: Your documents’ text stays on {session.place()}.")
    disabled = busy or not choice.model or (choice == current and bool(choice.built_in))
    # The key changes with the destination, so a click that came before its notice was shown does not count.
    if st.button("Use this model", key=f"use-{destination}", type="primary", disabled=disabled):
        _start(session.background().choose(session.library().user, choice))


def _start(task: Task) -> None:
    st.session_state["choosing"] = task
    st.rerun()


def _speed(words: float) -> str:
    return f"{plural(round(words), 'word') if words >= 1 else 'under 1 word'} a second here"


def _describe(library: Library, name: str) -> str:
    model, speeds = CHAT_MODELS[name], library.speeds()
    present = library.models.store.status(model).state == "ready"
    if name in speeds:
        speed = _speed(speeds[name])
    elif known := next((other for other in CHAT_MODELS if other in speeds), None):
        # Writing is bound by reading the weights, so speed falls as they grow.
        speed = f"{_speed(speeds[known] * CHAT_MODELS[known].megabytes / model.megabytes)} (estimated)"
    else:
        speed = "speed not measured yet"
    size = f"{model.megabytes / 1000:.1f} GB {'downloaded' if present else 'to download'}"
    return f"{model.name.partition('/')[2]} · {size} · the app needs {model.app_gigabytes:g} GB of memory · {speed}"


def _describe_own(library: Library, current: ModelChoice) -> str:
    if current.built_in or current.name not in library.speeds():
        return "Hugging Face, Ollama, an OpenAI-compatible server or Anthropic. It is measured when you choose it."
    facts = [current.name, _speed(library.speeds()[current.name])]
    if size := library.models.loaded_size:
        facts[1:1] = [f"{size[0] / 1e9:.1f} GB downloaded", f"{size[1] / 1e9:.1f} GB of memory for itself"]
    return label(" · ".join(facts))


def _own(current: ModelChoice) -> ModelChoice:
    provider = st.selectbox("Kind", KINDS, list(KINDS).index(current.provider or ""), lambda kind: KINDS[kind][0])
    same = current if provider == (current.provider or "") and not current.built_in else ModelChoice("")
    name = st.text_input("Model name", same.model, placeholder=KINDS[provider][1], live=True).strip()
    if not provider:
        return ModelChoice(name)
    url = st.text_input("Server address", same.url or "", placeholder=PROVIDERS[provider][2], live=True).strip() or None
    kept = same.key if url == same.url else None  # a saved key goes only to the address that it was given for
    # The saved key is never put into the field, so it never reaches the page.
    hint = "A key is saved. Leave this empty to keep it" if kept else "If the server needs one"
    round_ = session.background().choices  # a new key empties the field
    key = st.text_input("Key", type="password", placeholder=hint, autocomplete="off", key=f"key-{round_}", live=True)
    context = st.number_input("Context size in tokens", 512, value=same.context, step=1024, placeholder="Automatic")
    return ModelChoice(f"{provider}:{name}", url, key.strip() or kept, context)


@st.fragment(run_every=0.5)
def _watch(task: Task) -> None:
    if not task.running:
        st.rerun()
    stage("Loading and timing the model. A first download can take a while")
    downloads.bars(session.library().models.store.active())
