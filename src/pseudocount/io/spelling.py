"""One spelling for each value, whatever format it came in.

1, 1.0 and ``1.00`` are ``1``, but ``007`` is not ``7``, and the text ``1.10`` is not ``1.1``.
Booleans are ``true`` and ``false``. Dates are ISO, and a time at midnight is its date. Periods,
durations and intervals are like ``2024Q1``, ``2 days 1:30:00`` and ``(0, 5]``. A model that was
trained with another spelling keeps it, and accepts both.
"""

import json
import uuid
from datetime import date, datetime, time, timedelta
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.scorer import RESPELLINGS

MIXED = pa.struct({"text": pa.large_string(), "number": pa.float64()})
"""A column of cells of several types. Each has its spelling, and its number if it came as one."""

_ANY_RESPELLING = r"\.0+$|^(True|TRUE|False|FALSE)$|:\d\d:\d\d$"
_WEEK_ENDS = ["SUN", "MON", "TUE", "WED", "THU", "FRI", "SAT"]
_PERIOD_UNITS = {"A": "Y", "H": "h", "T": "m", "min": "m", "S": "s"}


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


def spelling(value: Any) -> str | None:
    """A value as people write it, or None if it is missing.

    >>> [spelling(x) for x in (1.0, 1e10, True, datetime(2024, 3, 1), timedelta(hours=26))]
    ['1', '10000000000', 'true', '2024-03-01', '1 day 2:00:00']
    """
    if isinstance(value, str):
        return value.encode(errors="replace").decode()  # JSON can spell half of a surrogate pair
    if isinstance(value, np.datetime64 | np.timedelta64):
        value = value.astype(f"{value.dtype.kind}8[us]")
    value = value.item() if isinstance(value, np.generic) else value
    if value is None or str(value) in ("nan", "NaN", "<NA>", "NaT", "--"):
        return None
    match value:
        case bool():
            return str(value).lower()
        case float():
            return str(int(value)) if value.is_integer() and abs(value) < 1e21 else repr(value)
        case Decimal():
            return f"{value:f}".rstrip("0").rstrip(".") if "." in f"{value:f}" else f"{value:f}"
        case datetime():
            return value.date().isoformat() if value.time() == time() else value.isoformat(" ")
        case timedelta():
            size = timedelta(abs(value).days, abs(value).seconds, abs(value).microseconds)
            return "-" * (value < timedelta()) + str(size).removesuffix(", 0:00:00").replace(
                ",", ""
            )
        case pa.MonthDayNano():
            months = f"{value.months} month{'s' * (value.months != 1)}" * bool(value.months)
            rest = timedelta(value.days, microseconds=value.nanoseconds / 1000)
            return f"{months} {spelling(rest) if rest or not months else ''}".strip()
        case bytes():
            return value.decode()
        case list() | dict():
            return json.dumps(value, ensure_ascii=False, default=spelling)
    return str(value)


def spelled(column: pa.Array) -> pa.Array:
    """The `spelling` of each cell. Text is left as it is."""
    kind = column.type
    if is_text(column):
        return column
    if kind == MIXED:
        return column.field("text")
    if pa.types.is_floating(kind):
        values = np.asarray(column)
        if not np.any((values != np.trunc(values)) & ~np.isnan(values) | (np.abs(values) > 2**53)):
            column = pa.array(values, from_pandas=True).cast(pa.int64(), safe=False)
        elif kind != pa.float64():
            column = column.cast(pa.string()).cast(pa.float64())  # 0.1, and not 0.10000000149
    elif pa.types.is_timestamp(kind):
        column = column.cast(pa.timestamp("us", kind.tz), safe=False)
    elif pa.types.is_duration(kind):
        column = column.cast(pa.duration("us"), safe=False)
    elif pa.types.is_time64(kind):
        column = column.cast(pa.time64("us"), safe=False)
    kind = column.type
    if pa.types.is_integer(kind) or pa.types.is_boolean(kind) or pa.types.is_nested(kind):
        return column.cast(pa.string())
    encoded = arrow.dictionary_encode(column)
    return pa.array(map(spelling, encoded.dictionary.to_pylist()), pa.string()).take(
        encoded.indices
    )


def respelled(labels: pa.Array, *, decimal_comma: bool = False) -> pa.Array:
    """Trimmed text, with numbers, booleans and dates as `spelling` has them.

    >>> respelled(pa.array(["1.0", "007", "1.10", "TRUE", "2024-03-01T00:00:00"])).to_pylist()
    ['1', '007', '1.10', 'true', '2024-03-01']
    """
    if decimal_comma:
        labels = arrow.replace_substring_regex(labels, r"^(-?(0|[1-9]\d*)),(\d+)$", r"\1.\3")
    if arrow.match_substring_regex(labels, _ANY_RESPELLING).true_count:
        for pattern, replacement in RESPELLINGS.items():
            labels = arrow.replace_substring_regex(labels, pattern, replacement)
    return labels


def label_of(value: Any) -> str:
    """A value that was typed as an option, or kept by a model, as a column's labels spell it."""
    return str(respelled(pa.array([(spelling(value) or "").strip()]))[0])


def mixed(values: list[Any]) -> pa.Array:
    """Python values of any types, as `MIXED`, or as text if none is a number."""
    texts = pa.array(map(spelling, values), pa.large_string())
    numbers = pa.array(map(_number, values), pa.float64(), from_pandas=True)
    if numbers.null_count == len(values):
        return texts
    return pa.StructArray.from_arrays([texts, numbers], fields=list(MIXED))


def _number(value: Any) -> float | None:
    if isinstance(value, timedelta):
        return value.total_seconds()
    if isinstance(value, pa.MonthDayNano):
        # As PostgreSQL's EXTRACT(EPOCH ...) has it: a year is 365.25 days, and a month is 30.
        years = int(value.months / 12)
        days = 365.25 * years + 30 * (value.months - 12 * years) + value.days
        return float(86_400 * days + value.nanoseconds / 1e9)
    if isinstance(value, int) and value.bit_length() > 1000:
        return np.inf if value > 0 else -np.inf
    typed = isinstance(value, int | float | Decimal | np.integer | np.floating)
    return float(value) if typed and not isinstance(value, bool) else None


def extension_values(name: str, settings: bytes | str, stored: pa.Array) -> pa.Array:
    """What an extension type's storage stands for: periods, intervals, decimals or UUIDs."""
    if name == "pandas.period":
        frequency, encoded = json.loads(settings)["freq"], arrow.dictionary_encode(stored)
        periods = [_period(each, frequency) for each in encoded.dictionary.to_pylist()]
        return pa.array(periods, pa.string()).take(encoded.indices)
    if name == "pandas.interval":
        closed = json.loads(settings)["closed"]
        left, right = (spelled(side).cast(pa.string()) for side in stored.flatten())
        ends = "(["[closed in ("left", "both")], ")]"[closed in ("right", "both")]
        return arrow.binary_join_element_wise(ends[0], left, ", ", right, ends[1], "")
    database_type = json.loads(settings).get("type_name") if name == "arrow.opaque" else None
    if database_type == "numeric":
        return mixed([cell and Decimal(cell) for cell in stored.to_pylist()])
    if name == "arrow.uuid" or database_type == "uuid":
        return pa.array([c and str(uuid.UUID(bytes=c)) for c in stored.to_pylist()], pa.string())
    return stored.cast(pa.bool_()) if name == "arrow.bool8" else stored


def _period(ordinal: int, frequency: str) -> str:
    """pandas counts periods from 1970."""
    unit, _, anchor = frequency.lstrip("0123456789").partition("-")
    if unit == "Q":
        return f"{1970 + ordinal // 4}Q{ordinal % 4 + 1}"
    if unit == "W":
        end = date(1969, 12, 28) + timedelta(7 * ordinal + _WEEK_ENDS.index(anchor))
        return f"{end - timedelta(6)}/{end}"
    if unit == "B":
        return str(np.busday_offset(date(1970, 1, 1), ordinal))
    moment = np.datetime64(ordinal, _PERIOD_UNITS.get(unit) or unit)  # type: ignore[call-overload]
    return str(moment).replace("T", " ") + ":00" * (unit in ("h", "H"))
