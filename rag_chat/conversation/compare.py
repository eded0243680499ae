"""Compares the figures of earlier answers, in code."""

import re
from collections.abc import Sequence
from typing import Literal

_FIGURE = re.compile(
    r"([^\d-]*)(-?\d+(?:,\d{2,3})*(?:\.\d+)?)\s*(thousand|million|billion|trillion)?(\D*)", re.IGNORECASE
)
_SCALES = {"": 1, "thousand": 1e3, "million": 1e6, "billion": 1e9, "trillion": 1e12}
_HEDGES = re.compile(r"\b(?:about|around|nearly|approximately|roughly|within)\b|~|s\b")


def extreme(answers: Sequence[str], direction: Literal["larger", "smaller"]) -> list[int] | None:
    """The places of the largest or smallest answers. None unless each is one figure, and all have the same unit."""
    values, units = [], set()
    for answer in answers:
        if not (figure := _FIGURE.fullmatch(answer.strip())):
            return None
        before, number, scale, after = figure.groups("")
        values.append(float(number.replace(",", "")) * _SCALES[scale.lower()])
        units.add("".join(_HEDGES.sub("", f"{before} {after}".lower()).split()))
    if len(units) != 1:
        return None
    best = max(values) if direction == "larger" else min(values)
    return [place for place, value in enumerate(values) if value == best]
