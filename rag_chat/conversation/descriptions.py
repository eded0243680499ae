"""Finds where a question describes something that it could have named: "the city where Acme is based"."""

import re

from rag_chat.core.text import stems

_WORD = r"(?!(?:the|an?|that|which|who|what|where|of|in|for|on|to|with|is|was|are|were|did|does)\b)[a-z][\w-]*"
_CAPITAL = r"[\"“]?[^\W\da-z_][\w’'.-]*[\"”]?"
_NAME = rf"(?:the )?{_CAPITAL}(?:,?(?: (?:of|the|for|and|de|van|von|&))* (?:{_CAPITAL}|\d+))*"
_THING = rf"[Tt]he (?!(?:name|kind|type|part|rest|end|same|time|number) )(?:{_WORD} ){{1,3}}"
_PREPOSITION = r"(?:of|in|from|on|by|to|for|at|with)"
_VERB = r"(?:[a-z]+ed|born|part|set|held|made|built|an? [a-z]+)"
_ROLE = r"(?:birth)?(?:place|country|city)|wife|husband|spouse|son|child|[a-z]{2,}[eo]r|president|employer"
_FORMS = (
    # the city where Acme is based; the country Ann is from
    rf"{_THING}(?:(?:that|which|whom|where|{_PREPOSITION} which) )?{_NAME}"
    rf"(?: (?:is|was|are|were)(?: {_VERB})?| [a-z]+ed| lives| works)(?: {_PREPOSITION}(?! (?:the |an? |[A-Z\d])))?",
    # the firm that audits Acme; the author of Dune; the county containing Leeds
    rf"{_THING}(?:of|(?:that|which|who)(?: {_WORD}| is| was){{1,3}}(?: {_PREPOSITION})?|[a-z]+ing|[a-z]+ed by) {_NAME}",
    # Acme's founder
    rf"(?<=\s){_NAME}(?<=['’]s) (?:{_ROLE})",
)
_NAME_ENDS = re.compile(rf"\b{_CAPITAL} $")
_DESCRIPTIONS = [re.compile(rf"(?=\b({form})(?![\w-]))") for form in _FORMS]


def description_in(question: str) -> str | None:
    """The innermost one, unless it is all that is asked for."""
    found = [match for pattern in _DESCRIPTIONS for match in pattern.finditer(question)]
    # "Lee's office" is no description within "Ann Lee's office".
    found = [match for match in found if not (match[1][0].isupper() and _NAME_ENDS.search(question[1 : match.start()]))]
    described = (match[1] for match in sorted(found, key=lambda match: -match.start()))
    return next((text for text in described if stems(question.replace(text, "")) - {"name", "call"}), None)
