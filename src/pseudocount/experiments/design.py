"""What an experiment measured, and the part that each other column plays."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Self

from pseudocount.errors import InputError
from pseudocount.experiments.caps import Cap
from pseudocount.experiments.endpoints import GOAL, Endpoint, endpoints_of
from pseudocount.io.options import Wanted
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.grouped import GROUP

SEGMENT, PERIOD, UNIT = "segment", "period", "unit"
MOST_COVARIATES = 5
"""The most columns that `adjust` takes."""

_PARTS = ("unit", "adjust", "within", "over", "cap")


@dataclass(frozen=True)
class Design:
    by: str
    endpoints: tuple[Endpoint, ...]
    unit: str | None = None
    adjust: tuple[str, ...] = ()
    within: str | None = None
    over: str | None = None
    cap: Cap | None = None

    @classmethod
    def of(cls, options: Mapping[str, Any], endpoints: Sequence[Endpoint] | None = None) -> Self:
        """From the keywords of `compare`, which also give the `endpoints` if there are none."""
        parts = {name: options.get(name) for name in _PARTS}
        parts["adjust"] = tuple(dict.fromkeys(parts["adjust"] or ()))
        parts["cap"] = None if parts["cap"] is None else Cap.of(parts["cap"])
        return cls(options["by"], tuple(endpoints or endpoints_of(options)), **parts)  # type: ignore[arg-type]

    def __post_init__(self) -> None:
        given = [name for name in _PARTS if getattr(self, name)]
        if (role := self.own_model) and len(self.metrics) > 1:
            raise InputError(f"`{role}=` goes with one metric.")
        if role and given:
            raise InputError(f"`{given[0]}=` does not go with `{role}=`.")
        if any(metric.IS_SUMMARY for metric in self.metrics):
            if unfit := [name for name in given if name in ("unit", "adjust", "cap")]:
                raise InputError(f"`{unfit[0]}=` needs the rows themselves, not `mean=` and `sd=`.")
            if any(metric.IS_GUARDRAIL for metric in self.metrics):
                raise InputError("With summaries, `guardrail=` names one of the metrics' columns.")
        if self.cap and not any(map(self.is_capped, self.metrics)):
            raise InputError("`cap=` goes with `value=` or `events=`.")
        if len(self.adjust) > MOST_COVARIATES:
            raise InputError(f"`adjust=` takes up to {MOST_COVARIATES} columns.")
        measured = {self.by, *(each.column for each in self.endpoints)}
        if same := [name for name in self.adjust if name in measured]:
            raise InputError(f"`adjust=` takes what was known before the test, not {same[0]!r}.")
        for role, name in ("unit", self.unit), ("within", self.within), ("over", self.over):
            if name == self.by:
                raise InputError(f"`{role}=` and `by=` both name {name!r}.")
        if not self.goals:
            role = self.endpoints[0].role
            raise InputError(f"`{role}=` goes beside a metric that the test means to move.")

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
    def keys(self) -> dict[str, str]:
        """The column behind each key of a cell."""
        columns = {GROUP: self.by, SEGMENT: self.within, PERIOD: self.over}
        return {key: name for key, name in columns.items() if name}

    @property
    def wanted(self) -> Wanted:
        roles = {self.by: "by"}
        for metric in self.metrics:
            added = {metric.subject: "guardrail"} if metric.IS_GUARDRAIL else {}
            roles |= {name: role for role, name in metric.columns.items()} | added
        roles |= dict.fromkeys(self.adjust, "adjust")
        roles |= {
            name: role for role in ("unit", "within", "over") if (name := getattr(self, role))
        }
        return Wanted(roles, amounts={k: v for m in self.metrics for k, v in m.amounts.items()})

    def is_capped(self, metric: Estimand[Any]) -> bool:
        return self.cap is not None and metric.CAN_BE_CAPPED
