"""Files and standard input as streams of bytes, decompressed and in UTF-8."""

import codecs
import io
import json
import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from contextvars import ContextVar
from pathlib import Path
from typing import IO, Any

from xopen import xopen

from pseudocount.errors import InputError, without_passwords
from pseudocount.io import archives, limits

BLOCK_BYTES = 4 * 2**20
"""How much is read at a time, and so about the size of a batch."""
STDIN = "-"

on_read: ContextVar[Callable[[int], None] | None] = ContextVar("on_read", default=None)
"""Told how many more bytes of the input have been read."""


def source_name(path: str) -> str:
    return "standard input" if path == STDIN else without_passwords(path)


class _Metered(io.RawIOBase):
    """Reports what is read. Its reads are full even from a pipe, so a peek sees enough."""

    def __init__(self, stream: Any, progress: Callable[[int], None] | None) -> None:
        self._stream, self._progress = stream, progress

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        if self._progress:
            self._progress(size)
        return size


@contextmanager
def open_bytes(path: str, taxonomy: bool = False) -> Iterator[io.BufferedReader]:
    """The decompressed content of a file, or of standard input for ``-``.

    Of an archive it is the data, or the `taxonomy` that goes with them.
    """
    with ExitStack() as stack:
        raw: IO[bytes] = sys.stdin.buffer
        if archives.is_artifact(path) or archives.is_tar(path):
            raw = stack.enter_context(archives.member(path, taxonomy))
        elif path != STDIN:
            raw = stack.enter_context(Path(path).open("rb"))
        packed = io.BufferedReader(_Metered(raw, on_read.get()))
        unpacked = stack.enter_context(xopen(packed, "rb", threads=0))
        yield io.BufferedReader(_Unpacked(unpacked, source_name(path)), 2**16)


class _Unpacked(_Metered):
    """Words the failures of a decompressor, each of which has exceptions of its own."""

    def __init__(self, stream: Any, source: str) -> None:
        super().__init__(stream, None)
        self._source = source

    def readinto(self, buffer: Any) -> int:
        try:
            return super().readinto(buffer)
        except MemoryError:
            raise
        except Exception as error:
            raise InputError(f"{self._source} is damaged or cut short ({error}).") from error


def encoding_of(stream: io.BufferedReader, given: str) -> str:
    """That of the stream's byte-order mark, if it has one."""
    # These three names come only from a mark. The function's others are guesses, and go unused.
    marks = {"utf-8-sig": "utf-8", "utf-16": "utf-16", "utf-32": "utf-32"}
    return marks.get(json.detect_encoding(stream.peek()), given)


def utf8_blocks(stream: IO[bytes], encoding: str) -> Iterator[bytes]:
    """The stream in large blocks of UTF-8, without a byte-order mark."""
    blocks: Iterator[bytes] = iter(lambda: stream.read(BLOCK_BYTES), b"")
    if codecs.lookup(encoding).name != "utf-8":
        blocks = (text.encode() for text in codecs.iterdecode(blocks, encoding))
    yield next(blocks, b"").removeprefix(codecs.BOM_UTF8)
    yield from blocks


def line_batches(
    blocks: Iterator[bytes], source: str, row: int = 1
) -> Iterator[tuple[int, list[bytes]]]:
    """Runs of whole lines, each with the number of its first."""
    pending = b""
    for block in blocks:
        whole, newline, pending = (pending + block).rpartition(b"\n")
        if lines := (whole + newline).splitlines():
            yield row, lines
        row += len(lines)
        if len(pending) > limits.ROW_BYTES:
            raise InputError(
                f"{source}, row {row} is over the limit of {limits.ROW_BYTES >> 20} MB."
            )
    if pending:
        yield row, pending.splitlines()


@contextmanager
def decoding(source: str, encoding: str) -> Iterator[None]:
    """Word a failure to decode, showing the text just before it."""
    try:
        yield
    except UnicodeError as error:
        where = ""
        if isinstance(error, UnicodeDecodeError):
            before = error.object[max(error.start - 30, 0) : error.start].decode(errors="ignore")
            place = f"after {before!r}" if before else "at the start"
            where = f" (byte 0x{error.object[error.start]:02x} {place})"
        raise InputError(
            f"{source} is not {encoding} text{where}. "
            "Name its encoding with `encoding=`, such as cp1252 or latin-1."
        ) from error
