"""A spreadsheet's values as a person would write them."""

import re
from collections.abc import Callable
from datetime import date, datetime, time, timedelta
from decimal import ROUND_HALF_UP, Decimal
from functools import cache

DIGITS = 15  # Excel's precision, beyond which 0.1 + 0.2 shows its error
MIN_DECIMALS = 2  # kept even where the format hides them, so that sums come out right
EPOCH = datetime(1899, 12, 30)

_LITERAL = re.compile(r'"[^"]*"|\[[^\]]*\]|[\\_*].')
_CURRENCY = re.compile(r"\[\$([^\]-]+)|(?<!\[)([$€£¥₹₩₽])")


def value_text(value: object) -> str:
    match value:
        case str():
            return value
        case bool():
            return "TRUE" if value else "FALSE"
        case float():
            text = f"{value:.{DIGITS}g}"
            return f"{Decimal(text):f}" if "e-0" in text else text
        case datetime() if value.time() == time():
            return value.date().isoformat()
        case datetime() | time():
            return str(value.replace(microsecond=0)).removesuffix(":00")
        case date():
            return value.isoformat()
        case timedelta():
            minutes, seconds = divmod(round(abs(value.total_seconds())), 60)
            return f"{'-' if value.days < 0 else ''}{minutes // 60}:{minutes % 60:02}:{seconds:02}"
    return str(value)


@cache
def number_writer(code: str) -> Callable[[float], str] | None:
    """How to write a number whose format changes its meaning: a percentage, money, or a code with leading zeros."""
    code = code.partition(";")[0]
    pattern = _LITERAL.sub("", code)
    decimals = len(match[1]) if (match := re.search(r"\.(0+)", pattern)) else 0
    if "%" in pattern:
        return lambda number: f"{_rounded(number * 100, decimals)}%"
    if currency := _CURRENCY.search(code):
        symbol = currency[1] or currency[2]
        return lambda number: f"{'-' if number < 0 else ''}{symbol}{_rounded(abs(number), decimals)}"
    if re.fullmatch("00+", pattern):
        return lambda number: value_text(number).zfill(len(pattern))
    return None


def stored_number(text: str, code: str) -> str:
    """A chart's value, which is stored as text beside its format."""
    if not code or not re.fullmatch(r"-?\d+(\.\d+)?([eE][-+]?\d\d?)?", text):
        return text
    number = float(text)
    if re.search("[dy]", _LITERAL.sub("", code)) and 0 < number < (datetime.max - EPOCH).days:
        return value_text(EPOCH + timedelta(days=number))
    return (number_writer(code) or value_text)(number)


def _rounded(number: float, decimals: int) -> str:
    places = max(decimals, MIN_DECIMALS)
    exact = Decimal(f"{number:.{DIGITS}g}").scaleb(places).to_integral_value(ROUND_HALF_UP).scaleb(-places)
    whole, _, fraction = f"{exact:.{places}f}".partition(".")
    fraction = fraction.rstrip("0").ljust(decimals, "0")
    return f"{whole}.{fraction}" if fraction else whole
