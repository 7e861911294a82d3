"""The answer of `compare`: one metric's report, or a scorecard of several."""

from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import pyarrow as pa

from pseudocount import formats
from pseudocount.errors import InputError, Remark, spelled
from pseudocount.experiments.choice import Outcome
from pseudocount.experiments.design import Design
from pseudocount.experiments.experiment import Experiment
from pseudocount.metrics.metric import GUARDRAIL
from pseudocount.report.accounts import account_fields, account_sentences
from pseudocount.report.base import Report, Summary
from pseudocount.report.comparison import ComparisonReport
from pseudocount.report.phrases import subject_of
from pseudocount.report.plots.experiment import draw_experiment
from pseudocount.report.scorecard import legend, scorecard_table
from pseudocount.report.signals import Signal
from pseudocount.report.verdicts import doubts_of, verdict

_TABLES = {"arms": None, "segments": "within", "trace": "over", "curves": None}
_SHARED = ("control", "mass", "interval")
_OF_OUTCOME = {
    Outcome.CHOOSE: Signal.WIN,
    Outcome.KEEP: Signal.WORSE,
    Outcome.ANY_WILL_DO: Signal.ALIKE,
    Outcome.TRADE_OFF: Signal.TRADE_OFF,
}


def check_table(name: str, design: Design) -> None:
    if name not in _TABLES:
        raise InputError(f"`table=` is arms, segments, trace or curves, not {name!r}.")
    if (needed := _TABLES[name]) and not getattr(design, needed):
        raise InputError(f"`table={name}` needs `{needed}=`.")


@dataclass(frozen=True)
class ExperimentReport(Report):
    experiment: Experiment
    main: str = "arms"
    """Which table CSV holds."""

    @property
    def reports(self) -> list[ComparisonReport]:
        results = self.experiment.comparisons
        headline = self.sentence if len(results) == 1 else ""
        return [ComparisonReport(each, headline, in_percent=self.in_percent) for each in results]

    @cached_property
    def sentence(self) -> str:
        return spelled(verdict(self.experiment))

    @property
    def table(self) -> pa.Table:
        """With several metrics, their tables one under another."""
        name = "table" if self.main == "arms" else self.main
        results = self.experiment.comparisons
        pairs = [(each.endpoint.name, getattr(each, name)) for each in results]
        if not (pairs := [pair for pair in pairs if pair[1] is not None]):
            raise InputError(f"`table={name}` needs `duration=`.")
        if len(results) == 1:
            return pairs[0][1]
        named = [
            table.add_column(0, "metric", pa.repeat(name, len(table))) for name, table in pairs
        ]
        return pa.concat_tables(named, promote_options="permissive")

    def figure(self) -> Any:
        return draw_experiment(self.experiment)

    def doubts(self) -> list[str]:
        return doubts_of(self.experiment)

    def asides(self) -> list[str]:
        first, *others = self.reports
        return [*([self.sentence] if others else first.asides()), *map(spelled, self._accounts())]

    def fields(self) -> dict[str, Any]:
        first, *others = metrics = [report.fields() for report in self.reports]
        if others:
            first = {
                "sentence": self.sentence,
                **{name: first[name] for name in _SHARED},
                **{name: max(each[name] for each in metrics) for name in ("rows", "rows_left_out")},
                "metrics": metrics,
            }
        split, choice = self.experiment.split, self.experiment.choice
        return first | {
            "choice": choice and choice.arm,
            "doubts": list(map(spelled, self.experiment.doubts)),
            "unit": self.experiment.design.unit,
            "split": split and split.fields,
            "log": self.experiment.accounts and account_fields(self.experiment.accounts),
            "notes": list(map(spelled, self.experiment.cautions)),
        }

    def summary(self, most_rows: int) -> Summary:
        first, *others = self.reports
        summary = self._scorecard(most_rows) if others else first.summary(most_rows)
        *notes, last = summary.notes
        last = Remark.joined(self._accounts()) or last
        if (split := self.experiment.split) and not split.mismatch:
            fit = f"The arms' sizes fit the planned split (p = {split.p_value:.2g})."
            last = Remark.joined([last, fit])
        return replace(
            summary,
            notes=list(map(spelled, [*notes, last])),
            signals=_signals(self.experiment),
        )

    def _accounts(self) -> list[str]:
        return account_sentences(self.experiment.accounts) if self.experiment.accounts else []

    def _scorecard(self, most_rows: int) -> Summary:
        design, reports = self.experiment.design, self.reports
        tables, notes = [], []
        for report in reports:
            result, name = report.result, formats.shortened(subject_of(report.result))
            tables += report.further_tables(most_rows, f" of {name}")
            said = report.notes()
            if result.left_out:
                said.append(formats.rows_note(result.rows, result.left_out))
            if said:
                notes.append(Remark.joined([f"{name}:", *said]))
        first = reports[0].result
        return Summary(
            f"Scorecard of {formats.counted(len(reports), 'metric')}, by {design.by}",
            self.sentence,
            [scorecard_table(self.experiment, self.style), *tables],
            notes=[
                Remark.joined([*legend(self.experiment), reports[0].interval_note()]),
                *notes,
                f"Read {formats.counted(first.rows + first.left_out, 'row')}.",
            ],
        )


def _signals(experiment: Experiment) -> list[Signal]:
    """A harmed guardrail comes first, unless another arm has won."""
    if (choice := experiment.choice) is None:
        return [Signal.DOUBT]
    signals = [_OF_OUTCOME.get(choice.outcome, Signal.UNDECIDED)]
    if any(each.endpoint.role == GUARDRAIL for case in choice.cases for each in case.harms):
        won = signals if choice.outcome is Outcome.CHOOSE else []
        signals = [*won, Signal.GUARDRAIL_HARMED]
    return [*signals, Signal.CAVEAT] if doubts_of(experiment) else signals
