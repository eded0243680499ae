"""Small PDFs written by hand, so that a test controls where each word is and in what order it is stored."""

from collections.abc import Mapping, Sequence
from io import BytesIO
from textwrap import wrap

import pypdfium2 as pdfium
from fpdf import FPDF
from PIL import Image

from rag_chat.core.blocks import File, Reading
from rag_chat.reading.pdf import read_pdf

WIDTH, HEIGHT = 600, 800

RIVER = (
    "The river survey began in April and covered forty kilometres of bank on both sides. Each team recorded the "
    "depth, the temperature and the speed of the water at marked posts, and noted every bird that it saw."
)
OTTERS = (
    "Otters were found at nine of the posts, which is three more than in the year before. The old heronry by the "
    "weir was empty, and nobody can yet say why the birds have left it or where they went."
)


def text(x: float, y: float, words: str, size: float = 10, font: str = "Plain") -> str:
    """A line whose baseline is `y` points from the top. The fonts are Plain, Bold and Mapped."""
    return f"BT /{font} {size} Tf {x} {HEIGHT - y} Td <{words.encode('cp1252').hex()}> Tj ET\n"


def lines(x: float, y: float, each: Sequence[str], font: str = "Plain") -> list[str]:
    return [text(x, y + 12 * index, line, font=font) for index, line in enumerate(each)]


def prose(x: float, y: float, words: str, width: int = 90, font: str = "Plain") -> str:
    return "".join(lines(x, y, wrap(words, width), font))


def row(y: float, xs: Sequence[float], cells: Sequence[str], font: str = "Plain") -> str:
    return "".join(text(x, y, cell, font=font) for x, cell in zip(xs, cells, strict=True) if cell)


def rule(left: float, top: float, right: float, bottom: float) -> str:
    return f"0.5 w {left} {HEIGHT - top} m {right} {HEIGHT - bottom} l S\n"


def grid(xs: Sequence[float], ys: Sequence[float]) -> str:
    return "".join([*(rule(x, ys[0], x, ys[-1]) for x in xs), *(rule(xs[0], y, xs[-1], y) for y in ys)])


def pdf(
    *pages: str,
    page_keys: str = "",
    annotations: Sequence[str] = (),
    mapping: Mapping[str, str] | None = None,
    title: str = "",
) -> bytes:
    """`mapping` is what the Mapped font claims each of its letters to be. Annotations go on every page."""
    pairs = [f"<{ord(a):02x}> <{b.encode('utf-16-be').hex()}>" for a, b in (mapping or {}).items()]
    font = "<< /Type /Font /Subtype /Type1 /BaseFont /{} /Encoding /WinAnsiEncoding {} >>"
    notes = " ".join(f"{8 + index} 0 R" for index in range(len(annotations)))
    first = 8 + len(annotations)
    kids = " ".join(f"{first + 2 * index} 0 R" for index in range(len(pages)))
    objects = [
        f"<< /Type /Catalog /Pages 2 0 R {f'/AcroForm << /Fields [{notes}] >>' if annotations else ''} >>",
        f"<< /Type /Pages /Kids [{kids}] /Count {len(pages)} >>",
        font.format("Helvetica", ""),
        font.format("Helvetica-Bold", ""),
        font.format("Helvetica", "/ToUnicode 6 0 R"),
        _stream(f"begincmap {len(pairs)} beginbfchar {' '.join(pairs)} endbfchar endcmap"),
        f"<< /Title ({title}) >>",
        *(f"<< /Type /Annot {annotation} >>" for annotation in annotations),
    ]
    for content in pages:
        objects += [
            f"<< /Type /Page /Parent 2 0 R /MediaBox [0 0 {WIDTH} {HEIGHT}] /Contents {len(objects) + 2} 0 R "
            f"/Resources << /Font << /Plain 3 0 R /Bold 4 0 R /Mapped 5 0 R >> >> /Annots [{notes}] {page_keys} >>",
            _stream(content),
        ]
    file, index = BytesIO(), ["0000000000 65535 f \n"]
    file.write(b"%PDF-1.7\n")
    for number, body in enumerate(objects, 1):
        index.append(f"{file.tell():010} 00000 n \n")
        file.write(f"{number} 0 obj\n{body}\nendobj\n".encode())
    trailer = f"trailer\n<< /Size {len(index)} /Root 1 0 R /Info 7 0 R >>\nstartxref\n{file.tell()}\n%%EOF"
    return file.getvalue() + f"xref\n0 {len(index)}\n{''.join(index)}{trailer}".encode()


def _stream(content: str) -> str:
    return f"<< /Length {len(content)} >>\nstream\n{content}\nendstream"


def typed_pdf() -> FPDF:
    """A first page to write on, for what needs a real PDF writer: pictures, bookmarks and passwords."""
    document = FPDF(unit="pt", format=(WIDTH, HEIGHT))
    document.set_font("Helvetica", size=10)
    document.add_page()
    return document


def photograph(content: str, height: int = 150) -> Image.Image:
    """The top of a page, as a picture at two pixels a point."""
    with pdfium.PdfDocument(pdf(content)) as document:
        return document[0].render(2, crop=(0, HEIGHT - height, 0, 0)).to_pil().convert("RGB")


def saved(picture: Image.Image, kind: str = "PNG", **options: object) -> bytes:
    file = BytesIO()
    picture.save(file, kind, **options)
    return file.getvalue()


def read(data: bytes | bytearray, password: str | None = None) -> Reading:
    return read_pdf(File("test.pdf", bytes(data), password))


def texts(*pages: str) -> list[str]:
    return [block.text for block in read(pdf(*pages)).blocks]
