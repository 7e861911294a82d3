"""An experiment's metrics, each with its part in the decision."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.guardrail import Guardrail
from pseudocount.metrics.percentages import number_of, share_of
from pseudocount.metrics.registry import metrics_for
from pseudocount.metrics.takes import taken

GOAL, SECONDARY, GUARDRAIL = ROLES = "goal", "secondary", "guardrail"
SKIP = "skip"
"""As a `fill`: blanks are meant, so rows that have one are left out without question."""


@dataclass(frozen=True)
class Endpoint:
    """Goals decide, a guardrail can stand in their way, and a secondary metric only informs."""

    name: str
    metric: Estimand[Any]
    role: str = GOAL
    lower_is_better: bool | None = None
    """None for a guardrail whose direction was not given."""
    margin: float | None = None
    """The harm that a guardrail must rule out, as a share of the control's mean."""
    min_lift: float | None = None
    fill: float | str | None = None
    """What a blank cell stands for, or `SKIP`."""
    title: str | None = None
    """What answers call it, if the user has named it."""

    def __post_init__(self) -> None:
        if self.margin is not None and self.role != GUARDRAIL:
            raise InputError(f"`margin=` is for a guardrail, which {self.name!r} is not.")
        if self.margin is not None and self.lower_is_better is None:
            raise InputError(
                f"`margin=` needs to know what harm is. Give `minimise={self.name}` or "
                f"`maximise={self.name}`."
            )
        for option in "margin", "min_lift":
            if (getattr(self, option) or 0) < 0:
                raise InputError(f"`{option}=` is a size, so it cannot be negative.")
        if self.fill is not None and (role := self.metric.own_model):
            raise InputError(f"`fill=` does not go with `{role}=`.")
        if self.metric.RELATIVE and self.fill not in (None, SKIP, 0):
            raise InputError(f"{self.name!r} is a count, so `fill=` is 0 or {SKIP}.")

    @property
    def column(self) -> str:
        return column_of(self.metric)

    @property
    def subject(self) -> str:
        return self.title or self.metric.subject

    def observations(self, batch: Batch) -> Observations:
        rows = self.metric.observations(batch)
        if self.fill is None or self.fill == SKIP:
            return rows
        return rows._replace(values=np.where(np.isnan(rows.values), self.fill, rows.values))


def column_of(metric: Estimand[Any]) -> str:
    return next(iter(metric.columns.values()))


def endpoints_of(options: Mapping[str, Any]) -> tuple[Endpoint, ...]:
    """Those that the keywords of `compare` ask for."""
    metrics, guardrails = metrics_for(options), options.get("guardrail") or ()
    for name in dict.fromkeys(guardrails):
        if name not in map(column_of, metrics):
            metrics.append(Guardrail(name, count=metrics[0].columns.get("count")))
    columns = list(map(column_of, metrics))
    directions, secondary = _directions(columns, options), options.get("secondary") or ()
    if strays := [name for name in secondary if name not in columns or name in guardrails]:
        raise InputError(f"`secondary=` names one of the metrics' columns, not {strays[0]!r}.")
    endpoints = []
    for column, metric in zip(columns, metrics, strict=True):
        role = GUARDRAIL if column in guardrails else SECONDARY if column in secondary else GOAL
        usual = options.get("lower_is_better") or (None if role == GUARDRAIL else False)
        name = column if columns.count(column) == 1 else metric.subject
        endpoints.append(Endpoint(name, metric, role, directions.get(column, usual)))
    return with_settings(_with_takes(endpoints, options), options)


def _with_takes(endpoints: list[Endpoint], options: Mapping[str, Any]) -> list[Endpoint]:
    """Several takes of a single metric are a metric each."""
    takes = options.get("take") or []
    if len(endpoints) == 1 and len(set(takes)) > 1 and not any("=" in take for take in takes):
        takes = list(dict.fromkeys(takes))
        names = [f"{take} of {endpoints[0].name}" for take in takes]
        endpoints = [replace(endpoints[0], name=name, title=name) for name in names]
    given, found = for_each("take", takes, endpoints), []
    for each in endpoints:
        metric = taken(each.metric, given[each.name]) if each.name in given else each.metric
        if each.name in given and not metric.NEEDS_ROWS and not options.get("unit"):
            raise InputError(f"`take={given[each.name]}` is of a user's rows. Give `unit=`.")
        found.append(replace(each, metric=metric))
    return found


def with_settings(
    endpoints: Sequence[Endpoint], options: Mapping[str, Any]
) -> tuple[Endpoint, ...]:
    """With the keywords that may differ from one metric to the next."""
    found = {each.name: each for each in endpoints}
    for option, read in ("min_lift", share_of), ("margin", share_of), ("fill", fill_of):
        takers = [each for each in endpoints if option != "margin" or each.role == GUARDRAIL]
        if option == "margin" and options.get(option) not in (None, []) and not takers:
            raise InputError("`margin=` goes with `guardrail=`.")
        for name, given in for_each(option, options.get(option), takers).items():
            found[name] = replace(found[name], **{option: read(option, given)})  # type: ignore[arg-type]
    return tuple(found.values())


def for_each(option: str, given: Any, endpoints: Sequence[Endpoint]) -> dict[str, Any]:
    """By name, from one value for all, one for each in order ("" for none), or ``NAME=X``."""
    if isinstance(given, Mapping):
        given = [f"{name}={value}" for name, value in given.items()]
    values = [] if given is None else given if isinstance(given, list | tuple) else [given]
    names = [each.name for each in endpoints]
    plain = [each for each in values if "=" not in str(each)]
    if len(plain) not in (0, 1, len(names)):
        raise InputError(
            f"`{option}=` is given {len(plain)} times, for {len(names)} metrics. Give one for all, "
            f"one for each, or name the metric, as in {names[0]}={plain[0]}."
        )
    found = {name: plain[at % len(plain)] for at, name in enumerate(names) if plain}
    for name, value in (str(each).rsplit("=", 1) for each in values if "=" in str(each)):
        named = [each.name for each in endpoints if name in (each.name, each.column)]
        if not named:
            raise InputError(f"`{option}=` takes one of {', '.join(names)}, not {name!r}.")
        found |= dict.fromkeys(named, value)
    return {name: value for name, value in found.items() if value != ""}


def fill_of(option: str, given: object) -> float | str:
    if str(given).strip().lower() == SKIP:
        return SKIP
    try:
        return number_of(option, given)[0]
    except InputError:
        raise InputError(f"`{option}=` takes a number or {SKIP}, not {given!r}.") from None


def _directions(columns: Sequence[str], options: Mapping[str, Any]) -> dict[str, bool]:
    """Whether lower is better, for the columns that were given a direction of their own."""
    lowest: dict[str, bool] = {}
    for option in "minimise", "maximise":
        for name in options.get(option) or ():
            if name not in columns:
                raise InputError(f"`{option}=` names a metric or guardrail, which {name!r} is not.")
            if lowest.setdefault(name, option == "minimise") != (option == "minimise"):
                raise InputError(f"`minimise=` and `maximise=` both name {name!r}.")
    return lowest
