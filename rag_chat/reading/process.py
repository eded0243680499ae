"""Runs the readers in a process of their own, so that a parser that hangs or crashes costs one file.

The two sides exchange JSON lines, and a file's bytes follow the line that asks for it to be read. The process is
kept between files, because starting one takes longer than most files do.
"""

import os
import queue
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from typing import IO, NamedTuple

import psutil
from pydantic import TypeAdapter

from rag_chat.core.blocks import File, Reading
from rag_chat.core.errors import PasswordError, UnreadableFileError
from rag_chat.core.records import Contents
from rag_chat.reading.chunking import chunk
from rag_chat.reading.formats import read, skim

SILENCE_LIMIT_S = 120.0
MEMORY_LIMIT = 4_000_000_000
POLL_S = 0.25
COMMAND = [sys.executable, "-P", "-m", __name__]


class Request(NamedTuple):
    data: bytes
    name: str
    password: str | None
    skim: bool = False  # first, if it is long


@dataclass(frozen=True)
class Reply:
    progress: float = 0.0
    contents: Contents | None = None
    error: str = ""
    locked: bool = False
    skimmed: Contents | None = None


Between = Callable[[Contents | None], None]  # the reader waits for it after each page, and after skimming
HEADER, REPLY = TypeAdapter(tuple[int, str, str | None, bool]), TypeAdapter(Reply)


class ReaderProcess:
    def __init__(self) -> None:
        self._process: subprocess.Popen[bytes] | None = None
        self._lines: queue.SimpleQueue[bytes] = queue.SimpleQueue()

    def read(
        self, request: Request, report: Callable[[float], None], between: Between = lambda skimmed: None
    ) -> Contents:
        """`report` is called a few times a second, and may raise to abandon the file."""
        try:
            reply = self._exchange(request, report, between)
        except BaseException:
            self.close()
            raise
        if reply.contents is None:
            raise (PasswordError if reply.locked else UnreadableFileError)(reply.error)
        return reply.contents

    def close(self) -> None:
        if process := self._process:
            self._process = None
            process.kill()
            with suppress(OSError), process:  # leaving the block closes the pipes and waits
                pass

    def _exchange(self, request: Request, report: Callable[[float], None], between: Between) -> Reply:
        process = self._running()
        _tell(process, HEADER.dump_json((len(request.data), *request[1:])), request.data)
        reply = Reply()
        heard = reported = time.monotonic()
        while not (reply.contents or reply.error):
            with suppress(queue.Empty):
                if not (line := self._lines.get(timeout=POLL_S)):
                    raise UnreadableFileError("Its reader crashed. The file may be damaged: save it again, and retry.")
                if not ((reply := REPLY.validate_json(line)).contents or reply.error):
                    between(reply.skimmed)
                    _tell(process, b"")
                heard = time.monotonic()
            if (now := time.monotonic()) - reported >= POLL_S:
                reported = now
                report(reply.progress)
                _check_limits(process.pid, now - heard)
        return reply

    def _running(self) -> subprocess.Popen[bytes]:
        if self._process is None or self._process.poll() is not None:
            self.close()
            self._process = subprocess.Popen(
                [*COMMAND, str(os.getpid())],
                stdin=subprocess.PIPE,
                stdout=subprocess.PIPE,
                stderr=subprocess.DEVNULL,
                start_new_session=True,  # out of reach of Ctrl+C, which would look like a crash and fail the file
            )
            self._lines = queue.SimpleQueue()
            threading.Thread(target=_forward, args=(self._process.stdout, self._lines), daemon=True).start()
        return self._process


class ReaderPool:
    """A process for each file that is being read at once."""

    def __init__(self) -> None:
        self._idle: queue.SimpleQueue[ReaderProcess] = queue.SimpleQueue()

    def read(
        self, request: Request, report: Callable[[float], None], between: Between = lambda skimmed: None
    ) -> Contents:
        reader = ReaderProcess()
        with suppress(queue.Empty):
            reader = self._idle.get_nowait()
        try:
            return reader.read(request, report, between)
        finally:
            self._idle.put(reader)

    def close(self) -> None:
        """The idle ones."""
        with suppress(queue.Empty):
            while True:
                self._idle.get_nowait().close()


def _tell(process: subprocess.Popen[bytes], line: bytes, data: bytes = b"") -> None:
    assert process.stdin
    with suppress(OSError):  # it has died, which the end of its output reports
        process.stdin.writelines([line, b"\n", data])
        process.stdin.flush()


def _check_limits(pid: int, silent_s: float) -> None:
    if silent_s > SILENCE_LIMIT_S:
        raise UnreadableFileError(
            f"Reading made no progress for {SILENCE_LIMIT_S:.0f} seconds. The file may be damaged: save it again."
        )
    with suppress(psutil.NoSuchProcess):
        reader = psutil.Process(pid)  # on Windows this is a launcher, and the reader is its child
        if sum(process.memory_info().rss for process in [reader, *reader.children()]) > MEMORY_LIMIT:
            raise UnreadableFileError(f"Reading it takes over {MEMORY_LIMIT / 1e9:g} GB of memory. Split it up.")


def _forward(pipe: IO[bytes], lines: queue.SimpleQueue[bytes]) -> None:
    with suppress(ValueError, OSError):  # the pipe was closed
        for line in pipe:
            if line.endswith(b"\n"):
                lines.put(line)
    lines.put(b"")


def _exit_after(pid: int) -> None:
    """A parser that hangs must not outlive a parent that was killed."""
    with suppress(psutil.NoSuchProcess):
        psutil.Process(pid).wait()
    os._exit(1)


def _cut(reading: Reading) -> Contents:
    return Contents(chunk(reading.blocks), reading.title, reading.pages, reading.notes)


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Windows has no sessions
    threading.Thread(target=_exit_after, args=(int(sys.argv[-1]),), daemon=True).start()
    replies = os.fdopen(os.dup(1), "wb")
    os.dup2(2, 1)  # what a parser prints must not mix with the replies

    def send(reply: Reply) -> None:
        replies.write(REPLY.dump_json(reply) + b"\n")
        replies.flush()
        if not (reply.contents or reply.error):
            sys.stdin.buffer.readline()

    for line in sys.stdin.buffer:
        size, name, password, wants_skim = HEADER.validate_json(line)
        try:
            data = sys.stdin.buffer.read(size)
            file = File(name, data, password, lambda done, of: send(Reply(done / max(of, 1))))
            if wants_skim and (skimmed := skim(file)):
                send(Reply(skimmed=_cut(skimmed)))
            send(Reply(1.0, _cut(read(file))))
        except UnreadableFileError as error:
            send(Reply(error=str(error), locked=isinstance(error, PasswordError)))
        except Exception as error:  # noqa: BLE001 - a parser can raise anything
            send(Reply(error=f"It could not be read ({type(error).__name__}). It may be damaged: save it again."))


if __name__ == "__main__":
    serve()
