"""Tells some lines as a paragraph, for summaries and drafts."""

from collections.abc import Generator, Sequence
from dataclasses import replace

from rag_chat.conversation import write
from rag_chat.conversation.compose import Composer
from rag_chat.conversation.desk import Desk
from rag_chat.conversation.select import Line, as_notes, within
from rag_chat.core.events import Event, SentenceEvent
from rag_chat.core.records import Sentence


def tell(
    lines: Sequence[Line], sentences: int, label: str, task: str, written: bool, desk: Desk
) -> Generator[Event, None, None]:
    """A paragraph from some lines, the best first: in the chat model's words where those pass the check."""
    told: list[Sentence] = []
    by_number = {place: line.passage for place, line in enumerate(lines)}
    places = {passage.id: place for place, passage in by_number.items()}
    lines = [replace(line, number=places[line.passage.id]) for line in lines]  # only what is cited becomes a source
    if written:
        writer = desk.models.writer
        room = writer.room(write.RETELL) - writer.count(write.retell_prompt("", task).text)
        evidence = within(lines, room, writer.count)
        prompt = write.retell_prompt(as_notes(evidence), task)
        told = list(Composer(desk.models, desk.check_stop).checked(prompt, evidence, sentences + 1))
    if not told:
        quoted = sorted(lines[:sentences], key=lambda line: (line.passage.position, line.span))
        told = [Sentence(" ".join(line.text.split()), "quoted", (line.citation,)) for line in quoted]
    for place, sentence in enumerate(told):
        citations = []
        for citation in sentence.citations:
            citations.append(citation._replace(number=(yield from desk.number(by_number[citation.number]))))
        yield SentenceEvent(replace(sentence, citations=tuple(citations), label=None if place else label))
