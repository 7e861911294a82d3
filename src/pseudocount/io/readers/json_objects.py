"""JSON: an object on each line, or an array of objects."""

import codecs
import json
import re
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.frames import python_column
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.streams import line_batches

Objects = dict[int, dict[str, Any]]
"""By their row numbers."""

_DECODER = json.JSONDecoder()
_BETWEEN = re.compile(r"[\s,\[\]\ufeff]*")


def read_json(
    runs: Iterator[Objects], source: str, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    keys: dict[str, None] = {}
    notation = Notation(options.decimal)
    for objects in filter(None, runs):
        keys |= dict.fromkeys(chain.from_iterable(objects.values()))
        names = list(keys)

        def column(name: str, objects: Objects = objects) -> pa.Array:
            return python_column([each.get(name) for each in objects.values()])

        columns = {name: column(names[at]) for name, at in wanted.locate(names, source).items()}
        rows = np.fromiter(objects, np.int64)
        yield Batch(source, columns, rows, notation, lambda n=names, c=column: list(map(c, n)))  # type: ignore[misc]


def objects_on_lines(blocks: Iterator[bytes], source: str, first: int = 1) -> Iterator[Objects]:
    for row, lines in line_batches(blocks, source, first):
        yield {
            number: _parse(line, f"{source}, row {number}")
            for number, line in enumerate(lines, row)
            if line.strip()
        }


def objects_in_array(blocks: Iterator[bytes], source: str) -> Iterator[Objects]:
    """An array is taken an object at a time, so that it need not fit in memory."""
    text, row, closed = "", 1, False
    for block in codecs.iterdecode(blocks, "utf-8"):
        text, at, objects = text + block, 0, {}
        while (between := _BETWEEN.match(text, at)) and (at := between.end()) < len(text):
            try:
                objects[row], at = _DECODER.raw_decode(text, at)
            except (ValueError, RecursionError):
                break
            if not isinstance(objects[row], dict):
                raise InputError(f"{source}, item {row} of the array is not a JSON object.")
            row += 1
        closed = text.rstrip().endswith("]") or (closed and not text.strip())
        text = text[at:]
        yield objects
        if len(text) > limits.ROW_BYTES:
            break
    if text or not closed:
        raise InputError(f"{source}, row {row} is not a whole JSON object. Is the file cut short?")


def _parse(line: bytes, where: str) -> dict[str, Any]:
    try:
        value = _DECODER.decode(line.decode().removeprefix("\ufeff"))
    except UnicodeError:
        raise
    except (ValueError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{where} is not a whole JSON object. JSON Lines has one on each line.")
    if value and all(isinstance(each, dict) for each in value.values()):
        raise InputError(f"{where} holds whole columns. JSON Lines has one row on each line.")
    return value
