"""Reading a list of files, folders or URLs: here, or in parts on a cluster's workers."""

from collections.abc import Callable, Iterable, Iterator
from itertools import chain
from pathlib import Path
from typing import NamedTuple, TypeVar

from pseudocount.errors import InputError
from pseudocount.io import cluster
from pseudocount.io.batch import Batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Part, parts_of
from pseudocount.io.readers.databases import is_database, is_url
from pseudocount.io.readers.detection import read_part
from pseudocount.io.splitting import split
from pseudocount.io.streams import STDIN, source_name

T = TypeVar("T")
Work = Callable[[Iterable[Batch]], T]


class Files(NamedTuple):
    paths: list[str]
    options: ReadOptions

    @property
    def name(self) -> str:
        return ", ".join(map(source_name, self.paths))

    def are_databases(self) -> bool:
        """For a query, which a database answers in its own dialect and from its own tables."""
        kinds = set(map(is_database, self.paths))
        if len(kinds) > 1:
            raise InputError("`query=` takes databases or other files, and not both at once.")
        return kinds.pop()

    def batches(self, wanted: Wanted) -> Iterator[Batch]:
        rows, read = 0, self._reader(wanted)
        for part in parts_of(self.paths):
            for batch in read(part):
                rows += len(batch)
                yield batch
        if not rows:
            raise InputError(f"{self.name} has no rows.")

    def total(self, count: Work[T], wanted: Wanted, scheduler: str) -> T:
        parts, read = self._shared(), self._reader(wanted)
        with cluster.connected(scheduler) as workers:
            parts = split(parts, wanted, self.options, workers.count, workers.map)
            return workers.sum(lambda part: count(read(part)), parts)

    def map(self, work: Work[Iterator[T]], wanted: Wanted, scheduler: str) -> Iterator[T]:
        parts, read = self._shared(), self._reader(wanted)
        with cluster.connected(scheduler) as workers:
            parts = split(parts, wanted, self.options, workers.count, workers.map)
            yield from chain.from_iterable(workers.map(lambda part: list(work(read(part))), parts))

    def _reader(self, wanted: Wanted) -> Callable[[Part], Iterator[Batch]]:
        options, alone = self.options, len(self.paths) == 1
        return lambda part: read_part(part, wanted, options, alone)

    def _shared(self) -> list[Part]:
        if STDIN in self.paths or not self.paths or any(map(is_url, self.paths)):
            raise InputError("Workers can only read files. Give files, or drop `scheduler=`.")
        return parts_of(str(Path(path).absolute()) for path in self.paths)
