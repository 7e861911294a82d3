"""How a lift varies from period to period: by chance that sampling does not explain, or by a trend.

Each period's difference between an arm and the control is its lift, plus sampling error, plus noise
of r times the typical sampling variance, which has a correlation ρ from one period to the next. The
evidence is averaged over r and ρ, of which nothing need be known.
"""

from dataclasses import dataclass
from itertools import product
from typing import NamedTuple, Self

import numpy as np
from scipy import linalg, special

from pseudocount.metrics.variance.estimator import ArmEstimates, ArmEstimator
from pseudocount.metrics.variance.stratified import Contrast, StratifiedSums
from pseudocount.numerics.arrays import Floats, Mask, divide

# The prior on noise. These constants gave the most power in simulations of 28 daily looks, among
# those that kept A/A tests near 5% under every r and under ρ up to 0.7.
_WARY_PERIODS, _LEAST_ODDS = 11, 0.02
"""Totals have odds of ``(11 / periods)² + 0.02``. Early looks cannot tell, so they risk most."""
_ODDS_OF_USERS, _FEW_ROWS = 0.07, 12
"""Totals may hide anything, but users who were assigned one by one seldom stray alike. An arm with
12 rows in a period is halfway between."""
_USUAL_PERIODS = 28
_SIZES = dict(
    zip(
        2.0 ** np.array([-2, -1, 0, 1, 2, 3, 4, 5, 6, 7, 8, 10, 12, 14]),
        [1, 1, 3, 8, 12, 15, 15, 12, 9, 6, 5, 5, 4, 4],
        strict=True,
    )
)
_CORRELATIONS = {0.0: 0.3, 0.4: 0.1, 0.7: 0.55, 0.9: 0.05}
_SIZE, _CORRELATION = np.transpose(list(product(_SIZES, _CORRELATIONS)))
_WEIGHT = np.outer(list(_SIZES.values()), list(_CORRELATIONS.values())).ravel()
_WILD = 0.6
"""The scale of a half-normal that damps that prior, in the SD of a period's lift."""

_KNOWN = 1e9
"""The degrees of freedom of a variance that follows from the mean."""
_TRENDING = 3.0
"""In standard errors. A steady lift shows as steep a slope in one test of 370."""


class Noise(NamedTuple):
    """By variant and kind of noise. The first kind is none."""

    log_weights: Floats
    """Posterior."""
    inflations: Floats
    """Of the variance of the lift."""

    @classmethod
    def none(cls, variants: int) -> Self:
        return cls(np.zeros((variants, 1)), np.ones((variants, 1)))


@dataclass(frozen=True)
class PeriodLifts:
    """By variant and period, in units of each period's own level. A gap has no weight."""

    residuals: Floats
    """About the overall lift."""
    precisions: Floats
    weights: Floats
    """In the overall lift."""
    df: Floats
    """Behind the precisions, for each variant."""
    rows: Floats
    """Of an arm in a period."""
    control: Floats
    """Its mean, from the floor."""

    @classmethod
    def of(
        cls,
        estimator: ArmEstimator,
        periods: Contrast,
        whole: Contrast,
        estimates: tuple[ArmEstimates, ArmEstimates],
        variants: Mask,
    ) -> Self:
        def spread(sums: StratifiedSums) -> Floats:
            return divide(sums.weighted_exposure, sums.size**2)[:, variants]

        floor, ran = estimator.floor, periods.arm.size[:, variants] > 0
        seen = np.nan_to_num([each.mean[:, variants] - floor for each in periods])
        overall = np.array([each.mean[:, variants] - floor for each in estimates])
        factors = np.array(
            [
                each.variance_factor[:, variants] * divide(spread(part), spread(total))
                for each, part, total in zip(estimates, periods, whole, strict=True)
            ]
        )
        sizes = np.nan_to_num(divide(1, factors))
        level = divide((sizes * seen).sum(axis=0), (sizes * overall).sum(axis=0), 1) * ran
        errors = seen - overall * level
        variance = (factors * estimator.variance_function(floor + overall * level)).sum(axis=0)
        precisions = np.nan_to_num(divide(level**2, variance))
        df = whole.arm.df[0, variants] + whole.control.df[0, variants]
        return cls(
            divide(errors[0] - errors[1], level).T,
            precisions.T,
            (periods.arm.size[:, variants] * level * (precisions > 0)).T,
            np.full(len(df), _KNOWN) if estimator.is_counted else df,
            1 + divide(df, 2 * ran.sum(axis=0)),
            overall[1, 0],
        )

    def noise(self, *, is_only_look: bool = False) -> Noise:
        """With a flat prior on the lift, and a scale that is known to `df` degrees of freedom."""
        measured = np.count_nonzero(self.precisions, axis=1)[:, None]
        squares, log_determinant = self._fits()
        df, free = self.df[:, None], (measured - 1).clip(0)
        scale = divide(df + squares, df + free, 1).clip(1e-300)
        log_prior = self._log_prior(_USUAL_PERIODS if is_only_look else measured.clip(1))
        logs = log_prior - (log_determinant + (df + free) * np.log(scale)) / 2
        inflations = np.insert(1 + _SIZE * self._shared_variance(), 0, 1, axis=1)
        return Noise(special.log_softmax(logs, axis=1), scale * inflations)

    def correlation_factor(self) -> Floats:
        """What a variance that is measured between periods is multiplied by, for their likeness."""
        shared, periods = (
            self._shared_variance(),
            np.count_nonzero(self.precisions, axis=1)[:, None],
        )
        apart = shared[:, :1]
        shown = divide(apart * periods - shared, periods - 1, 0).clip(0)
        factors = np.where(periods > 1, (1 + _SIZE * shared) / (1 + _SIZE * shown), 1)
        return np.asarray(
            np.exp(
                np.sum(
                    np.exp(self.noise(is_only_look=True).log_weights[:, 1:]) * np.log(factors),
                    axis=1,
                )
            )
        )

    def has_trend(self) -> Mask:
        """By weighted least squares, allowing for scatter about the line and its correlation."""
        weights, periods = self.precisions, np.count_nonzero(self.precisions, axis=1)

        def centred(values: Floats) -> Floats:
            mean = divide(np.sum(weights * values, axis=1), weights.sum(axis=1))
            return np.asarray(np.sqrt(weights) * (values - mean[:, None]))

        time, lifts = centred(np.arange(weights.shape[1], dtype=float)), centred(self.residuals)
        time = divide(time, np.linalg.norm(time, axis=1, keepdims=True))
        slope = np.sum(time * lifts, axis=1)
        scatter = lifts - slope[:, None] * time
        squares = np.sum(scatter**2, axis=1)
        correlation = divide(np.sum(scatter[:, 1:] * scatter[:, :-1], axis=1), squares).clip(0, 0.8)
        # A fading lift is a curve, whose bend in three or four periods should not pass for noise.
        variance = np.maximum(divide(squares + 2, periods), 1)
        return np.asarray(
            slope**2 > _TRENDING**2 * variance * (1 + correlation) / (1 - correlation)
        )

    def _log_prior(self, periods: Floats | int) -> Floats:
        """Up to a constant."""
        relative = divide(self._typical_variance, self.control[:, None] ** 2)
        sizes = special.log_softmax(np.log(_WEIGHT) - _SIZE * relative / (2 * _WILD**2), axis=1)
        as_totals = 1 / (1 + (self.rows[:, None] / _FEW_ROWS) ** 2)
        odds = as_totals * ((_WARY_PERIODS / periods) ** 2 + _LEAST_ODDS)
        odds += (1 - as_totals) * _ODDS_OF_USERS
        return np.asarray(np.insert(np.log(odds) + sizes, 0, 0, axis=1))

    @property
    def _typical_variance(self) -> Floats:
        total = self.precisions.sum(axis=1, keepdims=True)
        return divide(np.count_nonzero(self.precisions, axis=1)[:, None], total, 1)

    def _shared_variance(self) -> Floats:
        """What each kind of noise adds to the lift's variance at r = 1, over what sampling does."""
        lags = np.arange(periods := self.weights.shape[1])
        products = np.fft.irfft(np.abs(np.fft.rfft(self.weights, 2 * periods)) ** 2)[:, :periods]
        added = products * np.where(lags, 2, 1) @ _CORRELATION ** lags[:, None]
        sampling = divide(self.weights**2, self.precisions).sum(axis=1, keepdims=True)
        return divide(added * self._typical_variance, sampling)

    def _fits(self) -> tuple[Floats, Floats]:
        """The generalised sum of squares and the log determinant, of restricted maximum likelihood.

        The noise has a tridiagonal precision Q, so by Woodbury's identity the periods have the
        precision ``P − P (Q + P)⁻¹ P``. All variants and kinds are solved as one banded system.
        """
        typical = self._typical_variance
        precision, residuals = self.precisions * typical, self.residuals / np.sqrt(typical)
        periods = precision.shape[1]
        rho, innovation = _CORRELATION[:, None], (_SIZE * (1 - _CORRELATION**2))[:, None]
        place = np.arange(periods)
        neighbours = 1.0 * (place > 0) + (place < periods - 1)
        diagonal = (1 + rho**2 * (neighbours - 1)) / innovation + precision[:, None]
        below = np.broadcast_to(-rho / innovation * (place < periods - 1), diagonal.shape)
        root = linalg.cholesky_banded([diagonal.ravel(), below.ravel()], lower=True)
        columns = np.array([np.ones_like(residuals), residuals])
        weighted = np.broadcast_to((precision * columns)[:, :, None], (2, *diagonal.shape))
        solved = linalg.cho_solve_banded((root, True), weighted.reshape(2, -1).T)
        explained = np.einsum("ivkp,jvkp->ijvk", weighted, solved.T.reshape(weighted.shape))
        plain = np.einsum("ivp,jvp->ijv", precision * columns, columns)[..., None]
        (ones, cross), (_, squares) = plain - np.insert(explained, 0, 0, axis=3)
        of_noise = np.log(_SIZE) + (periods - 1) * np.log(innovation[:, 0])
        log_determinant = 2 * np.log(root[0]).reshape(diagonal.shape).sum(axis=2) + of_noise
        of_lift = np.log(np.where(ones > 0, ones, 1))
        return (
            (squares - divide(cross**2, ones)).clip(0),
            np.insert(log_determinant, 0, 0, axis=1) + of_lift,
        )


def noise_of_running(lifts: Floats, variances: Floats, *, rows_in_a_cell: float) -> Noise:
    """From one variant's log lift at each look at running totals.

    With I = 1 / variance, the score I × lift has independent increments, whether news comes from
    new users or from earlier ones. So a look adds a lift of Δ(I × lift) / ΔI, of precision ΔI. One
    that adds under a tenth of the average is joined to the next, as rounding would swamp it.
    """
    information, kept, known = 1 / variances, [], 0.0
    for look, reached in enumerate(information):
        if reached - known > reached / (10 * (look + 1)):
            kept.append(look)
            known = reached
    precisions = np.diff(information[kept], prepend=0)[None]
    residuals = np.diff((information * (lifts - lifts[-1]))[kept], prepend=0) / precisions
    df, rows = np.full(1, _KNOWN), np.full(1, rows_in_a_cell)
    return PeriodLifts(residuals, precisions, precisions, df, rows, np.ones(1)).noise()


def typical_noise(lifts: int, periods: int = _USUAL_PERIODS) -> Noise:
    """What is believed after so many periods of users, with sampling error alone.

    One spike stands for their residuals, since its spectrum is flat, as theirs is on average.
    """
    residuals, ones = np.zeros((lifts, periods)), np.ones((lifts, periods))
    residuals[:, periods // 2] = np.sqrt(periods)
    df, rows, level = (np.full(lifts, each) for each in (_KNOWN, np.inf, np.inf))
    return PeriodLifts(residuals, ones, ones, df, rows, level).noise()
