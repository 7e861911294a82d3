"""What the rows of a table add up to, for each label or pair of labels."""

from collections.abc import Iterable, Sequence
from dataclasses import dataclass, replace

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.models.moments import Moments
from pseudocount.models.stats import Tally
from pseudocount.numerics.arrays import Floats, Indices

MOST_CELLS = 10_000_000
"""The limit on groups times categories, or on arms times pairs."""

_LEAST_BACKLOG = 2**18


@dataclass(frozen=True)
class Totals:
    """Sums for each cell, in order of first appearance. They add.

    A cell is named by its group and, where there is one, its category or pair. `hits` are
    successes, events or a category's count; `size` is trials or exposure.
    """

    keys: tuple[pa.Array, ...]
    hits: Floats
    size: Floats
    moments: Moments | None = None
    rows: int = 0
    left_out: int = 0

    def __len__(self) -> int:
        return len(self.hits)

    def __add__(self, other: "Totals") -> "Totals":
        return _joined([self, other]).combined()

    @property
    def groups(self) -> pa.Array:
        return self.keys[0]

    def grand_total(self) -> str | None:
        """The first or last of many groups, if it holds just the sums of all the others."""
        if len(self) > 3 and len(self.keys) == 1:
            for at in (0, len(self) - 1):
                own = np.array([self.hits[at], self.size[at]])
                if own.all() and np.allclose(2 * own, [self.hits.sum(), self.size.sum()], 1e-9, 0):
                    return str(self.groups[at].as_py())
        return None

    def combined(self) -> "Totals":
        """The same sums, with one entry for each cell."""
        cell = _numbered(self.groups)
        for key in self.keys[1:]:
            cell = _numbered(pa.array(cell * len(key) + _numbered(key)))
        first = np.flatnonzero(np.diff(np.maximum.accumulate(cell), prepend=-1))
        if len(first) == len(self):
            return self
        keys = tuple(key.take(first) for key in self.keys)
        return replace(self._summed(Tally(cell, len(first))), keys=keys)

    def decayed(self, factor: float) -> "Totals":
        """Every row's weight multiplied by `factor`."""
        return self._summed(Tally(np.arange(len(self)), len(self), np.full(len(self), factor)))

    def _summed(self, tally: Tally) -> "Totals":
        moments = None if self.moments is None else self.moments.total(tally)
        return replace(self, hits=tally.sum(self.hits), size=tally.sum(self.size), moments=moments)

    def crossed(self, values: Floats) -> tuple[pa.Array, pa.Array, Floats]:
        """The distinct labels of both keys, and `values` laid out by them, 0 where absent."""
        down, across = (arrow.dictionary_encode(key) for key in self.keys)
        shape = len(down.dictionary), len(across.dictionary)
        if shape[0] * shape[1] > MOST_CELLS:
            raise InputError(
                f"{shape[0]:,} groups by {shape[1]:,} other labels is over the limit of "
                f"{MOST_CELLS:,} cells. Is one of the columns an identifier?"
            )
        grid = np.zeros(shape)
        grid[np.asarray(down.indices), np.asarray(across.indices)] = values
        return down.dictionary, across.dictionary, grid


def streamed_sum(start: Totals, parts: Iterable[Totals]) -> Totals:
    """The sum of a stream of totals, in memory that grows with the cells alone.

    Parts wait until they outnumber the sum's cells, so the whole takes linear time.
    """
    waiting, backlog = [start], 0
    for part in parts:
        waiting.append(part)
        backlog += len(part)
        if backlog > max(3 * len(waiting[0]), _LEAST_BACKLOG):
            waiting, backlog = [_joined(waiting).combined()], 0
    return _joined(waiting).combined()


def _joined(parts: Sequence[Totals]) -> Totals:
    moments = [vars(part.moments).values() for part in parts if part.moments is not None]
    return Totals(
        tuple(map(pa.concat_arrays, zip(*(part.keys for part in parts), strict=True))),
        np.concatenate([part.hits for part in parts]),
        np.concatenate([part.size for part in parts]),
        Moments(*map(np.concatenate, zip(*moments, strict=True))) if moments else None,
        sum(part.rows for part in parts),
        sum(part.left_out for part in parts),
    )


def _numbered(labels: pa.Array) -> Indices:
    """Each label's number, in order of first appearance."""
    return np.asarray(arrow.dictionary_encode(labels).indices, np.intp)
