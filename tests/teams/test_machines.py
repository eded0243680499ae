"""App processes, Dask workers and PostgreSQL as real processes, of which one is killed during an import."""

import os
import subprocess
import sys
from contextlib import ExitStack, closing, contextmanager

import httpx
import psutil
import psycopg
import pytest
from distributed import Client

from rag_chat.core.errors import ClusterError
from rag_chat.library import Library
from rag_chat.models.choice import ModelChoice
from tests.postgres import free_port
from tests.reading.pdf_builder import OTTERS, RIVER, pdf, prose
from tests.reading.test_pdf_files import locked
from tests.storage.support import eventually, states
from tests.ui.driver import PATIENCE_S, RAG_CHAT, running
from tests.ui.mock_server import MANUAL, QUESTION, MockServer

FILES, PAGES, LONG = 6, 10, 500
# Saving a document waits, in the middle of its transaction, while a test holds the lock of its number.
HOLD = """
    CREATE FUNCTION hold() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN PERFORM pg_advisory_xact_lock(1, CAST(left(NEW.name, 1) AS integer)); RETURN NEW; END';
    CREATE TRIGGER hold AFTER INSERT ON documents FOR EACH ROW EXECUTE FUNCTION hold()"""
HELD = "SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND classid = 1 AND NOT granted"


def report(number, pages=PAGES):
    return pdf(*(prose(50, 300, f"zqxsecret {number} {page} {RIVER} {OTTERS}") for page in range(pages)))


class Cluster:
    def __init__(self, folder, cleanup):
        self._log, self._cleanup, port = folder / "dask.txt", cleanup, free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self._start("scheduler", "--port", str(port), "--dashboard-address", "127.0.0.1:0")
        self.client = cleanup.enter_context(Client(self.address, set_as_default=False, timeout=PATIENCE_S))

    def add_workers(self, count):
        for _ in range(count):
            self._start("worker", self.address, "--nthreads", "1", "--no-nanny", "--dashboard-address", "127.0.0.1:0")

    def busy_worker(self):
        addresses = [address for address, tasks in self.client.processing().items() if tasks]
        pids = addresses and self.client.run(os.getpid, workers=addresses, on_error="ignore")
        return next(map(psutil.Process, pids.values()), None) if pids else None

    def output(self):
        return self._log.read_text()

    def _start(self, *arguments):
        command = [sys.executable, "-m", "dask", *arguments, "--host", "127.0.0.1", "--no-dashboard"]
        variables = {
            name: value for name, value in os.environ.items() if name not in ("RAG_CHAT_DATABASE", "RAG_CHAT_HOME")
        }
        with self._log.open("ab") as log:
            process = self._cleanup.enter_context(subprocess.Popen(command, stdout=log, stderr=log, env=variables))
        self._cleanup.callback(process.kill)


@pytest.fixture
def backend():
    return "postgres"


@pytest.fixture
def library(home, samples):
    """With the real embedder, which `samples` has downloaded."""
    with Library(home) as library:
        yield library


@pytest.fixture
def cluster(home, tmp_path, monkeypatch):
    with ExitStack() as cleanup:
        cluster = Cluster(tmp_path, cleanup)
        monkeypatch.setenv("RAG_CHAT_DASK", cluster.address)
        yield cluster


@contextmanager
def serving(library, folder):
    """An app with a home of its own, as on another machine."""
    folder.mkdir()
    shared = {
        "RAG_CHAT_DATABASE": library.settings.database_url,
        "RAG_CHAT_ORIGINALS": str(library.settings.home / "originals"),
    }
    headers = {"Authorization": f"Bearer {library.tokens.create(folder.name)}"}
    with (
        running(RAG_CHAT, folder, **shared) as app,
        httpx.Client(base_url=app.url, headers=headers, timeout=PATIENCE_S, trust_env=False) as client,
    ):
        yield app, client


def assert_imported_once(library, sizes):
    collection = library.collection()
    eventually(lambda: not collection.backlog().is_waiting)  # without waking this process's own worker
    assert states(collection.jobs()) == [(f"{number}.pdf", "added") for number in range(FILES)]
    documents = [(d.name, d.version, d.passages, len(collection.passages(d.id))) for d in collection.documents()]
    assert documents == [(f"{number}.pdf", 1, size, size) for number, size in enumerate(sizes)]
    assert library.check() == []


def test_an_import_on_a_cluster_outlives_a_worker(cluster, library, collection, monkeypatch):
    monkeypatch.setattr("rag_chat.reading.process.COMMAND", None)  # so that nothing can be read or embedded here
    monkeypatch.setattr(library.models, "embed", None)
    ids = [collection.upload(f"{number}.pdf", report(number, PAGES if number else LONG)) for number in range(FILES)]
    with pytest.raises(ClusterError, match="no workers"):
        collection.finish(ids)
    cluster.add_workers(2)
    library.resume()
    eventually(lambda: collection.jobs()[0].progress)
    cluster.busy_worker().kill()
    assert collection.jobs()[0].state == "reading"
    assert_imported_once(library, [LONG, *[PAGES] * (FILES - 1)])
    assert collection.search('"zqxsecret 3 7"')[0].passage.label == "3.pdf, p. 8"

    others = {"locked.pdf": bytes(locked("zqxsecret")), "bad.pdf": b"zqxsecret"}
    jobs = collection.finish([collection.upload(name, data) for name, data in others.items()])
    assert states(jobs) == [("locked.pdf", "locked"), ("bad.pdf", "failed")]
    assert "zqxsecret" not in cluster.output()


def test_an_import_outlives_its_app_process_and_the_database(library, postgres, tmp_path):
    postgres.run(HOLD, url := library.settings.database_url)
    with (
        closing(psycopg.connect(url, autocommit=True)) as holder,
        serving(library, tmp_path / "first") as (first, client),
    ):
        holder.execute("SELECT pg_advisory_lock(1, 2), pg_advisory_lock(1, 4)")
        for number in range(FILES):
            query = {"name": f"{number}.pdf", "wait": False}
            client.post("/api/documents", params=query, content=report(number)).raise_for_status()
        eventually(lambda: postgres.run(HELD) == [(2,)])
        with serving(library, tmp_path / "second") as (second, client):
            assert len(client.get("/api/documents").json()) == 2
            first.process.kill()
            holder.execute("SELECT pg_advisory_unlock(1, 2)")
            eventually(lambda: postgres.run(HELD) == [(4,)])
            postgres.kill()
            try:
                assert [client.get(path).status_code for path in ("/health", "/api/documents")] == [503, 503]
            finally:
                postgres.start()
            assert_imported_once(library, [PAGES] * FILES)
            assert client.get("/health").json() == {"status": "ok"}
            assert client.post("/api/search", json={"query": '"zqxsecret 3 7"'}).json()[0]["page"] == 8
    assert "zqxsecret" not in first.output() + second.output()


def test_a_model_that_is_chosen_in_one_process_reaches_the_others(library, collection, tmp_path):
    def asked_the_new_model():
        client.post("/api/ask", json={"question": QUESTION}).raise_for_status()
        return "/v1/chat/completions" in server.paths

    collection.finish([collection.upload("kettle.md", MANUAL.encode())])
    with MockServer() as server, serving(library, tmp_path / "other") as (_, client):
        library.choose_model(ModelChoice("openai:mock", f"{server.url}/v1"))
        server.reset()
        eventually(asked_the_new_model)
        server.shutdown()
