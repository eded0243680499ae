"""Health and Prometheus figures, each of this one process unless it says otherwise."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CONTENT_TYPE_LATEST, Gauge, Histogram, generate_latest

from rag_chat.api.common import OpenLibrary
from rag_chat.core.errors import StorageError

router = APIRouter()

BUCKETS_S = (0.05, 0.1, 0.25, 0.5, 1, 2, 4, 8, 15, 30, 60, 120)
REQUESTS = Histogram("rag_chat_request_seconds", "API requests.", ["route", "status"], buckets=BUCKETS_S)
QUESTIONS = Gauge("rag_chat_questions", "Questions and searches under way, from the web app too.", ["state"])
FILES = Gauge("rag_chat_files_waiting", "Files that are queued or being read, in the whole library.")


@router.get("/health", openapi_extra={"security": []})
def health(request: Request) -> Response:
    """200 while the database answers, and otherwise 503. It needs no token."""
    try:
        request.app.state.library.speeds()
    except StorageError:
        return JSONResponse({"status": "the database does not answer"}, 503)
    return JSONResponse({"status": "ok"})


@router.get("/metrics", response_class=Response)
def metrics(library: OpenLibrary) -> Response:
    """Figures in Prometheus's text format, for an administrator."""
    FILES.set(library.files_waiting())
    for state, count in zip(("running", "waiting"), library.models.priority.load(), strict=True):
        QUESTIONS.labels(state).set(count)
    return Response(generate_latest(), media_type=CONTENT_TYPE_LATEST)
