import gzip
import json
import re
import subprocess
import sys
from pathlib import Path

import pytest
from typer.main import get_command
from typer.testing import CliRunner

from rag_chat.cli.main import app
from rag_chat.core.errors import InputError


@pytest.fixture
def run(sample_library, monkeypatch):
    monkeypatch.setenv("RAG_CHAT_HOME", str(sample_library.settings.home))
    return lambda *arguments, **options: CliRunner().invoke(app, arguments, catch_exceptions=False, **options)


def lines_file(path, *lines, encoding="utf-8"):
    data = "\r\n".join(map(json.dumps, lines)).encode(encoding)
    path.write_bytes(gzip.compress(data) if path.suffix == ".gz" else data)
    return str(path)


def test_ask_prints_the_answer_and_its_source(run):
    output = run("ask", "When do quiet hours run?").stdout
    assert output.startswith("“Quiet hours run from 10 pm to 7 am.” [1]\n\n[1] tenant-handbook.pdf, p. 2")


def test_ask_as_json_has_the_reply_fields(run):
    reply = json.loads(run("ask", "When do quiet hours run?", "--json").stdout)
    assert reply.keys() == {"id", "query", "answer", "abstained", "kind", "sources", "steps", "tables", "seconds"}
    source = reply["sources"][0]
    assert source.keys() == {"document", "document_id", "position", "page", "location", "text", "spans", "cited"}
    assert [source["text"][start:end] for start, end in source["spans"]] == ["Quiet hours run from 10 pm to 7 am."]
    assert 0 < reply["seconds"]["sources"] <= reply["seconds"]["first_word"] <= reply["seconds"]["total"]


def test_search_can_be_limited_to_a_document(run):
    reply = json.loads(run("search", "dogs on a lead", "--document", "garden-club-minutes.txt", "--json").stdout)
    assert {source["document"] for source in reply["sources"]} == {"garden-club-minutes.txt"}
    assert reply["answer"] is None


def test_chat_keeps_the_history_and_survives_an_empty_line(run):
    result = run("chat", input="How much is the deposit for a one-bedroom flat?\n\nand for a studio?\nexit\n")
    assert "£900" in result.stdout
    assert "Searched for: How much is the deposit for a studio" in result.stderr
    assert "The question is empty" in result.stderr


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_batch_continues_conversations_and_goes_on_after_a_bad_question(run, tmp_path, encoding):
    file = lines_file(
        tmp_path / "questions.jsonl",
        {"id": "a", "question": "What is the monthly rent of a one-bedroom flat?", "conversation": 1},
        {"id": "b", "question": "What is the rent?", "documents": ["absent.pdf"]},
        {"id": 3, "question": "and a studio?", "conversation": 1},
        encoding=encoding,
    )
    result = run("batch", file, "--search-only")
    first, bad, follow_up = map(json.loads, result.stdout.splitlines())
    assert (first["id"], first["answer"], result.exit_code) == ("a", None, 1)
    assert "absent.pdf" in bad["error"]
    assert follow_up["id"] == 3
    assert "monthly rent of a studio" in follow_up["query"]


def test_a_malformed_line_is_named_before_anything_is_asked(run, tmp_path):
    with pytest.raises(InputError, match="line 2: “question”"):
        run("batch", lines_file(tmp_path / "questions.jsonl", {"question": "Fine?"}, {"id": 2}))


def test_eval_measures_and_says_where_each_miss_was_lost(run, tmp_path):
    handbook = [{"document": "tenant-handbook.pdf", "page": 2}]
    file = lines_file(
        tmp_path / "labelled.jsonl.gz",
        {"id": "right", "question": "When do quiet hours run?", "answers": ["10 pm"], "gold": handbook},
        {"id": "other", "question": "When do quiet hours run?", "answers": ["basement"], "gold": handbook},
        {"id": "absent", "question": "Who won the cup?", "answers": ["Spain"], "gold": [{"document": "cup.pdf"}]},
        {"id": "none", "question": "Who won the 1998 World Cup?", "answerable": False},
    )
    report = json.loads(run("eval", file, "--json").stdout)
    expected = {"turns": 4, "recall@5": 0.667, "correct": 0.333, "wrong": 0.333, "declined_rightly": 1, "cited_gold": 1}
    assert {name: report[name] for name in expected} == expected
    assert report["misses"] == {"read": ["absent"], "selected": ["other"]}


def test_an_error_is_one_line_on_standard_error():
    result = subprocess.run([sys.executable, "-m", "rag_chat", "list", "--collection", "absent"], capture_output=True)
    assert (result.returncode, result.stdout, len(result.stderr.splitlines())) == (1, b"", 1)
    assert b"absent" in result.stderr


def test_help_loads_no_heavy_library():
    code = "import sys, rag_chat.cli.main; print(*sys.modules)"
    loaded = set(subprocess.check_output([sys.executable, "-c", code], text=True).split())
    assert not loaded & {"torch", "streamlit", "langchain_core", "sqlalchemy", "onnxruntime", "numpy"}


def test_every_command_is_documented():
    manual = (Path(__file__).parents[2] / "docs" / "commands.md").read_text(encoding="utf-8")
    assert set(re.findall(r"^\| `([a-z-]+)", manual, re.MULTILINE)) >= set(get_command(app).commands)
