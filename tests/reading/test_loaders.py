from langchain_community.document_loaders.csv_loader import CSVLoader
from langchain_community.document_loaders.directory import DirectoryLoader
from langchain_community.document_loaders.pdf import PyPDFium2Loader
from langchain_community.document_loaders.text import TextLoader

from benchmarks.formats import build_pdf
from rag_chat.reading import formats
from rag_chat.reading.loaders import loader_files


def test_documents_are_grouped_by_source(tmp_path):
    (path := tmp_path / "ports.csv").write_text("Port,Ships\nDover,4\nHull,7\n")
    [(source, file)] = loader_files(CSVLoader(path))
    assert source == str(path)
    assert [block.text for block in formats.read(file).blocks] == ["Port: Dover\nShips: 4", "Port: Hull\nShips: 7"]


def test_each_source_is_a_file(tmp_path):
    for name in "ab":
        (tmp_path / f"{name}.txt").write_text(f"About {name}.")
    files = loader_files(DirectoryLoader(str(tmp_path), loader_cls=TextLoader))
    assert sorted(formats.read(file).blocks[0].text for _, file in files) == ["About a.", "About b."]


def test_pages_are_counted_from_one(tmp_path):
    (path := tmp_path / "a.pdf").write_bytes(build_pdf(2))
    [(_, file)] = loader_files(PyPDFium2Loader(str(path)))
    assert next(block.page for block in formats.read(file).blocks if "Section 2" in block.text) == 2
