"""What an experiment measured, and the part that each other column plays."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.endpoints import Endpoint
from pseudocount.experiments.entry import EntryDates
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.grouped import GROUP
from pseudocount.metrics.metric import GOAL

SEGMENT, PERIOD, UNIT = "segment", "period", "unit"


@dataclass(frozen=True)
class Design:
    by: str
    endpoints: tuple[Endpoint, ...]
    unit: str | None = None
    within: str | None = None
    over: str | None = None
    excluded: tuple[str, ...] = ()
    """Arms."""
    cumulative: bool | None = None
    """Whether rows are running totals. None if the user has not said."""
    cluster: Unit | None = None
    """The `unit`, if it was found and not named. Estimates are then still those of the rows."""
    dates: EntryDates | None = None
    """The periods that were found, where there is no `over`."""

    def __post_init__(self) -> None:
        if (role := self.own_model) and len(self.metrics) > 1:
            raise InputError(f"`{role}=` is available for one metric at a time.")
        for option, name in self._parts.items():
            if role:
                raise InputError(f"`{option}=` is not available with `{role}=`.")
            if name == self.by:
                raise InputError(f"`{option}=` and `by=` both name {name!r}.")
        if self.summed_by and any(metric.IS_SUMMARY for metric in self.metrics):
            raise InputError("`unit=` needs the rows themselves, not `mean=` and `sd=`.")
        measured = {self.by, *(name for e in self.endpoints for name in e.value_columns.values())}
        for each in self.endpoints:
            if same := [name for name in each.adjust if name in measured]:
                raise InputError(
                    f"{each.key('adjust')} takes what was known before the test, not {same[0]!r}."
                )
        if not self.goals:
            first = self.endpoints[0]
            option = first.key("role" if first.place else first.role)
            raise InputError(f"No metric is a goal, so nothing can decide. Check {option}.")

    @property
    def _parts(self) -> dict[str, str]:
        named = {"unit": self.summed_by, "within": self.within, "over": self.over}
        return {option: name for option, name in named.items() if name}

    @property
    def summed_by(self) -> str | None:
        """The column of users, if each is to be one observation."""
        return None if self.cluster else self.unit

    @property
    def metrics(self) -> list[Estimand[Any]]:
        return [each.metric for each in self.endpoints]

    @property
    def goals(self) -> int:
        return sum(each.role == GOAL for each in self.endpoints)

    @property
    def own_model(self) -> str | None:
        """The keyword, if any, whose metric has a model of its own rather than co-moments."""
        return next((metric.own_model for metric in self.metrics if metric.own_model), None)

    @property
    def needs_rows(self) -> bool:
        return any(metric.NEEDS_ROWS for metric in self.metrics)

    @property
    def covariates(self) -> dict[str, str]:
        """The columns that any metric is adjusted for, each with what named it."""
        return {name: each.key("adjust") for each in self.endpoints for name in each.adjust}

    @property
    def keys(self) -> dict[str, str]:
        """The column behind each key of a cell."""
        columns = {GROUP: self.by, SEGMENT: self.within, PERIOD: self.over}
        if self.dates:
            columns[PERIOD] = self.dates.column
        return {key: name for key, name in columns.items() if name}

    @property
    def wanted(self) -> Wanted:
        required = {self.by: "by"}
        for each in self.endpoints:
            required |= each.required
        required |= self.covariates | {name: option for option, name in self._parts.items()}
        amounts = {k: v for metric in self.metrics for k, v in metric.amounts.items()}
        found = self.cluster.columns if self.cluster else []
        found += [self.dates.column] if self.dates else []
        return Wanted(required, amounts=amounts).browsing(found)

    def codes(self, batch: Batch) -> dict[str, pa.DictionaryArray]:
        """Each row's `keys`."""
        return {
            key: self.dates.codes(batch) if self.dates and key == PERIOD else batch.codes(name)
            for key, name in self.keys.items()
        }
