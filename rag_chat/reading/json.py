"""JSON, JSON Lines and Jupyter notebooks."""

import json
from collections.abc import Iterator
from itertools import islice

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.markdown import markdown_blocks
from rag_chat.reading.tables import row_text
from rag_chat.reading.text import code_blocks, decode, leading_title

MAX_RECORD_VALUES = 40  # about a passage; a larger object is cut into its parts

# Numbers stay as they are written: 1.10 may be a version.
_DECODER = json.JSONDecoder(parse_float=str, parse_int=str, parse_constant=str, strict=False)


def read_json(file: File) -> Reading:
    text = decode(file.data)
    try:
        return Reading(tuple(_records(_DECODER.decode(text), "")))
    except json.JSONDecodeError as error:
        problem = f"It is not valid JSON at line {error.lineno}"
    except RecursionError:
        problem = "It is nested too deeply"
    return Reading(tuple(code_blocks(text)), notes=(f"{problem}, so it was read as plain text.",))


def read_json_lines(file: File) -> Reading:
    blocks: list[Block] = []
    invalid = []
    for number, line in enumerate(decode(file.data).split("\n"), 1):
        try:
            blocks += list(_records(_DECODER.decode(line), "", number)) if line.strip() else []
        except (json.JSONDecodeError, RecursionError):
            invalid.append(number)
            blocks.append(Block(line.strip(), row=number))
    notes = (f"Lines that are not valid JSON were read as plain text, first line {number}." for number in invalid[:1])
    return Reading(tuple(blocks), notes=tuple(notes))


def read_notebook(file: File) -> Reading:
    blocks: list[Block] = []
    try:
        for cell in _DECODER.decode(decode(file.data))["cells"]:
            source = "".join(cell["source"])
            blocks += markdown_blocks(source) if cell["cell_type"] == "markdown" else code_blocks(source)
            for output in cell.get("outputs", ()):
                blocks += code_blocks("".join(output.get("text") or output.get("data", {}).get("text/plain", "")))
    except (ValueError, KeyError, TypeError, AttributeError, RecursionError) as error:
        raise UnreadableFileError(
            "It is damaged, or is a very old notebook. Open it in Jupyter and save it."
        ) from error
    return Reading(tuple(blocks), leading_title(blocks))


def _records(value: object, path: str, row: int | None = None) -> Iterator[Block]:
    """One row for each object that is small enough to keep together."""
    if isinstance(value, list) and not _is_flat(value):
        for item in value:
            yield from _records(item, path, row)
        return
    parts = {}
    if isinstance(value, dict) and len(list(islice(_leaves(value, path), MAX_RECORD_VALUES + 1))) > MAX_RECORD_VALUES:
        parts = {key: item for key, item in value.items() if not _is_flat(item)}
        value = {key: item for key, item in value.items() if key not in parts}
    leaves = list(_leaves(value, path))
    if text := row_text([key for key, _ in leaves], [text for _, text in leaves]):
        yield Block(text, "row", row=row)
    for key, item in parts.items():
        yield from _records(item, _join(path, key), row)


def _leaves(value: object, path: str) -> Iterator[tuple[str, str]]:
    if isinstance(value, dict):
        for key, item in value.items():
            yield from _leaves(item, _join(path, key))
    elif not isinstance(value, list):
        yield path, _scalar(value)
    elif _is_flat(value):
        yield path, ", ".join(map(_scalar, value))
    else:
        for number, item in enumerate(value, 1):
            yield from _leaves(item, f"{path} {number}")


def _is_flat(value: object) -> bool:
    return not any(isinstance(item, dict | list) for item in (value if isinstance(value, list) else [value]))


def _scalar(value: object) -> str:
    return value if isinstance(value, str) else "" if value is None else json.dumps(value)


def _join(path: str, key: str) -> str:
    return f"{path}.{key}" if path else key
