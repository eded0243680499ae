"""What a server refuses to start with, and what it logs."""

import pytest
from starlette.responses import Response
from starlette.testclient import TestClient

from rag_chat.core.errors import InputError
from rag_chat.core.settings import Settings, load_settings
from rag_chat.ui.door import Door
from rag_chat.ui.resources import ROOT
from tests.models.support import python, rag_chat
from tests.postgres import free_port

SIGN_IN = {
    "URL": "https://chat.example.org",
    "OIDC_ISSUER": "https://id.example.org/tenant",
    "OIDC_CLIENT_ID": "app",
    "OIDC_CLIENT_SECRET": "secret",
    "COOKIE_SECRET": "x" * 32,
    "PEOPLE": "@example.org",
}


@pytest.mark.parametrize(
    "command",
    [
        ["rag_chat", "serve", "--host", "0.0.0.0", "--port"],
        ["streamlit", "run", ROOT / "app.py", "--server.address", "0.0.0.0", "--server.port"],
    ],
    ids=["rag-chat", "streamlit run"],
)
def test_it_does_not_listen_beyond_loopback_without_sign_in(command):
    result = python("-m", *command, free_port(), STREAMLIT_SERVER_HEADLESS="true")
    assert result.returncode != 0
    assert "only with sign-in" in result.stderr


def test_it_serves_nothing_beyond_loopback_under_another_server():
    """TestClient opens no socket. Its address only says where the request came in."""
    reply = TestClient(Door(None, Settings()), base_url="http://192.0.2.1").get("/")
    assert (reply.status_code, "only with sign-in" in reply.text) == (403, True)


@pytest.mark.parametrize(
    ("changed", "said"),
    [
        *(({name: ""}, f"needs RAG_CHAT_{name}") for name in SIGN_IN),
        ({"COOKIE_SECRET": "short"}, "RAG_CHAT_COOKIE_SECRET cannot be used"),
        ({"URL": "https://example.org/chat"}, "no path"),
        ({"OIDC_ISSUER": "https://id.example.org/common/v2.0"}, "your own tenant"),
    ],
)
def test_part_of_sign_in_is_refused(monkeypatch, changed, said):
    for name, value in (SIGN_IN | changed).items():
        monkeypatch.setenv(f"RAG_CHAT_{name}", value)
    with pytest.raises(InputError, match=said):
        load_settings()


def test_cookies_of_an_https_address_are_kept_from_plain_http(monkeypatch):
    for name, value in SIGN_IN.items():
        monkeypatch.setenv(f"RAG_CHAT_{name}", value)
    (response := Response()).set_cookie("user", "signed")
    assert TestClient(Door(response, Settings())).get("/").headers["set-cookie"].endswith("; Secure")


def test_the_log_has_an_exceptions_stack_and_not_its_message():
    code = """
import logging, sys
from rag_chat.ui import logs
logs.configure(requests=True)
try:
    try:
        {}[sys.argv[1]]
    except KeyError as error:
        raise ValueError(sys.argv[1]) from error
except ValueError:
    for name in ("rag_chat.chats", "uvicorn.error"):
        logging.getLogger(name).exception("It failed")
"""
    logged = python("-c", code, "zqxsecret").stderr
    assert [logged.count(word) for word in ("KeyError", "ValueError", "line 7", "zqxsecret")] == [2, 2, 2, 0]


def test_the_commands_share_and_act_as_a_person(tmp_path):
    assert rag_chat("share", "Ann@example.org", "--editor").stdout == "editor  ann@example.org\n"
    assert rag_chat("collections", RAG_CHAT_USER="ann@example.org").stdout == "default\ndefault (local)\n"
    assert rag_chat("hand-over", "bob@example.org").returncode == 0
    assert rag_chat("share", "ann@example.org", "--stop", RAG_CHAT_USER="bob@example.org").stdout == "It is private.\n"
