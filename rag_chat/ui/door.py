"""Which of the server's paths are open to whom. One that is not listed is closed, such as a new one of Streamlit's."""

import ipaddress
import re
import threading
from contextlib import suppress
from functools import cache

from starlette.concurrency import run_in_threadpool
from starlette.datastructures import MutableHeaders
from starlette.requests import HTTPConnection
from starlette.responses import PlainTextResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send
from starlette.websockets import WebSocketDisconnected

from rag_chat.core.errors import RagChatError
from rag_chat.core.settings import Settings
from rag_chat.ui import sign_in
from rag_chat.ui.shell import PAGES

# These hold nothing of the library. The pages come over the stream, and each asks who is there.
PUBLIC = re.compile(
    rf"/(({'|'.join(PAGES)})/?)?|/static/.*|/favicon\.png|/manifest\.json"
    r"|/_stcore/(health|host-config|stream)|/auth/(login|logout)|/oauth2callback"
)
SIGNED_IN = re.compile(r"/download/.*|/_stcore/upload_file/.*")
API = re.compile(r"/api/.*|/v1/.*|/health|/metrics", re.DOTALL)  # it asks for a token itself

NEEDS_SIGN_IN = (
    "RAG Chat listens beyond this computer only with sign-in, or anyone on the network could read your documents. "
    "See docs/teams.md."
)
# Text is escaped wherever it is shown. Should some slip through, the browser still fetches nothing from elsewhere.
POLICY = "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; frame-ancestors 'none'"


_building = threading.Lock()


class Door:
    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self._app, self._settings = app, settings

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_policy(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(
                    {"content-security-policy": POLICY, "x-content-type-options": "nosniff"}
                )
                if self._settings.url and self._settings.url.scheme == "https":
                    message["headers"] = [_kept_from_http(*header) for header in message["headers"]]
            await send(message)

        app = self._app if scope["type"] == "lifespan" else await self._behind(scope)
        with suppress(WebSocketDisconnected):  # Streamlit lets it escape when a tab is closed during a redraw
            await app(scope, receive, send_with_policy)

    async def _behind(self, scope: Scope) -> ASGIApp:
        settings, path = self._settings, scope["path"]
        if not (settings.has_sign_in or is_loopback(scope["server"][0])):  # as under a server that we did not start
            return PlainTextResponse(NEEDS_SIGN_IN, 403)
        if PUBLIC.fullmatch(path):
            return self._app
        if SIGNED_IN.fullmatch(path):
            try:
                claims = sign_in.claims_of(HTTPConnection(scope), settings) if settings.has_sign_in else None
                scope["person"] = None if claims is None else sign_in.person(claims, settings)
            except RagChatError as error:
                return PlainTextResponse(str(error), 401 if isinstance(error, sign_in.SignedOutError) else 403)
            return self._app
        if API.fullmatch(path) and scope["type"] == "http":
            return await run_in_threadpool(_api)
        return PlainTextResponse("There is no such page.", 404)


def is_loopback(host: str | None) -> bool:
    try:
        return ipaddress.ip_address(host or "").is_loopback
    except ValueError:
        return host == "localhost"


def _kept_from_http(name: bytes, value: bytes) -> tuple[bytes, bytes]:
    """Streamlit does not mark its cookies as secure."""
    return name, value + b"; Secure" if name == b"set-cookie" else value


def _api() -> ASGIApp:
    with _building:
        return _built_api()


@cache
def _built_api() -> ASGIApp:
    """At its first request, so that the page opens without waiting."""
    from rag_chat.api.app import create_app
    from rag_chat.ui.background import background

    return create_app(background().library)
