"""What the families share whose likelihood is ``x^(power · count) · exp(-x · amount)``."""

from typing import Any, ClassVar, Self

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.keys import Column
from pseudocount.models.base import estimate
from pseudocount.models.one_parameter import OneParameterModel
from pseudocount.models.summed import Summed
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats
from pseudocount.numerics.special import log_gamma_moment


class GammaRateModel(OneParameterModel[Gamma, Summed]):
    parameter = "rate"
    prior_types = (Gamma,)
    stats_type = Summed
    known: ClassVar[tuple[str, checks.Domain]]
    """The name and the domain of the parameter that is given."""

    def __init__(self, prior: Gamma, value: float) -> None:
        name, domain = self.known
        vars(self)[name] = domain.one(name, value)
        super().__init__(prior)

    def _settings(self) -> dict[str, Any]:
        return {self.known[0]: getattr(self, self.known[0])}

    def update(self, *, values: Numbers, by: Column = None, weights: Numbers | None = None) -> Self:
        """A new model that has also seen these `values`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, values=values)

    def _seen(self) -> Floats:
        """What the data add to the prior's shape."""
        return self.stats.count

    @property
    def posterior(self) -> Gamma:
        """Belief about the parameter after the data."""
        return self._labelled(
            Gamma(self.prior.shape + self._seen(), self.prior.rate + self.stats.amount)
        )

    def log_evidence(self) -> Floats:
        """The log joint density of the values."""
        fit = log_gamma_moment(self.prior.shape, self.prior.rate, self._seen(), self.stats.amount)
        return fit + self.stats.log_base

    def _likelihood(self) -> Gamma | None:
        return Gamma(1 + self._seen(), self.stats.amount) if self.stats.amount else None

    def mle(self) -> Floats:
        """The maximum-likelihood estimate: NaN, with a warning, where there are no data."""
        return estimate(self._seen(), self.stats.amount)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return self.prior.rate / (self.prior.rate + self.stats.amount)
