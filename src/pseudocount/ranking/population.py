"""What a learned prior says of the groups as a whole: how they differ, and of the next one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from typing import Any, Self

import numpy as np

from pseudocount.numerics.arrays import Floats
from pseudocount.ranking.hierarchy import Slice
from pseudocount.ranking.mixture import Estimates, averaged
from pseudocount.ranking.pools import Pool

_FINER = 32
"""How many steps each of a grid's is cut into. Quantiles then stop moving in the third digit."""
_REACH = np.linspace(-5, 5, 21)
"""In standard errors, about a strength that was taken at its peak."""


@dataclass(frozen=True)
class OnGrid:
    """The posterior of some quantities, from their values and weights along one even grid."""

    values: Floats
    """A row for each place on the grid, and a column for each quantity."""
    weights: Floats

    @classmethod
    def about(cls, value: float, error: float) -> Self:
        """One positive quantity, whose log has this standard error."""
        return cls(value * np.exp(error * _REACH)[:, None], np.exp(-(_REACH**2) / 2))

    @property
    def mean(self) -> Floats:
        return np.asarray(self.weights @ self.values / self.weights.sum())

    def interval(self, mass: float) -> tuple[Floats, Floats]:
        """Between places the log weight is taken to be straight. Each stands for a whole step."""
        places = np.arange(len(self.weights))
        fine = (np.arange(_FINER * len(places)) + 0.5) / _FINER - 0.5
        weights = np.exp(np.interp(fine, places, np.log(self.weights.clip(1e-300))))
        ends = []
        for column in self.values.T:
            values = _extended(fine, column).clip(0)
            order = np.argsort(values)
            below = (np.cumsum(weights[order]) - weights[order] / 2) / weights.sum()
            ends.append(np.interp([(1 - mass) / 2, (1 + mass) / 2], below, values[order]))
        lower, upper = np.transpose(ends)
        return lower, upper


@dataclass(frozen=True)
class Population:
    """Each has one entry, or one for each category."""

    new_group: Estimates
    spread: OnGrid
    """The SD of the groups' true rates."""
    centre: Estimates | None = None
    """The mean of their true rates, where the model has it in closed form."""

    @classmethod
    def of_counts(
        cls,
        counts: Pool,
        slices: Iterable[Slice],
        width: float,
        sd_of: Callable[[Floats, Any], Floats] | None = None,
    ) -> Self:
        """`width` is the standard error of the log strength, for when there is only one slice.

        `sd_of` takes a prior's mean and strength to the spread, if that is not the family's.
        """
        slices = sorted(slices, key=lambda each: -each.strength)
        unseen = counts.unseen(slices[0].mean.shape[1])
        means = [each.weight @ each.mean / each.weight.sum() for each in slices]
        strengths = [each.strength for each in slices]
        weights = np.array([each.weight.sum() for each in slices])
        if len(slices) == 1:
            means, weights = means * len(_REACH), np.exp(-(_REACH**2) / 2)
            strengths = list(strengths[0] * np.exp(-width * _REACH))
        spreads = list(map(sd_of or counts.family.prior_sd, means, strengths))
        return cls(averaged(unseen, slices), OnGrid(np.array(spreads), weights))


def _extended(fine: Floats, values: Floats) -> Floats:
    """Interpolated between whole places, and carried on in a line for half a step at each end."""
    ends = 2 * values[[0, -1]] - values[[min(1, len(values) - 1), max(-2, -len(values))]]
    return np.asarray(np.interp(fine, np.arange(-1, len(values) + 1), [ends[0], *values, ends[1]]))
