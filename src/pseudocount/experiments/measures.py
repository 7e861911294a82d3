"""How the rows of a table or a log become an experiment's metrics."""

from collections import Counter
from collections.abc import Iterable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from datetime import timedelta
from functools import cached_property
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.endpoints import SKIP, Endpoint, with_settings
from pseudocount.experiments.filters import FilterReview, Where, matching
from pseudocount.experiments.metrics_file import TIME, Definition, MetricsFile
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source, Work
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.conversions import Trials
from pseudocount.metrics.events import Events
from pseudocount.metrics.grouped import Grouped
from pseudocount.metrics.guardrail import Guardrail
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.means import Means
from pseudocount.metrics.takes import taken
from pseudocount.numerics.arrays import Floats, Mask

T = TypeVar("T")


@dataclass(frozen=True)
class RowMeasure:
    """An endpoint, with the rows that count towards it and what each is worth."""

    endpoint: Endpoint
    reader: Endpoint | None
    """What reads a row's value. Without one, each row is worth 1."""
    where: Where = field(default_factory=dict)
    take: str | None = None
    """The metrics file's word, if it is from there."""

    @property
    def name(self) -> str:
        return self.endpoint.name

    @property
    def key(self) -> str:
        """What a message calls it."""
        return f"metrics.{self.name}" if self.take else repr(self.name)

    @cached_property
    def value_columns(self) -> list[str]:
        return list(dict.fromkeys(self.reader.metric.columns.values())) if self.reader else []

    def observations(self, batch: Batch, keep: Mask | None = None) -> Observations:
        """NaN outside `keep`. Those rows are not read, as a log's column may serve many events."""
        own = batch if keep is None else batch.filter(keep)
        rows = self.reader.observations(own) if self.reader else Observations(np.ones(len(own)))
        values, sizes = rows.values, rows.sizes
        if rows.weights is not None:
            values = values * rows.weights
            sizes = rows.weights if sizes is None else sizes * rows.weights
        if keep is None:
            return Observations(values, sizes)
        return Observations(_spread(values, keep), None if sizes is None else _spread(sizes, keep))


def _spread(values: Floats, keep: Mask) -> Floats:
    spread = np.full(len(keep), np.nan)
    spread[keep] = values
    return spread


def measures_of(definitions: Sequence[Definition], options: Mapping[str, Any]) -> list[RowMeasure]:
    """`options` are the keywords of `compare`, whose settings override the file's."""
    endpoints = [
        Endpoint(
            each.name,
            _metric(each, by_unit=bool(options["unit"])),
            each.role,
            each.lower_is_better,
            each.margin,
            each.min_lift,
            title=each.name,
        )
        for each in definitions
    ]
    measures = []
    for each, endpoint in zip(definitions, with_settings(endpoints, options), strict=True):
        reader = None
        if each.value:  # of numbers, or of yes and no
            reader = Endpoint(each.name, Guardrail(each.value), fill=endpoint.fill)
        # Only a blank value in a row of the file's own can be a sign of a faulty join.
        is_checked = endpoint.fill is None and (each.take == "sum" or not each.where)
        endpoint = replace(endpoint, fill=None if is_checked else SKIP)
        measures.append(RowMeasure(endpoint, reader, each.where, each.take))
    return measures


def _metric(definition: Definition, *, by_unit: bool) -> Estimand[Any]:
    """Its column is the metric's name, so that answers speak of that."""
    name, take, horizon = definition.name, definition.take, definition.horizon
    if take == TIME:
        return Lifetimes(name, name, horizon / timedelta(days=1) if horizon else None)
    if take == "any":
        return taken(Trials(name), take) if by_unit else Trials(name)
    if take == "count":
        return Events(name)
    if take in ("sum", "mean") and not by_unit:
        return Means(name)
    return taken(Means(name), take)


def wanted_by(measures: Iterable[RowMeasure]) -> dict[str, str]:
    """Each column that they read, with the key or the keyword that named it."""
    wanted: dict[str, str] = {}
    for each in measures:
        wanted |= {column: f"{each.key}.where.{column}" for column in each.where}
        for role, column in each.reader.metric.columns.items() if each.reader else ():
            wanted[column] = f"{each.key}.value" if each.take else role
    return wanted


@dataclass(frozen=True)
class Measured(Source):
    """Its `data` is another source, to whose rows it adds a column for each measure."""

    measures: Sequence[RowMeasure] = ()
    filtered: Counter[str] = field(default_factory=Counter)
    """Filled as it is read, with the rows that are blank in each column only for its filter."""

    def without_filtered(self, parts: Sequence[Grouped]) -> list[Grouped]:
        """Each measure's stats, in which a filtered row no longer counts as missing a cell."""
        return [
            replace(part, left_out=max(part.left_out - self.filtered[each.name], 0))
            for each, part in zip(self.measures, parts, strict=True)
        ]

    def total(self, count: Work[T], wanted: Wanted) -> T:
        measures, names = self.measures, {each.name for each in self.measures}
        required = {name: role for name, role in wanted.required.items() if name not in names}
        amounts = {column: False for each in measures for column in each.value_columns}
        wanted = replace(wanted, required=wanted_by(measures) | required, amounts=amounts)

        def count_measured(batches: Iterable[Batch]) -> _Reviewed:
            review = FilterReview({each.name: each.where for each in measures})
            filtered = Counter[str]()
            counted = count(_with_columns(batches, measures, review, filtered))
            return _Reviewed(counted, review, filtered)

        found = self.data.total(count_measured, wanted)
        found.review.warn()
        self.filtered.update(found.filtered)
        return found.counted  # type: ignore[no-any-return]


@dataclass(frozen=True)
class _Reviewed:
    """What a worker counted, and what it saw in the filters' columns."""

    counted: Any
    review: FilterReview
    filtered: Counter[str]

    def __add__(self, other: "_Reviewed") -> "_Reviewed":
        return _Reviewed(
            self.counted + other.counted, self.review + other.review, self.filtered + other.filtered
        )


def _with_columns(
    batches: Iterable[Batch],
    measures: Sequence[RowMeasure],
    review: FilterReview,
    filtered: Counter[str],
) -> Iterator[Batch]:
    for batch in batches:
        review.see(batch)
        columns = dict(batch.columns)
        for each in measures:
            keep = matching(each.where, batch)
            values = each.observations(batch, keep).values
            if each.take in ("any", "count", "sum"):
                values[~keep] = 0
            else:
                filtered[each.name] += int(np.sum(~keep))
            columns[each.name] = pa.array(values, from_pandas=True)
        yield replace(batch, columns=columns)


def check_names(measures: Iterable[RowMeasure], options: Mapping[str, Any]) -> None:
    """A metric's name stands for a column, so no other part may be played by one of that name."""
    for each in measures:
        for option in "by", "unit", "within", "over", "adjust":
            given = options[option]
            if each.name in (given if isinstance(given, list) else [given]):
                raise InputError(
                    f"{each.key} has the name of the column of `{option}=`. Rename it."
                )


def file_measures(file: MetricsFile, options: Mapping[str, Any]) -> list[RowMeasure]:
    measures = measures_of(file.definitions, options)
    check_names(measures, options)
    return measures


def is_given(value: object) -> bool:
    return not (value is None or value is False or (isinstance(value, list) and not value))
