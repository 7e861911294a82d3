"""Mail, as single messages or in an mbox.

``text`` is the subject, sender and body, which are also columns. Attachments and markup are left
out. A charset's name means what it does in the WHATWG Encoding Standard, or else in Python.
"""

import email
import email.policy
import re
from collections.abc import Iterator
from contextlib import suppress
from email.header import decode_header
from email.message import Message
from html.parser import HTMLParser
from typing import IO

import webencodings

from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.readers.documents import MAIL_FIELDS, TEXT

MBOX = rb"From \S+ .*\d:\d\d.*\r?\n[!-9;-~]+:"
_FIELD = rb"[!-9;-~]+:.*\n([ \t].*\n)*"
_OF_MAIL = rb"(?im)^(received|return-path|mime-version|content-type|content-transfer-encoding):"


def is_mail(head: bytes, name: str) -> bool:
    """A text that only opens with ``From:`` and ``Subject:`` is none, unless its name says so."""
    fields = re.match(rb"(%s)+" % _FIELD, head)
    named = name.lower().removesuffix(".gz").endswith((".eml", ".mbox"))
    return bool(named or re.match(MBOX, head) or (fields and re.search(_OF_MAIL, fields[0])))


def messages(stream: IO[bytes], source: str) -> Iterator[dict[str, str]]:
    """The subject, sender and body of each, and all three as one text."""
    lines: list[bytes] = []
    boxed, size = False, 0
    for line in iter(lambda: stream.readline(limits.ROW_BYTES), b""):
        if line.startswith(b"From ") and (boxed or not lines) and re.match(MBOX, line + b"a:"):
            if lines:
                yield _fields(b"".join(lines))
            lines, boxed, size = [], True, 0
        elif (size := size + len(line)) <= limits.ROW_BYTES:
            lines.append(line)
        else:
            raise InputError(
                f"{source} has a message over the limit of {limits.ROW_BYTES >> 20} MB."
            )
    if lines:
        yield _fields(b"".join(lines))


def _fields(raw: bytes) -> dict[str, str]:
    message = email.message_from_bytes(raw, policy=email.policy.compat32)
    found = _header(message, "subject"), _header(message, "from"), _body(message)
    return {**dict(zip(MAIL_FIELDS, found, strict=True)), TEXT: "\n".join(found)}


def _decoded(data: bytes, charset: str | None) -> str:
    """By the WHATWG's labels, as mail programs do, or else by Python's.

    Spam names character sets that do not exist, and must be read all the same.
    """
    encoding = webencodings.lookup(charset or "utf-8")
    if encoding and encoding.name != "replacement":  # which stands for those that browsers refuse
        return str(webencodings.decode(data, encoding)[0])
    with suppress(LookupError, ValueError):
        return data.decode(charset or "utf-8", "replace").encode(errors="replace").decode()
    return data.decode(errors="replace")


def _header(message: Message, name: str) -> str:
    value = message.get(name, "")
    if isinstance(value, str):  # if left folded, it would lose the space that starts each line
        value = re.sub(r"[\r\n]", "", value)
    with suppress(email.errors.HeaderParseError):
        parts = decode_header(value)
        return "".join(p if isinstance(p, str) else _decoded(p, c) for p, c in parts)
    return str(message[name])


def _body(part: Message) -> str:
    """Without attachments, and with one of each set of alternatives."""
    if part.get_content_disposition() == "attachment":
        return ""
    if part.is_multipart():
        texts = [text for each in part.get_payload() if (text := _body(each)).strip()]  # type: ignore[arg-type]
        return "\n".join(texts[:1] if part.get_content_subtype() == "alternative" else texts)
    if part.get_content_maintype() != "text":
        return ""
    text = _decoded(part.get_payload(decode=True), part.get_content_charset())  # type: ignore[arg-type]
    return _Visible.of(text) if part.get_content_subtype() == "html" else text


class _Visible(HTMLParser):
    """The text of a page, and where its links lead."""

    def __init__(self) -> None:
        super().__init__()
        self._parts: list[str] = []

    @classmethod
    def of(cls, page: str) -> str:
        parser = cls()
        parser.feed(page.replace("<![", "<!"))  # the parser refuses a marked section it lacks
        parser.close()
        return "".join(parser._parts)

    def handle_starttag(self, tag: str, attrs: list[tuple[str, str | None]]) -> None:
        if tag not in ("b", "i", "u", "em", "strong", "span", "font"):
            self._parts.append(f" {dict(attrs).get('href') or ''} ")

    def handle_data(self, data: str) -> None:
        if not self.cdata_elem:
            self._parts.append(data)
