"""The answer of `compare`, and how it is put into words."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.analysis import wording
from pseudocount.analysis.answers import Coverage, Result, count_cells
from pseudocount.analysis.columns import Columns
from pseudocount.analysis.standings import Findings
from pseudocount.analysis.wording import Summary, Table, from_log, number, probability, shortened

Row = dict[str, Any]

_CLEAR = 0.95
_ENDS = ("", "_lower", "_upper")
_GRADES = {100: "very strong", 10: "strong", 3: "moderate"}


@dataclass(frozen=True, kw_only=True)
class Comparison(Result):
    findings: Findings
    columns: Columns
    control: str
    lower_is_better: bool

    @property
    def relative(self) -> bool:
        """Measurements have no natural zero, so their lift is a difference."""
        return self.columns.value is None

    @property
    def log_bayes_factor(self) -> float:
        return self.findings.bayes_factors["chosen"][1]

    @property
    def sentence(self) -> str:
        rows = self.table.to_pylist()
        others = [row for row in rows if row["group"] != self.control]
        if self.columns.category:
            moved = max(others, key=lambda row: abs(row["difference"]))
            return f"{self._shift(moved)} {self._evidence('The')}"
        best, challenger = (max(each, key=lambda row: row["prob_best"]) for each in (rows, others))
        name, chance = self._name(best["group"]), probability(best["prob_best"])
        way = "lowest" if self.lower_is_better else "highest"
        if best["prob_best"] >= _CLEAR:
            opening = f"With probability {chance}, {name} has the {way} {self.columns.noun}."
        else:
            opening = f"No arm is clearly best: {name} is {way} with probability {chance}."
        loss = f"The expected loss from choosing {name} is {_loss(best)}."
        evidence = self._evidence("All this assumes that the arms differ; the")
        return f"{opening} {self._lift(challenger)} {loss} {evidence}".strip()

    def summary(self, most_rows: int) -> Summary:
        arms, rows = self.table.to_pydict(), self.table.to_pylist()
        show = wording.style_for(arms["lower"], arms["upper"])
        labels = {self.columns.by or "arm": arms["group"]}
        if self.columns.category:
            labels[self.columns.category] = arms["category"]
        estimates = {
            "count": count_cells(self.columns.kind, arms),
            **{name: list(map(show, arms[name])) for name in ("mean", "lower", "upper")},
        }
        standings = {
            "P(best)": list(map(probability, arms["prob_best"])),
            "exp. loss": list(map(_loss, rows)),
        }
        for heading, end in zip(("lift", "lower", "upper"), _ENDS, strict=True):
            standings[heading] = [
                "-" if row["group"] == self.control else self._size(row[f"lift{end}"])
                for row in rows
            ]
        tables = [Table.of(estimates, labels=labels), Table.of(standings, labels=labels)]
        intervals = f"Lower and upper bound the {self.coverage}"
        intervals += " (equal-tailed for the lift)." if self.coverage.hdi else "."
        lift = "change relative to" if self.relative else "difference from"
        notes = [
            f"{intervals} Lift is the {lift} {self._name(self.control)}.",
            *self.findings.notes,
        ]
        if math.isnan(self.log_bayes_factor):
            notes.append("This prior is improper, so there is no Bayes factor.")
        else:
            tables.append(self._sensitivity())
        return Summary(
            f"Comparison of {self.columns.subject}, by {self.columns.by}",
            self.sentence,
            tables,
            str(self.prior),
            [*notes, wording.rows_note(self.rows, self.left_out)],
        )

    def _own_fields(self) -> dict[str, Any]:
        return {
            "control": self.control,
            "best_is": "lowest" if self.lower_is_better else "highest",
            "lift_kind": "relative" if self.relative else "difference",
            **_factor(self.log_bayes_factor),
            "sensitivity": [
                {"name": name, "prior": prior.fields, **_factor(log_factor)}
                for name, (prior, log_factor) in self.findings.bayes_factors.items()
            ],
            "arms": self.table,
        }

    def _name(self, group: str) -> str:
        return wording.named(group, self.columns.by)

    def _size(self, lift: float) -> str:
        return wording.change(lift) if self.relative else wording.signed(lift)

    def _shift(self, row: Row) -> str:
        size, lower, upper = (wording.signed(row[f"difference{end}"]) for end in _ENDS)
        return (
            f"Against {self._name(self.control)}, the largest change is in the share of "
            f"{shortened(row['category'])} in {self._name(row['group'])}: {size} "
            f"({Coverage(self.coverage.mass)} {lower} to {upper})."
        )

    def _lift(self, row: Row) -> str:
        size, lower, upper = (self._size(row[f"lift{end}"]) for end in _ENDS)
        return (
            f"Against {self._name(self.control)}, {self._name(row['group'])} differs by {size} "
            f"({Coverage(self.coverage.mass)} {lower} to {upper})."
        )

    def _evidence(self, opening: str) -> str:
        log_factor = self.log_bayes_factor
        if math.isnan(log_factor):
            return ""
        others = [each for _, each in self.findings.bayes_factors.values()]
        shaky = min(others) < 0 < max(others) and abs(log_factor) >= math.log(min(_GRADES))
        verdict = _verdict(log_factor) + (", though that depends on the prior" if shaky else "")
        return f"{opening} Bayes factor for no difference, {from_log(log_factor)}, is {verdict}."

    def _sensitivity(self) -> Table:
        tried = self.findings.bayes_factors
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
