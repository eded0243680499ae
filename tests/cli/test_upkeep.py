import json

import pytest

from rag_chat.models import catalog
from tests.cli.test_documents import listed, run
from tests.storage.support import WordCounts, write


@pytest.fixture(autouse=True)
def document(home, tmp_path):
    path = write(tmp_path, {"a.txt": "Otters swim."}) / "a.txt"
    run("add", path)
    return path


def test_backup_and_restore(tmp_path, monkeypatch):
    run("add", tmp_path / "a.txt", "--collection", "river")
    before = listed()
    assert run("backup", tmp_path / "backup.zip").exit_code == 0
    monkeypatch.setenv("RAG_CHAT_HOME", str(tmp_path / "new"))
    assert run("restore", tmp_path / "backup.zip").exit_code == 0
    assert listed() == before
    assert run("collections").stdout == "default\nriver\n"


def test_check_fails_until_the_library_is_repaired(home, document):
    [original] = (home / "originals").iterdir()
    original.unlink()
    found = run("check", "--json")
    assert (found.exit_code, found.stderr) == (1, "Run `rag-chat check --repair`.\n")
    assert [problem["repaired"] for problem in json.loads(found.stdout)] == [False]
    repaired = run("check", "--repair")
    assert (repaired.exit_code, repaired.stdout) == (
        0,
        "The stored original of a.txt is missing or damaged. Repaired.\n",
    )
    assert run("check").stdout == "No problems were found.\n"


def test_adding_a_file_again_brings_back_a_lost_original(home, document):
    next((home / "originals").iterdir()).unlink()
    moved = document.rename(document.with_name("moved"))
    result = run("check", "--repair")
    assert (result.exit_code, result.stderr) == (1, "Add the files again, or restore a backup.\n")
    run("add", moved.rename(document))
    assert run("check").exit_code == 0


def test_the_embedder_is_shown_and_changed(monkeypatch):
    monkeypatch.setattr("rag_chat.models.suite.HubEmbeddings", lambda name: WordCounts())
    assert run("embedder").stdout == f"{catalog.EMBEDDER.name}\n"
    assert run("embedder", "word-counts").stdout == run("embedder").stdout == "word-counts\n"
