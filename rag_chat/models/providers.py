"""Chat models on a server: Ollama, anything OpenAI-compatible, and Anthropic."""

from contextlib import closing
from importlib import import_module
from importlib.util import find_spec
from typing import Any

from langchain_core.language_models import BaseChatModel

from rag_chat.core.errors import ModelError
from rag_chat.models.choice import ModelChoice
from rag_chat.models.failures import plain_errors
from rag_chat.models.writer import DEFAULT_CONTEXT, RUNAWAY_TOKENS, Prompt, Writer

OLLAMA_CONTEXT = 8192  # it reserves memory for all of it, so a model's full length is too much to ask for
FINISH_FIELDS = {"ollama": "done_reason", "openai": "finish_reason", "anthropic": "stop_reason"}


def connect(choice: ModelChoice, timeout: float) -> Writer:
    """The model, once it has answered a greeting, so that a wrong name, key or address shows at once."""
    provider = choice.provider or ""
    if not find_spec(f"langchain_{provider}"):
        raise ModelError(f"{choice.name} needs a package that is not installed: pip install langchain-{provider}")
    if not choice.model:
        raise ModelError(f"Give the model's name after “{provider}:”.")
    if (key := choice.secret) and not (key.isascii() and key.isprintable()):
        raise ModelError("The key has characters in it that no key has. Copy it again.")
    from langchain.chat_models import init_chat_model

    with plain_errors(choice.name):
        options = _ollama_options(choice, timeout) if provider == "ollama" else _options(choice, timeout)
        model = init_chat_model(choice.model, model_provider=provider, base_url=choice.address, **options)
        context = options.get("num_ctx") or choice.context or _served_context(choice, model) or own_context(model)
    writer = Writer(choice.name, model, context, finish_field=FINISH_FIELDS[provider])
    with closing(writer.stream(Prompt("Reply with one word.", (), "Hello"))) as greeting:
        next(greeting, None)
    return writer


def own_context(model: BaseChatModel) -> int:
    return getattr(model, "num_ctx", None) or (model.profile or {}).get("max_input_tokens") or DEFAULT_CONTEXT


def _ollama_options(choice: ModelChoice, timeout: float) -> dict[str, Any]:
    import ollama

    def sign(request: Any) -> Any:
        request.headers.pop("authorization", None)  # the client would send OLLAMA_API_KEY to any address
        if choice.secret:
            request.headers["authorization"] = f"Bearer {choice.secret}"
        return request

    connection: dict[str, Any] = {"timeout": timeout, "auth": sign, "trust_env": not choice.is_loopback}
    with ollama.Client(choice.address, **connection) as client:
        facts = client.show(choice.model).modelinfo or {}
    wanted = choice.context or OLLAMA_CONTEXT
    limit = facts.get(f"{facts.get('general.architecture')}.context_length") or choice.context or DEFAULT_CONTEXT
    # Ollama cuts a prompt that is longer than num_ctx without an error, and its default is small.
    return {"num_ctx": min(wanted, limit), "temperature": 0, "client_kwargs": connection}


def _options(choice: ModelChoice, timeout: float) -> dict[str, Any]:
    # Local servers need no key, but the clients insist on one. A retry would double the wait, unseen and unstoppable.
    options: dict[str, Any] = {"api_key": choice.secret or "none", "timeout": timeout, "max_retries": 0}
    if choice.is_loopback:  # a proxy named in the environment would carry the passages off this computer
        client = import_module(choice.provider or "").DefaultHttpxClient(trust_env=False)
        options |= {f"{choice.provider}_proxy": None, "http_client": client}
    if choice.provider == "anthropic":
        return options | {"max_tokens": RUNAWAY_TOKENS}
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
    except (openai.APIStatusError, AttributeError, TypeError, ValueError):  # it has no list, or one of another shape
        return None
    entry: dict[str, Any] = next((entry for entry in served if entry.get("id") == choice.model or len(served) == 1), {})
    size = entry.get("max_model_len") or entry.get("context_length") or (entry.get("meta") or {}).get("n_ctx")
    return size if isinstance(size, int) else None
