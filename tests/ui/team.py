"""An app with sign-in, and an OpenID Connect provider for it on loopback."""

import json
import re
import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests.postgres import free_port
from tests.ui.driver import PATIENCE_S, RAG_CHAT, button, enter, running

PROVIDER = Path(__file__).with_name("provider")
PEOPLE = {name: f"{name}@example.org" for name in ("owner", "editor", "reader", "outsider", "admin")}
CLAIMS = {name: {"email": address.title(), "email_verified": True} for name, address in PEOPLE.items()} | {
    "foreigner": {"email": "foreigner@other.example"},
    "unverified": {"email": PEOPLE["owner"], "email_verified": False},
    "nameless": {"email": "local"},
}


@contextmanager
def provider(client):
    if not (PROVIDER / "node_modules").is_dir():
        pytest.skip("Run `npm install` in tests/ui/provider.")
    options = {"port": free_port(), "client": client, "people": CLAIMS}
    with subprocess.Popen(
        ["node", PROVIDER / "server.mjs", json.dumps(options)],
        stdout=subprocess.DEVNULL,
        stderr=subprocess.PIPE,
        text=True,
    ) as process:
        try:
            assert "listening\n" in process.stderr
            yield f"http://127.0.0.1:{options['port']}"
        finally:
            process.kill()


@contextmanager
def team_app(folder, **variables):
    url = f"http://127.0.0.1:{(port := free_port())}"
    client = {"client_id": "rag-chat", "client_secret": "a-secret"}
    client |= dict.fromkeys(("redirect_uris", "post_logout_redirect_uris"), (f"{url}/oauth2callback",))
    with provider(client) as issuer:
        settings = {
            "URL": url,
            "OIDC_ISSUER": issuer,
            "OIDC_CLIENT_ID": client["client_id"],
            "OIDC_CLIENT_SECRET": client["client_secret"],
            "COOKIE_SECRET": "a secret of these tests, and long enough",
            "PEOPLE": "@example.org",
            "ADMINS": PEOPLE["admin"],
        } | variables
        with running(RAG_CHAT, folder, port, **{f"RAG_CHAT_{name}": value for name, value in settings.items()}) as app:
            yield app


def signed_in(browser, app, name):
    """A page in a browser of its own. None is a stranger."""
    context = browser.new_context(viewport={"width": 1280, "height": 860}, reduced_motion="reduce")
    context.set_default_timeout(PATIENCE_S * 1000)
    context.route(re.compile(r"^(?!http://127\.0\.0\.1:)"), lambda route: route.abort())  # the provider's style sheet
    page = context.new_page()
    page.goto(app.url)
    if name:
        button(page, "Sign in").click()
        page.locator('[name="login"]').fill(name)
        enter(page.locator('[name="password"]'), "any")
        button(page, "Continue").click()
        expect(button(page, "Sign out")).to_be_visible()
    return page
