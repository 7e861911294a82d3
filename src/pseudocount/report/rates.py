"""The answer of `rates`, in words."""

import math
from typing import Any

import numpy as np
import pyarrow.compute as arrow

from pseudocount import formats
from pseudocount.errors import spelled
from pseudocount.formats import counted, shortened
from pseudocount.ranking.rates import Rates
from pseudocount.report.base import ResultReport, Summary, Table, count_cells
from pseudocount.report.plots.rates import draw_rates


class RatesReport(ResultReport[Rates]):
    def figure(self) -> Any:
        return draw_rates(self.result)

    @property
    def _category(self) -> str | None:
        return self.result.grouping.columns.get("category")

    @property
    def sentence(self) -> str:
        everything = self.result.everything
        if "category" in everything.column_names:
            return self._contrast()
        at = int(np.argmax(everything["mean"]))
        (best,) = everything.slice(at, 1).to_pylist()
        estimate = self._estimate(best)
        if len(everything) == 1:
            return f"The estimated rate is {estimate}."
        plural = "categories" if self._category else "groups"
        highest = f"highest estimated {self.result.grouping.metric.NOUN}"
        opening = f"Of {len(everything):,} {plural}"
        if (tied := np.count_nonzero(np.asarray(everything["rank"]) == 1)) > 1:
            return f"{opening}, {tied:,} tie for the {highest}, {estimate}."
        rivals = int(np.sum(np.asarray(everything["upper"]) >= best["lower"])) - 1
        doubt = f"Its interval overlaps {counted(rivals, 'other')}, so its lead is not certain."
        return f"{opening}, {self._name(best)} has the {highest}, {estimate}. " + (
            doubt if rivals else "No other interval reaches its own."
        )

    def summary(self, most_rows: int) -> Summary:
        result, metric, by = self.result, self.result.grouping.metric, self.result.grouping.by
        shown = self.table[: result.top or most_rows].to_pydict()
        show = formats.style_for(shown["lower"], shown["upper"])
        labels = {by or self._category or "group": shown["group"]}
        if "category" in shown:
            labels[str(self._category)] = shown["category"]
        numbers = {
            "count": count_cells(metric, shown),
            "raw": [show(math.nan if raw is None else raw) for raw in shown["raw"]],
            **{name: list(map(show, shown[name])) for name in ("mean", "lower", "upper")},
            "shrunk": [f"{each:.0%}" for each in shown["shrinkage"]],
        }
        if result.above is not None:
            numbers[f"P>{result.above:g}"] = list(map(formats.probability, shown["prob_above"]))
        ranks = {} if "category" in shown else {"rank": [f"{rank:,}" for rank in shown["rank"]]}
        notes = [f"Lower and upper bound the {result.coverage}."]
        if (listed := len(shown["group"])) < len(result.everything):
            notes[0] += (
                f" Showing {listed:,} of {len(result.everything):,}; see `top=` and `sort=`."
            )
        notes.append(formats.rows_note(result.rows, result.left_out))
        if len(result.everything) == 1 < result.rows and not by:
            notes[-1] += " They form one group; `by=` gives each group a rate."
        title = f"{metric.NOUN.capitalize()}s of {metric.subject}"
        return Summary(
            f"{title}, by {by}" if by else title,
            self.sentence,
            [Table.of(numbers, labels=labels, before=ranks)],
            str(result.prior),
            list(map(spelled, notes)),
        )

    def fields(self) -> dict[str, Any]:
        above = {} if self.result.above is None else {"above": self.result.above}
        return {**super().fields(), **above, "groups": self.table}

    def _name(self, row: dict[str, Any]) -> str:
        return formats.named(row["group"], self.result.grouping.by or self._category)

    def _estimate(self, row: dict[str, Any]) -> str:
        show = formats.style_for([row["lower"]], [row["upper"]])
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
