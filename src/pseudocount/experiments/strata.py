"""Totals over strata, in which each arm meets the control only where both were running.

A stratum's weight is ``1 / (1 / size + 1 / control's size)``, as Mantel and Haenszel's is, and is
the same on both sides. So a split that changes from week to week makes no lift of its own.
"""

from dataclasses import dataclass, fields
from typing import Any, Self

import numpy as np

from pseudocount.experiments.residuals import Residuals
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide


@dataclass(frozen=True)
class Sides:
    """Sums over cells, by look and arm. Each cell has a weight, squared where that is said."""

    total: Floats
    size: Floats
    bulk: Floats
    """The trials, exposure or rows that noise grows with, by squared weights."""
    modelled: Floats
    """The variance of the total if the model held, by squared weights."""
    measurable: Floats
    """The part of that from cells with several rows."""
    squares: Floats
    """The variance found in those cells, by squared weights."""
    freedom: Floats
    plain_bulk: Floats
    """Of cells with several rows, unweighted."""
    strata: Floats
    gaps: Floats
    """Σ w² d², where a stratum of weight w has a difference d from the control."""
    gap: Floats
    """Σ w² d."""
    weights: Floats
    """Σ w²."""

    @property
    def mean(self) -> Floats:
        return divide(self.total, self.size, np.nan)

    def cumulative(self) -> Self:
        return type(self)(*(each.cumsum(axis=0) for each in vars(self).values()))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))


class Strata:
    """`bulk` and `modelled` are for each cell, as `Sides` has them for each arm."""

    def __init__(
        self,
        cells: Residuals,
        arm: Indices,
        stratum: Indices,
        control: int,
        bulk: Floats,
        modelled: Floats,
    ) -> None:
        self.control, self._arms = control, int(arm.max()) + 1
        controls = np.full(stratum.max() + 1, -1)
        running = cells.size > 0
        controls[stratum[running & (arm == control)]] = np.flatnonzero(running & (arm == control))
        self._own = np.flatnonzero(running & (controls[stratum] >= 0))
        self._base, self._arm = controls[stratum[self._own]], arm[self._own]
        own_size, base_size = cells.size[self._own], cells.size[self._base]
        weight = (self._arm != control) / (1 / own_size + 1 / base_size)
        # The control's own total has, in each stratum, all the weight that any arm gave it.
        weight = np.where(weight > 0, weight, np.bincount(self._base, weight)[self._base])
        self.used: Mask = np.isin(np.arange(len(arm)), self._own[weight > 0])
        rate = divide(cells.total, cells.size)
        gap, several = rate[self._own] - rate[self._base], cells.freedom > 0

        def terms(at: Indices) -> Floats:
            # With one stratum any weight would do, and 1 rounds nothing.
            share = weight / cells.size[at] if len(controls) > 1 else np.ones(len(at))
            variances = np.array([bulk, modelled, modelled * several, cells.squares])[:, at]
            plain = np.array([cells.freedom, bulk * several, np.ones(len(arm))])[:, at]
            gaps = weight**2 * np.array([gap**2, gap, np.ones(len(at))])
            sums = share * np.array([cells.total, cells.size])[:, at]
            return np.concatenate([sums, share**2 * variances, plain * (weight > 0), gaps])

        self._terms = terms(self._own), terms(self._base)

    def sides(self, look: Indices | None = None) -> tuple[Sides, Sides]:
        """Each arm, and the control as that arm met it: for each cell's look, or over all."""
        looks = 1 if look is None else int(look.max()) + 1
        place = self._arm if look is None else look[self._own] * self._arms + self._arm
        own, base = (
            Sides(
                *(
                    np.bincount(place, terms[at], looks * self._arms)
                    .reshape(looks, -1)
                    .astype(np.float64)
                    for at in range(len(fields(Sides)))
                )
            )
            for terms in self._terms
        )
        return own, base
