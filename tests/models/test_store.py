"""The first run, against a loopback mock of the hub. The hub client reads its variables once, so each is a process."""

import errno
import hashlib
import json
import shutil
from functools import cache
from types import SimpleNamespace

import huggingface_hub
import pytest

from rag_chat.models import catalog
from rag_chat.models.download import MODEL_FILES, download
from rag_chat.models.embedder import FastEmbeddings
from rag_chat.models.local_chat import LocalChatModel
from rag_chat.models.store import ModelStore
from rag_chat.ui.resources import DATA
from tests.models.servers import QuietHandler, serving
from tests.models.support import REASON, WHY, failure, python, rag_chat

MODEL = catalog.EMBEDDER
ENSURE = """
import json, sys
from rag_chat.core.errors import ModelError
from rag_chat.core.settings import Settings
from rag_chat.models import catalog, store

class Recording(dict):
    def __setitem__(self, model, download):
        super().__setitem__(model, download)
        steps.append((download.state, download.megabytes))

steps, models = [], store.ModelStore(Settings().cache)
models._active = Recording()
try:
    result = str(models.ensure(catalog.EMBEDDER))
except ModelError as error:
    result = str(error)
print(json.dumps([result, steps, models.status(catalog.EMBEDDER).state]))
"""
OFFLINE = """
import sys
from rag_chat.cli.main import app

def refuse(event, arguments):
    if event in ("socket.connect", "socket.getaddrinfo", "socket.sendto"):
        print("NETWORK", arguments, file=sys.stderr)
        raise OSError("offline")

sys.addaudithook(refuse)
app(["add", sys.argv[1]], standalone_mode=False)
app(["ask", sys.argv[2]], standalone_mode=False)
print("torch" in sys.modules)
"""


@cache
def real_files():
    folder = download(MODEL.name, MODEL_FILES, MODEL.revision)
    names = ("config.json", "tokenizer.json", "tokenizer_config.json", "model.safetensors")
    return {name: (folder / name).read_bytes() for name in names}


class HubHandler(QuietHandler):
    def do_GET(self):
        hub = self.server.state
        if self.path == "/":
            self.begin(200, {"Content-Length": 0})
        elif "/revision/" in self.path:
            self.send_json({"id": MODEL.name, "sha": MODEL.revision})
        elif "/tree/" in self.path:
            listed = ((name, hashlib.sha1(data).hexdigest(), len(data)) for name, data in hub.files.items())
            self.send_json([{"type": "file", "path": name, "oid": oid, "size": size} for name, oid, size in listed])
        elif hub.failing and self.path.endswith(".safetensors"):
            self.begin(400, {"Content-Length": 0})
        else:
            data = hub.files[self.path.rpartition("/")[2]]
            tag = hashlib.sha1(data).hexdigest()
            self.begin(200, {"Content-Length": len(data), "ETag": f'"{tag}"', "X-Repo-Commit": MODEL.revision})
            if self.command == "GET":
                self.wfile.write(data)

    do_HEAD = do_GET


@pytest.fixture
def hub():
    hub = SimpleNamespace(files=dict(real_files()), failing=False)
    with serving(HubHandler, hub) as hub.url:
        yield hub


def empty_caches(folder, url):
    hub = {"HF_HOME": folder / "hub", "HF_HUB_CACHE": folder / "hub", "HF_ENDPOINT": url, "HF_HUB_OFFLINE": 0}
    return hub | {"RAG_CHAT_CACHE": folder / "cache", "HF_TOKEN": ""}


def ensure(folder, url):
    result = python("-c", ENSURE, **empty_caches(folder, url))
    assert result.returncode == 0, result.stderr
    return json.loads(result.stdout)


def test_a_failed_download_is_explained_and_a_retry_shows_its_progress(hub, tmp_path, store):
    hub.failing = True
    result = rag_chat("ask", WHY, **empty_caches(tmp_path, hub.url))
    assert result.returncode == 1 and "Traceback" not in result.stderr
    assert f"{MODEL.name} could not be downloaded. Check the connection" in result.stderr

    hub.failing = False
    folder, steps, state = ensure(tmp_path, hub.url)
    megabytes = [done for step, done in steps if step == "downloading"]
    assert megabytes == sorted(megabytes) and len(set(megabytes)) > 5
    assert (megabytes[0], megabytes[-1]) == (0, pytest.approx(MODEL.megabytes, abs=2))
    assert (steps[-1][0], state) == ("converting", "ready")
    assert (tmp_path / folder / "model.bin").read_bytes() == (store.ensure(MODEL) / "model.bin").read_bytes()


def test_any_model_from_the_hub_shows_its_progress(hub, tmp_path):
    script = ENSURE.replace("models.ensure(catalog.EMBEDDER)", "models.fetch(catalog.EMBEDDER.name)")
    _, steps, _ = json.loads(python("-c", script, **empty_caches(tmp_path, hub.url)).stdout)
    assert len(steps) > 5 and steps[-1] == ["downloading", pytest.approx(MODEL.megabytes, abs=2)]


def test_a_failed_conversion_leaves_nothing_and_names_the_download(hub, tmp_path):
    hub.files["model.safetensors"] = b"not weights"
    message, _, state = ensure(tmp_path, hub.url)
    assert message.startswith(f"{MODEL.name} could not be prepared (") and state == "waiting"
    assert f"delete {(tmp_path / 'hub').resolve() / 'models--sentence-transformers--all-MiniLM-L6-v2'}," in message
    assert not [path for path in (tmp_path / "cache").glob("*/*") if path.is_dir()]


def test_a_full_disk_and_an_unusable_cache_are_named(tmp_path, monkeypatch):
    def fill(*args, **kwargs):
        raise OSError(errno.ENOSPC, "No space left on device")

    monkeypatch.setattr(huggingface_hub, "snapshot_download", fill)
    assert "The disk is full" in failure(lambda: ModelStore(tmp_path).ensure(MODEL))
    (tmp_path / "file").touch()
    assert f"could not be saved in {tmp_path / 'file'}" in failure(lambda: ModelStore(tmp_path / "file").ensure(MODEL))


@pytest.mark.parametrize("damage", ["missing", "cut short"])
@pytest.mark.parametrize("name", ["model.bin", "tokenizer.json", "model.onnx"])
def test_a_damaged_folder_is_named(store, tmp_path, name, damage):
    folder = shutil.copytree(store.ensure(MODEL), tmp_path / "model")
    data = (folder / name).read_bytes()
    (folder / name).unlink()
    if damage == "cut short":
        (folder / name).write_bytes(data[: len(data) // 2])
    assert f"The model in {folder} is damaged" in failure(lambda: FastEmbeddings(folder).embed_query("Hello"))


def test_an_emptied_chat_model_is_named(tmp_path):
    assert "is damaged" in failure(lambda: LocalChatModel(folder=tmp_path))


def test_once_downloaded_it_needs_neither_the_network_nor_torch(store, tmp_path):
    for model in (catalog.EMBEDDER, catalog.RERANKER, catalog.READER, catalog.QUICK):
        store.ensure(model)
    result = python("-c", OFFLINE, DATA / "samples" / "espresso-machine-manual.md", WHY)
    assert result.returncode == 0 and "NETWORK" not in result.stderr, result.stderr
    assert REASON in result.stdout and result.stdout.splitlines()[-1] == "False"
