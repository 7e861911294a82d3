"""The stats behind means, ratios, dispersion, skew and adjustment: sums of products of three."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import combinations_with_replacement, permutations
from typing import NamedTuple, Self

import numpy as np

from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics.arrays import Floats, Indices, Mask

ONE, VALUE, SIZE, COVARIATES = range(4)
"""The places along each axis of `CoMoments.sums`."""


class Observations(NamedTuple):
    """What each row says of a metric, whose estimate is the sum of values over that of sizes."""

    values: Floats
    sizes: Floats | None = None
    """1 each by default."""
    weights: Floats | None = None
    """How many rows each stands for."""
    squares: Floats | None = None
    """The sum of squared distances from the value, of the rows that it stands for."""

    def missing(self) -> Mask:
        first, *others = (np.isnan(each) for each in self if each is not None)
        return np.logical_or.reduce([first, *others]) if others else first

    def take(self, rows: Indices) -> "Observations":
        return Observations._make(each if each is None else each.take(rows) for each in self)

    def between(self, start: int, end: int) -> "Observations":
        return Observations._make(each if each is None else each[start:end] for each in self)


@dataclass(frozen=True, eq=False, repr=False)
class CoMoments(Stats):
    """With z = (1, value, size, covariates) less `origin`, `sums` is Σ z ⊗ z ⊗ z for each cell.

    Since z starts with 1, that holds the count, the sums and the sums of pairs too. The origin is
    the lowest of each variable, so values near 1e12 still differ in their decimals.
    """

    origin: Floats
    sums: Floats
    highest: Floats
    """Of the value."""

    @classmethod
    def of(cls, rows: Observations, covariates: Sequence[Floats], starts: Indices) -> Self:
        """The rows are in order of their cells, each of which begins at one of `starts`."""
        variables = [None, rows.values, rows.sizes, *covariates]
        origin = np.zeros((len(starts), len(variables)))
        origin[:, SIZE] = 1
        sums = np.zeros((len(starts), *[len(variables)] * 3))
        lengths, varying = np.diff(starts, append=len(rows.values)), {}
        for at, variable in enumerate(variables):
            if variable is not None:
                origin[:, at] = np.minimum.reduceat(variable, starts)
                if origin[:, at].any():
                    variable = variable - origin[:, at].repeat(lengths)
                if at == VALUE or variable.any():
                    varying[at] = variable

        def put(places: tuple[int, ...], terms: Floats | None) -> None:
            total = lengths if terms is None else np.add.reduceat(terms, starts)
            for i, j, k in set(permutations(places)):
                sums[:, i, j, k] += total

        with np.errstate(over="ignore", invalid="ignore"):
            put((ONE, ONE, ONE), rows.weights)
            weighted = {
                at: z if rows.weights is None else z * rows.weights for at, z in varying.items()
            }
            for at, terms in weighted.items():
                put((ONE, ONE, at), terms)
            for first, second in combinations_with_replacement(varying, 2):
                put((ONE, first, second), pair := weighted[first] * varying[second])
                for third in (at for at in varying if at >= second):
                    put((first, second, third), pair * varying[third])
            if rows.squares is not None:
                put((ONE, VALUE, VALUE), rows.squares)
                put((VALUE, VALUE, VALUE), 3 * rows.squares * varying[VALUE])
        return cls(origin, sums, np.maximum.reduceat(rows.values, starts))

    def total(self, tally: Tally) -> Self:
        order = np.argsort(tally.index, kind="stable")
        starts = np.searchsorted(tally.index[order], np.arange(tally.size))
        origin = np.minimum.reduceat(self.origin[order], starts)
        sums = np.add.reduceat(self.about(origin[tally.index])[order], starts)
        return type(self)(origin, sums, np.maximum.reduceat(self.highest[order], starts))

    def weight(self) -> Floats:
        return self.sums[:, ONE, ONE, ONE]

    def impossible(self) -> Mask:
        return self.weight() < 0

    def missing(self) -> Mask:
        return np.isnan(self.origin).any(axis=1) | np.isnan(self.weight())

    def about(self, origin: Floats) -> Floats:
        """`sums`, as they would be about another origin."""
        return _moved(self.sums, self.origin - origin)

    def totals(self) -> Floats:
        """The plain sum of each variable."""
        return self.sums[:, ONE, ONE] + self.weight()[:, None] * self.origin

    def raw(self) -> Floats:
        """`sums` about 0."""
        return self.about(np.zeros_like(self.origin))

    def centred(self) -> Floats:
        """`sums` about the means."""
        means = self.sums[:, ONE, ONE] / self.weight()[:, None]
        means[:, ONE] = 0
        return _moved(self.sums, -means)

    def winsorised(self, cells: Mask, value: float, *, keep_ratio: bool = False) -> Self:
        """As if every value in these cells had been the one given.

        To `keep_ratio`, their sizes are multiplied by what their mean value was multiplied by.
        """
        origin, sums = self.origin.copy(), self.sums.copy()
        if keep_ratio:
            scale = np.ones_like(origin)
            scale[cells, SIZE] = value * self.weight()[cells] / self.totals()[cells, VALUE]
            origin *= scale
            sums *= np.einsum("ci,cj,ck->cijk", scale, scale, scale)
        origin[cells, VALUE] = value
        sums[cells, VALUE] = sums[cells, :, VALUE] = sums[cells, :, :, VALUE] = 0
        return type(self)(origin, sums, np.where(cells, value, self.highest))


def _moved(sums: Floats, shift: Floats) -> Floats:
    """Adding a constant to z adds a multiple of its first entry, along each axis in turn."""
    with np.errstate(over="ignore", invalid="ignore"):
        for _ in range(3):
            sums = np.moveaxis(sums + shift[:, :, None, None] * sums[:, :1], 1, 3)
    return sums
