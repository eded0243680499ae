"""Starting the app: in both ways, from a wheel, and for the first time."""

import http.client
import os
import subprocess
import sys

import psutil
import pytest
from playwright.sync_api import expect

from tests.ui.driver import RAG_CHAT, ROOT, button, enter, finished, go_to, question_box, running, until

ROUTES = [
    "/",
    "/documents",
    "/_stcore/health",
    "/_stcore/host-config",
    "/_stcore/stream",
    "/media/a.png",
    "/favicon.png",
]


def status(app, path, host):
    connection = http.client.HTTPConnection("127.0.0.1", app.port)
    connection.request("GET", path, headers={"Host": host})
    with connection.getresponse() as response:
        return response.status


def session_config(browse, app, path):
    """The settings that the server sends to a new browser session."""
    from streamlit.proto.ForwardMsg_pb2 import ForwardMsg

    page, frames = browse(app, "_stcore/health"), []
    page.on("websocket", lambda socket: socket.on("framereceived", lambda frame: frames.append(frame)))
    page.goto(f"{app.url}/{path}")
    expect(button(page, "New chat")).to_be_visible()
    messages = map(ForwardMsg.FromString, frames)
    return next(message.new_session.config for message in messages if message.HasField("new_session"))


@pytest.mark.parametrize("started", ["real_app", "mocked_app"], ids=["streamlit run", "rag-chat"])
def test_both_ways_of_starting_are_safe(started, request, browse):
    app = request.getfixturevalue(started)
    process = psutil.Process(app.process.pid)
    sockets = [socket for each in (process, *process.children()[:1]) for socket in each.net_connections()]
    assert {socket.laddr.ip for socket in sockets if socket.status == psutil.CONN_LISTEN} == {"127.0.0.1"}
    assert [status(app, path, f"rebound.test:{app.port}") for path in ROUTES] == [400] * len(ROUTES)
    assert status(app, "/", f"localhost:{app.port}") == 200
    assert not session_config(browse, app, "documents").gather_usage_stats


def test_a_port_in_use_is_named(mocked_app):
    result = subprocess.run([*RAG_CHAT, str(mocked_app.port)], capture_output=True, text=True)
    assert result.returncode == 1
    assert result.stderr.startswith(f"Port {mocked_app.port} is in use")


@pytest.fixture(scope="module")
def installed(tmp_path_factory):
    folder = tmp_path_factory.mktemp("wheel")
    subprocess.run([sys.executable, "-m", "build", "--wheel", "--outdir", folder, ROOT], check=True)
    install = [sys.executable, "-m", "pip", "install", "--no-deps", "--no-index", "--target", folder / "site"]
    subprocess.run([*install, *folder.glob("*.whl")], check=True)
    return folder / "site"


def test_the_wheel_runs_outside_the_checkout(installed, tmp_path, browse, samples):
    samples.load_models()
    where = "import sys; from rag_chat.ui import resources; print(resources.PAGES); import rag_chat.__main__"
    with running([sys.executable, "-uc", where, "serve", "--port"], tmp_path, PYTHONPATH=str(installed)) as app:
        assert app.output().startswith(str(installed))
        page = browse(app)
        button(page, "Try the sample documents").click()
        expect(button(page, "Can I keep a dog in my flat?")).to_be_visible()
        go_to(page, "Documents")
        expect(page.get_by_role("heading", name="3 documents")).to_be_visible()
        go_to(page, "Search")
        enter(page.get_by_label("Search your documents"), "deposit for a two-bedroom flat")
        expect(page.locator(".rc-passage").first).to_contain_text("£1,440")
        go_to(page, "Settings")
        expect(page.get_by_role("radio", name="Quick")).to_be_checked()


def test_a_first_run_opens_the_browser_and_explains_a_failed_download(tmp_path, browse, mock):
    opened = tmp_path / "opened.txt"
    (tmp_path / "browser.py").write_text(f"import sys\nopen({str(opened)!r}, 'w').write(sys.argv[1])")
    desktop = {
        "STREAMLIT_SERVER_HEADLESS": "false",
        "BROWSER": f'"{sys.executable}" browser.py %s',
        "USERPROFILE" if os.name == "nt" else "HOME": str(tmp_path),
    }
    caches = {name: str(tmp_path / name) for name in ("RAG_CHAT_CACHE", "HF_HOME", "HF_HUB_CACHE")}
    mock.may_finish.clear()
    with running(RAG_CHAT, tmp_path, HF_ENDPOINT=f"{mock.url}/hub", HF_HUB_OFFLINE="0", **desktop, **caches) as app:
        until(lambda: opened.exists() and opened.read_text() == app.url)
        page = browse(app)
        expect(page.get_by_text("Downloading the models")).to_contain_text("GB")
        expect(page.get_by_text("0 of 92 MB").first).to_be_visible()
        expect(button(page, "Try the sample documents")).to_be_enabled()
        mock.may_finish.set()
        expect(page.get_by_role("alert")).to_contain_text("could not be downloaded. Check the connection")

        mock.may_finish.clear()
        button(page, "Try again").click()
        expect(page.get_by_text("Downloading the models")).to_be_visible()
        mock.may_finish.set()
        button(page, "Try the sample documents").click()
        button(page, "Can I keep a dog in my flat?").click()
        expect(finished(page, 1).get_by_role("alert")).to_contain_text("could not be downloaded")
        expect(question_box(page)).to_be_editable()
        assert "Traceback" not in page.content()
