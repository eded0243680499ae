"""The queue of files to read. Any process can add to it; the one that holds the lock works through it."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import PurePath
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, select, update

from rag_chat.core.records import Contents, Job, JobState
from rag_chat.storage.database import Database
from rag_chat.storage.documents import Origin, remove_documents, save_document
from rag_chat.storage.originals import PASSWORD, Originals, discard
from rag_chat.storage.schema import documents, folders, jobs

PENDING = jobs.c.state.in_(["queued", "reading"])
_Row = Row[*tuple[Any, ...]]
_GIVEN_UP = ("failed", "locked", "cancelled")

# These run for every file, and building a statement takes several times as long as running it.
_THIS = jobs.c.id == bindparam("job")
_INSERT = insert(jobs).returning(jobs.c.id)
_SELECT = select(jobs).where(_THIS)
_UPDATE = update(jobs).where(_THIS)
_OLDEST = select(jobs).where(jobs.c.state == bindparam("state")).order_by(jobs.c.id).limit(1)
_SAME_PATH = select(jobs).where(jobs.c.collection_id == bindparam("collection"), jobs.c.path == bindparam("path"))
_DOCUMENTS = select(documents.c.id, documents.c.content_hash, documents.c.version).where(
    documents.c.collection_id == bindparam("collection")
)
_BY_PATH = _DOCUMENTS.where(documents.c.path == bindparam("path"))


@dataclass(frozen=True, slots=True)
class Task:
    job_id: int
    collection_id: int
    origin: Origin
    password: str | None
    is_awaited: bool = False  # it is new, and no other file would be held up if it were skimmed first


class JobStore:
    def __init__(self, database: Database, originals: Originals) -> None:
        self._database = database
        self._originals = originals

    def queue(self, collection_id: int, origin: Origin, data: bytes, password: str | None, replaces: str | None) -> int:
        assert origin.content_hash
        with self._database.write() as connection:
            self._originals.put(origin.content_hash, data, only_copy=not origin.stamp)
            return _insert(connection, collection_id, origin, state="queued", password=password, document_id=replaces)

    def refuse(self, collection_id: int, origin: Origin, error: str) -> int:
        with self._database.write() as connection:
            return _insert(connection, collection_id, origin, state="failed", error=error)

    def all(self, collection_id: int) -> list[Job]:
        statement = select(*(jobs.c[name] for name in Job.__slots__)).order_by(jobs.c.id)
        with self._database.read() as connection:
            rows = connection.execute(statement.where(jobs.c.collection_id == collection_id))
            return [Job(*row) for row in rows]

    def attempts(self, collection_id: int, pending_only: bool) -> set[tuple[str, str]]:
        """The paths and stamps of files that are waiting, or were tried and did not go in."""
        tried = PENDING if pending_only else PENDING | jobs.c.state.in_(_GIVEN_UP)
        with self._database.read() as connection:
            statement = select(jobs.c.path, jobs.c.stamp).where(jobs.c.collection_id == collection_id, tried)
            return {(path, stamp) for path, stamp in connection.execute(statement)}

    def cancel(self, collection_id: int, ids: Sequence[int]) -> None:
        with self._database.write() as connection:
            for job in _among(connection, collection_id, ids, PENDING):
                _end(connection, job, "cancelled")

    def unlock(self, collection_id: int, job_id: int, password: str) -> None:
        this = (jobs.c.collection_id == collection_id) & (jobs.c.id == job_id) & (jobs.c.state == "locked")
        with self._database.write() as connection:
            connection.execute(
                update(jobs).where(this), {"state": "queued", "password": password, "error": "", "progress": 0}
            )

    def dismiss(self, collection_id: int, ids: Sequence[int]) -> None:
        """A file of a followed folder that did not go in stays as cancelled, or the next sync would try it again."""
        with self._database.write() as connection:
            followed = connection.scalars(select(folders.c.path).filter_by(collection_id=collection_id)).all()
            finished = []
            for job in _among(connection, collection_id, ids, ~PENDING):
                if job.state in _GIVEN_UP and job.stamp and any(map(PurePath(job.path).is_relative_to, followed)):
                    _end(connection, job, "cancelled")
                else:
                    finished.append(job)
            _forget(connection, finished)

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
                while job := connection.execute(_OLDEST, {"state": state}).first():
                    previous = _previous(connection, job)
                    if previous and previous.version and previous.content_hash == job.content_hash:
                        connection.execute(update(documents).where(documents.c.id == previous.id), {"stamp": job.stamp})
                        _end(connection, job, "unchanged", document_id=previous.id)
                        continue
                    connection.execute(_UPDATE, {"job": job.id, "state": "reading"})
                    origin = Origin(*(getattr(job, name) for name in Origin.__slots__))
                    alone = not previous and not connection.execute(_OLDEST, {"state": "queued"}).first()
                    return Task(job.id, job.collection_id, origin, job.password, alone)
        return None

    def report(self, task: Task, progress: float) -> bool:
        """Whether the job is still wanted."""
        with self._database.write() as connection:
            statement = update(jobs).where(jobs.c.id == task.job_id, PENDING)
            return bool(connection.execute(statement, {"progress": progress}).rowcount)

    def preview(self, task: Task, contents: Contents) -> None:
        """Stands as version 0 until the job ends, and goes if the job comes to nothing."""
        with self._database.write() as connection:
            if (job := _being_read(connection, task)) and not _previous(connection, job):
                document_id = save_document(connection, job.collection_id, None, task.origin, contents)
                connection.execute(update(documents).where(documents.c.id == document_id), {"version": 0})
                connection.execute(_UPDATE, {"job": job.id, "document_id": document_id})

    def complete(self, task: Task, contents: Contents) -> None:
        """The document and the end of its job commit together, so it is whole or absent."""
        with self._database.write() as connection:
            if job := _being_read(connection, task):
                previous = _previous(connection, job)
                previous_id = previous.id if previous else None
                document_id = save_document(connection, job.collection_id, previous_id, task.origin, contents)
                _end(connection, job, "updated" if previous and previous.version else "added", document_id=document_id)

    def fail(self, task: Task, error: str, locked: bool) -> None:
        with self._database.write() as connection:
            if job := _being_read(connection, task):
                _end(connection, job, "locked" if locked else "failed", error=error)


def _insert(connection: Connection, collection_id: int, origin: Origin, **values: str | None) -> int:
    """This attempt supersedes the file's earlier ones that came to nothing."""
    earlier = connection.execute(_SAME_PATH, {"collection": collection_id, "path": origin.path})
    _forget(connection, [job for job in earlier if job.state in _GIVEN_UP])
    row = {name: getattr(origin, name) for name in Origin.__slots__} | values | {"collection_id": collection_id}
    return int(connection.execute(_INSERT, row).scalar_one())


def _among(connection: Connection, collection_id: int, ids: Sequence[int], state: ColumnElement[bool]) -> list[_Row]:
    wanted = set(ids)  # more than one statement may hold
    rows = connection.execute(select(jobs).where(jobs.c.collection_id == collection_id, state))
    return [job for job in rows if job.id in wanted]


def _being_read(connection: Connection, task: Task) -> _Row | None:
    """None once it has been cancelled, or its collection deleted."""
    job = connection.execute(_SELECT, {"job": task.job_id}).first()
    return job if job and job.state == "reading" else None


def _previous(connection: Connection, job: _Row) -> _Row | None:
    """The id and content of the document that this file is a version of."""
    if job.path:
        same = _BY_PATH
    elif job.document_id:
        same = _DOCUMENTS.where(documents.c.id == job.document_id)
    else:
        same = _DOCUMENTS.where(documents.c.name == job.name, documents.c.content_hash == job.content_hash)
    return connection.execute(same, {"collection": job.collection_id, "path": job.path}).first()


def _end(connection: Connection, job: _Row, state: JobState, **outcome: str) -> None:
    if state in ("failed", "cancelled"):
        discard(connection, job.content_hash)
        skimmed = (documents.c.id == job.document_id) & (documents.c.version == 0)
        if job.document_id and connection.scalar(select(documents.c.id).where(skimmed)):
            remove_documents(connection, job.collection_id, skimmed)
    if job.password:
        discard(connection, PASSWORD)
    held = job.content_hash if state == "locked" else None  # until its password is given
    values = {"job": job.id, "state": state, "password": None, "content_hash": held, "progress": 1.0}
    connection.execute(_UPDATE, values | outcome)


def _forget(connection: Connection, finished: Sequence[_Row]) -> None:
    for job in finished:
        discard(connection, job.content_hash)
    if finished:
        connection.execute(delete(jobs).where(_THIS), [{"job": job.id} for job in finished])
