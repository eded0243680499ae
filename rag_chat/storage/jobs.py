"""The queue of files to read. Any process can add to it; the one that holds the lock works through it."""

from collections.abc import Sequence
from dataclasses import dataclass

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from rag_chat.core.records import Contents, Job, JobState
from rag_chat.storage.database import Database
from rag_chat.storage.documents import Origin, save_document
from rag_chat.storage.originals import Originals, discard
from rag_chat.storage.schema import documents, jobs

PENDING = jobs.c.state.in_(["queued", "reading"])


@dataclass(frozen=True, slots=True)
class Task:
    job_id: int
    origin: Origin
    password: str | None


class JobStore:
    def __init__(self, database: Database, originals: Originals) -> None:
        self._database = database
        self._originals = originals

    def queue(self, collection_id: int, origin: Origin, data: bytes, password: str | None, replaces: str | None) -> int:
        assert origin.content_hash
        with self._database.write() as connection:
            if origin.path:  # this file supersedes what an earlier import left of it
                _forget(connection, jobs.c.collection_id == collection_id, jobs.c.path == origin.path, ~PENDING)
            self._originals.put(origin.content_hash, data)
            return _insert(connection, collection_id, origin, state="queued", password=password, document_id=replaces)

    def refuse(self, collection_id: int, origin: Origin, error: str) -> int:
        with self._database.write() as connection:
            return _insert(connection, collection_id, origin, state="failed", error=error)

    def all(self, collection_id: int) -> list[Job]:
        statement = select(*(jobs.c[name] for name in Job.__slots__)).order_by(jobs.c.id)
        with self._database.read() as connection:
            rows = connection.execute(statement.where(jobs.c.collection_id == collection_id))
            return [Job(*row) for row in rows]

    def attempts(self, collection_id: int) -> set[tuple[str, str]]:
        """The paths and stamps of files that are waiting, or were tried and did not go in."""
        tried = jobs.c.state.not_in(["added", "updated", "unchanged"])
        with self._database.read() as connection:
            statement = select(jobs.c.path, jobs.c.stamp).where(jobs.c.collection_id == collection_id, tried)
            return {(path, stamp) for path, stamp in connection.execute(statement)}

    def cancel(self, collection_id: int, ids: Sequence[int]) -> None:
        with self._database.write() as connection:
            for job_id in ids:
                _end(connection, job_id, "cancelled", jobs.c.collection_id == collection_id)

    def unlock(self, collection_id: int, job_id: int, password: str) -> None:
        this = (jobs.c.collection_id == collection_id) & (jobs.c.id == job_id) & (jobs.c.state == "locked")
        with self._database.write() as connection:
            connection.execute(update(jobs).where(this), {"state": "queued", "password": password, "error": ""})

    def dismiss(self, collection_id: int, ids: Sequence[int]) -> None:
        with self._database.write() as connection:
            for job_id in ids:
                _forget(connection, jobs.c.collection_id == collection_id, jobs.c.id == job_id, ~PENDING)

    def remaining(self, collection_id: int) -> tuple[int, float]:
        """How many files are still to be read, and how many bytes."""
        statement = select(func.count(), func.sum(jobs.c.size * (1 - jobs.c.progress)))
        with self._database.read() as connection:
            count, size = connection.execute(statement.where(jobs.c.collection_id == collection_id, PENDING)).one()
        return count, size or 0.0

    def has_pending(self) -> bool:
        with self._database.read() as connection:
            return connection.scalar(select(jobs.c.id).where(PENDING).limit(1)) is not None

    def claim(self) -> Task | None:
        """The oldest file that needs reading. One that is marked as being read was left by a process that died."""
        with self._database.write() as connection:
            for state in ("reading", "queued"):
                oldest = select(jobs).where(jobs.c.state == state).order_by(jobs.c.id).limit(1)
                while job := connection.execute(oldest).first():
                    previous = _previous(connection, job.id)
                    if previous and previous[1] == job.content_hash:
                        connection.execute(update(documents).where(documents.c.id == previous[0]), {"stamp": job.stamp})
                        _end(connection, job.id, "unchanged", document_id=previous[0])
                        continue
                    connection.execute(update(jobs).where(jobs.c.id == job.id), {"state": "reading"})
                    return Task(job.id, Origin(*(getattr(job, name) for name in Origin.__slots__)), job.password)
        return None

    def report(self, task: Task, progress: float) -> bool:
        """Whether the job is still wanted."""
        with self._database.write() as connection:
            statement = update(jobs).where(jobs.c.id == task.job_id, PENDING)
            return bool(connection.execute(statement, {"progress": progress}).rowcount)

    def complete(self, task: Task, contents: Contents) -> None:
        """The document and the end of its job commit together, so it is whole or absent."""
        with self._database.write() as connection:
            if collection_id := connection.scalar(
                select(jobs.c.collection_id).where(jobs.c.id == task.job_id, PENDING)
            ):
                previous = _previous(connection, task.job_id)
                document_id = save_document(
                    connection, collection_id, previous[0] if previous else None, task.origin, contents
                )
                _end(connection, task.job_id, "updated" if previous else "added", document_id=document_id)

    def fail(self, task: Task, error: str, locked: bool) -> None:
        with self._database.write() as connection:
            _end(connection, task.job_id, "locked" if locked else "failed", error=error)


def _insert(connection: Connection, collection_id: int, origin: Origin, **values: str | None) -> int:
    row = {name: getattr(origin, name) for name in Origin.__slots__} | values | {"collection_id": collection_id}
    return connection.execute(insert(jobs).returning(jobs.c.id), row).scalar_one()  # type: ignore[no-any-return]


def _previous(connection: Connection, job_id: int) -> tuple[str, str] | None:
    """The id and content of the document that this file is a version of."""
    job = connection.execute(select(jobs).where(jobs.c.id == job_id)).one()
    if job.path:
        same = documents.c.path == job.path
    elif job.document_id:
        same = documents.c.id == job.document_id
    else:
        same = (documents.c.name == job.name) & (documents.c.content_hash == job.content_hash)
    statement = select(documents.c.id, documents.c.content_hash)
    found = connection.execute(statement.where(documents.c.collection_id == job.collection_id, same)).first()
    return (found.id, found.content_hash) if found else None


def _end(
    connection: Connection, job_id: int, state: JobState, *conditions: ColumnElement[bool], **outcome: str
) -> None:
    this = (jobs.c.id == job_id, PENDING, *conditions)
    if job := connection.execute(select(jobs.c.content_hash, jobs.c.password).where(*this)).first():
        if state in ("failed", "cancelled") or job.password:
            discard(connection, job.content_hash)
        held = job.content_hash if state == "locked" else None  # until its password is given
        values = {"state": state, "password": None, "content_hash": held, "progress": 1.0} | outcome
        connection.execute(update(jobs).where(*this), values)


def _forget(connection: Connection, *conditions: ColumnElement[bool]) -> None:
    for digest in connection.scalars(delete(jobs).where(*conditions).returning(jobs.c.content_hash)).all():
        discard(connection, digest)
