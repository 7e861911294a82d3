"""Measurements with known noise, and a normal prior on their mean."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.keys import Column
from pseudocount.distributions.normal import Normal
from pseudocount.models.base import estimate
from pseudocount.models.moments import Moments
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats
from pseudocount.numerics.special import LOG_2PI


class NormalMeanModel(OneParameterModel[Normal, Moments]):
    """A mean, learned from a column of ``values`` whose noise has a known standard deviation.

    >>> NormalMeanModel(Normal(mean=0, sd=1), noise_sd=1).update(values=[3, 4, 5]).posterior
    Normal(mean=3, sd=0.5)
    """

    kind = "normal-mean"
    parameter = "mean"
    prior_types = (Normal,)
    stats_type = Moments
    noise_sd: float

    def __init__(self, prior: Normal, noise_sd: float) -> None:
        vars(self)["noise_sd"] = checks.positive.one("noise_sd", noise_sd)
        super().__init__(prior)

    def _settings(self) -> dict[str, Any]:
        return {"noise_sd": self.noise_sd}

    def update(self, *, values: Numbers, by: Column = None, weights: Numbers | None = None) -> Self:
        """A new model that has also seen these measurements.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, values=values)

    def _rows(self, *, values: ArrayLike) -> Moments:
        return Moments.of(values)

    @property
    def posterior(self) -> Normal:
        """Precisions add, and weigh the prior mean against the sample mean."""
        ratio, shrinkage = self._precision_ratio(), self.shrinkage()
        mean = self.stats.blend(self.prior.loc, shrinkage, ratio * shrinkage)
        return self._labelled(Normal(mean, self.prior.sd * np.sqrt(shrinkage)))

    def predictive(self) -> Normal:
        """The next measurement."""
        posterior = self.posterior
        return self._labelled(Normal(posterior.loc, np.hypot(posterior.sd, self.noise_sd)))

    def log_evidence(self) -> Floats:
        """The log joint density of the measurements."""
        stats = self.stats
        surprise = stats.count * self.shrinkage() * stats.mean_above(self.prior.loc) ** 2
        misfit = (stats.squares + surprise) / self.noise_sd**2 + np.log1p(self._precision_ratio())
        return floats(0 - misfit / 2 - stats.count * (LOG_2PI / 2 + np.log(self.noise_sd)))

    def _likelihood(self) -> Normal:
        return Normal(self.mle(), self.noise_sd / np.sqrt(self.stats.count))

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return self.stats.origin + estimate(self.stats.offset * self.stats.count, self.stats.count)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return 1 / (1 + self._precision_ratio())

    def _precision_ratio(self) -> Floats:
        """The data's precision over the prior's."""
        return self.stats.count * (self.prior.sd / self.noise_sd) ** 2

    def _log_bayes_factor_pooled(self) -> float:
        # The spread within groups is common to both sides, and would drown the difference.
        pooled = self.pooled()
        ratio, all_ratio = self._precision_ratio(), pooled._precision_ratio()
        far, all_far = (model.stats.mean_above(self.prior.loc) for model in (self, pooled))
        if all_ratio < 1:
            fit = (ratio @ far) ** 2 / (1 + all_ratio) - np.sum((ratio * far) ** 2 / (1 + ratio))
        else:
            apart = self.stats.mean_above(pooled.stats.origin) - pooled.stats.offset
            separate = np.sum(ratio / (1 + ratio) * far**2)
            fit = separate - all_ratio / (1 + all_ratio) * all_far**2 - ratio @ apart**2
        return float(np.log1p(ratio).sum() - np.log1p(all_ratio) + fit / self.prior.sd**2) / 2

    def _sums(self) -> list[Floats]:
        return [self.stats.squares + self.noise_sd**2]
