"""Which reader takes which file."""

from pathlib import PurePath
from pkgutil import resolve_name

from rag_chat.core.blocks import File, Reading
from rag_chat.core.errors import UnreadableFileError, UnsupportedFileError
from rag_chat.reading.limits import MAX_FILE_BYTES, MAX_TEXT_BYTES, size_text

__all__ = ["LOADER_MARK", "MAX_FILE_BYTES", "READERS", "check_file", "read", "skim"]

LOADER_MARK = b"\0loader\n"  # starts a loader's output, which is named after its source and can end in anything

_TEXT_READERS = {
    "text:read_text": ".txt .text .rst .adoc .org .tex .srt .vtt",
    "text:read_code": ".log .xml .yaml .yml .toml .ini .cfg .conf .properties .sql .sh .bash .ps1 .bat .py .pyi .r .jl"
    " .js .jsx .mjs .ts .tsx .vue .css .scss .java .kt .scala .c .h .cc .cpp .hpp .cs .go .rs .swift .rb .php .pl"
    " .lua .dart .proto .tf",
    "markdown:read_markdown": ".md .markdown .mdx",
    "html:read_html": ".html .htm .xhtml",
    "delimited:read_delimited": ".csv .tsv",
    "json:read_json": ".json",
    "json:read_json_lines": ".jsonl .ndjson",
    "json:read_notebook": ".ipynb",
}
_OTHER_READERS = {
    "pdf:read_pdf": ".pdf",
    "image:read_image": ".png .jpg .jpeg .tif .tiff .bmp .webp .gif",
    "office.word:read_word": ".docx .docm .dotx",
    "office.powerpoint:read_powerpoint": ".pptx .pptm .ppsx",
    "office.excel:read_workbook": ".xlsx .xlsm .xls .xlsb .ods",
    "office.opendocument:read_opendocument": ".odt .odp",
    "rtf:read_rtf": ".rtf",
    "epub:read_epub": ".epub",
    "mail:read_eml": ".eml",
    "mail:read_msg": ".msg",
    "archive:read_zip": ".zip",
}
_ADVICE = {
    ".doc": "Word's old format cannot be read. Save it as .docx, and add that.",
    ".ppt .pps": "PowerPoint's old format cannot be read. Save it as .pptx, and add that.",
    ".pages .numbers .key": "Apple's formats cannot be read. Export it as PDF, Word or Excel, and add that.",
    ".7z .rar .tar .gz .tgz .bz2 .xz": "ZIP is the only kind of archive that is read. Unpack it, and add the files.",
    ".heic .heif": "This kind of picture cannot be read. Save it as JPEG or PNG, and add that.",
    ".pst .ost .mbox": "A whole mailbox cannot be read. Save its messages as .eml or .msg, and add those.",
    ".gdoc .gsheet .gslides": "It is only a link to Google Drive. Download the document, and add that.",
}


def _by_suffix(table: dict[str, str]) -> dict[str, str]:
    return {suffix: reader for reader, suffixes in table.items() for suffix in suffixes.split()}


# Named rather than imported, so that a reader's libraries load only when its format turns up.
READERS = {suffix: f"rag_chat.reading.{name}" for suffix, name in _by_suffix(_TEXT_READERS | _OTHER_READERS).items()}
_TEXT_SUFFIXES = frozenset(_by_suffix(_TEXT_READERS))


def check_file(name: str, size: int) -> None:
    """Refuse what can be refused from the name and size alone, before the file is copied."""
    suffix = PurePath(name).suffix.lower()
    if suffix not in READERS:
        raise UnsupportedFileError(_advice(suffix))
    if not size:
        raise UnreadableFileError("The file is empty. Check that it was saved or copied in full.")
    limit = MAX_TEXT_BYTES if suffix in _TEXT_SUFFIXES else MAX_FILE_BYTES
    if size > limit:
        raise UnreadableFileError(
            f"It is {size_text(size)}, and the limit for {suffix} files is {size_text(limit)}. Split it into parts."
        )


def read(file: File) -> Reading:
    if file.data.startswith(LOADER_MARK):
        reader = "rag_chat.reading.loaders:read_loaded"
    else:
        check_file(file.name, len(file.data))
        reader = READERS[PurePath(file.name).suffix.lower()]
    reading: Reading = resolve_name(reader)(file)
    if not reading.blocks:
        raise UnreadableFileError(" ".join(("No text was found in it.", *reading.notes)))
    return reading


def skim(file: File) -> Reading | None:
    """A rough reading of a file that takes long to read well."""
    if not file.name.lower().endswith(".pdf") or file.data.startswith(LOADER_MARK):
        return None
    from rag_chat.reading.pdf.skim import skim_pdf

    return skim_pdf(file)


def _advice(suffix: str) -> str:
    if not suffix:
        return "Its name does not say what kind of file it is. Give it an ending such as .txt or .pdf."
    known = (advice for suffixes, advice in _ADVICE.items() if suffix in suffixes.split())
    return next(known, f"Files that end in {suffix} cannot be read. Save it as PDF or text, and add that.")
