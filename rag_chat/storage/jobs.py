"""The files that one user has put into one collection's queue. Any process can add to it."""

from collections.abc import Sequence
from pathlib import PurePath
from typing import Any

from sqlalchemy import ColumnElement, Connection, Row, bindparam, delete, func, insert, select, update

from rag_chat.core.records import Job, JobState
from rag_chat.storage.database import Database
from rag_chat.storage.documents import Origin, remove_documents
from rag_chat.storage.originals import PASSWORD, Originals, discard
from rag_chat.storage.schema import documents, folders, jobs

PENDING = jobs.c.state.in_(["queued", "reading"])
JobRow = Row[*tuple[Any, ...]]
_GIVEN_UP = ("failed", "locked", "cancelled")

# These run for every file, and building a statement takes several times as long as running it.
THIS = jobs.c.id == bindparam("job")
UPDATE = update(jobs).where(THIS)
_INSERT = insert(jobs).returning(jobs.c.id)
_SAME_PATH = select(jobs).where(jobs.c.collection_id == bindparam("collection"), jobs.c.path == bindparam("path"))


class JobStore:
    def __init__(self, database: Database, originals: Originals, collection_id: int, owner: str) -> None:
        self._database, self._originals = database, originals
        self._collection_id, self._owner = collection_id, owner
        self._here = jobs.c.collection_id == collection_id
        self._mine = self._here & (jobs.c.owner == owner)

    def queue(self, origin: Origin, data: bytes, password: str | None, replaces: str | None) -> int:
        assert origin.content_hash
        with self._database.write(origin.content_hash) as connection:
            self._originals.put(origin.content_hash, data, only_copy=not origin.stamp)
            return self._insert(connection, origin, state="queued", password=password, document_id=replaces)

    def refuse(self, origin: Origin, error: str) -> int:
        with self._database.write(self._collection_id) as connection:
            return self._insert(connection, origin, state="failed", error=error)

    def all(self) -> list[Job]:
        statement = select(*(jobs.c[name] for name in Job.__slots__)).order_by(jobs.c.id)
        with self._database.read() as connection:
            return [Job(*row) for row in connection.execute(statement.where(self._mine))]

    def attempts(self, pending_only: bool) -> set[tuple[str, str]]:
        """The paths and stamps of anyone's files that are waiting, or were tried and did not go in."""
        tried = PENDING if pending_only else PENDING | jobs.c.state.in_(_GIVEN_UP)
        with self._database.read() as connection:
            return set(map(tuple, connection.execute(select(jobs.c.path, jobs.c.stamp).where(self._here, tried))))

    def cancel(self, ids: Sequence[int]) -> None:
        with self._database.write(self._collection_id) as connection:
            for job in self._among(connection, ids, PENDING):
                end(connection, job, "cancelled")

    def cancel_reading(self, document_ids: Sequence[str]) -> None:
        """Anyone's, or a skimmed document that is removed would come back once it has been read."""
        with self._database.write(self._collection_id) as connection:
            for job in connection.execute(
                select(jobs).where(self._here, PENDING, jobs.c.document_id.in_(document_ids))
            ).all():
                end(connection, job, "cancelled")

    def unlock(self, job_id: int, password: str) -> None:
        this = self._mine & (jobs.c.id == job_id) & (jobs.c.state == "locked")
        with self._database.write(self._collection_id) as connection:
            connection.execute(
                update(jobs).where(this), {"state": "queued", "password": password, "error": "", "progress": 0}
            )

    def dismiss(self, ids: Sequence[int]) -> None:
        """A file of a followed folder that did not go in stays as cancelled, or the next sync would try it again."""
        with self._database.write(self._collection_id) as connection:
            followed = connection.scalars(select(folders.c.path).filter_by(collection_id=self._collection_id)).all()
            finished = []
            for job in self._among(connection, ids, ~PENDING):
                if job.state in _GIVEN_UP and job.stamp and any(map(PurePath(job.path).is_relative_to, followed)):
                    end(connection, job, "cancelled")
                else:
                    finished.append(job)
            _forget(connection, finished)

    def remaining(self) -> tuple[int, float]:
        """How many files are still to be read, and how many bytes."""
        statement = select(func.count(), func.sum(jobs.c.size * (1 - jobs.c.progress)))
        with self._database.read() as connection:
            count, size = connection.execute(statement.where(self._mine, PENDING)).one()
        return count, size or 0.0

    def held(self) -> int:
        """How many of the user's files, in any collection, wait to be read or for a password."""
        waiting = select(func.count()).where(jobs.c.owner == self._owner, PENDING | (jobs.c.state == "locked"))
        with self._database.read() as connection:
            return connection.scalar(waiting) or 0

    def _insert(self, connection: Connection, origin: Origin, **values: str | None) -> int:
        """This attempt supersedes the file's earlier ones that came to nothing."""
        earlier = connection.execute(_SAME_PATH, {"collection": self._collection_id, "path": origin.path})
        _forget(connection, [job for job in earlier if job.state in _GIVEN_UP])
        row = {name: getattr(origin, name) for name in Origin.__slots__} | values
        row |= {"collection_id": self._collection_id, "owner": self._owner}
        return int(connection.execute(_INSERT, row).scalar_one())

    def _among(self, connection: Connection, ids: Sequence[int], state: ColumnElement[bool]) -> list[JobRow]:
        wanted = set(ids)  # more than one statement may hold
        return [job for job in connection.execute(select(jobs).where(self._mine, state)) if job.id in wanted]


def end(connection: Connection, job: JobRow, state: JobState, **outcome: str) -> None:
    if state in ("failed", "cancelled"):
        discard(connection, job.content_hash)
        skimmed = (documents.c.id == job.document_id) & (documents.c.version == 0)
        if job.document_id and connection.scalar(select(documents.c.id).where(skimmed)):
            remove_documents(connection, job.collection_id, skimmed)
    if job.password:
        discard(connection, PASSWORD)
    held = job.content_hash if state == "locked" else None  # until its password is given
    values = {"job": job.id, "state": state, "password": None, "content_hash": held, "progress": 1.0}
    connection.execute(UPDATE, values | outcome)


def _forget(connection: Connection, finished: Sequence[JobRow]) -> None:
    for job in finished:
        discard(connection, job.content_hash)
    if finished:
        connection.execute(delete(jobs).where(THIS), [{"job": job.id} for job in finished])
