import shutil

import pytest

from rag_chat.core.settings import Settings
from rag_chat.library import Library
from rag_chat.models.choice import PROVIDERS
from rag_chat.models.store import ModelStore
from rag_chat.ui.resources import DATA
from tests.models.servers import Anthropic, Ollama, OpenAI, ProviderHandler, serving


@pytest.fixture(autouse=True)
def no_provider_variables(monkeypatch):
    for address, key, _ in PROVIDERS.values():
        monkeypatch.delenv(address, raising=False)
        monkeypatch.delenv(key, raising=False)


@pytest.fixture(scope="session")
def store():
    return ModelStore(Settings().cache)


@pytest.fixture(scope="session")
def indexed_manual(tmp_path_factory):
    with Library(tmp_path_factory.mktemp("manual"), model="quick") as library:
        (job,) = library.collection().add(DATA / "samples" / "espresso-machine-manual.md")
    assert not job.error
    return library.settings.home


@pytest.fixture
def manual_home(indexed_manual, home):
    """The test's own home, with the espresso machine's manual in it."""
    return shutil.copytree(indexed_manual, home)


@pytest.fixture(params=[OpenAI, Ollama, Anthropic], ids=lambda kind: kind.name)
def provider(request):
    provider = request.param()
    with serving(ProviderHandler, provider) as provider.url:
        yield provider
        provider.released.set()
