"""The Python API for saved chats. Answers are written in the background and saved as they go."""

import logging
import secrets
import threading
from collections.abc import Callable, Sequence
from contextlib import closing, suppress
from dataclasses import dataclass, replace

from rag_chat.collection import Collection
from rag_chat.conversation.export import to_markdown
from rag_chat.conversation.turn import checked_question
from rag_chat.core.allowance import check_questions
from rag_chat.core.errors import InputError, NotFoundError, RagChatError, StoppedError
from rag_chat.core.events import StageEvent, apply
from rag_chat.core.records import Answer, Chat, Job, Message, Turn
from rag_chat.core.text import shorten
from rag_chat.storage.chats import ChatStore
from rag_chat.storage.originals import Originals

logger = logging.getLogger(__name__)

TITLE_CHARS = 60
BEAT_S = 2.0  # between signs of life, for the library's other processes
HISTORY_TURNS = 8  # more than the rewrite or the search looks back


@dataclass(frozen=True)
class _Running:
    chat_id: str
    thread: threading.Thread
    stopped: threading.Event  # also set when it ends
    attached: Sequence[int]
    writer: str  # its name in the database


class Chats:
    def __init__(self, store: ChatStore, collection: Callable[[str], Collection], originals: Originals) -> None:
        self._store, self._collection, self._originals = store, collection, originals
        self._running: dict[int, _Running] = {}
        self._lock = threading.RLock()

    def start(self, collection: Collection, title: str, scope: Sequence[str] = ()) -> Chat:
        collection.access.require("reader")
        return self.get(self._store.create(collection.id, shorten(title, TITLE_CHARS), scope))

    def get(self, chat_id: str) -> Chat:
        return self._store.get(chat_id)

    def find(self, words: str = "", limit: int = 50) -> list[Chat]:
        """The latest chats, or those whose title, questions or answers hold these words."""
        return self._store.find(words, limit)

    def rename(self, chat_id: str, title: str) -> None:
        if not title.strip():
            raise InputError("A chat needs a name.")
        self._store.change(chat_id, title=shorten(title, TITLE_CHARS))

    def limit_to(self, chat_id: str, document_ids: Sequence[str]) -> None:
        self._store.change(chat_id, scope=list(document_ids))

    def delete(self, chat_id: str) -> None:
        self.stop(chat_id)
        self._store.delete(chat_id)
        self._originals.erase()

    def turns(self, chat_id: str, last: int | None = None) -> list[Turn]:
        with self._lock:
            return self._store.turns(chat_id, last, alive=self._writers())

    def turn(self, chat_id: str, turn_id: int) -> Turn | None:
        with self._lock:
            return self._store.turn(chat_id, turn_id, self._writers())

    def history(self, chat_id: str, turn_id: int) -> list[Message]:
        """What came before a turn."""
        turns = self._store.turns(chat_id, HISTORY_TURNS, before=turn_id)
        return [
            message for turn in turns if turn.state != "failed" for message in turn.answer.as_history(turn.question)
        ]

    def unanswered(self, collection: Collection) -> list[str]:
        """The questions that were declined when they were last asked, the latest first."""
        return self._store.unanswered(collection.id)

    def export(self, chat_id: str) -> str:
        """The chat as Markdown, with its citations."""
        return to_markdown(self.get(chat_id), self.turns(chat_id))

    def ask(
        self,
        chat_id: str,
        question: str,
        *,
        query: str | None = None,
        replacing: int | None = None,
        attached: Sequence[int] = (),
    ) -> int:
        """Start answering, and return the turn's id.

        `replacing` asks an earlier turn anew, and leaves the others. `attached` are jobs to wait for: a chat that
        starts with files, or is already limited to some, is limited to those too.
        """
        chat = self.get(chat_id)
        turn = Turn(replacing or 0, checked_question(question), Answer(), "running", "Getting ready")
        writer, stopped = secrets.token_hex(8), threading.Event()
        is_limited = self._collection(chat.collection).access.user.is_limited
        with self._lock:
            if is_limited:  # here too, because those that wait for an earlier one of their chat have no place in line
                check_questions(sum(not running.stopped.is_set() for running in self._in(None)))
            earlier = [running.stopped for running in self._in(chat_id)]
            if replacing is None:
                turn = replace(turn, id=self._store.add_turn(chat_id, turn, writer))
            elif self._store.turn(chat_id, replacing) is None:
                raise NotFoundError("That question is not in this chat.")
            else:
                if previous := self._running.get(replacing):
                    previous.stopped.set()
                self._store.save_turn(chat_id, turn, writer, take_over=True)
            arguments = (chat, turn, query, attached, earlier, stopped, writer)
            thread = threading.Thread(target=self._answer, args=arguments, daemon=True)
            self._running[turn.id] = _Running(chat_id, thread, stopped, attached, writer)
            thread.start()
        threading.Thread(target=self._keep_alive, args=(chat_id, writer, stopped), daemon=True).start()
        return turn.id

    def awaited(self) -> set[int]:
        """The jobs that questions are waiting for. Dismissing one would hide its document from its question."""
        return {job_id for running in self._in(None) for job_id in running.attached}

    def stop(self, chat_id: str | None = None) -> None:
        stopping = self._in(chat_id)
        for running in stopping:
            running.stopped.set()
        for stopped in {chat_id} if chat_id else {running.chat_id for running in stopping}:
            self._store.stop(stopped)

    def wait(self, chat_id: str | None = None, timeout: float | None = None) -> None:
        for running in self._in(chat_id):
            running.thread.join(timeout)

    def close(self) -> None:
        with suppress(RagChatError):
            self.stop()
        self.wait(timeout=5)

    def _writers(self) -> set[str]:
        return {running.writer for running in self._in(None)}

    def _keep_alive(self, chat_id: str, writer: str, stopped: threading.Event) -> None:
        while not stopped.wait(BEAT_S):
            with suppress(RagChatError):
                if not self._store.keep_alive(chat_id, writer):
                    stopped.set()

    def _in(self, chat_id: str | None) -> list[_Running]:
        with self._lock:
            return [running for running in self._running.values() if chat_id in (None, running.chat_id)]

    def _answer(
        self,
        chat: Chat,
        turn: Turn,
        query: str | None,
        attached: Sequence[int],
        earlier: list[threading.Event],
        stopped: threading.Event,
        writer: str,
    ) -> None:
        def check_stop() -> None:
            if stopped.is_set():
                raise StoppedError

        def save(changed: Turn) -> Turn:
            with self._lock:
                check_stop()
                if not self._store.save_turn(chat.id, changed, writer):
                    raise StoppedError
            return changed

        try:
            for ended in earlier:  # their answers are this question's history
                ended.wait()  # not their threads: one that was stopped may still be waiting for a silent server
            collection = self._collection(chat.collection)
            if attached:
                turn = save(replace(turn, note="Reading your files"))
                self._attach(collection, chat.id, turn.id, _await_reading(collection, attached, stopped))
            history = self.history(chat.id, turn.id)
            scope = _scope(collection, self.get(chat.id))
            events = collection.stream(turn.question, history, documents=scope, query=query, check_stop=check_stop)
            with closing(events):
                for event in events:
                    note = event.stage if isinstance(event, StageEvent) else turn.note
                    turn = save(replace(turn, answer=apply(turn.answer, event), note=note))
            turn = replace(turn, state="done", note="")
        except StoppedError:
            turn = replace(turn, state="stopped", note="")
        except RagChatError as error:
            turn = replace(turn, state="failed", note=str(error))
        except Exception as error:
            logger.exception("A question failed")
            turn = replace(turn, state="failed", note=f"Something went wrong ({type(error).__name__}). Try again.")
        with self._lock:
            running = self._running.get(turn.id)
            if running and running.stopped is stopped:  # unless the turn has been asked anew since
                del self._running[turn.id]
                with suppress(RagChatError):  # it then shows as stopped
                    self._store.save_turn(chat.id, turn, writer)
            stopped.set()

    def _attach(self, collection: Collection, chat_id: str, turn_id: int, jobs: Sequence[Job]) -> None:
        scope, read = self.get(chat_id).scope, [job for job in jobs if job.document_id and not job.failed]
        if scope or not self._store.turns(chat_id, 1, before=turn_id):
            self.limit_to(chat_id, list(dict.fromkeys([*scope, *filter(None, (job.document_id for job in read))])))
        collection.dismiss([job.id for job in read])
        if unread := [job.name for job in jobs if job not in read]:
            raise InputError(
                f"This was not asked, because {', '.join(unread)} could not be added. Retry asks without it."
            )


def _await_reading(collection: Collection, job_ids: Sequence[int], stopped: threading.Event) -> list[Job]:
    while not stopped.wait(0.1):
        jobs = [job for job in collection.jobs() if job.id in job_ids]
        if not any(job.pending for job in jobs):
            return jobs
        if error := collection.backlog().error:
            raise error
    raise StoppedError


def _scope(collection: Collection, chat: Chat) -> list[str] | None:
    if not chat.scope:
        return None
    present = {document.id for document in collection.documents()}
    if remaining := [document_id for document_id in chat.scope if document_id in present]:
        return remaining
    raise NotFoundError("The files that this chat is limited to have been removed. Choose others, then try again.")
