"""How complex a curve the points support."""

from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.analysis import wording
from pseudocount.analysis.answers import Coverage, Result
from pseudocount.analysis.cells import finite_numbers, no_rows
from pseudocount.analysis.polynomial import PolynomialFits, fit_polynomials
from pseudocount.analysis.priors import GIVEN, Prior, positive
from pseudocount.analysis.wording import Summary, Table, number, parameter, probability
from pseudocount.errors import InputError
from pseudocount.files.batch import Batch
from pseudocount.files.options import Wanted
from pseudocount.numerics.arrays import Floats

MOST_DEGREE = 30

_BAND_POINTS = 101
_CLEAR = 0.95


@dataclass(frozen=True)
class Points:
    """The rows that have both numbers. They add, end to end."""

    x: Floats
    y: Floats
    left_out: int

    def __add__(self, other: "Points") -> "Points":
        return Points(
            np.r_[self.x, other.x], np.r_[self.y, other.y], self.left_out + other.left_out
        )


@dataclass(frozen=True)
class CurveModel:
    """Two columns' names, and the polynomials to weigh."""

    x: str
    y: str
    max_degree: int
    weight_precision: float | None = None
    noise_precision: float | None = None

    def __post_init__(self) -> None:
        if not 0 <= self.max_degree <= MOST_DEGREE:
            raise InputError(
                f"--max-degree is limited to 0 to {MOST_DEGREE}, not {self.max_degree}."
            )
        precisions = [p for p in (self.weight_precision, self.noise_precision) if p is not None]
        if len(precisions) == 1:
            raise InputError("Give both --weight-precision and --noise-precision, or neither.")
        positive("A precision", *precisions, least=1e-100, most=1e100)

    @property
    def wanted(self) -> Wanted:
        return Wanted({self.x: "--x", self.y: "--y"})

    @property
    def prior(self) -> Prior:
        even = "all degrees equally probable"
        if self.weight_precision is None or self.noise_precision is None:
            fields = {"family": "zellner-siow", "method": "default"}
            return Prior("Zellner–Siow", fields, f"under which units do not matter; {even}")
        precisions = {
            "weight_precision": self.weight_precision,
            "noise_precision": self.noise_precision,
        }
        name = ", ".join(f"{k.replace('_', ' ')} {parameter(v)}" for k, v in precisions.items())
        return Prior(name, {"family": "normal", "method": GIVEN, **precisions}, f"as given; {even}")

    def gather(self, batches: Iterable[Batch]) -> Points:
        pairs = [[finite_numbers(batch, name) for name in (self.x, self.y)] for batch in batches]
        x, y = np.concatenate([np.zeros((2, 0)), *pairs], axis=1)
        keep = ~np.isnan(x + y)
        return Points(x[keep], y[keep], int(np.sum(~keep)))

    def fit(self, points: Points, coverage: Coverage) -> "Curve":
        if not len(points.x):
            raise no_rows(points.left_out, self.wanted)
        fits = fit_polynomials(
            points.x,
            points.y,
            self.max_degree,
            weight_precision=self.weight_precision,
            noise_precision=self.noise_precision,
        )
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

    @cached_property
    def band(self) -> pa.Table:
        """Where a new y will fall, averaged over the degrees, across the range of x."""
        x = np.linspace(self.points.x.min(), self.points.x.max(), _BAND_POINTS)
        return pa.table({"x": x, **self.fits.band(x, self.coverage.mass)._asdict()})

    @property
    def sentence(self) -> str:
        chances, best = self.fits.probability, self.fits.best_degree
        if len(chances) == 1:
            return "Only degree 0, a constant, was weighed."
        shape = {0: " (no trend)", 1: " (a straight line)"}.get(best, "")
        text = f"The data best support degree {best}{shape}, with probability "
        text += f"{probability(chances[best])}."
        if chances[best] < _CLEAR:
            second = max((d for d in self.fits.degrees if d != best), key=chances.__getitem__)
            text += f" Degree {second} comes next, with {probability(chances[second])}."
        if best == self.model.max_degree:
            text += " No higher degree was tried; see --max-degree."
        return text

    def summary(self, most_rows: int) -> Summary:
        fits, x = self.fits, wording.shortened(self.model.x, 30)
        degrees = {
            "degree": list(map(str, fits.degrees)),
            "log evidence": [f"{each:,.2f}" for each in fits.log_evidence],
            "probability": list(map(probability, fits.probability)),
        }
        term = "x" if x.isdecimal() else x
        powers = [
            "constant",
            term,
            *(f"{term}^{power}" for power in range(2, fits.best_degree + 1)),
        ]
        terms = {
            "term": powers[: fits.best_degree + 1],
            "coefficient": [number(each, self._digits()) for each in fits.coefficients()],
        }
        notes = [wording.rows_note(self.rows, self.left_out)]
        if fits.degrees[-1] < self.model.max_degree:
            notes.append(f"These points can test no degree above {fits.degrees[-1]}.")
        return Summary(
            f"Curve of {self.model.y} against {self.model.x}",
            self.sentence,
            [Table(degrees), Table(terms, ["term"], f"The fit of degree {fits.best_degree}:")],
            str(self.prior),
            notes,
        )

    def _own_fields(self) -> dict[str, Any]:
        fits = self.fits
        best = {
            "degree": fits.best_degree,
            "probability": float(fits.probability[fits.best_degree]),
            "coefficients": fits.coefficients().tolist(),
        }
        return {"degrees": self.table, "best": best, "band": self.band}

    def _digits(self) -> int:
        """Far from x = 0, as with years, large terms cancel, and short coefficients are useless."""
        largest = np.polyval(np.abs(self.fits.coefficients())[::-1], np.abs(self.points.x).max())
        cancelled = np.log10(np.maximum(largest / (np.ptp(self.points.y) or 1), 1))
        return min(5 + int(cancelled), 16)
