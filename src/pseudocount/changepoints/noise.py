"""The noise: correlated in time, and perhaps with heavy tails. A filter makes it white and normal.

Noise is ARMA(1, 1), in the form of its innovations ε::

    noise[t] = state[t] + ε[t]                          ε[t] ~ Normal(0, σ² / w[t])
    state[t + 1] = ρ state[t] + (ρ − θ) ε[t]            w[t] ~ Gamma(ν/2, ν/2)

With θ = 0 that is AR(1). Otherwise it is a level that wanders as AR(1), under white noise that has
θ/ρ of the innovations' variance. The state follows from the earlier noise, so subtracting it leaves
independent innovations. They are Student's t with ν degrees of freedom, and given each period's
weight w, a regression on them is conjugate.

The log density g of Student's t is convex in z² = ε²/σ², so it lies above its tangent at any z₀²::

    g(z²) ≥ g(z₀²) − w (z² − z₀²) / 2                   w = (ν + 1) / (ν + z₀²)

That is a normal of weight w, times a constant. z₀ is taken from the innovations nearby, whatever
the cuts, so one bound serves every way of cutting the series. A jump then costs either a low weight
or a cut, and the evidence says which: one alone is a change, and those that keep coming are noise.
"""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from pseudocount.changepoints.medians import running_median, step_variance
from pseudocount.numerics.arrays import Floats, Mask

_FORGOTTEN = 1e-9
"""A share of an earlier value that is too small to carry."""
_REACH = 10
"""Of the running median that centres the innovations. Its variance is a fourteenth of theirs."""
_ROUNDS = 6
"""Of EM, for the scale of Student's t."""


@dataclass(frozen=True)
class NoiseModels:
    """Each array has an entry for each model, and two more axes, for series and periods."""

    rho: Floats
    theta: Floats
    df: Floats
    log_prior: Floats

    @classmethod
    def of(cls, priors: dict[tuple[float, float, float], float]) -> Self:
        """From the prior of each (ρ, θ, ν)."""
        rho, theta, df, prior = np.array([(*k, p) for k, p in priors.items()]).T[..., None, None]
        # A correlation of exactly 0 would leave the state no variance to divide by.
        return cls(np.maximum(rho, 1e-6), theta, df, np.log(prior))

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.rho[index], self.theta[index], self.df[index], self.log_prior[index])

    def __len__(self) -> int:
        return len(self.rho)

    @property
    def is_heavy(self) -> Mask:
        """With one axis."""
        return np.isfinite(self.df.ravel())

    @property
    def gain(self) -> Floats:
        return self.rho - self.theta

    @property
    def state_variance(self) -> Floats:
        """This and the next two are in units of the innovations' variance."""
        return self.gain**2 / (1 - self.rho**2)

    @property
    def difference_variance(self) -> Floats:
        """Of the noise's change from one period to the next."""
        return 1 + (1 - self.gain) ** 2 + (1 - self.rho) ** 2 * self.state_variance

    @property
    def white_variance(self) -> Floats:
        """Of the innovations that the filter makes of white noise."""
        return 1 + self.gain**2 / (1 - self.theta**2)

    def fading(self, steps: Floats) -> Floats:
        """The share of the next period's state that is left so many steps ahead."""
        return np.asarray(np.exp(np.log(self.rho) * (steps - 1)))

    def variance_ahead(self, fading: Floats) -> Floats:
        """Of the error in predicting a period, by which the state has faded so."""
        return np.asarray(1 + self.state_variance * (1 - fading**2))


_NORMAL = np.inf
# The correlations are evenly spaced in artanh ρ up to 0.96, with half the prior on none. ν is 4 for
# noise that is rough, and 1 for noise that now and then leaps, as a balance does on pay day.
NOISE = NoiseModels.of(
    {(0, 0, 4): 0.1, (0.6, 0, 4): 0.02, (0.99, 0, 4): 0.01, (0.999, 0, 1): 0.001}
    | {(0, 0, _NORMAL): 0.4}
    | {(rho, 0, _NORMAL): 0.055 for rho in (0.3, 0.55, 0.75, 0.88, 0.96, 0.99)}
    | {(rho, theta, _NORMAL): 0.04 for rho, theta in ((0.88, 0.5), (0.96, 0.75))}
    | {(0.99, theta, _NORMAL): 0.03 for theta in (0.3, 0.6)}
)
AUTOREGRESSIVE = NoiseModels.of(
    {(rho, 0, _NORMAL): prior for rho, prior in {0: 0.5, 0.45: 0.2, 0.8: 0.15, 0.98: 0.15}.items()}
)
"""A coarser grid, which is enough to choose seasons by."""
WHITE = NoiseModels.of({(0, 0, _NORMAL): 1})


class Filter:
    """For periods at these positions. The noise starts afresh wherever `is_start`.

    Arrays are by model, series and period, and `columns` have one more axis before those. Over a
    gap the state fades and its variance grows. The gain is Kalman's for the period after a gap, and
    is then taken to have settled again.
    """

    def __init__(self, models: NoiseModels, positions: Floats, is_start: Mask) -> None:
        steps = np.maximum(np.diff(positions, prepend=0), 1)
        self.fading = models.fading(steps) * ~is_start
        self.variance = models.variance_ahead(self.fading)
        self.theta = models.theta / self.variance
        self._gain = models.rho - self.theta
        self._remembers = bool(models.theta.any())

    def next_states(self, columns: Floats) -> Floats:
        """The state one step after each period."""
        terms = self._gain * columns
        return recursion(self.theta * self.fading, terms) if self._remembers else terms

    def states(self, columns: Floats) -> Floats:
        """The same, as each period's own is predicted from those before."""
        states = np.roll(self.next_states(columns), 1, axis=-1)
        states *= self.fading
        return states

    def whitened(self, columns: Floats) -> Floats:
        white = columns - self.states(columns)
        white *= 1 / np.sqrt(self.variance)
        return white


def student_weights(innovations: Floats, df: Floats, least: Floats) -> tuple[Floats, Floats]:
    """Each period's w, and the log of the constant that goes with it. σ² is `least` or more."""
    residuals = innovations - running_median(innovations, _REACH)
    squares, variance = residuals**2, np.maximum(step_variance(residuals), least)
    for _ in range(_ROUNDS):
        weights = (df + 1) / (df + squares / variance)
        variance = np.average(squares, axis=-1, weights=weights, keepdims=True).clip(least)
    squares /= variance
    weights = (df + 1) / (df + squares)
    constant = special.gammaln((df + 1) / 2) - special.gammaln(df / 2) - np.log(df / 2) / 2
    return weights, constant + (weights * squares - (df + 1) * np.log1p(squares / df)) / 2


def recursion(factors: Floats, terms: Floats) -> Floats:
    """``s[t] = factors[t] × s[t − 1] + terms[t]`` along the last axis, in doubling strides.

    >>> recursion(np.full(4, 0.5), np.ones(4)).tolist()
    [1.0, 1.5, 1.75, 1.875]
    """
    sums, factors, stride = terms.copy(), factors.copy(), 1
    while stride < sums.shape[-1] and factors[..., stride:].max() > _FORGOTTEN:
        sums[..., stride:] += factors[..., stride:] * sums[..., :-stride]
        factors[..., stride:] *= factors[..., :-stride].copy()
        stride *= 2
    return sums
