"""Answers a question by computing over a whole table."""

import re
from collections.abc import Generator, Sequence
from contextlib import closing, suppress
from functools import lru_cache, partial

from rag_chat.conversation.desk import Desk, note
from rag_chat.conversation.select import Line, Numbered, lines_of
from rag_chat.conversation.tables import written_sql
from rag_chat.conversation.tables.mentions import Unsure
from rag_chat.conversation.tables.parse import parse
from rag_chat.conversation.tables.query import Engine, QueryError
from rag_chat.conversation.tables.result import Result, result_of
from rag_chat.conversation.tables.table import Table, is_sheet, tables_in
from rag_chat.core.events import Event, GridEvent, SentenceEvent, StageEvent
from rag_chat.core.records import Citation, Sentence
from rag_chat.core.text import stems
from rag_chat.models import catalog
from rag_chat.models.suite import Models
from rag_chat.retrieval.survey import Survey

SOURCES_TRIED = 3
CITED_PASSAGES = 3
CITED_ROWS = 60
CLEARLY_PROSE = 2.0  # a passage of prose that ranks this far above a table is what the question is about

_CALCULATES = re.compile(
    r"\b(?:add(?:ed)? up|sum of|average|median|between them|altogether|combined|how many (?:rows|entries|records)"
    r"|highest|lowest|largest|smallest|biggest|fewest|cheapest|the (?:most|least))\b",
    re.IGNORECASE,
)
_COMPARES_ROWS = re.compile(
    r"\b(?:first|last|next|previous|after|before|only|other|same|most|least|more|less|difference|top|total)\b"
    r"(?! (?:half|quarter|name)\b)",
    re.IGNORECASE,
)
_COUNTS = re.compile(r"\b(?:how many|number of) (\w+(?: \w+){0,2})", re.IGNORECASE)


def compute(question: str, sources: Numbered, desk: Desk) -> Generator[Event, None, bool]:
    """False, having said nothing, when no table among the sources can be tied to the question."""
    near = [(n, source) for n, source in sources[:SOURCES_TRIED] if source.score >= sources[0][1].score - CLEARLY_PROSE]
    passages = [source.passage for n, source in near if sum(line.is_row for line in lines_of(n, source)) > 1]
    # A report's table is calculated over only when that is plainly asked.
    passages = [passage for passage in passages if is_sheet(passage) or _CALCULATES.search(question)]
    if not passages:
        return False
    yield StageEvent("Reading the table")
    tables = [
        table
        for passage in passages
        for table in _tables(desk.retriever.survey, passage.document_id, passage.version)
        if passage.id in table.passage_ids
    ]
    if not (result := _first_result(question, list(dict.fromkeys(tables)), desk)):
        return False
    citations: list[Citation] = []
    for row in result.cited[:CITED_ROWS]:
        number = desk.numbers.get(row.passage.id)
        if len({citation.number for citation in citations} | {number}) > CITED_PASSAGES:
            break
        citations.append(Citation((yield from desk.number(row.passage)), row.span))
    yield SentenceEvent(Sentence(result.sentence, "computed", tuple(citations)))
    yield note(result.note)
    yield from map(GridEvent, result.grids)
    return True


def needs_calculation(question: str, lines: Sequence[Line], answer: str) -> bool:
    """One row must not pass for a count, a sum or the largest of a table, unless the table itself gives that figure."""
    if 2 * sum(line.is_row for line in lines) <= len(lines):
        return False
    text = " ".join(line.text for line in lines).lower()
    cues = _CALCULATES.findall(question)
    if is_sheet(lines[0].passage):
        cues += _COMPARES_ROWS.findall(question)
        headers = " ".join(header for line in lines for header, cell in line.cells if stems(answer) & stems(cell))
        if (counted := _COUNTS.search(question)) and not stems(counted[1]) & stems(headers):
            return True
    return any(cue.lower() not in text for cue in cues)


def _first_result(question: str, tables: list[Table], desk: Desk) -> Result | None:
    for table in tables:
        desk.check_stop()
        with suppress(Unsure, QueryError):
            query = parse(question, table, partial(_likeness, desk.models))
            with closing(Engine(table)) as engine:
                return result_of(query, table, engine)
    if tables and not desk.models.writer.local and written_sql.is_asked_for(question):
        with suppress(Unsure, QueryError), closing(Engine(tables[0])) as engine:
            return written_sql.result_of(question, tables[0], engine, desk.models.writer, desk.check_stop)
    return None


@lru_cache(maxsize=2)  # a follow-up is about the same table, and a long one takes a second or two to put together
def _tables(survey: Survey, document_id: str, version: int) -> list[Table]:
    return tables_in(survey.whole(document_id))


def _likeness(models: Models, word: str, names: Sequence[str]) -> list[float]:
    vectors = models.embed(catalog.EMBEDDER.name, [word, *names])
    return list(vectors[1:] @ vectors[0])
