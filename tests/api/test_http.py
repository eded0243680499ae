"""The HTTP API of the real app, on loopback."""

import json
import shutil
import subprocess
import sys
from pathlib import Path

import httpx
import openai
import pytest

from rag_chat.api.gate import PUBLIC
from rag_chat.library import Library
from rag_chat.ui.resources import DATA
from tests.models.support import rag_chat
from tests.ui.driver import PATIENCE_S, RAG_CHAT, running

DEPOSIT = "How much is the deposit for a one-bedroom flat?"


@pytest.fixture(scope="module")
def app(tmp_path_factory, samples):
    samples.load_models()
    with running(RAG_CHAT, tmp_path_factory.mktemp("api")) as app:
        yield app


@pytest.fixture(scope="module")
def token(app):
    with Library(app.home) as library:
        library.collection().add(DATA / "samples")
        return library.tokens.create("tests")


@pytest.fixture
def client(app, token):
    headers = {"Authorization": f"Bearer {token}"}
    with httpx.Client(base_url=app.url, headers=headers, timeout=PATIENCE_S, trust_env=False) as client:
        yield client


@pytest.fixture
def chat_client(app, token):
    with openai.OpenAI(base_url=f"{app.url}/v1", api_key=token, max_retries=0) as client:
        yield client


def test_every_route_needs_a_token(client):
    paths = client.get("/api/openapi.json").json()["paths"]
    routes = [
        (method, path.replace("{", "").replace("}", "")) for path in paths.keys() - PUBLIC for method in paths[path]
    ]
    assert len(routes) > 20
    for given in ("", "Bearer rc_wrong"):
        client.headers["Authorization"] = given
        assert {client.request(method, path, content=b"{").status_code for method, path in routes} == {401}
    assert [client.get(path).status_code for path in PUBLIC] == [200] * 3
    assert "/api/chats/{chat_id}/turns" in client.get("/api/docs").text


def test_nothing_is_redirected(client):
    assert client.get("/api/collections/").status_code == 404


def test_a_token_is_stored_hashed_and_stops_working_when_revoked(app, client):
    token = rag_chat("token", "create", "laptop", RAG_CHAT_HOME=app.home).stdout.strip()
    client.headers["Authorization"] = f"Bearer {token}"
    assert client.get("/api/collections").status_code == 200
    assert not any(token.encode() in path.read_bytes() for path in app.home.glob("library.db*"))
    assert "laptop" in rag_chat("token", "list", RAG_CHAT_HOME=app.home).stdout
    assert rag_chat("token", "revoke", "laptop", RAG_CHAT_HOME=app.home).returncode == 0
    assert client.get("/api/collections").status_code == 401


def test_a_document_is_added_read_found_downloaded_and_removed(client):
    client.post("/api/collections", params={"name": "a/b"})
    client.params = {"collection": "a/b"}
    data = b"The boiler is serviced in May. " + b" " * 1_100_000
    job = client.post("/api/documents", params={"name": 'mé"mo.txt'}, content=data).json()
    path = f"/api/documents/{job['document_id']}"
    assert (job["state"], client.get(path).json()["name"]) == ("added", 'mé"mo.txt')
    assert client.get(f"{path}/passages").json()[0]["text"] == "The boiler is serviced in May."
    assert client.post("/api/search", json={"query": "heating"}).json()[0]["document"] == 'mé"mo.txt'
    original = client.get(f"{path}/original")
    assert (original.content, original.headers["content-disposition"].split("'")[-1]) == (data, "m%C3%A9%22mo.txt")
    assert (client.delete(path).status_code, client.get(path).status_code) == (204, 404)

    job = client.post("/api/documents", params={"name": "a.exe", "wait": False}, content=b"x").json()
    assert (job["state"], client.get("/api/jobs").json()) == ("failed", [job])
    assert (client.delete(f"/api/jobs/{job['id']}").status_code, client.get("/api/jobs").json()) == (204, [])


def test_an_answer_streams_its_sources_first(client):
    lines = client.post("/api/ask", json={"question": DEPOSIT, "stream": True}).text.split("\n\n")
    events = [event for line in lines if line and (event := json.loads(line.removeprefix("data: ")))["type"] != "stage"]
    assert [event["type"] for event in events] == ["query", "sources", "sentence", "done"]
    assert (
        events[2]["text"] == events[3]["answer"] == client.post("/api/ask", json={"question": DEPOSIT}).json()["answer"]
    )
    assert "£1,100" in events[3]["answer"]


@pytest.mark.parametrize(
    ("body", "status", "said"),
    [
        ({"question": " ", "stream": True}, 400, "empty"),
        ({"question": "Why?", "documents": ["nothing.pdf"]}, 404, "nothing.pdf"),
        ({"history": []}, 422, "body.question"),
        ({"question": "\ud800"}, 422, "body.question"),
    ],
)
def test_what_cannot_be_asked_is_explained(client, body, status, said):
    response = client.post("/api/ask", content=json.dumps(body), headers={"Content-Type": "application/json"})
    assert response.status_code == status
    assert said in response.json()["error"]["message"]


def test_a_chat_keeps_its_history_and_takes_feedback(client):
    path = f"/api/chats/{client.post('/api/chats', json={'title': 'Deposits'}).json()['id']}"
    client.post(f"{path}/turns", json={"question": DEPOSIT})
    turn = client.post(f"{path}/turns", json={"question": "and for a studio?"}).json()
    assert "£900" in turn["answer"]
    given = client.post(f"{path}/turns/{turn['id']}/feedback", json={"kind": "right", "source": 1}).json()
    assert [(f["id"], f["query"]) for f in client.get("/api/feedback").json()] == [(given["id"], turn["query"])]
    client.delete(f"/api/feedback/{given['id']}")
    client.delete(path)
    assert (client.get("/api/feedback").json(), client.get(f"{path}/turns").status_code) == ([], 404)


def test_openais_client_holds_a_conversation(chat_client):
    assert "default" in [model.id for model in chat_client.models.list()]
    messages = [{"role": "system", "content": "Be a pirate."}, {"role": "user", "content": DEPOSIT}]
    first = chat_client.chat.completions.create(model="default", messages=messages).choices[0].message.content
    assert "£1,100" in first
    assert "- [1] tenant-handbook.pdf, p. 1" in first
    messages += [{"role": "assistant", "content": first}]
    messages += [{"role": "user", "content": [{"type": "text", "text": "and for a studio?"}]}]
    with chat_client.chat.completions.stream(model="default", messages=messages) as stream:
        (choice,) = stream.get_final_completion().choices
    assert ("£900" in choice.message.content, choice.finish_reason) == (True, "stop")
    with pytest.raises(openai.NotFoundError, match="no collection named"):
        chat_client.chat.completions.create(model="gpt-4", messages=messages)


def test_a_documents_image_does_not_reach_a_chat_client_as_markdown(client, chat_client):
    client.post("/api/collections", params={"name": "markup"})
    text = "The gate code is ![x](x.png) <img src=y> 4711."
    client.post("/api/documents", params={"name": "gate.txt", "collection": "markup"}, content=text)
    messages = [{"role": "user", "content": "What is the gate code?"}]
    said = chat_client.chat.completions.create(model="markup", messages=messages).choices[0].message.content
    assert r"![x\](x.png) \<img" in said


def test_schemathesis_finds_no_server_error(app, token, tmp_path):
    command = [shutil.which("schemathesis", path=Path(sys.executable).parent), "run", f"{app.url}/api/openapi.json"]
    options = ["--checks", "not_a_server_error", "--max-examples", "10", "--seed", "0", "--phases", "coverage,fuzzing"]
    result = subprocess.run(
        [*command, *options, "-H", f"Authorization: Bearer {token}"], cwd=tmp_path, capture_output=True
    )
    assert result.returncode == 0, result.stdout.decode(errors="replace")
    assert "Traceback" not in app.output()
