"""One metric of an experiment: from its co-moments to its estimates and lifts."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.experiments import skew
from pseudocount.experiments.design import PERIOD, SEGMENT, Design
from pseudocount.experiments.dispersion import CountNoise
from pseudocount.experiments.lift_prior import USUAL, LiftLikelihood
from pseudocount.experiments.noise import Estimates, Noise
from pseudocount.experiments.residuals import residuals_of
from pseudocount.experiments.standings import (
    Fields,
    Findings,
    Rules,
    against_control,
    contest,
    with_ends,
)
from pseudocount.experiments.strata import Strata
from pseudocount.formats import shortened
from pseudocount.metrics.base import Metric
from pseudocount.metrics.co_moments import ONE, SIZE, VALUE, CoMoments
from pseudocount.metrics.conversions import Conversions
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, jointly_numbered, numbered
from pseudocount.metrics.means import Measurements
from pseudocount.metrics.priors import PriorChoice
from pseudocount.metrics.sums import Rate, Sums
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats, Mask, divide

_CLEAR_OF_ZERO = 3.0


class Analysis:
    """The total, the trace and the segments all take their estimates from here."""

    def __init__(
        self,
        metric: Metric[Any],
        grouped: Grouped,
        design: Design,
        rules: Rules,
        prior: PriorChoice,
    ) -> None:
        self.metric, self.grouped, self.design, self.rules = metric, grouped, design, rules
        self.stats: CoMoments = grouped.stats[METRIC]
        self.arm = np.asarray(arrow.index_in(grouped.keys[GROUP], pa.array(rules.arms)), np.intp)
        keys = [numbered(grouped.keys[key]) for key in (SEGMENT, PERIOD) if key in grouped.keys]
        stratum = jointly_numbered(keys) if keys else np.zeros_like(self.arm)
        self._raw = self._raw_stats()
        self.cells = residuals_of(self.stats, self.arm, stratum)
        self.signed = bool(self.stats.origin[:, VALUE].min() < 0)
        self.strata = Strata(self.cells, self.arm, stratum, rules.control, *self._model())
        self.sides = self.strata.sides()
        if not self.sides[0].size.all():
            alone = rules.arms[int(np.where(rules.variants, self.sides[0].size[0], 1).argmin())]
            raise InputError(
                f"Arm {shortened(alone)!r} never ran beside the control in one segment or period. "
                "Check `within=` and `over=`."
            )
        self.noise = self._noise()
        totals = Grouped({GROUP: grouped.keys[GROUP]}, {METRIC: self._raw})
        metric.reviewed(totals)
        self.priors = metric.priors(totals, prior)

    def findings(self) -> Findings:
        metric, rules, noise, prior = self.metric, self.rules, self.noise, self.priors["chosen"]
        own, base = (each[0] for each in noise.estimates(*self.sides))
        level = self._on_one_level(own, base)
        stats = noise.stats(level)
        factors = metric.bayes_factors(stats, self.priors)
        posterior = noise.marginal(level, prior)
        arm, control = (noise.posterior(each, prior)[rules.variants] for each in (own, base))
        own, base = own[rules.variants], base[rules.variants]
        means = (arm.mean(), control.mean()) if metric.RELATIVE else (own.mean, base.mean)
        best = contest(noise.posterior(level, prior), rules.lower_is_better)
        lifts = against_control(arm, control, means, rules, metric.RELATIVE)
        lifts |= self._under_lift_prior(own, base)
        dispersion = None
        if isinstance(noise, CountNoise):
            dispersion = float(np.nan_to_num(noise.dispersion(*self.sides).multiple[0, 0], nan=1))
        return Findings(
            metric.totals(self._raw),
            posterior,
            posterior.mean() if metric.RELATIVE else level.mean,
            best | rules.with_control(lifts),
            factors,
            notes=metric.remarks(stats),
            dispersion=dispersion,
        )

    def likelihood(self, own: Estimates, base: Estimates) -> tuple[LiftLikelihood, Mask]:
        """Of each log lift; and where there is one. Elsewhere it is of the difference, in SDs."""
        level = (own.mean * base.noise + base.mean * own.noise) / (own.noise + base.noise)
        with np.errstate(all="ignore"):
            exposures = [self.noise.exposure(each, level) for each in (own, base)]
            counts = [
                each.mean.clip(0) * size for each, size in zip((own, base), exposures, strict=True)
            ]
            found = LiftLikelihood(counts[0], counts[1], np.log(exposures[0] / exposures[1]))
            relative = np.isfinite(found.offset)
            if self.signed:
                relative &= np.minimum(*counts) > _CLEAR_OF_ZERO**2
            if relative.all():
                return found, relative
            sd = np.sqrt(base.noise * base.rows)
            unit = [replace(each, mean=np.ones_like(sd)) for each in (own, base)]
            variance = sum(1 / self.noise.exposure(each, sd) for each in unit) / sd**2
            other = LiftLikelihood.normal((own.mean - base.mean) / sd, variance)
        pairs = zip(vars(found).values(), vars(other).values(), strict=True)
        return LiftLikelihood(*(np.where(relative, *pair) for pair in pairs)), relative

    def _under_lift_prior(self, own: Estimates, base: Estimates) -> Fields:
        rules, known = self.rules, self.noise.usable(own) & self.noise.usable(base)
        likelihood, relative = self.likelihood(own[known], base[known])
        factor = np.full(len(known), np.nan)
        factor[known] = np.exp(
            likelihood.log_factor_none(rules.lift_prior or USUAL).clip(-745, 700)
        )
        if rules.lift_prior is None:
            return {"bayes_factor_no_lift": factor}
        if not (known.all() and relative.all()):
            raise InputError(
                f"`lift_prior=` is for a lift in per cent, but the mean of {self.metric.subject!r} "
                "is not clearly above 0 in every arm."
            )
        shrunk = likelihood.posterior(rules.lift_prior)
        lifts = with_ends("relative_lift", shrunk.lift(), *shrunk.interval(rules.mass))
        return lifts | rules.judged(shrunk.below) | {"bayes_factor_no_lift": factor}

    def by_arm(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.arm, values, len(self.rules.arms)), np.float64)

    def _raw_stats(self) -> Sums | Moments:
        totals = self.stats.totals()
        total, size = self.by_arm(totals[:, VALUE]), self.by_arm(totals[:, SIZE])
        if not size.all():
            lacking = "trials or exposure" if self.metric.RELATIVE else repr(self.metric.subject)
            arm = shortened(self.rules.arms[int(size.argmin())])
            raise InputError(f"Arm {arm!r} has no {lacking} to compare.")
        if isinstance(self.metric, Rate):
            return Sums(total, size)
        return replace(Moments.each(total / size), count=self.by_arm(self.stats.weight()))

    def _model(self) -> tuple[Floats, Floats]:
        """What each cell's noise grows with, and the variance of its total under the model."""
        size = self.cells.size
        if not isinstance(self.metric, Rate):
            return self.cells.rows, self.cells.rows
        rate = divide(self.stats.totals()[:, VALUE], size)
        if not isinstance(self.metric, Conversions):
            return size, size * rate
        usual = self.metric.variance(self.by_arm(rate * size) / self.by_arm(size))[self.arm]
        return size, np.where(
            size > 1, self.metric.variance(rate) * divide(size**2, size - 1), usual
        )

    def _noise(self) -> Noise:
        cells, rules, stats = self.cells, self.rules, self.stats
        rows = self.by_arm(cells.freedom + 1)
        with np.errstate(all="ignore"):
            lean = cells.cubes.sum() / cells.squares.sum() ** 1.5 * np.sqrt(rows.sum())
        lean, several = float(lean) if np.isfinite(lean) else 0.0, bool(cells.freedom.any())
        if isinstance(self.metric, Measurements):
            # Summaries hide the shape of their values.
            skewed = several and not rules.independent and "sd" not in self.metric.columns
            skewed = (
                skewed and skew.matters(lean, rows) and skew.is_plain(self._shape(), rows.sum())
            )
            level = float(cells.total.sum() / cells.size.sum())
            grows = skewed and lean > 0 and not self.signed
            from_strata = not several and len(self.design.keys) > 1
            return skew.MeanNoise(
                rules.control, lean, self.metric, skewed, level if grows else None, from_strata
            )
        assert isinstance(self.metric, Rate)
        single = stats.highest.max() <= 1
        if isinstance(self.metric, Conversions):
            single = np.array_equal(stats.about(0 * stats.origin)[:, ONE, SIZE, SIZE], cells.size)
        adjusted = bool(self.design.adjust)
        from_rows = several and (adjusted or not (single or rules.independent))
        from_periods = bool(self.design.over) and not (several or rules.independent)
        return CountNoise(
            rules.control,
            lean,
            self.metric,
            from_rows,
            from_periods,
            adjusted,
            (1 - rules.mass) / 2,
        )

    def _shape(self) -> float:
        """The arms' average skew. Unlike that of all rows, it is not raised by unequal spreads."""
        cells = self.cells
        rows, squares, cubes = map(self.by_arm, (cells.freedom + 1, cells.squares, cells.cubes))
        return float(np.average(divide(cubes, squares**1.5) * np.sqrt(rows), weights=rows))

    def _on_one_level(self, own: Estimates, base: Estimates) -> Estimates:
        """Arms that ran in other strata, moved by as much as the control differs there."""
        level = own.mean[self.rules.control]
        if self.signed:
            return replace(own, mean=own.mean + (level - base.mean))
        factor = np.where(level * base.mean > 0, divide(level, base.mean), 1)
        constant = isinstance(self.noise, skew.MeanNoise) and self.noise.level is None
        return replace(own, mean=own.mean * factor, noise=own.noise * factor ** (1 + constant))
