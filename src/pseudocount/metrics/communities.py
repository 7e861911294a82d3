"""Counts of categories by group, and by the units that they came in: samples, customers, texts."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from scipy import special
from scipy.sparse import csr_array

from pseudocount.errors import InputError, noted
from pseudocount.io.source import Source
from pseudocount.metrics.cells import no_rows
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.clusters.groups import UNIT
from pseudocount.metrics.clusters.search import FoundUnits, Unnamed, read_with_unnamed
from pseudocount.metrics.grouped import (
    GROUP,
    METRIC,
    Grouped,
    check_cells,
    first_places,
    jointly_numbered,
)
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.shares import CATEGORY, single_draws
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.replicates import REPLICATES, Replicates
from pseudocount.numerics.arrays import Floats, Indices, divide, floats

_PIECES_AGREE = 0.05
"""Unnamed rows are pieces of one total unless Pearson's test finds them unlike at this level."""


@dataclass(frozen=True)
class Community:
    groups: pa.Array
    categories: pa.Array
    counts: csr_array
    """A row for each unit, and a column for each category."""
    group: Indices
    """Each row's."""
    has_units: bool = False
    """If not, every count is an independent draw, and the rows mean nothing."""
    unit: str | None = None
    """The column that names them, if one does."""
    rows: int = 0
    left_out: int = 0

    @classmethod
    def of(cls, cells: Grouped, unit: Indices | None = None, name: str | None = None) -> Self:
        """From entries that may repeat. A `unit`'s number need be its own only within its group."""
        groups, categories = (arrow.dictionary_encode(cells.keys[key]) for key in (GROUP, CATEGORY))
        group = np.asarray(groups.indices, np.intp)
        row = group
        if unit is not None:
            row = np.unique(group * (unit.max() + 1) + unit, return_inverse=True)[1]
        counts = csr_array((cells.stats[METRIC].hits, (row, np.asarray(categories.indices))))
        counts.eliminate_zeros()
        of_row = np.zeros(counts.shape[0], np.intp)
        of_row[row] = group
        labels = groups.dictionary, categories.dictionary
        return cls(*labels, counts, of_row, unit is not None, name, cells.rows, cells.left_out)

    @cached_property
    def depths(self) -> Floats:
        """Each row's total."""
        return floats(self.counts.sum(axis=1))

    @cached_property
    def totals(self) -> Floats:
        """A row for each group."""
        return self.by_group(self.counts)

    @property
    def units(self) -> Indices:
        """How many each group has that are not empty."""
        return np.bincount(self.group[self.depths > 0], minlength=len(self.groups))

    def by_group(self, cells: csr_array, weights: Floats | None = None) -> Floats:
        """The sums of each group's rows, for any matrix of the same shape as the counts."""
        rows = len(self.group)
        weights = np.ones(rows) if weights is None else weights
        members = csr_array((weights, (self.group, np.arange(rows))), (len(self.groups), rows))
        return floats((members @ cells).toarray())

    def grouped(self) -> Grouped:
        """A cell for every category in every group, with the sums of squares over its units."""
        hits = self.totals.ravel()
        replicates = single_draws(hits)
        if self.has_units:
            squares = self.by_group(self.counts.power(2)).ravel()
            by_depths = self.by_group(self.counts, self.depths).ravel()
            replicates = Replicates(squares, by_depths, 0 * hits)
        group, category = np.divmod(np.arange(len(hits)), len(self.categories))
        keys = {GROUP: self.groups.take(group), CATEGORY: self.categories.take(category)}
        stats = {METRIC: Sums(hits, hits), REPLICATES: replicates}
        return Grouped(keys, stats, self.rows, self.left_out)

    def validated(self) -> Self:
        """Units of one draw each are independent draws. One unit a group measures nothing."""
        if not self.has_units or self.depths.max() <= 1:
            return replace(self, has_units=False)
        if self.units.max() < 2:
            raise InputError(
                f"Each group has one {repr(self.unit) if self.unit else 'sample'}, so nothing "
                "shows how much they vary by chance. To compare these very counts, give "
                "`independent=True`."
            )
        return self

    def pooled_if_alike(self) -> Self:
        """For rows that nothing calls units, which may be mere pieces of each group's total."""
        cells, sizes = self.counts.tocoo(), self.totals.sum(axis=1)
        group = self.group[cells.row]
        expected = self.depths[cells.row] * self.totals[group, cells.col] / sizes[group]
        pearson = np.sum(divide(cells.data**2, expected)) - sizes.sum()
        df = (self.units - 1).clip(0) @ (np.count_nonzero(self.totals, axis=1) - 1).clip(0)
        return replace(self, has_units=bool(df and special.chdtrc(df, pearson) < _PIECES_AGREE))


class Readings(NamedTuple):
    community: Community
    rival: Community | None = None
    """By a column that may be the unit, but has too few values to tell."""


def read_community(grouping: Grouping, source: Source, *, independent: bool) -> Readings:
    """By the unit that is named, or found in another column, or shown by rows that repeat."""
    if grouping.unit:
        return Readings(_by_unit(grouping, source))
    source = source if independent else source.rereadable()

    def searched(unnamed: Unnamed | None) -> tuple[Grouped, FoundUnits]:
        if unnamed is None:
            return grouping.total(source), FoundUnits()
        cells = grouping.total(source.mapped(unnamed.search))
        return cells, unnamed.search.found(in_every_arm=False)

    def by(unit: Unit) -> Community:
        with noted([]):  # the first pass has warned of the cells
            return _by_unit(replace(grouping, unit=unit, is_unit_found=True), source)

    if independent or not grouping.keys:
        cells, (sure, possible) = searched(None)
    else:
        cells, (sure, possible) = read_with_unnamed(
            source, grouping.wanted, grouping.keys, searched
        )
    community = Community.of(_checked(cells, grouping))
    repeats = not independent and "count" in grouping.columns and cells.rows > len(cells)
    if repeats and not sure:
        sure, possible = possible, None
    if sure:
        community = by(sure)
    elif repeats:
        with noted([]):
            rows = grouping.entries(source)
        if rows.stats[METRIC].hits.max() > 1:
            community = Community.of(rows, _samples_of(rows)).pooled_if_alike()
    return Readings(community, by(possible) if possible else None)


def _checked(cells: Grouped, grouping: Grouping) -> Grouped:
    if not len(cells):
        raise no_rows(cells.left_out, grouping.wanted)
    groups, width = (len(cells.keys[key].unique()) for key in (GROUP, CATEGORY))
    check_cells(groups, width)
    return cells


def _by_unit(grouping: Grouping, source: Source) -> Community:
    assert grouping.unit
    cells = _checked(grouping.total(source), grouping)
    labels = arrow.dictionary_encode(cells.keys[UNIT])
    # In the order of their labels, so that the order of the rows changes nothing.
    unit = np.asarray(arrow.rank(labels.dictionary), np.intp)[np.asarray(labels.indices)]
    return Community.of(cells, unit, grouping.unit.name).validated()


def _samples_of(rows: Grouped) -> Indices:
    """A number for each row's sample within its group, where no column gives one.

    If a group has as many rows of each category, its n-th rows make its n-th sample. If zeros were
    left out, a new sample begins wherever a category comes again.
    """
    group, category = (
        np.asarray(arrow.dictionary_encode(rows.keys[key]).indices, np.intp)
        for key in (GROUP, CATEGORY)
    )
    order = np.argsort(group, kind="stable")
    group, cell = group[order], jointly_numbered([group[order], category[order]])
    sizes, by_cell = np.bincount(cell), np.argsort(cell, kind="stable")
    sample = np.zeros(len(cell), np.intp)
    if np.all((np.diff(sizes) == 0) | (np.diff(group[first_places(cell)]) != 0)):
        sample[by_cell] = np.arange(len(cell)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    else:
        again, same = np.full(len(cell), len(cell)), np.diff(cell[by_cell]) == 0
        again[by_cell[:-1][same]] = by_cell[1:][same]
        next_start, start = np.minimum.accumulate(again[::-1])[::-1], 0
        while (start := next_start[start]) < len(cell):
            sample[start] = 1
        sample = np.cumsum(sample)
    return sample[np.argsort(order)]
