"""JSON Lines: an object on each line."""

import json
from collections.abc import Iterator
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch, Notation
from pseudocount.io.options import Wanted
from pseudocount.io.streams import line_batches

# Numbers stay as they are written, so that a cell reads the same here as in a CSV file.
_decode = json.JSONDecoder(parse_int=str, parse_float=str, parse_constant=str).decode


def read_json_lines(blocks: Iterator[bytes], source: str, wanted: Wanted) -> Iterator[Batch]:
    keys: dict[str, None] = {}
    notation = Notation()
    for row, lines in line_batches(blocks, source):
        objects = {
            number: _parse(line, f"{source}, row {number}")
            for number, line in enumerate(lines, row)
            if line.strip()
        }
        if objects:
            keys |= dict.fromkeys(chain.from_iterable(objects.values()))
            names = list(keys)
            columns = {
                name: pa.array(
                    [_cell(each.get(names[at])) for each in objects.values()], pa.binary()
                )
                for name, at in wanted.locate(names, source).items()
            }
            columns = {name: column.cast(pa.string()) for name, column in columns.items()}
            yield Batch(source, columns, np.fromiter(objects, np.int64), notation)


def _parse(line: bytes, where: str) -> dict[str, Any]:
    try:
        value = _decode(line.decode())
    except (json.JSONDecodeError, RecursionError):
        value = None
    if not isinstance(value, dict):
        raise InputError(f"{where} is not a whole JSON object. JSON Lines has one on each line.")
    if value and all(isinstance(each, dict) for each in value.values()):
        raise InputError(f"{where} holds whole columns. JSON Lines has one row on each line.")
    return value


def _cell(value: Any) -> bytes | None:
    if value is None:
        return None
    text = value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
    return text.encode(errors="replace")  # JSON can spell half of a surrogate pair
