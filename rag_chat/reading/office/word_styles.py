"""What Word keeps apart from a paragraph's text: whether it is a heading, and the number in front of it."""

import re
from collections import defaultdict
from collections.abc import Iterator

from rag_chat.reading.package import Element, Package, attribute, integer

LEVELS = 9  # of headings and of lists; an outline level of 9 means body text
_ROMAN = {"m": 1000, "cm": 900, "d": 500, "cd": 400, "c": 100, "xc": 90, "l": 50, "xl": 40, "x": 10, "ix": 9}
_ROMAN |= {"v": 5, "iv": 4, "i": 1}
_LARGEST_ROMAN = 3999


def setting(element: Element | None, path: str) -> str:
    return "" if element is None else attribute(element.find(path), "val")


def is_on(element: Element | None) -> bool:
    return element is not None and attribute(element, "val") not in ("0", "false", "off")


class Styles:
    """Numbers count up as they are asked for, so paragraphs must come in the document's order."""

    def __init__(self, package: Package, part: str) -> None:
        roots = package.related_xml(part, "styles") + package.related_xml(part, "numbering")

        def index(tag: str, key: str) -> dict[str, Element]:
            return {attribute(element, key): element for root in roots for element in root.iterfind(tag)}

        self._styles = index("{*}style", "styleId")
        self._definitions = index("{*}abstractNum", "abstractNumId")
        self._lists = index("{*}num", "numId")
        self._counts: dict[str, dict[int, int]] = defaultdict(dict)
        self._started: set[tuple[str, int]] = set()

    def heading_level(self, paragraph: Element) -> int:
        for source in self._inheritance(paragraph):
            name = setting(source, "{*}name").lower()
            if name == "title":
                return 1
            if match := re.fullmatch(r"heading ([1-9])", name):
                return int(match[1])
            if (level := setting(source, "{*}pPr/{*}outlineLvl")).isdecimal():
                return int(level) + 1 if int(level) < LEVELS else 0
        return 0

    def number(self, paragraph: Element) -> str:
        """As Word shows it, such as "4.2" or "(b)". A bullet gives nothing."""
        key = self._inherited(paragraph, "{*}pPr/{*}numPr/{*}numId")
        if key not in self._lists:
            return ""
        depth = self._inherited(paragraph, "{*}pPr/{*}numPr/{*}ilvl")
        level = int(depth) if depth.isdecimal() else 0
        # Lists with one definition go on from each other, unless one says where it starts.
        counts = self._counts[setting(self._lists[key], "{*}abstractNumId")]
        restart = self._override(key, level, "{*}startOverride")
        if restart is not None and (key, level) not in self._started:
            counts[level] = integer(restart, "val")
        else:
            counts[level] = counts[level] + 1 if level in counts else self._start(key, level)
        self._started.add((key, level))
        for deeper in range(level + 1, LEVELS):
            counts.pop(deeper, None)
        definition = self._level(key, level)
        if definition is None or setting(definition, "{*}numFmt") == "bullet":
            return ""

        def numeral(match: re.Match[str]) -> str:
            shown = int(match[1]) - 1
            style = "" if is_on(definition.find("{*}isLgl")) else setting(self._level(key, shown), ".//{*}numFmt")
            return _numeral(counts.setdefault(shown, self._start(key, shown)), style)

        return re.sub(r"%([1-9])", numeral, setting(definition, "{*}lvlText"))

    def _start(self, key: str, level: int) -> int:
        definition = self._level(key, level)
        return 1 if definition is None else integer(definition.find("{*}start"), "val", 0)

    def _override(self, key: str, level: int, tag: str) -> Element | None:
        overrides = self._lists[key].iterfind("{*}lvlOverride")
        return next((item.find(tag) for item in overrides if integer(item, "ilvl") == level), None)

    def _level(self, key: str, level: int) -> Element | None:
        if (own := self._override(key, level, "{*}lvl")) is not None:
            return own
        definition = self._definitions.get(setting(self._lists[key], "{*}abstractNumId"))
        if link := setting(definition, "{*}numStyleLink"):
            definition = next((d for d in self._definitions.values() if setting(d, "{*}styleLink") == link), None)
        levels = () if definition is None else definition.iterfind("{*}lvl")
        return next((item for item in levels if integer(item, "ilvl") == level), None)

    def _inherited(self, paragraph: Element, path: str) -> str:
        return next(filter(None, (setting(source, path) for source in self._inheritance(paragraph))), "")

    def _inheritance(self, paragraph: Element) -> Iterator[Element]:
        """The paragraph, its style, and the styles which that is based on."""
        yield paragraph
        seen = set()
        key = setting(paragraph, "{*}pPr/{*}pStyle")
        while key in self._styles and key not in seen:
            seen.add(key)
            yield self._styles[key]
            key = setting(self._styles[key], "{*}basedOn")


def _numeral(count: int, style: str) -> str:
    text = "" if style == "none" else str(count).zfill(2 if style == "decimalZero" else 1)
    if style.endswith("Letter") and 0 < count <= _LARGEST_ROMAN:
        text = chr(ord("a") + (count - 1) % 26) * ((count - 1) // 26 + 1)
    elif style.endswith("Roman") and 0 < count <= _LARGEST_ROMAN:
        text = ""
        for letters, value in _ROMAN.items():
            times, count = divmod(count, value)
            text += letters * times
    return text.upper() if style.startswith("upper") else text
