import pytest

from tests.storage.conftest import embeddings, folder, library

__all__ = ["embeddings", "folder", "library"]


@pytest.fixture
def ann(library):
    return library.as_user("Ann@example.org")


@pytest.fixture
def bob(library):
    return library.as_user("bob@example.org")
