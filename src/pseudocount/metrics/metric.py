"""`Metric`: what to measure, and its part in a decision. Flags and TOML are ways to write one."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, fields
from datetime import date, timedelta
from typing import Any

from pseudocount.errors import InputError
from pseudocount.formats import listed, suggestion
from pseudocount.io.spelling import label_of
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.blanks import fill_for
from pseudocount.metrics.events import MatchingRows
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.means import Means
from pseudocount.metrics.percentages import number_of, share_of
from pseudocount.metrics.registry import ROLES as COLUMN_KEYS
from pseudocount.metrics.registry import estimand_of
from pseudocount.metrics.takes import TIME, take_of, taken
from pseudocount.metrics.undeclared import ValuesOrOutcomes
from pseudocount.metrics.windows import Length, Window, as_length, length_of

GOAL, SECONDARY, GUARDRAIL = ROLES = "goal", "secondary", "guardrail"
MOST_COVARIATES = 5


@dataclass(frozen=True, kw_only=True, repr=False)
class Metric:
    """One metric of a test. Its fields are the keys of a metrics file, and are checked at once.

    >>> Metric(value="spend", take="sum", cap="99%")
    Metric(value='spend', take='sum', cap='99%')

    The columns are named as by the keywords of `compare`: `outcome`; `successes` and `trials`;
    `events` and `exposure`; `value` and `per`; and so on. With none, the rows themselves count.
    """

    outcome: str | None = None
    success: object = None
    successes: str | None = None
    trials: str | None = None
    events: str | None = None
    exposure: str | None = None
    value: str | None = None
    per: str | None = None
    mean: str | None = None
    sd: str | None = None
    se: str | None = None
    count: str | None = None
    duration: str | None = None
    observed: str | None = None
    horizon: float | Length | None = None
    category: str | None = None
    paired_by: str | None = None
    noise_sd: float | None = None

    where: str | Mapping[str, object] | None = field(default=None, hash=False)
    """The rows that count: SQL, or for each column a value or a list of values."""
    take: str | None = None
    """What to make of a user's rows: any, count, sum, mean, time, or a percentile such as p95."""
    window: Length | Sequence[Length] | None = None
    """In a log, how long after assignment events count: "7d", or from and to, ["7d", "8d"]."""
    after: str | None = None
    """In a log, another metric. Only events after the user's first of that one count."""
    cap: float | str | None = None
    """Lower larger values to this, such as 500 or "99%"."""
    fill: float | str | None = None
    """What a blank cell stands for; or "skip", to leave such rows out."""
    adjust: Length | Sequence[Length] | None = None
    """Columns known before the test. In a log, "14d" is this metric over the 14 days before it."""
    role: str = GOAL
    """goal, guardrail or secondary."""
    better: str | None = None
    """higher or lower. It is higher by default, except for a guardrail."""
    margin: float | str | None = None
    """The harm that a guardrail must rule out, such as "5%"."""
    min_lift: float | str | None = None
    """A lift too small to matter, such as "1%"."""

    def __post_init__(self) -> None:
        checked = {
            "where": _where(self.where),
            "take": None if self.take is None else take_of(self.take),
            "role": _one_of("role", self.role, ROLES),
            "better": self.better and _one_of("better", self.better, ("higher", "lower")),
            "window": tuple(self.window) if isinstance(self.window, list) else self.window,
            "adjust": tuple(self.adjust) if isinstance(self.adjust, list) else self.adjust,
        }
        for name, value in checked.items():
            object.__setattr__(self, name, value)
        for name in COLUMN_KEYS.keys() - {"success", "horizon", "noise_sd"} | {"after"}:
            if (column := getattr(self, name)) is not None and not isinstance(column, str):
                raise InputError(f"`{name}=` is a name, in quotes, not {column!r}.")
        Window.of(self.window)
        self._check_decision()
        self._check_fit(estimand(self))

    def __repr__(self) -> str:
        given = (each.name for each in fields(self) if getattr(self, each.name) != each.default)
        return f"Metric({', '.join(f'{name}={getattr(self, name)!r}' for name in given)})"

    def _check_decision(self) -> None:
        for option, size in ("margin", self.margin), ("min_lift", self.min_lift):
            if size is not None and share_of(option, size) < 0:
                raise InputError(f"`{option}=` is a size, so it cannot be negative.")
        if self.margin is not None and self.role != GUARDRAIL:
            raise InputError("`margin=` is for a guardrail, which this metric is not.")
        if self.margin is not None and self.better is None:
            raise InputError("`margin=` needs to know what harm is. Give `better=`.")
        if self.take == TIME and self.role == GOAL and self.better is None:
            raise InputError("Say whether a sooner event is better. Give `better=`.")

    def _check_fit(self, kind: Estimand[Any]) -> None:
        """Whether the settings can apply to this kind of data."""
        if self.cap is not None:
            number, is_percentile = number_of("cap", self.cap)
            if is_percentile and not 0.5 <= number <= 1:
                raise InputError(f"`cap=` takes a percentile from 50% to 100%, not {self.cap}.")
        if kind.columns:
            fill_for(kind, self.fill)
        if len(covariates_of(self)) > MOST_COVARIATES:
            raise InputError(f"`adjust=` takes up to {MOST_COVARIATES} columns.")
        for option, given in ("cap", self.cap), ("adjust", self.adjust), ("fill", self.fill):
            if given is not None and kind.own_model:
                raise InputError(f"`{option}=` is not available with `{kind.own_model}=`.")
            if given is not None and kind.IS_SUMMARY and option != "fill":
                raise InputError(f"`{option}=` needs the rows themselves, not `mean=` and `sd=`.")


def estimand(metric: Metric, name: str = "events", *, by_unit: bool = False) -> Estimand[Any]:
    """What a metric estimates. `name` stands for its column, if it has none."""
    given = {key: each for key in COLUMN_KEYS if (each := getattr(metric, key)) is not None}
    take, horizon = metric.take, given.get("horizon")
    if take == TIME:
        if unused := given.keys() - {"horizon"}:
            raise InputError(f"The time to an event needs no `{min(unused)}=`. Use `where=`.")
        days = None if horizon is None else length_of("horizon", horizon) / timedelta(days=1)
        return Lifetimes(name, name, horizon=days)
    if take in ("any", "count") and not given:
        return taken(MatchingRows(name), take) if take == "any" else MatchingRows(name)
    if take and not given:
        raise InputError(f"`value=` is missing. It names the column to take the {take} of.")
    if horizon is not None and metric.duration:
        given["horizon"] = number_of("horizon", horizon)[0]
    found = estimand_of(given)
    if isinstance(found, Means) and not (found.per or found.own_model):
        if take or metric.role == GUARDRAIL:
            found = ValuesOrOutcomes(found.value, count=found.count)
        if take in ("sum", "mean") and not by_unit:  # each row is a user
            return found
    return taken(found, take) if take else found


def covariates_of(metric: Metric) -> tuple[Length, ...]:
    given = metric.adjust
    if given is None:
        return ()
    entries = given if isinstance(given, tuple) else (given,)
    if strays := [each for each in entries if not (isinstance(each, str) or as_length(each))]:
        raise InputError(f"`adjust=` takes a column, or a length such as 14d, not {strays[0]!r}.")
    return tuple(dict.fromkeys(entries))


def _one_of(option: str, given: object, choices: tuple[str, ...]) -> str:
    if (word := str(given).lower()) not in choices:
        raise InputError(
            f"`{option}=` is {listed(choices, 'or')}, not {given!r}.{suggestion(given, choices)}"
        )
    return word


def _where(given: object) -> str | dict[str, object] | None:
    """A copy, so that a change to the caller's mapping does not reach the metric."""
    if given is None or (isinstance(given, str) and given.strip()):
        return given
    if not isinstance(given, Mapping):
        raise InputError(
            f'`where=` is SQL, or a table such as {{ event = "purchase" }}, not {given!r}.'
        )
    where: dict[str, object] = {}
    for column, wanted in given.items():
        values = tuple(wanted) if isinstance(wanted, list | tuple | set) else (wanted,)
        plain = all(isinstance(each, str | int | float | date) for each in values)
        if not (values and plain and all(map(label_of, values))):
            raise InputError(
                f"In `where=`, {column!r} takes a value or a list of values, not {wanted!r}."
            )
        where[str(column)] = values if len(values) > 1 else values[0]
    return where or None
