"""E-mail, as .eml and as Outlook's .msg, with its attachments."""

import mimetypes
import struct
from collections.abc import Iterable, Iterator
from contextlib import suppress
from email import message_from_bytes, policy
from email.errors import MessageError
from email.message import MIMEPart
from pathlib import PurePath
from typing import cast

from oxmsg import Message
from oxmsg.domain.model import UnrecognizedCodePageError, UnsupportedEncodingError

from rag_chat.core.blocks import Block, File, Reading
from rag_chat.core.errors import UnreadableFileError
from rag_chat.reading.html import html_blocks
from rag_chat.reading.members import Member, read_members
from rag_chat.reading.package import damaged
from rag_chat.reading.text import decode, text_blocks, tidy

FIELDS = ("From", "To", "Cc", "Date")
SIGNATURES = ("application/pgp-signature", "application/pkcs7-signature", "application/x-pkcs7-signature")
SMALL_PICTURE_BYTES = 30_000  # logos under a signature are smaller, and screenshots larger
DISPLAY_TO, DISPLAY_CC = 0x0E04, 0x0E03  # Outlook's PidTagDisplayTo and PidTagDisplayCc


def read_eml(file: File) -> Reading:
    try:
        message = message_from_bytes(file.data.removeprefix(b"\xef\xbb\xbf").lstrip(), policy=policy.default)
        subject, fields = str(message["Subject"] or ""), [str(message[name] or "") for name in FIELDS]
        parts = list(_parts(message))
    except (MessageError, ValueError, IndexError, AttributeError, RecursionError) as error:
        raise damaged("an e-mail") from error
    body = [part for part in parts if isinstance(part, Block)]
    return _reading(file, subject, fields, body, [part for part in parts if isinstance(part, Member)], [])


def read_msg(file: File) -> Reading:
    try:
        message = Message.load(file.data)
        recipients = [message.properties.str_prop_value(key) or "" for key in (DISPLAY_TO, DISPLAY_CC)]
        recipients[0] = recipients[0] or ", ".join(person.email_address for person in message.recipients)
        sent = f"{message.sent_date:%a, %d %b %Y %H:%M %Z}" if message.sent_date else ""
        sender = str(policy.default.header_fetch_parse("From", message.sender or ""))
        subject, fields = message.subject, [sender, *recipients, sent]
        body = html_blocks(message.html_body or "") or list(text_blocks((message.body or "").replace("\r\n", "\n")))
        attached = [(item.file_name, item.mime_type or "", item.file_bytes) for item in message.attachments]
    except (UnrecognizedCodePageError, UnsupportedEncodingError) as error:
        raise UnreadableFileError("Its encoding is not known. Save it from Outlook as a Unicode message.") from error
    except (ValueError, OSError, LookupError, struct.error) as error:
        raise damaged("an Outlook message") from error
    members = [member for name, kind, data in attached if data for member in _attachment(name, kind, data)]
    notes = [
        f"{name or 'An attached message'} was not read. Save it from Outlook as a file of its own, and add that."
        for name, _, data in attached
        if not data
    ]
    if not body:
        notes.append("The message has no plain or HTML text. If Outlook shows some, save it as .eml or PDF.")
    return _reading(file, subject, fields, body, members, notes)


def _reading(
    file: File, subject: str, fields: Iterable[str], body: list[Block], members: list[Member], notes: list[str]
) -> Reading:
    subject = tidy(subject)
    lines = tidy("\n".join(f"{name}: {value}" for name, value in zip(FIELDS, fields, strict=True) if value))
    head = [block for block in (Block(subject, "heading", 1), Block(lines)) if block.text]
    attached = read_members(file, members, "attachment")
    return Reading((*head, *body, *attached.blocks), subject, notes=(*notes, *attached.notes))


def _parts(part: MIMEPart) -> Iterator[Block | Member]:
    kind, name = part.get_content_type(), part.get_filename()
    if kind == "message/rfc822":
        yield from _attachment(f"{PurePath(name or 'message').stem}.eml", kind, part.get_content().as_bytes())
    elif kind == "multipart/alternative":
        # The same message in several forms, the richest last.
        forms = (list(_parts(form)) for form in reversed(list(part.iter_parts())) if _is_body(form))
        yield from next(filter(None, forms), [])
    elif part.is_multipart():
        for inner in part.iter_parts():
            yield from _parts(inner)
    elif _is_body(part) and not name and not part.is_attachment():
        text = _text(part)
        yield from html_blocks(text) if kind == "text/html" else text_blocks(text)
    elif kind not in SIGNATURES:
        yield from _attachment(name, kind, _content(part))


def _is_body(part: MIMEPart) -> bool:
    return part.get_content_maintype() == "multipart" or part.get_content_type() in ("text/plain", "text/html")


def _content(part: MIMEPart) -> bytes:
    return cast(bytes, part.get_payload(decode=True))


def _text(part: MIMEPart) -> str:
    data = _content(part)
    # Mail programs that say ASCII or Latin-1 often send something else.
    if (charset := part.get_content_charset("us-ascii")) not in ("us-ascii", "iso-8859-1"):
        with suppress(LookupError, UnicodeError):
            return data.decode(charset).replace("\r\n", "\n")
    return decode(data)


def _attachment(name: str | None, kind: str, data: bytes) -> Iterator[Member]:
    if kind.startswith("image/") and len(data) < SMALL_PICTURE_BYTES and (not name or name.startswith("image")):
        return
    name = tidy(name or "") or "unnamed"
    suffix = "" if PurePath(name).suffix else mimetypes.guess_extension(kind) or ""
    yield Member(name + suffix, len(data), lambda: data)
