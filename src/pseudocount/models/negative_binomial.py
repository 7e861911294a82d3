"""Failures before a set number of successes, with a beta prior on the chance of success."""

from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.beta_negative_binomial import BetaNegativeBinomial
from pseudocount.distributions.keys import Column
from pseudocount.models.base import column, estimate
from pseudocount.models.binomial import log_evidence_of
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.models.summed import Summed
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats


class NegativeBinomialModel(OneParameterModel[Beta, Summed]):
    """A probability, learned from a column of the ``failures`` before so many `successes`.

    >>> NegativeBinomialModel(Beta(1, 1), successes=3).update(failures=[4, 0]).posterior
    Beta(a=7, b=5)
    """

    kind = "negative-binomial"
    parameter = "probability of success"
    prior_types = (Beta,)
    stats_type = Summed
    successes: float

    def __init__(self, prior: Beta, successes: float) -> None:
        vars(self)["successes"] = checks.positive.one("successes", successes)
        super().__init__(prior)

    def _settings(self) -> dict[str, Any]:
        return {"successes": self.successes}

    def update(
        self, *, failures: Numbers, by: Column = None, weights: Numbers | None = None
    ) -> Self:
        """A new model that has also seen these runs of `failures`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, failures=failures)

    def _rows(self, *, failures: ArrayLike) -> Summed:
        failures = column(checks.whole, "failures", failures)
        orders = -np.log(failures + self.successes) - special.betaln(self.successes, failures + 1)
        return Summed.each(failures, orders * (self.successes != 1))

    @property
    def _successes(self) -> Floats:
        return self.successes * self.stats.count

    @property
    def posterior(self) -> Beta:
        """``Beta(a + successes, b + failures)``, each over all the rows."""
        return self._labelled(
            Beta(self.prior.a + self._successes, self.prior.b + self.stats.amount)
        )

    def predictive(self) -> BetaNegativeBinomial:
        """The failures in the next row."""
        return self._labelled(
            BetaNegativeBinomial(self.successes, *self.posterior.parameters.values())
        )

    def log_evidence(self) -> Floats:
        """The log probability of the rows' counts."""
        fit = log_evidence_of(self.prior.a, self.prior.b, self._successes, self.stats.amount)
        return fit + self.stats.log_base

    def _likelihood(self) -> Beta:
        return Beta(1 + self._successes, 1 + self.stats.amount)

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return estimate(self._successes, self._successes + self.stats.amount)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return (self.prior.a + self.prior.b) / (self.posterior.a + self.posterior.b)


class GeometricModel(NegativeBinomialModel):
    """A probability, learned from a column of the ``failures`` before the first success.

    >>> GeometricModel(Beta(1, 1)).update(failures=[4, 0]).posterior
    Beta(a=3, b=5)
    """

    kind = "geometric"

    def __init__(self, prior: Beta) -> None:
        super().__init__(prior, 1)

    def _settings(self) -> dict[str, Any]:
        return {}
