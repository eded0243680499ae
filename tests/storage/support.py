"""Shared by the tests of storage and ingestion."""

import subprocess
import sys
import threading
import time
import zlib
from contextlib import closing, contextmanager
from pathlib import Path

import numpy as np
from langchain_core.embeddings import Embeddings
from sqlalchemy import inspect, text

from rag_chat.core.records import Answer, Citation, Sentence, Source, Turn, described
from rag_chat.core.settings import Settings
from rag_chat.core.text import words
from rag_chat.storage.chats import ChatStore
from rag_chat.storage.opening import open_database
from rag_chat.storage.search import SearchIndex
from rag_chat.storage.spaces import SpaceStore

ROOT = Path(__file__).parents[2]
PATIENCE_S = 60


class WordCounts(Embeddings):
    """Keeps the texts that it is given, and holds them up while `gate` is closed."""

    def __init__(self, size=64):
        self.size, self.seen, self.gate = size, [], threading.Event()
        self.gate.set()

    def embed_documents(self, texts):
        assert self.gate.wait(PATIENCE_S)
        self.seen += texts
        return [self.embed_query(text) for text in texts]

    def embed_query(self, text):
        return np.bincount([zlib.crc32(word.encode()) % self.size for word in words(text)], minlength=self.size)


def write(folder, files):
    for name, content in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
    return folder


def sections(*topics):
    """Markdown that is cut into one passage for each topic."""
    return "\n\n".join(f"## {topic}\n\n" + f"This part is about {topic}. " * 14 for topic in topics)


def contents(collection):
    return {
        document.name: "\n".join(passage.text for passage in collection.passages(document.id))
        for document in collection.documents()
    }


def states(jobs):
    return [(job.name, job.state) for job in jobs]


def traces(home, word):
    """The files that hold it. The keyword index leaves out the start that a word shares with the one before it."""
    files = [path for path in home.rglob("*") if path.is_file() and path.stat().st_size]
    found = [path.name for path in files if not path.name.endswith("-shm") and word[3:].encode() in path.read_bytes()]
    if Settings().database:  # a server's files are its own affair, so there it is the tables
        with opened(home) as database, database.read() as connection:
            holding = (
                f"SELECT '{table}' FROM {table} AS row WHERE CAST(row AS text) LIKE :word"
                for table in inspect(connection).get_table_names()
            )
            found += connection.scalars(text(" UNION ".join(holding)), {"word": f"%{word[3:]}%"})
    return found


def eventually(condition):
    deadline = time.monotonic() + PATIENCE_S
    while not (result := condition()):
        assert time.monotonic() < deadline
        time.sleep(0.01)
    return result


def opened(home):
    return closing(open_database(home, Settings().database_url))


@contextmanager
def paused(home):
    """No process works on jobs while this is held."""
    with opened(home) as database, database.lock("jobs"):
        yield


@contextmanager
def python(code, *arguments):
    command = [sys.executable, "-c", code, *map(str, arguments)]
    with subprocess.Popen(command, cwd=ROOT, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        try:
            yield process
        finally:
            process.kill()


def save_chat(library, name):
    """A chat whose answer cites the first passage of this document."""
    collection = library.collection()
    passage = collection.passages(name)[0]
    sentence = Sentence("It says so.", "supported", (Citation(1, (0, 4)),))
    answer = Answer("what it says", (sentence,), (Source(passage, 1.5, ((0, 4),)),))
    chat = library.chats.start(collection, "A saved chat")
    with closing(open_database(library.settings.home, library.settings.database_url)) as database:
        store = ChatStore(database, library.user.name)
        turn_id = store.add_turn(chat.id, Turn(0, "What does it say?", Answer(), "running"))
        store.save_turn(chat.id, Turn(turn_id, "What does it say?", answer, "done"))
    return chat.id


def assert_search_agrees(library):
    """Each passage is found by its words and by its meaning, and nothing else is found."""
    collection = library.collection()
    passages = [passage for document in collection.documents() for passage in collection.passages(document.id)]
    ids = {passage.id for passage in passages}
    embedder = collection.embedders()[0]
    with closing(open_database(library.settings.home, library.settings.database_url)) as database:
        index = SearchIndex(database, collection.id)
        [space] = [space for space in SpaceStore(database).all(collection.id) if space.embedder == embedder]
        for passage in passages:
            assert {passage.id} <= index.by_keywords(passage.text, None, 1000).keys() <= ids
            query = library.models.embed_queries(embedder, [described(passage, passage.title)])
            [cosines] = index.by_vectors(space.id, query, None, 1000)
            assert cosines.keys() == ids
            assert cosines[passage.id] > 0.98
    assert library.check() == []
