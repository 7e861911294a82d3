"""Which reader a file needs. Its content decides, and not its name."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.options import DATABASE, DELIMITED, WORKBOOK, Form, ReadOptions, Wanted
from pseudocount.io.parts import PARQUET, Part, starts_with
from pseudocount.io.readers import arrow, databases, json_objects, mail
from pseudocount.io.readers.delimited import read_delimited
from pseudocount.io.readers.documents import FILE, LABEL, document_batches, fasttext_lines
from pseudocount.io.readers.folders import documents_in, mailbox_name
from pseudocount.io.readers.sequences import holds_sequences, read_sequences
from pseudocount.io.streams import decoding, encoding_of, line_batches, open_bytes, utf8_blocks
from pseudocount.io.total_rows import data_rows, refusing_totals

JSON_LINES, JSON_ARRAY, FASTTEXT, MAIL = "JSON Lines", "JSON", "a fastText file", "mail"

_MAGIC = {
    re.escape(PARQUET): "Parquet",
    rb"ARROW1\0|FEA1\0": "Feather",
    rb"PK\x03\x04|\xd0\xcf\x11\xe0": WORKBOOK,
    re.escape(databases.SQLITE): DATABASE,
    databases.DUCKDB: DATABASE,
    rb'(\xef\xbb\xbf)?\s*\{\s*["}]': JSON_LINES,
    rb'(\xef\xbb\xbf)?\s*\[\s*(\{\s*["}]|\]\s*$)': JSON_ARRAY,
    rb"(\xef\xbb\xbf)?\s*([^\n,;\t]{0,2000} )?__label__\S": FASTTEXT,
}


def format_of(head: bytes, name: str = "") -> str:
    if mail.is_mail(head[: 2**16], name):
        return MAIL
    return next((name for magic, name in _MAGIC.items() if re.match(magic, head)), DELIMITED)


def read_part(part: Part, wanted: Wanted, options: ReadOptions, alone: bool) -> Iterator[Batch]:
    """Its rows, if it has any. If it is the only input, an option that it cannot use is refused."""
    batches = _read(part, wanted, options, alone)
    if part.span or part.row_groups is not None:
        # A file is split only if its ends show no totals.
        return refusing_totals(filter(len, batches), wanted.amounts, options)
    return data_rows(batches, wanted, options)


def _read(part: Part, wanted: Wanted, options: ReadOptions, alone: bool) -> Iterator[Batch]:
    def check(kind: str) -> None:
        if alone:
            options.check_use([kind], part.name)

    if databases.is_url(part.path):
        check(DATABASE)
        yield from databases.read_url(part, wanted, options)
    elif Path(part.path).is_dir() and wanted.form is not Form.SEQUENCES_OR_TABLE:
        check("documents")
        found = documents_in(part.path, options.encoding, wanted.undecoded)
        yield from document_batches(found, part.path, wanted)
    else:
        with (
            open_bytes(part.path, wanted.form is Form.TAXONOMY) as stream,
            decoding(part.name, encoding := encoding_of(stream, options.encoding)),
        ):
            options = replace(options, encoding=encoding)
            if _is_sequences(stream, wanted, options):
                yield from read_sequences(stream, part.name, wanted, options.encoding)
            elif wanted.form is Form.LINES:
                check("lines")
                yield from _read_lines(utf8_blocks(stream, options.encoding), part, wanted)
            elif (kind := format_of(stream.peek(), part.path)) == MAIL:
                check(kind)
                boxed, path = re.match(mail.MBOX, stream.peek()), Path(part.path).absolute()
                place = {
                    LABEL: mailbox_name(part.path) if boxed else path.parent.name,
                    FILE: part.name,
                }
                found = (place | each for each in mail.messages(stream, part.name))
                yield from document_batches(found, part.name, wanted)
            elif kind in (DELIMITED, JSON_LINES, JSON_ARRAY, FASTTEXT):
                blocks = utf8_blocks(stream, options.encoding)
                if wanted.form is Form.TAXONOMY:
                    blocks = chain(_without_comments(blocks, part.name), [b""])
                check(kind := format_of(first := next(blocks)))
                yield from _read_text(kind, chain([first], blocks), part, wanted, options)
            else:
                check(kind)
                yield from _read_binary(kind, stream, part, wanted, options)


def _is_sequences(stream: io.BufferedReader, wanted: Wanted, options: ReadOptions) -> bool:
    if wanted.form not in (Form.TABLE_OR_SEQUENCES, Form.SEQUENCES_OR_TABLE):
        return False
    if holds_sequences(stream, options.encoding) or wanted.form is Form.TABLE_OR_SEQUENCES:
        return holds_sequences(stream, options.encoding)
    head = stream.peek().decode(options.encoding, "ignore")
    return format_of(stream.peek()) == DELIMITED and not re.search("[,;\t]|(?i:seq)", head)


def _without_comments(blocks: Iterator[bytes], source: str) -> Iterator[bytes]:
    for _, lines in line_batches(blocks, source):
        yield b"".join(line + b"\n" for line in lines if not line.startswith(b"#"))


def _read_text(
    kind: str, blocks: Iterator[bytes], part: Part, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    if kind == FASTTEXT:
        return document_batches(fasttext_lines(blocks, part.name), part.name, wanted)
    if kind == JSON_ARRAY:
        runs = json_objects.objects_in_array(blocks, part.name)
    elif kind == JSON_LINES:
        blocks, first = _own_lines(blocks, part)
        runs = json_objects.objects_on_lines(blocks, part.name, first)
    else:
        return read_delimited(blocks, part.name, wanted, options, part.span)
    return json_objects.read_json(runs, part.name, wanted, options)


def _read_binary(
    kind: str, stream: io.BufferedReader, part: Part, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    if kind == DATABASE:
        yield from databases.read_file(stream.peek(), part, wanted, options)
        return
    with _seekable(stream, part) as file:
        if kind == WORKBOOK:
            from pseudocount.io.readers.workbooks import read_workbook

            yield from read_workbook(file, part.name, wanted, options)
        else:
            read = arrow.read_feather if kind == "Feather" else arrow.read_parquet
            yield from read(file, part, wanted, options)


def _own_lines(blocks: Iterator[bytes], part: Part) -> tuple[Iterator[bytes], int]:
    return (part.span.blocks(), part.span.first_line) if part.span else (blocks, 1)


def _read_lines(blocks: Iterator[bytes], part: Part, wanted: Wanted) -> Iterator[Batch]:
    """Plain text as one column, with a row for every line."""
    blocks, first = _own_lines(blocks, part)
    for row, lines in line_batches(blocks, part.name, first):
        texts = pa.array([line.decode() for line in lines], pa.string())
        yield Batch(part.name, {wanted.in_order[0]: texts}, row + np.arange(len(lines)))


@contextmanager
def _seekable(stream: io.BufferedReader, part: Part) -> Iterator[IO[bytes]]:
    """The file itself if it can be read in any order; a pipe or a gzip is taken into memory."""
    if starts_with(part.path, stream.peek()[:4]):
        with Path(part.path).open("rb") as file:
            yield file
        return
    held = io.BytesIO()
    while held.write(stream.read(2**24)):
        if held.tell() > limits.HELD_BYTES:
            limit = limits.HELD_BYTES >> 30
            raise InputError(
                f"{part.name} is over the limit of {limit} GB. Give it as a plain file."
            )
    held.seek(0)
    yield held
