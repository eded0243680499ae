"""What could not be read, in sentences for the user."""

from collections import defaultdict
from enum import Enum

from rag_chat.core.errors import UnreadableFileError


class Gap(Enum):
    DAMAGED = "Nothing was read from {}: the file is damaged there. Download or export it again."
    NO_TEXT = "No text was found on {}, only pictures or drawings."
    ILLEGIBLE = "Some or all of the text on {} could not be read. It may be blurred, or in a script that OCR lacks."
    PICTURES_LEFT = "The text on {} was read, but not the text inside pictures there, as the file has so many."


class Gaps:
    def __init__(self) -> None:
        self._pages: dict[Gap, list[list[int]]] = defaultdict(list)

    def add(self, gap: Gap, page: int) -> None:
        """Pages come in order, and are kept as ranges."""
        ranges = self._pages[gap]
        if ranges and page - ranges[-1][-1] <= 1:
            ranges[-1][1:] = [page] if page != ranges[-1][0] else []
        else:
            ranges.append([page])

    def notes(self, anything_read: bool) -> tuple[str, ...]:
        """With nothing read, the notes are the reason for refusing the file."""
        notes = []
        for gap, ranges in self._pages.items():
            noun = "pages" if sum(map(len, ranges)) > 1 else "page"
            notes.append(gap.value.format(f"{noun} {', '.join('–'.join(map(str, ends)) for ends in ranges)}"))
        if notes and not anything_read:
            raise UnreadableFileError(" ".join(notes))
        return tuple(notes)
