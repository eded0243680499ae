"""What every way of answering works with during one turn."""

from collections.abc import Callable, Generator, Sequence
from dataclasses import dataclass, field

from rag_chat.core.events import CitedEvent, Event, SentenceEvent
from rag_chat.core.records import Passage, Sentence, Source
from rag_chat.models.suite import Models
from rag_chat.retrieval.retriever import Retriever

Reply = Generator[Event, None, bool]  # ends with whether it answered


@dataclass(frozen=True)
class Desk:
    models: Models
    retriever: Retriever
    scope: Sequence[str] | None  # ids of the documents to search
    check_stop: Callable[[], None]
    page_image: Callable[[Source], bytes | None]
    person: str | None  # who waits in turn with others
    numbers: dict[int, int] = field(default_factory=dict)  # of the answer's sources, by passage id

    def number(self, passage: Passage) -> Generator[Event, None, int]:
        """The number to cite a passage by. One that the search did not find joins the sources."""
        if passage.id not in self.numbers:
            self.numbers[passage.id] = len(self.numbers) + 1
            yield CitedEvent(Source(passage))
        return self.numbers[passage.id]


def say(remark: str, *quoted: Sentence) -> Reply:
    yield from map(SentenceEvent, [Sentence(remark), *quoted])
    return False


def note(remark: str) -> SentenceEvent:
    """A remark on a line of its own."""
    return SentenceEvent(Sentence(remark, label=""))
