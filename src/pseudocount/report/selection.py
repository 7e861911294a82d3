"""The answer of `curve` on several columns, in words."""

from collections.abc import Sequence
from typing import Any

import pyarrow as pa

from pseudocount import formats
from pseudocount.curves.collinearity import Overlap
from pseudocount.curves.selection import Selection
from pseudocount.formats import listed, number, probability, shortened
from pseudocount.io.lookalikes import lookalikes
from pseudocount.metrics.base import Result
from pseudocount.numerics.arrays import Floats
from pseudocount.regression.predictors import Predictor
from pseudocount.report.base import ResultReport, Summary, Table
from pseudocount.report.plots.curve import draw_selection

SHOWN_SUBSETS = 5
_CLEAR = 0.95


def names_of(columns: list[str], most: int = 6) -> str:
    return listed([shortened(name, 30) for name in columns], most=most)


class SelectionReport(ResultReport[Selection]):
    def figure(self) -> Any:
        return draw_selection(self.result)

    @property
    def sentence(self) -> str:
        result = self.result
        y = shortened(result.y)
        return subset_sentence(y, result.predictors, result.inclusion, result.subsets[0])

    def cautions(self) -> list[str]:
        result = self.result
        found = column_cautions(result.predictors, result.unvarying, result.overlaps)
        if result.is_exact:
            found.append(
                f"{shortened(result.y)} is explained exactly by "
                f"{names_of(result.subsets[0]['columns'], 20)}. Was one computed from the other?"
            )
        if sum(each.width for each in result.predictors) > result.rows - 2:
            found.append(
                f"With {result.rows} rows, only subsets of up to "
                f"{formats.counted(result.rows - 2, 'coefficient')} could be weighed."
            )
        return found

    def summary(self, most_rows: int) -> Summary:
        result = self.result
        rows = result.table.to_pylist()
        estimates = [*rows, result.constant]
        terms = {
            "term": [*(shortened(row["term"], 30) for row in rows), "constant"],
            "probability": [*(probability(row["probability"]) for row in rows), ""],
            **{f: [number(row[f], 4) for row in estimates] for f in ("mean", "lower", "upper")},
        }
        likeliest = result.subsets[:SHOWN_SUBSETS]
        subsets = {
            "columns": [names_of(each["columns"] or ["(none)"]) for each in likeliest],
            "R²": [f"{each['r_squared']:.3f}" for each in likeliest],
            "probability": [probability(each["probability"]) for each in likeliest],
        }
        notes = [
            f"Coefficients and their {formats.mass_label(result.coverage.mass)} intervals are "
            "averaged over the subsets, as 0 where a column is left out."
        ]
        notes += column_notes(result, result.predictors, result.missing)
        return Summary(
            f"Columns that predict {result.y}",
            self.sentence,
            [Table(terms, ["term"]), Table(subsets, ["columns"], "The likeliest subsets:")],
            str(result.prior),
            notes,
            self.cautions(),
        )

    def fields(self) -> dict[str, Any]:
        result = self.result
        return super().fields() | {
            "terms": self.table,
            "constant": result.constant,
            "subsets": result.subsets,
            "duplicates": [each._asdict() for each in result.overlaps],
            "missing": result.missing,
            "cautions": self.cautions(),
        }


def subset_sentence(
    y: str, predictors: Sequence[Predictor], inclusion: Floats, best: dict[str, Any]
) -> str:
    chance = probability(best["probability"])
    if len(predictors) == 1:
        name, chance = shortened(predictors[0].name), probability(inclusion[0])
        return f"The probability that {y} differs by {name} is {chance}."
    described = names_of(best["columns"]) if best["columns"] else "none of the columns"
    text = f"The likeliest model of {y} uses {described}, with probability {chance}."
    doubtful = [
        f"{shortened(each.name, 30)} ({probability(share)})"
        for each, share in zip(predictors, inclusion, strict=True)
        if 1 - _CLEAR < share < _CLEAR
    ]
    if doubtful:
        verb = "belongs" if len(doubtful) == 1 else "belong"
        text += f" It is not settled whether {listed(doubtful)} {verb}."
    return text


def column_cautions(
    predictors: Sequence[Predictor], unvarying: list[str], overlaps: list[Overlap]
) -> list[str]:
    found = []
    if unvarying:
        found.append(f"A constant column can explain nothing: {names_of(unvarying, 20)}.")
    for columns, exact in overlaps:
        how = "duplicate" if exact else "nearly duplicate"
        found.append(
            f"Columns {names_of(columns, 20)} {how} each other, wholly or in part, so the data "
            "may not tell their effects apart. Consider leaving one out."
        )
    for each in predictors:
        if each.labels and (remark := lookalikes(pa.array([each.baseline, *each.labels]))):
            found.append(f"In column {each.name!r}, {remark}. They were kept apart.")
    return found


def column_notes(
    result: Result, predictors: Sequence[Predictor], missing: dict[str, int]
) -> list[str]:
    notes = []
    if baselines := [f"{p.name}={p.baseline}" for p in predictors if p.labels]:
        notes.append(f"Labels are compared with {names_of(baselines, 20)}.")
    notes.append(formats.rows_note(result.rows, result.left_out))
    if gaps := [f"{count:,} in {shortened(n, 30)}" for n, count in missing.items()]:
        notes.append(f"Missing cells: {listed(gaps, most=21)}.")
    return notes
