"""Events in exposure, with a gamma prior on their rate."""

from dataclasses import dataclass
from functools import partial
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.keys import Column
from pseudocount.distributions.negative_binomial import NegativeBinomial
from pseudocount.models.base import column, estimate, side_by_side
from pseudocount.models.learning import best_gamma
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, select
from pseudocount.numerics.counts import log_gamma_poisson, poisson_misfit
from pseudocount.numerics.special import log_poisson_peak


@dataclass(frozen=True, eq=False, repr=False)
class PoissonStats(Stats):
    events: Floats
    exposure: Floats
    log_likelihood: Floats
    """Of the rows, at their own best rate. Sums of ``log k!`` would cancel at large counts."""

    def total(self, tally: Tally) -> Self:
        events, exposure = tally.amount(self.events), tally.amount(self.exposure)
        if tally.subtracts():
            # What remains may have no events, and so no rate to hold the rest to. Go the other way.
            return type(self)(events, exposure, self._remaining(tally, events, exposure))
        lost = poisson_misfit(
            self.events, self.exposure, events[tally.index], exposure[tally.index]
        )
        return type(self)(events, exposure, tally.sum(self.log_likelihood - lost))

    def _remaining(self, tally: Tally, events: Floats, exposure: Floats) -> Floats:
        """Undo a merge: each part had lost some likelihood to the rate of the whole."""
        whole = self.total(tally.positive())
        rate = whole.events[tally.index], whole.exposure[tally.index]
        parts = tally.sum(self.log_likelihood - poisson_misfit(self.events, self.exposure, *rate))
        regained = poisson_misfit(events, exposure, whole.events, whole.exposure)
        return select(events > 0, parts + regained, 0)

    def weight(self) -> Floats:
        return self.exposure

    def impossible(self) -> Mask:
        unexposed = (self.events > 0) & (self.exposure == 0)
        return np.asarray((self.events < 0) | (self.exposure < 0) | unexposed)


class PoissonModel(OneParameterModel[Gamma, PoissonStats]):
    """A rate, learned from columns of ``events`` and ``exposure`` (1 a row by default).

    >>> PoissonModel(Gamma(shape=1, rate=1)).update(events=[3, 0], exposure=[2, 1.5]).posterior
    Gamma(shape=4, rate=4.5)
    """

    kind = "poisson"
    parameter = "events per unit of exposure"
    prior_types = (Gamma,)
    stats_type = PoissonStats

    def update(
        self,
        *,
        events: Numbers,
        exposure: Numbers = 1,
        by: Column = None,
        weights: Numbers | None = None,
    ) -> Self:
        """A new model that has also seen these `events` in this `exposure`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, events=events, exposure=exposure)

    def _rows(self, *, events: ArrayLike, exposure: ArrayLike = 1) -> PoissonStats:
        events, exposure = side_by_side(
            events=column(checks.nonnegative, "events", events),
            exposure=column(checks.nonnegative, "exposure", exposure),
        )
        fault = "events{row}: {} events in no exposure."
        checks.refuse((events > 0) & (exposure == 0), fault, events)
        return PoissonStats(events, exposure, log_poisson_peak(events))

    @property
    def posterior(self) -> Gamma:
        """``Gamma(shape + events, rate + exposure)``."""
        return self._labelled(
            Gamma(self.prior.shape + self.stats.events, self.prior.rate + self.stats.exposure)
        )

    def predictive(self, exposure: Numbers = 1) -> NegativeBinomial:
        """The number of events in further exposure."""
        given = partial(NegativeBinomial, *self.posterior.parameters.values())
        return self._predicted(given, "exposure", exposure)

    def log_evidence(self) -> Floats:
        """The log probability of every row's count: that of their total, then of its split."""
        stats, prior = self.stats, self.prior
        split = stats.log_likelihood - log_poisson_peak(stats.events)
        return log_gamma_poisson(stats.events, stats.exposure, prior.shape, prior.rate) + split

    def _likelihood(self) -> Gamma | None:
        return Gamma(1 + self.stats.events, self.stats.exposure) if self.stats.exposure else None

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return estimate(self.stats.events, self.stats.exposure)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return self.prior.rate / (self.prior.rate + self.stats.exposure)

    def learn_prior(self) -> Self:
        """The same stats under the prior of greatest evidence. Warns if there is no such peak."""
        stats = self._informative()
        return self.with_prior(Gamma(*best_gamma(stats.events, stats.exposure)))
