"""Opening an Office file, which may be locked or may be an older format under a newer name."""

import struct
from io import BytesIO

from rag_chat.core.blocks import File
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.package import Package, damaged, wrong_password

OLE_SIGNATURE = bytes.fromhex("d0cf11e0a1b11ae1")  # locked files and those of Office 97 to 2003


def unlock(file: File, kind: str) -> bytes:
    if not file.data.startswith(OLE_SIGNATURE):
        return file.data
    import msoffcrypto
    from msoffcrypto import exceptions

    try:
        locked = msoffcrypto.OfficeFile(BytesIO(file.data))
        if not locked.is_encrypted():
            return file.data
        # Excel locks a workbook that is only protected against changes with this password, and opens it unasked.
        locked.load_key(password=file.password or "VelvetSweatshop")
        locked.decrypt(unlocked := BytesIO())
    except exceptions.InvalidKeyError as error:
        raise wrong_password(file) from error
    except exceptions.DecryptionError as error:
        raise UnreadableFileError("Its kind of lock cannot be opened. Save a copy without a password.") from error
    except (exceptions.FileFormatError, exceptions.ParseError, OSError, ValueError, struct.error) as error:
        raise damaged(kind) from error
    return unlocked.getvalue()


def open_office(file: File, kind: str) -> Package:
    data = unlock(file, kind)
    if data.startswith(OLE_SIGNATURE):
        raise UnreadableFileError("It is in Office's old format, despite its name. Open it and save it in the new one.")
    return Package(data, kind)
