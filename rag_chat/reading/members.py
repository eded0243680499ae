"""Files inside a file: the members of an archive and the attachments of a message."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass, replace
from typing import NamedTuple

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import RagChatError, UnreadableFileError
from rag_chat.reading import formats
from rag_chat.reading.limits import MAX_EXPANDED_BYTES, MAX_MEMBERS, MAX_NESTING, size_text

MAX_NOTES = 20  # a folder of photographs would otherwise give hundreds


class Member(NamedTuple):
    name: str
    size: int
    load: Callable[[], bytes]


@dataclass
class _Used:
    """Counted over all the levels of one file, so that nesting does not multiply the limits."""

    depth: int = 0
    members: int = 0
    size: int = 0


_used: ContextVar[_Used | None] = ContextVar("used", default=None)


def read_members(file: File, members: Sequence[Member], label: str = "") -> Reading:
    """Each member under a heading with its name. One that cannot be read becomes a note."""
    blocks: list[Block] = []
    notes: list[str] = []
    with _counted(members):
        for index, member in enumerate(members):
            file.report(index, len(members))
            place = f"{label} {member.name}".strip()
            try:
                reading = _read(file, member, index, len(members))
            except UnreadableFileError as error:
                notes.append(f"{member.name} was not read. {error}")
                continue
            blocks.append(Block(member.name, "heading", 1, place=place))
            blocks += (_moved(block, place) for block in reading.blocks)
            notes += (f"{member.name}: {note}" for note in reading.notes)
    if len(notes) > MAX_NOTES:
        notes[MAX_NOTES:] = [f"There were {len(notes) - MAX_NOTES:,} more such problems."]
    return Reading(tuple(blocks), notes=tuple(notes))


def _read(file: File, member: Member, index: int, count: int) -> Reading:
    formats.check_file(member.name, member.size)
    inner = File(member.name, member.load(), file.password, lambda done, total: file.report(index, count))
    try:
        return formats.read(inner)
    except (RagChatError, MemoryError):
        raise
    except Exception as error:  # a parser that fails on one member must not cost the others
        raise UnreadableFileError(f"It seems to be damaged ({type(error).__name__}).") from error


def _moved(block: Block, place: str) -> Block:
    # Boxes are drawn on a page of the stored file, and this page is not one.
    place = f"{place}, {block.place}" if block.place else place
    return replace(block, place=place, level=block.level and block.level + 1, boxes=())


@contextmanager
def _counted(members: Sequence[Member]) -> Iterator[None]:
    used = _used.get() or _Used()
    count, size = used.members + len(members), used.size + sum(member.size for member in members)
    if members and used.depth >= MAX_NESTING:
        raise UnreadableFileError(f"Its files are nested more than {MAX_NESTING} deep. Unpack it, and add the files.")
    if count > MAX_MEMBERS or size > MAX_EXPANDED_BYTES:
        raise UnreadableFileError(
            f"It unpacks to more than the limit of {MAX_MEMBERS:,} files or {size_text(MAX_EXPANDED_BYTES)}."
            " Unpack it, and add the folder."
        )
    used.depth, used.members, used.size = used.depth + 1, count, size
    token = _used.set(used)
    try:
        yield
    finally:
        used.depth -= 1
        _used.reset(token)
