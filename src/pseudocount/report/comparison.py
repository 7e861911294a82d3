"""The answer of `compare`, and how it is put into words."""

import math
from typing import Any

import numpy as np

from pseudocount import formats
from pseudocount.experiments.compare import Comparison
from pseudocount.formats import from_log, number, probability, shortened
from pseudocount.metrics.coverage import Coverage
from pseudocount.report.base import ResultReport, Summary, Table, count_cells
from pseudocount.report.plots.compare import draw_comparison

Row = dict[str, Any]

_CLEAR = 0.95
_ENDS = ("", "_lower", "_upper")
_GRADES = {100: "very strong", 10: "strong", 3: "moderate"}


class ComparisonReport(ResultReport[Comparison]):
    def figure(self) -> Any:
        return draw_comparison(self.result)

    @property
    def log_bayes_factor(self) -> float:
        return self.result.findings.bayes_factors["chosen"][1]

    @property
    def sentence(self) -> str:
        rows = self.table.to_pylist()
        others = [row for row in rows if row["group"] != self.result.control]
        if self.result.metric.columns.get("category"):
            moved = max(others, key=lambda row: abs(row["difference"]))
            return f"{self._shift(moved)} {self._evidence('The')}"
        best, challenger = (max(each, key=lambda row: row["prob_best"]) for each in (rows, others))
        name, chance = self._name(best["group"]), probability(best["prob_best"])
        way = "lowest" if self.result.lower_is_better else "highest"
        if best["prob_best"] >= _CLEAR:
            opening = f"With probability {chance}, {name} has the {way} {self.result.metric.NOUN}."
        else:
            opening = f"No arm is clearly best: {name} is {way} with probability {chance}."
        loss = f"The expected loss from choosing {name} is {_loss(best)}."
        evidence = self._evidence("All this assumes that the arms differ; the")
        return f"{opening} {self._lift(challenger)} {loss} {evidence}".strip()

    def summary(self, most_rows: int) -> Summary:
        arms, rows = self.table.to_pydict(), self.table.to_pylist()
        show = formats.style_for(arms["lower"], arms["upper"])
        labels = {self.result.by: arms["group"]}
        if self.result.metric.columns.get("category"):
            labels[self.result.metric.subject] = arms["category"]
        estimates = {
            "count": count_cells(self.result.metric, arms),
            **{name: list(map(show, arms[name])) for name in ("mean", "lower", "upper")},
        }
        standings = {
            "P(best)": list(map(probability, arms["prob_best"])),
            "exp. loss": list(map(_loss, rows)),
        }
        for heading, end in zip(("lift", "lower", "upper"), _ENDS, strict=True):
            standings[heading] = [
                "-" if row["group"] == self.result.control else self._size(row[f"lift{end}"])
                for row in rows
            ]
        tables = [Table.of(estimates, labels=labels), Table.of(standings, labels=labels)]
        intervals = f"Lower and upper bound the {self.result.coverage}"
        intervals += " (equal-tailed for the lift)." if self.result.coverage.hdi else "."
        lift = "change relative to" if self.result.metric.RELATIVE else "difference from"
        notes = [
            f"{intervals} Lift is the {lift} {self._name(self.result.control)}.",
            *self.result.findings.notes,
        ]
        if math.isnan(self.log_bayes_factor):
            notes.append("This prior is improper, so there is no Bayes factor.")
        else:
            tables.append(self._sensitivity())
        return Summary(
            f"Comparison of {self.result.metric.subject}, by {self.result.by}",
            self.sentence,
            tables,
            str(self.result.prior),
            [*notes, formats.rows_note(self.result.rows, self.result.left_out)],
        )

    def fields(self) -> dict[str, Any]:
        return super().fields() | {
            "control": self.result.control,
            "best_is": "lowest" if self.result.lower_is_better else "highest",
            "lift_kind": "relative" if self.result.metric.RELATIVE else "difference",
            **_factor(self.log_bayes_factor),
            "sensitivity": [
                {"name": name, "prior": prior.fields, **_factor(log_factor)}
                for name, (prior, log_factor) in self.result.findings.bayes_factors.items()
            ],
            "arms": self.table,
        }

    def _name(self, group: str) -> str:
        return formats.named(group, self.result.by)

    def _size(self, lift: float) -> str:
        return formats.change(lift) if self.result.metric.RELATIVE else formats.signed(lift)

    def _shift(self, row: Row) -> str:
        size, lower, upper = (formats.signed(row[f"difference{end}"]) for end in _ENDS)
        return (
            f"Against {self._name(self.result.control)}, the largest change is in the share of "
            f"{shortened(row['category'])} in {self._name(row['group'])}: {size} "
            f"({Coverage(self.result.coverage.mass)} {lower} to {upper})."
        )

    def _lift(self, row: Row) -> str:
        size, lower, upper = (self._size(row[f"lift{end}"]) for end in _ENDS)
        return (
            f"Against {self._name(self.result.control)}, {self._name(row['group'])} differs "
            f"by {size} ({Coverage(self.result.coverage.mass)} {lower} to {upper})."
        )

    def _evidence(self, opening: str) -> str:
        log_factor = self.log_bayes_factor
        if math.isnan(log_factor):
            return ""
        others = [each for _, each in self.result.findings.bayes_factors.values()]
        shaky = min(others) < 0 < max(others) and abs(log_factor) >= math.log(min(_GRADES))
        verdict = _verdict(log_factor) + (", though that depends on the prior" if shaky else "")
        return f"{opening} Bayes factor for no difference, {from_log(log_factor)}, is {verdict}."

    def _sensitivity(self) -> Table:
        tried = self.result.findings.bayes_factors
        cells = {
            "prior": [f"{name}: {prior.name}" for name, (prior, _) in tried.items()],
            "Bayes factor": [from_log(log_factor) for _, log_factor in tried.values()],
            "which is": [_verdict(log_factor) for _, log_factor in tried.values()],
        }
        return Table(cells, ["prior", "which is"])


def _verdict(log_factor: float) -> str:
    for odds, grade in _GRADES.items():
        if abs(log_factor) >= math.log(odds):
            return f"{grade} evidence for {'no' if log_factor > 0 else 'a'} difference"
    return "little evidence either way"


def _loss(row: Row) -> str:
    negligible = row["expected_loss"] < 1e-9 * (row["upper"] - row["lower"])
    return "~0" if negligible else number(row["expected_loss"])


def _factor(log_factor: float) -> dict[str, float]:
    with np.errstate(over="ignore"):
        return {"bayes_factor_same": float(np.exp(log_factor)), "log_bayes_factor_same": log_factor}
