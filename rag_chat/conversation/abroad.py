"""The reply where the question or its source is not in English."""

from rag_chat.conversation import wording
from rag_chat.conversation.desk import Reply, say
from rag_chat.conversation.select import Numbered, best_line, lines_of
from rag_chat.core.records import Sentence
from rag_chat.core.text import stems
from rag_chat.models.suite import Models

RELEVANT_ABROAD = -2.0  # the multilingual reranker's logit


def closest_words(question: str, sources: Numbered, missing: str, models: Models) -> Reply:
    """The reader and the chat model are skipped, because they would guess."""
    lines, source = lines_of(*sources[0]), sources[0][1]
    if models.reads_any_language:
        reranker = models.reranker_for(question, source.passage.text)
        if reranker.score(question, [source.passage.text])[0] < RELEVANT_ABROAD:
            return (yield from say(missing))
        line = best_line(question, lines, reranker)
    else:
        asked = stems(question)
        line = max(lines, key=lambda line: len(asked & stems(line.text)))
        if not asked & stems(line.text):
            return (yield from say(wording.NO_LANGUAGES))
    yield from say(wording.UNREADABLE, Sentence(line.text, "quoted", (line.citation,)))
    return True
