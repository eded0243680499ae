from email.message import EmailMessage

import pytest

from benchmarks.formats import CASES, build_docx, build_pdf, zipped
from rag_chat.core.errors import PasswordError, UnreadableFileError, UnsupportedFileError
from rag_chat.reading import formats, limits, members, package
from tests.reading.samples import read, texts


def message(subject, body, **options):
    mail = EmailMessage()
    mail["Subject"], mail["From"] = subject, "Büro <office@example.org>"
    mail.set_content(body, **options)
    return mail


def test_mail_with_attachments():
    mail = message("Grüße", "Plain form")
    mail.add_alternative("<p>Schöne Grüße</p>", subtype="html", charset="cp1252", cte="base64")
    mail.add_attachment(build_pdf(1), "application", "pdf", filename="terms.pdf")
    mail.add_attachment(b"MZ", "application", "octet-stream", filename="tool.exe")
    mail.add_attachment(message("Earlier", "会議は月曜日です。", charset="iso-2022-jp"))
    reading = read("a.eml", mail.as_bytes())
    assert [block.text for block in reading.blocks[:3]] == ["Grüße", "From: Büro <office@example.org>", "Schöne Grüße"]
    attached = next(block for block in reading.blocks if block.text == "Section 1")
    assert (attached.place, attached.page, attached.boxes) == ("attachment terms.pdf", 1, ())
    assert (reading.blocks[-1].text, reading.blocks[-1].place) == ("会議は月曜日です。", "attachment message.eml")
    assert [note.partition(".exe")[0] for note in reading.notes] == ["tool"]


def test_a_bad_member_costs_only_itself():
    inner = zipped({"b.csv": "Port,Ships\nDover,4"})
    reading = read("a.zip", zipped({"bad.docx": "x", "__MACOSX/._a.txt": "x", "d/": "", "d/in.zip": inner}))
    assert (reading.blocks[-1].text, reading.blocks[-1].place) == ("Port: Dover; Ships: 4", "d/in.zip, b.csv")
    assert len(reading.notes) == 1
    assert reading.notes[0].startswith("bad.docx was not read. It is damaged")


def test_a_locked_archive_asks_for_its_password():
    data = bytearray(zipped({"a.txt": "Some words that are locked."}))
    data[data.index(b"PK\x01\x02") + 8] |= 1
    with pytest.raises(PasswordError):
        read("a.zip", bytes(data))


def test_nesting_is_limited():
    data = zipped({"a.txt": "Deep"})
    for _ in range(limits.MAX_NESTING - 1):
        data = zipped({"a.zip": data})
    assert texts("a.zip", data)[-1] == "Deep"
    with pytest.raises(UnreadableFileError, match="nested more than"):
        read("a.zip", zipped({"a.zip": data}))


def test_expansion_is_counted_over_all_levels(monkeypatch):
    monkeypatch.setattr(members, "MAX_EXPANDED_BYTES", 15_000)
    inner = zipped({"a.txt": "word " * 2000})
    assert read("a.zip", zipped({"1.zip": inner, "2.zip": inner})).notes[0].startswith("2.zip was not read. It unpacks")


@pytest.mark.parametrize("limit", ["MAX_EXPANDED_BYTES", "MAX_XML_BYTES", "MAX_XML_TAGS"])
def test_office_files_are_limited_too(monkeypatch, limit):
    monkeypatch.setattr(package, limit, 100)
    with pytest.raises(UnreadableFileError, match="which is the limit"):
        read("a.docx", build_docx(1))


def test_cells_are_limited(monkeypatch):
    monkeypatch.setattr(limits, "MAX_CELLS", 3)
    with pytest.raises(UnreadableFileError, match="more than 3 cells"):
        read("a.csv", "a,b\n1,2")


@pytest.mark.parametrize(
    ("name", "size", "error", "words"),
    [
        ("a.DOC", 1, UnsupportedFileError, "Save it as .docx"),
        ("a.exe", 1, UnsupportedFileError, "end in .exe"),
        ("a.txt", 0, UnreadableFileError, "empty"),
        ("a.pdf", formats.MAX_FILE_BYTES + 1, UnreadableFileError, "500 MB"),
        ("a.csv", limits.MAX_TEXT_BYTES + 1, UnreadableFileError, "100 MB"),
    ],
)
def test_refusals_from_name_and_size(name, size, error, words):
    with pytest.raises(error, match=words):
        formats.check_file(name, size)


@pytest.mark.parametrize("name", ["Word", "PowerPoint", "Excel", "OpenDocument", "RTF", "EPUB", "ZIP"])
def test_a_file_that_is_cut_short_is_called_damaged(name):
    data = CASES[name].build(2)
    assert read(f"a{CASES[name].suffix}", data).blocks
    with pytest.raises(UnreadableFileError, match="damaged"):
        read(f"a{CASES[name].suffix}", data[: len(data) // 2])


@pytest.mark.parametrize("suffix", [".txt", ".csv", ".html", ".json", ".xls", ".msg"])
def test_binary_junk_is_refused(suffix):
    with pytest.raises(UnreadableFileError):
        read(f"a{suffix}", bytes(range(256)) * 4)
