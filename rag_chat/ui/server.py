"""Starts the web server."""

import socket
import sys
import threading
import tomllib
import webbrowser
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager
from functools import partial
from typing import Any

import streamlit as st
from anyio import to_thread
from starlette.middleware import Middleware
from starlette.middleware.trustedhost import TrustedHostMiddleware

from rag_chat.core.errors import InputError
from rag_chat.core.settings import Settings, load_settings
from rag_chat.ui import door, files, logs, resources, shell, sign_in

CONFIG = tomllib.loads(resources.CONFIG.read_text(encoding="utf-8"))
THREADS = 256  # for requests, most of which only wait for their turn. Streamlit's 28 would hold up its own files


def options() -> dict[str, Any]:
    """Of the `st.App`."""
    settings = load_settings()
    middleware = [Middleware(door.Door, settings)]
    if not settings.has_sign_in:
        # Streamlit checks the host of its WebSocket only, which leaves downloads open to DNS rebinding.
        hosts = CONFIG["server"]["allowedHosts"]
        middleware.insert(0, Middleware(TrustedHostMiddleware, allowed_hosts=hosts, www_redirect=False))
    return {
        "secrets": sign_in.secrets(settings),
        "routes": files.ROUTES,
        "middleware": middleware,
        "lifespan": partial(_start, settings),
        "on_script_error": shell.show_failure,
    }


def run(host: str | None, port: int | None) -> None:
    """Without a port, it takes the first free one from 8501."""
    settings, config = load_settings(), dict(_flatten(CONFIG))
    config["server.address"] = host = host or config["server.address"]
    _check_private(settings, host)
    if port:
        _check_free(host, port)
        config["server.port"] = port
    if settings.url:
        config["server.allowedHosts"] = [settings.url.host]
        config |= {"server.headless": True, "server.maxUploadSize": settings.max_upload_mb}
    app = st.App(shell.main, **options())
    _open_shared_library(settings)
    app.run(config=config)


@asynccontextmanager
async def _start(settings: Settings, _: st.App) -> AsyncIterator[None]:
    """Streamlit opens a browser for a plain script, and not for an `st.App`."""
    _check_private(settings, host := st.get_option("server.address"))
    logs.configure(requests=settings.has_sign_in)
    to_thread.current_default_thread_limiter().total_tokens = THREADS
    _open_shared_library(settings)
    url = f"http://{host}:{st.get_option('server.port')}"
    public = f", for {settings.url}" if settings.url else ""
    print(f"RAG Chat is running at {url}{public}\nPress Ctrl+C to stop it.", file=sys.stderr, flush=True)
    if not st.get_option("server.headless"):
        threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()
    yield


def _open_shared_library(settings: Settings) -> None:
    """A server finds a wrong setting and goes on with its queue at once. A laptop draws its page first."""
    if settings.has_sign_in or settings.database:
        from rag_chat.ui.background import background

        background()


def _check_private(settings: Settings, host: str | None) -> None:
    if not (settings.has_sign_in or door.is_loopback(host)):
        raise InputError(door.NEEDS_SIGN_IN)


def _check_free(host: str, port: int) -> None:
    try:
        socket.create_server((host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET).close()
    except OSError as error:
        raise InputError(
            f"Port {port} is in use or reserved on {host}. Stop the program that has it, or choose another with --port."
        ) from error


def _flatten(table: dict[str, Any], prefix: str = "") -> Iterator[tuple[str, Any]]:
    for name, value in table.items():
        if isinstance(value, dict):
            yield from _flatten(value, f"{prefix}{name}.")
        else:
            yield f"{prefix}{name}", value
