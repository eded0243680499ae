"""What kind of answer a question wants, from the way that it is put."""

import re
from typing import Literal

Intent = Literal["fact", "yes or no", "explanation"]

POLITE = r"(?:(?:please|(?:can|could|would) you|do you know|tell me|and|but|so|ok|okay)\W+)*"
_WH = r"\b(?:what|who|whom|when|where|why|how|which)\b"
_EXPLANATION = re.compile(
    rf"{POLITE}(?:why|explain|describe|how (?:do|does|did|can|could|should|would|will|to|is|are|was|were|come)"
    r"|what happen(?:s|ed)|what(?:'s| is| are) the differences?|what (?:do|should|can) (?:i|we) do|about)\b",
    re.IGNORECASE,
)
_YES_OR_NO = re.compile(
    r"(?:(?:and|but|so|ok|okay)\W+)*(?:is|are|was|were|do|does|did|can|could|will|would|should|has|have|may|must|am)"
    r"(?:n['’]t)? (?!you\b)",
    re.IGNORECASE,
)
_PRESUMES = re.compile(
    rf"{POLITE}(?:why|when|where|how|how (?:long|often)) ((?:is|are|was|were|do|does|did|will|has|have|must)\b.+)",
    re.IGNORECASE,
)


def intent_of(question: str) -> Intent:
    if _EXPLANATION.match(question):
        return "explanation"
    if _YES_OR_NO.match(question) and not re.search(rf"{_WH}|\bor\b(?! not)", question, re.IGNORECASE):
        return "yes or no"
    return "fact"


def premise_of(question: str) -> str | None:
    """What a question takes for granted, as a question: "Why did it close?" gives "did it close?"."""
    found = _PRESUMES.match(question)
    return found[1] if found else None
