"""Who may use the API, and how much. It precedes routing, so no route can skip it and no stranger's upload is read."""

import logging
import time
from collections import Counter

from fastapi import Request
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import JSONResponse
from fastapi.security import HTTPBearer
from starlette.types import ASGIApp, Message, Receive, Scope, Send

from rag_chat.api.common import Failure, refusal
from rag_chat.api.monitoring import REQUESTS
from rag_chat.core.errors import LimitError, RagChatError
from rag_chat.library import Library

logger = logging.getLogger(__name__)

REFERENCE, SCHEMA = "/api/docs", "/api/openapi.json"
PUBLIC = REFERENCE, SCHEMA, "/health"  # they hold nothing of the library
MAX_AT_ONCE = 8  # one person's requests. Each can hold a thread and an upload
NO_TOKEN = "Send `Authorization: Bearer TOKEN`, with a token from `rag-chat token create NAME`."

bearer = HTTPBearer(auto_error=False, description="A token from `rag-chat token create NAME`.")


class Gate:
    def __init__(self, app: ASGIApp, library: Library) -> None:
        self._app, self._library = app, library
        self._under_way: Counter[str] = Counter()

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] != "http" or scope["path"] in PUBLIC:
            return await self._app(scope, receive, send)
        start, status = time.perf_counter(), 500

        async def send_noted(message: Message) -> None:
            nonlocal status
            status = message.get("status", status)
            await send(message)

        try:
            await self._serve(scope, receive, send_noted)
        finally:
            # The route's name, because a path and its query hold names of documents.
            route, seconds = getattr(scope.get("route"), "name", "none"), time.perf_counter() - start
            REQUESTS.labels(route, status).observe(seconds)
            logger.info("%s %s %d %.2fs", scope.get("person", "-"), route, status, seconds)

    async def _serve(self, scope: Scope, receive: Receive, send: Send) -> None:
        try:
            given = await bearer(Request(scope))
            if not given or not (owner := await run_in_threadpool(self._library.tokens.owner_of, given.credentials)):
                body = Failure.of(NO_TOKEN, "authentication_error")
                return await JSONResponse(body, 401, {"WWW-Authenticate": "Bearer"})(scope, receive, send)
            scope["person"], scope["library"] = owner, (library := self._library.as_user(owner))
            if library.allowance.applies and self._under_way[owner] >= MAX_AT_ONCE:
                raise LimitError(f"You have {MAX_AT_ONCE} requests under way, which is the limit. Wait for one to end.")
            library.allowance.count_request()
        except RagChatError as error:
            return await refusal(error)(scope, receive, send)
        self._under_way[owner] += 1
        try:
            await self._app(scope, receive, send)
        finally:
            self._under_way[owner] -= 1
