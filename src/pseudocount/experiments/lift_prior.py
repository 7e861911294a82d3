"""Priors on the log of the lift: mixtures of normals, given or learned from many segments.

Of two Poisson counts, the first given their sum is binomial, with odds that the lift multiplies.
That likelihood is free of the base rate, and stands for any metric at the exposure that makes it as
precise. Each normal's integral against it is Laplace's.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from scipy import special

from pseudocount.distributions.mixture import MixtureArray
from pseudocount.distributions.normal import Normal
from pseudocount.errors import InputError
from pseudocount.metrics.percentages import number_of, share_of
from pseudocount.numerics.arrays import Floats, Indices, divide, floats
from pseudocount.numerics.roots import bracketed_root

_FARTHEST = 30.0
"""A log lift beyond which a bound is taken to be infinite."""


@dataclass(frozen=True)
class LiftPrior:
    """Normals about one mean. That is a number, or has an entry for each lift."""

    mean: Any
    scales: Floats
    weights: Floats

    @classmethod
    def of(cls, given: Any) -> Self:
        """From ``SD`` or ``MEAN,SD``."""
        parts = given.split(",") if isinstance(given, str) else np.ravel(given).tolist()
        if len(parts) not in (1, 2):
            raise InputError(f"`lift_prior=` takes SD or MEAN,SD, not {given!r}.")
        sd = number_of("lift_prior", parts[-1])[0]
        if not 1e-6 <= sd < 2:
            raise InputError(
                f"The SD of `lift_prior=` is a share such as 5% or 0.05, not {parts[-1]}."
            )
        mean = share_of("lift_prior", parts[0]) if len(parts) == 2 else 0.0
        return cls(mean, np.array([sd]), np.ones(1))

    @property
    def fields(self) -> dict[str, float]:
        return {
            "mean": float(np.mean(self.mean)),
            "sd": float(self.weights @ self.scales**2) ** 0.5,
        }


USUAL = LiftPrior(0.0, np.array([0.02, 0.05, 0.1, 0.25, 0.6]), np.full(5, 0.2))
"""Most changes move a metric by a few per cent, and a few by half."""


@dataclass(frozen=True)
class ShrunkLifts:
    """A mixture of normals for each log lift, with a column for each of the prior's."""

    means: Floats
    variances: Floats
    weights: Floats
    log_evidence: Floats

    def lift(self) -> Floats:
        return np.expm1(np.sum(self.weights * self.means, axis=1))  # type: ignore[no-any-return]

    def below(self, ratio: Any) -> Floats:
        """The probability that the arm is at most this many times the control."""
        with np.errstate(divide="ignore"):
            return self._mixture.cdf(np.log(np.maximum(ratio, 0)))

    def interval(self, mass: float) -> Floats:
        return np.expm1(self._mixture.interval(mass))

    @property
    def _mixture(self) -> MixtureArray:
        return MixtureArray(Normal(self.means.T, np.sqrt(self.variances.T)), self.weights.T)


@dataclass(frozen=True)
class LiftLikelihood:
    """The arm's count, the control's, and the log of the ratio of their exposures."""

    arm: Floats
    control: Floats
    offset: Floats

    @classmethod
    def normal(cls, estimate: Floats, variance: Floats) -> Self:
        return cls(2 / variance, 2 / variance, -estimate)

    def __getitem__(self, index: Any) -> Self:
        return type(self)(self.arm[index], self.control[index], self.offset[index])

    def log(self, lift: Any) -> Floats:
        """Less its value at the peak, which keeps the digits of huge counts."""
        odds, share = lift + self.offset, divide(self.arm, self.arm + self.control, 0.5)
        peak = special.xlogy(self.arm, share) + special.xlog1py(self.control, -share)
        return self.arm * special.log_expit(odds) + self.control * special.log_expit(-odds) - peak  # type: ignore[no-any-return]

    def rough(self) -> tuple[Floats, Floats]:
        """An estimate and its variance, finite even for counts of 0."""
        arm, control = self.arm + 0.5, self.control + 0.5
        return np.log(arm / control) - self.offset, 1 / arm + 1 / control

    def posterior(self, prior: LiftPrior) -> ShrunkLifts:
        wide, centre = self[:, None], np.asarray(prior.mean)[..., None]
        (estimate, variance), total = wide.rough(), wide.arm + wide.control
        mode = centre + (estimate - centre) * prior.scales**2 / (prior.scales**2 + variance)
        for _ in range(50):
            share = special.expit(mode + wide.offset)
            curvature = total * share * (1 - share) + prior.scales**-2
            step = (wide.arm - total * share - (mode - centre) / prior.scales**2) / curvature
            mode = mode + step.clip(-1, 1)
            if np.max(step**2 * curvature, initial=0) < 1e-10:
                break
        logs = wide.log(mode) - ((mode - centre) / prior.scales) ** 2 / 2
        logs += np.log(prior.weights / prior.scales) - np.log(curvature) / 2
        evidence = np.logaddexp.reduce(logs, axis=1)
        return ShrunkLifts(mode, 1 / curvature, np.exp(logs - evidence[:, None]), evidence)


@dataclass(frozen=True)
class NoisyLikelihood:
    """A mixture over kinds of noise. Each divides the counts by what it does to the variance."""

    plain: LiftLikelihood
    log_weights: Floats
    inflations: Floats
    """Both by lift and kind."""

    @classmethod
    def joined(cls, parts: Sequence[Self]) -> Self:
        plain = map(
            np.concatenate, zip(*(vars(each.plain).values() for each in parts), strict=True)
        )
        weights = np.concatenate([each.log_weights for each in parts])
        return cls(LiftLikelihood(*plain), weights, np.concatenate([x.inflations for x in parts]))

    @cached_property
    def _log_peaks(self) -> Floats:
        """Each kind's share of the likelihood at its peak, where a wider one is lower."""
        return floats(special.log_softmax(self.log_weights - np.log(self.inflations) / 2, axis=1))

    def log(self, lift: Any) -> Floats:
        logs = self._log_peaks + self.plain.log(lift)[:, None] / self.inflations
        return floats(np.logaddexp.reduce(logs, axis=1))

    def posterior(self, prior: LiftPrior) -> ShrunkLifts:
        lifts, kinds = self.inflations.shape
        arm, control = (
            each[:, None] / self.inflations for each in (self.plain.arm, self.plain.control)
        )
        each = LiftLikelihood(arm.ravel(), control.ravel(), self.plain.offset.repeat(kinds))
        found = each.posterior(prior)
        logs = self._log_peaks + found.log_evidence.reshape(lifts, kinds)
        evidence = np.logaddexp.reduce(logs, axis=1)
        weights = found.weights * np.exp(logs - evidence[:, None]).reshape(-1, 1)
        shape = lifts, kinds * len(prior.scales)
        means, variances = found.means.reshape(shape), found.variances.reshape(shape)
        return ShrunkLifts(means, variances, weights.reshape(shape), evidence)

    def log_factor_none(self, prior: LiftPrior) -> Floats:
        """The log Bayes factor for no lift, against one from the prior."""
        return self.log(0.0) - self.posterior(prior).log_evidence

    def confidence_sequence(self, prior: LiftPrior, risk: float) -> Floats:
        """The log lifts that the data have not yet outweighed by 1 to `risk`.

        By Ville's inequality the true one ever leaves with probability `risk` at most.
        """
        depth, plain = np.sqrt(-(self.posterior(prior).log_evidence + np.log(risk))), self.plain
        with np.errstate(divide="ignore", invalid="ignore"):
            peak = np.nan_to_num(np.log(plain.arm / plain.control) - plain.offset)
        peak = peak.clip(-_FARTHEST, _FARTHEST)

        def excess(at: Floats) -> Floats:
            return np.sqrt((-self.log(at)).clip(0)) - depth  # type: ignore[no-any-return]

        ends = []
        for side in -1, 1:
            far = np.full_like(peak, side * _FARTHEST)
            closed = excess(far) > 0
            root = bracketed_root(excess, peak, np.where(closed, far, peak), 1e-7)
            ends.append(np.where(closed, root, side * np.inf))
        return np.array(ends)


def learned(likelihood: LiftLikelihood, arm: Indices) -> tuple[LiftPrior, ShrunkLifts]:
    """The prior that the segments' lifts came from, by EM, with a centre for each arm.

    What comes back is the normal with the lifts' own mean and SD. The mixture's centre is their
    mode, which is far from their mean if a few lie well to one side.
    """
    estimate, variance = likelihood.rough()
    usual = divide(np.bincount(arm, estimate / variance), np.bincount(arm, 1 / variance))[arm]
    excess = np.max((estimate - usual) ** 2 - variance, initial=0)
    widest = min(max(1.5 * np.sqrt(excess), 2 * np.sqrt(np.median(variance))), 3.0)
    narrowest = min(np.sqrt(np.quantile(variance, 0.1)) / 4, widest / 8)
    scales = np.geomspace(narrowest, widest, int(np.clip(2 * np.log(widest / narrowest), 6, 14)))
    prior = LiftPrior(usual, scales, np.full(len(scales), 1 / len(scales)))
    for _ in range(30):
        found = likelihood.posterior(prior)
        fits, weights = found.weights / prior.weights, prior.weights
        for _ in range(20):
            # One segment's worth of doubt, spread over the scales, keeps a few from ruling any out.
            weights = (weights * (fits.T @ (1 / (fits @ weights))) + 1 / len(scales)) / (
                len(arm) + 1
            )
        pull = found.variances / scales**2
        precision = np.bincount(arm, np.sum(found.weights * (1 - pull) / scales**2, axis=1)) + 1
        slopes = np.sum(found.weights * (found.means - prior.mean[:, None]) / scales**2, axis=1)
        step = (np.bincount(arm, slopes) / precision)[arm]
        settled = (
            np.max(step**2 * precision[arm]) < 1e-4 and np.abs(weights - prior.weights).max() < 1e-3
        )
        prior = LiftPrior(prior.mean + step.clip(-1, 1), scales, weights)
        if settled:
            break
    found = likelihood.posterior(prior)
    # By the law of total variance: a segment shrunk by a share B towards the common mean also has
    # B² of that mean's variance (Morris, 1983).
    shrinkage = found.variances / scales**2
    variances = found.variances + shrinkage**2 / precision[arm, None]
    mean = divide(np.bincount(arm, np.sum(found.weights * found.means, axis=1)), np.bincount(arm))
    squares = np.sum(found.weights * ((found.means - mean[arm, None]) ** 2 + variances))
    sd = np.sqrt(squares / max(len(arm) - len(np.unique(arm)), 1))
    stated = LiftPrior(mean[arm], np.array([sd]), np.ones(1))
    return stated, ShrunkLifts(found.means, variances, found.weights, found.log_evidence)
