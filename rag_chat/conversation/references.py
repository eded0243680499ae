"""Messages that are about earlier answers, and messages that hold two questions."""

import re
from typing import Literal

from rag_chat.core.text import sentence_spans

_RESTATE = re.compile(
    r"\W*(?:(?:please|can you|could you|sorry|i don['’]?t (?:understand|get it))\W*)*"
    r"(?:(?:say|put|explain|rephrase|simplify|make)(?: (?:that|it|this))?(?: again)? ?)?"
    r"(?:(?:more )?simpl(?:y|er)|shorter"
    r"|(?:in )?(?:simpler?|plain(?:er)?|other|fewer) (?:words|terms|english|language))?"
    r"(?:\W+please)?\W*",
    re.IGNORECASE,
)
_LARGER = "larger|largest|bigger|biggest|higher|highest|greater|greatest|longer|longest|more expensive|more|most"
_SMALLER = "smaller|smallest|lower|lowest|shorter|shortest|cheaper|cheapest|less|least|fewer"
_COMPARE = re.compile(
    r"\W*(?:(?:and|so)\W+)?which(?: one| \w+)?(?: of (?:those|these|them|the two)(?: two)?)?"
    rf" (?:is|was|costs?|has|had)(?: the)? (?:({_LARGER})|{_SMALLER})\W*",
    re.IGNORECASE,
)
_ORDINALS = {"first": 0, "second": 1, "third": 2, "fourth": 3, "fifth": 4, "last": -1}
_ORDINAL = re.compile(
    rf"\bthe (?:({'|'.join(_ORDINALS)})(?: (?:one|of (?:those|these|them))\b|(?=\W*$))|(latter|former)\b)",
    re.IGNORECASE,
)
_ITEM = r"(?:(?!and\b|or\b)[^\s,;:.]+ ){0,3}[^\s,;:]*[^\s,;:.]"
_LIST = re.compile(rf"((?:[^,;:]+, )*[^,;:]+?),? (?:and|or) ({_ITEM})(?=[,;.]|$)")
_SECOND_QUESTION = re.compile(
    r"(?:,? and|\?(?: and| also,?)?) (?=(?:what|who|when|where|why|how|which) \S+ \S)", re.IGNORECASE
)
_SOURCE = re.compile(
    r"(?:^|,? )(?:in|from|according to) (?:the|my|our|this|that) ((?:(?!(?:of|in|the)\b)[\w'’./–-]+ ){0,4}?)"
    r"(?:report|paper|document|file|pdf|manual|handbook|guide|article|(?:blog )?post|workbook|spreadsheet|presentation"
    r"|slides|filing|10-k)(?=,|\W*$)",
    re.IGNORECASE,
)
_FIRST_QUESTION = re.compile(
    r"(?:what|who|when|where|why|how|which|is|are|was|were|do|does|did|can)\S* \S+ \S", re.IGNORECASE
)


def source_in(question: str) -> tuple[str, str] | None:
    """The question without "in the 2021 annual report", and the words that tell which document that is."""
    if not (found := _SOURCE.search(question)):
        return None
    return (question[: found.start()] + question[found.end() :]).lstrip(" ,"), found[1]


def asks_to_restate(message: str) -> bool:
    return bool(
        _RESTATE.fullmatch(message)
        and re.search(r"simpl|plain|shorter|words|rephrase|understand|get it|explain", message, re.IGNORECASE)
    )


def comparison_in(message: str) -> Literal["larger", "smaller"] | None:
    found = _COMPARE.fullmatch(message)
    return None if not found else "larger" if found[1] else "smaller"


def with_ordinal_resolved(message: str, last_answer: str) -> str:
    """Puts an item of the last answer's list in place of "the second one"."""
    if not (found := _ORDINAL.search(message)):
        return message
    place = _ORDINALS[found[1].lower()] if found[1] else -1 if found[2].lower() == "latter" else 0
    items = _listed(last_answer)
    return message if place >= len(items) or not items else message.replace(found[0], items[place], 1)


def parts_of(message: str) -> list[str]:
    """A message's two questions, or else the message."""
    parts = _SECOND_QUESTION.split(message)
    if len(parts) != 2 or not _FIRST_QUESTION.match(parts[0]):
        return [message]
    return [part[0].upper() + part[1:].rstrip(" ?.") + "?" for part in parts]


def _listed(answer: str) -> list[str]:
    lists = [found for start, end in sentence_spans(answer) if (found := _LIST.search(answer[start:end]))]
    if not lists:
        return []
    found = max(lists, key=lambda found: found[1].count(","))
    items: list[str] = [*found[1].split(", "), found[2]]
    first, *others = items
    # Nothing marks where the first item starts, so it is taken to be as long as the second.
    return [" ".join(first.split()[-len(others[0].split()) :]), *others]
