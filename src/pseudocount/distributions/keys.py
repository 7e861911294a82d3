"""The keys of groups and categories: kept as given, in order of first appearance."""

import json
from contextlib import suppress
from datetime import date, datetime
from typing import Any

import numpy as np
from numpy.typing import NDArray

from pseudocount.errors import InputError
from pseudocount.io.container import Arrays, Saved, pack_strings, require
from pseudocount.numerics.arrays import Indices

Keys = NDArray[Any]
"""Distinct keys: a typed array for numbers and dates, and otherwise an array of objects."""

Column = Any
"""A list, or an array or series from NumPy, pandas, Polars or Arrow."""


def factorise(name: str, column: Column) -> tuple[Keys, Indices]:
    """The distinct keys of a column, and each row's position among them."""
    if isinstance(column, str | bytes) or not hasattr(column, "__iter__"):
        column = [column]
    if isinstance(getattr(column, "dtype", None), np.dtype):
        column = np.asarray(column)
        if column.ndim != 1:
            raise InputError(f"{name} must be one column, not an array of shape {column.shape}.")
        if column.dtype.kind == "i" and len(column):
            return _factorise_integers(column.astype(np.int64, copy=False))
        if column.dtype.kind in "OUST":
            return _factorise_objects(name, column.tolist())
    elif not (hasattr(column, "__arrow_c_stream__") or hasattr(column, "__arrow_c_array__")):
        return _factorise_objects(name, list(column))
    return _factorise_arrow(name, column)


def unite(first: Keys, second: Keys) -> tuple[Keys, Indices]:
    """`first` followed by the keys new in `second`, and where each of `second` lies in that."""
    if not len(first):
        return second, np.arange(len(second))
    if second is first or not len(second):
        return first, np.arange(len(second))
    kind = None if first.dtype.kind == second.dtype.kind else object
    keys, codes = factorise("by", np.concatenate([first, second], dtype=kind))
    return keys, codes[len(first) :]


def _factorise_integers(values: NDArray[np.int64]) -> tuple[Keys, Indices]:
    least, rows = int(values.min()), len(values)
    span = int(values.max()) - least + 1
    if span > 4 * rows + 1000:
        return _factorise_arrow("by", values)
    # Keys this dense can index a table directly, which beats hashing them.
    slots = values - least if least else values
    first_row = np.full(span, rows)
    np.minimum.at(first_row, slots, np.arange(rows))
    used = slots[np.sort(first_row[first_row < rows])]
    code = np.empty(span, np.intp)
    code[used] = np.arange(len(used))
    return used + least, code.take(slots)


def _factorise_arrow(name: str, column: Column) -> tuple[Keys, Indices]:
    import pyarrow as pa

    def plain(kind: pa.DataType) -> pa.DataType:
        return pa.large_string() if kind in (pa.string(), pa.string_view()) else kind

    values = pa.chunked_array(
        [column] if isinstance(column, list | np.ndarray | pa.Array) else column
    )
    if pa.types.is_nested(values.type):
        raise InputError(f"{name} must be one column of plain keys, not {values.type}.")
    if pa.types.is_dictionary(values.type):
        values = values.cast(pa.dictionary(pa.int64(), plain(values.type.value_type)))
        values = values.cast(values.type.value_type)
    values = values.cast(plain(values.type))
    missing = values.is_null(nan_is_null=True).to_numpy()
    if missing.any():
        raise _missing(name, int(missing.argmax()))
    if not len(values):
        return np.empty(0, object), np.empty(0, np.intp)
    encoded = values.combine_chunks().dictionary_encode()
    keys = encoded.dictionary.to_numpy(zero_copy_only=False)
    return keys, encoded.indices.to_numpy().astype(np.intp)


def _factorise_objects(name: str, values: list[Any]) -> tuple[Keys, Indices]:
    if len(values) > 10_000 and set(map(type, values)) == {str}:
        with suppress(UnicodeError):
            return _factorise_arrow(name, values)
    try:
        code = dict.fromkeys(values, 0)
    except TypeError as error:
        raise InputError(f"{name} must be one column of plain keys ({error}).") from None
    keys = list(code)
    code.update(zip(keys, range(len(keys)), strict=True))
    codes = np.fromiter(map(code.__getitem__, values), np.intp, len(values))
    if set(map(type, keys)) - {str, int}:
        for position, key in enumerate(keys):
            if _is_missing(key):
                raise _missing(name, int(np.argmax(codes == position)))
    return _as_keys(keys), codes


def _as_keys(keys: list[Any]) -> Keys:
    if set(map(type, keys)) != {str}:
        keys = [
            key.item() if isinstance(key, np.number | np.bool_ | np.str_) else key for key in keys
        ]
        kinds = set(map(type, keys))
        if kinds in ({float}, {bool}) or (kinds == {int} and max(map(abs, keys)) < 2**63):
            return np.array(keys)
        if kinds in ({date}, {np.datetime64}) or (
            kinds == {datetime} and not any(key.tzinfo for key in keys)
        ):
            return np.array(keys, "datetime64")
    return np.fromiter(keys, object, len(keys))


def _is_missing(key: Any) -> bool:
    try:
        return key is None or bool(key != key)
    except TypeError:  # pandas.NA is neither equal nor unequal to itself
        return True


def _missing(name: str, row: int) -> InputError:
    return InputError(f"{name}, row {row}: the key is missing. Drop such rows or name them.")


def pack_keys(name: str, keys: Keys) -> tuple[str, Arrays]:
    """The name of the encoding that suits some keys, and their arrays for a model file."""
    if keys.dtype != object:
        return "array", {name: keys}
    if set(map(type, keys)) <= {str}:
        return "strings", pack_strings(name, keys.tolist())
    try:
        return "json", pack_strings(name, [json.dumps(key) for key in keys])
    except TypeError as error:
        raise InputError(f"These {name} cannot be saved ({error}). Use strings.") from None


def unpack_keys(name: str, encoding: str, saved: Saved) -> Keys:
    """The keys that `pack_keys` stored."""
    if encoding == "array":
        stored = saved.arrays[name]
        require(stored.dtype.kind in "biufmM", f"{name} has the wrong type")
    else:
        require(encoding in ("strings", "json"), f"{name} has an unknown encoding")
        texts = saved.strings(name)
        stored = _as_keys(
            texts if encoding == "strings" else [_tuples(json.loads(t)) for t in texts]
        )
    keys, _ = factorise(name, stored)
    require(len(keys) == len(stored), f"{name} has repeats")
    return keys


def _tuples(value: Any) -> Any:
    return tuple(map(_tuples, value)) if isinstance(value, list) else value
