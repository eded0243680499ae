import os
from contextlib import ExitStack

import pytest

from rag_chat.library import Library
from rag_chat.ui.resources import DATA
from tests.postgres import started


def pytest_configure():
    """Threads that spin while they wait would take the cores from the other worker."""
    os.environ.setdefault("OMP_WAIT_POLICY", "passive")


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """Tests that share servers, or a file's fixtures, stay on one worker. The slowest start first."""
    items.sort(key=lambda item: item.path.parent.name != "ui")
    for item in items:
        item.add_marker(pytest.mark.xdist_group("ui" if item.path.parent.name == "ui" else item.path.stem))
        if item.path.parent.name == "ui":
            # While Streamlit redraws, an element can be there twice, and Playwright fails at that without waiting.
            # A click on an element that is being replaced is lost, which shows as a timeout.
            item.add_marker(pytest.mark.flaky(reruns=2, only_rerun=["strict mode violation", "[Tt]imeout"]))


def pytest_generate_tests(metafunc):
    marks = {mark.name for mark in metafunc.definition.iter_markers()}
    if "contract" in marks and "sqlite_only" not in marks:
        metafunc.parametrize("backend", ["sqlite", "postgres"])


@pytest.fixture(scope="session")
def postgres():
    if not (programs := os.environ.get("POSTGRES_BIN")):
        pytest.skip("Set POSTGRES_BIN to the folder of a PostgreSQL that has pgvector.")
    with started(programs) as server:
        yield server


@pytest.fixture
def backend():
    return "sqlite"


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch, backend, request):
    """Each test has a library of its own, and none of the developer's settings but the model cache."""
    for name in os.environ:
        if name.startswith("RAG_CHAT_") and name != "RAG_CHAT_CACHE":
            monkeypatch.delenv(name)
    monkeypatch.setenv("RAG_CHAT_HOME", str(tmp_path / "home"))
    with ExitStack() as cleanup:
        if backend == "postgres":
            monkeypatch.setenv(
                "RAG_CHAT_DATABASE", cleanup.enter_context(request.getfixturevalue("postgres").database())
            )
        yield tmp_path / "home"


@pytest.fixture
def library(home):
    with Library(home) as library:
        yield library


@pytest.fixture
def collection(library):
    return library.collection()


@pytest.fixture
def add_texts(collection):
    """Adds each text under its keyword's name: as Markdown, unless the name ends in "_csv"."""

    def add(**texts):
        names = (name.replace("_csv", ".csv") if name.endswith("_csv") else f"{name}.md" for name in texts)
        collection.finish([collection.upload(n, text.encode()) for n, text in zip(names, texts.values(), strict=True)])

    return add


@pytest.fixture(scope="session")
def sample_library(tmp_path_factory):
    """The sample documents, with the real default models. Tests share it, so they must not change its documents."""
    with Library(tmp_path_factory.mktemp("samples"), model="quick") as library:
        library.collection().add(DATA / "samples")
        yield library


@pytest.fixture(scope="session")
def samples(sample_library):
    return sample_library.collection()
