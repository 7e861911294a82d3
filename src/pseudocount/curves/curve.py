"""How complex a curve the points support."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pseudocount.concurrency import cached_property
from pseudocount.curves.polynomial import Band, PolynomialFits, fit_polynomials
from pseudocount.curves.wandering import fit_wandering
from pseudocount.errors import InputError
from pseudocount.formats import parameter
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.metrics.base import Result
from pseudocount.metrics.cells import finite_numbers, no_rows
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.priors import GIVEN, Prior, positive
from pseudocount.numerics.arrays import Floats

MOST_DEGREE = 30
MOST_POINTS = 20_000_000

BAND_POINTS = 101


@dataclass(frozen=True)
class Points:
    """The rows that have both numbers."""

    x: Floats
    y: Floats
    left_out: int


@dataclass(frozen=True)
class CurveModel:
    """Two columns' names, and the polynomials to weigh."""

    x: str
    y: str
    max_degree: int
    weight_precision: float | None = None
    noise_precision: float | None = None
    independent: bool = False

    def __post_init__(self) -> None:
        if not 0 <= self.max_degree <= MOST_DEGREE:
            raise InputError(
                f"`max_degree=` is limited to 0 to {MOST_DEGREE}, not {self.max_degree}."
            )
        precisions = [p for p in (self.weight_precision, self.noise_precision) if p is not None]
        if len(precisions) == 1:
            raise InputError("Give both `weight_precision=` and `noise_precision=`, or neither.")
        positive("A precision", *precisions, least=1e-100, most=1e100)

    @property
    def wanted(self) -> Wanted:
        return Wanted({self.x: "x", self.y: "y"}, amounts={self.y: False})

    @property
    def prior(self) -> Prior:
        even = "all degrees equally probable beforehand"
        if self.weight_precision is None or self.noise_precision is None:
            fields = {"family": "zellner-siow", "method": "default"}
            return Prior("Zellner–Siow", fields, f"which does not depend on the units; {even}")
        precisions = {
            "weight_precision": self.weight_precision,
            "noise_precision": self.noise_precision,
        }
        name = ", ".join(f"{k.replace('_', ' ')} {parameter(v)}" for k, v in precisions.items())
        return Prior(name, {"family": "normal", "method": GIVEN, **precisions}, f"as given; {even}")

    def gather(self, batches: Iterable[Batch]) -> Points:
        pairs, rows = [], 0
        for batch in batches:
            pairs.append([finite_numbers(batch, name) for name in (self.x, self.y)])
            if (rows := rows + len(batch)) > MOST_POINTS:
                raise InputError(f"There are over {MOST_POINTS:,} points, which is the limit.")
        x, y = np.concatenate([np.zeros((2, 0)), *pairs], axis=1)
        keep = ~np.isnan(x + y)
        return Points(x[keep], y[keep], int(np.sum(~keep)))

    def fit(self, points: Points, coverage: Coverage) -> "Curve":
        if not len(points.x):
            raise no_rows(points.left_out, self.wanted)
        if self.independent or self.weight_precision is not None:
            fits = fit_polynomials(
                points.x,
                points.y,
                self.max_degree,
                weight_precision=self.weight_precision,
                noise_precision=self.noise_precision,
            )
        else:
            fits = fit_wandering(points.x, points.y, self.max_degree)
        fields = ["log_evidence", "probability"]
        return Curve(
            table=pa.table({"degree": fits.degrees} | {f: getattr(fits, f) for f in fields}),
            model=self,
            points=points,
            fits=fits,
            prior=self.prior,
            coverage=coverage,
            rows=len(points.x),
            left_out=points.left_out,
        )


@dataclass(frozen=True, kw_only=True)
class Curve(Result):
    model: CurveModel
    points: Points
    fits: PolynomialFits

    def predict(self, rows: Floats) -> Band:
        return self.fits.band(rows[:, 0], self.coverage.mass)

    @cached_property
    def band(self) -> pa.Table:
        """Where a new y will fall, averaged over the degrees, across the range of x."""
        x = np.linspace(self.points.x.min(), self.points.x.max(), BAND_POINTS)
        return pa.table({"x": x, **self.fits.band(x, self.coverage.mass)._asdict()})
