"""A column's cells as a few levels, and tables of scores by level and by pair of levels."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa

from pseudocount.classify.features.columns.cells import missing
from pseudocount.classify.fitting.tuning import Folded
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.spans import Ids, Ints, binary_array, buffers
from pseudocount.io.container import require
from pseudocount.scorer import sealed

_RANKS = 32
"""The most levels of a numeric column, cut at its quantiles."""
_CATEGORIES = 64
"""The commonest categories of a column that get a level each."""
_TABLES = "tables"


class ColumnLevels(NamedTuple):
    """`marks` are the cuts between ranks, or the bits of the categories. The last level is none."""

    name: str
    ranked: bool
    marks: Floats
    is_sealed: bool = False
    """Whether the bits of the categories have been through `scorer.sealed`."""

    @classmethod
    def of(cls, name: str, ranked: bool, cells: Floats) -> "ColumnLevels":
        if not ranked:
            keys, counts = np.unique(cells[~missing(cells)].view(np.uint64), return_counts=True)
            common = np.argsort(-counts, kind="stable")[:_CATEGORIES]
            return cls(name, False, np.sort(keys[common]).view(np.float64))
        values, counts = np.unique(cells[~np.isnan(cells)], return_counts=True)
        cuts = np.arange(len(values) - 1)
        if len(values) > _RANKS:
            # A value that many rows have, such as 0, leaves its share of the cuts to the others.
            ranks = np.cumsum(np.minimum(counts, counts.sum() / _RANKS))
            cuts = np.unique(np.searchsorted(ranks, np.arange(1, _RANKS) * ranks[-1] / _RANKS))
            cuts = cuts[cuts < len(values) - 1]
        return cls(name, True, values[cuts] / 2 + values[cuts + 1] / 2)

    @property
    def size(self) -> int:
        return len(self.marks) + 1 + self.ranked

    def codes(self, cells: Floats) -> Ids:
        if self.ranked:
            found = np.where(np.isnan(cells), self.size - 1, np.searchsorted(self.marks, cells))
        else:
            keys = self.marks.view(np.uint64)
            bits = sealed(cells.view(np.uint64)) if self.is_sealed else cells.view(np.uint64)
            order = np.append(np.argsort(keys), len(keys))
            places = order[np.searchsorted(keys, bits, sorter=order[:-1])]
            found = np.where(np.append(keys, np.uint64(0))[places] == bits, places, len(keys))
        return found.astype(np.int32)

    def similarity(self, rows: Floats) -> Floats:
        """Between its levels, centred on these rows of each."""
        shares = rows[:-1] / max(rows[:-1].sum(), 1e-9)
        alike = np.eye(len(shares))
        if self.ranked:
            # Halfway to even steps, or the values above a common one such as 0 would be all alike.
            mixed = (shares + 1 / len(shares)) / 2
            ranks = np.cumsum(mixed) - mixed / 2
            alike = np.maximum(1 - 2 * np.abs(ranks[:, None] - ranks), 0)
        centring = np.eye(len(shares)) - shares
        return np.pad(centring @ alike @ centring.T, (0, 1))


@dataclass(frozen=True)
class Tables:
    """`scores` has a row for each level of each column, and then for each cell of each pair."""

    levels: Sequence[ColumnLevels]
    pairs: Sequence[tuple[int, int]]
    scores: Floats

    @classmethod
    def empty(
        cls, levels: Sequence[ColumnLevels], pairs: Sequence[tuple[int, int]], classes: int
    ) -> Self:
        cells = sum(each.size for each in levels) + sum(
            levels[a].size * levels[b].size for a, b in pairs
        )
        return cls(levels, pairs, np.zeros((cells, classes)))

    @cached_property
    def _layout(self) -> Ints:
        """For each table: where it starts, its two columns, and the stride of the first."""
        sizes = [each.size for each in self.levels]
        singles = [(sizes[at], at, at, 0) for at in range(len(sizes))]
        layout = np.array(
            [*singles, *((sizes[a] * sizes[b], a, b, sizes[b]) for a, b in self.pairs)]
        )
        layout[:, 0] = np.cumsum(layout[:, 0]) - layout[:, 0]
        return layout

    def singles(self) -> list[Floats]:
        return self._split()[: len(self.levels)]

    def doubles(self) -> list[Floats]:
        tables = zip(self.pairs, self._split()[len(self.levels) :], strict=True)
        return [
            table.reshape(self.levels[a].size, self.levels[b].size, -1) for (a, b), table in tables
        ]

    def _split(self) -> list[Floats]:
        return np.split(self.scores, self._layout[1:, 0])

    def add(self, codes: Ids, amounts: Floats) -> None:
        """Each row's amounts, to every cell that it falls in."""
        _visit(np.ascontiguousarray(codes), self._layout, self.scores, amounts, True)

    def add_to(self, codes: Ids, scores: Floats) -> None:
        _visit(np.ascontiguousarray(codes), self._layout, self.scores, scores, False)

    def by_table(self, codes: Ids) -> Iterator[tuple[list[str], Ids]]:
        """Each table's columns, and the row of `scores` that it gives each of these rows."""
        for start, a, b, stride in self._layout:
            names = [self.levels[at].name for at in dict.fromkeys([a, b])]
            yield names, start + stride * codes[a] + codes[b]

    def folded(self) -> list[Folded]:
        marks = [each.marks for each in self.levels]
        offsets = 8 * np.cumsum([0, *map(len, marks)])
        keys = binary_array(np.concatenate(marks).view(np.uint8), offsets)
        names = pa.array([each.name for each in self.levels], pa.large_binary())
        ranked = np.array([each.ranked for each in self.levels], np.float64)
        scores = self.scores.astype(np.float32)
        return [
            Folded(_TABLES, keys, np.ravel(self.pairs).astype(np.float64), scores),
            Folded(f"{_TABLES} of", names, ranked, scores[:0]),
        ]

    @classmethod
    def unfolded(cls, folded: Mapping[str, Folded]) -> Self | None:
        if _TABLES not in folded:
            return None
        (_, keys, pairs, scores), columns = folded[_TABLES], folded[f"{_TABLES} of"]
        data, offsets = buffers(keys)
        marks = np.split(data.view(np.float64), offsets[1:-1] // 8)
        names = [name.decode() for name in columns.keys.to_pylist()]
        levels = [
            ColumnLevels(n, bool(r), m)
            for n, r, m in zip(names, columns.numbers, marks, strict=True)
        ]
        require(np.all((pairs >= 0) & (pairs < len(levels))), "its tables are wrong")
        tables = cls.empty(
            levels, [(int(a), int(b)) for a, b in pairs.reshape(-1, 2)], scores.shape[1]
        )
        tables.scores[:] = scores
        return tables


@kernel
def _visit(codes: Ids, layout: Ints, tables: Floats, rows: Floats, into_tables: bool) -> None:
    for at in range(len(layout)):
        start, first, second, stride = layout[at, 0], layout[at, 1], layout[at, 2], layout[at, 3]
        for row in range(len(rows)):
            cell = u(start + stride * codes[first, row] + codes[second, row])
            for label in range(rows.shape[1]):
                if into_tables:
                    tables[cell, label] += rows[row, label]
                else:
                    rows[row, label] += tables[cell, label]
