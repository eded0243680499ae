"""What users said of answers in one collection, and what was learned from that."""

import time
from collections.abc import Sequence
from dataclasses import asdict
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import delete, func, insert, select

from rag_chat.core.errors import NotFoundError
from rag_chat.core.records import Feedback, Lesson, Message
from rag_chat.storage.database import Database
from rag_chat.storage.originals import Originals, content_hash, discard
from rag_chat.storage.schema import documents, feedback, lessons, passages

MESSAGES = TypeAdapter(tuple[Message, ...])
RIVALS = (("good", "bad"), ("right", "wrong"), ("correction",))  # a later one replaces an earlier one of its group


class FeedbackStore:
    """One user's, because it holds questions from private chats."""

    def __init__(self, database: Database, collection_id: int, owner: str) -> None:
        self._database, self._collection_id, self._owner = database, collection_id, owner
        self._here = feedback.c.collection_id == collection_id
        self._mine = self._here & (feedback.c.owner == owner)

    def add(self, given: Feedback) -> int:
        """A passage is known by its text, so a mark outlives a new version of the file that leaves it alone."""
        row: dict[str, Any] = {name: getattr(given, name) for name in ("kind", "question", "query", "text")}
        row |= {"history": list(map(asdict, given.history)), "document_id": None, "fingerprint": None}
        with self._database.write(self._collection_id) as connection:
            if given.passage_id is not None:
                this = (passages.c.id == given.passage_id) & (passages.c.collection_id == self._collection_id)
                if not (
                    found := connection.execute(
                        select(passages.c.document_id, passages.c.fingerprint).where(this)
                    ).first()
                ):
                    raise NotFoundError(
                        "That passage is no longer in the library, because its file has changed or gone."
                    )
                row |= found._asdict()
            rivals = feedback.c.kind.in_(next(group for group in RIVALS if given.kind in group))
            earlier = delete(feedback).where(self._mine, rivals, feedback.c.query == given.query)
            connection.execute(earlier.filter_by(fingerprint=row["fingerprint"]) if given.is_mark else earlier)
            row |= {"collection_id": self._collection_id, "owner": self._owner, "given": time.time()}
            return int(connection.execute(insert(feedback).returning(feedback.c.id), row).scalar_one())

    def all(self, everyones: bool = False) -> list[Feedback]:
        """The latest first."""
        same = (passages.c.fingerprint == feedback.c.fingerprint) & (passages.c.document_id == feedback.c.document_id)
        statement = (
            select(feedback, documents.c.name, func.min(passages.c.id).label("passage_id"))
            .select_from(feedback.outerjoin(documents).outerjoin(passages, same))
            .group_by(feedback.c.id, documents.c.name)
        )
        with self._database.read() as connection:
            wanted = statement.where(self._here if everyones else self._mine)
            rows = connection.execute(wanted.order_by(feedback.c.id.desc())).all()
        return [
            Feedback(
                row.kind,
                row.question,
                row.query,
                MESSAGES.validate_python(row.history),
                row.passage_id,
                row.text,
                row.id,
                row.name or "",
                datetime.fromtimestamp(row.given, UTC),
            )
            for row in rows
        ]

    def remove(self, ids: Sequence[int]) -> None:
        with self._database.write(self._collection_id) as connection:
            connection.execute(delete(feedback).where(self._mine, feedback.c.id.in_(ids)))
            discard(connection, "feedback")


class LessonStore:
    """The latest lesson is the one in use. Its models are stored as an original, so backups hold them too."""

    def __init__(self, database: Database, originals: Originals, collection_id: int) -> None:
        self._database, self._collection_id = database, collection_id
        self._mine = lessons.c.collection_id == collection_id
        self.originals = originals

    def add(self, summary: str, weights: Sequence[float], embedder: str, models: bytes | None) -> None:
        digest = content_hash(models) if models else None
        row = {"summary": summary, "weights": list(weights), "embedder": embedder, "content_hash": digest}
        with self._database.write(digest or "") as connection:
            if models and digest:
                self.originals.put(digest, models, only_copy=True)
            connection.execute(insert(lessons), row | {"collection_id": self._collection_id, "learned": time.time()})

    def latest(self) -> Lesson | None:
        with self._database.read() as connection:
            row = connection.execute(select(lessons).where(self._mine).order_by(lessons.c.id.desc()).limit(1)).first()
        if row is None:
            return None
        learned = datetime.fromtimestamp(row.learned, UTC)
        return Lesson(row.id, row.summary, tuple(row.weights), row.embedder, row.content_hash, learned)

    def remove(self, lesson: Lesson) -> None:
        with self._database.write(self._collection_id) as connection:
            connection.execute(delete(lessons).where(self._mine, lessons.c.id == lesson.id))
            discard(connection, lesson.content_hash)
        self.originals.erase()
