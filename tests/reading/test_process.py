import sys

import psutil
import pytest

from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading import process
from rag_chat.reading.process import ReaderProcess, Request
from tests.storage.support import eventually, python

FAULTY = """
import os, signal, time
from rag_chat.reading import process
real = process.read

def read(file):
    print("A parser's chatter", flush=True)
    if file.name == "crash.txt":
        os._exit(1)
    if file.name == "bug.txt":
        raise KeyError
    if file.name == "interrupt.txt":
        signal.raise_signal(signal.SIGINT)
    if file.name == "hang.txt":
        file.report(1, 2)
        time.sleep(600)
    return real(file)

process.read = read
process.serve()
"""


@pytest.fixture
def faulty_readers():
    """The real process, with a reader that misbehaves on files of certain names."""
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(process, "COMMAND", [sys.executable, "-c", FAULTY])
        yield patch


@pytest.fixture
def read(faulty_readers):
    reader = ReaderProcess()
    yield (
        lambda name, report=lambda progress: None: (
            reader.read(Request(b"Some text.", name, None), report).chunks[0].text
        )
    )
    reader.close()


@pytest.mark.parametrize(("name", "message"), [("crash.txt", "crashed"), ("bug.txt", "KeyError")])
def test_a_fault_costs_one_file(read, name, message):
    with pytest.raises(UnreadableFileError, match=message):
        read(name)
    assert read("next.txt") == "Some text."


@pytest.mark.parametrize(("limit", "message"), [("SILENCE_LIMIT_S", "no progress"), ("MEMORY_LIMIT", "of memory")])
def test_a_reader_is_stopped_at_its_limits(read, limit, message):
    with pytest.MonkeyPatch.context() as patch, pytest.raises(UnreadableFileError, match=message):
        read("hang.txt", lambda progress: progress and patch.setattr(process, limit, 0.1))
    assert read("next.txt") == "Some text."


def test_ctrl_c_is_not_taken_for_a_crash(read):
    assert read("interrupt.txt") == "Some text."


def test_a_reader_that_hangs_ends_with_its_parent():
    code = """
import sys
from rag_chat.reading import process
process.COMMAND = [sys.executable, "-c", sys.argv[1]]
request = process.Request(b"Text.", "hang.txt", None)
process.ReaderProcess().read(request, lambda p: print(p, flush=True))
"""
    with python(code, FAULTY) as parent:
        assert "0.5\n" in parent.stdout
        readers = psutil.Process(parent.pid).children(recursive=True)
    assert readers
    eventually(lambda: all(map(has_ended, readers)))


def has_ended(reader):
    try:
        return reader.status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True
