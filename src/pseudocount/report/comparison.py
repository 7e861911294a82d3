"""One metric of `compare`, as tables, notes and fields."""

import math
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount import formats
from pseudocount.errors import Remark
from pseudocount.experiments.compare import Comparison
from pseudocount.experiments.standings import BETTER, ENDS, UNDECIDED, WORSE
from pseudocount.formats import change, compact, counted, from_log, number, probability
from pseudocount.metrics.means import Means, Summaries
from pseudocount.metrics.metric import GUARDRAIL
from pseudocount.metrics.priors import GIVEN
from pseudocount.report.base import ResultReport, Summary, Table, count_cells
from pseudocount.report.bayes_factors import factor_fields, graded
from pseudocount.report.phrases import Row, subject_of, variants
from pseudocount.report.quantities import is_proportion
from pseudocount.report.verdicts import standings

_BRIEF_ROWS = 6
"""Of segments or periods in a terminal."""


@dataclass(frozen=True)
class ComparisonReport(ResultReport[Comparison]):
    headline: str = ""
    """The experiment's, where this is its only metric."""

    @property
    def log_bayes_factor(self) -> float:
        return self.result.findings.bayes_factors["chosen"][1]

    @property
    def sentence(self) -> str:
        return self.headline or " ".join(standings(self.result))

    @property
    def stated_prior(self) -> str:
        """Only where a Bayes factor is the question, or the user has set it."""
        prior = self.result.prior
        return str(prior) if self.result.design.own_model or prior.fields["method"] == GIVEN else ""

    def asides(self) -> list[str]:
        rows = formats.rows_note(self.result.rows, self.result.left_out)
        return super().asides() if self.stated_prior else [self.sentence, rows]

    def summary(self, most_rows: int) -> Summary:
        result = self.result
        loss = "Expected loss is what choosing an arm gives up, on average."
        notes = [*([] if self._has_stricter_test else [loss]), *self.notes(), self.interval_note()]
        return Summary(
            f"Comparison of {subject_of(result)}, by {result.design.by}",
            self.sentence,
            [self._estimates(), self._lifts(), *self.further_tables(most_rows)],
            self.stated_prior,
            [
                *self._evidence(),
                Remark.joined(notes),
                formats.rows_note(result.rows, result.left_out),
            ],
        )

    def fields(self) -> dict[str, Any]:
        result = self.result
        fields = super().fields() | {
            "metric": result.endpoint.name,
            "guardrail": result.endpoint.role == GUARDRAIL,
            "role": result.endpoint.role,
            "margin": result.endpoint.margin,
            "control": result.control,
            "best_is": "lowest" if result.rules.lower_is_better else "highest",
            "lift_kind": "relative" if result.metric.RELATIVE else "difference",
            "dispersion": result.findings.dispersion,
            "trends": [asdict(each) | {"is_fading": each.is_fading} for each in result.trends],
            "cap": result.capped and result.capped.limit,
            **factor_fields(self.log_bayes_factor),
            "sensitivity": [
                {"name": name, "prior": prior.fields, **factor_fields(log_factor)}
                for name, (prior, log_factor) in result.findings.bayes_factors.items()
            ],
            "arms": self.table,
        }
        if prior := result.learned_prior or result.rules.lift_prior:
            fields["lift_prior"] = prior.fields
        if result.curves is not None:
            fields["horizon"] = result.metric.given["horizon"]
        further = {"segments": result.segments, "trace": result.trace, "curves": result.curves}
        return fields | {name: table for name, table in further.items() if table is not None}

    def interval_note(self) -> str:
        result = self.result
        kind = ": the shortest for arms, and equal-tailed for lifts" if result.coverage.hdi else ""
        notes = [f"Intervals are {formats.mass_label(result.coverage.mass)}{kind}."]
        if result.trace is not None:
            notes.append("Those of lifts, and the decisions, stay valid however often you check.")
        else:
            advice = "" if result.design.own_model else "For repeated checks, use `over=`."
            notes.append(Remark("Decisions assume one check, at a planned size.", advice))
        shared = {"variants": len(result.variants), "goals": result.design.goals}
        if several := [f"{count} {name}" for name, count in shared.items() if count > 1]:
            notes.append(f"Lifts' intervals are widened for comparing {' on '.join(several)}.")
        if result.rules.lift_prior:
            mean, sd = (compact(100 * each) for each in result.rules.lift_prior.fields.values())
            notes.append(f"Lifts are shrunk under a prior of mean {mean}% and SD {sd}%.")
        return Remark.joined(notes)

    def notes(self) -> list[str]:
        """Those that are about this metric alone."""
        result = self.result
        notes = list(result.findings.notes)
        if result.capped:
            limit, rows = compact(result.capped.limit), counted(result.capped.rows, "value")
            notes.append(f"Capped {rows} at {limit}.")
        if result.learned_prior:
            mean, sd = (f"{each:.2g}" for each in result.learned_prior.fields.values())
            notes.append(
                Remark(
                    f"Across segments, the log of the ratio has mean {mean} and SD {sd}.",
                    f"To use that spread as a new test's prior, give `lift_prior={sd}`.",
                )
            )
        return notes

    def further_tables(self, most_rows: int, caption: str = "") -> list[Table]:
        result, tables = self.result, []
        most = _BRIEF_ROWS if most_rows <= 20 else most_rows
        if result.segments is not None:
            rows = result.segments.to_pylist()
            shown = rows
            if len(rows) > most:
                known = (row for row in rows if not math.isnan(row["relative_lift"]))
                ranked = sorted(known, key=lambda row: -row["relative_lift"])
                shown = (
                    ranked if len(ranked) <= most else ranked[: most // 2] + ranked[-most // 2 :]
                )
            part = f", the highest and lowest of {len(rows):,}" if len(shown) < len(rows) else ""
            cells = {"raw lift": [change(row["raw_lift"]) for row in shown], **lift_cells(shown)}
            labels = self._labels(shown, segment=result.design.within)
            title = f"Lift{caption} by segment, shrunk towards the average{part}:"
            tables.append(Table.of(cells, labels=labels, caption=title))
        if result.trace is not None:
            shown = _milestones(result.trace, len(result.rules.arms) - 1, most)
            cells = {
                "lift": [change(row["relative_lift"]) for row in shown],
                **{e: [change(row[f"safe_{e}"]) for row in shown] for e in ("lower", "upper")},
                "decision": [row["decision"] for row in shown],
            }
            part = ", at some of the periods" if len(shown) < len(result.trace) else ""
            labels = self._labels(shown, period=result.design.over)
            tables.append(
                Table.of(cells, labels=labels, caption=f"Cumulative lift{caption}{part}:")
            )
        return tables

    def _labels(self, rows: list[Row], **first: str | None) -> dict[str, list[str]]:
        columns = {**first, "group": self.result.design.by}
        return {name: [row[key] for row in rows] for key, name in columns.items() if name}

    def _estimates(self) -> Table:
        arms, rows = self.table.to_pydict(), self.table.to_pylist()
        show = self.style(self.result.metric, arms["lower"], arms["upper"])
        cells = {
            "count": count_cells(self.result.metric, arms),
            **{name: list(map(show, arms[name])) for name in ("mean", "lower", "upper")},
        }
        if not self._has_stricter_test:
            cells["P(best)"] = list(map(probability, arms["prob_best"]))
            in_percent = self.in_percent and is_proportion(self.result.metric)
            cells["exp. loss"] = [_loss(row, in_percent) for row in rows]
        return Table.of(cells, labels=self._labels(rows))

    def _lifts(self) -> Table:
        rows, cells = variants(self.result), {}
        if not self.result.metric.RELATIVE and all(
            row["relative_lift"] is not None for row in rows
        ):
            cells["difference"] = [formats.signed(row["difference"]) for row in rows]
        cells |= lift_cells(rows)
        if not self._has_stricter_test:
            cells["P(beats)"] = [probability(row["prob_beats_control"]) for row in rows]
        cells["decision"] = [row["decision"] for row in rows]
        return Table.of(cells, labels=self._labels(rows))

    @property
    def _has_stricter_test(self) -> bool:
        """Whether decisions need more than the posterior, whose probabilities would mislead."""
        return self.result.trace is not None or bool(self.result.findings.swayed)

    def _evidence(self) -> list[str]:
        """One mean or two, where the Bayes factor rests on what the decision rests on."""
        result, factor = self.result, self.log_bayes_factor
        is_jzs = isinstance(result.metric, Means | Summaries) and not result.metric.is_ratio
        is_one_look = not (self._has_stricter_test or result.rules.lift_prior)
        if not (is_jzs and is_one_look and result.is_sound):
            return []
        if math.isnan(factor):
            return ["This prior is improper, so there is no Bayes factor."]
        if not result.findings.can_pool:
            return ["The arms' spreads differ, so no Bayes factor is given: it assumes one spread."]
        means = ["one mean", "two" if len(result.variants) == 1 else "one for each arm"]
        if factor < 0:
            means = ["two means" if len(result.variants) == 1 else "a mean for each arm", "one"]
        said = (
            f"The data are {from_log(abs(factor))} times as likely with {means[0]} as with "
            f"{means[1]}, {graded(factor)}. The prior of this Bayes factor is {result.prior.name}."
        )
        if factor > 0 and any(row["decision"] in (BETTER, WORSE) for row in variants(result)):
            said += " That prior expects a larger difference than the one that the interval finds."
        return [said]


def lift_cells(rows: list[Row]) -> dict[str, list[str]]:
    """In per cent, or where that means nothing, as a difference."""

    def cell(row: Row, end: str) -> str:
        if row["relative_lift"] is None:
            return formats.signed(row[f"difference{end}"])
        return change(row[f"relative_lift{end}"])

    headings = zip(("lift", "lower", "upper"), ENDS, strict=True)
    return {heading: [cell(row, end) for row in rows] for heading, end in headings}


def _milestones(trace: pa.Table, width: int, most: int) -> list[Row]:
    """The last look, each variant's first decision, and other looks evenly spaced."""
    rows, looks = trace.to_pylist(), len(trace) // width
    decided = np.reshape([row["decision"] != UNDECIDED for row in rows], (looks, width))
    firsts = decided.argmax(axis=0)[decided.any(axis=0)]
    spaced = np.linspace(looks - 1, 0, max(most // width - len(firsts), 1)).round()
    return [row for at, row in enumerate(rows) if at // width in {*firsts, *spaced}]


def _loss(row: Row, in_percent: bool) -> str:
    loss = row["expected_loss"]
    if loss < 1e-9 * (row["upper"] - row["lower"]):
        return "~0"
    if in_percent:
        return f"{number(100 * loss, 2)}%" if loss >= 1e-6 else "<0.0001%"
    return number(loss)
