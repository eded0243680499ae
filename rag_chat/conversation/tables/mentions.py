"""Finds a table's columns, values, numbers and dates in a question. Each word is used once, and the rest are kept."""

import calendar
import re
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from datetime import date

from rag_chat.conversation.tables import values
from rag_chat.conversation.tables.query import Term, literal, name
from rag_chat.conversation.tables.table import Column, Table
from rag_chat.conversation.tables.vocabulary import NEUTRAL, ROW_NOUNS
from rag_chat.core.text import NUMBER_WORDS, STOP_WORDS, folded, stems, unaccented

MAX_VALUE_WORDS = 8
NEAR = 4  # words between a number and the column that it is compared with

MONTHS = {
    month.lower(): n for names in (calendar.month_abbr, calendar.month_name) for n, month in enumerate(names) if n
}
MONTH = "|".join(sorted(MONTHS, key=len, reverse=True))
NUMBER = (
    rf"(?:[{values.CURRENCIES}]?-?\d(?:[\d,.:]*\d)?(?:st|nd|rd|th|%| ?(?:{'|'.join(values.SCALES)}))?"
    rf"|zero|one|{'|'.join(NUMBER_WORDS)})"
)
WHEN = rf"\d{{4}}-\d\d-\d\d|(?:\d\d?\w* )?(?:{MONTH})(?: \d\d?(?:st|nd|rd|th)?)?(?:,? \d{{4}})?|q[1-4] \d{{4}}|\d{{4}}"
COMPARISONS = {
    ">=": r"at least|no (?:less|fewer) than|since",
    "<=": r"at most|no more than|up to|until",
    ">": r"(?:more|greater|higher|larger|bigger|longer|older|taller|later) than|over|above|exceeding|after",
    "<": r"(?:less|fewer|lower|smaller|shorter|younger|cheaper|earlier) than|under|below|before|prior to",
}
SAID = {">=": "is at least", "<=": "is at most", ">": "is above", "<": "is below", "=": "is"}
SAID_OF_TIME = {">=": "is from", "<=": "is up to", ">": "is after", "<": "is before", "=": "is"}
NEGATION = (
    r"not|non|no|never|\w+n['’]t|except(?: for)?|excluding|ignoring|without|other than|besides|apart from|outside"
)


class Unsure(Exception):
    """The question cannot be tied to the table without guessing."""


@dataclass(frozen=True, slots=True)
class Mention:
    columns: tuple[Column, ...]  # several when the words fit them equally
    start: int
    end: int

    @property
    def column(self) -> Column:
        if self.columns[1:]:
            raise Unsure
        return self.columns[0]


class Words:
    """A question, from which what has been understood is blanked out."""

    def __init__(self, question: str) -> None:
        self.whole = self.left = unaccented(question).lower()

    def take(self, pattern: str, start: int = 0) -> re.Match[str] | None:
        if found := re.compile(rf"(?<!\w)(?:{pattern})(?!\w)").search(self.left, start):
            self.blank(*found.span())
        return found

    def take_all(self, pattern: str) -> Iterator[re.Match[str]]:
        while found := self.take(pattern):
            yield found

    def blank(self, start: int, end: int) -> None:
        self.left = self.left[:start] + "\0" * (end - start) + self.left[end:]

    def remaining(self) -> list[re.Match[str]]:
        return list(re.finditer(r"[^\W_]+", self.left))

    def runs(self, shortest: int) -> Iterator[tuple[int, int]]:
        """Stretches of words that are still there, the longest first."""
        found = self.remaining()
        for length in range(min(MAX_VALUE_WORDS, len(found)), shortest - 1, -1):
            for first, last in zip(found, found[length - 1 :], strict=False):
                if "\0" not in self.left[first.start() : last.end()]:
                    yield first.start(), last.end()

    def between(self, start: int, end: int) -> list[str]:
        return re.findall(r"\w+", self.whole[start:end])


@dataclass(frozen=True, slots=True)
class Value:
    """Words of the question that stand in cells."""

    columns: dict[Column, list[str]]  # with the cells as they are written
    words: str
    start: int
    end: int


def take_values(words: Words, table: Table, shortest: int, whole: bool) -> list[Value]:
    """Words that are all of a cell, or else a part of one."""
    found = []
    for start, end in words.runs(shortest):
        said = folded(words.left[start:end]).split()
        letter = len(said) == len(said[0]) == 1 and said[0] not in "ais" if said else False
        if not said or (
            not letter
            and all(word in STOP_WORDS or (not whole and stems(word) <= NEUTRAL | ROW_NOUNS) for word in said)
        ):
            continue
        if not whole and (STOP_WORDS & {said[0], said[-1]} or all(word.isdigit() or len(word) < 2 for word in said)):
            continue
        phrase = " ".join(said)
        forms = dict.fromkeys(
            [phrase, re.sub("s$", "", phrase), re.sub("es$", "", phrase), re.sub("ies$", "y", phrase)]
        )
        for form in (*forms, f"{phrase}s"):
            if columns := {column: cells for column in table.columns if (cells := _cells(column, form, whole))}:
                found.append(Value(columns, form, start, end))
                words.blank(start, end)
                break
    return found


def _cells(column: Column, phrase: str, whole: bool) -> list[str]:
    if whole or phrase not in column.lines:
        return column.spellings.get(phrase, [])
    return [cell for key, cells in column.spellings.items() if f" {phrase} " in f" {key} " for cell in cells]


def take_headers(words: Words, table: Table) -> list[Mention]:
    """Headers of several words that are given in full, so that "Total Votes" is not taken for a sum."""
    mentions = []
    for start, end in words.runs(2):
        said = folded(words.left[start:end])
        if columns := tuple(
            column for column in table.columns if said in (folded(column.name), folded(column.name) + "s")
        ):
            mentions.append(Mention(columns, start, end))
            words.blank(start, end)
    return mentions


def take_columns(words: Words, table: Table) -> list[Mention]:
    """Each time, the column that accounts for the most words, and of those the one with the fewest others."""
    headers = {column: stems(column.name) for column in table.columns}
    mentions: list[Mention] = []
    while True:
        left = {stem: word for word in reversed(words.remaining()) for stem in stems(word[0])}
        fits = {column: (len(header & left.keys()), header <= left.keys()) for column, header in headers.items()}
        if not (best := max(fits.values()))[0]:
            return mentions
        first = headers[max(fits, key=fits.__getitem__)] & left.keys()
        columns = tuple(column for column, fit in fits.items() if fit == best and first <= headers[column])
        for stem in first:
            words.blank(*left[stem].span())
        last = max(left[stem].span() for stem in first)
        mentions.append(Mention(columns, min(left[stem].start() for stem in first), last[1]))


def value_conditions(words: Words, found: Sequence[Value], mentions: list[Mention]) -> list[tuple[Column, Term]]:
    """Values of one column are alternatives. A column that is named beside its value has been accounted for."""
    chosen: dict[tuple[Column, bool], list[Value]] = {}
    negated, previous_end = False, 0
    for value in sorted(found, key=lambda value: value.start):
        beside = [m for m in mentions if value.columns.keys() & set(m.columns) and distance(words, m, value) <= NEAR]
        named = [column for column in value.columns if any(column in mention.columns for mention in beside)]
        if (columns := named or list(value.columns))[1:]:
            raise Unsure
        mentions[:] = [m for m in mentions if not (m in beside and distance(words, m, value) <= 1)]
        goes_on = negated and set(words.between(previous_end, value.start)) <= {"and", "or", "nor", "the"}
        denial = re.search(
            rf"(?<!\w)({NEGATION})[\s\0-]+(?:\w+[\s\0]+){{0,3}}$", words.left[previous_end : value.start]
        )
        if denial:
            words.blank(previous_end + denial.start(1), previous_end + denial.end(1))
        negated, previous_end = goes_on or bool(denial), value.end
        chosen.setdefault((columns[0], negated), []).append(value)
    return [(column, _one_of(column, found, negated)) for (column, negated), found in chosen.items()]


def _one_of(column: Column, found: list[Value], negated: bool) -> Term:
    cells = list(dict.fromkeys(cell for value in found for cell in value.columns[column]))
    no = "NOT " if negated else ""
    sql = f"{name(column)} {no}IN ({', '.join(map(literal, cells))})"
    if all(value.words in column.spellings for value in found) or len(cells) == len(found):
        said = f"is {no.lower()}{' or '.join(value.columns[column][0] for value in found)}"
    else:
        said = f"{'does not contain' if negated else 'contains'} {' or '.join(f'“{value.words}”' for value in found)}"
    return Term(f"({sql} OR {name(column)} IS NULL)" if negated else sql, f"{column.name} {said}")


def distance(words: Words, one: Mention | Value, other: Mention | Value) -> int:
    return len(words.between(min(one.end, other.end), max(one.start, other.start)))


def number(text: str) -> float:
    found = values.amount({"zero": "0", "one": "1", **NUMBER_WORDS}.get(text, text))
    if found is None:
        raise Unsure
    return found.value


def time_condition(table: Table, mentions: Sequence[Mention], operator: str, text: str) -> Term | None:
    """None where the words are not a time that this table has a column for."""
    if not re.fullmatch(WHEN, text):
        return None
    year = re.search(r"\d{4}", text)
    columns = [c for c in table.columns if c.kind == "date" or (c.is_year and year and year[0] == text)]
    named = [column for column in columns if any(mention.columns == (column,) for mention in mentions)]
    if not (columns := named or columns):
        return None
    if columns[1:]:
        raise Unsure
    column, month = name(columns[0]), re.search(MONTH, text)
    wanted: float | str | date
    if columns[0].is_year:
        part, wanted = column, float(text)
    elif day := values.day(text):
        part, wanted = column, day
    elif re.search(r"\b\d\d?(?:\b|\D)", text):  # a day without its year
        raise Unsure
    elif month and year:
        part, wanted = f"strftime({column}, '%Y-%m')", f"{year[0]}-{MONTHS[month[0]]:02}"
    elif month:
        part, wanted = f"month({column})", float(MONTHS[month[0]])
    elif year and text.startswith("q"):
        part, wanted = f"year({column}) || ' Q' || quarter({column})", f"{year[0]} {text[:2].upper()}"
    else:
        part, wanted = f"year({column})", float(text)
    said = "is in" if operator == "=" and part != column else SAID_OF_TIME[operator]
    return Term(f"{part} {operator} {literal(wanted)}", f"{columns[0].name} {said} {text.title()}")
