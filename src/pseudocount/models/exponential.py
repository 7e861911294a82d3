"""Waiting times, with a gamma prior on their rate."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.keys import Column
from pseudocount.distributions.lomax import Lomax
from pseudocount.models.base import column, estimate
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.models.stats import DRIFT, Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask
from pseudocount.numerics.special import log_gamma_moment


@dataclass(frozen=True, eq=False, repr=False)
class ExponentialStats(Stats):
    count: Floats
    time: Floats

    def total(self, tally: Tally) -> Self:
        count, time = tally.amount(self.count), tally.amount(self.time)
        emptied = (count == 0) & (np.abs(time) <= DRIFT * tally.positive().sum(self.time))
        return type(self)(count, np.where(emptied, 0, time))

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        return np.asarray(
            (np.minimum(self.count, self.time) < 0) | ((self.count == 0) & (self.time > 0))
        )


class ExponentialModel(OneParameterModel[Gamma, ExponentialStats]):
    """A rate, learned from a column of waiting times, ``values``.

    >>> ExponentialModel(Gamma(shape=1, rate=1)).update(values=[2, 0.5]).posterior
    Gamma(shape=3, rate=3.5)
    """

    kind = "exponential"
    parameter = "rate"
    prior_types = (Gamma,)
    stats_type = ExponentialStats

    def update(self, *, values: Numbers, by: Column = None, weights: Numbers | None = None) -> Self:
        """A new model that has also seen these waiting times.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, values=values)

    def _rows(self, *, values: ArrayLike) -> ExponentialStats:
        values = column(checks.nonnegative, "values", values)
        return ExponentialStats(np.ones_like(values), values)

    @property
    def posterior(self) -> Gamma:
        """``Gamma(shape + count, rate + time)``."""
        return self._labelled(
            Gamma(self.prior.shape + self.stats.count, self.prior.rate + self.stats.time)
        )

    def predictive(self) -> Lomax:
        """The next waiting time."""
        return self._labelled(Lomax(*self.posterior.parameters.values()))

    def log_evidence(self) -> Floats:
        """The log joint density of the waiting times."""
        return log_gamma_moment(
            self.prior.shape, self.prior.rate, self.stats.count, self.stats.time
        )

    def _likelihood(self) -> Gamma | None:
        return Gamma(1 + self.stats.count, self.stats.time) if self.stats.time else None

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return estimate(self.stats.count, self.stats.time)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return self.prior.rate / (self.prior.rate + self.stats.time)
