from types import SimpleNamespace

import pytest
from langchain_community.document_loaders.csv_loader import CSVLoader
from langchain_community.document_loaders.text import TextLoader
from langchain_core.documents import Document

from rag_chat.core.errors import NotFoundError
from rag_chat.reading.web import without_login
from tests.storage.support import contents, states, traces, write


def test_a_loaders_text_goes_in_under_its_sources_name(collection, folder):
    loader = CSVLoader(write(folder, {"ports.csv": "Port,Ships\nDover,4\n"}) / "ports.csv")
    assert states(collection.add(loader, loader)) == [("ports.csv", "added"), ("ports.csv", "unchanged")]
    write(folder, {"ports.csv": "Port,Ships\nHull,7\n"})
    assert states(collection.add(loader)) == [("ports.csv", "updated")]
    assert contents(collection) == {"ports.csv": "Port: Hull\nShips: 7"}
    with pytest.raises(NotFoundError, match="came from a loader"):
        collection.original("ports.csv")


def test_anything_that_loads_is_a_loader_and_its_login_is_not_kept(collection, home):
    document = Document("A row.", metadata={"source": "postgresql://app:zqxjkvwpfh@db.test"})
    collection.add(SimpleNamespace(load=lambda: [document]))
    assert contents(collection) == {"db.test": "A row."}
    assert traces(home, "zqxjkvwpfh") == []


def test_a_loader_that_fails_or_gives_nothing_is_named(collection, folder):
    write(folder, {"blank.txt": " ", "good.txt": "Good."})
    jobs = collection.add(*(TextLoader(folder / name) for name in ("missing.txt", "blank.txt", "good.txt")))
    assert states(jobs) == [("TextLoader", "failed"), ("TextLoader", "failed"), ("good.txt", "added")]
    assert "missing.txt" in jobs[0].error


@pytest.mark.parametrize("login", ["me:secret@", "token@", "me:p@ss@", "me:a/b#c?d@", "me@mail.test:secret@", ""])
@pytest.mark.parametrize("rest", ["host.test", "host.test:8080/@me?to=a@b", "[::1]:80/a@b"])
def test_only_the_login_is_taken_out_of_a_url(login, rest):
    assert without_login(f"https://{login}{rest}") == f"https://{rest}"
