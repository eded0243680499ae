"""The HTTP API: its routes, and how it words errors."""

from fastapi import Depends, FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import HTMLResponse, JSONResponse
from starlette.exceptions import HTTPException

from rag_chat.api import chats, collections, completions, documents, feedback, monitoring, questions
from rag_chat.api.common import Failure, refusal
from rag_chat.api.gate import REFERENCE, SCHEMA, Gate, bearer
from rag_chat.api.reference import reference_page
from rag_chat.core.errors import RagChatError
from rag_chat.library import Library

MAX_BODY_BYTES = 1_000_000


def create_app(library: Library) -> FastAPI:
    app = FastAPI(
        title="RAG Chat",
        openapi_url=SCHEMA,
        docs_url=None,  # Swagger's page comes from another site
        redoc_url=None,
        redirect_slashes=False,  # behind a proxy it would send a client, and its token, to plain HTTP
        dependencies=[Depends(bearer)],
        responses={"4XX": {"model": Failure}},
        max_body_size=MAX_BODY_BYTES,
        telemetry={"auto_configure": False},
    )
    app.state.library = library
    app.add_middleware(Gate, library)
    for router in (collections.router, documents.router, questions.router, chats.router, feedback.router):
        app.include_router(router, prefix="/api")
    app.include_router(completions.router, prefix="/v1")
    app.include_router(monitoring.router)

    @app.get(REFERENCE, include_in_schema=False)
    def reference() -> HTMLResponse:
        return HTMLResponse(reference_page(app.openapi()))

    @app.exception_handler(RagChatError)
    def expected(request: Request, error: RagChatError) -> Response:
        return refusal(error)

    @app.exception_handler(RequestValidationError)
    def invalid(request: Request, error: RequestValidationError) -> Response:
        fault = error.errors()[0]
        return JSONResponse(Failure.of(f"{'.'.join(map(str, fault['loc']))}: {fault['msg']}."), 422)

    @app.exception_handler(HTTPException)
    def refused(request: Request, error: HTTPException) -> Response:
        return JSONResponse(Failure.of(error.detail), error.status_code, error.headers)

    return app
