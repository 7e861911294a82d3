"""One metric of an experiment: from its co-moments to its estimates and lifts."""

from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.conditional import mid_p_below
from pseudocount.experiments.design import PERIOD, SEGMENT, Design
from pseudocount.experiments.lift_prior import USUAL, LiftLikelihood
from pseudocount.experiments.residuals import residuals_of
from pseudocount.experiments.standings import (
    UNDECIDED,
    Chance,
    Fields,
    Findings,
    Rules,
    against_control,
    contest,
    with_ends,
)
from pseudocount.experiments.strata import Strata
from pseudocount.formats import shortened
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.co_moments import SIZE, VALUE, CoMoments
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.grouped import (
    GROUP,
    METRIC,
    Grouped,
    jointly_numbered,
    numbered,
    positions,
)
from pseudocount.metrics.priors import GIVEN, PriorChoice
from pseudocount.metrics.variance.base import ArmEstimates, Sampling
from pseudocount.metrics.variance.skewness import sample_skewness
from pseudocount.numerics.arrays import Floats, Mask, divide

_CLEAR_OF_ZERO = 3.0
"""In standard errors. A mean that can be negative needs this for a lift in per cent."""
_SWAY = 2.0
"""A prior that thins a tail this many times is worth a word. It decides nothing."""


class Analysis:
    """The total, the trace and the segments all take their estimates from here."""

    def __init__(
        self,
        metric: Estimand[Any],
        grouped: Grouped,
        design: Design,
        rules: Rules,
        prior: PriorChoice,
    ) -> None:
        self.metric, self.grouped, self.design, self.rules = metric, grouped, design, rules
        self.stats: CoMoments = grouped.stats[METRIC]
        self.arm = positions(grouped.keys[GROUP], rules.arms)
        keys = [numbered(grouped.keys[key]) for key in (SEGMENT, PERIOD) if key in grouped.keys]
        stratum = jointly_numbered(keys) if keys else np.zeros_like(self.arm)
        self._raw = self._raw_stats()
        self.cells = residuals_of(self.stats, self.arm, stratum)
        modelled = metric.model_variance(self.stats, self.arm)
        self.strata = Strata(self.cells, self.arm, stratum, rules.control, *modelled)
        self.sums = self.strata.sums()
        if not self.sums.arm.size.all():
            alone = rules.arms[int(np.where(rules.variants, self.sums.arm.size[0], 1).argmin())]
            raise InputError(
                f"Arm {shortened(alone)!r} never ran beside the control in one segment or period. "
                "Check `within=` and `over=`."
            )
        self.sampling = self._sampling()
        self.variance = metric.variance_model(self.sampling)
        totals = Grouped({GROUP: pa.array(rules.arms)}, {METRIC: self._raw})
        metric.reviewed(totals)
        self.priors = metric.priors(totals, prior)

    def findings(self) -> Findings:
        metric, rules, variance = self.metric, self.rules, self.variance
        prior = self.priors["chosen"]
        arms, controls = (each[0] for each in variance.estimates(self.sums))
        comparable = self._on_one_level(arms, controls)
        stats = variance.stats(comparable)
        factors = metric.bayes_factors(stats, self.priors)
        posterior = variance.marginal(self._with_shared_error(comparable), prior)
        arm = variance.posterior(arms, prior)[rules.variants]
        control = variance.of_controls(controls, arms, prior)[rules.variants]
        arms, controls = arms[rules.variants], controls[rules.variants]
        means = (arm.mean(), control.mean()) if metric.RELATIVE else (arms.mean, controls.mean)
        best = contest(variance.posterior(comparable, prior), rules.lower_is_better)
        without_prior = self._without_prior(arms, controls)
        lifts = against_control(arm, control, means, rules, metric.RELATIVE, without_prior)
        lifts |= self._under_lift_prior(arms, controls)
        return Findings(
            metric.totals(self._raw),
            posterior,
            posterior.mean() if metric.RELATIVE else comparable.mean,
            best | rules.with_control(lifts),
            factors,
            notes=metric.remarks(stats),
            dispersion=variance.dispersion(self.sums),
            swayed=self._swayed(lifts, without_prior),
        )

    def likelihood(self, arm: ArmEstimates, control: ArmEstimates) -> tuple[LiftLikelihood, Mask]:
        """Of each log lift; and where there is one. Elsewhere it is of the difference, in SDs."""
        exposure = self.variance.poisson_exposure
        arm_weight = control.variance_factor / (arm.variance_factor + control.variance_factor)
        level = control.mean + arm_weight * (arm.mean - control.mean)
        with np.errstate(all="ignore"):
            sizes = exposure(arm, level), exposure(control, level)
            counts = arm.mean.clip(0) * sizes[0], control.mean.clip(0) * sizes[1]
            of_lift = LiftLikelihood(*counts, np.log(sizes[0] / sizes[1]))
            relative = np.isfinite(of_lift.offset)
            if self.sampling.has_negatives:
                relative &= np.minimum(*counts) > _CLEAR_OF_ZERO**2
            if relative.all():
                return of_lift, relative
            sd = np.sqrt(control.variance_factor * control.rows)
            at_one = [replace(each, mean=np.ones_like(sd)) for each in (arm, control)]
            variance = sum(1 / exposure(each, sd) for each in at_one) / sd**2
            of_difference = LiftLikelihood.normal((arm.mean - control.mean) / sd, variance)
        pairs = zip(vars(of_lift).values(), vars(of_difference).values(), strict=True)
        return LiftLikelihood(*(np.where(relative, *pair) for pair in pairs)), relative

    def by_arm(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.arm, values, len(self.rules.arms)), np.float64)

    def _without_prior(self, arm: ArmEstimates, control: ArmEstimates) -> Chance | None:
        """A prior that the user has put into numbers is meant to count."""
        family = self.metric.FAMILY
        if (
            not isinstance(family, ConjugateFamily)
            or self.priors["chosen"].fields["method"] == GIVEN
        ):
            return None
        return partial(mid_p_below, family, self.variance.stats(arm), self.variance.stats(control))

    def _swayed(self, lifts: Fields, without_prior: Chance | None) -> list[str]:
        beats = lifts["prob_beats_control"]
        tail = np.minimum(beats, 1 - beats)
        suspect = (lifts["decision"] == UNDECIDED) & (tail < 1 - self.rules.mass)
        if without_prior is None or self.rules.lift_prior or not suspect.any():
            return []
        below = without_prior(1)
        swayed = suspect & (np.minimum(below, 1 - below) > _SWAY * tail)
        return [str(arm) for arm in np.array(self.rules.arms)[self.rules.variants][swayed]]

    def _under_lift_prior(self, arm: ArmEstimates, control: ArmEstimates) -> Fields:
        rules = self.rules
        known = self.variance.usable(arm) & self.variance.usable(control)
        likelihood, relative = self.likelihood(arm[known], control[known])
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

    def _raw_stats(self) -> Any:
        totals = self.stats.totals()
        total, size = self.by_arm(totals[:, VALUE]), self.by_arm(totals[:, SIZE])
        if not size.all():
            lacking = "trials or exposure" if self.metric.RELATIVE else repr(self.metric.subject)
            arm = shortened(self.rules.arms[int(size.argmin())])
            raise InputError(f"Arm {arm!r} has no {lacking} to compare.")
        return self.metric.of_totals(total, size, self.by_arm(self.stats.weight()))

    def _sampling(self) -> Sampling:
        cells, design = self.cells, self.design
        rows, squares, cubes = map(self.by_arm, (cells.df + 1, cells.squares, cells.cubes))
        of_arms = sample_skewness(rows, squares, cubes)
        return Sampling(
            stats=self.stats,
            control=self.rules.control,
            rows=rows,
            mean=float(cells.total.sum() / cells.size.sum()),
            skewness=float(sample_skewness(rows.sum(), squares.sum(), cubes.sum())),
            skewness_within_arms=float(np.average(of_arms, weights=rows)),
            has_negatives=bool(self.stats.origin[:, VALUE].min() < 0),
            has_replicates=bool(cells.df.any()),
            has_units=bool(design.unit),
            has_strata=bool(design.within or design.over),
            has_periods=bool(design.over),
            adjusted=bool(self.rules.covariates),
            independent=self.rules.independent,
            tail=(1 - self.rules.mass) / 2,
        )

    def _with_shared_error(self, arms: ArmEstimates) -> ArmEstimates:
        """Adjusting moves every arm to the covariates' overall mean, whose error they all keep."""
        explained, rows = self.cells.explained, self.sampling.rows
        widening = 1 + divide(explained, 1 - explained) * rows / rows.sum()
        return replace(arms, variance_factor=arms.variance_factor * widening)

    def _on_one_level(self, arms: ArmEstimates, controls: ArmEstimates) -> ArmEstimates:
        """Indirect standardisation, so that arms which ran in different strata can be compared.

        Each is multiplied by the control's overall mean, over its mean in that arm's strata. Means
        that can be negative are shifted instead.
        """
        overall = arms.mean[self.rules.control]
        if self.sampling.has_negatives:
            return replace(arms, mean=arms.mean + (overall - controls.mean))
        factor = np.where(overall * controls.mean > 0, divide(overall, controls.mean), 1)
        return self.variance.rescaled(arms, factor)
