"""The answer of `rates`, in words."""

import math
from collections.abc import Iterable
from functools import cached_property
from typing import Any

import numpy as np
import pyarrow.compute as arrow

from pseudocount import formats
from pseudocount.errors import Remark, spelled
from pseudocount.formats import capitalised, compact, counted, shortened
from pseudocount.metrics.studies import Studies
from pseudocount.ranking.rates import Rates
from pseudocount.report.base import ResultReport, Summary, Table, count_cells
from pseudocount.report.plots.forest import draw_forest
from pseudocount.report.plots.rates import draw_rates
from pseudocount.report.population import PopulationReport
from pseudocount.report.quantities import Style, is_proportion, metric_label

_MOSTLY_PRIOR = 0.5
"""A group that is shrunk further than this is not called the leader."""


class RatesReport(ResultReport[Rates]):
    def figure(self) -> Any:
        if self._pools_studies:
            return draw_forest(self.result, self._population.fields)
        return draw_rates(self.result)

    @property
    def _pools_studies(self) -> bool:
        return isinstance(self.result.grouping.metric, Studies)

    @cached_property
    def _population(self) -> PopulationReport:
        return PopulationReport(self.result, self._style)

    def _style(self, lower: Iterable[float], upper: Iterable[float]) -> Style:
        return self.style(self.result.grouping.metric, lower, upper)

    @property
    def _category(self) -> str | None:
        return self.result.grouping.category

    @property
    def sentence(self) -> str:
        grouping = self.result.grouping
        if not (grouping.unit and grouping.is_unit_found):
            return self._finding()
        return (
            f"{self._finding()} The rows of each {shortened(grouping.unit.name)} keep to one "
            "group, and the intervals allow for their likeness."
        )

    def _finding(self) -> str:
        everything = self.result.everything
        if "category" in everything.column_names:
            return self._contrast()
        if self.result.lead:
            return self._poll(self.result.lead)
        if self._pools_studies and self._population.fields["overall"]:
            return (
                f"Pooled over {len(everything):,} groups, {self.result.grouping.metric.subject} is "
                f"{self._population.stated('overall')}. {self._population.spread_notes()[0]}"
            )
        means = np.asarray(everything["mean"])
        measure = self.result.grouping.metric.described()
        if len(everything) == 1:
            return f"{capitalised(measure)} is about {self._estimate(everything.to_pylist()[0])}."
        opening = f"Of {len(everything):,} groups"
        if not (enough := np.asarray(everything["shrinkage"]) <= _MOSTLY_PRIOR).any():
            show = self._style(
                np.asarray(everything["lower"])[:100], np.asarray(everything["upper"])[:100]
            )
            return (
                f"{opening}, none has enough data to stand out. Estimates of {measure} run from "
                f"{show(means.min())} to {show(means.max())}, and all are mostly the prior."
            )
        (best,) = everything.slice(int(np.argmax(np.where(enough, means, -np.inf))), 1).to_pylist()
        tied = np.count_nonzero(enough & (means == best["mean"]))
        leader = f"{tied:,} tie for the lead" if tied > 1 else f"{self._name(best)} leads"
        if higher := int(np.sum(means > best["mean"])):
            return (
                f"{opening}, {leader} among those with enough data: {measure} is about "
                f"{self._estimate(best)}. {counted(higher, 'other ranks', 'others rank')} higher, "
                "on very little data."
            )
        verdict = f"{opening}, {leader}: {measure} is about {self._estimate(best)}."
        return verdict if tied > 1 else f"{verdict} {self._lead(best)}"

    def _lead(self, best: dict[str, Any]) -> str:
        """How sure it is that the leader is the highest."""
        if top_k := self.result.top_k:
            place = "the highest" if top_k == 1 else f"among the {top_k} highest"
            return f"It is {place} with probability {formats.probability(best['prob_top_k'])}."
        if best["rank_upper"] == 1:
            return "Its lead is clear."
        return f"Its true rank could be from {best['rank_lower']:,} to {best['rank_upper']:,}."

    def _poll(self, lead: dict[str, float]) -> str:
        everything = self.result.everything
        order = np.argsort(-np.asarray(everything["mean"]), kind="stable")
        first, second = everything.take(order[:2]).to_pylist()
        show = formats.style_for([100 * lead["lower"]], [100 * lead["upper"]])
        margin, lower, upper = (show(100 * lead[name]) for name in ("mean", "lower", "upper"))
        standing = f"leads {self._name(second)} by {margin} points"
        if first["mean"] == second["mean"]:
            standing = f"is level with {self._name(second)}, at 0 points"
        return (
            f"Of {len(everything):,} categories, {self._name(first)} {standing} "
            f"({formats.mass_label(self.result.coverage.mass)} interval {lower} to {upper}). "
            f"It is truly first with probability {formats.probability(lead['probability'])}."
        )

    def summary(self, most_rows: int) -> Summary:
        result, metric, by = self.result, self.result.grouping.metric, self.result.grouping.by
        shown = self.table[: result.top or most_rows].to_pydict()
        show = self._style(shown["lower"], shown["upper"])
        labels = {by or self._category or "group": shown["group"]}
        if "category" in shown:
            labels[str(self._category)] = shown["category"]
        if result.grouping.within:
            labels[result.grouping.within] = shown["within"]
        numbers = {
            "se" if self._pools_studies else "count": count_cells(metric, shown),
            "raw": [show(math.nan if raw is None else raw) for raw in shown["raw"]],
            **{name: list(map(show, shown[name])) for name in ("mean", "lower", "upper")},
            "shrunk": [f"{each:.0%}" for each in shown["shrinkage"]],
        }
        if "rank_lower" in shown and len(result.everything) > 1:
            ends = zip(shown["rank_lower"], shown["rank_upper"], strict=True)
            numbers["ranks"] = [f"{a:,}" if a == b else f"{a:,}–{b:,}" for a, b in ends]
        if result.top_k:
            numbers[f"top {result.top_k}"] = list(map(formats.probability, shown["prob_top_k"]))
        if result.above is not None:
            in_percent = self.in_percent and is_proportion(metric)
            threshold = formats.mass_label(result.above) if in_percent else f"{result.above:g}"
            numbers[f"P>{threshold}"] = list(map(formats.probability, shown["prob_above"]))
        if "forecast" in shown:
            ends = zip(*(shown[f"forecast{end}"] for end in ("", "_lower", "_upper")), strict=True)
            numbers["next"] = ["{} ({}–{})".format(*(compact(x, 3) for x in row)) for row in ends]
        if "next" in numbers or result.grouping.within:  # or the labels would have no room
            numbers = {
                name: each for name, each in numbers.items() if name not in ("raw", "shrunk")
            }
        ranks = {} if "category" in shown else {"rank": [f"{rank:,}" for rank in shown["rank"]]}
        table = self._arranged(Table.of(numbers, labels=labels, before=ranks), shown)
        notes = [self._legend(table, shown)]
        about_all = [*self._population.model_notes(), *self._population.spread_notes()]
        if said := Remark.joined(each for each in about_all if each not in self.sentence):
            notes.append(said)
        notes.append(formats.rows_note(result.rows, result.left_out))
        if len(result.everything) == 1 < result.rows and not by:
            advice = "`by=` gives each group a rate."
            notes[-1] = Remark(f"{notes[-1]} They form one group.", advice)
        title = f"{metric.NOUN.capitalize()}s of {metric_label(metric, metric.subject)}"
        return Summary(
            f"{title}, by {by}" if by else title,
            self.sentence,
            [table, *self._population.tables(most_rows)],
            str(result.prior),
            list(map(spelled, notes)),
        )

    def _arranged(self, table: Table, shown: dict[str, list[Any]]) -> Table:
        """The table with any columns that a kind of report adds or drops."""
        return table

    def _legend(self, table: Table, shown: dict[str, list[Any]]) -> str:
        """What the table's columns are, and how many of the groups it has."""
        result = self.result
        kind = "the shortest of " if result.coverage.hdi else ""
        also = ", for both the estimate (mean) and its rank" if "ranks" in table.columns else ""
        said = [f"Intervals are {kind}{formats.mass_label(result.coverage.mass)}{also}."]
        if "shrunk" in table.columns:
            said.append("shrunk is the prior's weight in the estimate.")
        if "forecast" in shown:
            coming = result.grouping.ahead or f"{compact(shown['ahead'][0])} more"
            said.append(f"next is the count to expect in {shortened(coming)}.")
        if (listed := len(shown["group"])) < len(result.everything):
            part = f"Showing {listed:,} of {len(result.everything):,}."
            said.append(Remark(part, "See `top=` and `sort=`."))
        return Remark.joined(said)

    def asides(self) -> list[str]:
        return [*super().asides(), *map(spelled, self._population.model_notes())]

    def fields(self) -> dict[str, Any]:
        asked: dict[str, Any] = {"above": self.result.above, "top_k": self.result.top_k}
        asked = {name: value for name, value in asked.items() if value is not None}
        unit = self.result.grouping.unit
        ending = {"unit": unit and unit.name, "groups": self.table}
        asked |= {"lead": self.result.lead} if self._category else {}
        return {**super().fields(), **asked, **self._population.fields, **ending}

    def _name(self, row: dict[str, Any]) -> str:
        return formats.named(row["group"], self.result.grouping.by or self._category)

    def _estimate(self, row: dict[str, Any]) -> str:
        show = self._style([row["lower"]], [row["upper"]])
        mean, lower, upper = (show(row[name]) for name in ("mean", "lower", "upper"))
        return f"{mean} ({self.result.coverage} {lower} to {upper})"

    def _contrast(self) -> str:
        """The category whose estimated share differs most among the groups."""
        categories = len(arrow.unique(self.result.everything["category"]))
        means = np.asarray(self.result.everything["mean"]).reshape(-1, categories)
        widest = int(np.ptp(means, axis=0).argmax())
        ends = np.argsort(means[:, widest])[[0, -1]] * categories + widest
        low, high = self.result.everything.take(ends).to_pylist()
        return (
            f"Across {counted(len(means), 'group')}, the estimated share of "
            f"{shortened(low['category'])} varies most: from {self._estimate(low)} in "
            f"{self._name(low)} to {self._estimate(high)} in {self._name(high)}."
        )
