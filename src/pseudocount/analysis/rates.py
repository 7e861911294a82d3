"""Many groups' rates, shrunk towards each other and ranked."""

import math
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.analysis import wording
from pseudocount.analysis.answers import Coverage, Result, cell_labels, count_cells, count_fields
from pseudocount.analysis.columns import Columns, Kind
from pseudocount.analysis.priors import PriorChoice
from pseudocount.analysis.shrinking import covariate_of, fit_rates, fit_shares
from pseudocount.analysis.totals import Totals
from pseudocount.analysis.wording import Summary, Table, counted, shortened
from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats, Indices

_RISING = ("rank", "group", "category", "input")


@dataclass(frozen=True)
class Listing:
    """Which rows to list, and in what order. Numbers other than the rank go from high to low."""

    sort: str = "rank"
    reverse: bool = False
    top: int | None = None

    def __post_init__(self) -> None:
        if self.top is not None and self.top < 1:
            raise InputError(f"--top must be 1 or more, not {self.top}.")

    def of(self, table: pa.Table) -> pa.Table:
        if self.sort == "input":
            order = pa.array(np.arange(len(table))[:: -1 if self.reverse else 1])
        elif self.sort in table.column_names:
            way = "ascending" if (self.sort in _RISING) != self.reverse else "descending"
            keys = {"key": table[self.sort]}
            if self.sort == "rank" and "category" in table.column_names:
                keys = {"group": table["group"], **keys}
            order = arrow.sort_indices(pa.table(keys), [(key, way) for key in keys])
        else:
            choices = ", ".join(table.column_names)
            raise InputError(f"--sort takes input or a field ({choices}), not {self.sort!r}.")
        return table.take(order[: self.top])


@dataclass(frozen=True, kw_only=True)
class Rates(Result):
    """`table` has the rows that were asked for, and `everything` has them all, in input order."""

    everything: pa.Table
    columns: Columns
    above: float | None

    @property
    def sentence(self) -> str:
        everything = self.everything
        if "category" in everything.column_names:
            return self._contrast()
        at = int(np.argmax(everything["mean"]))
        (best,) = everything.slice(at, 1).to_pylist()
        estimate = self._estimate(best)
        if len(everything) == 1:
            return f"The estimated rate is {estimate}."
        plural = "categories" if self.columns.category else "groups"
        highest = f"highest estimated {self.columns.noun}"
        opening = f"Of {len(everything):,} {plural}"
        if (tied := np.count_nonzero(np.asarray(everything["rank"]) == 1)) > 1:
            return f"{opening}, {tied:,} tie for the {highest}, {estimate}."
        rivals = int(np.sum(np.asarray(everything["upper"]) >= best["lower"])) - 1
        doubt = f"Its interval overlaps {counted(rivals, 'other')}, so its lead is not certain."
        return f"{opening}, {self._name(best)} has the {highest}, {estimate}. " + (
            doubt if rivals else "No other interval reaches its own."
        )

    def summary(self, most_rows: int) -> Summary:
        shown = self.table[:most_rows].to_pydict()
        show = wording.style_for(shown["lower"], shown["upper"])
        labels = {self.columns.by or self.columns.category or "group": shown["group"]}
        if "category" in shown:
            labels[str(self.columns.category)] = shown["category"]
        numbers = {
            "count": count_cells(self.columns.kind, shown),
            "raw": [show(math.nan if raw is None else raw) for raw in shown["raw"]],
            **{name: list(map(show, shown[name])) for name in ("mean", "lower", "upper")},
            "shrunk": [f"{each:.0%}" for each in shown["shrinkage"]],
        }
        if self.above is not None:
            numbers[f"P>{self.above:g}"] = list(map(wording.probability, shown["prob_above"]))
        ranks = {} if "category" in shown else {"rank": [f"{rank:,}" for rank in shown["rank"]]}
        notes = [f"Lower and upper bound the {self.coverage}."]
        if (listed := len(shown["group"])) < len(self.everything):
            notes[0] += f" Showing {listed:,} of {len(self.everything):,}; see --top and --sort."
        notes.append(wording.rows_note(self.rows, self.left_out))
        if len(self.everything) == 1 < self.rows and not self.columns.by:
            notes[-1] += " They form one group; --by gives each group a rate."
        title = f"{self.columns.noun.capitalize()}s of {self.columns.subject}"
        return Summary(
            f"{title}, by {self.columns.by}" if self.columns.by else title,
            self.sentence,
            [Table.of(numbers, labels=labels, before=ranks)],
            str(self.prior),
            notes,
        )

    def _own_fields(self) -> dict[str, Any]:
        above = {} if self.above is None else {"above": self.above}
        return {**above, "groups": self.table}

    def _name(self, row: dict[str, Any]) -> str:
        return wording.named(row["group"], self.columns.by or self.columns.category)

    def _estimate(self, row: dict[str, Any]) -> str:
        show = wording.style_for([row["lower"]], [row["upper"]])
        return f"{show(row['mean'])} ({self.coverage} {show(row['lower'])} to {show(row['upper'])})"

    def _contrast(self) -> str:
        """The category whose estimated share differs most among the groups."""
        categories = len(arrow.unique(self.everything["category"]))
        means = np.asarray(self.everything["mean"]).reshape(-1, categories)
        widest = int(np.ptp(means, axis=0).argmax())
        ends = np.argsort(means[:, widest])[[0, -1]] * categories + widest
        low, high = self.everything.take(ends).to_pylist()
        return (
            f"Across {counted(len(means), 'group')}, the estimated share of "
            f"{shortened(low['category'])} varies most: from {self._estimate(low)} in "
            f"{self._name(low)} to {self._estimate(high)} in {self._name(high)}."
        )


def estimate_rates(
    totals: Totals,
    columns: Columns,
    prior: PriorChoice,
    coverage: Coverage,
    listing: Listing,
    above: float | None = None,
) -> Rates:
    """Each group's posterior rate, or each category's share within each group."""
    columns.review(totals)
    highest = math.inf if columns.kind is Kind.EVENTS else 1
    if above is not None and not 0 <= above <= highest:
        raise InputError(f"--above must be a possible rate, such as 0.25 for 25%, not {above:g}.")
    if columns.category:
        groups, categories, grid = columns.shares(totals)
        fit = fit_shares(grid, categories.to_pylist(), prior)
        labels = cell_labels(groups, categories) if columns.by else {"group": categories}
        rivals = len(categories)
        hits, size = grid.ravel(), grid.sum(axis=1).repeat(rivals)
    else:
        fit = fit_rates(totals, columns, prior)
        labels, hits, size, rivals = {"group": totals.groups}, totals.hits, totals.size, len(totals)
    mean, shrinkage, posterior = fit.estimates
    lower, upper = coverage.of(posterior)
    estimates = {"mean": mean, "lower": lower, "upper": upper, "shrinkage": shrinkage}
    fields = {
        **labels,
        **count_fields(columns.kind, hits, size),
        **{name: values[fit.entry] for name, values in estimates.items()},
        "rank": _ranks(mean, fit.entry, rivals),
    }
    if above is not None:
        fields["prob_above"] = posterior.sf(above)[fit.entry]
    if fit.prior_mean is not None:
        fields["prior_by"] = covariate_of(totals, columns)
        fields["prior_mean"] = fit.prior_mean[fit.entry]
    everything = pa.table(fields)
    return Rates(
        table=listing.of(everything),
        everything=everything,
        columns=columns,
        above=above,
        prior=fit.prior,
        coverage=coverage,
        rows=totals.rows,
        left_out=totals.left_out,
    )


def _ranks(mean: Floats, entry: Indices, rivals: int) -> Indices:
    """From 1 for the highest within each run of `rivals` cells. Equal estimates share a rank."""
    level = np.unique(-mean, return_inverse=True)[1][entry]
    run = np.arange(len(entry)) // rivals
    ranks = arrow.rank(pa.array(run * len(mean) + level), tiebreaker="min")
    return np.asarray(ranks, np.intp) - run * rivals
