"""A folder of documents or mail, with a subfolder or a mailbox for each class."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from typing import IO

from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.readers import mail
from pseudocount.io.readers.documents import FILE, LABEL, TEXT
from pseudocount.io.streams import decoding, encoding_of, open_bytes, utf8_blocks

_DELIVERED = ("cur", "new")


def _is_maildir(folder: Path) -> bool:
    return all((folder / name).is_dir() for name in _DELIVERED)


def _visible_files(folder: str, maildirs: bool) -> list[Path]:
    """The files below a folder, in order, without hidden ones or a Maildir's own."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        if maildirs and _is_maildir(Path(parent)):
            folders[:] = [n for n in folders if n in _DELIVERED or _is_maildir(Path(parent, n))]
            continue
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(found)


def mailbox_name(path: str) -> str:
    return re.sub(r"(?i)(\.mbo?x)?(\.gz)?$", "", Path(path).name)


def documents_in(folder: str, encoding: str, undecoded: bool) -> Iterator[dict[str, str]]:
    """One for each file or message. Its label is its subfolder, or else the name of its mailbox."""
    for file in _visible_files(folder, not undecoded):
        parts = [os.fsencode(p).decode(errors="replace") for p in file.relative_to(folder).parts]
        place = {LABEL: parts[0] if len(parts) > 1 else "", FILE: "/".join(parts)}
        delivered = file.parent.name in _DELIVERED and _is_maildir(file.parent.parent)
        with open_bytes(str(file)) as stream:
            if undecoded or not (delivered or mail.is_mail(stream.peek(), file.name)):
                yield place | {TEXT: _read_text(stream, str(file), encoding_of(stream, encoding))}
                continue
            if delivered:
                place[LABEL] = parts[0].lstrip(".") if parts[2:] else Path(folder).resolve().name
            elif len(parts) == 1 and mailbox_name(parts[0]) != parts[0]:
                place[LABEL] = mailbox_name(parts[0])
            yield from (place | each for each in mail.messages(stream, str(file)))


def _read_text(stream: IO[bytes], path: str, encoding: str) -> str:
    data = b""
    with decoding(path, encoding):
        for block in utf8_blocks(stream, encoding):
            data += block
            if len(data) > limits.ROW_BYTES:
                raise InputError(f"{path} is over the limit of {limits.ROW_BYTES >> 20} MB a text.")
        return data.decode()
