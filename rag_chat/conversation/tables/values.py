"""Numbers, units and dates as people write them in a column."""

import re
from collections import Counter
from collections.abc import Callable, Sequence
from contextlib import suppress
from datetime import date, datetime
from typing import NamedTuple, TypeVar

T = TypeVar("T")

MOSTLY = 0.7  # of a column's values. The others are left out of calculations, and the answer says so
SAMPLE = 200
SCALES = {"k": 1e3, "thousand": 1e3, "mn": 1e6, "million": 1e6, "bn": 1e9, "billion": 1e9, "trillion": 1e12}
MEASURES = (  # units that can be changed into one another
    {"mg": 1e-3, "g": 1.0, "kg": 1e3, "t": 1e6, "oz": 28.349523125, "lb": 453.59237},
    {"mm": 1e-3, "cm": 1e-2, "m": 1.0, "km": 1e3, "ft": 0.3048, "mi": 1609.344, "mile": 1609.344},
    {"ml": 1e-3, "cl": 1e-2, "l": 1.0, "litre": 1.0, "liter": 1.0},
    {"s": 1.0, "sec": 1.0, "second": 1.0, "min": 60.0, "minute": 60.0, "h": 3600.0, "hr": 3600.0, "hour": 3600.0},
    {"day": 1.0, "week": 7.0},
)
CURRENCIES = "$€£¥₹"
CLOCK = "seconds"  # the unit of "1:46.50"
BLANK = frozenset(("", "-", "–", "—", "?", "n/a", "na", "none", "null", "tbd", "tba", "#n/a"))

_AMOUNT = re.compile(
    rf"(?P<before>[-−–+(]?\s?(?P<currency>[{CURRENCIES}]|(?:USD|EUR|GBP|CHF|JPY|INR|CAD|AUD)\s?)?\s?[-−(]?)"
    r"(?P<digits>\d{1,3}(?:[,'’\s]\d{2,3})*[,'’\s]\d{3}(?:\.\d+)?|\d*\.?\d+)(?:st|nd|rd|th|\.)?\)?"
    rf"\s?(?P<scale>(?i:{'|'.join(SCALES)})\b)?\s?(?P<unit>[%{CURRENCIES}]|[^\W\d]{{1,12}}[²³]?)?\)?"
    r"(?:\s?(?:\(.*\)|\[.*\]|[*†‡]+))?"
)
_CLOCK = re.compile(r"(?:(\d+):)?(\d+):(\d\d(?:\.\d+)?)(?: \D*)?")
_DECIMAL_COMMA = re.compile(r"\d,(?:\d{1,2}|\d{4,})(?![\d,])|\d\.\d{3}[.,]\d")
_SWAPPED = str.maketrans(",.", ".,")
_TIME = re.compile(r"[T ,]+\d{1,2}:\d\d.*|(?<=\d)(?:st|nd|rd|th)\b|,")
_WITH_MONTH_NAMES = ("%Y-%m-%d", "%Y/%m/%d", "%d %B %Y", "%d %b %Y", "%B %d %Y", "%b %d %Y", "%d-%b-%Y", "%d-%b-%y")
_DAY_FIRST = ("%d/%m/%Y", "%d.%m.%Y", "%d-%m-%Y", "%d/%m/%y", "%d.%m.%y")
_MONTH_FIRST = ("%m/%d/%Y", "%m-%d-%Y", "%m/%d/%y")


class Amount(NamedTuple):
    value: float
    unit: str


def amount(text: str) -> Amount | None:
    if clock := _CLOCK.fullmatch(text):
        hours, minutes, seconds = map(float, clock.groups("0"))
        return Amount(3600 * hours + 60 * minutes + seconds, CLOCK)
    if not (found := _AMOUNT.fullmatch(text)):
        return None
    value = float(re.sub(r"[^\d.]", "", found["digits"])) * SCALES.get((found["scale"] or "").lower(), 1)
    unit, currency = found["unit"] or "", (found["currency"] or "").strip()
    if currency and unit.lower() in ("m", "b"):
        value *= 1e6 if unit.lower() == "m" else 1e9
    elif len(unit) > 2 and not unit.isupper():
        unit = unit.lower().removesuffix("s")
    negative = any(mark in found["before"] for mark in "-−–(")  # accounts put a loss in brackets
    return Amount(-value if negative else value, currency or unit)


def amounts(cells: Sequence[str]) -> tuple[list[float | None], list[str]] | None:
    """A column's numbers and its units, the usual one first. There are several when they cannot be converted."""
    distinct = _distinct(cells)
    commas = any(map(_DECIMAL_COMMA.search, distinct[:SAMPLE]))
    read = _read_all(distinct, lambda text: amount(text.translate(_SWAPPED) if commas else text))
    if read is None:
        return None
    units = [unit for unit, _ in Counter(found.unit for found in read.values() if found.unit).most_common()]
    sizes = next((sizes for sizes in MEASURES if units[1:] and sizes.keys() >= set(units)), None)
    values = {
        text: value * sizes[unit] / sizes[units[0]] if sizes and unit else value for text, (value, unit) in read.items()
    }
    return list(map(values.get, cells)), units[:1] if sizes else units


def day(text: str, formats: Sequence[str] = _WITH_MONTH_NAMES) -> date | None:
    plain = _TIME.sub("", text)
    for form in formats:
        with suppress(ValueError):
            return datetime.strptime(plain, form).date()
    return None


def days(cells: Sequence[str]) -> list[date | None] | None:
    """A column's dates. None also when nothing in it tells whether 03/04 is in March or in April."""
    plain = {text: _TIME.sub("", text) for text in _distinct(cells)}
    distinct = list(dict.fromkeys(plain.values()))
    day_first = _read_all(distinct, lambda text: day(text, _DAY_FIRST + _WITH_MONTH_NAMES)) or {}
    month_first = _read_all(distinct, lambda text: day(text, _MONTH_FIRST + _WITH_MONTH_NAMES)) or {}
    if len(day_first) == len(month_first) and (not day_first or day_first != month_first):
        return None
    read = max(day_first, month_first, key=len)
    return [read.get(plain.get(text, "")) for text in cells]


def written(value: float, unit: str = "") -> str:
    digits = f"{abs(value):,.2f}" if abs(value) >= 1 or not value else f"{abs(value):.3g}"
    sign = "-" if value < 0 else ""
    if unit and unit in CURRENCIES:
        return f"{sign}{unit}{digits.removesuffix('.00')}"
    digits = digits.rstrip("0").rstrip(".") if "." in digits and "e" not in digits else digits
    return f"{sign}{digits}{'' if unit in ('', '%') else ' '}{unit}"


def _distinct(cells: Sequence[str]) -> list[str]:
    return [text for text in dict.fromkeys(cells) if text.lower() not in BLANK]


def _read_all(texts: list[str], read: Callable[[str], T | None]) -> dict[str, T] | None:
    """None unless most can be read. A sample is tried first, so that a long column of words costs little."""
    sample = texts[:: max(1, len(texts) // SAMPLE)]
    if not sample or sum(read(text) is not None for text in sample) < MOSTLY * len(sample):
        return None
    return {text: value for text in texts if (value := read(text)) is not None}
