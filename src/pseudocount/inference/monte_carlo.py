"""Monte Carlo, for questions with no formula. Every answer is seeded and states its error."""

from collections.abc import Callable
from dataclasses import dataclass
from itertools import combinations
from typing import Any

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Interval, Seed, brief
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.described import Described
from pseudocount.distributions.normal_inverse_gamma import NormalInverseGamma
from pseudocount.errors import InputError, warn
from pseudocount.inference.named import in_one_order
from pseudocount.models.base import Model
from pseudocount.models.presented import Presented
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats

ENOUGH = 400
"""The effective draws below which the error of a mean passes a twentieth of the spread."""


@dataclass(frozen=True, eq=False, repr=False)
class Draws:
    """Values along a first axis, with weights that sum to 1."""

    values: Floats
    weights: Floats

    def mean(self) -> Floats:
        return _weighted(self.weights, self.values)

    def var(self) -> Floats:
        return _weighted(self.weights, (self.values - self.mean()) ** 2)

    def std(self) -> Floats:
        return floats(np.sqrt(self.var()))

    def standard_error(self) -> Floats:
        """The Monte Carlo error of `mean`."""
        return floats(np.sqrt(_weighted(self.weights**2, (self.values - self.mean()) ** 2)))

    def effective_size(self) -> float:
        """The number of equally weighted draws that these are worth."""
        return float(1 / np.sum(self.weights**2))

    def map(self, function: Callable[[Floats], ArrayLike]) -> "Draws":
        """The draws of a function of these. The mean of a condition is its probability."""
        return Draws(_one_each("function", function(self.values), len(self.weights)), self.weights)

    def ppf(self, q: ArrayLike) -> Floats:
        q = checks.probability("q", q)
        return floats(np.quantile(self.values, q, 0, method="inverted_cdf", weights=self.weights))

    def interval(self, mass: float = 0.95) -> Interval:
        """The equal-tailed interval."""
        tail = (1 - checks.fraction.one("mass", mass)) / 2
        return self.ppf(tail), self.ppf(1 - tail)

    def hdi(self, mass: float = 0.95) -> Interval:
        """The shortest interval."""
        mass = checks.fraction.one("mass", mass)
        starts = np.linspace(0, 1 - mass, 1000)
        ends = self.ppf([starts, np.minimum(starts + mass, 1)])
        best = np.argmin(ends[1] - ends[0], axis=0, keepdims=True)
        lower, upper = np.take_along_axis(ends, best[None], axis=1)[:, 0]
        return lower, upper

    def __repr__(self) -> str:
        return (
            f"{type(self).__name__}(mean={brief(self.mean())} ± {brief(self.standard_error())}, "
            f"effective_size={self.effective_size():.0f})"
        )


@dataclass(frozen=True, eq=False, repr=False)
class Reweighted(Draws):
    """A posterior under a prior that is not conjugate."""

    log_evidence: float
    log_evidence_error: float
    """The Monte Carlo standard error of `log_evidence`."""


def simulate(
    function: Callable[..., ArrayLike],
    *beliefs: Described | Presented,
    draws: int = 100_000,
    rng: Seed = 0,
) -> Draws:
    """The distribution of a function of independent variables. It is given arrays of draws.

    A model stands for its posterior. Labelled beliefs are put in the order of the first.

    >>> from pseudocount import Beta
    >>> both = simulate(lambda p, q: p * q, Beta(1, 1), Beta(1, 1))
    >>> bool(abs(both.mean() - 0.25) < 3 * both.standard_error())
    True
    """
    draws, rng = _checked_draws(draws), np.random.default_rng(rng)
    posteriors = (each.posterior if isinstance(each, Presented) else each for each in beliefs)
    ordered = in_one_order(**{f"belief {at}": each for at, each in enumerate(posteriors)})
    _check_independent(ordered)
    values = function(*(belief.sample(draws, rng) for belief in ordered))
    if draws < ENOUGH:
        warn(f"{draws} draws are too few to trust. Ask for more.")
    return Draws(_one_each("function", values, draws), np.full(draws, 1 / draws))


def _check_independent(beliefs: list[Any]) -> None:
    """Drawn apart, two shares of one whole would seem to differ more surely than they do."""
    shares = [each._whole for each in beliefs if isinstance(each, Beta) and each._whole]
    for (whole, places), (other, others) in combinations(shares, 2):
        width = whole.alpha.shape[-1]
        in_one_row = whole == other and np.isin(places // width, others // width).any()
        if in_one_row and not np.array_equal(places, others):
            raise InputError(
                "Shares of one Dirichlet are not independent. Give the Dirichlet or its model, "
                "whose draws have a column for each share."
            )


def reweight(
    model: Model[Any, Any],
    log_prior: Callable[[Floats], ArrayLike],
    *,
    draws: int = 100_000,
    rng: Seed = 0,
) -> Reweighted:
    """The posterior and evidence of a model's data under any prior, by importance sampling.

    `log_prior` takes an array of draws and gives their log densities, which must be normalised for
    the evidence to mean anything. Draws come from the model's own posterior, so give the model a
    prior at least as broad as the new one.
    """
    posterior, prior, draws = model.posterior, model.prior, _checked_draws(draws)
    if posterior.batch_shape or type(posterior) is not type(prior):
        raise InputError("reweight takes a model of one group, and not a regression.")
    values = posterior.sample(draws, rng)
    own = model.prior.logpdf(*(values.T if isinstance(prior, NormalInverseGamma) else [values]))
    wanted = checks.number("log_prior", log_prior(values))
    if wanted.shape not in ((), (draws,)):
        raise InputError(f"log_prior must give one number for each draw, not {wanted.shape}.")
    with np.errstate(invalid="ignore"):
        log_weights = wanted - own
    if not np.isfinite(log_weights.max()):
        raise InputError(
            "log_prior is infinite at a draw, or rules out every draw. "
            "Give the model a prior more like it."
        )
    weights = special.softmax(log_weights)
    log_evidence = model.log_evidence() + special.logsumexp(log_weights) - np.log(draws)
    error = np.sqrt(np.sum((weights - 1 / draws) ** 2))
    result = Reweighted(values, weights, float(log_evidence), float(error))
    if result.effective_size() < ENOUGH:
        warn(
            f"The {draws} draws are worth only {result.effective_size():.0f}, too few to trust. "
            "Ask for more, or give the model a prior more like log_prior."
        )
    return result


def _checked_draws(draws: int) -> int:
    if checks.whole.one("draws", draws) < 2:
        raise InputError("draws must be at least 2.")
    return int(draws)


def _one_each(name: str, values: ArrayLike, draws: int) -> Floats:
    values = checks.finite(f"The result of {name}", values)
    if values.shape[:1] != (draws,):
        raise InputError(f"{name} must give a value for each of {draws} draws, not {values.shape}.")
    return values


def _weighted(weights: Floats, values: Floats) -> Floats:
    return floats(np.tensordot(weights, values, axes=1))
