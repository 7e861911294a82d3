"""Totals over strata, in which each arm meets the control only where both were running.

A stratum's weight is ``1 / (1 / size + 1 / control's size)``, as Mantel and Haenszel's is, and is
the same on both sides. So a split that changes from week to week makes no lift of its own.
"""

import numpy as np

from pseudocount.experiments.residuals import Residuals
from pseudocount.metrics.variance.stratified import Contrast, StratifiedSums
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide


class Strata:
    """`exposure` and `model_variance` are for each cell, as a metric's `model_variance` gives."""

    def __init__(
        self,
        cells: Residuals,
        arm: Indices,
        stratum: Indices,
        control: int,
        exposure: Floats,
        model_variance: Floats,
    ) -> None:
        self._arms = int(arm.max()) + 1
        running = cells.size > 0
        running_controls = np.flatnonzero(running & (arm == control))
        control_cell = np.full(stratum.max() + 1, -1)
        control_cell[stratum[running_controls]] = running_controls
        self._own = np.flatnonzero(running & (control_cell[stratum] >= 0))
        self._arm = arm[self._own]
        beside = control_cell[stratum[self._own]]

        weight = (self._arm != control) / (1 / cells.size[self._own] + 1 / cells.size[beside])
        # The control's own total has, in each stratum, all the weight that any arm gave it.
        weight = np.where(weight > 0, weight, np.bincount(beside, weight)[beside])
        self.used: Mask = np.isin(np.arange(len(arm)), self._own[weight > 0])
        rate = divide(cells.total, cells.size)
        difference = rate[self._own] - rate[beside]

        def terms(at: Indices) -> StratifiedSums:
            # With one stratum any weight would do, and 1 rounds nothing.
            share = weight / cells.size[at] if len(control_cell) > 1 else np.ones(len(at))
            replicated, counts = cells.df[at] > 0, weight > 0
            return StratifiedSums(
                total=share * cells.total[at],
                size=share * cells.size[at],
                weighted_exposure=share**2 * exposure[at],
                model_variance=share**2 * model_variance[at],
                replicated_model_variance=share**2 * model_variance[at] * replicated,
                observed_variance=share**2 * cells.squares[at],
                df=cells.df[at] * counts,
                strata=counts.astype(np.float64),
                squared_differences=weight**2 * difference**2,
                differences=weight**2 * difference,
                squared_weights=weight**2,
            )

        self._terms = terms(self._own), terms(beside)

    def sums(self, look: Indices | None = None) -> Contrast:
        """For each cell's look, or over all."""
        looks = 1 if look is None else int(look.max()) + 1
        place = self._arm if look is None else look[self._own] * self._arms + self._arm

        def by_look_and_arm(terms: Floats) -> Floats:
            return np.bincount(place, terms, looks * self._arms).reshape(looks, -1).astype(float)

        return Contrast._make(
            StratifiedSums(*map(by_look_and_arm, vars(each).values())) for each in self._terms
        )
