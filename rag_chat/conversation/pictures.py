"""Finds a figure by its caption or by the words inside it. The source panel shows its page."""

import re
from contextlib import suppress
from dataclasses import replace

from rag_chat.conversation import wording, write
from rag_chat.conversation.compose import Composer
from rag_chat.conversation.desk import Desk, Reply, note, say
from rag_chat.conversation.select import Line, Numbered, as_notes, lines_of, within
from rag_chat.core.errors import RagChatError
from rag_chat.core.events import SentenceEvent, StageEvent
from rag_chat.core.records import Sentence, Source
from rag_chat.core.text import stems

SENTENCES = 4
COVERS = 0.5  # of the words that describe it
PICTURE_WORDS = stems("figure fig picture image photo photograph diagram chart graph illustration map show shown")

_NUMBER = r"\d+(?:[.-]\d+)?"
_CAPTION = re.compile(
    rf"^(?:Fig(?:ure|\.)?|Chart|Diagram|Exhibit|Plate|Map|Photo) ?({_NUMBER})(?:[:.–—]| +[-A-Z]).*", re.M
)
_IMAGE_FILE = re.compile(r"\.(?:png|jpe?g|tiff?|bmp|webp|gif)$", re.IGNORECASE)


def find_picture(words: str, sources: Numbered, desk: Desk) -> Reply:
    """False, having said nothing, when no caption or picture among the sources fits."""
    number = re.match(rf"\w+ ({_NUMBER})\b", words)
    wanted = stems(words[number.end() :] if number else words) - PICTURE_WORDS
    candidates: list[Line] = []
    for place, source in sources:
        captions = _CAPTION.finditer(source.passage.text)
        candidates += [Line(place, source.passage, c.span()) for c in captions if not number or c[1] == number[1]]
        if _IMAGE_FILE.search(source.passage.document) and not number:
            candidates += lines_of(place, source)

    def fit(line: Line) -> int:
        return len(wanted & stems(f"{line.passage.subject if number else line.passage.document} {line.text}"))

    best = max(candidates, key=lambda line: (fit(line), len(wanted & stems(line.text))), default=None)
    if best is None or fit(best) < COVERS * len(wanted):
        return False
    yield from say(wording.PICTURE.format(place=best.passage.label))
    yield SentenceEvent(Sentence(best.text, "quoted", (best.citation,)))
    writer, picture = desk.models.writer, None
    if writer.sees:
        with suppress(RagChatError):  # a locked file's pages cannot be drawn
            picture = desk.page_image(Source(best.passage))
    if picture:
        yield StageEvent("Looking at the picture")
        evidence = within(
            [best, *lines_of(best.number, Source(best.passage))], writer.room(write.RETELL) // 2, writer.count
        )
        prompt = replace(write.retell_prompt(as_notes(evidence), f"Describe the {words}."), picture=picture)
        yield from map(SentenceEvent, Composer(desk.models, desk.check_stop).checked(prompt, evidence, SENTENCES))
    yield note(wording.PICTURE_SEEN if picture else wording.PICTURE_TEXT_ONLY)
    return True
