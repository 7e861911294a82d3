"""Which of several columns belong in a linear model."""

from collections.abc import Collection, Iterable, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.curves.averaging import AveragedFit
from pseudocount.curves.collinearity import Overlap, overlaps
from pseudocount.curves.design import DesignMatrix, DesignReader
from pseudocount.curves.enumeration import Subsets
from pseudocount.curves.polynomial import Band
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.metrics.base import Result
from pseudocount.metrics.cells import no_rows
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.priors import Prior
from pseudocount.numerics.arrays import Floats
from pseudocount.regression.predictors import Predictor

MOST_COLUMNS = 20

LISTED_SUBSETS = 10
_PRIOR = Prior(
    "Zellner–Siow",
    {"family": "zellner-siow", "method": "default", "subsets": "beta-binomial(1, 1)"},
    "which does not depend on the units; every number of columns equally probable beforehand",
)


@dataclass(frozen=True, kw_only=True)
class Candidates(Result):
    """The columns that were weighed, whatever the likelihood."""

    predictors: Sequence[Predictor]
    inclusion: Floats
    subsets: list[dict[str, Any]]
    """The likeliest, in order."""
    constant: dict[str, float]
    missing: dict[str, int]
    unvarying: list[str]
    overlaps: list[Overlap]


@dataclass(frozen=True, kw_only=True)
class Selection(Candidates):
    """Its table has a row for each coefficient."""

    y: str
    fit: AveragedFit
    is_exact: bool
    """Whether the likeliest subset leaves nothing of y but rounding."""

    def predict(self, rows: Floats) -> Band:
        return self.fit.predict(rows, self.coverage.mass)


@dataclass(frozen=True)
class SelectionModel:
    """The columns to choose among, and the one to predict."""

    x: Sequence[str]
    y: str
    categorical: Collection[str] = ()

    def __post_init__(self) -> None:
        if len(self.x) > MOST_COLUMNS:
            raise InputError(
                f"`x=` names {len(self.x)} columns, and the limit is {MOST_COLUMNS}: every subset "
                "is weighed, so each column doubles the work. Leave some out."
            )

    @property
    def wanted(self) -> Wanted:
        return Wanted(dict.fromkeys(self.x, "x") | {self.y: "y"}, amounts={self.y: False})

    def fit(self, batches: Iterable[Batch], coverage: Coverage) -> Selection:
        reader = DesignReader(self.x, self.y, self.categorical)
        reader.read(batches)
        if not reader.rows:
            empty = {name: "" for name, count in reader.missing.items() if count == reader.left_out}
            raise no_rows(reader.left_out, Wanted(empty) if empty else self.wanted)
        if reader.rows < 3 or not (design := reader.design()).lengths[-1] or not any(design.varies):
            raise InputError("A fit needs three complete rows or more, and both x and y must vary.")
        subsets = Subsets(design)
        fit, inclusion = AveragedFit(design, subsets), subsets.inclusion()
        likeliest = subsets.likeliest(LISTED_SUBSETS)
        constant = fit.predict(np.zeros((1, len(design.root) - 1)), coverage.mass, noise=False)
        return Selection(
            table=_terms(design, inclusion, fit.coefficients(coverage.mass)),
            prior=_PRIOR,
            coverage=coverage,
            rows=reader.rows,
            left_out=reader.left_out,
            y=self.y,
            predictors=design.predictors,
            inclusion=inclusion,
            subsets=[self._described(subsets, each) for each in likeliest],
            constant={name: each.item() for name, each in constant._asdict().items()},
            fit=fit,
            missing={name: count for name, count in reader.missing.items() if count},
            unvarying=[self.x[at] for at in np.flatnonzero(~design.varies).tolist()],
            overlaps=overlaps(design),
            is_exact=bool(subsets.unexplained[likeliest[0]] <= subsets.rounding),
        )

    def _described(self, subsets: Subsets, subset: int) -> dict[str, Any]:
        return {
            "columns": [self.x[at] for at in sorted(subsets.members(subset))],
            "probability": float(subsets.probability[subset]),
            "log_evidence": float(subsets.log_evidence[subset]),
            "r_squared": round(float(1 - subsets.unexplained[subset]), 14),
        }


def _terms(design: DesignMatrix, inclusion: Floats, coefficients: Band) -> pa.Table:
    """A category of one label has no coefficient, and gets a row of zeros as a constant does."""
    rows = []
    for predictor, place, chance in zip(design.predictors, design.places, inclusion, strict=True):
        for at, term in enumerate(predictor.terms):
            estimates = {
                field: float(values[place[at]]) if len(place) else 0.0
                for field, values in coefficients._asdict().items()
            }
            origin = {"column": predictor.name, "baseline": predictor.baseline}
            rows.append({"term": term, "probability": float(chance)} | estimates | origin)
    table = pa.Table.from_pylist(rows)
    return table.set_column(table.num_columns - 1, "baseline", table["baseline"].cast(pa.string()))
