"""Ties every word of a question to a table, and gives the query that it asks for. It refuses rather than guesses."""

import re
from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import cast

from rag_chat.conversation.tables import vocabulary
from rag_chat.conversation.tables.mentions import (
    COMPARISONS,
    MONTH,
    NEAR,
    NUMBER,
    SAID,
    WHEN,
    Mention,
    Unsure,
    Words,
    distance,
    number,
    take_columns,
    take_headers,
    take_values,
    time_condition,
    value_conditions,
)
from rag_chat.conversation.tables.query import Function, Order, Query, Term, literal, name
from rag_chat.conversation.tables.table import Column, Table
from rag_chat.core.text import NUMBER_WORDS, stems

Likeness = Callable[[str, Sequence[str]], Sequence[float]]  # of a word to each of some names

ALIKE = 0.38  # the cosine at which "country" may stand for "Nation", and "contestant" for "Candidate"
MAX_ASSUMED = 1
LONG_CELL = 40  # characters
PERIODS = {"year": "year({})", "month": "strftime({}, '%Y-%m')", "quarter": "year({0}) || ' Q' || quarter({0})"}

_COUNT = rf"\d\d?|{'|'.join(NUMBER_WORDS)}"
_OF_TIME = re.compile(r"in|on|during|for|after|before|since|until|prior")
_BY, _PER = r"\b(?:by|each|every) $", r"\b(?:by|each|every|per) $"  # "per order" asks for no groups
_ASKING = r"\b(?:which|what|whose|how many|number of|most|fewest|least|list|show|name|top \w+|the only|first|last)\b"
_BEFORE_A_STATE = re.compile(r"(?:\b(?:is|are|was|were|been|got|get|the|an?|many|of|for|from|in|by)|n['’]t|not) $")
_ASKS_FOR = rf"{_ASKING}(?: (?:is|was|are|were|the|all|of|name|different|total))* $"


def parse(question: str, table: Table, likeness: Likeness) -> Query:
    return _Parser(question, table, likeness).query()


class _Parser:
    def __init__(self, question: str, table: Table, likeness: Likeness) -> None:
        self.table, self.likeness, self.words = table, likeness, Words(question)
        self.conditions: list[Term] = []
        self.compared: list[Column] = []
        self.filtered: list[Column] = []
        self.figure_ends: list[int] = []  # a noun after "gold" or "final" is what the column counts
        self.mentions: list[Mention] = []
        self.counts_rows = False  # the question has a noun for the rows themselves
        self.assumed: list[str] = []

    def query(self) -> Query:
        words, table = self.words, self.table
        words.take(vocabulary.CONTAINER)
        list(words.take_all(vocabulary.FILLER))
        found = take_values(words, table, 2, whole=True)
        self.mentions += take_headers(words, table)
        limit = self._limit()
        comparisons = list(self._comparisons())
        functions = {kind for kind, cue in vocabulary.FUNCTIONS.items() if self._cue(cue)}
        orders = [kind for kind, cue in vocabulary.ORDERS.items() if self._cue(cue)]
        self.mentions += take_columns(words, table)
        self.figure_ends = [mention.end for mention in self.mentions if mention.columns[0].is_quantity]
        found += take_values(words, table, 1, whole=True)
        comparisons += [("=", bare[0], *bare.span()) for bare in words.take_all(rf"(?:{MONTH}) \d{{4}}|{NUMBER}")]
        found += take_values(words, table, 1, whole=False)
        for column, condition in value_conditions(words, found, self.mentions):
            self.filtered.append(column)
            self.conditions.append(condition)
        for comparison in comparisons:
            self._compare(*comparison)
        period = self._period()
        self._account_for_the_rest(bool(functions - {"count", "distinct", "share"} or orders))
        if orders[1:]:
            raise Unsure
        query = Query(tuple(self.conditions), order=cast(Order, orders[0]) if orders else None, limit=limit)
        # One stated assumption beside something that was understood. More would be a guess.
        if self.assumed[MAX_ASSUMED:] or (self.assumed and not (self.conditions or orders)):
            raise Unsure
        return self._assemble(replace(query, assumed=tuple(self.assumed)), functions, period)

    # Taking the question apart

    def _cue(self, pattern: str) -> bool:
        """A word that is also a header, such as "Total", is left for its column."""
        headers = [stems(column.name) for column in self.table.columns]
        cues = list(re.finditer(rf"(?<!\w)(?:{pattern})(?!\w)", self.words.left))
        cues = [cue for cue in cues if " " in cue[0] or not stems(cue[0]) or stems(cue[0]) not in headers]
        for cue in cues:
            self.words.blank(*cue.span())
        return bool(cues)

    def _limit(self) -> int:
        after = rf"(?:(?<=top )|(?<=bottom )|(?<=first )|(?<=last ))(?:{_COUNT})(?! (?:year|month|week|day)s)"
        before = rf"(?:(?<=the )|(?<=which ))(?:{_COUNT})(?=.* (?:{vocabulary.SUPERLATIVE})\b)"
        found = self.words.take(f"{after}|{before}")
        return int(number(found[0])) if found else 1

    def _comparisons(self) -> list[tuple[str, str, int, int]]:
        words, value = self.words, f"{WHEN}|{NUMBER}"
        value = rf"(?:{value})(?![\d,.:]\d)"
        places = words.take_all(rf"({'|'.join(vocabulary.PLACES)})(?= (?:place|position))")
        found = [("=", str(vocabulary.PLACES.index(m[1]) + 1), *m.span()) for m in places]
        for span in words.take_all(rf"(?:between|from) ({value}) (?:and|to) ({value})"):
            found += [(">=", span[1], *span.span()), ("<=", span[2], *span.span())]
        for operator, cue in ((">=", "more|above|over|later|higher"), ("<=", "less|fewer|below|under|earlier|lower")):
            found += [(operator, m[1], *m.span()) for m in words.take_all(rf"({value}) or (?:{cue})")]
        for operator, cue in COMPARISONS.items():
            found += [(operator, m[1], *m.span()) for m in words.take_all(rf"(?:{cue}) ({value})")]
        if any(column.kind == "date" for column in self.table.columns):
            found += [("=", m[1], *m.span()) for m in words.take_all(rf"(?:in|on|during|for) ({WHEN})")]
        return found

    def _compare(self, operator: str, text: str, start: int, end: int) -> None:
        here = Mention((), start, end)
        numeric = [m for m in self.mentions if all(column.kind == "number" for column in m.columns)]
        near = min(numeric, key=lambda m: (distance(self.words, m, here), m.start < start), default=None)
        reach = 1 if operator == "=" else NEAR
        near = near if near and distance(self.words, near, here) <= reach else None
        is_beside = near is not None and not distance(self.words, near, here) and not near.column.is_year
        is_beside = is_beside and not _OF_TIME.match(self.words.whole, start) and not text[0].isalpha()
        if not is_beside and (when := time_condition(self.table, self.mentions, operator, text)):
            self.conditions.append(when)
            self.mentions = [m for m in self.mentions if m.columns[0].is_quantity or distance(self.words, m, here)]
            return
        if operator == "=" and not is_beside and stems(text) and stems(text) <= stems(self.table.subject):
            return
        if near and not near.column.is_quantity and operator != "=" and self._implied(text):
            near = None  # "orders over $50" compares their amounts, not their numbers
        again = self.compared[-1] if self.compared and operator == "<=" else None
        column = near.column if near else self._implied(text) or again if operator != "=" else self._holder(text)
        if column is None or column.units[1:]:
            raise Unsure
        self.mentions = [mention for mention in self.mentions if mention is not near]
        self.compared.append(column)
        condition = f"{name(column)} {operator} {literal(number(text))}"
        self.conditions.append(Term(condition, f"{column.name} {SAID[operator]} {text}"))

    def _holder(self, text: str) -> Column | None:
        """The one column of identifiers that has this number."""
        holders = [c for c in self.table.columns if not c.is_quantity and number(text) in c.values]
        return holders[0] if len(holders) == 1 else None

    def _implied(self, text: str = "") -> Column | None:
        """The column of figures that the question means without naming it."""
        quantities = [column for column in self.table.columns if column.is_quantity]
        asked = stems(self.words.whole)
        meant = set().union(*(header for said, header in vocabulary.SYNONYMS if said & asked))
        in_unit = [column for column in quantities if column.units and column.units[0] in (text[:1], text[-1:])]
        fitting = in_unit or [column for column in quantities if stems(column.name) & meant]
        return fitting[0] if len(fitting) == 1 else None

    def _period(self) -> tuple[Term, int] | None:
        dates = [column for column in self.table.columns if column.kind == "date"]
        if len(dates) == 1 and (found := self.words.take(rf"({'|'.join(PERIODS)})(?:s|ly)?")):
            return Term(PERIODS[found[1]].format(name(dates[0])), found[1]), found.start()
        return None

    def _account_for_the_rest(self, wants_figure: bool) -> None:
        has_figure = any(m.columns[0].is_quantity for m in self.mentions)
        implied = None if has_figure else self._implied()
        harmless = vocabulary.NEUTRAL | stems(self.table.subject)
        if has_figure or implied or self.compared:
            harmless |= vocabulary.OF_FIGURES
        for word in self.words.remaining():
            if not (stem := stems(word[0])):
                continue
            if implied and any(stem <= said and stems(implied.name) & header for said, header in vocabulary.SYNONYMS):
                self.mentions.append(Mention((implied,), *word.span()))
            elif stem <= vocabulary.ROW_NOUNS or (stem <= harmless and word[0].endswith("s")):
                self.counts_rows = True
            elif stem <= harmless or self._is_unit(word):
                continue
            elif asking := re.search(_ASKS_FOR, self.words.whole[: word.start()]):
                self._name_of_things(word, counted=bool(re.search("how many|number of|most|least|fewest", asking[0])))
            elif self._only_links(word):
                self.assumed.append(f"The table says nothing of “{word[0]}”, so that was not taken into account.")
            else:
                raise Unsure
        if implied and wants_figure and not any(m.columns == (implied,) for m in self.mentions):
            self.mentions.append(Mention((implied,), len(self.words.whole), len(self.words.whole)))

    def _is_unit(self, word: re.Match[str]) -> bool:
        """As "medals" is in "silver medals", and in "how many medals" where there is a column of totals."""
        if word.start() - 1 in self.figure_ends and not word[0].endswith(("ed", "ing", "ly")):
            return word[0].endswith("s") or bool(self.compared)
        totals = [c for c in self.table.columns if c.is_quantity and c.name.lower() == "total"]
        counted = re.search(
            r"\b(?:how many|number of|most|fewest|least)(?: total)? $", self.words.whole[: word.start()]
        )
        others = self.compared or any(m.columns[0].is_quantity and m.columns[0] not in totals for m in self.mentions)
        if totals and counted and not others and (self.filtered or counted[0][0] in "mfl"):
            self.mentions.append(Mention((totals[0],), *word.span()))
            return True
        return False

    def _name_of_things(self, word: re.Match[str], counted: bool) -> None:
        """What is asked for, under another name than its column's, or else a name for the rows."""
        following = re.match(r" (\w+)", self.words.whole[word.end() :])
        if any(not self.words.between(word.end(), m.start) and m.start >= word.end() for m in self.mentions):
            raise Unsure  # it qualifies the next word, as in "disputed invoices"
        columns = [column for column in self.table.columns if not column.is_quantity]
        scores = self.likeness(word[0], [column.name for column in columns])
        if max(scores, default=0) >= ALIKE:
            self.mentions.append(Mention((columns[list(scores).index(max(scores))],), *word.span()))
        elif word[0].endswith("ed") or (following and stems(following[1]) & vocabulary.ROW_NOUNS):
            raise Unsure
        elif counted and word[0].endswith(("s", "men")):
            self.counts_rows = True
            self.assumed.append(f"The table does not have the word “{word[0]}”, so I took that to mean its rows.")
        elif counted:
            raise Unsure
        else:
            self.mentions.append(Mention((self.table.label,), *word.span()))
            self.assumed.append(f"I took “{word[0]}” to mean the column {self.table.label.name}.")

    def _only_links(self, word: re.Match[str]) -> bool:
        """A verb that leads on to something that was understood: "arrived in May", but not "were refunded in May"."""
        before, after = self.words.whole[: word.start()], self.words.left[word.end() :]
        is_verb = word[0].endswith("ed") or re.search(r"\b(?:who|that|to|did|does|do)(?: [\w-]+){0,3} $", before)
        describes = _BEFORE_A_STATE.search(before)
        return bool(is_verb and not describes and re.match(r"(?: (?:in|on|at|with|for|from|to|as|an?|the))* \0", after))

    # Putting the query together

    def _assemble(self, query: Query, functions: set[str], period: tuple[Term, int] | None) -> Query:
        whole = self.words.whole
        mentions = sorted(self.mentions, key=lambda mention: mention.start)
        figures = list(dict.fromkeys(m.column for m in mentions if m.columns[0].is_quantity))
        things = [m for m in mentions if not m.columns[0].is_quantity]
        # "Orders" may name the rows as well as the column of their numbers.
        kinds = [m for m in things if len(m.column.distinct) < len(self.table.rows)]
        grouped = (m for m in things if re.search(_PER if m in kinds else _BY, whole[: m.start]))
        group = next((_term(m.column) for m in grouped), None)
        if period and (
            query.order or re.search(_PER, whole[: period[1]]) or re.search("(?:year|month|quarter)ly", whole)
        ):
            group = period[0]
        elif period:
            raise Unsure
        if "total" in whole and not functions and not query.order:
            functions = {"sum"}
        if query.order in ("first", "last", "after", "before"):
            return self._by_position(query, functions, [m.column for m in mentions])
        if query.order and len(figures) == 2 and not things and not functions:
            return replace(query, shown=figures[0], measure=_usable(figures[1]))  # "the rank with the most points"
        if figures[1:]:
            raise Unsure
        measure = _usable(figures[0]) if figures else None
        if query.order:
            return self._ranking(replace(query, measure=measure, group=group), functions, things)
        others = [m.column for m in kinds if _term(m.column) != group]
        query = replace(query, measure=measure, group=group)
        if "count" in functions and measure and things and things[0] is mentions[0] and not self.filtered:
            # "How many countries won gold" counts them, and does not add up their medals.
            some = Term(f"{name(measure)} > 0", f"{measure.name} is above 0")
            query = replace(query, conditions=(*query.conditions, some), measure=None)
        if self.counts_rows:
            others = [column for column in others if column not in self.filtered]
        if functions or group or (measure and whole.startswith("how much")):
            return self._figure(query, functions or {"sum" if measure else "count"}, others)
        shown = [m.column for m in mentions] or self._asked_by_pronoun()
        if (
            not (query.conditions or re.search(r"\b(?:all|every)\b", whole))
            or not shown
            or len({*others, *figures}) > 1
        ):
            raise Unsure
        return replace(query, shown=[*figures, *others, *shown][0], measure=None)

    def _figure(self, query: Query, functions: set[str], others: list[Column]) -> Query:
        function = next(kind for kind in vocabulary.FUNCTIONS if kind in functions)
        if function in ("count", "distinct", "share") and not query.measure:
            if others[1:] or (function == "share" and (not query.conditions or query.group or others)):
                raise Unsure
            if others:
                return replace(query, function="distinct", measure=others[0])
            return replace(query, function="share" if function == "share" else "count")
        if not query.measure or function in ("share", "distinct") or (others and "per " in self.words.whole):
            raise Unsure
        if function == "count" and re.search(r"how many \w+s\b", self.words.whole) and others:
            raise Unsure  # "how many countries won gold" counts, and does not add up
        return replace(query, function=cast(Function, "sum" if function == "count" else function))

    def _ranking(self, query: Query, functions: set[str], things: list[Mention]) -> Query:
        measure = query.measure
        asked = things[0].column if things else next(iter(self._asked_by_pronoun()), None)
        if asked and sum(map(len, asked.cells)) > LONG_CELL * len(asked.cells):  # it describes rows, and names none
            asked = self.table.label
        repeats = asked is not None and len(asked.distinct) < sum(value is not None for value in asked.values)
        group = query.group or (_term(asked) if asked and repeats else None)
        if functions - {"sum", "avg", "median", "count"}:
            raise Unsure
        if measure is None:
            counted = self.counts_rows or things[1:] or (query.group and things) or "count" in functions
            if not group or not (counted or re.search("common|frequent|popular|often|most\\W*$", self.words.whole)):
                raise Unsure
            return replace(query, function="count", group=group)
        average = next((kind for kind in ("avg", "median") if kind in functions), None)
        additive = not stems(measure.name) & vocabulary.NOT_ADDITIVE and measure.units != ["%"]
        if group and (average or "sum" in functions or additive):
            return replace(query, function=cast(Function, average or "sum"), group=group)
        if query.group:
            raise Unsure
        return replace(query, shown=asked or self.table.label)

    def _by_position(self, query: Query, functions: set[str], columns: list[Column]) -> Query:
        relative = query.order in ("after", "before")
        shown = columns or (self.filtered if relative else []) or self._asked_by_pronoun()
        if functions - {"count"} or not shown or (relative and not query.conditions):
            raise Unsure
        figure = next((column for column in shown if column.is_quantity), None)
        if functions and not figure:
            raise Unsure
        times = [column for column in self.table.columns if column.kind == "date" or column.is_year]
        by_time = times and not relative and not re.search(r"\b(?:list|listed|chart|table|row)\b", self.words.whole)
        return replace(query, shown=figure if functions else shown[0], measure=times[0] if by_time else None)

    def _asked_by_pronoun(self) -> list[Column]:
        if self.words.whole.startswith("when"):
            return [column for column in self.table.columns if column.kind == "date" or column.is_year][:1]
        return [self.table.label] if re.match(r"who|which|list|show", self.words.whole) else []


def _term(column: Column) -> Term:
    return Term(name(column), column.name)


def _usable(measure: Column) -> Column:
    if measure.units[1:]:  # dollars and euros cannot be added or ranked
        raise Unsure
    return measure
