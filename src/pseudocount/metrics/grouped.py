"""Stats for each cell of some named keys. Groups, categories, pairs and periods are all keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.models.stats import Tally
from pseudocount.numerics.arrays import Indices

GROUP, METRIC = "group", "metric"
"""The key that every `Grouped` has, and the name of the stats that it is mainly about."""

MOST_CELLS = 10_000_000
"""The limit on groups times categories, or on arms times pairs."""

MOST_GROUPS = 100_000_000

_LEAST_BACKLOG = 2**18


@dataclass(frozen=True)
class Grouped:
    """Each key's labels and each kind of stats have an entry for each cell. They add.

    Cells are in order of first appearance.
    """

    keys: Mapping[str, pa.Array]
    stats: Mapping[str, Any]
    rows: int = 0
    left_out: int = 0

    def __len__(self) -> int:
        return len(self.keys[GROUP])

    def __add__(self, other: Self) -> "Grouped":
        return _joined([self, other]).combined()

    def combined(self) -> Self:
        """The same stats, with one entry for each cell."""
        cell, *others = map(_numbered, self.keys.values())
        for key in others:
            cell = _numbered(pa.array(cell * len(key) + key))
        first = np.flatnonzero(np.diff(np.maximum.accumulate(cell), prepend=-1))
        if len(first) == len(self):
            return self
        keys = {name: key.take(first) for name, key in self.keys.items()}
        return self._totalled(Tally(cell, len(first)), keys)

    def decayed(self, factor: float) -> Self:
        """Every row's weight multiplied by `factor`."""
        tally = Tally(np.arange(len(self)), len(self), np.full(len(self), factor))
        return self._totalled(tally, self.keys)

    def crossed(self) -> tuple[Self, int]:
        """With a cell for every pair of its two keys' labels, row by row; and a row's length."""
        down, across = map(arrow.dictionary_encode, self.keys.values())
        height, width = len(down.dictionary), len(across.dictionary)
        if height * width > MOST_CELLS:
            raise InputError(
                f"{height:,} groups by {width:,} other labels is over the limit of "
                f"{MOST_CELLS:,} cells. Is one of the columns an identifier?"
            )
        places = np.divmod(np.arange(height * width), width)
        labels = down.dictionary.take(places[0]), across.dictionary.take(places[1])
        cell = np.asarray(down.indices, np.intp) * width + np.asarray(across.indices)
        keys = dict(zip(self.keys, labels, strict=True))
        return self._totalled(Tally(cell, height * width), keys), width

    def _totalled(self, tally: Tally, keys: Mapping[str, pa.Array]) -> Self:
        stats = {name: each.total(tally) for name, each in self.stats.items()}
        return replace(self, keys=keys, stats=stats)


def streamed_sum(start: Grouped, parts: Iterable[Grouped]) -> Grouped:
    """The sum of a stream of stats, in memory that grows with the cells alone.

    Parts wait until they outnumber the sum's cells, so the whole takes linear time.
    """
    waiting, backlog = [start], 0
    for part in parts:
        waiting.append(part)
        backlog += len(part)
        if backlog > max(3 * len(waiting[0]), _LEAST_BACKLOG):
            waiting, backlog = [_joined(waiting).combined()], 0
            if len(waiting[0]) > MOST_GROUPS:
                raise InputError(f"There are over {MOST_GROUPS:,} groups, which is the limit.")
    return _joined(waiting).combined()


def _joined(parts: Sequence[Grouped]) -> Grouped:
    first, *rest = parts
    return Grouped(
        {name: pa.concat_arrays([part.keys[name] for part in parts]) for name in first.keys},
        {
            name: stats.followed_by(*(part.stats[name] for part in rest))
            for name, stats in first.stats.items()
        },
        sum(part.rows for part in parts),
        sum(part.left_out for part in parts),
    )


def _numbered(labels: pa.Array) -> Indices:
    """Each label's number, in order of first appearance."""
    return np.asarray(arrow.dictionary_encode(labels).indices, np.intp)
