"""A `Metric` as a test uses it: with its name, its settings parsed, and a way to read its rows."""

from dataclasses import dataclass
from datetime import timedelta
from typing import Any, NamedTuple, Self

import numpy as np

from pseudocount.errors import InputError
from pseudocount.experiments.caps import Cap, Capped
from pseudocount.experiments.filters import Among
from pseudocount.io.batch import Batch
from pseudocount.io.sql import Condition
from pseudocount.metrics import cells
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import Fill, fill_for, filled
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.metric import (
    GUARDRAIL,
    Metric,
    covariates_of,
    estimand,
)
from pseudocount.metrics.percentages import number_of, share_of
from pseudocount.metrics.takes import TIME
from pseudocount.metrics.windows import Window, as_length, length_of
from pseudocount.numerics.arrays import Floats, Mask, divide


@dataclass(frozen=True)
class Setting:
    """What a metric's meaning depends on, besides its own fields."""

    by_unit: bool = False
    has_log: bool = False
    window: Window | None = None
    """For a metric that has none of its own."""
    date_format: str | None = None


class MetricRows(NamedTuple):
    """A batch's rows, as one metric reads them."""

    observed: Observations
    matching: Mask | None
    """The rows that pass its filter, if it has one."""

    def between(self, start: int, end: int) -> "MetricRows":
        matching = None if self.matching is None else self.matching[start:end]
        return MetricRows(self.observed.between(start, end), matching)


@dataclass(frozen=True)
class Endpoint:
    """Goals decide, a guardrail can stand in their way, and a secondary metric only informs."""

    name: str
    metric: Estimand[Any]
    role: str
    lower_is_better: bool | None
    """None for a guardrail whose direction was not given."""
    margin: float | None
    """The harm that a guardrail must rule out, as a share of the control's mean."""
    min_lift: float | None
    fill: Fill | None
    cap: Cap | None
    where: Among | Condition | None
    is_total: bool
    """Whether a user with no matching row has 0, and not an unknown value."""
    is_timed: bool
    """Whether it is the time to a user's first event in a log."""
    window: Window
    after: str | None
    adjust: tuple[str, ...]
    """The columns that are its covariates."""
    earlier: tuple[timedelta, ...]
    """The lengths of time before assignment over which it is its own covariate."""
    place: str | None
    """Where the user defined it, such as ``metrics.revenue``. None for one made of keywords."""
    capped: Capped | None = None
    """A cap that is known already, and is applied to each row as it is read."""

    @classmethod
    def of(cls, name: str, metric: Metric, setting: Setting, *, is_named: bool = False) -> Self:
        kind = estimand(metric, name, by_unit=setting.by_unit)
        place = f"metrics.{name}" if is_named else None
        covariates = covariates_of(metric)
        earlier = [each for each in covariates if setting.has_log and as_length(each) is not None]
        is_summed = setting.by_unit and not (metric.take or kind.is_ratio or kind.NEEDS_ROWS)
        endpoint = cls(
            name=name,
            metric=kind,
            role=metric.role,
            lower_is_better=metric.better == "lower"
            if metric.better or metric.role != GUARDRAIL
            else None,
            margin=None if metric.margin is None else share_of("margin", metric.margin),
            min_lift=None if metric.min_lift is None else share_of("min_lift", metric.min_lift),
            fill=fill_for(kind, metric.fill) if kind.columns else None,
            cap=None if metric.cap is None else Cap(*number_of("cap", metric.cap), kind.is_ratio),
            where=_filter(metric, f"{place}.where", setting.date_format),
            is_total=is_summed or metric.take in ("any", "count", "sum"),
            is_timed=metric.take == TIME,
            window=Window.of(metric.window) if metric.window else setting.window or Window(),
            after=metric.after,
            adjust=tuple(str(each) for each in covariates if each not in earlier),
            earlier=tuple(length_of("adjust", each) for each in earlier),
            place=place,
        )
        endpoint._check(metric, setting)
        return endpoint

    def _check(self, metric: Metric, setting: Setting) -> None:
        if self.cap and not self.metric.CAN_BE_CAPPED:
            raise InputError(
                f"{self.key('cap')} limits totals of `value=` or `events=`, and "
                f"{self.metric.described().rstrip(',')} is none."
            )
        if setting.has_log:
            if metric.duration:
                raise InputError("With `log=`, the time to an event is `take=time`.")
            return
        of_logs = {"window": metric.window, "after": metric.after, "take": self.is_timed}
        if option := next((option for option, given in of_logs.items() if given), None):
            advice = " For a column of durations, see `duration=`." if self.is_timed else ""
            raise InputError(f"{self.key(option)} needs the times of events, from `log=`.{advice}")

    def key(self, option: str) -> str:
        """What a message calls one of its settings."""
        return f"{self.place}.{option}" if self.place else f"`{option}=`"

    @property
    def value_columns(self) -> dict[str, str]:
        """The column that plays each part in a row's value."""
        return {} if self.is_timed else self.metric.columns

    @property
    def required(self) -> dict[str, str]:
        """The columns of its values and its filter, as `Wanted.required` has them."""
        own = {name: self.key(role) for role, name in self.value_columns.items()}
        if self.role == GUARDRAIL and not self.place:
            own[self.column] = "guardrail"
        return (self.where.required if self.where else {}) | own

    @property
    def column(self) -> str:
        return next(iter(self.value_columns.values()), self.name)

    @property
    def subject(self) -> str:
        """What answers call it."""
        return self.metric.subject if self.name == self.column and not self.place else self.name

    @property
    def is_adjusted(self) -> bool:
        return bool(self.adjust or self.earlier)

    def values(self, batch: Batch) -> Observations:
        """Of rows that pass the filter."""
        rows = self.metric.observations(filled(batch, self.metric, self.fill))
        if not self.capped:
            return rows
        values = np.minimum(rows.values, self.capped.limit)
        sizes = None if rows.sizes is None else rows.sizes * divide(values, rows.values, 1)
        return rows._replace(values=values, sizes=sizes)

    def read(self, batch: Batch, matching: Mask | None = None) -> MetricRows:
        """The cells of rows outside the filter are not read, as a column may serve many events.

        `matching` is the rows that pass it, if they are known already.
        """
        if self.where is None:
            return MetricRows(self.values(batch), None)
        keep = self.where.holds(batch) if matching is None else matching

        def spread(kept: Floats | None, outside: Floats | float) -> Floats | None:
            if kept is None:
                return None
            whole = np.full(len(keep), outside)
            whole[keep] = kept
            return whole

        rows, count = self.values(batch.filter(keep)), self.value_columns.get("count")
        observed = Observations._make(
            [
                spread(rows.values, 0.0 if self.is_total else np.nan),
                spread(rows.sizes, 0.0),
                spread(rows.weights, cells.whole_counts(batch, count) if count else 1.0),
                spread(rows.squares, 0.0),
            ]
        )
        return MetricRows(observed, keep)


def _filter(metric: Metric, place: str, date_format: str | None) -> Among | Condition | None:
    if isinstance(metric.where, str):
        return Condition(metric.where, place, date_format)
    return Among.of(metric.where, place) if metric.where else None
