"""A second search, for questions whose answer is one step beyond the passage that they describe.

"Where was the author of X born?" finds the passage about X. That names the author, and another document has the rest.
"""

import re
from collections.abc import Callable, Iterable
from typing import NamedTuple

from rag_chat.core.records import Passage
from rag_chat.core.text import STOP_WORDS, folded, name_words, stems

MAX_NAMES = 25
MAX_STEPS = 2

_CAPITAL = r"[^\W\da-z_][\w’'-]*\.?"
_NAME = re.compile(rf"\b{_CAPITAL}(?:(?: (?:of|the|de|van|von|&))*(?<!\w\w\.) {_CAPITAL})*")
# Something is described where it could have been named: "the team that owns billing", "the director of Jaws".
_DESCRIBES = re.compile(
    r"\b(?:the|an?) (?:[\w-]+ ){1,4}"
    r"(?:that|which|who|whom|whose|where|in which|(?!kind|type|name)[a-z]+ of (?=[A-Z\"]))"
)


class Step(NamedTuple):
    name: str
    origin: Passage  # that gives the name
    found: Passage


def next_steps(question: str, origin: Passage, holding: Callable[[str], Iterable[Passage]]) -> list[Step]:
    """The passages of other documents that are about something which `origin` names, the most telling first."""
    unexplained = stems(question) - stems(f"{origin.subject} {origin.text}")
    steps: dict[int, tuple[tuple[bool, int], Step]] = {}
    for name in _names(question, origin) if unexplained else ():
        for passage in holding(name):
            is_about = title_words(passage) == stems(name)
            explains = len(unexplained & stems(passage.text))
            # One capitalised word is too often just a sentence's first, or a whole country.
            follows = is_about or (" " in name and _DESCRIBES.search(question) and 2 * explains >= len(unexplained))
            if follows and passage.document_id != origin.document_id:
                known = steps.get(passage.id)
                if not known or known[0] < (is_about, explains):
                    steps[passage.id] = (is_about, explains), Step(name, origin, passage)
    return [step for _, step in sorted(steps.values(), key=lambda entry: entry[0], reverse=True)[:MAX_STEPS]]


def title_words(passage: Passage) -> set[str]:
    """What its document is about, without a remark in brackets."""
    return stems(re.sub(r" ?[(,].*", "", passage.title or name_words(passage.document)))


def _names(question: str, passage: Passage) -> list[str]:
    """Those that the passage gives and the question does not."""
    asked = stems(question)
    names: dict[str, str] = {}
    for found in _NAME.finditer(passage.text):
        first, _, rest = found[0].partition(" ")
        name = (rest if first.lower() in STOP_WORDS else found[0]).rstrip(".")
        if len(name) > 2 and not stems(name) <= asked:
            names.setdefault(folded(name), name)
    return list(names.values())[:MAX_NAMES]
