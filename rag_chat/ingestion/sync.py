"""Brings a collection in line with a folder."""

import os
from collections import defaultdict
from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_chat.core.errors import NotFoundError
from rag_chat.ingestion.intake import Intake, as_text, is_readable_kind, origin_of, stamp, walk
from rag_chat.storage.documents import DocumentStore, Origin
from rag_chat.storage.originals import content_hash

# The ids of deleted files by size and suffix, then by content. The suffix counts because it chooses the reader.
Lost = dict[tuple[int, str], dict[str | None, list[str]]]


@dataclass
class Changes:
    job_ids: list[int] = field(default_factory=list)  # of files that are new or changed
    renamed: list[str] = field(default_factory=list)
    removed: list[str] = field(default_factory=list)


def sync(root: Path, store: DocumentStore, intake: Intake, attempts: set[tuple[str, str]]) -> Changes:
    present: dict[str | None, tuple[Path, Origin]] = {}
    for path in filter(is_readable_kind, walk(root)):
        with suppress(OSError):  # deleted since it was listed
            origin = replace(origin_of(path), stamp=stamp(path))
            present[origin.path] = path, origin
    inside = os.path.join(as_text(str(root)), "")  # noqa: PTH118 - with the separator at its end
    known = {
        id_: origin
        for id_, origin in store.origins().items()
        if origin.stamp and (origin.path or "").startswith(inside)
    }
    if not present and (known or not root.is_dir()):
        # An unplugged drive leaves a missing or empty folder behind.
        raise NotFoundError(f"{root} is missing or empty, so nothing was changed. If it is on a drive, connect it.")

    stamps = {origin.path: origin.stamp for origin in known.values()}
    # A drive can come back under another device number, which the files that are still there reveal.
    devices = {_device(stamps[path]): _device(now.stamp) for path, (_, now) in present.items() if path in stamps}
    # Where the file system ignores letter case, a file's old spelling still opens after a rename.
    new_spellings = {path.casefold() for path in present if path and path not in stamps}
    gone = {
        id_: origin
        for id_, origin in known.items()
        if origin.path not in present
        and ((origin.path or "").casefold() in new_spellings or _was_deleted(origin, devices))
    }
    lost: Lost = defaultdict(lambda: defaultdict(list))
    for id_, origin in gone.items():
        lost[origin.size, Path(origin.name).suffix.lower()][origin.content_hash].append(id_)

    changes = Changes()
    for path, origin in present.values():
        if stamps.get(origin.path) == origin.stamp or (origin.path, origin.stamp) in attempts:
            continue
        if origin.path not in stamps and (moved := _take_same_content(path, lost)):
            store.move(moved, origin)
            del gone[moved]
            changes.renamed.append(origin.name)
        else:
            changes.job_ids.append(intake.file(path))
    if gone:
        store.remove(list(gone))
        changes.removed = [origin.name for origin in gone.values()]
    return changes


def _device(file_stamp: str | None) -> str:
    return (file_stamp or "").partition(":")[0]


def _was_deleted(origin: Origin, devices: dict[str, str]) -> bool:
    """Gone from a device that is still there: a drive mounted inside the folder can be unplugged too."""
    path, device = Path(origin.path or ""), _device(origin.stamp)
    for nearest in (path, *path.parents):
        try:
            return _device(stamp(nearest)) == devices.get(device, device) and nearest != path
        except (FileNotFoundError, NotADirectoryError):
            continue
        except OSError:  # such as a folder that cannot be entered
            break
    return False


def _take_same_content(path: Path, lost: Lost) -> str | None:
    with suppress(OSError):
        alike = lost.get((path.stat().st_size, path.suffix.lower()))
        if alike and (same := alike.get(content_hash(path.read_bytes()))):
            return same.pop(0)
    return None
