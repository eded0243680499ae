import sqlite3
from contextlib import closing

import pytest

from rag_chat.library import Library
from rag_chat.storage.integrity import Problem
from tests.storage.support import assert_search_agrees, sections, write

pytestmark = pytest.mark.contract


@pytest.fixture(autouse=True)
def documents(collection, folder):
    collection.add(write(folder, {"a.md": sections("otters", "herons", "voles")}))


def assert_found_and_repaired(library, description):
    assert library.check() == library.check() == [Problem(description, repaired=False)]
    assert library.check(repair=True) == [Problem(description, repaired=True)]
    assert_search_agrees(library)


@pytest.mark.parametrize(
    ("damage", "description"),
    [
        ("DELETE FROM keywords WHERE rowid = 2", "The keywords of a.md are out of date."),
        ("UPDATE keywords SET body = 'wrong'", "The keywords of a.md are out of date."),
        ("INSERT INTO keywords(rowid, body) VALUES (99, 'x')", "The keyword index holds 1 passage of no document."),
        ("DELETE FROM keywords_data WHERE id > 10", "The keyword index is damaged."),
        ("UPDATE keywords_data SET block = zeroblob(40) WHERE id > 10", "The keyword index is damaged."),
        ("DELETE FROM vectors WHERE passage_id = 2", "Vectors are missing for 1 passage."),
        ("DELETE FROM vectors", "Vectors are missing for 3 passages."),
    ],
)
@pytest.mark.sqlite_only
def test_a_damaged_index(library, collection, home, damage, description):
    with closing(sqlite3.connect(home / "library.db")) as connection:
        connection.executescript(damage)
    if "vectors" in damage:
        collection.search("zebras")  # the index in memory now has the gap too
    assert_found_and_repaired(library, description)
    assert len(collection.search("zebras")) == 3


def test_a_damaged_original_is_copied_again_while_the_file_is_the_same(library, home, folder):
    [original] = (home / "originals").rglob("?" * 64)
    description = "The stored original of a.md is missing or damaged."
    original.write_text("Damaged.")
    assert_found_and_repaired(library, description)
    original.unlink()
    assert_found_and_repaired(library, description)
    original.unlink()
    write(folder, {"a.md": "Changed since."})
    assert library.check(repair=True) == [Problem(description, repaired=False)]


def test_a_file_that_a_crash_left_behind(library, home):
    [original] = (home / "originals").rglob("?" * 64)
    write(original.parent, {f"{'0' * 64}.partial": "Half a fi"})
    assert_found_and_repaired(library, "The library holds 1 file of no document.")


@pytest.mark.sqlite_only
def test_a_damaged_database_is_reported_and_left_as_it_is(library, home):
    library.close()
    with closing(sqlite3.connect(home / "library.db")) as connection:
        [(page,)] = connection.execute("SELECT rootpage FROM sqlite_master WHERE name = 'passages'")
    with (home / "library.db").open("r+b") as file:
        file.seek((page - 1) * 4096)
        file.write(b"x" * 4096)
    with Library(home) as damaged:
        [problem] = damaged.check()
    assert "restore a backup" in problem.description
    assert not problem.repaired
