"""Cells as SQL is to see them: numbers as numbers, dates as dates, and the rest as text."""

from collections.abc import Set
from contextlib import suppress
from enum import Enum

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.errors import InputError, warn
from pseudocount.formats import listed, shortened
from pseudocount.io.batch import Batch
from pseudocount.io.dates import DAY, DAY_FORMS, Timestamps, candidates, form_for
from pseudocount.io.numbers import Spellings
from pseudocount.io.spelling import MIXED, is_text

_IDENTIFIER = r"^([-+]?0\d|\d{19,}$|\d{9,}\.\d{9,}$)"
"""A leading zero, or more digits than a number would keep, as in an analytics client's id."""
_SURELY_A_DATE = r"\d{4}|[A-Za-z]{3}|/"
"""Without a full year, a month's name or a slash, 1.2.10 is as likely to be a version."""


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


def type_of(batch: Batch, name: str, date_format: str | None) -> "Kind | pa.DataType | None":
    """The kind of an untyped column, or the type that another came with. None if it is empty."""
    column = batch.columns[name]
    if is_untyped(column):
        return kind_of(batch, name, date_format)
    return Kind.NUMBER if pa.types.is_duration(column.type) else column.type


def common_type(shown: Set["Kind | pa.DataType"]) -> "Kind | pa.DataType":
    """The type of a column whose batches have shown these.

    >>> common_type({Kind.INTEGER, pa.float32()}).name, common_type({Kind.DATE, pa.int8()}).name
    ('NUMBER', 'TEXT')
    """
    if len(shown) < 2:
        return next(iter(shown), pa.null())
    kinds = {each if isinstance(each, Kind) else _kind_holding(each) for each in shown}
    if len(kinds) == 1:
        return kinds.pop()
    if kinds == {Kind.INTEGER, Kind.NUMBER}:
        return Kind.NUMBER
    return Kind.TIMESTAMP if kinds == {Kind.DATE, Kind.TIMESTAMP} else Kind.TEXT


def _kind_holding(stored: pa.DataType) -> Kind:
    tests = {
        pa.types.is_integer: Kind.INTEGER,
        pa.types.is_floating: Kind.NUMBER,
        pa.types.is_decimal: Kind.NUMBER,
        pa.types.is_boolean: Kind.BOOLEAN,
        pa.types.is_date: Kind.DATE,
        pa.types.is_timestamp: Kind.TIMESTAMP,
    }
    return next((kind for test, kind in tests.items() if test(stored)), Kind.TEXT)


def kind_of(batch: Batch, name: str, date_format: str | None) -> Kind | None:
    """The narrowest kind that holds every cell of an untyped column; None if all are missing.

    >>> table = {"n": ["1", "NA"], "x": ["1", "2.5"], "id": ["1", "007"], "on": ["2024-03-01", ""]}
    >>> batch = Batch("", {name: pa.array(cells) for name, cells in table.items()}, np.arange(2))
    >>> [kind_of(batch, name, None).name for name in table]
    ['INTEGER', 'NUMBER', 'TEXT', 'DATE']
    """
    codes = batch.codes(name, categories=True)
    cells = codes.dictionary.drop_null()
    if not len(cells):
        return None
    if not arrow.is_in(cells, pa.array(["true", "false"], cells.type)).false_count:
        return Kind.BOOLEAN
    if (values := _numbers(batch, name, codes)) is not None:
        is_whole = np.all((values == np.trunc(values)) & (np.abs(values) < 1e18))
        return Kind.INTEGER if is_whole else Kind.NUMBER
    forms = [form_for(date_format)] if date_format else DAY_FORMS
    is_sure = date_format or not arrow.match_substring_regex(cells, _SURELY_A_DATE).false_count
    if is_sure and arrow.ascii_is_decimal(cells).false_count:
        for reading in candidates(cells, forms)[:1]:
            return Kind.TIMESTAMP if np.any(reading.instants.utc % DAY) else Kind.DATE
    return Kind.TEXT


def _numbers(batch: Batch, name: str, codes: pa.DictionaryArray) -> NDArray[np.float64] | None:
    """The numbers of the cells that are filled, unless to take them for numbers would lose some."""
    if not Spellings(codes.dictionary.drop_null()[:1]).all_numbers():
        return None  # most text shows itself at once
    if has_identifiers(codes.dictionary):
        return None
    try:
        values = batch.numbers_and_others(name)[0]
        batch.currency(name)
    except InputError:  # the decimal mark or the currency matters only if they are used
        return None
    values = values[np.asarray(codes.dictionary.is_valid().take(codes.indices).fill_null(False))]
    return None if np.isnan(values).any() else values


def has_identifiers(cells: pa.Array) -> bool:
    return bool(arrow.match_substring_regex(cells, _IDENTIFIER).true_count)


def without_nan(column: pa.Array) -> pa.Array:
    """NaN is a missing number, and SQL would take it for one above all others."""
    if not pa.types.is_floating(column.type):
        return column
    values = np.asarray(column)  # DuckDB has no floats of 16 bits
    return pa.array(values.astype(np.result_type(values, np.float32), copy=False), from_pandas=True)


def converted(batch: Batch, name: str, kind: Kind, dates: Timestamps | None) -> pa.Array:
    """A column as this kind, null where missing. A cell that is not of the kind is an error."""
    match kind:
        case Kind.TEXT:
            cells = arrow.utf8_trim_whitespace(batch.text(name)).cast(kind.value)
            return arrow.if_else(arrow.equal(cells, ""), None, cells)
        case Kind.BOOLEAN:
            return arrow.equal(batch.categories(name), "true")
        case Kind.NUMBER:
            return pa.array(_amounts(batch, name), from_pandas=True)
        case Kind.INTEGER:
            return _integers(batch, name)
        case Kind.DATE | Kind.TIMESTAMP:
            seconds = (dates or Timestamps(name)).seconds(batch)
            microseconds = pa.array(np.rint(seconds * 1e6), from_pandas=True)
            return microseconds.cast(pa.int64()).cast(Kind.TIMESTAMP.value).cast(kind.value)


def _amounts(batch: Batch, name: str) -> NDArray[np.float64]:
    """Among numbers, a cell with no digit is missing. A note names any that is not a plain gap."""
    values, others = batch.numbers_and_others(name)
    if not others.any():
        return batch.numbers(name)
    words = others & batch.digitless(name)
    if not (words.any() and np.isfinite(values).any()):
        return batch.numbers(name)
    values = batch.with_survey([name]).numbers(name)
    spellings = sorted(batch.text(name).filter(words).unique().to_pylist())
    named = listed([repr(shortened(each)) for each in spellings])
    warn(f"{batch.source}: among the numbers of column {name!r}, SQL took {named} for NULL.")
    return values


def _integers(batch: Batch, name: str) -> pa.Array:
    values = batch.numbers(name)
    if not np.any(np.abs(values) >= 2**53):
        return pa.array(values, from_pandas=True).cast(pa.int64())
    with suppress(pa.ArrowInvalid):  # a float has rounded these, so they are read from their digits
        return arrow.if_else(np.isnan(values), None, batch.labels(name)).cast(pa.int64())
    return pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
