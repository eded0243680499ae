from tests.storage.conftest import embeddings, folder, library

__all__ = ["embeddings", "folder", "library"]
