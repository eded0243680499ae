"""A short cited text about a topic, from wherever the library speaks of it."""

from itertools import groupby

from rag_chat.conversation import wording
from rag_chat.conversation.compose import stands_alone
from rag_chat.conversation.desk import Desk, Reply, note, say
from rag_chat.conversation.select import Line, Numbered, lines_of
from rag_chat.conversation.telling import tell
from rag_chat.core.events import StageEvent
from rag_chat.core.language import is_english
from rag_chat.core.text import name_words, stems

RELATED, ON_TOPIC = -10.0, 0.0  # the reranker's logit, for a sentence with a word of the topic and for one without
SENTENCES = 8
REPEATS = 0.7  # of a sentence's words


def draft(topic: str, sources: Numbered, desk: Desk) -> Reply:
    yield StageEvent("Choosing what to say")
    lines = [line for source in sources for line in lines_of(*source) if stands_alone(line) or line.is_row]
    reranker = desk.models.reranker_for(topic, sources[0][1].passage.text)
    scores = reranker.score(topic, [" ".join([*line.passage.headings[-1:], line.text]) for line in lines])
    ranking = [line for score, line in sorted(zip(scores, lines, strict=True), key=lambda p: -p[0]) if score >= RELATED]
    # The reranker is drawn to the words that a whole document shares, so the topic's other words come first.
    on_topic = [line for line in ranking if _names(topic, line)] or ranking[
        : sum(score >= ON_TOPIC for score in scores)
    ]
    chosen: list[Line] = []
    for line in on_topic:
        own = stems(line.text)
        is_new = line.is_row or all(len(own & stems(other.text)) < REPEATS * len(own) for other in chosen)
        if is_new and len(chosen) < SENTENCES:
            chosen.append(line)
    if not chosen:
        return (yield from say(wording.NOT_FOUND))
    yield from say(wording.DRAFT.format(topic=topic))
    written = not desk.models.writer.small and is_english(chosen[0].text)
    for _, group in groupby(sorted(chosen, key=lambda line: line.citation), key=lambda line: line.number):
        yield StageEvent("Writing and checking")
        paragraph = list(group)
        yield from tell(paragraph, len(paragraph), "", f"Retell what they say about {topic}.", written, desk)
    yield note(wording.DRAFT_LIMIT)
    return True


def _names(topic: str, line: Line) -> bool:
    passage = line.passage
    telling = stems(topic) - stems(f"{name_words(passage.document)} {passage.title}")
    found = telling & stems(" ".join([*passage.headings[-1:], line.text]))
    return 3 * len(found) >= len(telling)
