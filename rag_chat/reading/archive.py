"""ZIP archives."""

from functools import partial
from io import BytesIO
from zipfile import ZipFile, ZipInfo

from rag_chat.core.blocks import File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.members import Member, read_members
from rag_chat.reading.package import ZIP_ERRORS, damaged, unpack, wrong_password

ENCRYPTED = 0x1  # a bit of a member's flags
CLUTTER = ("__MACOSX", ".", "~$", "Thumbs.db", "desktop.ini")


def read_zip(file: File) -> Reading:
    try:
        archive = ZipFile(BytesIO(file.data))
    except ZIP_ERRORS as error:
        raise damaged("a ZIP archive") from error
    entries = [entry for entry in archive.infolist() if _is_document(entry.filename)]
    locked: list[ZipInfo] = []

    def load(entry: ZipInfo) -> bytes:
        try:
            return unpack(archive, entry, (file.password or "").encode())
        except ZIP_ERRORS as error:
            if not entry.flag_bits & ENCRYPTED:
                raise UnreadableFileError("The archive is damaged there. Download or pack it again.") from error
            locked.append(entry)
            raise wrong_password(file) from error

    reading = read_members(file, [Member(entry.filename, entry.file_size, partial(load, entry)) for entry in entries])
    if locked and not reading.blocks:
        raise wrong_password(file)
    return reading


def _is_document(name: str) -> bool:
    parts = name.replace("\\", "/").split("/")
    return bool(parts[-1]) and not any(part.startswith(CLUTTER) and part.strip(".") for part in parts)
