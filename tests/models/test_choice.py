"""Nothing here makes a request."""

import pytest

from rag_chat.core.errors import InputError
from rag_chat.models import catalog
from rag_chat.models.choice import ModelChoice


@pytest.mark.parametrize(
    ("name", "built_in", "provider", "model"),
    [
        ("Better", catalog.BETTER, None, "Better"),
        ("ollama:llama3.2:1b", None, "ollama", "llama3.2:1b"),
        ("OpenAI:Org/Model", None, "openai", "Org/Model"),
        ("google/flan-t5-base", None, None, "google/flan-t5-base"),
        (r"C:\models\mine", None, None, r"C:\models\mine"),
    ],
)
def test_names(name, built_in, provider, model):
    choice = ModelChoice(name)
    assert (choice.built_in, choice.provider, choice.model) == (built_in, provider, model)


@pytest.mark.parametrize(
    ("name", "url", "destination"),
    [
        ("quick", None, None),
        ("google/flan-t5-base", None, None),
        ("ollama:m", None, None),
        ("ollama:m:120b-cloud", None, "ollama.com"),
        ("ollama:m", "gpu-box.example", "gpu-box.example"),
        ("openai:m", None, "api.openai.com"),
        ("openai:m", "http://LOCALHOST:8080/v1", None),
        ("openai:m", "http://[::1]:8080/v1", None),
        ("openai:m", "http://192.0.2.7/v1", "192.0.2.7"),
        ("openai:m", "http://localhost.example/v1", "localhost.example"),
        ("anthropic:m", None, "api.anthropic.com"),
    ],
)
def test_says_where_text_goes(name, url, destination):
    assert ModelChoice(name, url).destination == destination


def test_reads_ollamas_short_address(monkeypatch):
    monkeypatch.setenv("OLLAMA_HOST", "0.0.0.0")
    assert ModelChoice("ollama:m").address == "http://0.0.0.0:11434"
    assert ModelChoice("ollama:m", " box.example:99/ ").address == "http://box.example:99"


@pytest.mark.parametrize(
    "url",
    ["localhost:80/v1", "ftp://a.example", "http://a.example:x", "http://u:hush@a.example", "http://a.example?k=hush"],
)
def test_refuses_a_bad_address_without_repeating_it(url):
    with pytest.raises(InputError, match="must look like") as caught:
        _ = ModelChoice("openai:m", url).address
    assert "hush" not in str(caught.value)


def test_a_providers_key_belongs_to_its_usual_address(monkeypatch):
    official, other = "https://api.openai.com/v1", "https://other.example/v1"
    monkeypatch.setenv("OPENAI_API_KEY", "env\n")
    assert [ModelChoice("openai:m", url).secret for url in (None, official, other)] == ["env", "env", None]
    monkeypatch.setenv("OPENAI_BASE_URL", other)
    assert [ModelChoice("openai:m", url).secret for url in (None, official, other)] == ["env", None, "env"]
    assert ModelChoice("openai:m", key="own").secret == "own"
