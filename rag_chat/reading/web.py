"""A web page or a file, by its URL."""

import mimetypes
import re
import socket
import ssl
import threading
import time
from contextlib import closing, suppress
from http import HTTPStatus
from http.client import HTTPConnection, HTTPException, HTTPResponse
from ipaddress import IPv6Address, ip_address, ip_network
from pathlib import PurePosixPath
from urllib.parse import SplitResult, quote, unquote, urljoin, urlsplit

import truststore

from rag_chat.core.blocks import File
from rag_chat.core.errors import InputError, UnreadableFileError, UnsupportedFileError
from rag_chat.reading.formats import READERS
from rag_chat.reading.limits import MB, size_text

MAX_DOWNLOAD_BYTES = 100 * MB
MAX_SECONDS = 120.0  # for all of it: 100 MB at 7 Mbit/s
CONNECT_SECONDS = 10.0  # for each of a host's addresses
MAX_REDIRECTS = 10
PORTS = {"http": 80, "https": 443}
REDIRECTS = (301, 302, 303, 307, 308)
HEADERS = {"User-Agent": "rag-chat", "Accept": "*/*"}
# Servers give these types to many formats, which the name tells apart.
VAGUE_TYPES = ("text/plain", "application/octet-stream", "application/zip", "application/vnd.ms-excel")
SUFFIXES = {
    "text/markdown": ".md",
    "application/xhtml+xml": ".html",
    "application/epub+zip": ".epub",
    "application/rtf": ".rtf",
    "application/xml": ".xml",
    "application/vnd.oasis.opendocument.text": ".odt",
    "application/vnd.oasis.opendocument.presentation": ".odp",
    "application/vnd.oasis.opendocument.spreadsheet": ".ods",
    "application/vnd.openxmlformats-officedocument.wordprocessingml.document": ".docx",
    "application/vnd.openxmlformats-officedocument.presentationml.presentation": ".pptx",
    "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet": ".xlsx",
}

URL_SIGNS = "%/?#:@!$&'()*+,;=[]"

_NAT64 = ip_network("64:ff9b::/96")
# A password may be pasted with a "/", "?" or "#" in it. A number after the colon is a port.
_LOGIN = re.compile(r"(?<=://)(?:[^\s/?#:\[]*:(?!\d*(?:[/?#]|$))[^@]*)?[^/?#]*@")


def fetch(url: str, allow_private: bool = False) -> File:
    deadline = time.monotonic() + MAX_SECONDS
    url = without_login(url.strip())
    for _ in range(MAX_REDIRECTS + 1):
        try:
            result = _get(urlsplit(url), allow_private, deadline)
            if isinstance(result, File):
                return result
            url = urljoin(url, result)
        except (OSError, HTTPException) as error:
            late = time.monotonic() >= deadline
            cause = f"it took more than {MAX_SECONDS:g} seconds" if late else str(error) or type(error).__name__
            raise UnreadableFileError(f"It could not be downloaded: {cause}. Check it in a browser.") from error
        except ValueError as error:
            raise InputError(f"{url} is not a valid web address. Copy it from the browser again.") from error
    raise UnreadableFileError(f"It redirects more than {MAX_REDIRECTS} times. Save it from a browser, and add that.")


def without_login(text: str) -> str:
    """With any user name and password taken out of its URLs."""
    return _LOGIN.sub("", text)


def is_public(address: str) -> bool:
    """Whether an IP address is on the open internet, also when it is an IPv4 address carried in an IPv6 one."""
    ip = ip_address(address)
    if isinstance(ip, IPv6Address):
        if inner := ip.ipv4_mapped or ip.sixtofour or (ip in _NAT64 and ip_address(ip.packed[-4:])):
            return is_public(str(inner))
        if ip.is_site_local:
            return False
    return ip.is_global and not ip.is_multicast and not ip.is_reserved


def _get(url: SplitResult, allow_private: bool, deadline: float) -> File | str:
    """The file, or where it has moved to."""
    if url.scheme not in PORTS or not url.hostname:
        raise InputError(f"{url.geturl()} is not a web address. It must start with http:// or https://.")
    host, port = url.hostname.encode("idna").decode(), url.port or PORTS[url.scheme]
    with closing(HTTPConnection(host, port)) as connection:
        connection.default_port = PORTS[url.scheme]
        connection.sock = _connect(host, port, allow_private, deadline)
        # A socket's own timeout starts afresh with each byte, so a slow server could keep it for ever.
        with connection.sock.dup() as handle:
            timer = threading.Timer(deadline - time.monotonic(), _hang_up, [handle])
            timer.start()
            try:
                if url.scheme == "https":
                    context = truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)
                    connection.sock = context.wrap_socket(connection.sock, server_hostname=host)
                target = (url.path or "/") + (f"?{url.query}" if url.query else "")
                connection.request("GET", quote(target, safe=URL_SIGNS), headers=HEADERS)
                with connection.getresponse() as response:
                    result = _receive(response, url)
            finally:
                timer.cancel()
    if time.monotonic() >= deadline:
        raise TimeoutError
    return result


def _connect(host: str, port: int, allow_private: bool, deadline: float) -> socket.socket:
    """The name is looked up once, so that it cannot point elsewhere between the check and the connection."""
    addresses = socket.getaddrinfo(host, port, type=socket.SOCK_STREAM)
    if not allow_private and not all(is_public(str(entry[4][0])) for entry in addresses):
        raise InputError(
            f"{host} is a private address, which is refused by default. "
            "Save the page and add the file, or set RAG_CHAT_ALLOW_PRIVATE_URLS=1."
        )
    failure: OSError = TimeoutError()
    for family, kind, protocol, _, address in addresses:
        if (left := deadline - time.monotonic()) <= 0:
            break
        try:
            with socket.socket(family, kind, protocol) as attempt:
                attempt.settimeout(min(left, CONNECT_SECONDS))
                attempt.connect(address)
                attempt.settimeout(left)
                return attempt.dup()
        except OSError as error:
            failure = error
    raise failure


def _hang_up(handle: socket.socket) -> None:
    with suppress(OSError):
        handle.shutdown(socket.SHUT_RDWR)


def _receive(response: HTTPResponse, url: SplitResult) -> File | str:
    if response.status in REDIRECTS and (location := response.getheader("Location")):
        return quote(location, safe=URL_SIGNS, encoding="latin-1")
    if response.status != HTTPStatus.OK:
        raise UnreadableFileError(
            f"The server answered {response.status} {response.reason}. If it opens in a browser, save it and add that."
        )
    name = _name(response, url)
    announced = response.length or 0
    data = b"" if announced > MAX_DOWNLOAD_BYTES else response.read(MAX_DOWNLOAD_BYTES + 1)
    if max(announced, len(data)) > MAX_DOWNLOAD_BYTES:
        raise UnreadableFileError(f"It is over {size_text(MAX_DOWNLOAD_BYTES)}. Download it, and add the file.")
    if len(data) < announced:
        raise ConnectionError("the connection broke off")
    return File(name, data)


def _name(response: HTTPResponse, url: SplitResult) -> str:
    kind = response.headers.get_content_type()
    name = PurePosixPath(response.headers.get_filename() or unquote(url.path)).name or url.hostname or ""
    own = READERS.get(PurePosixPath(name).suffix.lower())
    suffix = SUFFIXES.get(kind) or mimetypes.guess_extension(kind) or ""
    if own and url.path.strip("/") and (kind in VAGUE_TYPES or READERS.get(suffix) in (own, None)):
        return name
    if suffix not in READERS:
        raise UnsupportedFileError(f"It is of type {kind}, which cannot be read. Save it as PDF or text, and add that.")
    return name + suffix
