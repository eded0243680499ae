"""The HTTP API: who may use it, and how it words errors."""

from collections.abc import Awaitable, Callable

from fastapi import Depends, FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from fastapi.security import HTTPBearer
from starlette.exceptions import HTTPException

from rag_chat.api import chats, completions, documents, feedback, questions
from rag_chat.api.common import Failure, failure_of
from rag_chat.api.reference import reference_page
from rag_chat.core.errors import RagChatError
from rag_chat.library import Library

PUBLIC = REFERENCE, SCHEMA = "/api/docs", "/api/openapi.json"  # they hold nothing of the library
MAX_BODY_BYTES = 1_000_000


def create_app(library: Library) -> FastAPI:
    bearer = HTTPBearer(auto_error=False, description="A token from `rag-chat token create NAME`.")
    app = FastAPI(
        title="RAG Chat",
        openapi_url=SCHEMA,
        docs_url=None,  # Swagger's page comes from another site
        redoc_url=None,
        dependencies=[Depends(bearer)],
        responses={"4XX": {"model": Failure}},
        max_body_size=MAX_BODY_BYTES,
        telemetry={"auto_configure": False},
    )
    app.state.library = library
    for router in (documents.router, questions.router, chats.router, feedback.router):
        app.include_router(router, prefix="/api")
    app.include_router(completions.router, prefix="/v1")

    @app.middleware("http")
    async def admit(request: Request, proceed: Callable[[Request], Awaitable[Response]]) -> Response:
        """Before routing, so that no route can forget it and no stranger's upload is read."""
        if request.scope["path"] not in PUBLIC:
            given = await bearer(request)
            if not given or not await run_in_threadpool(library.tokens.is_valid, given.credentials):
                message = "Send `Authorization: Bearer TOKEN`, with a token from `rag-chat token create NAME`."
                return JSONResponse(Failure.of(message, "authentication_error"), 401, {"WWW-Authenticate": "Bearer"})
        return await proceed(request)

    @app.get(REFERENCE, include_in_schema=False)
    def reference() -> HTMLResponse:
        return HTMLResponse(reference_page(app.openapi()))

    @app.exception_handler(RagChatError)
    def expected(request: Request, error: RagChatError) -> Response:
        status, body = failure_of(error)
        return JSONResponse(body, status)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return JSONResponse(Failure.of(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."), 422)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return JSONResponse(Failure.of(error.detail), error.status_code, error.headers)

    return app
