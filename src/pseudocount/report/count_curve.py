"""The answers of `curve` on successes or events, in words."""

from typing import Any, TypeVar

import numpy as np

from pseudocount import formats
from pseudocount.curves.counts import CountCurve, CountFit, CountSelection
from pseudocount.errors import Remark
from pseudocount.formats import compact, number, probability, shortened
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.variance.dispersion import dispersion_note
from pseudocount.report.base import ResultReport, Summary, Table
from pseudocount.report.curve import degree_sentence, degree_table
from pseudocount.report.plots.count_curve import draw_count_curve, draw_count_selection
from pseudocount.report.quantities import as_percent, is_proportion, metric_label
from pseudocount.report.selection import SubsetsReport

F = TypeVar("F", bound=CountFit)

_FELT = 1.1
"""A smaller dispersion widens an interval by under 5%, and goes unmentioned."""
_RATIOS = ("ratio", "ratio_lower", "ratio_upper")


class _CountReport(ResultReport[F]):
    @property
    def _noun(self) -> str:
        return "odds" if self.result.metric.FAMILY is BINOMIAL else "rate"

    @property
    def _subject(self) -> str:
        return shortened(metric_label(self.result.metric, self.result.metric.subject))

    def _effect(self, term: dict[str, Any], step: float) -> str:
        """A number's effect is told for a power of ten that is within its usual range."""
        size = 1.0 if term.get("baseline") else 10 ** np.floor(np.log10(step) + 1e-9)
        mean, lower, upper = (
            formats.from_log(size * term[end]) for end in ("mean", "lower", "upper")
        )
        verb = "are" if self._noun == "odds" else "is"
        ratio = f"{mean} times as high ({self.result.coverage} {lower} to {upper})"
        name = shortened(term["term"])
        if term.get("baseline"):
            baseline = shortened(f"{term['column']}={term['baseline']}")
            return f"With {name} the {self._noun} {verb} {ratio} as with {baseline}."
        return f"For each {compact(size)} more of {name}, the {self._noun} {verb} {ratio}."

    def _dispersion_notes(self) -> list[str]:
        found, draws = self.result.dispersion, self.result.metric.FAMILY.DRAWS
        return [dispersion_note("The rows", found, draws)] if found > _FELT else []

    def fields(self) -> dict[str, Any]:
        return super().fields() | {
            "likelihood": "binomial" if self.result.metric.FAMILY is BINOMIAL else "poisson",
            "dispersion": self.result.dispersion,
            "terms": self.result.terms,
        }


class CountCurveReport(_CountReport[CountCurve]):
    def figure(self) -> Any:
        return draw_count_curve(self.result)

    @property
    def sentence(self) -> str:
        result, x = self.result, shortened(self.result.predictors[0].name)
        chances, degree = np.asarray(self.table["probability"]), result.best["degree"]
        y = f"the log {self._noun} of {self._subject}"
        text = degree_sentence(chances, x, y, result.max_degree, result.correlation)
        if degree == 1:
            effect = self._effect(result.terms.to_pylist()[0], result.cases.steps[0])
            return Remark.joined([text, effect])
        if degree > 1:
            # By the bounds, since beyond most of the data a polynomial may swing anywhere.
            places, rates, lower, upper = map(np.asarray, result.band.columns)
            show = (
                as_percent(number) if self.in_percent and is_proportion(result.metric) else number
            )
            low, high = (
                f"{show(rates[at])} where {x} is {compact(places[at], 3)}"
                for at in (upper.argmin(), lower.argmax())
            )
            return Remark.joined([text, f"The rate runs from about {low}, to {high}."])
        return text

    def summary(self, most_rows: int) -> Summary:
        result, best, x = self.result, self.result.best, self.result.predictors[0].name
        names = ["constant", *(shortened(each, 30) for each in result.terms["term"].to_pylist())]
        # Far from x = 0, as with years, large terms cancel, and short coefficients are useless.
        largest = np.polyval(np.abs(best["coefficients"])[::-1], np.abs(result.x).max())
        digits = min(4 + int(np.log10(np.maximum(largest, 1))), 16)
        columns = {"coefficient": "coefficients", "lower": "lower", "upper": "upper"}
        terms = {"term": names[: best["degree"] + 1]} | {
            heading: [number(each, digits) for each in best[field]]
            for heading, field in columns.items()
        }
        mass = formats.mass_label(result.coverage.mass)
        caption = f"The log {self._noun} at degree {best['degree']}, with {mass} intervals:"
        return Summary(
            f"Curve of {self._subject} against {x}",
            self.sentence,
            [degree_table(self.table), Table(terms, ["term"], caption)],
            str(result.prior),
            [*self._dispersion_notes(), formats.rows_note(result.rows, result.left_out)],
        )

    def fields(self) -> dict[str, Any]:
        result = self.result
        own = {"degrees": self.table, "best": result.best, "band": result.band}
        return super().fields() | own | {"correlation": result.correlation}


class CountSelectionReport(_CountReport[CountSelection], SubsetsReport[CountSelection]):
    def figure(self) -> Any:
        return draw_count_selection(self.result)

    @property
    def sentence(self) -> str:
        result, text = self.result, super().sentence
        steps = [
            step
            for place in result.cases.places
            for step in result.cases.steps[place - 1].tolist() or [1.0]
        ]
        likely = [
            (term, step)
            for term, step in zip(result.terms.to_pylist(), steps, strict=True)
            if term["probability"] > 0.5
        ]
        if not likely:
            return text
        clearest = max(likely, key=lambda t: abs(t[0]["mean"]) / (t[0]["upper"] - t[0]["lower"]))
        return f"{text} {self._effect(*clearest)}"

    def terms(self) -> Table:
        rows = self.result.terms.to_pydict()
        ratios = list(zip(*(rows[field] for field in _RATIOS), strict=True))
        cells = [list(map(formats.style_for([row[1]], [row[2]]), row)) for row in ratios]
        headings = f"{self._noun} ratio", "lower", "upper"
        terms = {
            "term": [shortened(each, 30) for each in rows["term"]],
            "probability": list(map(probability, rows["probability"])),
            **{heading: [row[at] for row in cells] for at, heading in enumerate(headings)},
        }
        return Table(terms, ["term"])

    def term_notes(self) -> list[str]:
        return [
            f"A ratio is what a label, or one more of a number, multiplies the {self._noun} by, "
            "with all the other columns held fixed. Intervals are "
            f"{formats.mass_label(self.result.coverage.mass)}.",
            *self._dispersion_notes(),
        ]
