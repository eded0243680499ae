"""Goes through the documents one at a time: to list all that match, or to ask each the same question."""

import re
from collections.abc import Generator
from dataclasses import replace

from rag_chat.conversation import wording
from rag_chat.conversation.decide import Decider, Decision
from rag_chat.conversation.desk import Desk, Reply, note, say
from rag_chat.conversation.select import Line, as_notes, best_line, lines_of
from rag_chat.core.events import Event, GridEvent, SentenceEvent, StageEvent
from rag_chat.core.records import Grid, Sentence, Source
from rag_chat.core.text import plural, stems
from rag_chat.models.reader import log_odds, yes_no_prompt

MAX_READ = 150  # passages: about 20 seconds on two cores
MAX_MISSES = 60  # in a row, going down the ranking. Opposites such as "no pets" rank high, and come in long runs
MAX_COMPARED = 40
MATCHES = 0.6  # the reader's probability of "yes"

_MENTIONS = re.compile(r"\b(?:mention|discuss|cover|refer to|talk about|are about|about)s?(?:ing)? (.+)", re.IGNORECASE)
_BULLET = re.compile(r"[-•*▪] |\(?\w{1,2}[.)] ")
_CONDITION = re.compile(r"\b(?:that|which|who|whose|where|with|without)\b", re.IGNORECASE)


def list_all(things: str, which: bool, desk: Desk) -> Reply:
    """`things` are such as "leases that allow pets". With `which`, the word "that" was left out."""
    mentioned = _MENTIONS.search(things)
    is_test = bool(which or mentioned or _CONDITION.search(things))
    query = mentioned[1] if mentioned else things
    yield StageEvent("Ranking the documents")
    sources = desk.retriever.everywhere(query, desk.scope, MAX_READ, desk.check_stop)
    total = len(desk.retriever.survey.documents(desk.scope))
    read: set[str] = set()
    quoted: set[tuple[str, str]] = set()
    misses = 0
    for source in sources:
        if misses >= MAX_MISSES:
            break
        yield StageEvent(f"Reading the documents: {len(read)} of {total} read, {len(quoted)} found")
        read.add(source.passage.document_id)
        if is_test:
            test = f"does it mention {query}?" if mentioned else f"is this one of the {things}?"
            decision = _passes(test, query, source, desk)
        else:
            decision = Decider(desk.models, desk.check_stop).decide(f"What are the {things}?", "fact", [(0, source)])
            decision = decision and replace(decision, line=_with_its_list(decision))
        misses = 0 if decision else misses + 1
        if decision and (key := (source.passage.document_id, "" if mentioned else decision.line.text)) not in quoted:
            if not quoted:
                yield from say(wording.LIST)
            quoted.add(key)
            yield from _item(decision, source, desk)
    if not quoted:
        yield from say(wording.NOT_FOUND)
    counts = {"found": f"{len(quoted):,}", "read": f"{len(read):,}", "all": plural(total, "document")}
    yield note((wording.LIST_WHOLE if is_test and len(read) == total else wording.LIST_PARTIAL).format(**counts))
    return bool(quoted)


def ask_each(subject: str, desk: Desk) -> Reply:
    question = f"What is {subject}?"
    yield StageEvent("Ranking the documents")
    best: dict[str, list[Source]] = {}
    for source in desk.retriever.everywhere(question, desk.scope, MAX_READ, desk.check_stop):
        best.setdefault(source.passage.document_id, []).append(source)
    total = len(desk.retriever.survey.documents(desk.scope))
    rows: list[tuple[str, ...]] = []
    for place, sources in enumerate(list(best.values())[:MAX_COMPARED], 1):
        yield StageEvent(f"Reading document {place} of {total}")
        decision = Decider(desk.models, desk.check_stop).decide(question, "fact", list(enumerate(sources)))
        if decision and decision.located:
            if not rows:
                yield from say(wording.EACH.format(subject=subject))
            number = yield from _item(decision, sources[decision.line.number], desk)
            rows.append((decision.line.passage.document, decision.answer, f"[{number}]"))
    if not rows:
        return (yield from say(wording.NOT_FOUND))
    read = min(len(best), MAX_COMPARED)
    remark = wording.EACH_WHOLE if read == total else wording.EACH_PARTIAL
    yield note(remark.format(found=len(rows), read=read, all=plural(total, "document")))
    if rows[1:]:
        yield GridEvent(Grid(("Document", subject[0].upper() + subject[1:], "Source"), tuple(rows)))
    return True


def _passes(test: str, query: str, source: Source, desk: Desk) -> Decision | None:
    desk.check_stop()
    lines = lines_of(0, source)
    yes = desk.models.reader.judge(yes_no_prompt(test, as_notes(lines))).yes
    if yes < MATCHES:
        return None
    # The words that every document shares, such as "lease", say least about why this one matches.
    condition = _CONDITION.split(query, 1)[-1]
    line = best_line(condition if stems(condition) else query, lines, desk.models.reranker)
    return Decision("Yes", log_odds(yes), line, lines, located=False)


def _with_its_list(decision: Decision) -> Line:
    """The answer's line, widened to the items or rows around it."""
    lines, first = decision.lines, decision.lines.index(decision.line)
    last = first

    def is_item(line: Line) -> bool:
        return not line.is_sentence or bool(_BULLET.match(line.text))

    while first and is_item(lines[first]) and is_item(lines[first - 1]):
        first -= 1
    while lines[last + 1 :] and is_item(lines[last]) and is_item(lines[last + 1]):
        last += 1
    return replace(decision.line, span=(lines[first].span[0], lines[last].span[1]))


def _item(decision: Decision, source: Source, desk: Desk) -> Generator[Event, None, int]:
    number = yield from desk.number(source.passage)
    line = replace(decision.line, number=number)
    yield SentenceEvent(Sentence(" ".join(line.text.split()), "quoted", (line.citation,), source.passage.document))
    return number
