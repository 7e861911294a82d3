"""Where rows come from: files and folders, a data frame, an Arrow stream or a Dask frame."""

import os
import re
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, fields, replace
from itertools import chain
from pathlib import Path
from typing import Any, Self, TypeVar

from pseudocount.errors import InputError
from pseudocount.io import cluster
from pseudocount.io.batch import Batch
from pseudocount.io.frames import frame_batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.readers.detection import read_path
from pseudocount.io.readers.folders import expand
from pseudocount.io.streams import STDIN, source_name

T = TypeVar("T")
Work = Callable[[Iterable[Batch]], T]

_FILE_NAME = r"-|\S+\.(csv|tsv|txt|jsonl|parquet|xlsx|fa|fasta|fq|fastq)(\.gz)?"


def names_a_file(word: object) -> bool:
    """Whether this is a file, or is meant for one, where a text could stand too."""
    if not isinstance(word, str):
        return isinstance(word, os.PathLike)
    return os.path.isfile(word) or bool(re.fullmatch(_FILE_NAME, word))  # noqa: PTH113 (a long text is no error here)


@dataclass(frozen=True)
class Source:
    """`data` is a path, a list of paths, or a table of any library."""

    data: Any
    options: ReadOptions = ReadOptions()  # noqa: RUF009 (it is frozen)
    scheduler: str | None = None

    @classmethod
    def of(cls, data: Any, given: Mapping[str, Any]) -> Self:
        """Read as the keywords of a function say. Those that are for other things are ignored."""
        names = (each.name for each in fields(ReadOptions))
        options = ReadOptions(**{name: given[name] for name in names if given.get(name)})
        return cls(data, options, given.get("scheduler"))

    @property
    def paths(self) -> list[str]:
        """Empty for data in memory."""
        parts = self.data if isinstance(self.data, list | tuple) else [self.data]
        named = all(isinstance(part, str | os.PathLike) for part in parts)
        return list(map(os.fspath, parts)) if named else []

    @property
    def is_shared(self) -> bool:
        """Whether workers count it."""
        return self.scheduler is not None or cluster.is_dask(self.data)

    @property
    def template(self) -> Any:
        """A table in memory that has the library and the column types of the data, if any has."""
        if cluster.is_dask(self.data):
            return self.data._meta
        if hasattr(self.data, "collect_schema") and hasattr(self.data, "collect"):
            return self.data.head(0).collect()
        return None if self.paths or isinstance(self.data, Batch) else self.data

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        """All the rows in turn, a few megabytes at a time. Files with no rows are an error."""
        if cluster.is_dask(self.data):
            for number, partition in enumerate(self.data.partitions):
                yield from _in_partition(number, partition.compute(), wanted)
        elif paths := self.paths:
            rows = 0
            for path in expand(paths):
                for batch in read_path(path, wanted, self.options):
                    rows += len(batch)
                    yield batch
            if not rows:
                raise InputError(f"{', '.join(map(source_name, paths))} has no rows.")
        else:
            yield self.data if isinstance(self.data, Batch) else frame_batch(self.data, wanted)

    def total(self, count: Work[T], wanted: Wanted) -> T:
        """``count(batches)``. On a cluster each part is counted where it lies, and they add up."""
        options = self.options
        if cluster.is_dask(self.data):
            return cluster.sum_over_partitions(
                lambda number, part: count(_in_partition(number, part, wanted)), self.data
            )
        if self.scheduler is None:
            return count(self.batches(wanted))
        return cluster.sum_over_files(
            lambda path: count(read_path(path, wanted, options)), self._shared(), self.scheduler
        )

    def map(self, work: Work[Iterator[T]], wanted: Wanted) -> Iterator[T]:
        """``work(batches)``, in the order of the rows. On a cluster each file is one worker's."""
        if self.scheduler is None:
            return work(self.batches(wanted))
        options = self.options

        def on_file(work: Work[Iterator[T]], path: str) -> list[T]:
            return list(work(read_path(path, wanted, options)))

        return chain.from_iterable(
            cluster.map_over_files(on_file, work, self._shared(), self.scheduler)
        )

    def _shared(self) -> list[str]:
        if STDIN in self.paths or not self.paths:
            raise InputError("Workers can only read files. Give files, or drop `scheduler=`.")
        return [str(Path(path).absolute()) for path in expand(self.paths)]


def _in_partition(number: int, partition: Any, wanted: Wanted) -> list[Batch]:
    batch = replace(frame_batch(partition, wanted), source=f"partition {number}")
    return [batch] if len(batch) else []
