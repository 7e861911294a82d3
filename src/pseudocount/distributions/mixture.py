"""One of several distributions, each with its probability."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from pseudocount.distributions.base import Interval, Seed
from pseudocount.distributions.discrete import Discrete
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats


@dataclass(frozen=True, eq=False)
class Mixture:
    """It answers what its components do. `log_weights` has them along its last axis."""

    components: Sequence[Any]
    log_weights: Floats

    @property
    def weights(self) -> Floats:
        """The probability of each component."""
        return floats(np.exp(self.log_weights))

    def _averaged(self, values: Sequence[Any]) -> Any:
        if isinstance(values[0], tuple):
            return tuple(map(self._averaged, zip(*values, strict=True)))
        own_axes = (None,) * (np.ndim(values[0]) - self.log_weights.ndim + 1)
        weights = (each[(..., *own_axes)] for each in np.moveaxis(self.weights, -1, 0))
        return floats(sum(w * np.where(w > 0, v, 0) for w, v in zip(weights, values, strict=True)))

    def _log_average(self, method: str, *arguments: ArrayLike) -> Floats:
        logs = [getattr(each, method)(*arguments) for each in self.components]
        return floats(special.logsumexp(np.stack(logs, axis=-1) + self.log_weights, axis=-1))

    def mean(self) -> Any:
        """The expected value."""
        return self._averaged([each.mean() for each in self.components])

    def var(self) -> Floats:
        """The variance."""
        mean = np.nan_to_num(self.mean(), posinf=0)
        return floats(self._averaged([c.var() + (c.mean() - mean) ** 2 for c in self.components]))

    def logpdf(self, *x: ArrayLike) -> Floats:
        """The log density."""
        return self._log_average("logpdf", *x)

    def logpmf(self, k: ArrayLike) -> Floats:
        """The log probability of each value."""
        return self._log_average("logpmf", k)

    def pdf(self, *x: ArrayLike) -> Floats:
        """The density."""
        return floats(np.exp(self.logpdf(*x)))

    def pmf(self, k: ArrayLike) -> Floats:
        """The probability of each value."""
        return floats(np.exp(self.logpmf(k)))

    def cdf(self, x: ArrayLike) -> Floats:
        """``P(X ≤ x)``."""
        return floats(np.exp(self._log_average("logcdf", x)))

    def sf(self, x: ArrayLike) -> Floats:
        """``P(X > x)``."""
        return floats(np.exp(self._log_average("logsf", x)))

    def ppf(self, q: ArrayLike) -> Floats:
        """The least x with ``cdf(x) ≥ q``, by bisection between the components' own."""
        ends, level = [each.ppf(q) for each in self.components], floats(q)
        whole = isinstance(self.components[0], Discrete)
        low, high = np.min(ends, axis=0) - whole, np.max(ends, axis=0)
        for _ in range(200):
            middle = np.floor((low + high) / 2) if whole else (low + high) / 2
            if not np.any(between := (low < middle) & (middle < high)):
                break
            enough = self.cdf(middle) >= level
            low, high = np.where(enough, low, middle), np.where(enough & between, middle, high)
        return floats(high)

    def interval(self, mass: float = 0.95) -> Interval:
        """The equal-tailed interval ``(lower, upper)``."""
        tail = (1 - checks.fraction.one("mass", mass)) / 2
        return self.ppf(tail), self.ppf(1 - tail)

    def sample(self, n: int, rng: Seed = None) -> NDArray[Any]:
        """n draws, along a new first axis."""
        rng = np.random.default_rng(rng)
        draws = [each.sample(n, rng) for each in self.components]
        chosen = (self.log_weights + rng.gumbel(size=(n, *self.log_weights.shape))).argmax(axis=-1)
        return np.asarray(np.choose(chosen[(..., *(None,) * (draws[0].ndim - chosen.ndim))], draws))
