"""Every route and page of an app with sign-in, as each kind of person. A new one fails until it has a rule here."""

import time
from functools import cache
from urllib.parse import urlencode

import httpx
import pytest
from fastapi.routing import iter_route_contexts
from playwright.sync_api import expect

from rag_chat.api.app import create_app
from rag_chat.core.settings import Settings
from rag_chat.library import Library
from rag_chat.ui import files, resources, shell, sign_in
from tests.storage.support import paused, save_chat
from tests.ui.driver import PATIENCE_S, ask, button, choose, close_dialog, dialog, downloaded, drop, go_to, question_box
from tests.ui.team import PEOPLE, signed_in, team_app

SHARED = "default (owner@example.org)"
SECRET = "tenant-handbook"
WHO = ("stranger", "outsider", "reader", "editor")

# The status for each of WHO, who name the owner's shared collection, its document and the owner's chat in it.
PUBLIC = (200, 200, 200, 200)
OWN = (401, 200, 200, 200)  # it shows only what is the caller's
READING = (401, 404, 200, 200)
OWNERS = (401, 404, 403, 403)
PRIVATE = (401, 404, 404, 404)
API = {
    "GET /api/docs": PUBLIC,
    "GET /api/openapi.json": PUBLIC,
    "GET /health": PUBLIC,
    "GET /metrics": (401, 403, 403, 403),
    "GET /api/collections": OWN,
    "POST /api/collections": (401, 204, 204, 204),
    "GET /api/shares": OWNERS,
    "PUT /api/shares": OWNERS,
    "DELETE /api/shares": OWNERS,
    "GET /api/documents": READING,
    "POST /api/documents": (401, 404, 403, 200),
    "GET /api/documents/{name}": READING,
    "GET /api/documents/{name}/passages": READING,
    "GET /api/documents/{name}/original": READING,
    "GET /api/jobs": READING,
    "DELETE /api/jobs/{job_id}": PRIVATE,
    "POST /api/search": READING,
    "POST /api/ask": READING,
    "GET /api/chats": OWN,
    "POST /api/chats": (401, 404, 201, 201),
    "GET /api/chats/{chat_id}/turns": PRIVATE,
    "POST /api/chats/{chat_id}/turns": PRIVATE,
    "GET /api/chats/{chat_id}/turns/{turn_id}": PRIVATE,
    "POST /api/chats/{chat_id}/stop": PRIVATE,
    "POST /api/chats/{chat_id}/turns/{turn_id}/feedback": PRIVATE,
    "DELETE /api/chats/{chat_id}": PRIVATE,
    "GET /api/feedback": READING,
    "DELETE /api/feedback/{feedback_id}": (401, 404, 204, 204),  # and the owner's stays
    "GET /v1/models": OWN,
    "POST /v1/chat/completions": READING,
    "DELETE /api/documents/{name}": (401, 404, 403, 204),
}
DOWNLOADS = {"/download/original": READING, "/download/feedback": READING, "/download/chat": PRIVATE}
CLOSED = ["/media/a.png", "/_stcore/metrics", "/_stcore/agent/openapi.json", "/component/a", "/app/static/a", "/new"]
# What the outsider, the reader and the editor each see on a page, and must not see.
PAGES = {
    "chat": [("Try the sample documents", "Can I keep a dog"), *[("Can I keep a dog", "A saved chat")] * 2],
    "documents": [("Private: only you", "Folder on"), ("as a reader", "Web page"), ("Web page", "Folder on")],
    "search": [("nothing to search yet", SECRET), *[(SECRET, "A saved chat")] * 2],
    "feedback": [("Rate an answer", "zqxprivate")] * 3,
    "settings": [("Only an administrator", "Use this model")] * 3,
}


@pytest.fixture(scope="module")
def team(tmp_path_factory, samples):
    samples.load_models()
    with team_app(tmp_path_factory.mktemp("team"), MAX_UPLOAD_MB="1", MAX_QUEUED="2") as app:
        yield app


@pytest.fixture(scope="module")
def owner(team):
    with Library(team.home, user=PEOPLE["owner"]) as library:
        collection = library.collection()
        collection.add(resources.DATA / "samples" / f"{SECRET}.pdf")
        for role in ("reader", "editor"):
            collection.share(PEOPLE[role], role)
        [turn] = library.chats.turns(save_chat(library, f"{SECRET}.pdf"))
        collection.learning.correct("zqxprivate?", turn.answer, "zqxprivate")
        yield library


@pytest.fixture(scope="module")
def page_of(browser, team):
    """Each person keeps one browser."""
    pages = []

    @cache
    def page_of(name):
        pages.append(signed_in(browser, team, None if name == "stranger" else name))
        return pages[-1]

    yield page_of
    for page in pages:
        page.context.close()


@pytest.fixture
def client_of(team, owner, request):
    def client_of(name):
        token = owner.as_user(PEOPLE[name]).tokens.create(str(time.time_ns())) if name in PEOPLE else "none"
        client = httpx.Client(
            base_url=team.url, headers={"Authorization": f"Bearer {token}"}, timeout=PATIENCE_S, trust_env=False
        )
        request.addfinalizer(client.close)
        return client

    return client_of


def test_every_route_of_the_api(owner, client_of):
    app, collection = create_app(owner), owner.collection()
    listed = {f"{method.upper()} {path}" for path, methods in app.openapi()["paths"].items() for method in methods}
    unlisted = {f"GET {route.path}" for route in iter_route_contexts(app.routes) if not route.include_in_schema}
    assert listed | unlisted == set(API)

    [job] = collection.finish([collection.upload("walk.txt", b"The gate code is zqxgate.")])
    [chat], [given], failed = (
        owner.chats.find(),
        collection.learning.feedback(),
        collection.upload("zqxprivate.exe", b"x"),
    )
    ids = {
        "name": job.document_id,
        "job_id": failed,
        "chat_id": chat.id,
        "feedback_id": given.id,
        "turn_id": owner.chats.turns(chat.id)[0].id,
    }
    query = {"collection": SHARED, "name": "new.txt", "person": PEOPLE["outsider"]}
    body = dict.fromkeys(("query", "question", "title"), "What is the gate code?") | {"kind": "good", "model": SHARED}
    body["messages"] = [{"role": "user", "content": body["question"]}]
    clients, statuses = list(map(client_of, WHO)), {}
    for route in API:
        method, path = route.format(**ids).split()
        replies = [client.request(method, path, params=query, json=body) for client in clients]
        statuses[route] = tuple(reply.status_code for reply in replies)
        assert not any(word in reply.text for reply in replies[:2] for word in ("zqxgate", "walk.txt", SECRET)), route
        assert not any(word in reply.text for reply in replies for word in ("zqxprivate", chat.title)), route
    assert statuses == API
    assert (owner.chats.find(), collection.learning.feedback(), len(collection.shares())) == ([chat], [given], 2)
    collection.remove("new.txt")


def test_every_other_route(team, owner, page_of):
    assert {route.path for route in files.ROUTES} == set(DOWNLOADS)
    ids = {
        "/download/chat": owner.chats.find()[0].id,
        "/download/original": owner.collection().document(f"{SECRET}.pdf").id,
    }
    for path, expected in (DOWNLOADS | dict.fromkeys(CLOSED, (404,) * 4)).items():
        replies = [
            page_of(name).request.get(team.url + path, params={"collection": SHARED, "id": ids.get(path, "")})
            for name in WHO
        ]
        assert tuple(reply.status for reply in replies) == expected, path
        assert not any(b"zqxprivate" in reply.body() for reply in replies)
    assert page_of("stranger").request.put(f"{team.url}/_stcore/upload_file/a/b").status == 401
    [cookie] = [c for c in page_of("reader").context.cookies() if c["name"] == "_streamlit_user"]
    forged = {"Cookie": f"_streamlit_user=e30{cookie['value'][3:]}"}
    assert httpx.get(f"{team.url}/download/feedback", headers=forged, trust_env=False).status_code == 401


@pytest.mark.parametrize("name", sorted({*PAGES, *shell.PAGES, *(path.stem for path in resources.PAGES.glob("*.py"))}))
def test_every_page(team, owner, page_of, name):
    query = urlencode({"collection": SHARED, "chat": owner.chats.find()[0].id, "q": "deposit"})
    for who, (shown, hidden) in zip(WHO, [("Sign in", "default"), *PAGES[name]], strict=True):
        page = page_of(who)
        page.goto(f"{team.url}/{name.removeprefix('chat')}?{query}")
        expect(page.get_by_text(shown).first).to_be_visible()
        expect(page.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
        for text in (hidden, "A saved chat", *([SECRET] if who in WHO[:2] else [])):
            expect(page.get_by_text(text)).to_have_count(0)


def test_sharing_asking_and_taking_it_back(team, owner, page_of, client_of):
    admin, reader, addresses = page_of("admin"), page_of("reader"), []
    go_to(admin, "Documents")
    expect(admin.get_by_role("tab", name="Folder")).to_be_visible()
    drop(admin, {"rules.pdf": (data := owner.collection().original(f"{SECRET}.pdf"))})
    expect(admin.get_by_role("heading", name="1 document")).to_be_visible()
    button(admin, "Share").click()
    dialog(admin).get_by_label("E-mail address").fill("Reader@example.org")
    button(dialog(admin), "Add").click()
    expect(dialog(admin)).to_contain_text("reader@example.org: reader")

    reader.on("request", lambda request: addresses.append(request.url))
    reader.goto(team.url)
    expect(button(reader, "Try the sample documents")).to_be_visible()
    choose(reader, "Collection", "default (admin@example.org)")
    expect(reader.locator('input[type="file"]')).to_have_count(0)
    expect(question_box(reader)).to_be_visible()
    expect(reader.get_by_test_id("stApp")).to_have_attribute("data-test-script-state", "notRunning")
    turn = ask(reader, "How much is the deposit for a one-bedroom flat?")
    expect(turn).to_contain_text("£1,100")
    button(turn, "Source 1").click()
    expect(dialog(reader).get_by_role("img", name="Page 1")).to_be_visible()
    assert downloaded(dialog(reader), "Download original") == ("rules.pdf", data)
    assert not any(address.startswith(f"{team.url}/media/") for address in addresses)
    address = dialog(reader).get_by_role("link", name="Download original").get_attribute("href")
    close_dialog(reader)

    dialog(admin).get_by_role("button", name="Stop sharing").click()
    expect(dialog(admin)).not_to_contain_text("reader@example.org")
    assert reader.request.get(team.url + address).status == 404
    button(reader, "Source 1").click()
    expect(reader.get_by_text("£1,100")).to_have_count(0)
    expect(dialog(reader)).to_have_count(0)
    assert 'rag_chat_questions{state="waiting"} 0.0' in client_of("admin").get("/metrics").text
    assert not any(word in team.output() for word in ("deposit", "rules.pdf", "Traceback"))


@pytest.mark.parametrize(
    ("name", "said"),
    [
        ("foreigner", "has not been given access"),
        ("unverified", "not been verified"),
        ("nameless", "no e-mail address"),
    ],
)
def test_not_everyone_whom_the_provider_knows_gets_in(team, page_of, name, said):
    page = page_of(name)
    expect(page.get_by_role("alert")).to_contain_text(said)
    assert page.request.get(f"{team.url}/download/feedback?collection=default").status == 403
    button(page, "Sign out").click()
    page.get_by_role("button", name="Yes, sign me out").click()
    expect(button(page, "Sign in")).to_be_visible()


def test_an_administrator_is_told_that_text_is_on_the_server(team, page_of):
    (page := page_of("admin")).goto(f"{team.url}/settings")
    expect(page.get_by_text("text stays on the server")).to_be_visible()


def test_a_sign_in_lasts_a_day():
    claims = {"is_logged_in": True, "email": PEOPLE["owner"]}
    assert sign_in.person(claims | {"iat": time.time() - 23 * 3600}, Settings()) == PEOPLE["owner"]
    with pytest.raises(sign_in.SignedOutError):
        sign_in.person(claims | {"iat": time.time() - 25 * 3600}, Settings())


def test_refusals_say_which_limit_was_met(team, page_of, client_of):
    page, client = page_of("outsider"), client_of("outsider")
    page.goto(f"{team.url}/documents")
    with paused(team.home):
        drop(page, {f"{name}.txt": name.encode() for name in "abcd"})
        expect(page.get_by_role("alert")).to_contain_text("Not added: c.txt, d.txt. You have 2 files waiting")
        replies = [
            client.post("/api/documents?name=e.txt", content=body)
            for body in (b"x", b"x" * 2**21, iter([b"x" * 2**20] * 2))
        ]
    assert [reply.status_code for reply in replies] == [429, 413, 413]
    assert "over 1 MB" in replies[1].json()["error"]["message"]
    refused = next(reply for _ in range(121) if (reply := client.get("/api/collections")).is_error)
    assert (refused.status_code, refused.headers["retry-after"]) == (429, "10")
    assert "120 requests in a minute" in refused.json()["error"]["message"]
    assert client_of("editor").get("/api/collections").status_code == 200
