"""The web server, and what keeps it private."""

import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, suppress
from functools import cache
from typing import Any

import streamlit as st
from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnected

from rag_chat.core.errors import InputError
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

        with suppress(WebSocketDisconnected):  # Streamlit lets it escape when a tab is closed during a redraw
            await self._app(scope, receive, send_with_policy)


class WithApi:
    """Sends the API's paths to it. It is built at its first request, so that the page opens without waiting."""

    def __init__(self, app: ASGIApp) -> None:
        self._app = app

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        is_api = scope["type"] == "http" and scope["path"].startswith(("/api/", "/v1/"))
        await (await run_in_threadpool(_api) if is_api else self._app)(scope, receive, send)


@cache
def _api() -> ASGIApp:
    from rag_chat.api.app import create_app
    from rag_chat.ui.background import background

    return create_app(background().library)


@asynccontextmanager
async def _announce(_: st.App) -> AsyncIterator[None]:
    """Streamlit opens a browser for a plain script, and not for an `st.App`."""
    url = f"http://{CONFIG['server']['address']}:{st.get_option('server.port')}"
    print(f"RAG Chat is running at {url}\nPress Ctrl+C to stop it.", file=sys.stderr, flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    yield


OPTIONS: dict[str, Any] = {
    "middleware": [
        # Streamlit checks the host of its WebSocket only, which leaves images and downloads open to DNS rebinding.
        Middleware(TrustedHostMiddleware, allowed_hosts=CONFIG["server"]["allowedHosts"], www_redirect=False),
        Middleware(BrowserPolicy),
        Middleware(WithApi),
    ],
    "lifespan": _announce,
    "on_script_error": shell.show_failure,
}


def run(port: int | None) -> None:
    """Without a port, it takes the first free one from 8501."""
    config = dict(_flatten(CONFIG))
    if port:
        _check_free(port)
        config["server.port"] = port
    st.App(shell.main, **OPTIONS).run(config=config)


def _check_free(port: int) -> None:
    try:
        socket.create_server((CONFIG["server"]["address"], port)).close()
    except OSError as error:
        raise InputError(
            f"Port {port} is in use or reserved. Stop the program that has it, or choose another with --port."
        ) from error


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
