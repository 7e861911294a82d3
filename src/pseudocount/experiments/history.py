"""One metric's rows, kept so that they can be tallied again: at each look, or by segment."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.arms import by_arm, only
from pseudocount.experiments.binning import Bins, co_moments
from pseudocount.experiments.caps import Cap
from pseudocount.experiments.design import PERIOD, SEGMENT, Design
from pseudocount.experiments.units import UnitRows, Units
from pseudocount.formats import shortened
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.co_moments import SIZE, VALUE, Observations
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, jointly_numbered, positions
from pseudocount.numerics.arrays import Floats, Indices, divide, floats

_ALONE = 1e-6
"""The weight of a stratum with one arm: next to none, but never leaving an arm with none at all."""


@dataclass(frozen=True)
class History:
    design: Design
    metric: Estimand[Any]
    cap: Cap | None
    units: Units
    rows: UnitRows
    periods: Sequence[str]
    bins: Bins

    @cached_property
    def settled(self) -> Estimand[Any]:
        return self._settled(self.rows)

    def _settled(self, rows: UnitRows) -> Estimand[Any]:
        if self.design.cluster and rows.user is not None:
            return self.metric.with_defaults(rows.observed, None, self.units.arm[rows.user])
        return self.metric.with_defaults(rows.observed, rows.user, self.units.arm)

    @property
    def has_repeats(self) -> bool:
        """Whether any user has several rows, which were taken as one observation."""
        rows = self.rows
        if self.design.cluster:
            return False
        return rows.user is not None and (rows.counts or [len(rows.user)])[0] > len(self.units.arm)

    def tallied(self) -> Grouped:
        if (least := self.metric.least_rows) > 1:
            self._require(least)
        return self._tallied(self.settled, self._weighted(self.rows), self.units.arm)

    def raw(self, arms: Sequence[str]) -> Floats | None:
        """Each arm's estimate from unweighted rows, if the tally is of weighted ones."""
        if not self._is_weighted:
            return None
        grouped = only(self._tallied(self.settled, self.rows, self.units.arm), arms)
        totals = grouped.stats[METRIC].totals()
        return by_arm(grouped, totals[:, VALUE], arms) / by_arm(grouped, totals[:, SIZE], arms)

    def taken_as(self, metric: Estimand[Any]) -> Grouped:
        """The same rows, as another metric would sum them."""
        return replace(self, metric=metric, cap=None).tallied()

    def by_segment(self) -> Grouped:
        """With each segment's own percentile or curve, rather than its part in the arm's."""
        segment = np.asarray(self.units.keys[SEGMENT].indices, np.intp)
        return self._tallied(self.settled, self.rows, jointly_numbered([self.units.arm, segment]))

    def curves(self, arms: Sequence[str], mass: float) -> pa.Table | None:
        """Each arm's, one under another, if the metric has any."""
        if not self.metric.HAS_CURVE:
            return None
        observed, user = self.rows.observed, self.rows.user
        arm = self.units.arm if user is None else self.units.arm[user]
        names, tables = self.units.keys[GROUP].dictionary.to_pylist(), []
        for name in arms:
            own = np.flatnonzero((arm == names.index(name)) & ~observed.missing())
            curve = pa.table(self.metric.curve(observed.take(own), mass))
            tables.append(curve.add_column(0, GROUP, pa.repeat(name, len(curve))))
        return pa.concat_tables(tables)

    @property
    def changes_later(self) -> bool:
        """Whether a user's observation depends on anything after their first period."""
        return self.metric.NEEDS_ROWS or self.spans_periods

    @property
    def spans_periods(self) -> bool:
        """Whether any user has rows after their first period."""
        return self.rows.period is not None and bool(np.any(self.rows.period != self._joined_in))

    def looks(self) -> Iterator[tuple[int, Grouped | None]]:
        """Each period's place, and the tally of what was known at its end, if there can be one."""
        for look, rows in self._censored() if self.rows.entered is not None else self._so_far():
            try:
                metric = self._settled(rows)
            except InputError:  # as when the horizon has not yet been reached
                yield look, None
            else:
                yield look, self._tallied(metric, self._weighted(rows), self.units.arm)

    def _censored(self) -> Iterator[tuple[int, UnitRows]]:
        rows, ends = self.rows, self.units.period_ends
        assert ends is not None
        durations, ended = rows.observed[:2]
        for look in range(self._joined_in.min(), len(self.periods)):
            followed = (ends[look] - rows.entered).clip(0)
            followed[self._joined_in > look] = np.nan
            so_far = Observations(np.minimum(durations, followed), ended * (durations <= followed))
            yield look, rows._replace(observed=so_far)

    def _so_far(self) -> Iterator[tuple[int, UnitRows]]:
        observed, user, arm = self.rows.observed, self.rows.user, self.units.arm
        period = self._joined_in if self.rows.period is None else self.rows.period
        sizes = np.bincount(period)
        looks = np.flatnonzero(sizes[: len(self.periods)]).tolist()
        if user is None:
            for look in looks:
                values = np.where(period <= look, observed.values, np.nan)
                yield look, UnitRows(None, observed._replace(values=values))
            return
        order, ends = np.argsort(period.astype(np.uint16), kind="stable"), sizes.cumsum()
        observed, user, sums = observed.take(order), user[order], None
        for look in looks:
            if self.metric.NEEDS_ROWS:
                yield look, UnitRows(user[: ends[look]], observed.between(0, ends[look]))
                continue
            start, end = ends[look] - sizes[look], ends[look]
            new = self._per_unit(self.metric, observed.between(start, end), user[start:end], arm)
            sums = new if sums is None else self._added(sums, new)
            yield look, UnitRows(None, sums)

    def _added(self, first: Observations, second: Observations) -> Observations:
        """Two observations of each user, as one."""
        pairs = zip(first, second, strict=True)
        both = Observations._make(
            None if a is None or b is None else np.append(a, b) for a, b in pairs
        )
        arm = self.units.arm
        return self._per_unit(self.metric, both, np.tile(np.arange(len(arm)), 2), arm)

    @cached_property
    def _joined_in(self) -> Indices:
        """For each row, the place of its user's first period."""
        key = self.units.keys[PERIOD]
        first: Indices = positions(key.dictionary, self.periods)[np.asarray(key.indices)]
        return first if self.rows.user is None else first[self.rows.user]

    @property
    def _is_weighted(self) -> bool:
        return self.metric.NEEDS_ROWS and len(self.design.keys) > 1

    @cached_property
    def _stratum(self) -> Indices:
        keys = (self.units.keys[name] for name in self.design.keys if name != GROUP)
        return jointly_numbered(np.asarray(key.indices, np.intp) for key in keys)

    def _weighted(self, rows: UnitRows) -> UnitRows:
        """So that the arms' percentiles or curves are of the same mix of strata.

        A stratum's weight is ``1 / Σ (1 / rows of an arm)``: for two arms, Mantel and Haenszel's.
        """
        if not self._is_weighted:
            return rows
        arms = int(self.units.arm.max()) + 1
        cell = self._stratum * arms + self.units.arm
        cell = cell if rows.user is None else cell[rows.user]
        sizes = np.bincount(cell, ~rows.observed.missing(), (self._stratum.max() + 1) * arms)
        shares = divide(1, sizes.reshape(-1, arms))
        weights = divide(shares, shares.sum(axis=1, keepdims=True))
        weights[np.count_nonzero(shares, axis=1) < 2] *= _ALONE
        return rows._replace(observed=rows.observed._replace(weights=weights.ravel()[cell]))

    def _tallied(self, metric: Estimand[Any], rows: UnitRows, group: Indices) -> Grouped:
        observed = self._per_unit(metric, rows.observed, rows.user, group)
        return co_moments(self.bins, observed, self.rows.covariates, self.cap)

    def _per_unit(
        self, metric: Estimand[Any], rows: Observations, user: Indices | None, group: Indices
    ) -> Observations:
        """A unit that was found has a total and a size, so that the estimate stays the rows'."""
        if not self.design.cluster or user is None or (metric.NEEDS_ROWS and not metric.HAS_CURVE):
            return metric.per_unit(rows, user, group)
        rows = metric.per_unit(rows, None, group[user])
        kept = np.flatnonzero(~rows.missing())
        rows, user = rows.take(kept), user[kept]
        totals, sizes = (floats(np.bincount(user, each, len(group))) for each in rows[:2])
        return Observations(np.where(np.bincount(user, None, len(group)), totals, np.nan), sizes)

    def _require(self, least: int) -> None:
        arm, user = self.units.arm.astype(np.uint8), self.rows.user
        present = (arm if user is None else arm[user])[~np.isnan(self.rows.observed.values)]
        for at in np.unique(arm):
            if 0 < (seen := np.count_nonzero(present == at)) < least:
                name = shortened(self.units.keys[GROUP].dictionary[at].as_py())
                raise InputError(
                    f"The {self.metric.subject} needs {least:,} rows in each arm, but {name!r} "
                    f"has {seen:,}. See `take=`."
                )
