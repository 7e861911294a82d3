"""Stats for each cell of some named keys. Groups, categories, pairs and periods are all keys."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.io.distinct import are_surely_distinct
from pseudocount.models.stats import Tally
from pseudocount.numerics.arrays import Indices

GROUP, METRIC = "group", "metric"
"""The key of arms or groups, and the name of the stats that a `Grouped` is mainly about."""

MOST_CELLS = 10_000_000
"""The limit on groups times categories, or on arms times pairs."""

MOST_GROUPS = 100_000_000
"""More groups than this are refused."""

_LEAST_BACKLOG = 2**18
"""How many entries wait, at least, before they are added to the running total."""


@dataclass(frozen=True)
class Grouped:
    """Each key's labels and each kind of stats have an entry for each cell. They add.

    Cells are in order of first appearance.
    """

    keys: Mapping[str, pa.Array]
    stats: Mapping[str, Any]
    rows: int = 0
    left_out: int = 0

    @classmethod
    def of(
        cls, keys: Mapping[str, pa.Array], stats: Mapping[str, Any], rows: Indices | None = None
    ) -> Self:
        """From entries that each stand for a row, or for so many `rows`.

        Those that lack a label, or have NaN in their stats, are left out and counted.
        """
        complete = np.logical_and.reduce([np.asarray(key.is_valid()) for key in keys.values()])
        for each in stats.values():
            complete &= ~each.missing()
        used = int(complete.sum() if rows is None else rows[complete].sum())
        left_out = int(len(complete) if rows is None else rows.sum()) - used
        labels = {name: key.cast(pa.large_string()) for name, key in keys.items()}
        grouped = cls(labels, stats, used, left_out)
        return grouped if complete.all() else grouped.take(np.flatnonzero(complete))

    def __len__(self) -> int:
        return len(next(iter(self.keys.values())))

    def __add__(self, other: Self) -> "Grouped":
        return joined([self, other]).combined()

    def combined(self) -> Self:
        """The same stats, with one entry for each cell."""
        if any(map(are_surely_distinct, self.keys.values())):
            return self
        cell = jointly_numbered(map(numbered, self.keys.values()))
        first = first_places(cell)
        if len(first) == len(self):
            return self
        keys = {name: key.take(first) for name, key in self.keys.items()}
        return self._totalled(Tally(cell, len(first)), keys)

    def take(self, cells: Indices) -> Self:
        keys = {name: key.take(cells) for name, key in self.keys.items()}
        return replace(self, keys=keys, stats={n: each[cells] for n, each in self.stats.items()})

    def without(self, *names: str) -> Self:
        """Summed over these keys."""
        return replace(self, keys={n: k for n, k in self.keys.items() if n not in names}).combined()

    def decayed(self, factor: float) -> Self:
        """Every row's weight multiplied by `factor`."""
        tally = Tally(np.arange(len(self)), len(self), np.full(len(self), factor))
        return self._totalled(tally, self.keys)

    def as_full_table(self) -> tuple[Self, int]:
        """With a cell for every pair of its two keys' labels, row by row; and a row's length."""
        down, across = map(arrow.dictionary_encode, self.keys.values())
        height, width = len(down.dictionary), len(across.dictionary)
        check_cells(height, width)
        places = np.divmod(np.arange(height * width), width)
        labels = down.dictionary.take(places[0]), across.dictionary.take(places[1])
        cell = np.asarray(down.indices, np.intp) * width + np.asarray(across.indices)
        keys = dict(zip(self.keys, labels, strict=True))
        return self._totalled(Tally(cell, height * width), keys), width

    def _totalled(self, tally: Tally, keys: Mapping[str, pa.Array]) -> Self:
        stats = {name: each.total(tally) for name, each in self.stats.items()}
        return replace(self, keys=keys, stats=stats)


def check_cells(height: int, width: int) -> None:
    if height * width > MOST_CELLS:
        raise InputError(
            f"{height:,} groups by {width:,} other labels is over the limit of "
            f"{MOST_CELLS:,} cells. Is one of the columns an identifier?"
        )


class RunningSum:
    """The sum of a stream of stats, in memory that grows with the cells alone.

    Parts wait until they outnumber the sum's cells, so the whole takes linear time.
    """

    def __init__(self, start: Grouped, least_backlog: int | None = None) -> None:
        self._waiting, self._backlog, self._least = [start], 0, least_backlog or _LEAST_BACKLOG

    def add(self, part: Grouped) -> None:
        self._waiting.append(part)
        # Even a tiny part pins freed memory around it, so few may wait.
        self._backlog += max(len(part), self._least // 16)
        if self._backlog > max(3 * len(self._waiting[0]), self._least):
            self._waiting, self._backlog = [self.total()], 0
            if len(self._waiting[0]) > MOST_GROUPS:
                raise InputError(f"There are over {MOST_GROUPS:,} groups, which is the limit.")

    def total(self) -> Grouped:
        return joined(self._waiting).combined()


def summed(start: Grouped, parts: Iterable[Grouped]) -> Grouped:
    total = RunningSum(start)
    for part in parts:
        total.add(part)
    return total.total()


def joined(parts: Sequence[Grouped]) -> Grouped:
    """One after another, with no cells combined."""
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


def numbered(labels: pa.Array) -> Indices:
    """Each label's number, in order of first appearance."""
    return np.asarray(arrow.dictionary_encode(labels).indices, np.intp)


def positions(labels: pa.Array, among: Sequence[str]) -> Indices:
    """Each label's place in a list that has them all."""
    return np.asarray(arrow.index_in(labels, pa.array(among, labels.type)), np.intp)


def jointly_numbered(numbers: Iterable[Indices]) -> Indices:
    """The number of each combination of several keys' numbers."""
    cell, *others = numbers
    for key in others:
        cell = numbered(pa.array(cell * (key.max(initial=0) + 1) + key))
    return cell


def first_places(numbers: Indices) -> Indices:
    """Where each number first appears, given that they do so in order."""
    return np.flatnonzero(np.diff(np.maximum.accumulate(numbers), prepend=-1))
