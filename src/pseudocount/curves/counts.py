"""What drives successes or events: the degree of a curve, or the columns that belong."""

from collections.abc import Callable, Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain
from typing import Any

import numpy as np
import pyarrow as pa
from scipy import special

from pseudocount.concurrency import cached_property
from pseudocount.curves.collinearity import overlaps
from pseudocount.curves.count_polynomials import (
    OrthogonalPolynomials,
    by_degree,
    separating_degree,
    triangle_of,
)
from pseudocount.curves.count_subsets import CountSubsets
from pseudocount.curves.curve import BAND_POINTS
from pseudocount.curves.design import DesignMatrix
from pseudocount.curves.polynomial import Band
from pseudocount.curves.selection import LISTED_SUBSETS, Candidates
from pseudocount.curves.wandering import fit_wandering
from pseudocount.distributions.mixture import MixtureArray
from pseudocount.distributions.normal import Normal
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.metrics.base import Result
from pseudocount.metrics.blanks import Fill
from pseudocount.metrics.cells import are_outcomes, no_rows
from pseudocount.metrics.counted import Rate
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.priors import Prior
from pseudocount.metrics.survey import Survey
from pseudocount.numerics.arrays import Floats
from pseudocount.regression.cases import MOST_CELLS, CaseReader, Cases
from pseudocount.regression.glm import FARTHEST, Laplace
from pseudocount.regression.predictors import Predictor, find_categories
from pseudocount.regression.residuals import CountResiduals
from pseudocount.regression.terms import projected, terms_of, with_ratios

_NEGLIGIBLE = 1e-6
"""A share of the probability too small to move a prediction."""
_BLOCK_ROWS = 2048
_REWEIGHTINGS = 2
"""The first fit leans on the largest rows, and so hides how far they stray."""
_CLEAR_EXCESS = 0.2
"""Of a dispersion over 1. Noise with less could hardly reach the least correlation weighed."""


@dataclass(frozen=True, kw_only=True)
class CountFit(Result):
    """Weighted models, each with a normal posterior on the same `basis`."""

    metric: Rate
    cases: Cases
    predictors: Sequence[Predictor]
    dispersion: float
    terms: pa.Table
    basis: Callable[[Floats], Floats]
    """From rows in the data's units to those that the coefficients multiply."""
    weights: Floats
    posteriors: Sequence[Laplace]

    def predict(self, rows: Floats) -> Band:
        """Each row's rate, as the median and the interval of the models' mixture."""
        parts = []
        for start in range(0, len(rows), _BLOCK_ROWS):
            block = self.basis(rows[start : start + _BLOCK_ROWS])
            centres = np.array([block @ each.mode for each in self.posteriors])
            sds = np.sqrt([each.variances(block) for each in self.posteriors])
            linked = MixtureArray(Normal(centres, sds), self.weights[:, None] / self.weights.sum())
            parts.append([linked.quantile(0.5, upper=False), *linked.interval(self.coverage.mass)])
        return Band(*self._rates(np.hstack(parts)))

    def _rates(self, linked: Floats) -> Floats:
        return self.metric.FAMILY.inverse_link(linked.clip(-FARTHEST, FARTHEST))


@dataclass(frozen=True, kw_only=True)
class CountCurve(CountFit):
    """Its table has a row for each degree. Its terms are the best degree's, or the line's."""

    best: dict[str, Any]
    max_degree: int
    correlation: float
    """Of the noise at neighbouring x."""

    @property
    def x(self) -> Floats:
        """Of each case, in the data's units."""
        return np.asarray(self.cases.x[1] * self.cases.steps[0] + self.cases.centres[0])

    @cached_property
    def band(self) -> pa.Table:
        x = np.linspace(self.x.min(), self.x.max(), BAND_POINTS)
        return pa.table({"x": x, **self.predict(x[:, None])._asdict()})


@dataclass(frozen=True, kw_only=True)
class CountSelection(CountFit, Candidates):
    """Its table has the terms of the model with every column."""

    full: Laplace

    def predict(self, rows: Floats) -> Band:
        """The interval holds the full model's too, since the average hides a small real effect."""
        averaged = super().predict(rows)
        ends = projected(self.full, self.basis(rows), self.coverage.mass)
        lower, upper = self._rates(np.array([ends["lower"], ends["upper"]]))
        return Band(
            averaged.mean, np.minimum(averaged.lower, lower), np.maximum(averaged.upper, upper)
        )


def holds_outcomes(batches: Iterable[Batch], name: str) -> tuple[bool, Iterator[Batch]]:
    """Whether a column has nothing but 0 and 1, or no and yes; and all the batches."""
    rest, held, rows = iter(batches), [], 0
    for batch in rest:
        held.append(batch)
        values, words = batch.numbers_and_others(name)
        seen = values[~np.isnan(values)]
        if np.any((seen != 0) & (seen != 1)) or (words.any() and not are_outcomes(batch, name)):
            if len(seen) and seen.min() == 0 and not np.any(seen % 1) and np.mean(seen == 0) > 0.05:
                warn(
                    f"Column {name!r} looks like counts. To fit them as such, use `events={name}`."
                )
            return False, chain(held, rest)
        if (rows := rows + len(batch)) * len(batch.columns) > MOST_CELLS:
            break
    return True, chain(held, rest)


@dataclass(frozen=True)
class CountModel:
    """A rate, and the columns that it may depend on."""

    metric: Rate
    fill: Fill | None
    x: Sequence[str]
    categorical: Collection[str]
    max_degree: int
    independent: bool = False

    def __post_init__(self) -> None:
        if (name := self.metric.filled_column) in self.x:
            raise InputError(f"Column {name!r} is what is predicted, so it cannot be in `x=`.")

    @property
    def wanted(self) -> Wanted:
        named = {name: role for role, name in self.metric.columns.items()}
        return Wanted(dict.fromkeys(self.x, "x") | named, amounts=self.metric.amounts)

    def fit(self, batches: Iterable[Batch], coverage: Coverage) -> CountCurve | CountSelection:
        categories, batches = find_categories(batches, self.x, self.categorical)
        reader = CaseReader(self.metric, self.fill, self.x, categories, option="x")
        numbers = [name for name in self.x if name not in categories]
        Survey.of([(self.metric, self.fill)], numbers).read(reader.read, batches)
        if not reader.informative:
            raise no_rows(reader.left_out, self.wanted)
        cases = reader.cases()
        if not cases.x[1:].any():
            raise InputError("Every row has the same x, and both x and y must vary.")
        if not cases.hits.any() or np.all(cases.hits == self.metric.FAMILY.HIGHEST * cases.size):
            raise InputError(
                f"{self.metric.subject!r} is the same in every row, and both x and y must vary."
            )
        is_curve = len(self.x) == 1 and not categories
        return self._curve(cases, coverage) if is_curve else self._selection(cases, coverage)

    def _dispersed(self, cases: Cases, coverage: Coverage) -> tuple[float, Floats, Laplace]:
        """The usual dispersion, each case's weight for its own, and the fit under those weights."""
        model, family = cases.regression(self.metric), self.metric.FAMILY
        fit, usual, weights = model.fit(), 1.0, np.ones(len(cases.hits))
        for _ in range(0 if np.all(cases.size * family.HIGHEST == 1) else _REWEIGHTINGS):
            found = CountResiduals.of(
                family, model.linked(fit), cases.hits, cases.size, cases.copies
            )
            leverage = weights * found.variance * fit.variances(cases.x.T)
            usual, each = found.dispersions((1 - leverage).clip(0), (1 - coverage.mass) / 2)
            if np.all(each * weights == 1):
                break
            weights = 1 / each
            fit = model.weighted(weights).fit(fit.mode)
        return usual, weights, fit

    def _shared(self, cases: Cases, coverage: Coverage, even: str) -> dict[str, Any]:
        remark = f"worth half a success and half a failure; {even} equally probable beforehand"
        prior = Prior("Log-F(1, 1) on each slope", {"family": "log-f", "method": "default"}, remark)
        counts = {"rows": cases.rows, "left_out": cases.left_out}
        return {
            "metric": self.metric,
            "cases": cases,
            "predictors": cases.predictors,
            "coverage": coverage,
            "prior": prior,
        } | counts

    def _curve(self, cases: Cases, coverage: Coverage) -> CountCurve:
        separating = separating_degree(cases) if self.metric.FAMILY is BINOMIAL else None
        highest = min(self.max_degree, separating or self.max_degree)
        # Under a prior too narrow for a steep line, higher degrees would win by steepening it.
        slope = abs(cases.regression(self.metric).fit().mode[1])
        basis = OrthogonalPolynomials(cases, highest, max(slope / np.pi, 1) / 2)
        x = np.ascontiguousarray(basis.of_standard(cases.x[1]).T)
        # The highest degrees would pass through a few rows, and leave none to show their noise.
        flexible = replace(cases, x=x[: max(int(cases.copies.sum() + 1) // 2, 2)])
        dispersion, weights, fit = self._dispersed(flexible, coverage)
        correlation, inflation = self._wandering(cases, fit.mode @ flexible.x, dispersion)
        weights = weights / inflation
        fits = by_degree(replace(cases, x=x).regression(self.metric).weighted(weights))
        log_evidence = np.array([each.log_evidence for each in fits[: self.max_degree + 1]])
        chances, best = special.softmax(log_evidence), int(log_evidence.argmax())
        ends = projected(fits[best], basis.to_powers[: best + 1], coverage.mass)
        shown, name = max(best, 1), self.x[0]
        slopes = projected(fits[shown], basis.to_powers[1 : shown + 1], coverage.mass)
        terms = {
            "term": [name, *(f"{name}^{power}" for power in range(2, shown + 1))],
            "probability": [chances[power:].sum().clip(0, 1) for power in range(1, shown + 1)],
        }
        degrees = {
            "degree": np.arange(len(chances)),
            "log_evidence": log_evidence - log_evidence[0],
        }
        likely = np.flatnonzero(chances > _NEGLIGIBLE)
        return CountCurve(
            **self._shared(cases, coverage, "all degrees"),
            table=pa.table(degrees | {"probability": chances}),
            terms=pa.table(terms | with_ratios(slopes)),
            best={"degree": best, "probability": float(chances[best])}
            | {"coefficients": ends.pop("mean").tolist()}
            | {end: values.tolist() for end, values in ends.items()},
            max_degree=self.max_degree,
            correlation=correlation,
            dispersion=dispersion,
            basis=basis,
            weights=chances[likely],
            posteriors=[fits[degree] for degree in likely],
        )

    def _wandering(self, cases: Cases, linked: Floats, dispersion: float) -> tuple[float, float]:
        """The correlation of neighbours' noise, and what that multiplies a variance by.

        Sampling noise is independent, so the allowance fades in with the dispersion beyond it.
        """
        if self.independent or dispersion == 1 or len(linked) < 3:
            return 0.0, 1.0
        found = CountResiduals.of(self.metric.FAMILY, linked, cases.hits, cases.size, cases.copies)
        if not np.ptp(working := linked + found.value / found.variance):
            return 0.0, 1.0
        fits = fit_wandering(cases.x[1], working, self.max_degree)
        share = min((dispersion - 1) / _CLEAR_EXCESS, 1)
        return share * fits.correlation, 1 + share * (fits.inflation - 1)

    def _selection(self, cases: Cases, coverage: Coverage) -> CountSelection:
        dispersion, weights, full = self._dispersed(cases, coverage)
        subsets = CountSubsets(cases.regression(self.metric).weighted(weights), full, cases.places)
        inclusion = subsets.inclusion()
        terms, design = terms_of(cases, full, coverage.mass), _design(cases)
        chances = inclusion.repeat([len(each.terms) for each in cases.predictors])
        terms = terms.add_column(1, "probability", pa.array(chances))
        origin = cases.standardised(np.zeros((1, len(cases.steps))))
        origin[0, 1:] *= design.lengths > 0
        return CountSelection(
            **self._shared(cases, coverage, "every number of columns"),
            table=terms,
            terms=terms,
            inclusion=inclusion,
            subsets=[
                {
                    "columns": [self.x[at] for at in subsets.members(each)],
                    "probability": float(subsets.probability[each]),
                    "log_evidence": float(subsets.log_evidence[each]),
                }
                for each in subsets.averaged[:LISTED_SUBSETS]
            ],
            constant={n: each.item() for n, each in projected(full, origin, coverage.mass).items()},
            unvarying=[self.x[at] for at in np.flatnonzero(~design.varies).tolist()],
            overlaps=overlaps(design),
            missing=cases.missing,
            full=full,
            dispersion=dispersion,
            basis=cases.standardised,
            weights=subsets.probability[subsets.averaged],
            posteriors=list(map(subsets.posterior, subsets.averaged)),
        )


def _design(cases: Cases) -> DesignMatrix:
    centred = triangle_of(cases.x)[1:, 1:]
    lengths = np.linalg.norm(centred, axis=0)
    root = centred / np.where(lengths > 0, lengths, 1)
    return DesignMatrix(cases.predictors, len(cases.hits), cases.centres, lengths, root)
