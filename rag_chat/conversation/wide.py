"""Recognises the requests that one passage cannot answer, from the way that they are put."""

import re
from typing import Literal, NamedTuple

from rag_chat.conversation.intent import POLITE

Task = Literal["summary", "draft", "list", "each", "picture"]

_FILES = r"(?:documents?|files?|pdfs?|papers?|reports?|books?|contracts?|e-?mails?|letters?)"
_TEXTS = r"(?:brief|briefing|memo|note|report|paragraph|text|article|overview|email|draft)"
_PICTURES = r"(?:figure|picture|image|photo|photograph|diagram|chart|graph|illustration|map)"
_FORMS: tuple[tuple[Task, str], ...] = (
    ("summary", r"(?:summari[sz]e|sum up|tl;?dr)\b(.*)"),
    ("summary", r"(?:(?:give|write|make)(?: me)? )?(?:an? )?(?:\w+ )?(?:summary|overview)(?: of| for|$)(.*)"),
    ("summary", rf"what(?:'s|’s| is| are) ((?:this|the|these|my) (?:[\w-]+ ){{0,3}}{_FILES}|\S+\.\w{{2,4}}) about"),
    ("summary", r"what are the (?:main|key) (?:points|takeaways|findings)(?: of| in| from)?(.*)"),
    ("draft", rf"(?:write|draft|prepare)(?: me)? an? (?:\w+ ){{0,2}}{_TEXTS} (?:on|about|covering|explaining) (.+)"),
    ("each", r"compare (.+?) (?:in|of|across|for|between) (?:each|every|all)\b.*"),
    ("each", rf"compare (.+?) (?:in|of|across|between) (?:the |my |these |both )+(?:\w+ )?{_FILES}"),
    ("each", rf"(?:list|what(?:'s|’s| is| are)) (.+?) (?:in|of|for) (?:each|every) (?:of the |of my )?{_FILES}"),
    ("list", r"(?:list|find|show(?: me)?|give me|name) (?:all|every)(?: of)?(?: the| my)? (.+)"),
    ("list", rf"(?:list the|which(?: of (?:the|my|these))?) ((?:\w+ )?{_FILES}(?<=s) .+)"),
    ("picture", rf"(?:show(?: me)?|find|where is|is there) (?:the |an? )?({_PICTURES}\b.*)"),
    ("picture", rf"(?:what (?:does|is in|is shown in)|describe) (?:the )?({_PICTURES}\b.*?)(?: show| depict)?"),
)
_PATTERNS = [(task, re.compile(rf"{POLITE}{form}(?:,? please)?", re.IGNORECASE)) for task, form in _FORMS]
_PAIR = re.compile(rf"{POLITE}compare (the .+? (?:of|for|in)) (.+?) (?:and|with|to|vs\.?|versus) (.+)", re.IGNORECASE)


class Request(NamedTuple):
    task: Task
    subject: str


def request_in(message: str) -> Request | None:
    plain = " ".join(message.split()).rstrip("?.! ")
    matches = ((task, pattern.fullmatch(plain)) for task, pattern in _PATTERNS)
    return next((Request(task, found[1].strip(" :")) for task, found in matches if found), None)


def compared_in(message: str) -> list[str]:
    """The two questions in "compare the rent of a studio and a loft", or none."""
    found = _PAIR.fullmatch(message.rstrip("?.! "))
    return [f"What is {found[1]} {side}?" for side in found.groups()[1:]] if found else []
