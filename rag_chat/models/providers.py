"""Chat models on a server: Ollama, anything OpenAI-compatible, and Anthropic."""

from importlib.util import find_spec
from typing import Any

from langchain_core.language_models import BaseChatModel

from rag_chat.core.errors import ModelError
from rag_chat.models.choice import ModelChoice
from rag_chat.models.writer import DEFAULT_CONTEXT, Prompt, Writer, plain_errors

OLLAMA_CONTEXT = 8192  # it reserves memory for all of it, so a model's full length is too much to ask for
ANTHROPIC_REPLY_TOKENS = 2048  # leaves room for a model that thinks before it writes
FINISH_FIELDS = {"ollama": "done", "openai": "finish_reason", "anthropic": "stop_reason"}


def connect(choice: ModelChoice, timeout: float) -> Writer:
    """The model, once it has answered a greeting, so that a wrong name, key or address shows at once."""
    provider = choice.provider or ""
    if not find_spec(f"langchain_{provider}"):
        raise ModelError(f"{choice.name} needs a package that is not installed: pip install langchain-{provider}")
    if not choice.model:
        raise ModelError(f"Give the model's name after “{provider}:”.")
    if not (choice.secret or "").isascii() or not (choice.secret or "").isprintable():
        raise ModelError("The key has characters in it that no key has. Copy it again.")
    from langchain.chat_models import init_chat_model

    with plain_errors(choice.name):
        options = _options(choice, timeout)
        model = init_chat_model(choice.model, model_provider=provider, base_url=choice.address, **options)
        context = options.get("num_ctx") or choice.context or _served_context(choice, model) or own_context(model)
    writer = Writer(choice.name, model, context, finish_field=FINISH_FIELDS[provider])
    greeting = writer.stream(Prompt("Reply with one word.", (), "Hello"))
    next(greeting, None)
    greeting.close()
    return writer


def own_context(model: BaseChatModel) -> int:
    return (model.profile or {}).get("max_input_tokens") or getattr(model, "num_ctx", None) or DEFAULT_CONTEXT


def _options(choice: ModelChoice, timeout: float) -> dict[str, Any]:
    if choice.provider == "ollama":
        import ollama

        client: dict[str, Any] = {"timeout": timeout}
        if choice.secret:
            client["headers"] = {"authorization": f"Bearer {choice.secret}"}
        facts = ollama.Client(choice.address, **client).show(choice.model).modelinfo or {}
        limit = facts.get(f"{facts.get('general.architecture')}.context_length", DEFAULT_CONTEXT)
        # Ollama cuts a prompt that is longer than num_ctx without an error, and its default is small.
        return {"num_ctx": min(choice.context or OLLAMA_CONTEXT, limit), "temperature": 0, "client_kwargs": client}
    # Local servers need no key, but the clients insist on one.
    options: dict[str, Any] = {"api_key": choice.secret or "none", "timeout": timeout, "max_retries": 1}
    if choice.provider == "anthropic":
        return options | {"max_tokens": ANTHROPIC_REPLY_TOKENS}
    # OpenAI's own reasoning models refuse a temperature, while small models on other servers wander without one.
    temperature = {} if choice.destination == "api.openai.com" else {"temperature": 0}
    return options | temperature | {"use_responses_api": False}


def _served_context(choice: ModelChoice, model: Any) -> int | None:
    """The context size that vLLM, llama.cpp and OpenRouter each give in their list of models."""
    if choice.provider != "openai":
        return None
    import openai

    try:
        served = [entry.to_dict() for entry in model.root_client.models.list()]
    except openai.APIStatusError:  # not every server has the list, and the greeting reports a wrong key
        return None
    entry = next((entry for entry in served if entry["id"] == choice.model or len(served) == 1), {})
    size = entry.get("max_model_len") or entry.get("context_length") or (entry.get("meta") or {}).get("n_ctx")
    return size if isinstance(size, int) else None
