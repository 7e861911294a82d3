"""The answer of `changes`, in words."""

from typing import Any

import numpy as np

from pseudocount import formats
from pseudocount.changepoints.changes import Changes
from pseudocount.formats import counted, listed, probability
from pseudocount.report.base import ResultReport, Summary, Table
from pseudocount.report.plots.changes import draw_changes

_NOTICED = 1.5
_STAIRS = 3


class ChangesReport(ResultReport[Changes]):
    def figure(self) -> Any:
        return draw_changes(self.result)

    def _show(self, value: float) -> str:
        periods = self.result.periods
        return formats.style_for(periods["lower"].to_pylist(), periods["upper"].to_pylist())(value)

    def _name(self, period: str) -> str:
        result = self.result
        return period if result.series.dated else formats.named(period, result.grouping.by)

    @property
    def sentence(self) -> str:
        result, rows = self.result, self.table.to_pylist()
        measure = result.grouping.metric.measure
        measure = f"the {measure}" if " of " in measure else measure
        subject = f"Over {counted(len(result.periods), 'period')}, {measure}"
        none = f"The probability of no change is {probability(result.prob_no_change)}."
        if not rows:
            level = self._show(float(np.mean(result.periods["mean"])))
            if result.prob_no_change < 0.5:
                return f"{subject} has probably moved, but at no clear date. {none}"
            return f"{subject} shows no change from about {level}. {none}"
        row = max(rows, key=lambda each: abs(each["after"] - each["before"]))
        opening = f" changed {len(rows)} times. The largest:" * (len(rows) > 1) + " it" * (
            len(rows) > 1
        )
        doubt = f" ({result.coverage} {row['earliest']} to {row['latest']})"
        return (
            f"{subject}{opening} {'rose' if row['after'] > row['before'] else 'fell'} from "
            f"{self._show(row['before'])} to {self._show(row['after'])} at "
            f"{self._name(row['period'])}{doubt * (row['earliest'] != row['latest'])}. {none}"
        )

    @property
    def _outliers(self) -> list[str]:
        return list(self.result.series.periods.take(self.result.outliers).to_pylist())

    def _notes(self) -> list[str]:
        result, notes = self.result, []
        if (result.dispersion or 0) > _NOTICED:
            notes.append(
                f"Allowed for periods that vary {result.dispersion:.1f} times as much as chance."
            )
        if patterns := result.fit.patterns:
            notes.append(
                f"A {listed(patterns)} pattern was taken out, so levels are averages over it."
            )
        if result.fit.persistence > 1:
            notes.append(
                f"The level wanders, so {result.fit.persistence:.1f} periods count as one."
            )
        if outliers := self._outliers:
            notes.append(
                f"{listed(list(map(self._name, outliers)))} stood out alone, and counted for less."
            )
            if result.outliers[-1] == len(result.periods) - 1:
                notes[-1] += " The last period may yet prove the start of a change."
        steps = np.sign(np.subtract(self.table["after"], self.table["before"]))
        if (
            len(steps) >= _STAIRS
            and np.abs(np.convolve(steps, np.ones(_STAIRS), "valid")).max() == _STAIRS
        ):
            notes.append("Several changes in a row go the same way, as a gradual trend would give.")
        return notes

    def summary(self, most_rows: int) -> Summary:
        result, shown = self.result, self.table[:most_rows].to_pydict()
        columns = {name: shown[name] for name in ("period", "earliest", "latest")}
        columns["probability"] = list(map(probability, shown["probability"]))
        columns |= {name: list(map(self._show, shown[name])) for name in ("before", "after")}
        notes = [*self._notes(), formats.rows_note(result.rows, result.left_out)]
        if len(self.table) > most_rows:
            notes.insert(0, f"These are the first {most_rows} of {len(self.table):,} changes.")
        tables = [Table(columns, ["period", "earliest", "latest"])] * bool(self.table)
        title = f"Changes in {result.grouping.metric.subject}"
        return Summary(title, self.sentence, tables, str(result.prior), notes)

    def asides(self) -> list[str]:
        return [*super().asides(), *self._notes()]

    def fields(self) -> dict[str, Any]:
        result = self.result
        return super().fields() | {
            "prob_no_change": result.prob_no_change,
            "dispersion": result.dispersion,
            "patterns": result.fit.patterns,
            "outliers": self._outliers,
            "notes": self._notes(),
            "changes": self.table,
            "periods": result.periods,
        }
