"""A real PostgreSQL server with pgvector, on loopback. POSTGRES_BIN names the folder of its programs."""

import itertools
import os
import shutil
import socket
import subprocess
import tempfile
import time
from contextlib import closing, contextmanager, suppress
from pathlib import Path

import psutil
import psycopg

from rag_chat.storage.opening import open_database

PATIENCE_S = 60


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


class Server:
    def __init__(self, programs, folder):
        self._programs, self._folder, self._port = Path(programs), folder, free_port()
        self._user = "nobody" if hasattr(os, "geteuid") and os.geteuid() == 0 else None  # it refuses to run as root
        self._numbers = itertools.count()
        if self._user:
            shutil.chown(folder, self._user)
        command = [self._programs / "initdb", "-D", "data", "-U", "tests", "-A", "trust", "-E", "UTF8", "--no-sync"]
        subprocess.run(command, cwd=folder, user=self._user, check=True, capture_output=True)

    def start(self):
        command = [self._programs / "postgres", "-D", "data", "-h", "127.0.0.1", "-p", str(self._port), "-k", "", "-F"]
        with (self._folder / "log.txt").open("ab") as log:
            self._process = psutil.Popen(command, cwd=self._folder, user=self._user, stdout=log, stderr=log)
        deadline = time.monotonic() + PATIENCE_S
        while True:
            with suppress(psycopg.OperationalError):
                return self.run("SELECT 1")
            assert self._process.poll() is None and time.monotonic() < deadline, (self._folder / "log.txt").read_text()
            time.sleep(0.05)

    def kill(self):
        self._process.suspend()  # so that it starts no more
        for process in (processes := [*self._process.children(), self._process]):
            with suppress(psutil.NoSuchProcess):
                process.kill()
        psutil.wait_procs(processes, PATIENCE_S)

    def stop(self):
        subprocess.run(
            [self._programs / "pg_ctl", "stop", "-D", "data", "-m", "immediate"],
            cwd=self._folder,
            user=self._user,
            capture_output=True,
        )
        self._process.wait(PATIENCE_S)

    def url(self, name="postgres"):
        return f"postgresql://tests@127.0.0.1:{self._port}/{name}"

    def run(self, statement, url=None):
        with psycopg.connect(url or self.url(), autocommit=True) as connection:
            result = connection.execute(statement)
            return result.fetchall() if result.description else None

    @contextmanager
    def database(self, migrated=True):
        name = f"library{next(self._numbers)}"
        if migrated and not self.run("SELECT 1 FROM pg_database WHERE datname = 'migrated'"):
            self.run("CREATE DATABASE migrated")
            with closing(open_database(self._folder / "home", self.url("migrated"))):
                pass
        self.run(f"CREATE DATABASE {name} TEMPLATE {'migrated' if migrated else 'template0'} STRATEGY file_copy")
        yield self.url(name)
        self.run(f"DROP DATABASE {name} WITH (FORCE)")


@contextmanager
def started(programs):
    with tempfile.TemporaryDirectory() as folder:  # pytest's folders are closed to other users
        server = Server(programs, Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
