"""One estimator for every metric: from the sums over each arm's units to its posterior.

An arm's estimate m is its total over its size. Its variance is φ V(m) over that size, where V is
the variance function, and the dispersion φ is measured on the units by the delta method. Then:

- The arms share φ, as far as they seem to, wherever a low mean comes with a low variance.
- Counts are divided by φ, so their posterior is a beta or a gamma, and exact if φ is 1.
- Values have Student's t, bent by their skewness, and exact if they have none.

Each step is continuous in the data.
"""

from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
from scipy import special

from pseudocount.distributions.skewed_t import SkewedT
from pseudocount.metrics.families import ConjugateFamily, Family
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.dispersion import (
    GROUPS_DIFFER,
    LEAST,
    Dispersion,
    t_inflation,
)
from pseudocount.metrics.variance.skewness import (
    MOST_SKEWNESS,
    lognormal_quantile,
    studentised_quantile,
)
from pseudocount.metrics.variance.stratified import ByLookAndArm, Contrast, StratifiedSums
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats, Mask, divide

_ARMS_DIFFER = 0.1
"""The prior SD of log dispersions. It is small, since randomised arms hold alike people."""
_FAR_TAIL = 1e-3
"""About where a confidence sequence of 95% puts its bounds at any one look."""
_LEAST_VARIANCE = 1e-6
"""Of a value, as a share of that at the overall mean."""


@dataclass(frozen=True)
class ArmEstimates(ByLookAndArm):
    mean: Floats
    variance_factor: Floats
    """The estimate's variance, over the variance function at its mean."""
    df: Floats
    """Behind that factor."""
    rows: Floats
    """The number of rows of equal size that would tell as much."""
    own_share: Floats
    """Of that factor, the share that the arm does not have in common with the others."""

    def widened(self, factor: Floats) -> Self:
        return replace(self, variance_factor=self.variance_factor * factor)


@dataclass(frozen=True)
class ArmEstimator:
    family: Family
    control: int
    tail: float
    """The probability beyond each end of an interval."""
    level: float
    """The mean of all the arms."""
    floor: float
    """What lifts multiply the distance from: 0, or the lowest value if that is less."""
    skewness: float
    """Of a row, over all the arms."""
    row_sd: float
    explained: float = 0.0
    """The share of the variance that covariates account for."""
    least_dispersion: float = 1e-6
    most_dispersion: float = np.inf
    """That of rows whose trials all fall alike. It is 1 for rows of one trial."""
    between_strata: bool = False
    """Whether the way that a lift varies between strata measures the dispersion too."""
    has_units: bool = False
    """Whether rows are known to be what was randomised, and not pieces of one total."""

    @property
    def is_counted(self) -> bool:
        return isinstance(self.family, ConjugateFamily)

    def variance_function(self, mean: Floats) -> Floats:
        """For values, it is 1 at the overall mean, and rises in a line if they are skewed right."""
        if self.is_counted:
            return self.family.variance_function(mean)
        return np.maximum(1 + self._slope * (mean - self.level), _LEAST_VARIANCE)

    @property
    def _slope(self) -> float:
        """As in an exponential family, but no more than takes the variance to 0 at the floor."""
        if self.skewness <= 0:
            return 0.0
        return 1 / max(self.row_sd / self.skewness, self.level - self.floor)

    def estimates(
        self, sums: Contrast, whole: Contrast | None = None
    ) -> tuple[ArmEstimates, ArmEstimates]:
        """Of each arm and its control. Segments, given the `whole`, borrow its dispersion."""
        common, own = self._common(sums), self._own(sums.arm)
        sharing = 1.0
        if whole is not None:
            common = common.shrunk_towards(self._common(whole), GROUPS_DIFFER, self.skewness)
        elif not self.is_counted:
            sharing = self.skewness**2 / (1 + self.skewness**2)
        kept = 1 - sharing * (1 - own.share_kept(common, _ARMS_DIFFER, self.skewness))
        # An arm speaks for itself as far as its cells have several rows, and once it has three.
        measured = divide(sums.arm.replicated_model_variance, sums.arm.model_variance)
        kept *= (own.value > 0) * measured * np.minimum(own.df / (LEAST - 1), 1)
        found = own.mixed_with(common, kept)
        if self.is_counted:
            found = self._of_counts(found, self.tail)
        own_parts = found.value, found.df, kept
        of_control = (each[:, [self.control]] for each in own_parts)
        return self._estimates(sums.arm, *own_parts), self._estimates(sums.control, *of_control)

    def dispersion(self, sums: Contrast) -> float | None:
        """The one that an answer states, where 1 has a meaning."""
        if not self.is_counted:
            return None
        return float(self._of_counts(self._common(sums), None).value[0, 0])

    def usable(self, estimates: ArmEstimates) -> Mask:
        factor = estimates.variance_factor
        is_measured = self.is_counted | (estimates.df >= LEAST - 1)
        return np.isfinite(estimates.mean) & np.isfinite(factor) & (factor > 0) & is_measured

    def stats(self, estimates: ArmEstimates) -> Any:
        """Those of as many independent rows as would tell as much."""
        mean, factor, count = estimates.mean, estimates.variance_factor, estimates.rows
        if self.is_counted:
            return Sums(mean.clip(0, self.family.HIGHEST) / factor, 1 / factor)
        squares = np.nan_to_num(factor * self.variance_function(mean)) * count * (count - 1)
        return Moments(count, mean, 0 * count, squares, 0 * count)

    def posterior_of_values(self, estimates: ArmEstimates) -> SkewedT:
        """Its ends and median are the true means that put the one seen at those quantiles."""
        df, z = np.maximum(estimates.df, LEAST - 1), -special.ndtri(self.tail)
        sd = np.sqrt(estimates.variance_factor * t_inflation(df, self.tail))
        lower, median, upper = (self._true_less_seen(estimates, sd, at) for at in (z, 0, -z))
        found = SkewedT.through(df, lower, median, upper, self.tail)
        return SkewedT(df, estimates.mean + found.loc, found.scale, found.skew)

    def _true_less_seen(self, estimates: ArmEstimates, sd: Floats, z: float) -> Floats:
        """Solves ``seen = true + sd × quantile × √V(true)``, a quadratic in that root.

        The skewness of a mean falls as the root rises, which a few rounds allow for.
        """
        skewness = self.skewness / np.sqrt(estimates.rows)
        at_seen, root = self.variance_function(estimates.mean), np.ones_like(sd)
        for _ in range(5 if self._slope else 1):
            there = (skewness / root).clip(-MOST_SKEWNESS, MOST_SKEWNESS)
            unforeseen = there - np.minimum(self._slope * sd / root, there.clip(0))
            reach = sd * studentised_quantile(z, there, estimates.own_share * unforeseen)
            half = self._slope * reach / 2
            root = np.sqrt(half**2 + at_seen) - half
        return np.asarray(-reach * root)

    def far_variance(self, estimates: ArmEstimates, at: Floats) -> Floats:
        """Of a mean of values whose truth is `at`, widened so that its far tails are a count's."""
        variance = estimates.variance_factor * self.variance_function(at)
        variance = variance * t_inflation(estimates.df, _FAR_TAIL)
        far, skewness = -special.ndtri(_FAR_TAIL), abs(self.skewness) / np.sqrt(estimates.rows)
        of_count = np.minimum(np.sqrt(variance) * self._slope, skewness)
        longer = lognormal_quantile(far, skewness) / lognormal_quantile(far, of_count)
        return np.asarray(variance * longer**2)

    def poisson_exposure(self, estimates: ArmEstimates, level: Floats) -> Floats:
        """That of a Poisson count as precise as the estimate, when the truth is near `level`."""
        if not self.is_counted:
            at = np.where(estimates.mean > 0, estimates.mean, level)
            return at / self.far_variance(estimates, at)
        # Near a rate of 1 it is the failures that are few, and one more keeps them from 0.
        factor, highest = estimates.variance_factor, self.family.HIGHEST
        return divide(1, factor * ((1 - level / highest).clip(0) + factor / highest))

    def rescaled(self, estimates: ArmEstimates, factor: Floats) -> ArmEstimates:
        """With each standard error, and each mean's distance from the floor, times `factor`."""
        mean = estimates.mean + (estimates.mean - self.floor) * (factor - 1)
        growth = factor
        if not self.is_counted:
            growth = (
                factor**2 * self.variance_function(estimates.mean) / self.variance_function(mean)
            )
        return replace(estimates, mean=mean).widened(growth)

    def _of_counts(self, measured: Dispersion, tail: float | None) -> Dispersion:
        found = measured.against_independence(
            tail, are_units=self.has_units, least=1 - self.explained
        )
        return Dispersion(found.value.clip(self.least_dispersion, self.most_dispersion), found.df)

    def _own(self, sums: StratifiedSums) -> Dispersion:
        """Each arm's, between the rows of its cells. Values that are all alike show none."""
        if self.is_counted:
            modelled, observed = sums.replicated_model_variance, sums.observed_variance
        else:
            modelled = sums.replicated_model_variance * self.variance_function(sums.mean)
            rounding = (1e-15 * sums.mean) ** 2 * sums.replicated_model_variance
            observed = np.where(sums.observed_variance > rounding, sums.observed_variance, 0)
        return Dispersion(divide(observed, modelled, np.nan), sums.df)

    def _common(self, sums: Contrast) -> Dispersion:
        arm = sums.arm
        found = self._own(arm).pooled(arm.df * self.variance_function(arm.mean))
        if not self.between_strata:
            return found
        between = sums.between_strata(self.control)
        both = Dispersion(
            np.hstack([found.value, between.value]), np.hstack([found.df, between.df])
        )
        return both.pooled(both.df)

    def _estimates(
        self, sums: StratifiedSums, dispersion: Floats, df: Floats, own_share: Floats
    ) -> ArmEstimates:
        mean, weight = sums.mean, divide(sums.weighted_exposure, sums.size)
        if self.is_counted:
            # Strata with rates of their own vary less than their mixture. One event steadies that.
            mean = mean.clip(0, self.family.HIGHEST)
            mixed = sums.weighted_exposure * self.variance_function(mean)
            within = divide(sums.model_variance + weight**2, mixed + weight**2)
            dispersion = dispersion * np.where(sums.strata > 1, within, 1)
        factor = divide(dispersion * weight, sums.size, np.nan)
        df, own_share = (np.broadcast_to(each, factor.shape) for each in (df, own_share))
        return ArmEstimates(mean, factor, df, sums.df + sums.strata, own_share)
