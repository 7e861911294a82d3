"""Data frames and columns of any library, as Arrow."""

from collections.abc import Mapping
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted, numbered

SOURCE = "the data"


def as_column(values: Any) -> pa.Array:
    """A list, or a NumPy, pandas, Polars or Arrow column, as one plain Arrow array.

    A column of mixed types becomes text.
    """
    if not isinstance(values, pa.Array | pa.ChunkedArray):
        try:
            polars = hasattr(values, "to_arrow")
            values = values.to_arrow() if polars else pa.array(values, from_pandas=True)
        except (pa.ArrowException, UnicodeError, OverflowError):
            values = pa.array([_as_text(value) for value in values], pa.large_string())
    if pa.types.is_dictionary(values.type):
        values = values.cast(values.type.value_type)
    if pa.types.is_string_view(values.type) or pa.types.is_null(values.type):
        values = values.cast(pa.large_string())
    if isinstance(values, pa.ChunkedArray):
        if pa.types.is_string(values.type) and values.num_chunks > 1:
            values = values.cast(pa.large_string())  # together they may pass 2 GB
        return values.chunk(0) if values.num_chunks == 1 else values.combine_chunks()
    return values


def is_column(values: Any) -> bool:
    return isinstance(values, pa.Array | pa.ChunkedArray) or len(getattr(values, "shape", ())) == 1


def _as_text(value: Any) -> str | None:
    if value is None or str(value) in ("nan", "<NA>", "NaT"):
        return None
    return str(value).encode(errors="replace").decode()


def frame_columns(frame: Any) -> dict[str, Any]:
    """The columns of a data frame, a mapping, a list of mappings or a two-dimensional array.

    Columns that have no names are numbered from 1.
    """
    if isinstance(frame, Mapping):
        return {str(name): column for name, column in frame.items()}
    if isinstance(frame, list | tuple) and frame and isinstance(frame[0], Mapping):
        names = dict.fromkeys(name for row in frame for name in row)
        return {str(name): [row.get(name) for row in frame] for name in names}
    if not isinstance(frame, list | tuple | np.ndarray):
        import narwhals

        table = narwhals.from_native(frame, pass_through=True)
        if isinstance(table, narwhals.LazyFrame):
            table = table.collect()
        if isinstance(table, narwhals.DataFrame):
            return {str(column.name): column.to_native() for column in table.iter_columns()}
        if isinstance(frame, pa.RecordBatch):
            return dict(zip(frame.schema.names, frame.columns, strict=True))
    array = frame if isinstance(frame, np.ndarray) else np.asarray(frame, object)
    if array.ndim != 2:
        raise InputError(
            "Expected a table: a data frame, a dict of columns, or rows of equal length. "
            "Reshape your data if it is one row or one column. "
            "For a sparse matrix, use pseudocount.estimators."
        )
    return dict(zip(numbered(array.shape[1]), array.T, strict=True))


def frame_batch(frame: Any, wanted: Wanted) -> Batch:
    """The wanted columns of a table in memory. Its rows are numbered from 1."""
    everything = frame_columns(frame)
    values = list(everything.values())
    positions = wanted.locate(list(everything), SOURCE)
    columns = {name: as_column(values[at]) for name, at in positions.items()}
    lengths = {len(column) for column in columns.values()}
    if len(lengths) > 1:
        raise InputError(f"The columns differ in length: {sorted(lengths)}.")
    return Batch(SOURCE, columns, np.arange(1, max(lengths, default=0) + 1))


def lone_column(name: str, values: Any) -> Batch:
    """One column as a batch. A list is left for its user to convert a piece at a time."""
    return Batch(SOURCE, {name: values}, np.arange(1, len(values) + 1))


def frame_like(table: pa.Table, template: Any) -> Any:
    """A table in the library of `template`: pandas for Dask, and Arrow for anything unknown."""
    if isinstance(template, Mapping | list | tuple | np.ndarray):
        return table.to_pydict() if isinstance(template, Mapping) else table.to_pylist()
    if template is None:
        return table
    import narwhals

    wrapped = narwhals.from_native(template, pass_through=True, allow_series=True)
    if isinstance(wrapped, narwhals.DataFrame | narwhals.Series):
        return narwhals.from_arrow(table, backend=wrapped.implementation).to_native()
    return table
