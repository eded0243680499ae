"""The Python API for one collection: its documents, and questions about them."""

import re
import time
from collections.abc import Callable, Generator, Sequence
from functools import partial, reduce
from os import PathLike
from pathlib import Path
from typing import Any, Literal

from langchain_core.documents import Document as LangChainDocument
from langchain_core.runnables import Runnable

from rag_chat.conversation import runnables, wording
from rag_chat.conversation.desk import Desk
from rag_chat.conversation.turn import Question, run_turn, warm_up
from rag_chat.conversation.understand import understand
from rag_chat.core.access import Access, needs
from rag_chat.core.allowance import Allowance
from rag_chat.core.errors import InputError, NotFoundError
from rag_chat.core.events import Event, StageEvent, apply
from rag_chat.core.language import is_english
from rag_chat.core.people import EVERYONE, Role, User, as_person
from rag_chat.core.records import Answer, Document, Job, Message, Passage, Source
from rag_chat.ingestion.backlog import Backlog, Pace
from rag_chat.ingestion.intake import Intake, Item, as_text, locate
from rag_chat.ingestion.sync import Changes, sync
from rag_chat.learning.api import Learning
from rag_chat.models import catalog
from rag_chat.reading.formats import LOADER_MARK
from rag_chat.retrieval.retriever import Retriever
from rag_chat.services import Services
from rag_chat.storage.collections import CollectionStore
from rag_chat.storage.documents import DocumentStore, Origin
from rag_chat.storage.jobs import JobStore
from rag_chat.storage.originals import content_hash
from rag_chat.storage.spaces import SpaceStore

MIN_POLL_S, MAX_POLL_S = 0.01, 0.25  # a small file returns at once, and a long import is not slowed by counting


class Collection:
    def __init__(self, id: int, name: str, services: Services, user: User, allowance: Allowance) -> None:
        self.id, self.name = id, name
        database, models = services.database, services.models
        self._worker, self._models, self._originals = services.worker, models, services.originals
        self._store = CollectionStore(database, user.name)
        self.access = Access(user, partial(self._store.role, id))
        self._documents = DocumentStore(database, id)
        self._jobs = JobStore(database, self._originals, id, user.name)
        self._spaces = SpaceStore(database)
        self._intake = Intake(self._jobs, user, allowance, services.settings.allow_private_urls)
        self._retriever = Retriever(database, id, user.name, models, *services.loaded(id))
        self.learning = Learning(self.access, self._retriever, models, database, self._rewrite)
        self._pace = Pace()
        if models.own_embedder:
            self._spaces.request(id, models.own_embedder, "extra")
            self._worker.wake()

    # Sharing

    @needs("owner")
    def shares(self) -> dict[str, Role]:
        return self._store.shares(self.id)

    @needs("owner")
    def share(self, person: str, role: Literal["reader", "editor"] | None = "reader") -> None:
        """With an e-mail address, or with "everyone" who may sign in. None takes it back."""
        person = EVERYONE if person.strip().lower() == EVERYONE else as_person(person)
        if role not in ("reader", "editor", None):
            raise InputError("The role must be reader or editor.")
        if person == self.access.user.name:
            raise InputError("You own this collection already.")
        self._store.share(self.id, person, role)

    # Adding

    @needs("editor")
    def add(self, *items: Item, password: str | None = None) -> list[Job]:
        """Add files, folders, URLs and LangChain loaders, and wait until they are indexed. Returns a job a file."""
        return self.finish(self.queue(*items, password=password))

    @needs("editor")
    def queue(self, *items: Item, password: str | None = None) -> list[int]:
        """Like `add`, but returns the ids of the jobs as soon as the files are copied."""
        ids = [job_id for item in items for job_id in self._intake.item(item, password)]
        self._worker.wake()
        return ids

    @needs("editor")
    def upload(self, name: str, data: bytes, *, password: str | None = None, replaces: str | None = None) -> int:
        """Queue a file that has no path: as a new version of the document `replaces`, or else beside the others."""
        name = as_text(re.split(r"[\\/]", name)[-1])
        job_id = self._intake.data(Origin(name), data, password, replaces and self.document(replaces).id)
        self._worker.wake()
        return job_id

    @needs("editor", admin=True)
    def sync(self, folder: str | PathLike[str], *, retry: bool = False) -> Changes:
        """Follow the files that were added, changed, renamed and deleted in a folder since the last time.

        A file that failed or was cancelled is left alone until it changes, unless `retry` is set.
        """
        changes = sync(locate(folder), self._documents, self._intake, self._jobs.attempts(retry))
        if changes.job_ids:
            self._worker.wake()
        self._originals.erase()
        return changes

    @needs("owner", admin=True)
    def follow(self, folder: str | PathLike[str], wanted: bool = True) -> None:
        """Have the web app keep this folder in sync while it runs, or stop doing so."""
        self._store.follow(self.id, as_text(str(locate(folder))), wanted)

    @needs("owner", admin=True)
    def folders(self) -> list[str]:
        return self._store.folders(self.id)

    # Jobs

    @needs("reader")
    def jobs(self) -> list[Job]:
        """This user's."""
        return self._jobs.all()

    @needs("reader")
    def backlog(self) -> Backlog:
        spaces = self._worker.awaited(self._spaces.all(self.id))
        files, size = self._jobs.remaining()
        missing = sum(map(self._spaces.count_missing, spaces))  # second, or a file read meanwhile would be in neither
        done, seconds = self._pace.observe("reading", size) if files else self._pace.observe("embedding", missing)
        download = "".join(f"{d.model.purpose.lower()}: {d.describe()}" for d in self._models.store.active()[:1])
        return Backlog(files, missing, done, seconds, self._worker.error([] if files else spaces), download)

    @needs("reader")
    def wait(self, report: Callable[[Backlog], None] | None = None) -> None:
        """Return once everything is indexed, whichever process does the work."""
        self._worker.wake()
        self._wait_while(lambda backlog: backlog.is_waiting or len(self.embedders()) > 1, report)

    @needs("reader")
    def finish(
        self, job_ids: Sequence[int], report: Callable[[Backlog], None] | None = None, *, keep_failed: bool = False
    ) -> list[Job]:
        """Wait for these jobs, and take them off the list."""
        self._worker.wake()
        self._wait_while(lambda backlog: backlog.files > 0, report)
        wanted = set(job_ids)
        jobs = [job for job in self.jobs() if job.id in wanted]  # now, before the web app takes them off the list
        added = [job.document_id for job in jobs if job.document_id]  # others may go on adding to a shared collection

        def is_unembedded(backlog: Backlog) -> bool:
            """If the web app was quicker, their documents are not known, and all are waited for."""
            return backlog.passages > 0 and (len(jobs) < len(wanted) or self._lacks_vectors(added))

        self._wait_while(lambda backlog: is_unembedded(backlog) or len(self.embedders()) > 1, report)
        self.dismiss([job.id for job in jobs if not (keep_failed and (job.failed or job.state == "cancelled"))])
        return jobs

    def _lacks_vectors(self, document_ids: Sequence[str]) -> bool:
        return any(self._spaces.lacks(space, document_ids) for space in self._worker.awaited(self._spaces.all(self.id)))

    def _wait_while(self, waiting: Callable[[Backlog], bool], report: Callable[[Backlog], None] | None) -> None:
        pause = MIN_POLL_S
        while waiting(backlog := self.backlog()):
            if backlog.error:
                raise backlog.error
            if report:
                report(backlog)
            time.sleep(pause)
            pause = min(pause * 1.25, MAX_POLL_S)

    @needs("reader")
    def cancel(self, job_ids: Sequence[int]) -> None:
        self._jobs.cancel(job_ids)
        self._originals.erase()

    @needs("editor")
    def unlock(self, job_id: int, password: str) -> None:
        self._jobs.unlock(job_id, password)
        self._worker.wake()

    @needs("reader")
    def dismiss(self, job_ids: Sequence[int]) -> None:
        self._jobs.dismiss(job_ids)
        self._originals.erase()

    @needs("reader")
    def embedders(self) -> list[str]:
        """The embedder in use, then the one that is to take over, if there is one."""
        if self._models.own_embedder:
            return [self._models.own_embedder]
        return [space.embedder for space in self._spaces.all(self.id) if space.role in ("active", "next")]

    @needs("editor", admin=True)
    def use_embedder(self, name: str) -> None:
        """Change to a sentence-transformers model. Search uses the old one until the new one has caught up."""
        if Path(name).is_dir():  # so that it is found from any working folder
            name = str(locate(name))
        self._models.embedder(name)
        self._spaces.request(self.id, name, "next")
        self._worker.wake()

    # Documents

    @needs("reader")
    def documents(self) -> list[Document]:
        return self._documents.all()

    @needs("reader")
    def is_empty(self) -> bool:
        return self._documents.is_empty()

    @needs("reader")
    def holds(self, name: str, data: bytes | None = None) -> bool:
        """Whether there is a document of this name, and with this content if that is given."""
        return any(data is None or found.content_hash == content_hash(data) for found in self._documents.matching(name))

    @needs("reader")
    def document(self, name: str) -> Document:
        """By name, id or path."""
        found = self._documents.matching(as_text(name))
        if name and not found and self.access.user.is_admin and "\0" not in name:
            found = self._documents.matching(as_text(str(locate(name))))
        if not found:
            raise NotFoundError(f"There is no document “{name}” in the collection “{self.name}”.")
        if len(found) > 1:
            options = ", ".join(f"{document.id} ({document.path or 'uploaded'})" for document in found)
            raise InputError(f"{len(found)} documents are named “{name}”. Give one's id instead: {options}.")
        return found[0]

    @needs("reader")
    def passages(self, name: str, start: int = 0, stop: int | None = None) -> list[Passage]:
        """The document as it was read."""
        document = self.document(name)
        return self._documents.stretch(document.id, start, document.passages if stop is None else stop)

    @needs("reader")
    def original(self, name: str) -> bytes:
        document = self.document(name)
        if (data := self._originals.get(document.content_hash)) is None:
            raise NotFoundError(f"The original of {document.name} is missing or damaged. Add the file again.")
        if data.startswith(LOADER_MARK):
            raise NotFoundError(f"{document.name} came from a loader, so only its text is in the library.")
        return data

    @needs("reader")
    def page_image(self, source: Source) -> bytes | None:
        """The source's page with its supporting words highlighted. None if it has no page, or the file has changed."""
        passage = source.passage
        document = self.document(passage.document_id)
        if not passage.boxes or document.version != passage.version:
            return None
        from rag_chat.reading.page_image import render_page  # loads pdfium

        data = self.original(document.id)
        return render_page(data, document.name, passage.page or 1, passage.text, passage.boxes, source.spans)

    @needs("editor")
    def remove(self, *names: str, wait: bool = True) -> None:
        """Erase documents: their text, vectors, keywords and originals, and their passages in saved chats.

        Without `wait`, they are gone at once from lists and searches, and the disk is wiped in the background.
        """
        documents = [self.document(name) for name in names]
        if skimmed := [document.id for document in documents if not document.version]:
            self._jobs.cancel_reading(skimmed)
        self._documents.remove([document.id for document in documents])
        (self._originals.erase if wait else self._worker.start)()

    # Questions

    @needs("reader")
    def load_models(self, *, answers: bool = True, follow_ups: bool = True) -> None:
        """Download and load now what the first question would otherwise wait for. A wrong chat model fails first."""
        models = self._models
        if (answers or follow_ups) and not models.is_built_in:
            _ = models.writer
        models.embedder(self.embedders()[0])
        _ = models.reranker
        self._retriever.searches.load_index()
        if models.reads_any_language and any(space.role == "languages" for space in self._spaces.all(self.id)):
            models.embedder(catalog.ANY_LANGUAGE)
        if answers:
            _ = models.reader, models.writer
        if follow_ups and models.is_built_in:
            warm_up(models.writer)

    @needs("reader")
    def stream(
        self,
        question: str,
        history: Sequence[Any] = (),
        *,
        documents: Sequence[str] | None = None,
        query: str | None = None,
        search_only: bool = False,
        check_stop: Callable[[], None] = lambda: None,
    ) -> Generator[Event, None, None]:
        """The events of one turn. `query` replaces the rewrite, and `check_stop` may raise to end the turn."""
        scope = None
        if documents:
            scope = [
                found.id for name in documents for found in self._documents.matching(name) or [self.document(name)]
            ]
        messages: list[Message] = runnables.to_messages(history)
        user = self.access.user
        desk = Desk(
            self._models, self._retriever, scope, check_stop, self.page_image, user.name if user.is_limited else None
        )
        return self._turn(Question(question, messages, query, search_only), desk)

    def _rewrite(self, question: str, history: Sequence[Message]) -> str:
        return " ".join(map(self._retriever.respell, understand(question, history, self._models).queries))

    def _turn(self, asked: Question, desk: Desk) -> Generator[Event, None, None]:
        if not is_english(asked.query or asked.text):
            yield from self._prepare_languages(desk.check_stop)
        yield from run_turn(asked, desk)

    def _prepare_languages(self, check_stop: Callable[[], None]) -> Generator[Event, None, None]:
        """The first question in another language waits for the vectors that can find its answer."""
        if self._models.own_embedder or self.is_empty():
            return
        if all(space.role != "languages" for space in self._spaces.all(self.id)):
            self._spaces.request(self.id, catalog.ANY_LANGUAGE, "languages")
        self._worker.start()
        while (backlog := self.backlog()).passages and not backlog.error:
            yield StageEvent(f"{wording.PREPARING_LANGUAGES}. {backlog.describe()}")
            check_stop()
            time.sleep(MAX_POLL_S)

    @needs("reader")
    def ask(self, /, question: str, history: Sequence[Any] = (), **options: Any) -> Answer:
        """Takes the options of `stream`."""
        return reduce(apply, self.stream(question, history, **options), Answer())

    @needs("reader")
    def search(self, query: str, *, documents: Sequence[str] | None = None) -> list[Source]:
        return list(self.ask(query, documents=documents, query=query, search_only=True).sources)

    @needs("reader")
    def retriever(self, documents: Sequence[str] | None = None) -> Runnable[dict[str, Any], list[LangChainDocument]]:
        """A history-aware retriever: `{"input", "chat_history"}` in, documents out."""
        return runnables.retriever(lambda *turn: self.ask(*turn, documents=documents, search_only=True))

    @needs("reader")
    def chain(self, documents: Sequence[str] | None = None) -> Runnable[dict[str, Any], dict[str, Any]]:
        """The conversational chain: `{"input", "chat_history"}` in, `{"query", "answer", "context"}` out."""
        return runnables.chain(lambda *turn: self.stream(*turn, documents=documents))
