import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer
from types import SimpleNamespace

import pytest
from typer.testing import CliRunner

from rag_chat.cli.main import app
from rag_chat.core.errors import InputError, NotFoundError
from tests.reading.test_pdf_files import locked
from tests.storage.support import traces, write

PASSWORD = "zqxjkvwpfh"


def run(*arguments):
    return CliRunner().invoke(app, list(map(str, arguments)), catch_exceptions=False)


def listed(*options):
    return json.loads(run("list", "--json", *options).stdout)


@pytest.fixture
def address():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200 if self.path == "/hours" else 404)
            self.send_header("Content-Type", "text/html")
            self.end_headers()
            self.wfile.write(b"<nav>Menu</nav><p>Open from nine.</p>")

        def log_message(self, *_):
            pass

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.serve_forever, args=[0.01], daemon=True).start()
        yield f"127.0.0.1:{server.server_port}"
        server.shutdown()


def test_add_list_show_and_remove(tmp_path):
    added = run("add", write(tmp_path / "files", {"a.md": "# Otters\n\nThey *swim*."}), "--collection", "river")
    assert (added.exit_code, added.stdout, added.stderr.strip()) == (0, "", "1 file added.")
    [document] = listed("--collection", "river")
    assert listed() == []
    assert run("list", "--collection", "river").stdout == f"{document['id']}  a.md  (1 KB)\n"
    assert run("show", document["id"], "--collection", "river").stdout == "Otters\nThey swim.\n"
    assert run("remove", "a.md", "--collection", "river").exit_code == 0
    with pytest.raises(NotFoundError, match="no document"):
        run("show", "a.md", "--collection", "river")
    assert (tmp_path / "files/a.md").exists()


def test_a_bad_file_is_named_and_the_rest_go_in(tmp_path):
    folder = write(tmp_path / "files", {"bad.docx": "Not Word.", "good.txt": "Good."})
    result = run("add", folder, tmp_path / "missing.txt", "--json")
    assert result.exit_code == 1
    jobs = json.loads(result.stdout)
    assert [job["state"] for job in jobs] == ["failed", "added", "failed"]
    assert f"bad.docx: {jobs[0]['error']}\nmissing.txt: " in result.stderr
    assert [document["name"] for document in listed()] == ["good.txt"]


def test_a_locked_file_needs_its_password(tmp_path, home):
    path = write(tmp_path, {"a.pdf": locked(PASSWORD)}) / "a.pdf"
    refused = run("add", path)
    assert refused.exit_code == 1
    assert "password" in refused.stderr
    assert run("add", path, "--password", PASSWORD).exit_code == 0
    assert run("show", "a.pdf").stdout == "The key is under the pot.\n"
    assert traces(home, PASSWORD) == []


def test_a_private_address_is_refused_by_default(address):
    result = run("add", f"http://me:{PASSWORD}@{address}/hours")
    assert result.exit_code == 1
    assert f"http://{address}/hours: 127.0.0.1 is a private address" in result.stderr
    assert listed() == []


def test_a_web_page_goes_in_without_the_password_in_its_url(address, home, monkeypatch):
    monkeypatch.setenv("RAG_CHAT_ALLOW_PRIVATE_URLS", "1")
    result = run("add", *(f"http://me:{PASSWORD}@{address}/{page}" for page in ("hours", "gone")), "--json")
    assert [job["state"] for job in json.loads(result.stdout)] == ["added", "failed"]
    assert PASSWORD not in result.output
    assert [(document["name"], document["path"]) for document in listed()] == [
        ("hours.html", f"http://{address}/hours")
    ]
    assert run("show", "hours.html").stdout == "Open from nine.\n"
    assert traces(home, PASSWORD) == []


def test_an_ambiguous_name_is_refused(tmp_path):
    run("add", write(tmp_path / "files", {"x/a.txt": "One.", "y/a.txt": "Two."}))
    with pytest.raises(InputError, match=listed()[0]["id"]):
        run("remove", "a.txt")
    assert len(listed()) == 2


def test_sync_says_what_changed_and_names_a_bad_file_each_time(tmp_path):
    folder = write(tmp_path / "files", {"a.txt": "One.", "b.txt": "Two.", "empty.txt": ""})
    assert run("sync", folder).exit_code == 1
    (folder / "a.txt").rename(folder / "c.txt")
    (folder / "b.txt").unlink()
    result = run("sync", folder)
    assert result.exit_code == 1
    assert result.stderr.startswith("Renamed to c.txt.\nRemoved b.txt.\n")
    assert "empty.txt: The file is empty" in result.stderr
    assert [document["name"] for document in listed()] == ["c.txt"]


def test_watching_outlasts_an_unplugged_drive_and_does_not_repeat_itself(tmp_path, monkeypatch):
    folder, away = write(tmp_path / "files", {"a.txt": "One.", "empty.txt": ""}), tmp_path / "away"
    steps = [lambda: folder.rename(away), lambda: write(away, {"b.txt": "Two."}), lambda: away.rename(folder)]

    def sleep(seconds):
        if not steps:
            raise KeyboardInterrupt
        steps.pop(0)()

    monkeypatch.setattr("rag_chat.cli.documents.time", SimpleNamespace(sleep=sleep))
    messages = run("sync", folder, "--watch").stderr
    assert messages.count("missing or empty") == messages.count("empty.txt") == 1
    assert [document["name"] for document in listed()] == ["a.txt", "b.txt"]
