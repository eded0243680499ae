"""The two steps of an import. Either can be cut short or done twice, because each commits once, at its end."""

from collections.abc import Callable

from rag_chat.core.errors import PasswordError, StoppedError, UnreadableFileError
from rag_chat.core.language import is_mostly_foreign
from rag_chat.ingestion.crew import Crew
from rag_chat.models import catalog
from rag_chat.reading.process import Request
from rag_chat.storage.database import Database
from rag_chat.storage.originals import Originals
from rag_chat.storage.spaces import Space, SpaceStore
from rag_chat.storage.work import Task, WorkQueue

FETCH_PASSAGES = 256  # enough to sort into batches of like length
MAX_FETCHES = 8  # together, for a cluster. Storing them holds up the collection's other writes


class Steps:
    def __init__(self, database: Database, originals: Originals, crew: Crew, adds_languages: bool) -> None:
        self._queue, self._spaces = WorkQueue(database), SpaceStore(database)
        self._originals, self._crew, self._adds_languages = originals, crew, adds_languages

    def read(self, task: Task, check_stop: Callable[[], None]) -> None:
        def report(progress: float) -> None:
            check_stop()
            if not self._queue.report(task, progress):
                raise StoppedError

        try:
            if (data := self._originals.get(task.origin.content_hash or "")) is None:  # as after a power cut
                raise UnreadableFileError("The library's copy of it is missing or damaged. Add the file again.")
            request = Request(data, task.origin.name, task.password, task.is_awaited)
            contents = self._crew.read(request, report, lambda skimmed: self._queue.preview(task, skimmed))
            if self._adds_languages and is_mostly_foreign([chunk.text for chunk in contents.chunks]):
                self._spaces.request(task.collection_id, catalog.ANY_LANGUAGE, "languages")
            self._queue.complete(task, contents)
        except UnreadableFileError as error:
            self._queue.fail(task, str(error), locked=isinstance(error, PasswordError))

    def embed(self, space: Space, check_stop: Callable[[], None]) -> None:
        """The space's next passages."""
        passages = self._spaces.missing(space, FETCH_PASSAGES * min(self._crew.capacity()[1], MAX_FETCHES))
        vectors = {passage.text: passage.known for passage in passages if passage.known is not None}
        texts = sorted({passage.text for passage in passages} - vectors.keys(), key=len)
        vectors.update(zip(texts, self._crew.embed(space.embedder, texts, check_stop), strict=True))
        self._spaces.fill(space, {passage.passage_id: vectors[passage.text] for passage in passages})
