"""From batches of rows to a metric's stats for each group."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import warn
from pseudocount.io.batch import Batch
from pseudocount.io.lookalikes import lookalikes, looks_missing
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.metrics.base import Metric
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, RunningSum
from pseudocount.metrics.registry import metric_for
from pseudocount.metrics.shares import CATEGORY
from pseudocount.metrics.sums import Sums
from pseudocount.models.moments import Moments

EVERYTHING = "all"
"""The name of the one group that there is without a `by` column."""
COVARIATE = "covariate"


@dataclass(frozen=True)
class Grouping:
    metric: Metric[Any]
    by: str | None = None
    prior_by: str | None = None
    """A column whose moments are kept too, as the stats `COVARIATE`."""

    @classmethod
    def of(cls, options: Mapping[str, Any], by: Any, prior_by: Any = None) -> "Grouping":
        return cls(metric_for(options), by, prior_by)

    @property
    def label_columns(self) -> dict[str, str | None]:
        """Where an answer's labels come from."""
        category = self.columns.get(CATEGORY)
        return {GROUP: self.by or category, CATEGORY: category}

    @property
    def columns(self) -> dict[str, str]:
        """The column that plays each part."""
        roles = {"by": self.by, **self.metric.columns, "prior_by": self.prior_by}
        return {role: name for role, name in roles.items() if name is not None}

    @property
    def wanted(self) -> Wanted:
        return Wanted(
            {name: role for role, name in self.columns.items()}, amounts=self.metric.amounts
        )

    def total(self, source: Source) -> Grouped:
        return source.total(self.add_up, self.wanted)

    def add_up(self, batches: Iterable[Batch]) -> Grouped:
        """The stats of all the rows that have every cell they need."""
        total = RunningSum(self._entries(cells.no_batch(self.wanted)))
        for batch in batches:
            total.add(self._entries(batch))
        return total.total()

    def reviewed(self, grouped: Grouped) -> Grouped:
        """Refuse stats of nothing, and warn of what is probably a slip."""
        if not len(grouped):
            raise cells.no_rows(grouped.left_out, self.wanted)
        second = self.columns.get("category") or self.columns.get("paired_by")
        for key, name in zip(grouped.keys.values(), [self.by, second], strict=False):
            review_labels(key, name)
        if (total := _grand_total(grouped)) is not None:
            warn(f"{total!r} is the sum of the other groups. If it is a row of totals, remove it.")
        return self.metric.reviewed(grouped)

    def _entries(self, batch: Batch) -> Grouped:
        groups = batch.labels(self.by) if self.by else pa.repeat(EVERYTHING, len(batch))
        keys, stats = {GROUP: groups, **self.metric.keys(batch)}, {METRIC: self.metric.stats(batch)}
        if self.prior_by:
            stats[COVARIATE] = Moments.each(cells.finite_numbers(batch, self.prior_by))
        keep = ~np.isnan(sum(array for each in stats.values() for array in vars(each).values()))
        for key in keys.values():
            keep &= np.asarray(key.is_valid())
        return Grouped(
            {name: key.filter(keep).cast(pa.large_string()) for name, key in keys.items()},
            {name: each[keep] for name, each in stats.items()},
            int(keep.sum()),
            int(np.sum(~keep)),
        )


def review_labels(labels: pa.Array, column: str | None) -> None:
    if remark := lookalikes(labels):
        warn(f"In column {column!r}, {remark}. They are counted apart.")
    if label := looks_missing(labels):
        warn(f"In column {column!r}, {label!r} is a group. If it is missing, empty its cells.")


def _grand_total(grouped: Grouped) -> str | None:
    """The first or last of many groups, if it holds just the sums of all the others."""
    stats = grouped.stats[METRIC]
    if len(grouped) > 3 and len(grouped.keys) == 1 and isinstance(stats, Sums):
        for at in (0, len(grouped) - 1):
            own = np.array([stats.hits[at], stats.size[at]])
            if own.all() and np.allclose(2 * own, [stats.hits.sum(), stats.size.sum()], 1e-9, 0):
                return str(grouped.keys[GROUP][at].as_py())
    return None
