"""Brings a collection in line with a folder."""

from contextlib import suppress
from dataclasses import dataclass, field, replace
from pathlib import Path

from rag_chat.core.errors import NotFoundError
from rag_chat.ingestion.intake import Intake, is_readable_kind, origin_of, stamp, walk
from rag_chat.storage.documents import DocumentStore, Origin
from rag_chat.storage.originals import content_hash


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
    known = {id_: origin for id_, origin in store.origins().items() if Path(origin.path or "").is_relative_to(root)}
    if not present and (known or not root.is_dir()):
        # An unplugged drive leaves a missing or empty folder behind.
        raise NotFoundError(f"{root} is missing or empty, so nothing was changed. If it is on a drive, connect it.")

    stamps = {origin.path: origin.stamp for origin in known.values()}
    # A drive can come back under another device number, which the files that are still there reveal.
    devices = {_device(stamps[path]): _device(now.stamp) for path, (_, now) in present.items() if path in stamps}
    gone = {
        id_: origin for id_, origin in known.items() if origin.path not in present and _was_deleted(origin, devices)
    }

    changes = Changes()
    for path, origin in present.values():
        if stamps.get(origin.path) == origin.stamp or (origin.path, origin.stamp) in attempts:
            continue
        if origin.path not in stamps and (moved := _same_content(path, gone)):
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
    try:
        nearest = next(candidate for candidate in (path, *path.parents) if candidate.exists())
        return nearest != path and _device(stamp(nearest)) == devices.get(device, device)
    except OSError:
        return False


def _same_content(path: Path, gone: dict[str, Origin]) -> str | None:
    with suppress(OSError):
        size = path.stat().st_size
        # The suffix chooses the reader, so a file whose suffix changed is read again.
        alike = {o.content_hash: id_ for id_, o in gone.items() if o.size == size and o.name.endswith(path.suffix)}
        return alike.get(content_hash(path.read_bytes())) if alike else None
    return None
