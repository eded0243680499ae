import random
import subprocess
import sys

import pytest

from rag_chat.core.blocks import File
from rag_chat.core.errors import PasswordError, UnreadableFileError
from rag_chat.reading.pdf import read_pdf
from tests.reading.pdf_builder import OTTERS, RIVER, grid, pdf, prose, read, row, rule, text, typed_pdf


def locked(user_password):
    document = typed_pdf()
    document.set_encryption("owner", user_password)
    document.text(60, 100, "The key is under the pot.")
    return document.output()


def test_a_locked_file_says_whether_the_password_is_missing_or_wrong():
    with pytest.raises(PasswordError, match="none was given"):
        read(locked("heron"))
    with pytest.raises(PasswordError, match="password is wrong"):
        read(locked("heron"), "otter")
    assert read(locked("heron"), "heron").blocks[0].text == "The key is under the pot."


def test_a_password_meant_for_another_file_does_no_harm():
    assert read(locked(""), "heron").blocks[0].text == "The key is under the pot."


@pytest.mark.parametrize("data", [b"<html>Not found</html>", pdf(prose(60, 100, RIVER))[:300]])
def test_a_damaged_file_is_refused_with_advice(data):
    with pytest.raises(UnreadableFileError, match=r"damaged.*again"):
        read(data)


def test_a_damaged_page_is_named_and_the_rest_are_read():
    reading = read(pdf(prose(60, 100, RIVER), prose(60, 100, OTTERS)).replace(b"[8 0 R 10 0 R]", b"[8 0 R 99 0 R]"))
    assert [block.text for block in reading.blocks] == [RIVER]
    assert "Nothing was read from page 2" in reading.notes[0]


def test_too_many_pages_are_refused():
    with pytest.raises(UnreadableFileError, match="10,001 pages"):
        read(pdf(*[""] * 10_001))


def test_progress_is_reported_for_each_page_and_blank_pages_keep_their_numbers():
    reports = []
    data = pdf(prose(60, 100, RIVER), rule(60, 100, 500, 100), prose(60, 100, OTTERS))
    reading = read_pdf(File("a.pdf", data, report=lambda *progress: reports.append(progress)))
    assert reports == [(1, 3), (2, 3), (3, 3)]
    assert ([block.page for block in reading.blocks], reading.pages, reading.notes) == ([1, 3], 3, ())


@pytest.mark.parametrize(
    ("stored", "title"),
    [
        ("River survey 2024", "River survey 2024"),
        ("Untitled document", ""),
        ("Microsoft Word - draft", ""),
        ("report final.docx", ""),
        ("scan_0042", ""),
    ],
)
def test_only_a_real_title_is_taken(stored, title):
    assert read(pdf(text(60, 100, "Otter"), title=stored)).title == title


def test_comments_and_form_values_are_read():
    field = "/Subtype /Widget /Rect [150 {} 300 {}] "
    annotations = [
        "/Subtype /Text /Rect [400 700 420 720] /Contents (Check this figure)",
        "/Subtype /Text /Rect [400 600 420 620] /Contents (Hidden) /F 2",
        field.format(695, 712) + "/FT /Tx /T (Text1) /V (North Mill)",
        field.format(645, 662) + "/FT /Tx /T (f2) /TU (Number of boats) /V (12)",
        field.format(595, 612) + "/FT /Tx /T (left_empty)",
        field.format(545, 562) + "/FT /Tx /T (secret) /Ff 8192 /V (hunter2)",
        field.format(495, 512) + "/FT /Btn /T (insured) /V /Yes /AS /Yes /AP << /N << /Yes 6 0 R >> >>",
        field.format(445, 462) + "/FT /Btn /T (licensed) /V /Off /AS /Off /AP << /N << /Yes 6 0 R >> >>",
    ]
    assert [block.text for block in read(pdf(text(60, 100, "Company:"), annotations=annotations)).blocks] == [
        "Company:",
        "Comment: Check this figure",
        "Company: North Mill",
        "Number of boats: 12",
        "insured: ticked",
    ]


@pytest.mark.parametrize("seed", range(60))
def test_no_layout_loses_a_word_or_misplaces_a_box(seed):
    chance = random.Random(seed)
    xs = sorted(chance.sample(range(40, 520, 80), chance.randint(2, 5)))
    words, parts, ys = [], [], [200]
    for _ in range(chance.randint(2, 25)):
        ys.append(ys[-1] + chance.choice([12, 12, 14, 20]))
        kinds = ["", "", "{},000", "({})", "Item{}", "item{}", "Item{}:", "A longer item{}"]
        cells = [chance.choice(kinds).format(1000 + len(words) + n) for n in range(len(xs))]
        words += cells
        parts.append(row(ys[-1] - 3, xs, cells, chance.choice(["Plain", "Plain", "Bold"])))
    parts.append(grid([x - 3 for x in [*xs, 590]], ys[:: chance.randint(1, 3)]) if seed % 3 == 0 else "")
    blocks = read(pdf("".join(chance.sample(parts, len(parts)) if seed % 2 else parts) + text(40, 60, "Top"))).blocks
    whole = " ".join(block.text for block in blocks)
    assert [word for word in words if word.rstrip(":") not in whole] == []
    for block in blocks:
        assert all(0 <= box.start < box.end <= len(block.text) for box in block.boxes)


def test_reading_text_loads_no_ocr(tmp_path):
    (tmp_path / "a.pdf").write_bytes(pdf(prose(60, 100, RIVER)))
    script = (
        "import sys, rag_chat.reading.page_image; from rag_chat.core.blocks import File;"
        "from rag_chat.reading.pdf import read_pdf; read_pdf(File('a.pdf', open(sys.argv[1], 'rb').read()));"
        "sys.exit('onnxruntime' in sys.modules or 'cv2' in sys.modules)"
    )
    subprocess.run([sys.executable, "-c", script, tmp_path / "a.pdf"], check=True)
