"""How far an arm's estimate can be trusted, going by how its rows vary."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from scipy import special

from pseudocount.distributions.base import Continuous
from pseudocount.experiments.strata import Sides
from pseudocount.metrics.priors import Prior
from pseudocount.numerics.arrays import Floats, Mask, divide

_ARMS_DIFFER, _SEGMENTS_DIFFER = 0.1, 0.5
"""How far the logs of dispersions usually are from their common value."""


@dataclass(frozen=True)
class Estimates:
    """By look and arm. An estimate's variance is `noise` times the model's at its mean."""

    mean: Floats
    noise: Floats
    freedom: Floats
    """Behind `noise`."""
    rows: Floats
    """The number of rows of equal size that would tell as much."""

    def __getitem__(self, index: Any) -> Self:
        return type(self)(*(each[index] for each in vars(self).values()))


@dataclass(frozen=True)
class Dispersion:
    """Variance as a multiple of the model's, with the degrees of freedom that measured it."""

    multiple: Floats
    freedom: Floats


@dataclass(frozen=True)
class Noise(ABC):
    """A model of one metric's noise. `skew` is that of a row's residual, over all arms."""

    control: int
    skew: float

    @abstractmethod
    def estimates(
        self, own: Sides, base: Sides, whole: tuple[Sides, Sides] | None = None
    ) -> tuple[Estimates, Estimates]:
        """Of each arm and its control. Segments, given the `whole`, borrow from it."""

    @abstractmethod
    def stats(self, estimates: Estimates) -> Any:
        """The metric's stats of as many independent rows as would tell as much."""

    @abstractmethod
    def posterior(self, estimates: Estimates, prior: Prior) -> Continuous:
        """Of each arm, for comparing with the others."""

    def marginal(self, estimates: Estimates, prior: Prior) -> Continuous:
        """Of each arm, for an interval of its own."""
        return self.posterior(estimates, prior)

    @abstractmethod
    def exposure(self, estimates: Estimates, level: Floats) -> Floats:
        """That of a Poisson count as precise as the estimate, when the truth is near `level`."""

    def usable(self, estimates: Estimates) -> Mask:
        return np.isfinite(estimates.mean) & (estimates.noise > 0) & np.isfinite(estimates.noise)

    def shared(self, own: Dispersion, weights: Floats, whole: Dispersion | None) -> Dispersion:
        """Each arm keeps its own dispersion as far as its rows can measure it.

        In a small arm a low mean comes with a low variance, so its own would mislead on one side.
        """
        common = pooled(own, weights)
        if whole is not None:
            common = self._drawn(common, whole, _SEGMENTS_DIFFER)
        return self._drawn(own, common, _ARMS_DIFFER)

    def _drawn(self, own: Dispersion, common: Dispersion, usual: float) -> Dispersion:
        doubt = divide(2 + 2 * self.skew**2, own.freedom, np.inf)
        with np.errstate(all="ignore"):
            gap = np.log(own.multiple / common.multiple).clip(-5, 5)
            apart = usual**2 + (gap**2 - 9 * doubt).clip(0)
            kept = np.nan_to_num(apart / (apart + doubt))
            multiple = kept * np.nan_to_num(own.multiple) + (1 - kept) * common.multiple
            unsure = divide(kept**2, own.freedom) + (1 - kept**2) / common.freedom
            return Dispersion(multiple, 1 / unsure)


def pooled(own: Dispersion, weights: Floats) -> Dispersion:
    """Over the arms of each look."""
    weights = np.nan_to_num(weights) * np.isfinite(own.multiple)
    total = np.sum(np.nan_to_num(own.multiple) * weights, axis=1, keepdims=True)
    multiple = divide(total, weights.sum(axis=1, keepdims=True), np.nan)
    return Dispersion(multiple, own.freedom.sum(axis=1, keepdims=True))


def between_strata(own: Sides, base: Sides, control: int) -> Dispersion:
    """From how the difference varies between strata, for cells that are one row each."""
    gap = own.mean - base.mean
    squares = (own.gaps - 2 * gap * own.gap + gap**2 * own.weights).clip(0)
    freedom = (divide(own.size**2, own.weights) - 1).clip(0) * (own.strata > 1)
    freedom[:, control] = 0
    multiple = divide(squares * divide(freedom + 1, freedom), own.modelled + base.modelled, np.nan)
    return pooled(Dispersion(multiple, freedom), freedom)


def widening(freedom: Floats, tail: float) -> Floats:
    """What a variance is multiplied by, for a normal's quantile to reach as far as Student's."""
    return (special.stdtrit(np.maximum(freedom, 1), tail) / special.ndtri(tail)) ** 2  # type: ignore[no-any-return]
