"""From batches of rows to a metric's stats for each group."""

from collections.abc import Iterable
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import warn
from pseudocount.io.batch import Batch
from pseudocount.io.lookalikes import lookalikes, looks_missing
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import Fill, filled
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.clusters.groups import UNIT, over_units
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped, joined, summed
from pseudocount.metrics.means import Means
from pseudocount.metrics.shares import CATEGORY, Shares
from pseudocount.metrics.sums import Sums
from pseudocount.metrics.survey import Survey
from pseudocount.models.moments import Moments

EVERYTHING = "all"
"""The name of the one group that there is without a `by` column."""
COVARIATE, WITHIN, AHEAD = "covariate", "within", "ahead"
BETWEEN = "\x1f"
"""Joins the labels of several `by` columns."""


@dataclass(frozen=True)
class Grouping:
    metric: Estimand[Any]
    keys: tuple[str, ...] = ()
    prior_by: str | None = None
    """A column whose moments are kept too, as the stats `COVARIATE`."""
    for_ranking: bool = False
    """Whether the metric's `further_stats` are kept."""
    role: str = "by"
    """The option that names the `keys`."""
    within: str | None = None
    """A column of the groups' categories, which is the further key `WITHIN`."""
    ahead: str | None = None
    """A column of future trials or exposure, whose sums are the stats `AHEAD`."""
    fill: Fill | None = None
    unit: Unit | None = None
    """Rows that share one are not independent. Estimates are still those of the rows."""
    is_unit_found: bool = False
    adjust: tuple[str, ...] = ()
    """Columns that describe the cases, which are read with the rest and not summed."""

    @property
    def by(self) -> str | None:
        return " / ".join(self.keys) or None

    @property
    def category(self) -> str | None:
        """The column of categories, if the metric is their shares."""
        return self.metric.category if isinstance(self.metric, Shares) else None

    @property
    def key_fields(self) -> dict[str, str]:
        """With several, each `by` column has a field of its own."""
        return {f"by_{name}": name for name in self.keys if len(self.keys) > 1}

    @property
    def label_columns(self) -> dict[str, str | None]:
        """Where an answer's labels come from."""
        return {
            GROUP: None if self.key_fields else self.by or self.category,
            CATEGORY: self.category,
            WITHIN: self.within,
        } | self.key_fields

    @property
    def columns(self) -> dict[str, str]:
        """The column that plays each part."""
        roles = {"by": self.by, **self.metric.columns, "prior_by": self.prior_by}
        roles |= {WITHIN: self.within}
        return {role: name for role, name in roles.items() if name is not None}

    @property
    def wanted(self) -> Wanted:
        named = {name: role for role, name in self.columns.items() if role != "by"}
        found = self.unit.columns if self.unit else []
        return Wanted(
            dict.fromkeys(self.keys, self.role)
            | dict.fromkeys([] if self.is_unit_found else found, UNIT)
            | ({self.ahead: AHEAD} if self.ahead else {})
            | dict.fromkeys(self.adjust, "adjust")
            | named,
            amounts=self.metric.amounts,
            crossed=self.keys if self.role == "by" else (),
        ).browsing(found if self.is_unit_found else [])

    def total(self, source: Source) -> Grouped:
        """With the labels of several `by` columns joined, as the one key `GROUP`."""
        survey = Survey.of([(self.metric, self.fill)], filter(None, [self.prior_by]))
        grouped = survey.total(source, self.add_up, self.wanted)
        if self.unit and not self.category:  # whose units each span several cells
            grouped = over_units(grouped)
        return self._as_one_key(grouped).combined() if self.key_fields else grouped

    def entries(self, source: Source) -> Grouped:
        """As `total`, but with an entry for each row."""
        survey = Survey.of([(self.metric, self.fill)])
        batches = source.batches(self.wanted)
        return self._as_one_key(survey.read(lambda b: joined(list(map(self._entries, b))), batches))

    def _as_one_key(self, grouped: Grouped) -> Grouped:
        if not self.key_fields:
            return grouped
        keys = dict(grouped.keys)
        parts = [arrow.replace_substring(keys.pop(key), BETWEEN, " ") for key in self.key_fields]
        labels = arrow.binary_join_element_wise(*parts, pa.scalar(BETWEEN, pa.large_string()))
        return replace(grouped, keys={GROUP: labels, **keys})

    def add_up(self, batches: Iterable[Batch]) -> Grouped:
        """The stats of all the rows that have every cell they need."""
        return summed(self._entries(cells.no_batch(self.wanted)), map(self._entries, batches))

    def validated(self, grouped: Grouped) -> Grouped:
        """Refuse stats of nothing, and warn of what is probably a slip."""
        if not len(grouped):
            raise cells.no_rows(grouped.left_out, self.wanted)
        pairs = self.metric.paired_by if isinstance(self.metric, Means) else None
        second = self.category or pairs or self.within
        for key, name in zip(grouped.keys.values(), [self.by, second], strict=False):
            review_labels(key, name)
        return self.metric.validated(grouped)

    def _entries(self, batch: Batch) -> Grouped:
        batch = filled(batch, self.metric, self.fill)
        if self.key_fields:
            keys = {key: batch.labels(name) for key, name in self.key_fields.items()}
        else:
            keys = {GROUP: batch.labels(self.by) if self.by else pa.repeat(EVERYTHING, len(batch))}
        keys |= self.metric.keys(batch) | (
            {WITHIN: batch.labels(self.within)} if self.within else {}
        )
        if self.unit:
            keys[UNIT] = self.unit.labels(batch)
        stats = {METRIC: self.metric.stats(batch)}
        if self.for_ranking:
            stats |= self.metric.further_stats(stats[METRIC])
        if self.prior_by:
            stats[COVARIATE] = Moments.each(cells.finite_numbers(batch, self.prior_by))
        if self.ahead:
            sizes = np.nan_to_num(cells.amounts(batch, self.ahead, counts=True))
            stats[AHEAD] = Sums(0 * sizes, sizes)
        return Grouped.of(keys, stats)


def review_labels(labels: pa.Array, column: str | None) -> None:
    if remark := lookalikes(labels):
        warn(f"In column {column!r}, {remark}. They are counted apart.")
    if label := looks_missing(labels):
        warn(f"In column {column!r}, {label!r} is a group. If it is missing, empty its cells.")
