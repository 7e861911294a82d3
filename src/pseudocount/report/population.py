"""What `rates` says of the groups as a whole: their likelihood, their spread, and the next one."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import pyarrow as pa

from pseudocount import formats
from pseudocount.errors import Remark
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.metrics.variance.dispersion import dispersion_note
from pseudocount.ranking.likelihoods import GAMMA, POISSON
from pseudocount.ranking.mixture import Estimates
from pseudocount.ranking.rates import Rates
from pseudocount.report.base import Table
from pseudocount.report.quantities import Style

_ENDS = ("mean", "lower", "upper")
_GROWTH = {GAMMA: "SD", POISSON: "variance"}


@dataclass(frozen=True)
class PopulationReport:
    result: Rates
    style: Callable[[Iterable[float], Iterable[float]], Style]
    """A format for estimates with these lower and upper bounds."""

    @cached_property
    def fields(self) -> dict[str, Any]:
        """With `category`, the spread and the new group are lists, with an entry for each."""
        fit = self.result.fit
        found: dict[str, Any] = {"dispersion": fit.dispersion, "likelihood": fit.likelihood}
        found |= dict.fromkeys(["new_group", "spread", "overall"])
        if population := fit.population:
            spread = population.spread
            found["new_group"] = self._entries(self._columns(population.new_group))
            ends = spread.mean, *spread.interval(self.result.coverage.mass)
            found["spread"] = self._entries(dict(zip(_ENDS, ends, strict=True)))
            found["overall"] = population.centre and self._entries(self._columns(population.centre))
        if fit.kinds:
            found["categories"] = pa.table(
                {"within": self.result.kinds, **self._columns(fit.kinds)}
            )
        return found

    def stated(self, name: str) -> str:
        """A field's mean and interval."""
        mean, lower, upper = (self.fields[name][end] for end in _ENDS)
        show = self.style([lower], [upper])
        return f"{show(mean)} ({show(lower)} to {show(upper)})"

    def model_notes(self) -> list[str]:
        fit, family = self.result.fit, self.result.grouping.metric.FAMILY
        if fit.likelihood in _GROWTH:
            return [
                f"The values are skewed, with their {_GROWTH[fit.likelihood]} in proportion to "
                f"their mean, so the likelihood is {fit.likelihood.replace('poisson', 'Poisson')}."
            ]
        if fit.dispersions is None or not isinstance(family, ConjugateFamily):
            return []
        if self.result.grouping.category:
            note = dispersion_note("The units' shares", fit.dispersion or 1, "draws")
            advice = "If rows are only parts of one count, give `independent=True`."
            return [note if self.result.grouping.unit else Remark(note, advice)]
        if fit.dispersion == 1:
            rough = formats.counted(int((fit.dispersions > 1).sum()), "group")
            return [f"In {rough}, rows vary more than they should, so the interval is widened."]
        return [dispersion_note("A group's rows", fit.dispersion or 1, family.DRAWS)]

    def spread_notes(self) -> list[str]:
        if not isinstance(self.fields["spread"], dict):
            return []
        if within := self.result.grouping.within:
            where, new = f" within one {formats.shortened(within)}", "one of a new kind"
        else:
            where, new = " about the line" if self.result.grouping.prior_by else "", "a new one"
        return [
            f"Groups truly differ{where} with an SD of {self.stated('spread')}; expect "
            f"{self.stated('new_group')} of {new}."
        ]

    def tables(self, most_rows: int) -> list[Table]:
        if (kinds := self.fields.get("categories")) is None:
            return []
        shown = kinds.sort_by([("mean", "descending")])[:most_rows].to_pydict()
        show = self.style(shown["lower"], shown["upper"])
        part = f", the highest of {len(kinds):,}" if len(kinds) > most_rows else ""
        return [
            Table.of(
                {name: list(map(show, shown[name])) for name in _ENDS},
                labels={str(self.result.grouping.within): shown["within"]},
                caption=f"What to expect of a new group{part}:",
            )
        ]

    def _columns(self, estimates: Estimates) -> dict[str, Any]:
        ends = estimates.mean, *self.result.coverage.of(estimates.posterior)
        return dict(zip(_ENDS, ends, strict=True))

    def _entries(self, columns: dict[str, Any]) -> Any:
        entries, everything = pa.table(columns).to_pylist(), self.result.everything
        if "category" not in everything.column_names:
            return entries[0]
        labels = everything["category"][: len(entries)].to_pylist()
        return [{"category": label, **each} for label, each in zip(labels, entries, strict=True)]
