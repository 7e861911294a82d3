"""The answer of `compare` on shares: whether the groups differ, and which categories drive it."""

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from pseudocount import formats
from pseudocount.errors import Remark, spelled
from pseudocount.experiments.shares.compare import SharesComparison
from pseudocount.experiments.standings import ENDS, HIGHER, LOWER
from pseudocount.formats import from_log, listed, shortened
from pseudocount.metrics.metric import GOAL
from pseudocount.numerics.arrays import Indices
from pseudocount.report.base import ResultReport, Summary, Table
from pseudocount.report.bayes_factors import factor_fields, graded
from pseudocount.report.phrases import Row
from pseudocount.report.plots.shares import category_labels, draw_shares
from pseudocount.report.signals import Signal
from pseudocount.report.verdicts import mismatch

_STRONG = math.log(10)
_TOLD = 3
"""How many calls the headline names."""


@dataclass(frozen=True)
class SharesReport(ResultReport[SharesComparison]):
    cautions: Sequence[str] = ()

    @property
    def _log_factor(self) -> float:
        return self.result.bayes_factors["chosen"][1]

    @cached_property
    def _order(self) -> Indices:
        """The variants' rows: calls first, and then by how far the share moved."""
        decisions = np.array(self.table["decision"].to_pylist())
        is_called = (decisions == HIGHER) | (decisions == LOWER)
        order = np.lexsort((-abs(np.asarray(self.table["difference"])), ~is_called))
        return np.asarray(order[np.asarray(self.table["decision"].is_valid())[order]])

    @cached_property
    def _calls(self) -> list[Row]:
        fields = self.table.select(["group", "category", "mean", "decision"]).take(self._order)
        return [row for row in fields.to_pylist() if row["decision"] in (HIGHER, LOWER)]

    @property
    def sentence(self) -> str:
        result, by = self.result, shortened(self.result.question.by)
        if result.split and result.split.mismatch:
            return spelled(mismatch(result.split))
        if result.doubts:
            return spelled(
                Remark.joined(["No call: the data can be read two ways.", *result.doubts])
            )
        shares, odds = self._subject, from_log(abs(self._log_factor))
        if self._log_factor <= -_STRONG:
            opening = f"The {shares} differ by {by}, with a Bayes factor of {odds} to 1."
        elif self._calls:
            opening = f"Some {shares} differ by {by}, though the evidence overall is not strong."
        elif self._log_factor >= _STRONG:
            opening = f"The {shares} look alike by {by}, with a Bayes factor of {odds} to 1."
        else:
            opening = f"Undecided: the {shares} do not clearly differ by {by}."
        return Remark.joined([opening, *self._drivers(), *self._units()])

    @property
    def _subject(self) -> str:
        noun = self.result.question.metric.category
        return "shares" if noun == "category" else f"shares of {shortened(noun)}"

    def _name(self, group: str) -> str:
        return formats.named(group, self.result.question.by)

    @cached_property
    def _labels(self) -> dict[str, str]:
        return category_labels(self.result.community.categories.to_pylist())

    def _drivers(self) -> list[str]:
        if not self._calls:
            return ["No one category clearly drives it."] if self._log_factor <= -_STRONG else []
        names = self.result.community.categories.to_pylist()
        start = self.result.community.groups.to_pylist().index(self.result.control) * len(names)
        control = dict(zip(names, self.table["mean"][start:].to_pylist(), strict=False))
        told = [
            f"{formats.named(self._labels[row['category']], self.result.question.metric.category)} "
            f"is {row['decision']} in "
            f"{self._name(row['group'])} ({_share(row['mean'])} against "
            f"{_share(control[row['category']])})"
            for row in self._calls[:_TOLD]
        ]
        sentences = [f"Compared with {self._name(self.result.control)}, {listed(told)}."]
        if len(self._calls) > _TOLD:
            moved = len({row["category"] for row in self._calls})
            sentences.append(f"In all, {moved:,} of {len(names):,} categories differ.")
        return sentences

    def _units(self) -> list[str]:
        community = self.result.community
        if not community.has_units:
            return []
        units = community.units
        sizes = f"{units.min():,}" + (f" to {units.max():,}" if np.ptp(units) else "")
        if community.unit:
            return [f"Each {shortened(community.unit)} is one unit, and a group has {sizes}."]
        return [f"The rows vary as separate samples do, and a group has {sizes}."]

    def summary(self, most_rows: int) -> Summary:
        result, question = self.result, self.result.question
        rows = self.table.take(self._order[:most_rows]).to_pylist()
        width = len(result.community.categories)
        start = result.community.groups.to_pylist().index(result.control) * width
        bases = self.table["mean"].take(start + self._order[:most_rows] % width).to_pylist()
        cells = {
            "control": list(map(_share, bases)),
            "share": [_share(row["mean"]) for row in rows],
            **{
                name: [_lift(row[f"lift{end}"]) for row in rows]
                for name, end in zip(("lift", "lower", "upper"), ENDS, strict=True)
            },
            "decision": [row["decision"] for row in rows],
        }
        labels = {question.metric.category: [self._labels[row["category"]] for row in rows]}
        caption = f"Against {self._name(result.control)}"
        if len(result.community.groups) > 2:
            labels = {question.by: [row["group"] for row in rows], **labels}
        else:
            caption = f"In {self._name(rows[0]['group'])}, against {self._name(result.control)}"
        if len(rows) < len(self._order):
            caption += f", the first {len(rows)} of {len(self._order):,}"
        return Summary(
            f"S{self._subject[1:]}, by {question.by}",
            self.sentence,
            [Table.of(cells, labels=labels, caption=f"{caption}:")],
            "" if result.community.has_units else str(result.prior),
            [
                spelled(Remark.joined(self._notes())),
                formats.rows_note(result.rows, result.left_out),
            ],
            signals=[self._signal],
        )

    @property
    def _signal(self) -> Signal:
        result = self.result
        if result.doubts or (result.split and result.split.mismatch):
            return Signal.DOUBT
        if self._calls or self._log_factor <= -_STRONG:
            return Signal.DIFFERENT
        return Signal.ALIKE if self._log_factor >= _STRONG else Signal.UNDECIDED

    def _notes(self) -> list[str]:
        result = self.result
        notes = [
            "Shares are relative: when one rises, the rest fall. Lifts are shrunk, and their "
            f"intervals widened so that about {formats.mass_label(1 - result.coverage.mass)} of "
            "calls at most are false."
        ]
        if self._log_factor > -_STRONG:
            notes.append(
                f"The Bayes factor for equal shares is {from_log(self._log_factor)}, "
                f"{graded(self._log_factor)}."
            )
        if not result.community.has_units:
            notes.append("Every count is taken for an independent draw.")
        elif not result.community.unit:
            notes.append(
                Remark(advice="If the rows are only parts of one count, give `independent=True`.")
            )
        return notes

    def doubts(self) -> list[str]:
        split = self.result.split
        return [self.sentence] if self.result.doubts or (split and split.mismatch) else []

    def asides(self) -> list[str]:
        return [self.sentence, formats.rows_note(self.result.rows, self.result.left_out)]

    def figure(self) -> Any:
        return draw_shares(self.result, self._order)

    def fields(self) -> dict[str, Any]:
        result, community = self.result, self.result.community
        return super().fields() | {
            "metric": result.question.metric.category,
            "guardrail": False,
            "role": GOAL,
            "margin": None,
            "control": result.control,
            "best_is": "lowest" if result.question.lower_is_better else "highest",
            "lift_kind": "relative",
            "dispersion": result.dispersion if community.has_units else None,
            "trends": [],
            "cap": None,
            **factor_fields(self._log_factor),
            "sensitivity": [
                {"name": name, "prior": prior.fields, **factor_fields(log_factor)}
                for name, (prior, log_factor) in result.bayes_factors.items()
            ],
            "arms": self.table,
            "choice": None,
            "doubts": list(map(spelled, result.doubts)),
            "unit": community.unit if community.has_units else None,
            "split": result.split and result.split.fields,
            "log": None,
            "notes": list(map(spelled, self.cautions)),
        }


def _lift(value: float) -> str:
    """A rare share may have grown by any amount.

    >>> _lift(0.25), _lift(40), _lift(math.inf)
    ('+25%', '×41', '>×999')
    """
    if value < 9:
        return formats.percent(value)
    return f"×{value + 1:.0f}" if value < 998 else ">×999"


def _share(value: float) -> str:
    if value < 1e-5:
        return "<0.001%"
    return f"{formats.number(100 * value, 3 if value >= 0.1 else 2)}%"
