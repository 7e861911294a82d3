"""The answer of `rates` with `adjust`, in words."""

from dataclasses import replace
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount import formats
from pseudocount.formats import listed, number, shortened
from pseudocount.metrics.families import GAUSSIAN
from pseudocount.ranking.adjusted import AdjustedRates
from pseudocount.report.base import Summary, Table
from pseudocount.report.plots.rates import draw_rates
from pseudocount.report.rates import RatesReport


class AdjustedReport(RatesReport):
    result: AdjustedRates

    def figure(self) -> Any:
        """That of any rates, with each group's adjusted rate in place of its raw one."""
        result, size = self.result, self.result.grouping.metric.TOTALS[-1]

        def replaced(table: pa.Table, name: str, column: Any) -> pa.Table:
            return table.set_column(table.column_names.index(name), name, column)

        everything = replaced(result.everything, "raw", result.everything["adjusted"])
        adjusted = replace(
            result,
            everything=replaced(everything, size, pa.array(result.worth)),
            table=replaced(result.table, "raw", result.table["adjusted"]),
        )
        return draw_rates(adjusted, is_adjusted=True)

    @property
    def sentence(self) -> str:
        columns = listed([shortened(name, 30) for name in self.result.grouping.adjust])
        moves = [
            f"{self._name(row)} {verb} most, "
            f"from rank {row['unadjusted_rank']:,} to {row['rank']:,}"
            for verb, row in self._movers().items()
        ]
        moved = ", and ".join(moves) or "no group changes rank"
        return f"{super().sentence} Through adjusting for {columns}, {moved}."

    def _movers(self) -> dict[str, dict[str, Any]]:
        table = self.result.everything
        gains = np.subtract(table["unadjusted_rank"], table["rank"])
        ways = {"rises": gains, "falls": -gains}
        return {
            verb: table.slice(int(each.argmax()), 1).to_pylist()[0]
            for verb, each in ways.items()
            if each.max() > 0
        }

    @property
    def _is_mean(self) -> bool:
        return self.result.grouping.metric.FAMILY is GAUSSIAN

    def _arranged(self, table: Table, shown: dict[str, list[Any]]) -> Table:
        show = formats.style_for(shown["lower"], shown["upper"]) if self._is_mean else number
        columns = {}
        for heading, cells in table.columns.items():
            if heading != "shrunk" and (heading != "raw" or self._is_mean):
                columns[heading] = cells
            if heading == "raw":
                columns["expected"] = list(map(show, shown["expected"]))
        columns["was"] = [f"{rank:,}" for rank in shown["unadjusted_rank"]]
        return Table(columns, table.text)

    def summary(self, most_rows: int) -> Summary:
        plain, result = super().summary(most_rows), self.result
        noun = "mean" if self._is_mean else "count"
        notes = [
            f"Estimates are at the whole table's mix of cases. expected is the {noun} that a "
            "group's own cases would give an average group, and was is its rank before adjusting.",
            *plain.notes,
        ]
        if result.of_groups:
            notes.append(
                f"Each group has one value of {listed(result.of_groups)}, so a group gets no "
                "credit for what it shares with others of that value."
            )
        if gaps := [f"{count:,} in {shortened(n, 30)}" for n, count in result.missing.items()]:
            notes.append(f"Blanks count as a kind of case of their own: {listed(gaps, most=21)}.")
        return replace(plain, tables=plain.tables[:1], notes=notes)

    def fields(self) -> dict[str, Any]:
        result = self.result
        return super().fields() | {"adjust": list(result.grouping.adjust), "terms": result.terms}
