"""A regression takes its rows to be independent. This refuses a table that shows they are not.

A column that no flag names may be a unit if its name says so, or if a column of x keeps to one
value in each of its own. With least squares' residuals r, and u the weight of each row in a
coefficient, the cluster-robust variance is this many times that of independent rows::

    design effect = Σ_units (Σ u r)² / Σ_rows (u r)²
"""

from collections.abc import Collection, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from functools import partial
from typing import Any

import numpy as np
from numpy.polynomial.chebyshev import chebvander
from scipy import special

from pseudocount.errors import InputError, noted
from pseudocount.formats import compact
from pseudocount.io.batch import Batch
from pseudocount.io.fingerprints import BLANK, scrambled
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import Fill
from pseudocount.metrics.clusters.candidates import Unit, kinds_of, label_keys
from pseudocount.metrics.clusters.sample import ValueSample
from pseudocount.metrics.clusters.search import FEW_VALUES
from pseudocount.numerics.arrays import Floats
from pseudocount.regression.cases import CaseReader, Cases
from pseudocount.regression.predictors import find_categories

_TOLERATED = 1.3
"""At this design effect, a 95% interval still covers 91% of the time."""
_BY_CHANCE = 0.001
_MOST_ROWS = 2**20
_KEPT = 0.95
"""How well a unit foretells its x. A measurement that only goes with x falls short of it."""
_DEGREE = 4
"""Of the curve that is taken out of one column, so that a bend does not pass for units' noise."""


def refuse_related_rows(
    source: Source,
    wanted: Wanted,
    metric: Estimand[Any],
    fill: Fill | None,
    x: Sequence[str],
    categorical: Collection[str],
) -> None:
    """The source must be `rereadable`. Faults in its cells are left for the fit to report."""
    effects = {}
    # What is worth a warning will be met again, unless these rows are kept.
    with nullcontext() if source.replay else noted([]), suppress(InputError):
        if units := _possible_units(source, wanted, x):
            batches = _first(source.batches(wanted.browsing(u.name for u in units)), _MOST_ROWS)
            categories, batches = find_categories(batches, x, categorical)
            keys = [partial(_keys, unit) for unit in units]
            reader = CaseReader(metric, fill, x, categories, option="x", keys=keys)
            reader.read(batches)
            if reader.informative:
                effects = dict(zip(units, design_effects(reader.cases()), strict=True))
    unit = max(effects, key=lambda each: effects[each][0], default=None)
    if unit and effects[unit][0] > _TOLERATED:
        effect, column = effects[unit]
        raise InputError(
            f"Rows of one {unit.name!r} are alike, so the interval for {column!r} would be "
            f"{compact(np.sqrt(effect), 2)} times too narrow. Make one row for each {unit.name!r}, "
            "as with GROUP BY in `query=`; or, if the rows are independent, add `independent=True`."
        )


def design_effects(cases: Cases) -> list[tuple[float, str]]:
    """For each of the cases' keys, the largest that is beyond chance, and its column; or 1."""
    x, weights = cases.x.T, cases.size * cases.copies
    residuals = cases.hits - cases.size * _fitted(cases)
    scores = x @ np.linalg.pinv(x.T @ (x * weights[:, None])) * residuals[:, None]
    squares = cases.copies[:, None] * scores**2
    independent = squares.sum(axis=0)
    found = []
    for keys in cases.keys:
        unit = np.unique(keys, return_inverse=True)[1]
        sums = np.array([np.bincount(unit, cases.copies * each) for each in scores.T])
        # Satterthwaite's: as many equal units as would weigh the same in each coefficient.
        parts = np.array([np.bincount(unit, each) for each in squares.T])
        effects = [(1.0, "")]
        for predictor, place in zip(cases.predictors, cases.places, strict=True):
            if len(place) and independent[place].all():
                effect = np.mean(np.sum(sums[place] ** 2, axis=1) / independent[place])
                df = np.mean(independent[place] ** 2 / np.sum(parts[place] ** 2, axis=1))
                if special.chdtrc(df, df * effect) < _BY_CHANCE / len(cases.predictors):
                    effects.append((float(effect), predictor.name))
        found.append(max(effects))
    return found


def _fitted(cases: Cases) -> Floats:
    x, root = cases.x.T, np.sqrt(cases.size * cases.copies)
    if x.shape[1] == 2 and (reach := np.abs(x[:, 1]).max()):
        x = chebvander(x[:, 1] / reach, _DEGREE)
    return np.asarray(x @ np.linalg.lstsq(x * root[:, None], root * cases.hits / cases.size)[0])


def _possible_units(source: Source, wanted: Wanted, x: Sequence[str]) -> list[Unit]:
    if not source.may_have_other_columns(wanted) or (head := source.head(wanted)) is None:
        return []
    unnamed = [name for name in head.columns if name not in wanted.required]
    labels, clocks = kinds_of(head, unnamed, source.options.date_format)
    units = [Unit(name) for name in [*labels, *(clock.column for clock in clocks)]]
    arms = [label_keys(head, [name]) for name in x] if units else []

    def is_possible(unit: Unit) -> bool:
        keys = unit.keys(head)
        filled = keys[keys != BLANK]
        if not FEW_VALUES < len(np.unique(filled)) < len(filled):
            return False
        if unit.is_named_so:
            return True
        samples = (ValueSample.of(keys, arm, np.ones(len(head))) for arm in arms)
        return any(each.keeps_to_arms and each.imbalance > _KEPT for each in samples)

    return list(filter(is_possible, units))


def _keys(unit: Unit, batch: Batch) -> Floats:
    """Whole numbers that a float holds. A row with no value is a unit by itself."""
    keys = unit.keys(batch)
    return (scrambled(np.where(keys == BLANK, BLANK + batch.rows, keys)) >> 11).astype(np.float64)


def _first(batches: Iterable[Batch], rows: int) -> Iterator[Batch]:
    for batch in batches:
        yield batch[:rows]
        if (rows := rows - len(batch)) <= 0:
            return
