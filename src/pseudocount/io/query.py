"""A SQL query on the rows that our own readers give.

A column's type depends on all its cells, and a pipe can be read only once. So the rows go to a
temporary file as they come, and then with their types to a Parquet file, which DuckDB scans.
A column that the query only passes on is left as it was written, for the command to read.

Any other has the narrowest type that holds all its cells, and codes such as ``007`` stay text.
Numbers with words among them are numbers if the query computes on or sorts by that column, and
otherwise text. Amounts in two currencies are then refused, and otherwise text.

Rows of totals are left out of a column that ``sum`` or ``avg`` takes, or that the command adds up
under the same name. The query runs in one process, even with a scheduler, and DuckDB works in the
temporary folder past 600 MB of memory, or 125 MB a thread if that is more.
"""

import tempfile
from collections.abc import Callable, Iterable, Iterator, Mapping, Set
from dataclasses import replace
from itertools import chain, groupby
from pathlib import Path
from typing import IO

import numpy as np
import pyarrow as pa
import pyarrow.parquet

from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.io.batch import Batch
from pseudocount.io.dates import Timestamps
from pseudocount.io.mentions import Mentions
from pseudocount.io.notation import Notation
from pseudocount.io.options import Form, ReadOptions, Wanted
from pseudocount.io.parts import Part
from pseudocount.io.readers.databases import read_relation
from pseudocount.io.readers.sequences import SequenceBatch
from pseudocount.io.spelling import is_text
from pseudocount.io.sql import TABLE, complaint, connect
from pseudocount.io.sql_types import (
    Kind,
    common_type,
    converted,
    has_identifiers,
    type_of,
    without_nan,
)
from pseudocount.io.total_rows import data_rows

Read = Callable[[Wanted], Iterator[Batch]]

_LISTED = 30
"""The most columns that an error lists."""


def read_query(read: Read, source: str, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    """The rows of `options.query`, in which those that `read` gives are the table ``data``."""
    import duckdb

    if wanted.form is Form.LINES:
        raise InputError("`query=` is for tables. To choose among lines, use `where=`.")
    mentions = Mentions.of(sql := str(options.query))
    needed = Wanted(
        optional=() if mentions.takes_all else tuple(mentions.names.values()),
        rest=mentions.takes_all,
        form=Form.TABLE_OR_SEQUENCES,
    )
    amounts = dict.fromkeys(mentions.summed, False) | {
        name.lower(): is_count for name, is_count in wanted.amounts.items()
    }
    labels = {name.lower() for name in wanted.required if name not in wanted.amounts}
    with tempfile.TemporaryDirectory(prefix="pseudocount-") as folder:
        path = str(Path(folder, "data.parquet"))
        with tempfile.TemporaryFile(dir=folder) as file:
            table = _SpooledTable(file, mentions, options.date_format)
            for batch in _without_totals(read(needed), amounts, replace(options, where=None)):
                table.add(batch)
            table.check_columns(source, needed)
            table.write(path, labels)
        # The file is read once or twice, so to cache it would only take memory.
        with connect(files=[path], settings={"enable_external_file_cache": False}) as database:
            data = database.read_parquet(path, hive_partitioning=False).create_view(TABLE)
            types = [f"{n!r} {kind}" for n, kind in zip(data.columns, data.types, strict=True)]
            part, rows = Part(f"the query on {source}"), 0
            try:
                found = read_relation(database.sql(sql), part, wanted, options)
                for batch in data_rows(map(table.with_notation, found), wanted, options):
                    rows += len(batch)
                    yield batch
            except (duckdb.Error, pa.ArrowException, OSError) as error:
                columns = ", ".join([*types, *map(repr, needed.passed_over)][:_LISTED])
                raise InputError(
                    f"{source}: `query=` failed: {complaint(error)}. The columns of {TABLE} are "
                    f"{columns}."
                ) from error
    if not rows:
        raise InputError(f"`query=` gives no row of {source}.")


def _without_totals(
    batches: Iterable[Batch], amounts: Mapping[str, bool], options: ReadOptions
) -> Iterator[Batch]:
    """Each file less its rows of totals, which could not be told once a query had added them in."""
    for _, rest in groupby(batches, lambda batch: batch.source):
        first = next(rest)
        if isinstance(first, SequenceBatch):
            raise InputError("`query=` is for tables. To choose among sequences, use `where=`.")
        own = {name: amounts[name.lower()] for name in first.columns if name.lower() in amounts}
        yield from data_rows(chain([first], rest), Wanted(amounts=own), options)  # noqa: B031


class _SpooledTable:
    """Batches that wait in a file, and the types that their columns have shown."""

    def __init__(self, file: IO[bytes], mentions: Mentions, date_format: str | None) -> None:
        self._file, self._mentions, self._date_format = file, mentions, date_format
        self._origins: list[tuple[str, int]] = []
        """Each batch's source, and its size in the file."""
        self._notations: dict[str, Notation] = {}
        self._names: dict[str, str] = {}
        """By their lower case."""
        self._typed: set[str] = set()
        """The columns that have come as anything but text."""
        self._by_source: dict[str, set[str]] = {}

    def add(self, batch: Batch) -> None:
        columns = {}
        for name, column in batch.columns.items():
            own = self._names.setdefault(name.lower(), name)
            if own in columns:
                raise InputError(
                    f"{batch.source} has the columns {own!r} and {name!r}, which are one to SQL. "
                    "Rename one, or name the columns in `query=`."
                )
            columns[own] = column
            if not is_text(column):
                self._typed.add(own)
        self._by_source.setdefault(batch.source, set()).update(columns)
        table, start = pa.table([batch.rows, *columns.values()], ["", *columns]), self._file.tell()
        with pa.ipc.new_stream(self._file, table.schema) as writer:
            writer.write(table)
        self._origins.append((batch.source, self._file.tell() - start))
        self._notations[batch.source] = batch.notation

    def check_columns(self, source: str, read: Wanted) -> None:
        """Every file must have the columns that the query names, or its rows would be NULL."""
        if not self._names:
            known = ", ".join(repr(shortened(name)) for name in list(read.passed_over)[:_LISTED])
            if not self._origins and not known:
                raise InputError(f"{source} has no rows.")
            raise InputError(f"`query=` names no column of {source}. Its columns are {known}.")
        named = {name for key, name in self._names.items() if key in self._mentions.names}
        for file, columns in self._by_source.items():
            if absent := named - columns:
                raise InputError(f"{file} has no column {min(absent)!r}. Check `query=`.")

    def write(self, path: str, labels: Set[str]) -> None:
        """`labels` are the columns, in lower case, that the command will not add up."""
        types = self._types(labels)
        dates = {}
        for name, kind in types.items():
            if kind in (Kind.DATE, Kind.TIMESTAMP):
                try:
                    dates[name] = self._date_readers(name)
                except InputError:  # day and month could be either way round
                    if name.lower() in self._mentions.names:
                        raise
                    types[name] = Kind.TEXT
        schema = pa.schema({n: t.value if isinstance(t, Kind) else t for n, t in types.items()})

        def column(batch: Batch, name: str) -> pa.Array:
            if name not in batch.columns or types[name] == pa.null():
                return pa.nulls(len(batch), schema.field(name).type)
            if isinstance(kind := types[name], Kind):
                return converted(batch, name, kind, dates.get(name, {}).get(batch.source))
            cells = batch.columns[name]
            return without_nan(cells) if cells.type == kind else pa.nulls(len(batch), kind)

        with pyarrow.parquet.ParquetWriter(path, schema, use_dictionary=False) as writer:
            for batch in self._batches():
                writer.write_table(pa.table([column(batch, name) for name in types], schema=schema))

    def _types(self, labels: Set[str]) -> dict[str, Kind | pa.DataType]:
        mentions, names = self._mentions, self._names.values()
        # Files with different separators may differ in their decimal marks too.
        are_alike = len({each.separator for each in self._notations.values()}) == 1
        shown: dict[str, set[Kind | pa.DataType]] = {name: set() for name in names}
        for name in names:
            if are_alike and name not in self._typed and mentions.only_passes_on(name):
                shown[name].add(Kind.TEXT)
        for batch in self._batches():
            for name in batch.columns:
                if Kind.TEXT not in shown[name] and (
                    kind := type_of(batch, name, self._date_format)
                ):
                    shown[name].add(kind)
        types = {name: common_type(each) for name, each in shown.items()}
        for key, name in self._names.items():
            if key not in mentions.as_numbers:
                if key in mentions.as_text and types[name] is Kind.NUMBER:
                    types[name] = Kind.TEXT  # as numbers, the versions 1.1 and 1.10 would be equal
            elif key not in labels and types[name] is Kind.TEXT and self._has_amounts(name):
                types[name] = Kind.NUMBER  # as text, 5 would come after 12
        return types

    def _has_amounts(self, name: str) -> bool:
        found = False
        for batch in self._batches():
            if name in batch.columns:
                if has_identifiers(batch.text(name)):
                    return False
                found = found or bool(np.isfinite(batch.numbers_and_others(name)[0]).any())
        return found

    def with_notation(self, batch: Batch) -> Batch:
        """Text that comes out of the query has the decimal mark of the file that it came from."""
        notations = self._notations.values()
        if len(separators := {each.separator for each in notations}) == 1:
            batch.notation.separator = separators.pop()
        batch.notation.shown = set().union(*(each.shown for each in notations))
        return batch

    def _date_readers(self, name: str) -> dict[str, Timestamps]:
        """For each file, a reader that has seen enough of its dates to tell day from month."""
        readers = {}
        having = (batch for batch in self._batches() if name in batch.columns)
        for source, batches in groupby(having, lambda batch: batch.source):
            readers[source] = Timestamps(name, self._date_format)
            dated = (each for each in batches if each.categories(name).null_count < len(each))
            next(readers[source].read(dated), None)
            if len(readers) == len(self._by_source):
                break
        return readers

    def _batches(self) -> Iterator[Batch]:
        self._file.seek(0)
        signs: dict[str, str] = {}
        for source, size in self._origins:
            table = pa.ipc.open_stream(self._file.read(size)).read_next_batch()
            columns = dict(zip(table.schema.names[1:], table.columns[1:], strict=True))
            yield Batch(
                source, columns, np.asarray(table.column(0)), self._notations[source], signs=signs
            )
