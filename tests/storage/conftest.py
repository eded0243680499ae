import pytest

from rag_chat.library import Library
from tests.storage.support import WordCounts, opened


@pytest.fixture
def embeddings():
    return WordCounts()


@pytest.fixture
def library(home, embeddings):
    with Library(home, embeddings=embeddings) as library:
        yield library
        embeddings.gate.set()


@pytest.fixture
def database(home):
    with opened(home) as database:
        yield database


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "files").mkdir()
    return folder
