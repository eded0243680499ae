"""A loopback server that plays a chat model (OpenAI's and Ollama's protocols), a web site and a hub that is down."""

import json
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

MANUAL = (
    "# Kettle manual\n\n## Descaling\n\n"
    "To descale the kettle, fill it with water and add one sachet of descaler. "
    "Afterwards, rinse the kettle twice with fresh water.\n"
)
QUESTION = "How do I descale the kettle?"
BEGINNING = "To descale the kettle, fill it with water and add one sachet of descaler. Afterwards, rinse "
ENDING = "the kettle twice with fresh water."
WEB_PAGE = "<html><title>Ferry times</title><body><p>The last ferry leaves at 23:15.</p></body></html>"


class MockServer(ThreadingHTTPServer):
    daemon_threads = True

    def __init__(self) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.may_finish = (
            threading.Event()
        )  # while it is clear, an answer hangs after its first sentence, and the hub is silent
        self.reset()
        threading.Thread(target=self.serve_forever, daemon=True).start()

    def reset(self) -> None:
        self.status = 200
        self.paths: list[str] = []
        self.keys: list[str] = []
        self.may_finish.set()


class _Handler(BaseHTTPRequestHandler):
    server: MockServer

    def do_GET(self) -> None:
        self.server.paths.append(self.path)
        if self.path == "/ferry.html":
            self._begin(200, "text/html", WEB_PAGE)
        elif self.path.startswith("/hub"):
            self.server.may_finish.wait()
            self._begin(502, "application/json", "{}")
        else:
            self._begin(404, "application/json", "{}")

    do_HEAD = do_GET

    def do_POST(self) -> None:
        server = self.server
        request = json.loads(self.rfile.read(int(self.headers["content-length"])))
        server.paths.append(self.path)
        server.keys.append(self.headers.get("authorization", ""))
        if (status := 404 if request["model"] == "missing" else server.status) != 200:
            self._begin(status, "application/json", '{"error": {"message": "no"}}')
        elif self.path == "/api/show":
            self._begin(200, "application/json", '{"model_info": {}}')
        elif self.path == "/api/chat":
            reply = {"message": {"role": "assistant", "content": "Hello there."}, "done": True, "done_reason": "stop"}
            self._begin(200, "application/x-ndjson", json.dumps(reply) + "\n")
        else:
            with suppress(ConnectionError):
                self._stream(request["messages"][-1]["content"])

    def _stream(self, prompt: str) -> None:
        self._begin(200, "text/event-stream", "")
        self._chunk(BEGINNING)
        if "sachet" in prompt:
            self.server.may_finish.wait()
        self._chunk(ENDING, "stop")
        self.wfile.write(b"data: [DONE]\n\n")

    def _chunk(self, text: str, finish: str | None = None) -> None:
        choice = {"index": 0, "delta": {"role": "assistant", "content": text}, "finish_reason": finish}
        self.wfile.write(f"data: {json.dumps({'choices': [choice]})}\n\n".encode())

    def _begin(self, status: int, kind: str, body: str) -> None:
        self.send_response(status)
        self.send_header("content-type", kind)
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_: object) -> None:
        pass
