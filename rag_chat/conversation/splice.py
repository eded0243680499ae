"""Puts a fragment such as "and in 2019?" into the question before it.

A small model that is asked to do this mostly repeats the earlier question, yet it can tell which way reads best.
"""

import re

from rag_chat.core.text import YEAR, Span, content_words
from rag_chat.models import catalog
from rag_chat.models.suite import Models

MAX_WORDS = 30
MAX_REPLACED_WORDS = 4
MAX_WEIGHED = 8
LIKENESS = 10.0  # what a cosine is worth in log likelihood

_LEAD_IN = re.compile(r"(?:(in|for|of|at|on|from|with|without|after|before|during|by|per|to) )?(?:(?:the|an?) )?", re.I)
_TOKEN = re.compile(r"[^\s?!,]*[^\s?!,.]")
_POSSESSIVE = re.compile(r"['’]s$")


def splice(previous: str, fragment: str, models: Models) -> str:
    """The fragment replaces the words that are most like it. One that only adds a condition goes at the end."""
    question = previous.rstrip(" ?.!")
    lead_in = _LEAD_IN.match(fragment)
    assert lead_in
    core, lead = fragment[lead_in.end() :] or fragment, lead_in[1]
    spans = _spans(question)
    alike = [span for span in spans if _kind(question[slice(*span)]) == _kind(core) != "words"]
    led = [span for span in spans if re.search(rf"(?i)\b{lead} (?:the |an? )?$", question[: span[0]])]
    spans = [span for span in led if span in alike] or alike or (led if lead else spans)
    if not spans:
        return f"{question} {fragment}?"
    vectors = models.embed(catalog.EMBEDDER.name, [core, *(question[slice(*span)] for span in spans)])
    nearest = sorted(zip(vectors[1:] @ vectors[0], spans, strict=True), reverse=True)[:MAX_WEIGHED]
    options = {f"{question[:start]}{core}{question[end:]}?": LIKENESS * cosine for cosine, (start, end) in nearest}
    if len(options) > 1 and (weigh := models.writer.likelihood):
        context = f"Two similar questions.\n1. {question}?\n2."
        options = {option: score + weigh(context, f" {option}") for option, score in options.items()}
    return max(options, key=options.__getitem__)


def _kind(text: str) -> str:
    if YEAR.fullmatch(text):
        return "year"
    return "name" if all(word[0].isupper() for word in text.split()) else "words"


def _spans(question: str) -> list[Span]:
    """What could be replaced. A name is never cut, and keeps its "'s"."""
    tokens = list(_TOKEN.finditer(question))

    def is_within_name(place: int) -> bool:
        pair = [token[0] for token in tokens[place - 1 : place + 1]]
        return 1 < place < len(tokens) and not _POSSESSIVE.search(pair[0]) and _kind(" ".join(pair)) == "name"

    spans = []
    for first in range(1, min(len(tokens), MAX_WORDS)):
        for last, token in enumerate(tokens[first : first + MAX_REPLACED_WORDS], first):
            ends_well = content_words(tokens[first][0]) and content_words(token[0])
            if ends_well and not is_within_name(first) and not is_within_name(last + 1):
                spans.append((tokens[first].start(), token.start() + len(_POSSESSIVE.sub("", token[0]))))
            if _POSSESSIVE.search(token[0]):
                break
    return spans
