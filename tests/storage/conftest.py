from contextlib import closing

import pytest

from rag_chat.library import Library
from rag_chat.storage.database import Database
from tests.storage.support import WordCounts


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
    with closing(Database(home)) as database:
        yield database


@pytest.fixture
def folder(tmp_path):
    (folder := tmp_path / "files").mkdir()
    return folder
