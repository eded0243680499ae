"""Errors that a person can act on. Each message says what happened, to what, and what to do."""

from collections.abc import Iterator
from contextlib import contextmanager


class RagChatError(Exception):
    """An expected failure, whose message is fit to show as it is."""


class UnreadableFileError(RagChatError):
    """A file that is empty, damaged, too large or of an unknown kind. The caller adds the file's name."""


class UnsupportedFileError(UnreadableFileError):
    """A kind of file that no reader takes."""


class PasswordError(UnreadableFileError):
    """A locked file whose password is missing or wrong."""


class NotFoundError(RagChatError):
    """No document, chat or collection has that name or id."""


class InputError(RagChatError):
    """A question, name or setting that cannot be used as given."""


class AccessError(RagChatError):
    """The user may not do that."""


class LimitError(RagChatError):
    """One person has asked too much of a shared server, for now."""


class TooLargeError(LimitError):
    """An upload that no waiting will let in."""


class ClusterError(RagChatError):
    """The Dask cluster could not be reached, or its workers failed."""


class ModelError(RagChatError):
    """A model could not be downloaded, loaded or reached."""


class StorageError(RagChatError):
    """The library could not be read or written."""


class StoppedError(RagChatError):
    """The user stopped the work."""


@contextmanager
def team_extra(setting: str) -> Iterator[None]:
    """Around the import of what only teams install."""
    try:
        yield
    except ImportError as error:
        advice = 'In RAG Chat\'s folder, run `pip install ".[team]"`.'
        raise InputError(f"{setting} needs the package {error.name}. {advice}") from error
