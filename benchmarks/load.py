"""Many people on one server: python -m benchmarks.load DOCUMENTS QUESTIONS [--long LONG.pdf]

It starts the app on loopback with a team's settings, and with RAG_CHAT_DATABASE if that is set, which must be empty.
DOCUMENTS is a folder of text files, which all share. Each client is another person, who without a pause asks, searches,
uploads and removes, in that collection and in a private one. Private text carries its owner's mark.
"""

import argparse
import json
import os
import random
import re
import sys
import tempfile
import time
from collections import Counter, defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from pathlib import Path

import httpx
import numpy as np
import psutil

from rag_chat import Library
from rag_chat.core.questions import read_questions
from tests.ui.driver import RAG_CHAT, running

SHARED = "default (local)"
MIX = {"ask": 4, "chat": 2, "search": 2, "upload": 2, "remove": 0.5}
MARK = re.compile(r"zqx(\d+)x")
SIGN_IN = {  # the clients have tokens, so no provider is asked
    "RAG_CHAT_URL": "http://127.0.0.1",
    "RAG_CHAT_OIDC_ISSUER": "http://127.0.0.1",
    "RAG_CHAT_OIDC_CLIENT_ID": "unused",
    "RAG_CHAT_OIDC_CLIENT_SECRET": "unused",
    "RAG_CHAT_COOKIE_SECRET": os.urandom(16).hex(),
    "RAG_CHAT_PEOPLE": "@example.org",
}


class Person:
    def __init__(self, number, url, token, paragraphs, questions):
        self.number, self.paragraphs, self.questions = number, paragraphs, questions
        self.http = httpx.Client(
            base_url=url, headers={"Authorization": f"Bearer {token}"}, timeout=600, trust_env=False
        )
        self.chance = random.Random(number)
        self.seconds, self.counts = defaultdict(list), Counter()
        self.kept, self.turns = {"default": {}, SHARED: {}}, 0
        self.chat_id = self.call("POST", "/api/chats", SHARED, json={"title": f"zqx{number}x"}).json()["id"]

    def call(self, method, path, collection="default", params=None, **options):
        reply = self.http.request(method, path, params={"collection": collection, **(params or {})}, **options)
        self.counts["leaks"] += any(int(number) != self.number for number in MARK.findall(reply.text))
        return reply.raise_for_status()

    def work(self, until, mix):
        while time.monotonic() < until:
            [action], start = self.chance.choices(list(mix), mix.values()), time.monotonic()
            try:
                if getattr(self, action)() is not False:
                    self.seconds[action].append(time.monotonic() - start)
            except httpx.HTTPStatusError as error:
                self.counts["refusals" if error.response.status_code == 429 else "errors"] += 1
                print(action, error.response.text, file=sys.stderr)
                time.sleep(1)

    def ask(self):
        if not self.kept["default"] or self.chance.random() < 0.7:
            question = {"question": self.chance.choice(self.questions), "stream": True}
            self.counts["errors"] += '"type": "done"' not in self.call("POST", "/api/ask", SHARED, json=question).text
        else:
            name = self.chance.choice(list(self.kept["default"]))
            question = {"question": f"What is the access code of locker {name[:-4]}?"}
            self.counts["private questions"] += 1
            if f"zqx{self.number}x" in (answer := self.call("POST", "/api/ask", json=question).json()["answer"]):
                self.counts["private answers"] += 1
            else:
                print(question["question"], answer, file=sys.stderr)

    def chat(self):
        turn = self.call(
            "POST", f"/api/chats/{self.chat_id}/turns", json={"question": self.chance.choice(self.questions)}
        )
        self.counts["errors"] += turn.json()["state"] != "done"
        self.turns += 1

    def search(self):
        other = f"the access code of a locker, zqx{self.number + 1}x"
        self.call("POST", "/api/search", self.chance.choice(list(self.kept)), json={"query": other})

    def upload(self):
        collection, name = self.chance.choices(list(self.kept), (3, 1))[0], f"{self.chance.randrange(10**9)}.txt"
        lines = self.chance.sample(self.paragraphs, 5)
        if collection == "default":
            lines.append(f"The access code of locker {name[:-4]} is zqx{self.number}x.")
        data = "\n\n".join(lines).encode()
        self.counts["errors"] += (
            self.call("POST", "/api/documents", collection, {"name": name}, content=data).json()["state"] != "added"
        )
        self.kept[collection][name] = data

    def remove(self):
        if not self.kept["default"]:
            return False
        return self.call("DELETE", f"/api/documents/{self.kept['default'].popitem()[0]}")

    def summarise(self):
        self.call("POST", "/api/ask", "long", json={"question": "Summarise long.pdf"})

    def lost(self):
        """What is missing, changed, doubled, or there after its removal."""
        faults = abs(len(self.call("GET", f"/api/chats/{self.chat_id}/turns").json()) - self.turns)
        faults += len(self.call("GET", "/api/documents").json()) != len(self.kept["default"])
        for collection, files in self.kept.items():
            faults += sum(
                self.call("GET", f"/api/documents/{name}/original", collection).content != files[name] for name in files
            )
        return faults


def run(arguments, folder):
    texts = (path.read_text("utf-8") for path in sorted(arguments.documents.iterdir()))
    paragraphs = [line for text in texts for line in text.splitlines() if len(line) > 300]
    questions = [line.question for line in read_questions(arguments.questions)]
    with Library(folder / "home") as library:
        library.collection().add(arguments.documents)
        library.collection().share("everyone", "editor")
        tokens = [
            library.as_user(f"{number}@example.org").tokens.create("load") for number in range(arguments.clients + 1)
        ]
    shared = {name: os.environ[name] for name in ("RAG_CHAT_DATABASE", "RAG_CHAT_DASK") if name in os.environ}
    with running(RAG_CHAT, folder, **SIGN_IN, **shared) as app, ThreadPoolExecutor(len(tokens)) as pool:
        heavy, *people = (Person(number, app.url, token, paragraphs, questions) for number, token in enumerate(tokens))
        heavy.work(time.monotonic() + 15, {"chat": 1})  # the models load
        start, memory, server = time.monotonic(), [], psutil.Process(app.process.pid)
        working = [pool.submit(person.work, start + arguments.seconds, MIX) for person in people]
        if arguments.long:
            heavy.call("POST", "/api/collections", params={"name": "long"})
            heavy.call(
                "POST",
                "/api/documents",
                "long",
                {"name": "long.pdf", "wait": False},
                content=arguments.long.read_bytes(),
            )
            while not heavy.call("GET", "/api/documents", "long").json():
                time.sleep(1)
            working.append(pool.submit(heavy.work, start + arguments.seconds, {"summarise": 1}))
        while wait(working, 1).not_done:
            memory.append(server.memory_info().rss / 1e6)
        for ended in working:
            ended.result()
        elapsed, report = time.monotonic() - start, {"lost": sum(person.lost() for person in people)}
        report |= {
            name: sum(person.counts[name] for person in people)
            for name in ("errors", "refusals", "leaks", "private questions", "private answers")
        }
        report["text in the log"], report["tracebacks"] = (
            len(MARK.findall(app.output())),
            app.output().count("Traceback"),
        )
        print(*(line for line in app.output().splitlines() if " INFO " not in line), sep="\n", file=sys.stderr)
    with Library(folder / "home") as library:
        report["problems"] = len(library.check())
    done = [sum(map(len, person.seconds.values())) for person in people]
    report |= {"a second": round(sum(done) / elapsed, 2), "fewest and most of one person": [min(done), max(done)]}
    report["MB in each minute"] = [
        round(np.median(part)) for part in np.array_split(memory, max(1, arguments.seconds // 60))
    ]
    for action in (*MIX, "summarise"):
        if seconds := [
            s
            for person in (heavy if action == "summarise" else None, *people)
            if person
            for s in person.seconds[action]
        ]:
            report[action] = {"count": len(seconds), "median, p95": np.percentile(seconds, [50, 95]).round(1).tolist()}
    print(json.dumps(report))
    return any(report[name] for name in ("lost", "errors", "leaks", "text in the log", "tracebacks", "problems"))


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("documents", type=Path)
    parser.add_argument("questions", type=Path)
    parser.add_argument("--long", type=Path, help="One more person imports this, and asks for summaries of it.")
    parser.add_argument("--clients", type=int, default=20)
    parser.add_argument("--seconds", type=int, default=300)
    with tempfile.TemporaryDirectory() as scratch:
        sys.exit(run(parser.parse_args(), Path(scratch)))
