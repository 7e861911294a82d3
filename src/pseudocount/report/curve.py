"""The answer of `curve`, in words."""

from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount import formats
from pseudocount.curves.curve import Curve
from pseudocount.errors import Remark, spelled
from pseudocount.formats import number, probability
from pseudocount.numerics.arrays import Floats
from pseudocount.report.base import ResultReport, Summary, Table
from pseudocount.report.plots.curve import draw_curve

_CLEAR = 0.95
"""Below this probability for the best degree, the runner-up is named too."""
_FELT = 0.05
"""A smaller correlation widens an interval by about 5% at most, and goes unmentioned."""


class CurveReport(ResultReport[Curve]):
    def figure(self) -> Any:
        return draw_curve(self.result)

    @property
    def sentence(self) -> str:
        model = self.result.model
        x, y = map(formats.shortened, (model.x, model.y))
        fits = self.result.fits
        return degree_sentence(fits.probability, x, y, model.max_degree, fits.correlation)

    def summary(self, most_rows: int) -> Summary:
        fits, x = self.result.fits, formats.shortened(self.result.model.x, 30)
        term = "x" if x.isdecimal() else x
        powers = [
            "constant",
            term,
            *(f"{term}^{power}" for power in range(2, fits.best_degree + 1)),
        ]
        _, lower, upper = fits.coefficient_intervals(mass=self.result.coverage.mass)
        terms = {
            "term": powers[: fits.best_degree + 1],
            "coefficient": [number(each, self._digits()) for each in fits.coefficients()],
            "lower": [number(each, self._digits()) for each in lower],
            "upper": [number(each, self._digits()) for each in upper],
        }
        notes = [formats.rows_note(self.result.rows, self.result.left_out)]
        if fits.degrees[-1] < self.result.model.max_degree:
            notes.append(f"There are too few points for a degree above {fits.degrees[-1]}.")
        mass = formats.mass_label(self.result.coverage.mass)
        caption = f"The fit of degree {fits.best_degree}, with {mass} intervals:"
        return Summary(
            f"Curve of {self.result.model.y} against {self.result.model.x}",
            self.sentence,
            [degree_table(self.table), Table(terms, ["term"], caption)],
            str(self.result.prior),
            notes,
        )

    def fields(self) -> dict[str, Any]:
        fits = self.result.fits
        _, lower, upper = fits.coefficient_intervals(mass=self.result.coverage.mass)
        best = {
            "degree": fits.best_degree,
            "probability": float(fits.probability[fits.best_degree]),
            "coefficients": fits.coefficients().tolist(),
            "lower": lower.tolist(),
            "upper": upper.tolist(),
        }
        own = {"degrees": self.table, "best": best, "band": self.result.band}
        return super().fields() | own | {"correlation": fits.correlation}

    def _digits(self) -> int:
        """Far from x = 0, as with years, large terms cancel, and short coefficients are useless."""
        largest = np.polyval(
            np.abs(self.result.fits.coefficients())[::-1], np.abs(self.result.points.x).max()
        )
        cancelled = np.log10(np.maximum(largest / (np.ptp(self.result.points.y) or 1), 1))
        return min(5 + int(cancelled), 16)


def degree_sentence(chances: Floats, x: str, y: str, max_degree: int, correlation: float) -> str:
    if len(chances) == 1:
        return "Only degree 0, a constant, was fitted, so there is nothing to compare it with."
    best, second = np.argsort(-chances, kind="stable")[:2].tolist()
    shape = {0: " (no trend)", 1: " (a straight line)"}.get(best, "")
    text = (
        f"Of the polynomials up to degree {len(chances) - 1}, degree {best}{shape} best "
        f"describes {y} against {x}, with probability {probability(chances[best])}."
    )
    if chances[best] < _CLEAR:
        text += f" Degree {second} comes next, with {probability(chances[second])}."
    if best == max_degree:
        advice = spelled("Raise `max_degree=` to try one.")
        text = Remark(f"{text} A higher degree may fit better.", advice)
    if correlation < _FELT:
        return text
    allowed = Remark(
        "Neighbouring points stray from it together, as in a time series or at a jump, and that "
        "was allowed for as noise.",
        spelled("`changes` finds jumps. If the noise is independent, give `independent=True`."),
    )
    return Remark.joined([text, allowed])


def degree_table(degrees: pa.Table) -> Table:
    columns = degrees.to_pydict()
    return Table(
        {
            "degree": list(map(str, columns["degree"])),
            "log evidence": [f"{each:,.2f}" for each in columns["log_evidence"]],
            "probability": list(map(probability, columns["probability"])),
        }
    )
