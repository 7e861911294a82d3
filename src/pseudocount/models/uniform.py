"""Values that are uniform from 0 to an unknown end, with a Pareto prior on that end."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.keys import Column
from pseudocount.distributions.pareto import Pareto, UniformPareto
from pseudocount.errors import InputError
from pseudocount.models.base import column, estimate
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, floats

_KEPT = 16


@dataclass(frozen=True, eq=False, repr=False)
class Largest(Stats):
    """A maximum cannot be subtracted. So each group keeps its few largest values in reserve."""

    count: Floats
    values: Floats
    """From the largest down, and 0 where there are no more."""
    copies: Floats
    dropped: Floats
    """The largest value that is not kept, or −1."""

    @classmethod
    def empty(cls, size: int) -> Self:
        return cls(np.zeros(size), np.zeros((size, _KEPT)), np.zeros((size, _KEPT)), -np.ones(size))

    @property
    def maximum(self) -> Floats:
        return self.values[..., 0]

    def total(self, tally: Tally) -> Self:
        found, count = self.empty(tally.size), tally.amount(self.count)
        weights = np.ones(len(self.count)) if tally.weights is None else tally.weights
        np.maximum.at(found.dropped, tally.index[weights > 0], self.dropped[weights > 0])
        rows, places = np.nonzero(self.copies * (self.values > found.dropped[tally.index, None]))
        pairs = np.column_stack([tally.index[rows], -self.values[rows, places]])
        cells, cell = np.unique(pairs, axis=0, return_inverse=True)
        copies = Tally(cell, len(cells), weights[rows]).amount(self.copies[rows, places])
        cells, copies = cells[copies != 0], copies[copies != 0]
        groups, values = cells[:, 0].astype(np.intp), -cells[:, 1]
        kept = (ranks := np.arange(len(groups)) - np.searchsorted(groups, groups)) < _KEPT
        found.values[groups[kept], ranks[kept]] = values[kept]
        found.copies[groups[kept], ranks[kept]] = copies[kept]
        np.maximum.at(found.dropped, groups[~kept], values[~kept])
        unsure = Tally(tally.index, tally.size).sum(
            1.0 * (weights < 0) * (self.dropped > found.dropped[tally.index])
        )
        if np.any((count > 0) & ((found.copies[:, 0] == 0) | (unsure > 0))):
            raise InputError(
                f"A uniform model keeps its {_KEPT} largest values, and these rows leave it none. "
                "Learn the remaining rows afresh."
            )
        return type(self)(count, found.values, found.copies, np.where(count > 0, found.dropped, -1))

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        return np.asarray((self.count < 0) | (np.minimum(self.copies, self.values) < 0).any(axis=1))


class UniformModel(OneParameterModel[Pareto, Largest]):
    """Where a column of ``values`` ends.

    >>> UniformModel(Pareto(shape=1, scale=10)).update(values=[19, 40, 60, 42]).posterior
    Pareto(shape=5, scale=60)
    """

    kind = "uniform"
    parameter = "upper end"
    prior_types = (Pareto,)
    stats_type = Largest

    def update(self, *, values: Numbers, by: Column = None, weights: Numbers | None = None) -> Self:
        """A new model that has also seen these `values`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, values=values)

    def _rows(self, *, values: ArrayLike) -> Largest:
        values = column(checks.nonnegative, "values", values)
        ones = np.ones_like(values)
        return Largest(ones, values[:, None], ones[:, None], -ones)

    def _sums(self) -> list[Floats]:
        return []

    @property
    def posterior(self) -> Pareto:
        """``Pareto(shape + count, the greater of scale and the largest value)``."""
        prior, stats = self.prior, self.stats
        return self._labelled(
            Pareto(prior.shape + stats.count, np.maximum(prior.scale, stats.maximum))
        )

    def predictive(self) -> UniformPareto:
        """The next value."""
        return self._labelled(UniformPareto(*self.posterior.parameters.values()))

    def log_evidence(self) -> Floats:
        """The log joint density of the values."""
        prior, count, end = self.prior, self.stats.count, self.posterior.scale
        return floats(prior.logsf(end) - np.log1p(count / prior.shape) - count * np.log(end))

    def _likelihood(self) -> Pareto | None:
        """``end^-count``. That of one value has no integral, so it is steepened imperceptibly."""
        count, maximum = self.stats.count, self.stats.maximum
        return Pareto(max(float(count) - 1, 1e-9), maximum) if count >= 1 and maximum else None

    def mle(self) -> Floats:
        """The largest value: NaN, with a warning, where there are no data."""
        return estimate(self.stats.maximum, floats(self.stats.count > 0))

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()
