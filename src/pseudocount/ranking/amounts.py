"""Skewed values of 0 or more, whose likelihoods have the form of a Poisson count's.

With a dispersion φ, n values that add up to T give:

    quasi-Poisson  T/φ events in an exposure of n/φ, for the mean
    gamma          n/φ events in an exposure of T/φ, for the reciprocal of the mean

So the prior is learned as it is for events. It is a gamma, or an inverse gamma.
"""

from dataclasses import dataclass, replace

import numpy as np

from pseudocount.distributions.gamma import Gamma
from pseudocount.formats import parameter
from pseudocount.metrics.families import POISSON
from pseudocount.metrics.priors import Prior
from pseudocount.metrics.variance.dispersion import t_inflation
from pseudocount.numerics.arrays import Floats, Indices, divide
from pseudocount.numerics.roots import bracketed_root
from pseudocount.ranking.fits import REMARKS, Fit, Learned, learn
from pseudocount.ranking.likelihoods import GAMMA, POWERS, Values
from pseudocount.ranking.mixture import Estimates
from pseudocount.ranking.pools import GammaPool

_HDI_MARGIN = 1e-9


@dataclass(frozen=True)
class InverseGamma:
    """The distribution of the reciprocal."""

    of: Gamma

    def mean(self) -> Floats:
        """Below a shape of 2 the mean runs off to infinity, and this stays near the median."""
        return self.of.rate / np.maximum(self.of.shape - 1, self.of.shape / 2)

    def sd(self) -> Floats:
        """Kept finite in the same way."""
        return self.mean() / np.sqrt(np.maximum(self.of.shape - 2, self.of.shape / 2))

    def sf(self, x: Floats | float) -> Floats:
        return self.of.cdf(divide(1, np.maximum(x, 0), np.inf))

    def interval(self, mass: float) -> tuple[Floats, Floats]:
        return self._ends((1 - mass) / 2, mass)

    def hdi(self, mass: float) -> tuple[Floats, Floats]:
        def tilt(below: Floats) -> Floats:
            lower, upper = self._ends(below, mass)
            return (self.of.shape + 1) * np.log(upper / lower) + self.of.rate * (
                1 / upper - 1 / lower
            )

        least = np.full(self.of.batch_shape, _HDI_MARGIN * (1 - mass))
        return self._ends(bracketed_root(tilt, least, least + (1 - mass) / 2), mass)

    def sample(self, n: int, rng: np.random.Generator, groups: Indices) -> Floats:
        return np.asarray(1 / self.of[groups].sample(n, rng))

    def _ends(self, below: Floats | float, mass: float) -> tuple[Floats, Floats]:
        with np.errstate(divide="ignore"):
            return 1 / self.of.isf(below), 1 / self.of.ppf(1 - mass - below)


def fit_amounts(
    values: Values, likelihood: str, entry: Indices, kind: Indices | None, tail: float
) -> Fit:
    """The dispersion is measured about the pooled mean, and then again about the fitted ones."""
    totals = values.count * values.mean
    fitted = np.full(len(totals), totals @ values.copies / (values.count @ values.copies))
    for _ in range(2):
        usual, own = values.dispersions(POWERS[likelihood], fitted)
        dispersion = own.value * t_inflation(own.df, tail)
        model = _gamma if likelihood == GAMMA else _quasi_poisson
        learned, prior = model(values, totals, dispersion, kind)
        fitted = learned.estimates.mean
    prior = replace(prior, fields=prior.fields | {"noise_sd": values.noise**0.5})
    return learned.fit(prior, entry, dispersion=usual, likelihood=likelihood)


def _quasi_poisson(
    values: Values, totals: Floats, dispersion: Floats, kind: Indices | None
) -> tuple[Learned, Prior]:
    learned = learn(GammaPool(totals / dispersion, values.count / dispersion, values.copies), kind)
    shape, rate = learned.pseudocounts
    prior = POISSON.prior(shape, rate, "auto", REMARKS["auto"])
    moments = {"mean": shape / rate, "sd": shape**0.5 / rate}
    return learned, replace(prior, fields=prior.fields | moments)


def _gamma(
    values: Values, totals: Floats, dispersion: Floats, kind: Indices | None
) -> tuple[Learned, Prior]:
    """A gamma gives no total of 0, so one is read as half of the least mean above 0."""
    least = values.mean[values.mean > 0].min()
    totals = np.where((totals > 0) | (values.count == 0), totals, least / 2)
    counts = GammaPool(values.count / dispersion, totals / dispersion, values.copies)
    learned = learn(counts, kind, sd_of=lambda mean, rate: _prior(mean * rate, rate).sd())
    estimates = _reciprocal(learned.estimates, counts.hits)
    # The prior that shrinks as much, in the units of the count.
    mean = learned.pseudocounts[0] / learned.pseudocounts[1]
    shape = GammaPool(counts.size, counts.hits, counts.copies).strength_for(estimates.shrinkage)
    stated = _prior(shape, shape / mean)
    fields = {"family": "inverse_gamma", "method": "auto", "shape": shape, "scale": shape / mean}
    prior = Prior(
        f"InverseGamma(shape {parameter(shape)}, scale {parameter(shape / mean)})",
        fields | {"mean": float(stated.mean()), "sd": float(stated.sd())},
        REMARKS["auto"],
    )
    population = replace(learned.population, new_group=_reciprocal(learned.population.new_group))
    kinds = learned.kinds and _reciprocal(learned.kinds)
    return replace(learned, estimates=estimates, population=population, kinds=kinds), prior


def _prior(shape: Floats | float, scale: Floats | float) -> InverseGamma:
    return InverseGamma(Gamma(shape, scale))


def _reciprocal(estimates: Estimates, own_shape: Floats | float = 0.0) -> Estimates:
    """From the one gamma that has each posterior's mean and variance."""
    posterior = _prior(*POISSON.matched(estimates.mean, estimates.variance))
    shrinkage = (1 - own_shape / posterior.of.shape).clip(1e-12, 1)
    return Estimates(posterior.mean(), shrinkage, posterior)
