"""Everyone's queued files, as the process that holds the lock on jobs works through them."""

from collections.abc import Sequence
from dataclasses import dataclass, field

from sqlalchemy import Connection, bindparam, func, select, update

from rag_chat.core.records import Contents
from rag_chat.storage.database import Database
from rag_chat.storage.documents import Origin, save_document
from rag_chat.storage.jobs import PENDING, THIS, UPDATE, JobRow, end
from rag_chat.storage.schema import documents, jobs

_SELECT = select(jobs).where(THIS)
_OWNERS = select(jobs.c.owner).where(PENDING).distinct()
_OLDEST = (
    select(jobs)
    .where(jobs.c.state == bindparam("state"), jobs.c.owner == bindparam("owner"))
    .order_by(jobs.c.id)
    .limit(bindparam("limit"))
)
_DOCUMENTS = select(documents.c.id, documents.c.content_hash, documents.c.version).where(
    documents.c.collection_id == bindparam("collection")
)
_BY_PATH = _DOCUMENTS.where(documents.c.path == bindparam("path"))


@dataclass(frozen=True, slots=True)
class Task:
    job_id: int
    collection_id: int
    owner: str
    origin: Origin
    password: str | None = field(repr=False)
    replaces: str | None
    is_awaited: bool  # it is new, and no other file of its owner's would be held up if it were skimmed first


class WorkQueue:
    def __init__(self, database: Database) -> None:
        self._database = database

    def owners(self) -> Sequence[str]:
        """Those who have files to be read."""
        with self._database.read() as connection:
            return connection.scalars(_OWNERS).all()

    def length(self) -> int:
        with self._database.read() as connection:
            return connection.scalar(select(func.count()).where(PENDING)) or 0

    def claim(self, owner: str, begun: Sequence[Task] = ()) -> Task | None:
        """The owner's oldest file that needs reading. Versions of one document are read one at a time, in order.

        One that is marked as being read, and is not among `begun`, was left by a process that died.
        """
        while waiting := self._oldest(owner, begun):
            if any(_is_same_document(waiting[0], task) for task in begun):
                return None
            with self._database.write(waiting[0].collection_id) as connection:
                job = connection.execute(_SELECT, {"job": waiting[0].id}).first()
                if not job or job.state not in ("queued", "reading"):
                    continue
                previous = _previous(connection, job)
                if previous and previous.version and previous.content_hash == job.content_hash:
                    connection.execute(update(documents).where(documents.c.id == previous.id), {"stamp": job.stamp})
                    end(connection, job, "unchanged", document_id=previous.id)
                    continue
                connection.execute(UPDATE, {"job": job.id, "state": "reading"})
            origin, alone = Origin(*(getattr(job, name) for name in Origin.__slots__)), not (previous or waiting[1:])
            return Task(job.id, job.collection_id, owner, origin, job.password, job.document_id, alone)
        return None

    def report(self, task: Task, progress: float) -> bool:
        """Whether the job is still wanted."""
        with self._database.write(f"job {task.job_id}") as connection:
            statement = update(jobs).where(jobs.c.id == task.job_id, PENDING)
            return bool(connection.execute(statement, {"progress": progress}).rowcount)

    def preview(self, task: Task, contents: Contents) -> None:
        """Stands as version 0 until the job ends, and goes if the job comes to nothing."""
        with self._database.write(task.collection_id) as connection:
            if (job := _being_read(connection, task)) and not _previous(connection, job):
                document_id = save_document(connection, job.collection_id, None, task.origin, contents, job.owner)
                connection.execute(update(documents).where(documents.c.id == document_id), {"version": 0})
                connection.execute(UPDATE, {"job": job.id, "document_id": document_id})

    def complete(self, task: Task, contents: Contents) -> None:
        """The document and the end of its job commit together, so it is whole or absent, and is added only once."""
        with self._database.write(task.collection_id) as connection:
            if job := _being_read(connection, task):
                previous = _previous(connection, job)
                previous_id = previous.id if previous else None
                document_id = save_document(
                    connection, job.collection_id, previous_id, task.origin, contents, job.owner
                )
                end(connection, job, "updated" if previous and previous.version else "added", document_id=document_id)

    def fail(self, task: Task, error: str, locked: bool) -> None:
        with self._database.write(task.collection_id) as connection:
            if job := _being_read(connection, task):
                end(connection, job, "locked" if locked else "failed", error=error)

    def _oldest(self, owner: str, begun: Sequence[Task]) -> list[JobRow]:
        """At least two, if there are that many."""
        taken, values = {task.job_id for task in begun}, {"owner": owner, "limit": len(begun) + 2}
        with self._database.read() as connection:
            found = (connection.execute(_OLDEST, values | {"state": state}).all() for state in ("reading", "queued"))
            return [job for rows in found for job in rows if job.id not in taken]


def _is_same_document(job: JobRow, task: Task) -> bool:
    is_replaced = job.document_id and job.document_id == task.replaces
    return job.collection_id == task.collection_id and bool(job.name == task.origin.name or is_replaced)


def _being_read(connection: Connection, task: Task) -> JobRow | None:
    """None once it has been cancelled, or its collection deleted."""
    job = connection.execute(_SELECT, {"job": task.job_id}).first()
    return job if job and job.state == "reading" else None


def _previous(connection: Connection, job: JobRow) -> JobRow | None:
    """The id and content of the document that this file is a version of."""
    if job.path:
        same = _BY_PATH
    elif job.document_id:
        same = _DOCUMENTS.where(documents.c.id == job.document_id)
    else:
        same = _DOCUMENTS.where(documents.c.name == job.name, documents.c.content_hash == job.content_hash)
    return connection.execute(same, {"collection": job.collection_id, "path": job.path}).first()
