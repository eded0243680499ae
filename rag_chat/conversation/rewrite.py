"""Turns a follow-up into a question that stands alone, and leaves other questions as they are."""

import re
from collections.abc import Sequence
from contextlib import closing

from rag_chat.conversation.splice import splice
from rag_chat.core.language import is_english
from rag_chat.core.records import Message
from rag_chat.core.text import content_words, shorten, stems, words
from rag_chat.models.suite import Models
from rag_chat.models.writer import Prompt, Writer

INSTRUCTION = "Rewrite the follow-up as one full question that can be understood alone. Do not answer it."
EXAMPLES = (
    ("When was the Eiffel Tower built?", "From 1887 to 1889.", "Who designed it?", "Who designed the Eiffel Tower?"),
    ("What was Acme's revenue in 2020?", "$4 million.", "and in 2019?", "What was Acme's revenue in 2019?"),
    ("How much is the basic plan?", "It costs $5 a month.", "what about premium", "How much is the premium plan?"),
    ("Who wrote the audit report?", "Jane Lee wrote the report.", "When did she join?", "When did Jane Lee join?"),
    ("What is ethanol's boiling point?", "78 degrees.", "sorry, I meant freezing", "What is ethanol's freezing point?"),
    ("How long is the Nile?", "About 6,650 km.", "and its depth?", "What is the depth of the Nile?"),
    ("When is rent due?", "On the 1st.", "Is it safe to drink the water?", "Is it safe to drink the water?"),
    ("How tall is the north tower?", "It is 80 m tall.", "the south one?", "How tall is the south tower?"),
)
# Turns of history, and characters of each answer. A small model loses its way in more.
SMALL_HISTORY, LARGE_HISTORY = (1, 240), (4, 600)
MAX_FOLLOW_UP_WORDS = 30  # a longer message carries its own context

_OPENER = re.compile(
    r"^\W*(?:(?:and|but|so|ok|okay|oh|no|sorry|actually|also|then|now|wait|what about|how about|what of|vs|versus"
    r"|compared (?:to|with)|(?:going )?back to|i meant?|same(?: \w+)?(?=,? (?:but|for|in)\b))\b\W*)+",
    re.IGNORECASE,
)
_POINTS_BACK = re.compile(
    r"\b(?:it|its|they|them|their|theirs|he|him|his|she|her|hers|these|those|this|former|latter|same|else"
    r"|(?<!\bis )(?<!\bare )(?<!\bwas )(?<!\bwere )there(?! (?:is|are|was|were)\b)"
    r"|then\W*$|(?:the|which) (?:\w+ )?ones?"
    r"|(?:of|is|was|does|did|do|for|on|in|at|about|with|to|from|by|will|would|can|after|before) that|that\W*$)\b",
    re.IGNORECASE,
)
_ASKS = re.compile(r"\b(?:what|who|when|where|why|how|which)\b", re.IGNORECASE)
_GOES_BACK = re.compile(r"\b(?:back to|earlier|again|you (?:said|mentioned))\b", re.IGNORECASE)
_FULL_QUESTION = re.compile(
    r"(?:\w+ )?(?:what|who|whom|whose|when|where|why|how|which)|(?:is|are|was|were|do|does|did|can|could|will|would"
    r"|should|has|have|may|must|tell|explain|describe|list|give|show|i|we|my|yes)\b",
    re.IGNORECASE,
)


def standalone(question: str, history: Sequence[Message], models: Models) -> str:
    """A model's rewrite is used only if it keeps the user's words and adds none from outside the conversation."""
    exchanges = exchanges_of(history)
    if not exchanges or not is_english(question) or not is_follow_up(question):
        return question
    writer = models.writer
    turns, length = SMALL_HISTORY if writer.small else LARGE_HISTORY
    exchanges = _up_to_topic(exchanges, question)
    recent = [(shorten(asked, length), shorten(answered, length)) for asked, answered in exchanges[-turns:]]
    while recent and writer.count(_text(recent, question)) > writer.room(INSTRUCTION):
        del recent[0]
    core = _OPENER.sub("", question).strip(" ?.!")
    continues = is_fragment(core) and content_words(core) and (_OPENER.match(question) or question.endswith("?"))
    if recent and not (continues and writer.likelihood and not _POINTS_BACK.search(core)):
        known = stems(_text(recent, question))
        rewritten = _rewrite(writer, _text(recent, question), known if writer.small else None) or ""
        is_fuller = stems(rewritten) - stems(question) or not is_fragment(core)
        if rewritten and stems(core) <= stems(rewritten) and is_fuller:
            return rewritten
    return splice(exchanges[-1][0], core, models) if continues else question


def prompt(text: str) -> Prompt:
    examples = tuple((_text([(asked, answered)], follow_up), full) for asked, answered, follow_up, full in EXAMPLES)
    return Prompt(INSTRUCTION, examples, text)


def is_follow_up(question: str) -> bool:
    if len(words(question)) > MAX_FOLLOW_UP_WORDS:
        return False
    core = _OPENER.sub("", question)
    elliptical = is_fragment(core) and (core != question or len(words(core)) <= 3)
    return elliptical or len(content_words(core)) <= 1 or bool(_POINTS_BACK.search(question))


def is_fragment(text: str) -> bool:
    return 0 < len(words(text)) <= 6 and not _FULL_QUESTION.match(text) and not _ASKS.search(text)


def exchanges_of(history: Sequence[Message]) -> list[tuple[str, str]]:
    exchanges: list[tuple[str, str]] = []
    for message in history:
        if message.role == "user":
            exchanges.append((message.query or message.content, ""))
        elif exchanges:
            exchanges[-1] = exchanges[-1][0], f"{exchanges[-1][1]} {message.content}".strip()
    return exchanges


def _up_to_topic(exchanges: list[tuple[str, str]], question: str) -> list[tuple[str, str]]:
    """Leaves out the later turns when the user goes back to an earlier topic."""
    if not _GOES_BACK.search(question):
        return exchanges
    shared = [len(stems(question) & stems(f"{asked} {answered}")) for asked, answered in exchanges]
    return exchanges[: len(shared) - shared[::-1].index(max(shared))]


def _text(exchanges: Sequence[tuple[str, str]], follow_up: str) -> str:
    return (
        "".join(f"Question: {asked}\nAnswer: {answered}\n" for asked, answered in exchanges) + f"Follow-up: {follow_up}"
    )


def _rewrite(writer: Writer, text: str, allowed: set[str] | None) -> str | None:
    written = ""
    with closing(writer.stream(prompt(text))) as pieces:
        for piece in pieces:
            written = (written + piece).lstrip()
            question, mark, _ = written.partition("?")
            if mark:
                return question + mark if allowed is None or stems(question) <= allowed else None
            if "\n" in written or len(written.split()) > 2 * MAX_FOLLOW_UP_WORDS:
                break
    return None
