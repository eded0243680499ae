"""Documents and jobs."""

from typing import Annotated

from fastapi import APIRouter, Header, Query, Request, Response
from fastapi.concurrency import run_in_threadpool

from rag_chat.api.common import Id, Json, OpenCollection, OpenLibrary
from rag_chat.api.responses import BYTES, attachment
from rag_chat.core.errors import NotFoundError
from rag_chat.core.records import Document, Job
from rag_chat.reading.limits import MAX_FILE_BYTES

router = APIRouter()

FILE = {"content": {BYTES: {"schema": {"type": "string", "format": "binary"}}}}
Count = Annotated[int, Query(ge=0, le=10**9)]


@router.get("/documents")
def list_documents(collection: OpenCollection) -> list[Document]:
    """The collection's documents."""
    return collection.documents()


@router.post("/documents", max_body_size=MAX_FILE_BYTES, openapi_extra={"requestBody": FILE})
async def upload(
    request: Request,
    library: OpenLibrary,
    collection: OpenCollection,
    name: Annotated[str, Query(min_length=1, max_length=255)],
    replaces: str | None = None,
    wait: bool = True,
    x_file_password: Annotated[str | None, Header()] = None,
) -> Job:
    """Add the body as a file. The job's `state` says how that went, or with `wait=false`, how far it is."""
    await run_in_threadpool(collection.access.require, "editor")
    library.allowance.check_size(int(request.headers.get("content-length", 0)))
    data = bytearray()
    async for piece in request.stream():  # a chunked body does not say how long it is
        data += piece
        library.allowance.check_size(len(data))

    def add() -> Job:
        job_id = collection.upload(name, bytes(data), password=x_file_password, replaces=replaces)
        return _among(collection.finish([job_id]) if wait else collection.jobs(), job_id)

    return await run_in_threadpool(add)


@router.get("/documents/{name}")
def get_document(collection: OpenCollection, name: str) -> Document:
    """One document, by its id or name."""
    return collection.document(name)


@router.get("/documents/{name}/passages")
def read_document(collection: OpenCollection, name: str, start: Count = 0, count: Count = 100) -> list[Json]:
    """Its text as it was read."""
    return [passage.as_dict() for passage in collection.passages(name, start, start + count)]


@router.get("/documents/{name}/original", response_class=Response, responses={200: FILE})
def download(collection: OpenCollection, name: str) -> Response:
    """The file as it was added."""
    return attachment(collection.document(name).name, collection.original(name))


@router.delete("/documents/{name}", status_code=204)
def remove(collection: OpenCollection, name: str) -> None:
    """Erase a document."""
    collection.remove(name)


@router.get("/jobs")
def list_jobs(collection: OpenCollection) -> list[Job]:
    """Your files that are waiting or being read, and those that have ended and not been cleared."""
    return collection.jobs()


@router.delete("/jobs/{job_id}", status_code=204)
def clear_job(collection: OpenCollection, job_id: Id) -> None:
    """Cancel a job if it has not ended, and take it off the list."""
    collection.cancel([_among(collection.jobs(), job_id).id])
    collection.dismiss([job_id])


def _among(jobs: list[Job], job_id: int) -> Job:
    if job := next((job for job in jobs if job.id == job_id), None):
        return job
    raise NotFoundError(f"There is no job {job_id}. It may have ended and been cleared: look among the documents.")
