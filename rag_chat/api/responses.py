"""What the API and the web app's own routes both send."""

from urllib.parse import quote

from starlette.responses import Response

from rag_chat.core import errors

BYTES = "application/octet-stream"  # so that a browser never runs an HTML file as this app
_STATUSES = {
    errors.AccessError: 403,
    errors.NotFoundError: 404,
    errors.TooLargeError: 413,
    errors.LimitError: 429,
    errors.ModelError | errors.StorageError | errors.StoppedError | errors.ClusterError: 503,
}


def status_of(error: errors.RagChatError) -> int:
    return next((status for kind, status in _STATUSES.items() if isinstance(error, kind)), 400)


def attachment(name: str, data: bytes) -> Response:
    saved_as = f"attachment; filename*=UTF-8''{quote(name, safe='')}"
    return Response(data, media_type=BYTES, headers={"Content-Disposition": saved_as, "Cache-Control": "no-store"})
