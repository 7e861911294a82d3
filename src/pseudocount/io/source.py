"""Where rows come from: files, folders, a database, a frame of any library or an Arrow stream."""

import os
import re
from collections.abc import Callable, Iterable, Iterator
from contextlib import nullcontext
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING, Any, Self, TypeVar

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError, noted
from pseudocount.io import cluster
from pseudocount.io.batch import Batch
from pseudocount.io.currencies import OneCurrency
from pseudocount.io.frames import SOURCE, frame_batch, frame_columns, is_stream
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.replay import Replay
from pseudocount.io.steps import Pipeline, Step, StepTallies, Tallied
from pseudocount.io.total_rows import END_ROWS, data_rows, has_plain_ends, refusing_totals

if TYPE_CHECKING:
    from pseudocount.io.files import Files

T = TypeVar("T")
Work = Callable[[Iterable[Batch]], T]

_RECYCLED_BYTES = 2**24
_HEAD_ROWS = 2**16
_FILE_NAME = r"-|\S+\.(csv|tsv|txt|jsonl?|parquet|feather|xlsx|db|sqlite|duckdb|fa|fasta|fq|fastq|eml|mbox)(\.gz)?|postgres\S*://.*"


def names_a_file(word: object) -> bool:
    """Whether this is a file, or is meant for one, where a text could stand too."""
    if not isinstance(word, str):
        return isinstance(word, os.PathLike)
    return os.path.isfile(word) or bool(re.fullmatch(_FILE_NAME, word))  # noqa: PTH113 (a long text is no error here)


def refuse_repeats(tables: Iterable[Any]) -> None:
    """Refuse a file that is named twice, by whatever paths, or a frame that is given twice."""
    seen = set()
    for each in tables:
        is_path = isinstance(each, str | os.PathLike)
        place = os.path.realpath(each) if is_path else id(each)
        if place in seen:
            name = os.fspath(each) if is_path else "A frame"
            raise InputError(f"{name} is given twice, so its rows would count twice.")
        seen.add(place)


@dataclass(frozen=True)
class Source:
    """`data` is a path, a list of paths, or a table of any library."""

    data: Any
    options: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    scheduler: str | None = None
    steps: tuple[Step, ...] = field(default=(), kw_only=True)
    replay: Replay | None = field(default=None, kw_only=True, compare=False)

    @property
    def paths(self) -> list[str]:
        """Empty for data in memory."""
        parts = self.data if isinstance(self.data, list | tuple) else [self.data]
        named = all(isinstance(part, str | os.PathLike) for part in parts)
        return list(map(os.fspath, parts)) if named else []

    @property
    def is_shared(self) -> bool:
        """Whether workers count it."""
        has_workers = self.scheduler is not None or cluster.is_dask(self.data)
        in_parts = all(step.IN_PARTS for step in self.steps) and not self._queries_a_table()
        return has_workers and in_parts

    @property
    def template(self) -> Any:
        """A table in memory that has the library and the column types of the data, if any has."""
        if cluster.is_dask(self.data):
            return self.data._meta
        if self.paths or isinstance(self.data, Batch) or is_stream(self.data):
            return None
        if hasattr(type(self.data), "collect_schema") and hasattr(type(self.data), "collect"):
            return self.data.head(0).collect()
        return self.data

    def mapped(self, step: Step) -> Self:
        """The same source, whose batches pass through `step` however they are read."""
        return replace(self, steps=(*self.steps, step))

    def rereadable(self) -> Self:
        """The same source, whose rows are kept if a pipe, a stream or a query gives them."""
        if self.is_shared or self.replay:
            return self
        pipes = (
            path == "-" or (os.path.exists(path) and not _is_stored(path))  # noqa: PTH110
            for path in self.paths
        )
        is_once = is_stream(self.data) or any(pipes)
        is_costly = self.options.query or hasattr(type(self.data), "collect")
        if not (is_once or is_costly):
            return self
        return replace(self, replay=Replay(self._name, can_reopen=not is_once))

    def may_have_other_columns(self, wanted: Wanted) -> bool:
        """False only for a data frame with just those wanted. The source must be `rereadable`."""
        if self.replay or not all(hasattr(type(self.data), each) for each in ("columns", "dtypes")):
            return True
        return not set(self.data.columns) <= wanted.required.keys()

    def head(self, wanted: Wanted) -> Batch | None:
        """The first rows, with every column. The source must be `rereadable`."""
        source, batches = self, list[Batch]()
        if not (self.paths or self.replay or cluster.is_dask(self.data) or self.options.where):
            source = replace(self, data=_first_rows(self.data))
        pipeline = source._pipeline(replace(wanted, rest=True, browses=True))
        # What is worth a warning will be met again, unless these rows are kept.
        with nullcontext() if self.replay else noted([]):
            for batch in pipeline.run(source._batches_read(pipeline.to_read))[0]:
                batches.append(batch[:_HEAD_ROWS])
                if sum(map(len, batches)) >= _HEAD_ROWS:
                    break
        return _end_to_end(batches) if batches else None

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        """All the rows in turn, a few megabytes at a time. Files with no rows are an error."""
        refuse_repeats(self.paths)
        return self._batches(wanted)

    def _batches(self, wanted: Wanted) -> Iterator[Batch]:
        # Freeing one large block raises glibc's thresholds (see mallopt), so that it keeps each
        # batch's memory for the next. Mapping it afresh took a fifth of the time on Parquet.
        np.empty(_RECYCLED_BYTES, np.uint8)
        pipeline = self._pipeline(wanted)
        batches, tallies = pipeline.run(self._batches_read(pipeline.to_read))
        yield from batches
        pipeline.finish(tallies)

    def total(self, count: Work[T], wanted: Wanted) -> T:
        """``count(batches)``. On a cluster each part is counted where it lies, and they add up."""
        if not self.is_shared:
            return count(self.batches(wanted))
        refuse_repeats(self.paths)
        pipeline = self._pipeline(wanted)

        def count_part(read: Iterable[Batch]) -> Tallied:
            batches, tallies = pipeline.run(read)
            return Tallied(count(batches), tallies)

        found = self._total_of_parts(count_part, pipeline.to_read)
        pipeline.finish(found.tallies)
        return found.counted  # type: ignore[no-any-return]

    def map(self, work: Work[Iterator[T]], wanted: Wanted) -> Iterator[T]:
        """``work(batches)``, in the order of the rows. On a cluster each part is one worker's."""
        if self.scheduler is None or not self.is_shared:
            yield from work(self._batches(wanted))
            return
        pipeline, total = self._pipeline(wanted), StepTallies({})

        def work_on_part(read: Iterable[Batch]) -> Iterator[T | StepTallies]:
            batches, tallies = pipeline.run(read)
            yield from work(batches)
            yield tallies

        for result in self._files().map(work_on_part, pipeline.to_read, self.scheduler):
            if isinstance(result, StepTallies):
                total += result
            else:
                yield result
        pipeline.finish(total)

    def _pipeline(self, wanted: Wanted) -> Pipeline:
        if self.options.where is None:
            return Pipeline([OneCurrency(), *self.steps], wanted)
        from pseudocount.io.sql import Condition
        from pseudocount.io.where import Where

        condition = Condition(self.options.where, date_format=self.options.date_format)
        return Pipeline([Where(condition, self._name), OneCurrency(), *self.steps], wanted)

    @property
    def _name(self) -> str:
        return self._files().name if self.paths else SOURCE

    def _queries_a_table(self) -> bool:
        """A database answers a query by itself. Any other rows are read first, all together."""
        return bool(self.options.query) and not (self.paths and self._files().are_databases())

    def _batches_read(self, wanted: Wanted) -> Iterator[Batch]:
        return self.replay.batches(self._read, wanted) if self.replay else self._read(wanted)

    def _read(self, wanted: Wanted) -> Iterator[Batch]:
        if self._queries_a_table():
            from pseudocount.io.query import read_query

            table = Source(self.data, replace(self.options, query=None, where=None))
            yield from read_query(table.batches, self._name, wanted, self.options)
        elif cluster.is_dask(self.data):
            self.options.check_use([], SOURCE)
            batches = _in_partitions(enumerate(self.data.to_delayed()), wanted, self.options)
            yield from data_rows(batches, wanted, self.options)
        elif self.paths:
            yield from self._files().batches(wanted)
        else:
            self.options.check_use([], SOURCE)
            yield from _in_memory(self.data, wanted, self.options)

    def _total_of_parts(self, count: Work[T], wanted: Wanted) -> T:
        if self.scheduler is not None:
            return self._files().total(count, wanted, self.scheduler)
        options = self.options
        options.check_use([], SOURCE)
        if self._partitions_may_have_totals(wanted):
            cluster.check_current_workers()  # so that a stale one is refused whatever the data
            return count(self._read(wanted))

        def count_partition(number: int, part: Any) -> T:
            batches = _in_partition(number, part, wanted, options)
            return count(refusing_totals(batches, wanted.amounts, options))

        return cluster.sum_over_partitions(count_partition, self.data)

    def _partitions_may_have_totals(self, wanted: Wanted) -> bool:
        """A Dask frame is one table, so a total in it is that of all its partitions."""
        if not wanted.amounts or self.options.all_rows:
            return False
        partitions = list(enumerate(self.data.to_delayed()))
        last: list[Batch] = []
        for batch in _in_partitions(reversed(partitions), wanted, self.options):
            last.insert(0, batch)
            if sum(map(len, last)) >= END_ROWS:
                break
        first = _in_partitions(partitions, wanted, self.options)
        return not has_plain_ends(first, last, wanted.amounts)

    def _files(self) -> "Files":
        """The readers are slow to import, and data in memory need none."""
        from pseudocount.io.files import Files

        return Files(self.paths, self.options)


def _is_stored(path: str) -> bool:
    return os.path.isfile(path) or os.path.isdir(path)  # noqa: PTH112, PTH113


def _first_rows(frame: Any) -> Any:
    """So that no more of a large frame is converted than will be looked at."""
    if isinstance(frame, Batch):
        return frame
    return {
        name: getattr(column, "iloc", column)[:_HEAD_ROWS]
        if hasattr(column, "__getitem__") and not isinstance(column, dict)
        else column
        for name, column in frame_columns(frame).items()
    }


def _end_to_end(batches: list[Batch]) -> Batch:
    """With those that have the same columns as the first."""
    kinds = [{name: each.type for name, each in batch.columns.items()} for batch in batches]
    alike = [batch for batch, own in zip(batches, kinds, strict=True) if own == kinds[0]]
    columns = {name: pa.concat_arrays([each.columns[name] for each in alike]) for name in kinds[0]}
    return replace(alike[0], columns=columns, rows=np.concatenate([each.rows for each in alike]))


def _in_memory(data: Any, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    if isinstance(data, Batch):
        return iter([data])
    if is_stream(data):
        from pseudocount.io.readers.arrow import read_stream

        return data_rows(read_stream(data, SOURCE, wanted, options), wanted, options)
    batch = replace(frame_batch(data, wanted), notation=Notation(options.decimal))
    return data_rows(iter([batch]), wanted, options)


def _in_partition(number: int, data: Any, wanted: Wanted, options: ReadOptions) -> Iterator[Batch]:
    batches = _in_memory(data, wanted, replace(options, all_rows=True))
    return (replace(batch, source=f"partition {number}") for batch in batches)


def _in_partitions(
    partitions: Iterable[tuple[int, Any]], wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    for number, partition in partitions:
        yield from _in_partition(number, partition.compute(), wanted, options)
