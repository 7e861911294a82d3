"""The dispersion φ: variance as a multiple of what the family's variance function gives.

Where counts vary φ times as much as independent trials, k of n tell what k/φ of n/φ independent
ones would (quasi-likelihood). For measurements φ is simply their variance.
"""

from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.formats import number
from pseudocount.numerics.arrays import Floats, divide, floats, select
from pseudocount.numerics.special import log_rising

GROUPS_DIFFER = 0.5
"""The prior SD of log dispersions among groups that were not randomised."""
LEAST = 3
"""With fewer values, the expected loss under an arm's own spread is infinite."""

_PLAINLY_APART = 3.0
"""In standard errors. A gap beyond this is the arm's own, whatever is usual."""
_EVEN_DF, _STEEPNESS = 2.0, 6
"""Two rows an arm are as likely to be pieces of one total as units. At this power the odds rise
just fast enough that three dispersed rows an arm decide 5% of simulated A/A tests."""
_SURE_DF = 100.0
"""With these, φ is known to 14%, and may be taken for half of what independent draws give."""
_MODERATING_DF = 4 * 2.0 ** np.arange(12)
"""The prior degrees of freedom that are tried: from the least with a finite variance, doubling."""


@dataclass(frozen=True)
class Dispersion:
    """Estimates of φ, with the degrees of freedom that measured each. NaN is no estimate."""

    value: Floats
    df: Floats

    def pooled(self, weights: Floats) -> "Dispersion":
        """The weighted average along the last axis."""
        weights = np.nan_to_num(weights) * np.isfinite(self.value)
        total = np.sum(np.nan_to_num(self.value) * weights, axis=-1, keepdims=True)
        value = divide(total, weights.sum(axis=-1, keepdims=True), np.nan)
        return Dispersion(value, self.df.sum(axis=-1, keepdims=True))

    def median(self) -> float:
        """Of those above 0, each over its chi-square's median (Wilson and Hilferty, 1931)."""
        known = self.value > 0
        centred = self.value[known] / (1 - 2 / (9 * self.df[known].clip(1))) ** 3
        return float(np.median(centred)) if known.any() else 0.0

    def ordinariness(self, skewness: Floats | float) -> Floats:
        """Each one's say in a pooled estimate. It fades from 1 to 0 plainly above the median."""
        sd = np.sqrt(GROUPS_DIFFER**2 + divide(2 + 2 * skewness**2, self.df, np.inf))
        with np.errstate(all="ignore"):
            score = np.log(self.value / self.median()) / sd
        return floats(np.nan_to_num(_PLAINLY_APART + 0.5 - score, nan=1).clip(0, 1))

    def shrunk_towards(
        self, common: "Dispersion", usual: float, skewness: Floats | float
    ) -> "Dispersion":
        return self.mixed_with(common, self.share_kept(common, usual, skewness))

    def share_kept(self, common: "Dispersion", usual: float, skewness: Floats | float) -> Floats:
        """Each estimate keeps as much of its gap from the common one as its rows can measure.

        `usual` is the SD of true log dispersions about the common one. With v the sampling
        variance of a log dispersion, and g the gap in logs::

            v = (2 + 2 skewness²) / df
            τ² = usual² + max(g² − 9 v, 0)
            kept = τ² / (τ² + v)

        By the second term of τ², an estimate that is plainly apart is left nearly where it is.
        """
        sampling_variance = divide(2 + 2 * skewness**2, self.df, np.inf)
        with np.errstate(all="ignore"):
            gap = np.log(self.value / common.value).clip(-5, 5)
            between = usual**2 + (gap**2 - _PLAINLY_APART**2 * sampling_variance).clip(0)
            return floats(np.nan_to_num(between / (between + sampling_variance)))

    def mixed_with(self, common: "Dispersion", kept: Floats) -> "Dispersion":
        """With Satterthwaite's degrees of freedom, for a `common` one that includes these."""
        with np.errstate(all="ignore"):
            value = kept * np.nan_to_num(self.value) + (1 - kept) * common.value
            return Dispersion(value, 1 / (divide(kept**2, self.df) + (1 - kept**2) / common.df))

    def against_independence(
        self, tail: float | None, *, are_units: bool = False, least: float = 1.0
    ) -> "Dispersion":
        """For counts, whose φ is exactly 1 if their rows are mere pieces of one total.

        With no rows to spare that is certain. The prior odds against it are ``(df / 2)⁶``, or
        infinite if the rows `are_units`. Otherwise λ = 1/φ is uniform from 0 to 1. Pearson's
        X² = df × value is φ times a chi-square, so with a = df/2 + 1 the evidence against it is::

            ∫₀¹ λ^(a−1) exp((1 − λ) X²/2) dλ

        If its posterior probability is p, the result is ``φ^p`` on ``df / p²`` degrees of freedom.
        Given a `tail`, it has its `t_inflation` there. Few rows that agree are no surer than
        independent draws, so it is never below ``least / (1 + (df / 100)²)``.
        """
        df, value = np.where(np.isnan(self.value), 0, self.df), np.nan_to_num(self.value, nan=1)
        with np.errstate(divide="ignore"):
            log_odds = _STEEPNESS * np.log(df / _EVEN_DF) + _log_integral(
                df / 2 + 1, value * df / 2
            )
        prob_rough = 1.0 * (df > 0) if are_units else special.expit(log_odds)
        value, measured = value**prob_rough, divide(df, prob_rough**2, np.inf)
        if tail is not None:
            value = value * t_inflation(measured, tail)
        return Dispersion(np.maximum(value, least / (1 + (df / _SURE_DF) ** 2)), measured)


def _log_integral(shape: Floats, half: Floats) -> Floats:
    """Of that evidence, as Kummer's series below its peak and as an incomplete gamma beyond."""
    below, beyond = np.minimum(half, shape), np.maximum(half, shape)
    series = np.log(special.hyp1f1(1, shape + 1, below) / shape)
    whole = special.gammaln(shape) + beyond - shape * np.log(beyond)
    return select(half < shape, series, whole + np.log(special.gammainc(shape, beyond)))


def dispersion_note(varying: str, dispersion: float, draws: str) -> str:
    return (
        f"{varying} vary {number(dispersion, 2)} times as much as independent {draws} would "
        "(the dispersion), so the intervals are widened."
    )


def effective_df(size: Floats, squared_sizes: Floats) -> Floats:
    """One less than Kish's effective number of rows, (Σ size)² / Σ size²."""
    df = divide(size**2, squared_sizes) - 1
    return np.where(df >= 1e-9, df, 0)


def t_inflation(df: Floats, tail: float) -> Floats:
    """What a variance is multiplied by, for a normal's quantile to reach as far as Student's.

    >>> t_inflation(np.array([4, np.inf]), 0.025).round(2).tolist()
    [2.01, 1.0]
    """
    return np.asarray((special.stdtrit(np.maximum(df, 1), tail) / special.ndtri(tail)) ** 2)


def moderated(squares: Floats, df: Floats, copies: Floats) -> Dispersion:
    """Each group's variance, drawn towards the pooled one (Smyth, 2004).

    The groups' variances are inverse-gamma about the pooled one, with degrees of freedom whose
    reciprocal is averaged by evidence. A group that is plainly noisier has no say in either, and is
    drawn as little as any can be. Each entry stands for `copies` equal groups.
    """
    ordinary = Dispersion(divide(squares, df, np.nan), df).ordinariness(0)
    copies = copies * ordinary
    pooled = float(squares @ copies / (df @ copies))

    def log_evidence(prior_df: float) -> float:
        scale = (prior_df - 2) * pooled
        fit = log_rising(prior_df / 2, df / 2) - df / 2 * np.log(scale + squares)
        return float((fit - prior_df / 2 * np.log1p(squares / scale)) @ copies)

    weights = special.softmax([log_evidence(each) for each in _MODERATING_DF])
    prior_df = 1 / (
        ordinary * (weights @ (1 / _MODERATING_DF)) + (1 - ordinary) / _MODERATING_DF[0]
    )
    value = ((prior_df - 2) * pooled + squares) / (prior_df - 2 + df)
    return Dispersion(value, np.minimum(prior_df + df, np.maximum(df @ copies, df)))
