"""What is printed on a page, whether it came from a text layer or from OCR, and the geometry that goes with it."""

import cmath
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from statistics import median
from typing import NamedTuple

ROUGH_SIZE = 0.35  # the share by which OCR may miss a font's size
REACH = 0.55  # font sizes from the middle of a run to its top and bottom


class Rect(NamedTuple):
    left: float
    top: float
    right: float
    bottom: float

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def height(self) -> float:
        return self.bottom - self.top

    def holds(self, other: "Rect | Run") -> bool:
        """Whether the other's centre is inside."""
        x, y = (other.left + other.right) / 2, (other.top + other.bottom) / 2
        return self.left <= x <= self.right and self.top <= y <= self.bottom


class Run(NamedTuple):
    """Words on one line with no wide gap between them: a line of prose, or of a table cell."""

    text: str
    left: float
    top: float
    right: float
    bottom: float
    size: float
    bold: bool = False
    order: int = 0  # its place in the file, which is usually the order that the author wrote in
    sideways: bool = False  # turned against the rest of the page
    drawn: bool = False  # read by OCR, so that its size is rough and its weight unknown

    @property
    def width(self) -> float:
        return self.right - self.left

    @property
    def area(self) -> Rect:
        return Rect(self.left, self.top, self.right, self.bottom)

    @property
    def middle(self) -> float:
        return (self.top + self.bottom) / 2


Line = list[Run]


@dataclass(slots=True)
class Page:
    """Positions are in points from the top left, with the page turned so that its text is upright."""

    number: int
    width: float
    height: float
    turns: int  # clockwise quarter turns from here to the page as displayed
    runs: list[Run]
    rules: list[Rect] = field(default_factory=list)
    bands: list[Rect] = field(default_factory=list)  # the tops and bottoms of shaded areas
    pictures: list[Rect] = field(default_factory=list)
    unmapped: list[Rect] = field(default_factory=list)  # text whose font does not say which letters it draws
    heads: list[Run] = field(default_factory=list)  # running heads, which stand outside the layout, before it
    remarks: list[Run] = field(default_factory=list)  # running feet, comments and form values, which come after
    skew: float = 0  # radians by which a crooked scan was straightened

    def rotated(self, x: float, y: float, angle: float) -> tuple[float, float]:
        centre = complex(self.width, self.height) / 2
        point = centre + (complex(x, y) - centre) * cmath.rect(1, angle)
        return point.real, point.imag

    def displayed(self, area: Rect | Run) -> Rect:
        """The area in fractions of the displayed page."""
        if self.skew:
            corners = [(x, y) for x in (area.left, area.right) for y in (area.top, area.bottom)]
            area = around([Rect(*self.rotated(x, y, self.skew) * 2) for x, y in corners])
        left, right = max(area.left / self.width, 0), min(area.right / self.width, 1)
        top, bottom = max(area.top / self.height, 0), min(area.bottom / self.height, 1)
        return turn(Rect(left, top, right, bottom), self.turns, 1, 1)


def turn(area: Rect, turns: int, width: float, height: float) -> Rect:
    """Where the area lands when its page of this size is given clockwise quarter turns."""
    for _ in range(turns % 4):
        area = Rect(height - area.bottom, area.left, height - area.top, area.right)
        width, height = height, width
    return area


def turned_size(turns: int, width: float, height: float) -> tuple[float, float]:
    return (height, width) if turns % 2 else (width, height)


def around(areas: Sequence[Rect | Run]) -> Rect:
    return Rect(
        min(area.left for area in areas),
        min(area.top for area in areas),
        max(area.right for area in areas),
        max(area.bottom for area in areas),
    )


def as_drawn(runs: Sequence[Run]) -> list[Run]:
    """Runs from OCR. Lines of one font measure differently with their ascenders, which would split paragraphs."""
    usual = round(median(run.size for run in runs), 1) if runs else 0
    return [
        run._replace(size=usual, top=run.middle - usual * REACH, bottom=run.middle + usual * REACH, drawn=True)
        if abs(run.size - usual) < ROUGH_SIZE * usual and not run.sideways
        else run._replace(drawn=True)
        for run in runs
    ]


def into_lines(runs: Iterable[Run]) -> list[Line]:
    """Runs grouped by height on the page, from the top, and each line from the left."""
    lines: list[Line] = []
    level = 0.0
    for run in sorted(runs, key=lambda run: run.top + run.bottom):
        middle = run.middle
        if lines and middle - level < max(run.size, lines[-1][0].size) / 2:
            lines[-1].append(run)
        else:
            lines.append([run])
            level = middle
    for line in lines:
        line.sort(key=lambda run: run.left)
    return lines
