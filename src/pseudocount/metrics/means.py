"""Means of measurements, whose noise is learned or is known."""

from dataclasses import dataclass, replace
from typing import Any, ClassVar

import numpy as np
import pyarrow as pa

from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.errors import InputError
from pseudocount.formats import parameter
from pseudocount.io.batch import Batch
from pseudocount.metrics import cells, jzs
from pseudocount.metrics.base import Estimand, count_column
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.extremes import EXTREMES, Extremes
from pseudocount.metrics.families import GAUSSIAN
from pseudocount.metrics.grouped import METRIC, Grouped
from pseudocount.metrics.priors import GIVEN, Prior, PriorChoice, given_numbers, positive
from pseudocount.metrics.variance.dispersion import LEAST
from pseudocount.models.moments import Moments
from pseudocount.models.normal_mean import NormalMeanModel
from pseudocount.models.stats import Stats
from pseudocount.numerics.arrays import Floats

PAIR = "pair"

_WIDTHS = {"weaker": 2.0, "chosen": 1.0, "stronger": 0.5}


class Measurements(Estimand[Moments]):
    """Each mean has its own arm's spread, as in Welch's test. The Bayes factor pools them."""

    KIND, TOTALS, NOUN = "measurements", ("count",), "mean"
    AMOUNTS: ClassVar = {"value": False, "per": False, "count": True}
    SETTINGS: ClassVar[tuple[str, ...]] = ("noise_sd",)
    RELATIVE = False
    STATS, FAMILY = Moments, GAUSSIAN

    HAS_SINGLE_VALUES: ClassVar[bool] = True

    noise_sd: float | None = None

    @property
    def known_noise(self) -> float | None:
        """The SD of one value, if it need not be measured."""
        return self.noise_sd

    def described(self, unit: str | None = None) -> str:
        return "the mean" if self.subject.casefold() == "mean" else f"the mean of {self.subject}"

    def stats(self, batch: Batch) -> Moments:
        rows, none = self.observations(batch), np.zeros(len(batch))
        count = none + 1 if rows.weights is None else rows.weights
        return Moments(
            count, rows.values, none, none if rows.squares is None else rows.squares, none
        )

    def of_totals(self, total: Floats, size: Floats, rows: Floats) -> Moments:
        return replace(Moments.each(total / size), count=rows)

    def chance_alone(self, mean: float, sizes: Floats, prior: Prior) -> Normal:
        return Normal(mean, prior.fields["noise_sd"] / np.sqrt(sizes))

    def totals(self, stats: Moments) -> dict[str, Any]:
        return {"count": count_column(stats.count), "raw": stats.mean}

    def priors(self, grouped: Grouped, choice: PriorChoice) -> dict[str, Prior]:
        if self.noise_sd is None:
            return _cauchy_priors(choice)
        return _normal_priors(grouped.stats[METRIC], self.noise_sd, choice)

    def posterior(self, stats: Moments, prior: Prior) -> Normal | StudentT:
        if self.noise_sd is not None:
            return _known_noise(stats, prior).posterior
        own = stats.squares > (1e-15 * stats.mean) ** 2 * stats.count
        df = np.where(own, stats.count - 1, np.sum(stats.count - 1))
        variance = np.where(own, stats.squares, stats.squares.sum()) / df
        return StudentT(df, stats.mean, np.sqrt(variance / stats.count))

    def log_bayes_factor_same(self, stats: Moments, prior: Prior) -> float:
        if self.noise_sd is not None:
            return _known_noise(stats, prior).log_bayes_factor_pooled()
        within, df = stats.squares.sum(), stats.count.sum() - len(stats.count)
        advice = f"Leave out {self.subject!r}, or give more values, or the noise with `noise_sd=`."
        require_noise(within, df, stats.mean, advice)
        means = stats.mean_above(stats.origin[0])
        return jzs.log_bayes_factor_same(stats.count, means, within, df, prior.fields["scale"])


@dataclass(frozen=True)
class Means(Measurements):
    """Rows of one value each. With `per`, the ratio of two columns' sums."""

    CAN_BE_CAPPED = True

    value: str
    paired_by: str | None = None
    noise_sd: float | None = None
    per: str | None = None
    count: str | None = None

    def __post_init__(self) -> None:
        if self.noise_sd is not None:
            if self.paired_by:
                raise InputError("`noise_sd=` goes with `value=`, and without `paired_by=`.")
            positive("`noise_sd=`", self.noise_sd, least=1e-100, most=1e100)
        if self.per and (self.paired_by or self.noise_sd):
            raise InputError("`per=` goes without `paired_by=` and `noise_sd=`.")

    @property
    def subject(self) -> str:
        return f"{self.value} per {self.per}" if self.per else self.value

    def described(self, unit: str | None = None) -> str:
        if self.per:
            return f"the ratio of {self.value} to {self.per}"
        if unit:
            return f"{self.value}, summed per {unit},"
        return super().described() if self.count else f"the mean of {self.value} per row"

    @property
    def own_model(self) -> str | None:
        return next((role for role in ("paired_by", "noise_sd") if role in self.given), None)

    @property
    def is_ratio(self) -> bool:
        return self.per is not None

    @property
    def other_take(self) -> str | None:
        return None if self.per else "mean"

    def further_stats(self, stats: Moments) -> dict[str, Stats]:
        return {EXTREMES: Extremes(stats.origin, stats.origin)}

    def keys(self, batch: Batch) -> dict[str, pa.Array]:
        return {PAIR: batch.labels(self.paired_by)} if self.paired_by else {}

    def observations(self, batch: Batch) -> Observations:
        return Observations(
            cells.finite_numbers(batch, self.value),
            cells.amounts(batch, self.per) if self.per else None,
            cells.whole_counts(batch, self.count) if self.count else None,
        )


@dataclass(frozen=True)
class Summaries(Measurements):
    """Rows that each give the mean and standard deviation of `count` values."""

    IS_SUMMARY, SHOWS_SKEWNESS = True, False

    mean: str
    sd: str
    count: str

    def observations(self, batch: Batch) -> Observations:
        count, sd = cells.whole_counts(batch, self.count), cells.amounts(batch, self.sd)
        squares = np.where(count <= 1, 0, (count - 1) * sd**2)  # one value has no SD to give
        return Observations(cells.finite_numbers(batch, self.mean), None, count, squares)


def require_noise(within: float, df: float, values: Floats, advice: str) -> None:
    if df < LEAST - 1 or within <= df * (1e-15 * np.abs(values).max()) ** 2:
        raise InputError(f"The values are too few or too alike to measure their noise. {advice}")


def _known_noise(stats: Moments, prior: Prior) -> NormalMeanModel:
    given = prior.fields
    return NormalMeanModel(Normal(given["mean"], given["sd"]), given["noise_sd"]).update(
        values=stats.mean, weights=stats.count, by=np.arange(len(stats.count))
    )


def _cauchy_priors(choice: PriorChoice) -> dict[str, Prior]:
    scale, method = jzs.DEFAULT_SCALE, "jzs"
    if choice is not None:
        (scale,) = given_numbers(choice, "cauchy", [1], "the Cauchy scale of the effect")
        positive("`prior=`", scale)
        method = GIVEN
    return {
        name: Prior(
            f"Cauchy(scale {parameter(scale * width)})",
            {"family": "cauchy", "method": method, "scale": float(scale * width)},
            "on the standardised effect, for the Bayes factor (JZS); flat for the estimates",
        )
        for name, width in _WIDTHS.items()
    }


def _normal_priors(stats: Moments, noise_sd: float, choice: PriorChoice) -> dict[str, Prior]:
    if choice is None:
        centre = float(np.average(stats.mean, weights=stats.count))
        sd = max(noise_sd, float(np.ptp(stats.mean)))
        method, remark = "pooled", "centred on the data and at least as wide as the noise"
    else:
        centre, sd = given_numbers(choice, "normal", [2], "MEAN,SD")
        positive("The SD of `prior=`", sd, least=1e-100, most=1e100)
        method, remark = GIVEN, ""
    fields = {"family": "normal", "method": method, "mean": centre}
    return {
        name: Prior(
            f"Normal(mean {parameter(centre)}, sd {parameter(sd * width)})",
            fields | {"sd": sd * width, "noise_sd": noise_sd},
            remark,
        )
        for name, width in _WIDTHS.items()
    }
