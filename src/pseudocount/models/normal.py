"""Measurements whose mean and variance are both unknown."""

from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.keys import Column
from pseudocount.distributions.normal import StudentT
from pseudocount.distributions.normal_inverse_gamma import NormalInverseGamma
from pseudocount.models.base import Model, estimate
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats, floats, select
from pseudocount.numerics.special import LOG_2PI, log_gamma_moment


class NormalModel(Model[NormalInverseGamma, Moments]):
    """A mean and a variance, learned from a column of ``values``.

    >>> prior = NormalInverseGamma(mean=0, strength=1, shape=2, scale=2)
    >>> NormalModel(prior).update(values=[3, 4, 5]).posterior
    NormalInverseGamma(mean=3, strength=4, shape=3.5, scale=9)
    """

    kind = "normal"
    prior_types = (NormalInverseGamma,)
    stats_type = Moments

    def update(self, *, values: Numbers, by: Column = None, weights: Numbers | None = None) -> Self:
        """A new model that has also seen these measurements.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, values=values)

    def _rows(self, *, values: ArrayLike) -> Moments:
        return Moments.of(values)

    @property
    def posterior(self) -> NormalInverseGamma:
        """Belief about the mean and the variance after the data."""
        prior, count = self.prior, self.stats.count
        strength = prior.strength + count
        mean = self.stats.blend(prior.loc, self.shrinkage(), count / strength)
        shape, scale = prior.shape + count / 2, prior.scale + self._squares() / 2
        return self._labelled(NormalInverseGamma(mean, strength, shape, scale))

    def predictive(self) -> StudentT:
        """The next measurement."""
        posterior = self.posterior
        mean = posterior.marginal_mean()
        return self._labelled(
            StudentT(mean.df, mean.loc, mean.scale * np.sqrt(posterior.strength + 1))
        )

    def log_evidence(self) -> Floats:
        """The log joint density of the measurements."""
        prior, count = self.prior, self.stats.count
        fit = log_gamma_moment(prior.shape, prior.scale, count / 2, self._squares() / 2)
        return floats(fit - (np.log1p(count / prior.strength) + count * LOG_2PI) / 2)

    def mle(self) -> tuple[Floats, Floats]:
        """The mean and the variance."""
        stats = self.stats
        return select(stats.count > 0, stats.mean, np.nan), estimate(stats.squares, stats.count)

    def map_estimate(self) -> tuple[Floats, Floats]:
        """The mean and the variance at the joint mode."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return self.prior.strength / (self.prior.strength + self.stats.count)

    def _squares(self) -> Floats:
        """Squared distances within the data, and from the data to the prior mean."""
        stats = self.stats
        return (
            stats.squares + stats.count * self.shrinkage() * stats.mean_above(self.prior.loc) ** 2
        )
