import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest

from rag_chat.core.errors import InputError, UnreadableFileError
from rag_chat.reading import formats, web

HTML = {"Content-Type": "text/html; charset=utf-8"}
ROUTES = {
    "/": (200, HTML, b"<p>Hello</p>"),
    "/caf%C3%A9.pdf": (200, HTML, b"<p>Sign in</p>"),
    "/data.csv": (200, {"Content-Type": "text/plain"}, b"a,b"),
    "/get?id=1": (200, {"Content-Type": "application/pdf", "Content-Disposition": 'inline; filename="../r"'}, b"%PDF"),
    "/film": (200, {"Content-Type": "video/mp4"}, b"x"),
    "/cut": (200, HTML | {"Content-Length": "99"}, b"x"),
    "/large": (200, HTML, b"x" * 2000),
    "/moved": (302, {"Location": "/data.csv"}, b""),
    "/loop": (302, {"Location": "/loop"}, b""),
    "/inward": (302, {"Location": "http://inner.test/"}, b""),
    "/disk": (302, {"Location": "file:///notes.txt"}, b""),
}


class Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        self.server.hosts.append(self.headers["Host"])
        with suppress(OSError):
            while self.path == "/slow":
                self.wfile.write(b"H")
                threading.Event().wait(0.02)
            status, headers, body = ROUTES.get(self.path, (404, {}, b""))
            self.send_response(status)
            for header in headers.items():
                self.send_header(*header)
            self.end_headers()
            self.wfile.write(body)

    def log_message(self, *_):
        pass


@pytest.fixture
def server(monkeypatch):
    """A mock that every name resolves to, so that nothing can be sent anywhere else."""
    with ThreadingHTTPServer(("127.0.0.1", 0), Handler) as mock:
        mock.hosts, mock.lookups = [], []

        def resolve(host, *_, **__):
            mock.lookups.append(host)
            return [(socket.AF_INET, socket.SOCK_STREAM, 0, "", mock.server_address)]

        monkeypatch.setattr(socket, "getaddrinfo", resolve)
        threading.Thread(target=mock.serve_forever, args=(0.01,)).start()
        yield mock
        mock.shutdown()


@pytest.mark.parametrize(
    "address",
    [
        *("127.0.0.1", "10.1.2.3", "192.168.0.1", "169.254.1.1", "100.64.0.1", "0.0.0.0", "224.0.0.1"),
        *("::1", "fe80::1", "fd00::1", "fec0::1", "::ffff:10.0.0.1", "64:ff9b::a00:1", "2002:a00:1::", "::10.0.0.1"),
    ],
)
def test_addresses_that_are_not_public(address):
    assert not web.is_public(address)


def test_public_addresses():
    assert all(map(web.is_public, ["93.184.216.34", "2606:2800:220:1::1", "64:ff9b::5db8:d822"]))


def test_a_page_is_fetched_from_the_address_that_was_checked(server):
    assert formats.read(web.fetch("http://site.test", allow_private=True)).blocks[0].text == "Hello"
    assert server.hosts == server.lookups == ["site.test"]


@pytest.mark.parametrize(
    ("path", "name"),
    [("/", "site.test.html"), ("/café.pdf", "café.pdf.html"), ("/moved", "data.csv"), ("/get?id=1", "r.pdf")],
)
def test_the_name_fits_the_content(server, path, name):
    assert web.fetch(f"http://site.test{path}", allow_private=True).name == name


def test_a_private_address_is_refused(server):
    with pytest.raises(InputError, match="private"):
        web.fetch("http://site.test/")
    assert server.hosts == []


def test_a_redirect_is_checked_too(server, monkeypatch):
    monkeypatch.setattr(web, "is_public", lambda address: server.lookups[-1] == "site.test")
    with pytest.raises(InputError, match=r"inner\.test is a private"):
        web.fetch("http://site.test/inward")
    assert server.hosts == ["site.test"]


@pytest.mark.parametrize("url", ["ftp://site.test/", "site.test", "http://site.test:x/", "http://site.test/disk"])
def test_only_web_addresses_are_taken(server, url):
    with pytest.raises(InputError, match="web address"):
        web.fetch(url, allow_private=True)


@pytest.mark.parametrize(
    ("path", "words"),
    [("/gone", "404"), ("/loop", "redirects"), ("/film", "video/mp4"), ("/cut", "broke off"), ("/large", "It is over")],
)
def test_failures_name_their_cause(server, monkeypatch, path, words):
    monkeypatch.setattr(web, "MAX_DOWNLOAD_BYTES", 1000)
    with pytest.raises(UnreadableFileError, match=words):
        web.fetch(f"http://site.test{path}", allow_private=True)


def test_a_server_that_drips_is_given_up(server, monkeypatch):
    monkeypatch.setattr(web, "MAX_SECONDS", 0.2)
    with pytest.raises(UnreadableFileError, match="took more than"):
        web.fetch("http://site.test/slow", allow_private=True)
