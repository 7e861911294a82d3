"""A folder of documents, with a subfolder for each class."""

import os
from collections.abc import Iterator
from pathlib import Path

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.streams import BLOCK_BYTES, decoding, open_bytes, utf8_blocks

LABEL, TEXT, FILE = "label", "text", "file"


def _visible_files(folder: str) -> list[Path]:
    """The files below a folder, in order, without hidden ones."""
    found: list[Path] = []
    for parent, folders, files in os.walk(folder, followlinks=True):
        folders[:] = [name for name in folders if not name.startswith(".") and name != "__MACOSX"]
        found += [Path(parent, name) for name in files if not name.startswith(".")]
    return sorted(found)


def read_documents(folder: str, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """A row for each file: its `label` (the subfolder), its `text` and the `file` itself.

    The columns have no names of their own, so they also answer to whatever ``--label`` and
    ``--text`` call them.
    """
    roles = {name: role for name, role in wanted.required.items() if role in (LABEL, TEXT)}
    others = {name: flag for name, flag in wanted.required.items() if name not in roles}
    names = [LABEL, TEXT, FILE]
    positions = Wanted(others, wanted.optional).locate(names, folder)
    positions |= {name: names.index(role) for name, role in roles.items()}
    files = _visible_files(folder)
    rows: list[tuple[str, str, str]] = []
    size = 0
    for number, file in enumerate(files, 1):
        parts = [
            os.fsencode(part).decode(errors="replace") for part in file.relative_to(folder).parts
        ]
        text = _read_text(str(file), options.encoding)
        rows.append((parts[0] if len(parts) > 1 else "", text, "/".join(parts)))
        size += len(text)
        if size >= BLOCK_BYTES or number == len(files):
            columns = {name: pa.array([row[at] for row in rows]) for name, at in positions.items()}
            yield Batch(folder, columns, np.arange(number - len(rows), number) + 1)
            rows, size = [], 0


def _read_text(path: str, encoding: str) -> str:
    data = b""
    with open_bytes(path) as stream, decoding(path, encoding):
        for block in utf8_blocks(stream, encoding):
            data += block
            if len(data) > limits.ROW_BYTES:
                raise InputError(f"{path} is over the limit of {limits.ROW_BYTES >> 20} MB a text.")
        return data.decode()
