"""The log as DuckDB's ``events``: Parquet where it lies, and anything else as we read it.

``events`` has ``id``, ``moment``, ``blank``, and ``match_N`` for each filter.
Users' words never become SQL: columns go by position, and paths and values by variable.
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import chain
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from pseudocount.errors import InputError
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.filters import Among, SeenLabels, is_among
from pseudocount.experiments.logs.columns import as_numbers, ids_of, is_whole, timed_batches
from pseudocount.io.batch import Batch
from pseudocount.io.frames import as_column
from pseudocount.io.options import Wanted
from pseudocount.io.parts import PARQUET, parts_of, starts_with
from pseudocount.io.source import Source
from pseudocount.io.sql import Condition
from pseudocount.metrics.co_moments import Observations

_TEXT = (pa.string(), pa.large_string(), pa.string_view())


class NotPlainError(Exception):
    """The log needs our own reader, which cleans its cells or names the row at fault."""


@dataclass(frozen=True)
class Log:
    sources: Sequence[Source]
    unit: str
    at: str
    endpoints: Sequence[Endpoint]
    present: int
    """Later events have yet to happen, whatever the log says."""

    @property
    def wanted(self) -> Wanted:
        required = {name: key for each in self.endpoints for name, key in each.required.items()}
        return Wanted(required | {self.unit: "unit", self.at: "at"})

    @property
    def filters(self) -> list[Among | Condition]:
        return list(dict.fromkeys(each.where for each in self.endpoints if each.where))

    def match_column(self, endpoint: Endpoint) -> str | None:
        """Metrics with the same filter share one."""
        return f"match_{self.filters.index(endpoint.where)}" if endpoint.where else None


class EventTable(ABC):
    """Making one defines ``events`` in the database."""

    numeric_ids: bool
    """If either table's ids are integers, both are matched as integers."""

    def __init__(self, log: Log) -> None:
        self.log = log
        self.labels = SeenLabels(each.where for each in log.endpoints)

    @abstractmethod
    def carried(self, endpoint: Endpoint) -> list[str]:
        """The columns of ``events`` that give a metric's values. With none, its rows count."""

    @abstractmethod
    def observations(self, endpoint: Endpoint, columns: Sequence[pa.Array]) -> Observations:
        """From some rows of those columns."""

    @abstractmethod
    def check_strays(self, ids: pa.Array) -> None:
        """Look at text ids that matched no user, in case they would once cleaned."""


class StreamedEvents(EventTable):
    """A temporary table, which DuckDB moves to disk as it grows."""

    def __init__(self, database: Any, log: Log, *, numeric_ids: bool) -> None:
        super().__init__(log)
        self._parts: dict[str, list[str]] = {}
        statement = "CREATE TEMP TABLE events AS FROM batch"
        parts = (timed_batches(source, log.wanted, log.at) for source in log.sources)
        for batch, times in chain.from_iterable(parts):
            ids = ids_of(batch, log.unit)
            if statement.startswith("CREATE"):
                self.numeric_ids = numeric_ids or ids.type == pa.int64()
            self.labels.see(batch)
            columns = {
                "id": as_numbers(ids) if self.numeric_ids else ids.cast(pa.string()),
                "moment": times,
                "blank": np.asarray(ids.is_null()) | np.asarray(times.is_null()),
            }
            database.register("batch", pa.table(columns | self._measured(batch)))
            database.execute(statement)
            statement = "INSERT INTO events FROM batch"
        if statement.startswith("CREATE"):
            raise InputError("The log has no rows. Check `log=`.")

    def _measured(self, batch: Batch) -> dict[str, Any]:
        holds = {where: where.holds(batch) for where in self.log.filters}
        columns: dict[str, Any] = {f"match_{at}": keep for at, keep in enumerate(holds.values())}
        for at, endpoint in enumerate(self.log.endpoints):
            if endpoint.value_columns:
                keep = holds[endpoint.where] if endpoint.where else None
                rows = _unweighted(endpoint.read(batch, keep).observed)
                parts = {f"value_{at}": rows.values, f"size_{at}": rows.sizes}
                parts = {name: part for name, part in parts.items() if part is not None}
                self._parts[endpoint.name] = list(parts)
                columns |= {name: pa.array(part, from_pandas=True) for name, part in parts.items()}
        return columns

    def carried(self, endpoint: Endpoint) -> list[str]:
        return self._parts.get(endpoint.name, [])

    def observations(self, endpoint: Endpoint, columns: Sequence[pa.Array]) -> Observations:
        values, *sizes = map(np.asarray, columns)
        return Observations(values, *sizes)

    def check_strays(self, ids: pa.Array) -> None:
        """They were cleaned as they were read."""


class ParquetEvents(EventTable):
    """A view of Parquet files whose columns need no parsing."""

    def __init__(self, database: Any, log: Log, paths: list[str], schema: pa.Schema) -> None:
        super().__init__(log)
        try:
            places = log.wanted.locate(schema.names, paths[0])
        except InputError:  # it may be named by a folder
            raise NotPlainError from None
        kinds = {name: _stored(schema.field(place)) for name, place in places.items()}
        self.numeric_ids = is_whole(kinds[log.unit])
        self._check_types(kinds)
        self._columns = {name: f"column_{place}" for name, place in places.items()}
        aliases = ", ".join(f"column_{place}" for place in range(len(schema)))
        database.execute("SET VARIABLE paths = ?", [paths])
        files = f"read_parquet(getvariable('paths'), hive_partitioning = false) AS log({aliases})"
        unit, at = self._columns[log.unit], self._columns[log.at]
        in_nanoseconds = getattr(kinds[log.at], "unit", "") == "ns"
        microseconds = ("epoch_ns({}) // 1000" if in_nanoseconds else "epoch_us({})").format
        selected = [
            f"{unit}::{'BIGINT' if self.numeric_ids else 'VARCHAR'} AS id",
            f"{microseconds(at)} AS moment",
            f"({unit} IS NULL OR moment IS NULL) AS blank",
            *self._matches(database, files),
            *self._columns.values(),
        ]
        selected = list(dict.fromkeys(selected))
        database.execute(f"CREATE TEMP VIEW events AS SELECT {', '.join(selected)} FROM {files}")

    def _check_types(self, kinds: dict[str, pa.DataType]) -> None:
        types, log = pa.types, self.log
        plain = [
            self.numeric_ids or kinds[log.unit] in _TEXT,
            types.is_timestamp(kinds[log.at]) or types.is_date32(kinds[log.at]),
        ]
        for where in log.filters:
            plain.append(isinstance(where, Among))
            for kind in map(kinds.get, where.required):
                plain.append(kind in _TEXT or is_whole(kind) or types.is_boolean(kind))
        for endpoint in log.endpoints:
            for kind in map(kinds.get, endpoint.value_columns.values()):
                number = types.is_integer(kind) or kind in (pa.float32(), pa.float64())
                plain.append(number or types.is_boolean(kind) or types.is_decimal128(kind))
        if not all(plain):
            raise NotPlainError

    def _matches(self, database: Any, files: str) -> list[str]:
        """We clean each column's distinct cells, and DuckDB looks for those that then match."""
        cells: dict[str, Batch] = {}
        for name in {name for where in self.log.filters for name in where.required}:
            found = pa.table(database.sql(f"SELECT DISTINCT {self._columns[name]} FROM {files}"))
            cells[name] = _batch({name: found.column(0).combine_chunks()})
            self.labels.see(cells[name])
        matches = []
        for at, where in enumerate(self.log.filters):
            assert isinstance(where, Among)
            tests: list[str] = []
            for name, wanted in where.labels:
                raw = cells[name].columns[name].filter(is_among(cells[name].labels(name), wanted))
                options: list[str] = []
                for cell in raw.to_pylist():
                    variable = f"cell_{at}_{len(tests)}_{len(options)}"
                    database.execute(f"SET VARIABLE {variable} = ?", [cell])
                    options.append(f"getvariable('{variable}')")
                tests.append(f"{self._columns[name]} IN ({', '.join(options or ['NULL'])})")
            matches.append(f"coalesce({' AND '.join(tests)}, false) AS match_{at}")
        return matches

    def carried(self, endpoint: Endpoint) -> list[str]:
        return [self._columns[name] for name in endpoint.value_columns.values()]

    def observations(self, endpoint: Endpoint, columns: Sequence[pa.Array]) -> Observations:
        cells = dict(zip(endpoint.value_columns.values(), columns, strict=True))
        try:
            return _unweighted(endpoint.values(_batch(cells)))
        except InputError:
            raise NotPlainError from None

    def check_strays(self, ids: pa.Array) -> None:
        if len(ids) and not _batch({"id": ids}).labels("id").equals(ids):
            raise NotPlainError


def _unweighted(rows: Observations) -> Observations:
    """A row that stands for several is their total."""
    if rows.weights is None:
        return rows
    sizes = rows.weights if rows.sizes is None else rows.sizes * rows.weights
    return Observations(rows.values * rows.weights, sizes)


def _batch(columns: dict[str, pa.Array]) -> Batch:
    plain = {name: as_column(each, pa.field(name, each.type)) for name, each in columns.items()}
    return Batch("", plain, np.zeros(len(next(iter(columns.values()))), np.int64))


def _stored(field: pa.Field) -> pa.DataType:
    return field.type.value_type if pa.types.is_dictionary(field.type) else field.type


def parquet_files(log: Log) -> tuple[list[str], pa.Schema]:
    """Files of one schema, whose names DuckDB will not take for patterns or addresses."""
    source, *more = log.sources
    paths = [part.path for part in parts_of(source.paths)]
    is_plain = (starts_with(path, PARQUET) and not set(path) & set("*?[") for path in paths)
    if more or not paths or source.options.query or source.steps or not all(is_plain):
        raise NotPlainError
    try:
        first, *others = map(pyarrow.parquet.read_schema, paths)
    except (pa.ArrowException, OSError):
        raise NotPlainError from None
    if not all(map(first.equals, others)):
        raise NotPlainError
    return [str(Path(path).absolute()) for path in paths], first
