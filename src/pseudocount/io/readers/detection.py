"""Which reader a file needs. Its content decides, and not its name."""

import io
import re
from collections.abc import Iterator
from contextlib import contextmanager
from itertools import chain
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.options import Form, ReadOptions, Wanted
from pseudocount.io.readers.delimited import read_delimited
from pseudocount.io.readers.folders import read_documents
from pseudocount.io.readers.json_lines import read_json_lines
from pseudocount.io.readers.sequences import holds_sequences, read_sequences
from pseudocount.io.streams import (
    decoding,
    line_batches,
    open_bytes,
    source_name,
    utf8_blocks,
)

_PARQUET = b"PAR1"
_FEATHER = b"ARROW1\0"
_WORKBOOKS = (b"PK\x03\x04", b"\xd0\xcf\x11\xe0")


def read_path(path: str, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """The rows of one file or one folder of documents, if it has any."""
    source, encoding = source_name(path), options.encoding
    if Path(path).is_dir() and wanted.form is not Form.SEQUENCES:
        yield from read_documents(path, wanted, options)
        return
    with open_bytes(path) as stream:
        if wanted.form is Form.SEQUENCES or (
            wanted.form is Form.TABLE_OR_SEQUENCES and holds_sequences(stream, encoding)
        ):
            yield from read_sequences(stream, source, wanted, encoding)
        elif wanted.form is Form.LINES:
            yield from _read_lines(stream, source, wanted.in_order[0], encoding)
        else:
            yield from _read_table(stream, path, wanted, options)


def _read_table(
    stream: io.BufferedReader, path: str, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    """The rows of an open file, whose first bytes tell its format."""
    source = source_name(path)
    magic = stream.peek()[:4]
    if magic == _PARQUET:
        from pseudocount.io.readers.parquet import read_parquet

        with _seekable(stream, path, magic) as file:
            yield from filter(len, read_parquet(file, source, wanted, options))
    elif stream.peek().startswith(_FEATHER):
        raise InputError(f"{source} is a Feather file, which is not read. Save it as Parquet.")
    elif magic in _WORKBOOKS:
        from pseudocount.io.readers.workbooks import read_workbook

        with _seekable(stream, path, magic) as file:
            yield from filter(len, read_workbook(file, source, wanted, options))
    else:
        with decoding(source, options.encoding):
            blocks = utf8_blocks(stream, options.encoding)
            first = next(blocks)
            blocks = chain([first], blocks)
            if re.match(rb'\s*(\[\s*)?\{\s*["}]', first):
                yield from read_json_lines(blocks, source, wanted)
            else:
                yield from filter(len, read_delimited(blocks, source, wanted, options))


def _read_lines(stream: IO[bytes], source: str, column: str, encoding: str) -> Iterator[Batch]:
    """Plain text as one column, with a row for every line."""
    with decoding(source, encoding):
        for row, lines in line_batches(utf8_blocks(stream, encoding), source):
            texts = pa.array([line.decode() for line in lines], pa.string())
            yield Batch(source, {column: texts}, row + np.arange(len(lines)))


@contextmanager
def _seekable(stream: IO[bytes], path: str, magic: bytes) -> Iterator[IO[bytes]]:
    """The file itself if it can be read in any order; a pipe or a gzip is taken into memory."""
    if Path(path).is_file():
        with Path(path).open("rb") as file:
            if file.read(len(magic)) == magic:
                file.seek(0)
                yield file
                return
    yield io.BytesIO(stream.read())
