"""Files of questions: JSON Lines, plain or gzipped, with or without labels."""

import gzip
import json
import zlib
from pathlib import Path
from typing import Any, Literal

from pydantic import BaseModel, ValidationError

from rag_chat.core.errors import InputError


class Gold(BaseModel, frozen=True):
    """Where the answer stands."""

    document: str
    page: int | None = None
    span: str | None = None


class Said(BaseModel, frozen=True):
    role: Literal["user", "assistant"]
    content: str


class QuestionLine(BaseModel, frozen=True, coerce_numbers_to_str=True):
    id: Any = None
    question: str
    history: list[Said] | None = None
    conversation: str | None = None  # continues the earlier lines with this key
    documents: list[str] | None = None

    answerable: bool = True
    gold: list[Gold] = []
    any_gold: bool = False
    answers: list[str] = []
    reference: str | None = None


def read_questions(path: Path) -> list[QuestionLine]:
    """The whole file is checked first, so that a slip on its last line costs no waiting."""
    try:
        data = path.read_bytes()
        data = gzip.decompress(data) if path.suffix.lower() == ".gz" else data
    except (OSError, EOFError, zlib.error) as error:
        raise InputError(f"{path} could not be read: {getattr(error, 'strerror', None) or error}.") from error
    lines = []
    try:
        rows = data.decode(json.detect_encoding(data)).split("\n")
    except UnicodeDecodeError as error:
        raise InputError(f"{path} is not in UTF-8. Save it in that encoding.") from error
    for number, row in enumerate(rows, 1):
        if not row.strip():
            continue
        try:
            line = QuestionLine.model_validate_json(row)
        except ValidationError as error:
            fault = error.errors()[0]
            field = f"“{'.'.join(map(str, fault['loc']))}”: " if fault["loc"] else ""
            raise InputError(f"{path}, line {number}: {field}{fault['msg']}.") from None
        lines.append(line if line.id is not None else line.model_copy(update={"id": str(number)}))
    return lines
