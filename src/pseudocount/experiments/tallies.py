"""From rows to each metric's co-moments, by arm, segment and period. They stream and add."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError
from pseudocount.experiments import units
from pseudocount.experiments.caps import BAND
from pseudocount.experiments.design import PERIOD, Design
from pseudocount.io.batch import Batch
from pseudocount.io.source import Source
from pseudocount.metrics import cells
from pseudocount.metrics.co_moments import CoMoments, Observations
from pseudocount.metrics.grouped import (
    GROUP,
    METRIC,
    Grouped,
    RunningSum,
    jointly_numbered,
    numbered,
)
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import Floats, Indices

MOST_ARMS, MOST_PERIODS = 100, 1000
MOST_NUMBERS = 50_000_000
"""The limit on the co-moments of one metric."""


@dataclass(frozen=True)
class Tallies:
    """Stats that add side by side: one `Grouped` for each metric, and last the rows of each arm."""

    parts: Sequence[Grouped]

    def __add__(self, other: Self) -> "Tallies":
        return Tallies([a + b for a, b in zip(self.parts, other.parts, strict=True)])


def tally(design: Design, source: Source) -> Tallies:
    if not design.unit:
        return source.total(lambda batches: _add_up(design, batches), design.wanted)
    users = source.total(lambda batches: units.add_up(design, batches), design.wanted)
    keys, observed, covariates, counts = units.as_rows(design, users)
    *parts, assigned = _of_rows(design, keys, observed, covariates)
    pairs = zip(parts, counts, strict=True)
    return Tallies([*(replace(p, rows=rows, left_out=out) for p, (rows, out) in pairs), assigned])


def _add_up(design: Design, batches: Iterable[Batch]) -> Tallies:
    # Cells are read in turn, since a decimal mark found early holds for the rest.
    parsed = (_parsed(design, batch) for batch in batches)
    parts = in_threads(lambda rows: _of_rows(design, *rows), parsed)
    first = next(parts, None) or _of_rows(design, *_parsed(design, cells.no_batch(design.wanted)))
    totals = [RunningSum(part, 2**13) for part in first]
    for each in parts:
        for total, part in zip(totals, each, strict=True):
            total.add(part)
    return Tallies([total.total() for total in totals])


def _parsed(
    design: Design, batch: Batch
) -> tuple[dict[str, pa.DictionaryArray], list[Observations], list[Floats]]:
    return (
        {key: batch.codes(name) for key, name in design.keys.items()},
        [metric.observations(batch) for metric in design.metrics],
        [cells.numbers_or_outcomes(batch, name) for name in design.adjust],
    )


def _of_rows(
    design: Design,
    keys: Mapping[str, pa.DictionaryArray],
    observed: Sequence[Observations],
    covariates: Sequence[Floats],
) -> list[Grouped]:
    for key, most in (GROUP, MOST_ARMS), (PERIOD, MOST_PERIODS):
        if key in keys and len(keys[key].dictionary) > most:
            check_size(design, key, len(keys[key].dictionary.drop_null().unique()))
    cell = jointly_numbered(np.asarray(k.indices.fill_null(0), np.intp) for k in keys.values())
    order = _sorted(cell)
    for labels in keys.values():
        if labels.null_count or labels.dictionary.null_count:
            order = order[np.asarray(labels.dictionary_decode().is_valid())[order]]
    starts = _starts(cell, order)
    # A missing covariate is 0, and whether it is missing is a covariate too.
    covariates = [z for x in covariates for z in (np.nan_to_num(x), np.isnan(x).astype(np.float64))]
    parts = []
    for metric, rows in zip(design.metrics, observed, strict=True):
        own, kept, begins, labelled = cell, order, starts, dict[str, Any](keys)
        if (missing := rows.missing()).any():
            kept = kept[~missing[kept]]
        left_out, count = len(cell) - len(kept), len(kept)
        if rows.weights is not None:
            kept = kept[rows.weights[kept] > 0]
        if design.cap and design.is_capped(metric):
            labelled[BAND] = pa.array(design.cap.bands(rows.values))
            own = jointly_numbered([cell, numbered(labelled[BAND])])
            kept = kept[_sorted(own[kept])]
        if kept is not order:
            begins = _starts(own, kept)
        if len(begins) * (3 + len(covariates)) ** 3 > MOST_NUMBERS:
            raise InputError(f"{len(begins):,} cells are too many. Is `within=` an identifier?")
        stats = CoMoments.of(rows.take(kept), [x.take(kept) for x in covariates], begins)
        parts.append(_grouped(labelled, kept[begins], stats, count, left_out))
    weights = observed[0].weights
    sizes = np.diff(starts, append=len(order)).astype(np.float64)
    seen = sizes if weights is None else np.add.reduceat(np.nan_to_num(weights)[order], starts)
    return [
        *parts,
        _grouped({GROUP: keys[GROUP]}, order[starts], Sums(seen, sizes), 0, 0).combined(),
    ]


def check_size(design: Design, key: str, size: int) -> None:
    if key == GROUP and size > MOST_ARMS:
        raise InputError(
            f"Column {design.by!r} has {size:,} arms or more; the limit is {MOST_ARMS}. "
            "Check the columns, or rank many with `rates`."
        )
    if key == PERIOD and size > MOST_PERIODS:
        raise InputError(
            f"Column {design.over!r} has {size:,} periods or more; the limit is {MOST_PERIODS:,}. "
            "`over=` takes days or weeks, not moments."
        )


def _sorted(cell: Indices) -> Indices:
    """NumPy sorts small integers by radix, which is far quicker."""
    return np.argsort(cell.astype(np.min_scalar_type(cell.max(initial=0))), kind="stable")


def _starts(cell: Indices, order: Indices) -> Indices:
    sizes = np.bincount(cell if len(order) == len(cell) else cell[order])
    return (np.cumsum(sizes) - sizes)[sizes > 0]


def _grouped(
    keys: Mapping[str, pa.Array], firsts: Indices, stats: Any, rows: int, left_out: int
) -> Grouped:
    """`firsts` has the first row of each cell."""
    order = np.argsort(firsts)
    labels = {
        name: key.take(firsts[order]).cast(pa.int64() if name == BAND else pa.large_string())
        for name, key in keys.items()
    }
    return Grouped(labels, {METRIC: stats[order]}, rows, left_out)
