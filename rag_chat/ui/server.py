"""The web server, and what keeps it private."""

import tomllib
from collections.abc import Iterator
from typing import Any

import streamlit as st
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag_chat.ui import resources, shell

CONFIG = tomllib.loads(resources.CONFIG.read_text(encoding="utf-8"))

# Text is escaped wherever it is shown. Should some slip through, the browser still fetches nothing from elsewhere.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


class BrowserPolicy:
    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"content-security-policy": POLICY, "x-content-type-options": "nosniff"}
                )
            await send(message)

        await self._app(scope, receive, send_with_policy)


MIDDLEWARE = [
    # Streamlit checks the host of its WebSocket only, which leaves page images and downloads open to DNS rebinding.
    Middleware(TrustedHostMiddleware, allowed_hosts=CONFIG["server"]["allowedHosts"], www_redirect=False),
    Middleware(BrowserPolicy),
]


def run(port: int | None) -> None:
    options = dict(_flatten(CONFIG)) | ({"server.port": port} if port else {})
    st.App(shell.main, middleware=MIDDLEWARE).run(config=options)


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
