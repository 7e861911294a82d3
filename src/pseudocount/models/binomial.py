"""Successes in trials, with a beta prior on the probability of success."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.binomial import BetaBinomial
from pseudocount.distributions.keys import Column
from pseudocount.models.base import column, estimate, side_by_side
from pseudocount.models.learning import best_dirichlet
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, elementwise
from pseudocount.numerics.special import log_beta_moment


@dataclass(frozen=True, eq=False, repr=False)
class BinomialStats(Stats):
    successes: Floats
    failures: Floats

    @property
    def trials(self) -> Floats:
        return self.successes + self.failures

    def total(self, tally: Tally) -> Self:
        return type(self)(tally.amount(self.successes), tally.amount(self.failures))

    def weight(self) -> Floats:
        return self.trials

    def impossible(self) -> Mask:
        return (self.successes < 0) | (self.failures < 0)


class BinomialModel(OneParameterModel[Beta, BinomialStats]):
    """A probability, learned from columns of ``successes`` and ``trials`` (1 a row by default).

    Three heads in three tosses do not make heads certain:

    >>> coin = BinomialModel(Beta(1, 1)).update(successes=3, trials=3)
    >>> float(coin.mle()), float(coin.posterior.mean())
    (1.0, 0.8)
    """

    kind = "binomial"
    parameter = "probability of success"
    prior_types = (Beta,)
    stats_type = BinomialStats
    _whole: tuple[Any, Any] | None = None
    """For one category of a multinomial model, and until it is changed, the shares it is among."""

    def update(
        self,
        *,
        successes: Numbers,
        trials: Numbers = 1,
        by: Column = None,
        weights: Numbers | None = None,
    ) -> Self:
        """A new model that has also seen these `successes` in these `trials`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, successes=successes, trials=trials)

    def _rows(self, *, successes: ArrayLike, trials: ArrayLike = 1) -> BinomialStats:
        successes, trials = side_by_side(
            successes=column(checks.nonnegative, "successes", successes),
            trials=column(checks.nonnegative, "trials", trials),
        )
        fault = "successes{row}: {} successes but only {} trials. Are the two swapped?"
        checks.refuse(successes > trials, fault, successes, trials)
        return BinomialStats(successes, trials - successes)

    @property
    def posterior(self) -> Beta:
        """``Beta(a + successes, b + failures)``."""
        belief = Beta(self.prior.a + self.stats.successes, self.prior.b + self.stats.failures)
        return belief._of_whole(*self._whole) if self._whole else self._labelled(belief)

    def _with(self, **changes: Any) -> Self:
        return super()._with(**changes | ({"_whole": None} if self._whole else {}))

    def predictive(self, trials: Numbers = 1) -> BetaBinomial:
        """The number of successes in further trials."""
        return self._predicted(BetaBinomial, "trials", trials, *self.posterior.parameters.values())

    def log_evidence(self) -> Floats:
        """``log B(a + successes, b + failures) - log B(a, b)``, for the ordered sequence."""
        return log_evidence_of(
            self.prior.a, self.prior.b, self.stats.successes, self.stats.failures
        )

    def _likelihood(self) -> Beta:
        return Beta(1 + self.stats.successes, 1 + self.stats.failures)

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return estimate(self.stats.successes, self.stats.trials)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        strength = self.prior.a + self.prior.b
        return strength / (strength + self.stats.trials)

    def learn_prior(self) -> Self:
        """The same stats under the prior of greatest evidence. Warns if there is no such peak."""
        stats = self._informative()
        counts = np.concatenate([stats.successes, stats.failures])
        outcome = np.repeat([0, 1], len(stats.trials))
        return self.with_prior(Beta(*best_dirichlet(outcome, counts, stats.trials, size=2)))


@elementwise
def log_evidence_of(a: Floats, b: Floats, successes: Floats, failures: Floats) -> Floats:
    """Of an ordered sequence under Beta(a, b). Its arguments broadcast."""
    return log_beta_moment(a, b, successes) + log_beta_moment(b, a + successes, failures)
