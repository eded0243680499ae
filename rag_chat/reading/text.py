"""Plain text and source code, and the handling of text that other readers share."""

import re
from collections.abc import Iterator, Sequence
from itertools import pairwise

import chardet

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError

# What today's programs save. Given DOS and rare ISO code pages too, the detector takes "£40" for one of those.
ENCODINGS = (
    *("ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-16-be", "utf-32"),
    *("cp874", "cp1250", "cp1251", "cp1252", "cp1253", "cp1254", "cp1255", "cp1256", "koi8-r"),
    *("cp932", "euc-jp", "iso-2022-jp", "gb18030", "big5", "cp949"),
)
WRAP_WIDTHS = range(45, 133)  # editors and mail programs wrap at 60 to 120 columns
FULL_LINE = 0.85  # of the longest line; people who wrap by hand leave a ragged edge
RAISED = "\x02"  # put before a superscript, for `tidy`

_LIST_ITEM = re.compile(r"\s*([-*+•–]|\(?(\d{1,3}|[a-z])[.)])\s")
_FIELD = re.compile(r"\s*([A-Z*][\w*]*( \w+){0,2}:\**\s|\d{4}-\d\d-\d\d|[>|\[])")
_UNDERLINED = re.compile(r"(?:[=\-~]{3,}\n)?(?=.*\w)(.+)\n([=\-~])\2{2,}(?:\n|\Z)")
_UNSPACED = re.compile("[\u3000-\u30ff\u4e00-\u9fff\uff00-\uffef]")  # Chinese and Japanese
_COLOUR_CODE = re.compile(rb"\x1b\[[\d;]*m")  # in a terminal's logs
_INVISIBLE = re.compile("[\x00-\x08\x0e-\x1f\xad\u200b\ufeff]")


def decode(data: bytes) -> str:
    data = _COLOUR_CODE.sub(b"", data)
    encoding = chardet.detect(data, max_bytes=len(data) + 1, include_encodings=ENCODINGS)["encoding"]
    if encoding is None:
        raise UnreadableFileError("It does not hold text. Open it in a text editor and save it as UTF-8.")
    return data.decode(encoding, "replace").replace("\r\n", "\n").replace("\r", "\n").replace("\0", "")


def tidy(text: str) -> str:
    """Single spaces, no empty lines and no invisible characters. Ten to the sixth becomes "10^6", and not "106"."""
    if RAISED in text:
        text = re.sub(rf"(?<=\d){RAISED}(?=[-−+]?\d)", "^", text)
    lines = (" ".join(line.split()) for line in _INVISIBLE.sub("", text).splitlines())
    return "\n".join(filter(None, lines))


def unwrap(paragraph: str) -> str:
    """Join the lines that were broken only because they were full."""
    lines = [line.rstrip() for line in paragraph.split("\n")]
    width = max(map(len, lines))
    parts = [lines[0]]
    for line, following in pairwise(lines):
        if not _runs_on(line, following, width):
            parts += "\n", following
        else:
            parts += "" if _UNSPACED.match(line[-1]) or re.search(r"\w-$", line) else " ", following.lstrip()
    return "".join(parts)


def _runs_on(line: str, following: str, width: int) -> bool:
    if not line or not following or _LIST_ITEM.match(following) or _FIELD.match(following):
        return False
    if re.search(r"\S(\t| {3})", line):  # columns
        return False
    if _UNSPACED.match(line[-1]):
        return line[-1] not in "。！？" and 2 * len(line) in WRAP_WIDTHS and len(line) >= FULL_LINE * width
    word = following.split()[0]
    if word[0].islower() and width >= WRAP_WIDTHS.start and len(line) + len(word) > width / 2 and " " in line:
        return True
    return width in WRAP_WIDTHS and " " in line and len(line) + 1 + len(word) > FULL_LINE * width


def text_blocks(text: str) -> Iterator[Block]:
    """Paragraphs, and headings that are underlined with = - or ~."""
    for paragraph in re.split(r"\n\s*\n|\f", _INVISIBLE.sub("", text)):
        paragraph = paragraph.rstrip().lstrip("\n")
        if heading := _UNDERLINED.match(paragraph):
            yield Block(heading[1].strip(), "heading", level="=-~".index(heading[2]) + 1)
            paragraph = paragraph[heading.end() :]
        if paragraph:
            yield Block(unwrap(paragraph).strip())


def code_blocks(text: str) -> Iterator[Block]:
    """Code as it is written, cut where an empty line comes before one that is not indented."""
    return (Block(part.strip("\n").rstrip()) for part in re.split(r"\n[ \t]*\n(?=\S)", text) if part.strip())


def leading_title(blocks: Sequence[Block]) -> str:
    return blocks[0].text if blocks and blocks[0].level == 1 else ""


def read_text(file: File) -> Reading:
    blocks = tuple(text_blocks(decode(file.data)))
    return Reading(blocks, leading_title(blocks))


def read_code(file: File) -> Reading:
    return Reading(tuple(code_blocks(decode(file.data))))
