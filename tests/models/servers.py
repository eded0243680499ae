"""Loopback mocks of the providers, in the wire formats that their API references give."""

import json
import socket
import threading
from contextlib import contextmanager, suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from itertools import repeat

from rag_chat.models.choice import ModelChoice

KEY = "sk-test-7f3a9c1e5b"
MODEL = "scribe"
# The status, the error's type and its message. Each repeats the key, as a careless server might.
REFUSALS = {
    "key": (401, "authentication_error", f"Incorrect API key provided: {KEY}"),
    "rate": (429, "rate_limit_error", f"Rate limit reached for {KEY}"),
    "model": (404, "not_found_error", f"model '{MODEL}' not found for {KEY}"),
    "memory": (500, "api_error", f"model requires more system memory (9 GiB) than is available (2 GiB) {KEY}"),
    "busy": (503, "overloaded_error", f"Loading model {KEY}"),
    "fault": (500, "api_error", f"Internal error {KEY}"),
    "overflow": (400, "invalid_request_error", f"the request exceeds the available context size {KEY}"),
}


@contextmanager
def serving(handler, state):
    """The address of a server whose handler finds `state` at `self.server.state`."""
    with ThreadingHTTPServer(("127.0.0.1", 0), handler) as server:
        server.state = state
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield f"http://127.0.0.1:{server.server_port}"
        finally:
            server.shutdown()


@contextmanager
def dead_address():
    """A port that is held, so that nothing else can be there, and on which nothing listens."""
    with socket.socket() as held:
        held.bind(("127.0.0.1", 0))
        yield f"http://127.0.0.1:{held.getsockname()[1]}"


class QuietHandler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *args):
        pass

    def begin(self, status, headers):
        self.send_response(status)
        for name, value in (headers | {"Connection": "close"}).items():
            self.send_header(name, str(value))
        self.end_headers()

    def send_json(self, value, status=200):
        body = json.dumps(value).encode()
        self.begin(status, {"Content-Type": "application/json", "Content-Length": len(body)})
        self.wfile.write(body)


class Provider:
    """What the mock will do, and what it has been sent."""

    path, media_type = "", "text/event-stream"

    def __init__(self):
        self.url = ""
        self.reply, self.fault, self.context = "Hello there.", None, 32768
        self.headers, self.chats = [], []
        self.released, self.hung_up = threading.Event(), threading.Event()

    def choice(self, **changes):
        return ModelChoice(**{"name": f"{self.name}:{MODEL}", "url": self.url + self.path, "key": KEY} | changes)

    @property
    def last_prompt(self):
        return self.chats[-1]["messages"][-1]["content"]

    def opening(self):
        return ""


class OpenAI(Provider):
    name, path, chat_path = "openai", "/v1", "/v1/chat/completions"

    def facts(self):
        return {"object": "list", "data": [{"id": MODEL, "object": "model", "max_model_len": self.context}]}

    def error(self, kind, message):
        return {"error": {"message": message, "type": kind, "param": None, "code": None}}

    def opening(self):
        return self._chunk({"role": "assistant", "content": ""})

    def piece(self, text):
        return self._chunk({"content": text})

    def ending(self, cut):
        return self._chunk({}, "length" if cut else "stop") + "data: [DONE]\n\n"

    def event(self, value):
        return f"data: {json.dumps(value)}\n\n"

    def _chunk(self, delta, reason=None):
        choice = {"index": 0, "delta": delta, "finish_reason": reason}
        return self.event({"id": "c1", "object": "chat.completion.chunk", "model": MODEL, "choices": [choice]})


class Ollama(Provider):
    name, chat_path, media_type = "ollama", "/api/chat", "application/x-ndjson"

    def facts(self):
        return {"model_info": {"general.architecture": "llama", "llama.context_length": self.context}}

    def error(self, kind, message):
        return {"error": message}

    def piece(self, text, **more):
        return self.event({"model": MODEL, "message": {"role": "assistant", "content": text}, "done": False} | more)

    def ending(self, cut):
        return self.piece("", done=True, done_reason="length" if cut else "stop")

    def event(self, value):
        return json.dumps(value) + "\n"


class Anthropic(Provider):
    name, chat_path = "anthropic", "/v1/messages"

    def error(self, kind, message):
        return {"type": "error", "error": {"type": kind, "message": message}}

    def opening(self):
        usage = {"input_tokens": 9, "output_tokens": 1}
        message = {"id": "m1", "type": "message", "role": "assistant", "content": [], "model": MODEL, "usage": usage}
        block = {"type": "content_block_start", "index": 0, "content_block": {"type": "text", "text": ""}}
        return self.event({"type": "message_start", "message": message}, block, {"type": "ping"})

    def piece(self, text):
        return self.event({"type": "content_block_delta", "index": 0, "delta": {"type": "text_delta", "text": text}})

    def ending(self, cut):
        delta = {"stop_reason": "max_tokens" if cut else "end_turn", "stop_sequence": None}
        return self.event(
            {"type": "content_block_stop", "index": 0},
            {"type": "message_delta", "delta": delta, "usage": {"output_tokens": 5}},
            {"type": "message_stop"},
        )

    def event(self, *values):
        return "".join(f"event: {value['type']}\ndata: {json.dumps(value)}\n\n" for value in values)


class ProviderHandler(QuietHandler):
    def do_POST(self):
        provider = self.server.state
        body = self.rfile.read(int(self.headers.get("Content-Length", 0)))
        provider.headers.append(str(self.headers))
        if provider.fault == "silence":
            provider.released.wait()
        elif provider.fault in REFUSALS:
            status, *error = REFUSALS[provider.fault]
            self.send_json(provider.error(*error), status)
        elif self.path == provider.chat_path:
            provider.chats.append(json.loads(body))
            self.begin(200, {"Content-Type": provider.media_type, "Transfer-Encoding": "chunked"})
            with suppress(OSError):
                self._stream(provider)
            provider.hung_up.set()
        elif provider.fault == "no list":
            self.send_json(["not what the client expects"])
        elif self.path in ("/v1/models", "/api/show"):
            self.send_json(provider.facts())
        else:
            self.send_json(provider.error("not_found_error", "404 page not found"), 404)

    do_GET = do_POST

    def _stream(self, provider):
        fault = provider.fault
        endless = {"runaway": repeat("and on "), "endless thinking": repeat("")}
        if opening := provider.opening():
            self._send(opening)
        for text in endless.get(fault) or (f"{word} " for word in provider.reply.split()):
            self._send(provider.piece(text))
        if fault == "stall":
            provider.released.wait()
        elif fault == "error event":
            self._send(provider.event(provider.error("api_error", f"Something failed {KEY}")))
        elif fault not in ("dropped", "unfinished"):
            self._send(provider.ending(cut=fault == "length"))
        if fault != "dropped":
            self._send("")

    def _send(self, text):
        self.wfile.write(b"%x\r\n%b\r\n" % (len(text.encode()), text.encode()))
