"""Reading again what can be read only once, or only at great cost."""

from collections.abc import Callable, Iterator
from dataclasses import replace

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted

HELD_BYTES = 2**28
"""The limit on the rows that are kept for another reading."""


class SpentError(InputError):
    """The rows have gone by, and were too many to keep."""


class Replay:
    """The first reading takes every column. Each later one is served from its batches."""

    def __init__(self, source: str, can_reopen: bool) -> None:
        self._source, self._can_reopen = source, can_reopen
        self._stream: Iterator[Batch] | None = None
        self._held: list[Batch] = []
        self._bytes = 0
        self._failure: InputError | None = None
        self._is_last = self._is_spent = False

    def expect_one_more(self) -> None:
        """Rows that have yet to be read will not be kept."""
        self._is_last = True

    def batches(self, read: Callable[[Wanted], Iterator[Batch]], wanted: Wanted) -> Iterator[Batch]:
        assert not (self._is_last and self._is_spent), "the rows were not kept"
        self._is_spent = self._is_last
        if self._can_reopen and (self._failure or self._bytes > HELD_BYTES):
            yield from read(wanted)
            return
        if self._failure:
            raise self._failure
        if self._bytes > HELD_BYTES:
            raise SpentError(
                f"The rows of {self._source} need a second reading, and are over the limit of "
                f"{HELD_BYTES >> 20} MB for that. Give a file. Or, if it is only because they "
                "belong together in units, name that column with `unit=`."
            )
        self._stream = self._stream or read(replace(wanted, rest=True, browses=True))
        yield from (_wanted_columns(batch, wanted) for batch in list(self._held))
        try:
            for batch in self._stream:
                self._bytes += sum(column.nbytes for column in batch.columns.values())
                if not self._is_last:
                    self._held.append(batch)
                if self._bytes > HELD_BYTES and len(self._held) > 1:
                    self._held.clear()
                yield _wanted_columns(batch, wanted)
        except InputError as error:
            self._failure = error
            raise


def _wanted_columns(batch: Batch, wanted: Wanted) -> Batch:
    columns = list(batch.columns.values())
    places = wanted.locate(list(batch.columns), batch.source)
    return replace(batch, columns={name: columns[at] for name, at in places.items()})
