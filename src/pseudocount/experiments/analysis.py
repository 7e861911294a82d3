"""One metric of an experiment: from its co-moments to its estimates and lifts."""

from dataclasses import replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.conditional import supported
from pseudocount.experiments.design import PERIOD, SEGMENT, Design
from pseudocount.experiments.lift_prior import USUAL, LiftLikelihood, NoisyLikelihood
from pseudocount.experiments.periods import Noise, PeriodLifts
from pseudocount.experiments.posteriors import Posteriors, balanced
from pseudocount.experiments.residuals import residuals_of
from pseudocount.experiments.standings import (
    Findings,
    LiftBounds,
    Rules,
    Standing,
    against_control,
    contest,
)
from pseudocount.experiments.strata import Strata
from pseudocount.formats import shortened
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.co_moments import ONE, SIZE, VALUE, CoMoments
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
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.variance.estimator import ArmEstimates, ArmEstimator
from pseudocount.metrics.variance.skewness import shared_skewness
from pseudocount.metrics.variance.stratified import Contrast
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats, Mask, divide

_CLEAR_OF_ZERO = 3.0
"""In standard errors. A mean that can be negative needs this for a lift in per cent."""
_TOO_PRECISE = 1e14
"""A mean that is known as well as a count this large has a log lift that is lost in rounding."""
_POOLING_ERROR = 1.5
"""The most that pooling may scale the variance of a difference by. It makes a t of 2 one of 2.4."""


def _can_pool(stats: Moments, control: int) -> bool:
    """Whether Student's variance of each difference from the control is near to Welch's."""
    with np.errstate(all="ignore"):
        own = stats.squares / (stats.count - 1) / stats.count
        pooled = stats.squares.sum() / (stats.count - 1).sum() / stats.count
        ratios = np.delete((own + own[control]) / (pooled + pooled[control]), control)
        return not np.any(np.abs(np.log(ratios)) > np.log(_POOLING_ERROR))


class Analysis:
    """The total, the trace and the segments all take their estimates from here."""

    noise_so_far: Noise | None = None
    """For running totals, what the earlier looks show of each `measured` variant."""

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
        if design.unit and not (keys or self.cells.df.any()):
            raise InputError(
                f"Each arm has one value of {design.unit!r}, so a difference between the arms "
                "cannot be told from one between those. It takes two or more."
            )
        self.rows = self.by_arm(self.cells.df + 1)
        self.estimator = self._estimator()
        totals = Grouped({GROUP: pa.array(rules.arms)}, {METRIC: self._raw})
        metric.validated(totals)
        self.priors, self._has_default_prior = metric.priors(totals, prior), prior is None

    @property
    def has_periods(self) -> bool:
        return PERIOD in self.grouped.keys

    @cached_property
    def by_period(self) -> Contrast:
        return self.strata.sums(positions(self.grouped.keys[PERIOD], self.rules.periods))

    @cached_property
    def estimates(self) -> tuple[ArmEstimates, ArmEstimates]:
        """Of each arm and of the control as that arm met it, for one look."""
        arms, controls = (each[0] for each in self.estimator.estimates(self.sums))
        if not self._allows_for_periods:
            return arms, controls
        factor = self.period_lifts.correlation_factor()
        factor = np.insert(factor, self.rules.control, factor.mean())
        return arms.widened(factor), controls.widened(factor)

    def findings(self) -> Findings:
        metric, rules = self.metric, self.rules
        comparable = self._on_one_level(*self.estimates)
        stats = self.estimator.stats(comparable)
        factors = metric.bayes_factors(stats, self.priors)
        own = self._posteriors([self._by_itself(comparable)])[0]
        best = contest(self._posteriors([comparable])[0].chosen, rules.lower_is_better)
        standing, no_lift = self._standing()
        lifts = standing.fields(rules, metric.RELATIVE) | {"bayes_factor_no_lift": no_lift}
        return Findings(
            metric.totals(self._raw),
            own,
            own.chosen.mean() if metric.RELATIVE else comparable.mean,
            best | rules.with_control(lifts),
            factors,
            dispersion=self.estimator.dispersion(self.sums),
            swayed=[str(arm) for arm in np.array(rules.arms)[rules.variants][standing.swayed]],
            can_pool=not isinstance(stats, Moments) or _can_pool(stats, rules.control),
        )

    def pairs(self, chosen: Mask) -> tuple[Posteriors, Posteriors, tuple[Floats, Floats]]:
        """The posteriors of some variants and of their controls; and the estimates of both."""
        arms, controls = (each[chosen] for each in self.estimates)
        arm, control = self._posteriors([arms, controls])
        if self.metric.RELATIVE:
            return arm, control, (arm.chosen.mean(), control.chosen.mean())
        return arm, control, (arms.mean, controls.mean)

    def evidence(self, chosen: Mask) -> tuple[NoisyLikelihood, Floats]:
        """The `likelihood` of some variants' lifts, under each kind of noise between periods."""
        estimates, noise = self.estimates, Noise.none(int(chosen.sum()))
        if self._allows_for_periods:
            estimates = self._within_periods[0][0], self._within_periods[1][0]
            among = chosen[self.rules.variants]
            noise = Noise._make(each[among] for each in self.period_lifts.noise())
        elif self.noise_so_far:
            noise = Noise._make(each[chosen[self.measured]] for each in self.noise_so_far)
        likelihood, unit = self.likelihood(estimates[0][chosen], estimates[1][chosen])
        return NoisyLikelihood(likelihood, *noise), unit

    @property
    def measured(self) -> Mask:
        """The variants that have enough rows for a lift."""
        arms, controls = map(self.estimator.usable, self.estimates)
        return np.asarray(self.rules.variants & arms & controls)

    def likelihood(self, arm: ArmEstimates, control: ArmEstimates) -> tuple[LiftLikelihood, Floats]:
        """Of each log lift, with a unit of NaN; or else of the difference, in units of the SD."""
        estimator = self.estimator
        arm_weight = control.variance_factor / (arm.variance_factor + control.variance_factor)
        level = control.mean + arm_weight * (arm.mean - control.mean)
        with np.errstate(all="ignore"):
            sizes = [estimator.poisson_exposure(each, level) for each in (arm, control)]
            counts = arm.mean.clip(0) * sizes[0], control.mean.clip(0) * sizes[1]
            of_lift = LiftLikelihood(*counts, np.log(sizes[0] / sizes[1]))
            relative = np.isfinite(of_lift.offset)
            if not estimator.is_counted:
                relative &= np.minimum(*counts) < _TOO_PRECISE
            if estimator.floor < 0:
                relative &= np.minimum(*counts) > _CLEAR_OF_ZERO**2
            if relative.all():
                return of_lift, np.full(len(level), np.nan)
            sd = np.sqrt(control.variance_factor * control.rows)
            variance = sum(estimator.far_variance(each, each.mean) for each in (arm, control))
            of_difference = LiftLikelihood.normal((arm.mean - control.mean) / sd, variance / sd**2)
        pairs = zip(vars(of_lift).values(), vars(of_difference).values(), strict=True)
        likelihood = LiftLikelihood(*(np.where(relative, *pair) for pair in pairs))
        return likelihood, np.where(relative, np.nan, sd)

    def by_arm(self, values: Floats) -> Floats:
        return np.asarray(np.bincount(self.arm, values, len(self.rules.arms)), np.float64)

    def _standing(self) -> tuple[Standing, Floats]:
        """With the one interval that decides; and the Bayes factors for no lift."""
        rules, family, variants = self.rules, self.metric.FAMILY, self.rules.variants
        arm, control, means = self.pairs(variants)
        standing, known = against_control(arm, control, means, rules), self.measured[variants]
        likelihood, unit = self.evidence(self.measured)
        no_lift = np.full(len(known), np.nan)
        no_lift[known] = np.exp(
            likelihood.log_factor_none(rules.lift_prior or USUAL).clip(-745, 700)
        )
        if rules.lift_prior:
            if not (known.all() and np.isnan(unit).all()):
                raise InputError(
                    "`lift_prior=` is for a lift in per cent, but the mean of "
                    f"{self.metric.subject!r} is not clearly above 0 in every arm."
                )
            standing = standing.shrunk(likelihood.posterior(rules.lift_prior), rules)
        if self.design.over:
            ends = np.array([[-np.inf], [np.inf]]).repeat(len(known), axis=1)
            ends[:, known] = likelihood.confidence_sequence(rules.lift_prior or USUAL, rules.risk)
            units = np.ones(len(known))
            units[known] = unit
            return replace(standing, bounds=LiftBounds.safe(ends, units, means[1])), no_lift
        is_given = rules.lift_prior or self.priors["chosen"].fields["method"] == GIVEN
        if isinstance(family, ConjugateFamily) and not is_given:
            own, base = (self.estimator.stats(each[variants]) for each in self.estimates)
            standing = supported(standing, family, own, base, rules)
        return standing, no_lift

    def _posteriors(self, sides: list[ArmEstimates]) -> list[Posteriors]:
        """Of all the arms together; or of the variants, each beside its own control."""
        family, prior = self.metric.FAMILY, self.priors["chosen"]
        if not isinstance(family, ConjugateFamily):
            return [Posteriors(self.estimator.posterior_of_values(each)) for each in sides]
        counts = list(map(self.estimator.stats, sides))
        if not self._has_default_prior:
            return [Posteriors(family.posterior(each, prior)) for each in counts]
        if len(sides) == 1:
            return [balanced(family, counts[0], prior)]
        both = Sums(np.array([each.hits for each in counts]), np.array([x.size for x in counts]))
        found = balanced(family, both, prior)
        return [found[0], found[1]]

    @property
    def _allows_for_periods(self) -> bool:
        return self.has_periods and not self.rules.independent

    @cached_property
    def _within_periods(self) -> tuple[ArmEstimates, ArmEstimates]:
        """With sampling error alone, unless only the periods can show the noise of values."""
        estimator = replace(self.estimator, between_strata=not self.estimator.is_counted)
        return estimator.estimates(self.sums)

    @cached_property
    def period_lifts(self) -> PeriodLifts:
        return PeriodLifts.of(
            self.estimator, self.by_period, self.sums, self._within_periods, self.rules.variants
        )

    def _raw_stats(self) -> Any:
        totals = self.stats.totals()
        total, size = self.by_arm(totals[:, VALUE]), self.by_arm(totals[:, SIZE])
        if not size.all():
            lacking = "trials or exposure" if self.metric.RELATIVE else repr(self.metric.subject)
            arm = shortened(self.rules.arms[int(size.argmin())])
            raise InputError(f"Arm {arm!r} has no {lacking} to compare.")
        return self.metric.of_totals(total, size, self.by_arm(self.stats.weight()))

    def _estimator(self) -> ArmEstimator:
        cells, metric, rules = self.cells, self.metric, self.rules
        skewness, most = 0.0, np.inf
        if metric.SHOWS_SKEWNESS and not rules.independent:
            skewness = shared_skewness(self.rows, *map(self.by_arm, (cells.squares, cells.cubes)))
        if np.isfinite(metric.FAMILY.HIGHEST):
            most = float(self.stats.raw()[:, ONE, SIZE, SIZE].sum() / cells.size.sum())
        estimator = ArmEstimator(
            metric.FAMILY,
            rules.control,
            tail=rules.risk / 2,
            level=float(cells.total.sum() / cells.size.sum()),
            floor=min(float(self.stats.origin[:, VALUE].min()), 0),
            skewness=skewness,
            row_sd=float(np.sqrt(cells.squares.sum() * self.rows.sum()) / cells.size.sum()),
            explained=cells.explained,
            most_dispersion=most,
            between_strata=self._allows_for_periods or not metric.RELATIVE,
            has_units=bool(self.design.unit),
        )
        if rules.independent and not rules.covariates:
            return replace(estimator, least_dispersion=1, most_dispersion=1)
        return estimator

    def _by_itself(self, arms: ArmEstimates) -> ArmEstimates:
        """For an arm's own interval, which has errors that cancel between arms.

        Adjusting moves every arm to the covariates' overall mean. And a variance that the arms
        share rises with the mean of each, by its share of the rows.
        """
        explained, share = self.cells.explained, self.rows / self.rows.sum()
        arms = replace(arms, own_share=arms.own_share + (1 - arms.own_share) * share)
        return arms.widened(1 + divide(explained, 1 - explained) * share)

    def _on_one_level(self, arms: ArmEstimates, controls: ArmEstimates) -> ArmEstimates:
        """Indirect standardisation, so that arms which ran in different strata can be compared.

        Each is multiplied by the control's overall mean, over its mean in that arm's strata.
        """
        floor = self.estimator.floor
        overall, beside = arms.mean[self.rules.control] - floor, controls.mean - floor
        factor = np.where(overall * beside > 0, divide(overall, beside), 1)
        return self.estimator.rescaled(arms, factor)
