"""Summaries that are drawn from every part of a section, a document or a collection, however long.

The text is cut into parts. The mean of a part's stored vectors says what all of it is about, and the sentences that
are nearest to that mean stand for it. So the cost follows the length of the summary, not of the text.
"""

import math
import re
from collections.abc import Generator, Sequence
from dataclasses import dataclass

import numpy as np

from rag_chat.conversation import wording, write
from rag_chat.conversation.compose import stands_alone
from rag_chat.conversation.desk import Desk, Reply, note, say
from rag_chat.conversation.select import Line, Numbered, lines_of
from rag_chat.conversation.telling import tell
from rag_chat.core.events import Event, StageEvent
from rag_chat.core.language import is_english
from rag_chat.core.records import Document, Passage, Source
from rag_chat.core.text import name_words, plural, shorten, stems
from rag_chat.models.encoder import Floats

MIN_PARTS, MAX_PARTS = 6, 24
MAX_DOCUMENTS = 40
MIN_SENTENCES = 8  # a text of few parts gives several from each
PASSAGES_READ = 5  # of a part: those that are most typical of it
MAX_LINES = 40
OPENING_BONUS = 0.08  # a passage's first sentence often says what the rest is about
REPEAT_COST = 0.3
GENERAL = stems(
    "document file pdf paper report book text section chapter part main key point whole entire short brief quick "
    "uploaded attached everything collection library content"
)

_MANY = re.compile(r"\b(?:all|every\w*|collection|library|documents|files)\b", re.IGNORECASE)
_PAGES = re.compile(r"\bpages? (\d+)(?: ?(?:-|–|to) ?(\d+))?", re.IGNORECASE)
_NUMBERED = re.compile(r"\b(?:chapter|section|part) (\d+)\b", re.IGNORECASE)


@dataclass(frozen=True, slots=True)
class Subject:
    name: str
    documents: Sequence[Document]
    passages: Sequence[Passage] = ()  # of the one document


def subject_of(words: str, follows_up: bool, sources: Numbered, desk: Desk) -> Subject | None:
    """What is to be summarised. None when the words name a topic, and no documents or section."""
    survey = desk.retriever.survey
    documents, best = survey.documents(desk.scope), sources[0][1].passage
    pages = _PAGES.search(words)
    wanted = stems(_PAGES.sub("", words)) - GENERAL
    titles = {source.passage.document_id: source.passage.title for _, source in sources}
    own = {d.id: stems(f"{name_words(d.name)} {d.name} {titles.get(d.id, '')}") for d in documents}
    named = [document for document in documents if wanted and wanted <= own[document.id]]
    if not wanted and not pages:
        named = (
            [d for d in documents if d.id == best.document_id] if follows_up and not _MANY.search(words) else documents
        )
    if named[1:]:
        return Subject(plural(len(named), "document"), named)
    if named and not pages:
        return Subject(named[0].name, named, survey.whole(named[0].id))

    likely = {source.passage.document_id: -rank for rank, (_, source) in reversed(list(enumerate(sources[:3])))}
    ranked = sorted(documents, key=lambda d: (len(wanted & own[d.id]), likely.get(d.id, -math.inf)), reverse=True)
    for document in ranked[: 1 if pages else 3]:
        passages = survey.whole(document.id)
        if pages and wanted <= own[document.id]:
            span = range(int(pages[1]), int(pages[2] or pages[1]) + 1)
            found, name = [passage for passage in passages if passage.page in span], pages[0].lower()
        else:
            found, name = _section(passages, words, wanted - own[document.id])
        if found:
            return Subject(f"{name} of {document.name}", [document], found)
    return None


def _section(passages: Sequence[Passage], words: str, wanted: set[str]) -> tuple[list[Passage], str]:
    numbered = _NUMBERED.search(words)

    def fits(heading: str) -> bool:
        if numbered:
            return bool(re.match(rf"(?:[a-z]+ )?{numbered[1]}(?!\.?\d)", heading, re.IGNORECASE))
        return bool(wanted) and wanted <= stems(heading) and 2 * len(wanted) >= len(stems(heading))

    heading = next((heading for passage in passages for heading in passage.headings if fits(heading)), None)
    return [passage for passage in passages if heading in passage.headings], f"“{heading}”"


def summarise(subject: Subject, desk: Desk) -> Reply:
    count = min(len(subject.passages), max(MIN_PARTS, min(MAX_PARTS, round(1.2 * math.sqrt(len(subject.passages))))))
    if not count and not subject.documents[1:]:
        return (yield from say(wording.NO_TEXT))
    if count:
        cuts = [len(subject.passages) * place // count for place in range(count + 1)]
        yield from say(wording.SUMMARY.format(subject=subject.name))
    else:
        count = min(len(subject.documents), MAX_DOCUMENTS)
        yield from say(wording.SUMMARY_OF_EACH.format(subject=subject.name))
    said: list[Floats] = []
    for place in range(count):
        yield StageEvent(f"Summarising part {place + 1} of {count}")
        if subject.passages:
            passages = subject.passages[cuts[place] : cuts[place + 1]]
            label = _label(passages)
        else:
            passages, label = desk.retriever.survey.whole(subject.documents[place].id), subject.documents[place].name
        if passages:
            yield from _part(passages, label, math.ceil(MIN_SENTENCES / count), said, desk)
    if subject.documents[MAX_DOCUMENTS:]:
        yield note(wording.PARTIAL_SUMMARY.format(done=MAX_DOCUMENTS, all=len(subject.documents)))
    return True


def _label(passages: Sequence[Passage]) -> str:
    first, last = passages[0], passages[-1]
    if first.page and last.page:
        return f"p. {first.page}" if first.page == last.page else f"pp. {first.page}–{last.page}"
    start, end = (shorten(passage.location, 40) for passage in (first, last))
    return start if start == end or not end else f"{start} to {end}".removeprefix(" to ")


def _part(
    passages: Sequence[Passage], label: str, sentences: int, said: list[Floats], desk: Desk
) -> Generator[Event, None, None]:
    lines, vectors, scores = _typical_lines(passages, desk)
    chosen: list[int] = []
    writer = desk.models.writer
    written = not writer.small and is_english(lines[0].text)
    for _ in range(min(len(lines), write.SUMMARY_LINES if written else sentences)):
        repeats = (vectors @ np.stack([*said, *vectors[chosen]]).T).max(axis=1) if said or chosen else 0.0
        chosen.append(next(int(i) for i in np.argsort(REPEAT_COST * repeats - scores) if i not in chosen))
    said += list(vectors[chosen[:sentences]])
    picked = [lines[i] for i in chosen]
    yield from tell(picked, sentences, label, "Summarise them.", written, desk)


def _typical_lines(passages: Sequence[Passage], desk: Desk) -> tuple[list[Line], Floats, Floats]:
    """Sentences with their vectors, and how near each is to the mean of all the passages."""
    space = desk.retriever.searches.space_for(passages[len(passages) // 2].text)
    vectors = desk.retriever.survey.vectors(space, passages)
    mean = vectors.mean(axis=0)
    mean /= np.linalg.norm(mean)
    nearest = [passages[i] for i in np.argsort(-(vectors @ mean))]
    lines: list[Line] = []
    openers: list[Line] = []
    for passage in nearest[: 10 * PASSAGES_READ]:
        if len(openers) < PASSAGES_READ and (own := list(filter(stands_alone, lines_of(0, Source(passage))))):
            lines += own
            openers.append(own[0])
    if not lines:  # a table or a form
        lines = sorted(lines_of(0, Source(nearest[0])), key=lambda line: len(stems(line.text)) < 4)
    lines = lines[:MAX_LINES]
    found = desk.models.embed(space.embedder, [line.text for line in lines])
    return lines, found, found @ mean + OPENING_BONUS * np.array([line in openers for line in lines], np.float32)
