"""Cells as SQL is to see them: numbers as numbers, dates as dates, and the rest as text."""

from contextlib import suppress
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.io.batch import Batch
from pseudocount.io.dates import DAY, DAY_FORMS, Timestamps, candidates, form_for
from pseudocount.io.spelling import MIXED, is_text

_IDENTIFIER = r"^([-+]?0\d|\d{19,}$)"
"""A leading zero, or more digits than any integer type is sure to hold."""


class Kind(Enum):
    INTEGER = pa.int64()
    NUMBER = pa.float64()
    BOOLEAN = pa.bool_()
    DATE = pa.date32()
    TIMESTAMP = pa.timestamp("us")
    TEXT = pa.large_string()


def is_untyped(column: pa.Array) -> bool:
    """Whether its cells are as they were written, or of several types."""
    return is_text(column) or column.type == MIXED


def kind_of(batch: Batch, name: str, date_format: str | None) -> Kind | None:
    """The narrowest kind that holds every cell of an untyped column; None if all are missing.

    >>> table = {"n": ["1", "NA"], "x": ["1", "2.5"], "id": ["1", "007"], "on": ["2024-03-01", ""]}
    >>> batch = Batch("", {name: pa.array(cells) for name, cells in table.items()}, np.arange(2))
    >>> [kind_of(batch, name, None).name for name in table]
    ['INTEGER', 'NUMBER', 'TEXT', 'DATE']
    """
    cells = batch.codes(name, categories=True).dictionary.drop_null()
    if not len(cells):
        return None
    if not arrow.is_in(cells, pa.array(["true", "false"], cells.type)).false_count:
        return Kind.BOOLEAN
    if not arrow.match_substring_regex(cells, _IDENTIFIER).true_count and _are_numbers(batch, name):
        values = batch.numbers(name)
        values = values[~np.isnan(values)]
        is_whole = np.all((values == np.trunc(values)) & (np.abs(values) < 1e18))
        return Kind.INTEGER if is_whole else Kind.NUMBER
    if arrow.ascii_is_decimal(cells).false_count:
        forms = [form_for(date_format)] if date_format else DAY_FORMS
        if readings := candidates(cells, forms):
            instants = readings[0].instants
            return Kind.TIMESTAMP if np.any(instants.utc % DAY) else Kind.DATE
    return Kind.TEXT


def _are_numbers(batch: Batch, name: str) -> bool:
    values, other = batch.numbers_and_others(name)
    return not other.any() and not np.isnan(values).all()


def converted(batch: Batch, name: str, kind: Kind, dates: Timestamps) -> pa.Array:
    """A column as this kind, null where missing. A cell that is not of the kind is an error."""
    match kind:
        case Kind.TEXT:
            cells = arrow.utf8_trim_whitespace(batch.text(name)).cast(kind.value)
            return arrow.if_else(arrow.equal(cells, ""), None, cells)
        case Kind.BOOLEAN:
            return arrow.equal(batch.categories(name), "true")
        case Kind.NUMBER:
            return pa.array(batch.numbers(name), from_pandas=True)
        case Kind.INTEGER:
            return _integers(batch, name)
        case Kind.DATE | Kind.TIMESTAMP:
            microseconds = pa.array(np.rint(dates.seconds(batch) * 1e6), from_pandas=True)
            return microseconds.cast(pa.int64()).cast(Kind.TIMESTAMP.value).cast(kind.value)


def _integers(batch: Batch, name: str) -> pa.Array:
    values = batch.numbers(name)
    if not np.any(np.abs(values) >= 2**53):
        return pa.array(values, from_pandas=True).cast(pa.int64())
    with suppress(pa.ArrowInvalid):  # a float has rounded these, so they are read from their digits
        return arrow.if_else(np.isnan(values), None, batch.labels(name)).cast(pa.int64())
    return pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
