import random
import sqlite3
from contextlib import closing, nullcontext
from functools import partial

import pytest
from sqlalchemy import insert

from rag_chat.core.errors import NotFoundError, StorageError
from rag_chat.core.records import Chunk, Contents
from rag_chat.storage.collections import CollectionStore
from rag_chat.storage.documents import DocumentStore, Origin, save_document
from rag_chat.storage.keywords import Entry
from rag_chat.storage.originals import Originals
from rag_chat.storage.sqlite import keywords
from tests.storage.support import assert_search_agrees, contents, python, save_chat, sections, traces, write

pytestmark = pytest.mark.contract

WORD = "zqxjkvwpfh"
SEARCHER = """
import sys
from rag_chat.library import Library
from tests.storage.support import WordCounts
collection = Library(embeddings=WordCounts()).collection()
for line in sys.stdin:
    print(*sorted(source.passage.document for source in collection.search(line)), flush=True)
"""


def test_nothing_is_left_even_while_another_process_has_the_library_open(library, collection, folder, home):
    collection.add(write(folder, {"kept.txt": "Otters."}))
    collection.upload(f"{WORD}.md", sections(WORD).encode())
    collection.wait()
    chat_id = save_chat(library, f"{WORD}.md")
    with python(SEARCHER) as other:
        print(WORD, file=other.stdin, flush=True)
        assert other.stdout.readline() == f"kept.txt {WORD}.md\n"
        assert len(traces(home, WORD)) >= 2
        collection.remove(f"{WORD}.md")
        assert traces(home, WORD) == []
        print(WORD, file=other.stdin, flush=True)
        assert other.stdout.readline() == "kept.txt\n"
    assert library.chats.turns(chat_id)[0].answer.sources[0].passage.document == "Removed document"
    assert_search_agrees(library)


def test_an_update_erases_the_old_text(collection, folder, home):
    collection.add(write(folder, {"a.md": sections("otters", WORD)}))
    assert traces(home, WORD)
    collection.add(write(folder, {"a.md": sections("otters", "herons")}))
    assert traces(home, WORD) == []


def test_a_chat_keeps_the_version_that_it_quoted_until_the_document_is_removed(library, collection, folder, home):
    collection.add(write(folder, {"a.txt": WORD}))
    chat_id = save_chat(library, "a.txt")
    collection.add(write(folder, {"a.txt": "Changed."}))
    passage = library.chats.turns(chat_id)[0].answer.sources[0].passage
    assert (passage.text, passage.version) == (WORD, 1)
    collection.remove("a.txt")
    assert traces(home, WORD) == []


def test_deleting_a_collection_erases_it_and_nothing_else(library, collection, folder, home):
    collection.add(write(folder, {"shared.txt": "Otters."}))
    library.collection("other", create=True).add(write(folder, {"own.txt": WORD}))
    library.delete_collection("other")
    assert traces(home, WORD) == []
    assert_search_agrees(library)


def test_one_wrong_name_removes_nothing(collection, folder):
    collection.add(write(folder, {"a.txt": "Otters."}))
    with pytest.raises(NotFoundError):
        collection.remove("a.txt", "b.txt")
    assert contents(collection) == {"a.txt": "Otters."}


@pytest.mark.sqlite_only
def test_an_erasure_that_a_reader_blocks_says_so_and_is_finished_later(home, folder, monkeypatch, request):
    monkeypatch.setattr("rag_chat.storage.sqlite.database.BUSY_TIMEOUT_S", 0.5)
    library = request.getfixturevalue("library")
    library.collection().add(write(folder, {"a.txt": WORD}))
    with closing(sqlite3.connect(home / "library.db")) as reader:
        reader.executescript("BEGIN; SELECT count(*) FROM passages")
        with pytest.raises(StorageError, match="still on the disk"):
            library.collection().remove("a.txt")
    monkeypatch.undo()
    assert library.check() == []
    assert traces(home, WORD) == []


@pytest.mark.sqlite_only
def test_rows_that_moved_between_pages_leave_no_copies(database, home):
    """Without compacting, SQLite's secure_delete misses about one removal in two hundred. This seed has one."""
    chance, collection_id = random.Random(11), CollectionStore(database, "me").create("mine", "any")
    present = {}
    for _ in range(30):
        if present and chance.random() < 0.6:
            word = chance.choice(list(present))
            DocumentStore(database, collection_id).remove([present.pop(word)])
            Originals(database).erase()
            assert traces(home, word) == []
        else:
            word = "".join(chance.choices("bcdfghjkmnpqrtvwxz", k=14))
            chunks = [Chunk(f"{word} filler {n} " * chance.randint(1, 40)) for n in range(chance.randint(1, 8))]
            with database.write() as connection:
                origin = Origin("a.txt", content_hash="h")
                present[word] = save_document(connection, collection_id, None, origin, Contents(chunks))


@pytest.mark.sqlite_only
def test_the_keyword_index_survives_a_thousand_purges(database):
    with database.write() as connection:
        keywords.add(connection, 1, [Entry(1, "", " ".join(f"word{n}" for n in range(2000)))])
        for number in range(2, 1100):
            keywords.add(connection, 1, [Entry(number, "", "otter")])
            keywords.purge(partial(nullcontext, connection))
        connection.execute(insert(keywords.index), {"keywords": "integrity-check"})
        assert connection.exec_driver_sql("SELECT count(*) FROM keywords('otter')").scalar() == 1098
