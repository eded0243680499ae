"""A provider's key, in a file that only its owner can read. It stays out of the database, and so out of backups."""

import os
from pathlib import Path

FILE_NAME = "model.key"


def read_key(home: Path) -> str | None:
    path = home / FILE_NAME
    return path.read_text(encoding="utf-8") if path.exists() else None


def write_key(home: Path, key: str | None) -> None:
    path = home / FILE_NAME
    path.unlink(missing_ok=True)
    if key:
        with open(path, "x", encoding="utf-8", opener=lambda name, flags: os.open(name, flags, 0o600)) as file:
            file.write(key)
