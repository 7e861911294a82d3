"""Texts that come in no table: documents, mail, and the lines of a fastText file.

A folder's columns are ``label``, ``text`` and ``file``, and a fastText file's ``label`` and
``text``. Read as lines, plain text has one text a line, blank or not.
"""

import re
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted, plain_name
from pseudocount.io.streams import BLOCK_BYTES, line_batches

LABEL, TEXT, FILE = "label", "text", "file"
MAIL_FIELDS = ("subject", "sender", "body")

_FASTTEXT_LABEL = re.compile(r"(?<!\S)__label__(\S+)\s*")


class Documents(Batch):
    """Their columns have no names of their own, so they answer to any label and text."""


def document_batches(
    documents: Iterable[Mapping[str, Any]], source: str, wanted: Wanted
) -> Iterator[Batch]:
    """Each document has a `LABEL`, a `TEXT` and a `FILE`, and mail has its own fields too."""
    roles = {name: role for name, role in wanted.required.items() if role in (LABEL, TEXT)}
    others = {name: flag for name, flag in wanted.required.items() if name not in roles}
    names = [LABEL, TEXT, FILE, *MAIL_FIELDS]
    fields = {
        n: names[at] for n, at in Wanted(others, wanted.optional).locate(names, source).items()
    }
    for name, role in roles.items():
        fields[name] = (
            plain_name(name) if role == TEXT and plain_name(name) in MAIL_FIELDS else role
        )
    if wanted.rest and TEXT not in roles.values():
        fields[TEXT] = TEXT

    def batch(rows: list[Mapping[str, Any]], last: int) -> Batch:
        cells = {n: [row.get(field, row[TEXT]) for row in rows] for n, field in fields.items()}
        columns = {n: _column(each) for n, each in cells.items()}
        return Documents(source, columns, np.arange(last - len(rows), last) + 1)

    rows, size, number = [], 0, 0
    for number, document in enumerate(documents, 1):
        rows.append(document)
        if (size := size + len(document[TEXT]) + 1) >= BLOCK_BYTES:
            yield batch(rows, number)
            rows, size = [], 0
    if rows:
        yield batch(rows, number)


def _column(cells: list[Any]) -> pa.Array:
    """Lists of labels stay lists only if one has several."""
    if isinstance(cells[0], list) and max(map(len, cells)) < 2:
        return pa.array(map("".join, cells), pa.string())
    return pa.array(cells)


def fasttext_lines(blocks: Iterator[bytes], source: str) -> Iterator[dict[str, Any]]:
    for _, lines in line_batches(blocks, source):
        for line in filter(str.strip, map(bytes.decode, lines)):
            labels, text = _FASTTEXT_LABEL.findall(line), _FASTTEXT_LABEL.sub("", line)
            yield {LABEL: labels, TEXT: text, FILE: source}
