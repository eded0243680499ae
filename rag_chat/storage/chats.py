"""One user's saved chats. They hold copies of passages, so they are hidden while their collection is not shared."""

import secrets
import time
from collections import defaultdict
from collections.abc import Container, Sequence
from dataclasses import replace
from datetime import UTC, datetime
from typing import Any

from pydantic import TypeAdapter
from sqlalchemy import ColumnElement, Connection, Row, delete, insert, select, update

from rag_chat.core.errors import NotFoundError
from rag_chat.core.people import collection_label
from rag_chat.core.records import Answer, Chat, Grid, Passage, Source, Turn
from rag_chat.storage.collections import open_to
from rag_chat.storage.database import Database
from rag_chat.storage.originals import discard
from rag_chat.storage.schema import chats, collections, documents, turn_sources, turns

ANSWER, SOURCE, GRID = TypeAdapter(Answer), TypeAdapter(Source), TypeAdapter(Grid)
ROWS_USED = 0  # in place of a source's number: they are a copy of a document's text too, and must go when it does
MAX_SCANNED = 5000  # turns
SILENCE_S = 10.0  # after this, the process that was writing an answer is taken to have died
REMOVED = Source(Passage("", id=0, position=0, document_id="", document="Removed document", version=0))


class ChatStore:
    def __init__(self, database: Database, owner: str) -> None:
        self._database = database
        self._owner = owner
        self._mine = (chats.c.owner == owner) & chats.c.collection_id.in_(
            select(collections.c.id).where(open_to(owner)).correlate(None)
        )

    def create(self, collection_id: int, title: str, scope: Sequence[str]) -> str:
        chat_id = secrets.token_urlsafe(12)
        row = {"id": chat_id, "owner": self._owner, "collection_id": collection_id, "title": title}
        with self._database.write(chat_id) as connection:
            connection.execute(insert(chats), row | {"scope": list(scope), "updated": time.time()})
        return chat_id

    def get(self, chat_id: str) -> Chat:
        if found := self._chats(chats.c.id == chat_id):
            return found[0]
        raise NotFoundError("That chat does not exist. It may have been deleted.")

    def find(self, words: str, limit: int) -> list[Chat]:
        """The latest chats whose title, questions or answers hold these words."""
        if not (words := words.strip().casefold()):
            return self._chats(limit=limit)
        with self._database.read() as connection:  # SQLite can ignore the case of ASCII letters only
            titles = connection.execute(select(chats.c.id, chats.c.title).where(self._mine))
            titled = [chat_id for chat_id, title in titles if words in title.casefold()]
        said = select(turns.c.chat_id).where(turns.c.words.contains(words, autoescape=True))
        return self._chats(chats.c.id.in_(titled) | chats.c.id.in_(said), limit=limit)

    def change(self, chat_id: str, **values: str | list[str]) -> None:
        with self._database.write(chat_id) as connection:
            connection.execute(update(chats).where(self._mine, chats.c.id == chat_id), values)

    def delete(self, chat_id: str) -> None:
        with self._database.write(chat_id) as connection:
            connection.execute(delete(chats).where(self._mine, chats.c.id == chat_id))
            discard(connection, chat_id)  # so that its text is wiped from the log

    def turns(
        self, chat_id: str, last: int | None = None, before: int | None = None, alive: Container[str] = ()
    ) -> list[Turn]:
        """`alive` are the writers that are known to be at work, however long they have been silent."""
        latest = select(turns).where(self._in_chat(chat_id)).order_by(turns.c.id.desc()).limit(last)
        if before is not None:
            latest = latest.where(turns.c.id < before)
        with self._database.read() as connection:
            rows = connection.execute(latest).all()
            kept: dict[int, dict[int, str]] = defaultdict(dict)
            wanted = turn_sources.c.turn_id.in_(latest.with_only_columns(turns.c.id))
            for row in connection.execute(select(turn_sources).where(wanted)):
                kept[row.turn_id][row.number] = row.source
        return [_turn(row, kept[row.id], alive) for row in reversed(rows)]

    def turn(self, chat_id: str, turn_id: int, alive: Container[str] = ()) -> Turn | None:
        return next((turn for turn in self.turns(chat_id, 1, turn_id + 1, alive) if turn.id == turn_id), None)

    def unanswered(self, collection_id: int) -> list[str]:
        ended = select(turns.c.answer).join(chats).where(self._mine, chats.c.collection_id == collection_id)
        with self._database.read() as connection:
            saved = connection.scalars(
                ended.where(turns.c.state == "done").order_by(turns.c.id.desc()).limit(MAX_SCANNED)
            )
            declined: dict[str, bool] = {}
            for answer in map(ANSWER.validate_json, saved):
                declined.setdefault(
                    answer.query, answer.abstained and not answer.text.endswith("?")
                )  # or it asked back
        return [query for query, was in declined.items() if was]

    def add_turn(self, chat_id: str, turn: Turn, writer: str | None = None) -> int:
        with self._database.write(chat_id) as connection:
            connection.execute(update(chats).where(chats.c.id == chat_id), {"updated": time.time()})
            statement = insert(turns).returning(turns.c.id)
            return int(connection.execute(statement, _row(turn, writer) | {"chat_id": chat_id}).scalar_one())

    def save_turn(self, chat_id: str, turn: Turn, writer: str | None = None, *, take_over: bool = False) -> bool:
        """False if it has been stopped or asked anew, by any process."""
        this = [self._in_chat(chat_id), turns.c.id == turn.id, *([] if take_over else [turns.c.writer == writer])]
        with self._database.write(chat_id) as connection:
            present = _held_documents(connection, turn)
            if is_saved := bool(connection.execute(update(turns).where(*this), _row(turn, writer)).rowcount):
                _save_sources(connection, turn, present)
        return is_saved

    def keep_alive(self, chat_id: str, writer: str) -> bool:
        """Whether this writer is still wanted."""
        this = update(turns).where(self._in_chat(chat_id), turns.c.writer == writer)
        with self._database.write(chat_id) as connection:
            return bool(connection.execute(this, {"heard": time.time()}).rowcount)

    def stop(self, chat_id: str) -> None:
        with self._database.write(chat_id) as connection:
            connection.execute(
                update(turns).where(self._in_chat(chat_id), turns.c.writer.is_not(None)), {"writer": None}
            )

    def _in_chat(self, chat_id: str) -> ColumnElement[bool]:
        return turns.c.chat_id == select(chats.c.id).where(self._mine, chats.c.id == chat_id).scalar_subquery()

    def _chats(self, *conditions: ColumnElement[bool], limit: int = 1) -> list[Chat]:
        statement = (
            select(chats, collections.c.name, collections.c.owner.label("keeper"))
            .join(collections)
            .where(self._mine, *conditions)
        )
        with self._database.read() as connection:
            return [
                Chat(
                    row.id,
                    collection_label(row.name, row.keeper, self._owner),
                    row.title,
                    tuple(row.scope),
                    datetime.fromtimestamp(row.updated, UTC),
                )
                for row in connection.execute(statement.order_by(chats.c.updated.desc()).limit(limit))
            ]


def _turn(row: Row[Any], kept: dict[int, str], alive: Container[str]) -> Turn:
    turn = Turn(row.id, row.question, _with_sources(ANSWER.validate_json(row.answer), kept), row.state, row.note)
    is_written = row.writer and (row.writer in alive or time.time() - row.heard < SILENCE_S)
    return replace(turn, state="stopped", note="") if turn.state == "running" and not is_written else turn


def _row(turn: Turn, writer: str | None) -> dict[str, object]:
    results = tuple(grid for grid in turn.answer.grids if not grid.sql)
    return {
        "question": turn.question,
        "answer": ANSWER.dump_json(replace(turn.answer, sources=(), grids=results)).decode(),
        "words": f"{turn.question}\n{turn.answer.text}".casefold(),
        "state": turn.state,
        "note": turn.note,
        "writer": writer if turn.state == "running" else None,
        "heard": time.time(),
    }


def _held_documents(connection: Connection, turn: Turn) -> set[str]:
    """Those of its sources that are still there. They cannot go until this transaction ends."""
    named = documents.c.id.in_([source.passage.document_id for source in turn.answer.sources])
    return set(connection.scalars(select(documents.c.id).where(named).with_for_update(read=True, key_share=True)))


def _save_sources(connection: Connection, turn: Turn, present: set[str]) -> None:
    connection.execute(delete(turn_sources).where(turn_sources.c.turn_id == turn.id))
    copies = [(n, source, SOURCE.dump_json(source)) for n, source in enumerate(turn.answer.sources, 1)]
    for grid in (grid for grid in turn.answer.grids if grid.sql):
        copies.append((ROWS_USED, turn.answer.cited()[0][1], GRID.dump_json(grid)))
    rows = [
        {"turn_id": turn.id, "number": number, "document_id": document_id, "source": copy.decode()}
        for number, source, copy in copies
        if (document_id := source.passage.document_id) in present
    ]
    if rows:
        connection.execute(insert(turn_sources), rows)


def _with_sources(answer: Answer, kept: dict[int, str]) -> Answer:
    """Sources keep their numbers when a document has been removed, so that every marker still resolves."""
    cited = {n: replace(REMOVED, spans=((0, 0),)) for sentence in answer.sentences for n in sentence.numbers}
    known = cited | {n: SOURCE.validate_json(copy) for n, copy in kept.items() if n != ROWS_USED}
    if ROWS_USED in kept:
        answer = replace(answer, grids=(*answer.grids, GRID.validate_json(kept[ROWS_USED])))
    return replace(answer, sources=tuple(known.get(n, REMOVED) for n in range(1, max(known, default=0) + 1)))
