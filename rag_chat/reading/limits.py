"""How much is read. Each limit is above what people bring, and below what would exhaust a laptop's memory."""

from rag_chat.core.errors import UnreadableFileError

MB = 2**20

MAX_FILE_BYTES = 500 * MB  # a long colour scan, or slides with films in them
MAX_TEXT_BYTES = 100 * MB  # about 30,000 pages
MAX_EXPANDED_BYTES = 1024 * MB
MAX_MEMBERS = 10_000
MAX_NESTING = 4  # a forwarded message, with a ZIP attached, in a ZIP, and one to spare
MAX_XML_BYTES = 200 * MB
MAX_XML_TAGS = 10_000_000  # parsed, they take up to 2 GB
MAX_CELLS = 5_000_000  # 100,000 rows of 50 columns
MAX_SHEET_AREA = 30_000_000  # rows by columns, empty cells too, for each of which calamine takes 32 bytes


def size_text(size: int) -> str:
    return f"{size / MB:,.0f} MB"


def check_cells(count: int) -> None:
    if count > MAX_CELLS:
        raise UnreadableFileError(f"It has more than {MAX_CELLS:,} cells, which is the limit. Split it into parts.")
