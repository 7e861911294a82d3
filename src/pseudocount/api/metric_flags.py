"""Keywords as a way to write metrics.

Those that name columns make the metrics. The others change them, and those of a metrics file.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any

from pseudocount.errors import InputError
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.metric import (
    GUARDRAIL,
    SECONDARY,
    Metric,
    covariates_of,
    estimand,
)
from pseudocount.metrics.registry import METRICS, ROLES
from pseudocount.metrics.windows import as_length

Settings = dict[str, dict[str, Any]]
"""For each metric's name, the fields that keywords give it."""

_ROWS = "events"
"""The name of a metric that has no column, and is of the rows themselves."""


def metric_for(options: Mapping[str, Any]) -> Estimand[Any]:
    """For a function that takes one metric."""
    columns: dict[str, Any] = {key: options.get(key) for key in ROLES}
    return estimand(Metric(**columns))


def metrics_of(options: Mapping[str, Any], named: Mapping[str, Metric]) -> dict[str, Metric]:
    """The `named` metrics and those of the keywords, with the keywords' settings."""
    takes = as_list(options.get("take"))
    metrics = dict(named)
    for name, metric in _by_name(_of_columns(options)).items():
        if metrics.setdefault(name, metric) is not metric:
            raise InputError(f"There are two metrics named {name!r}. Rename the one in `metrics=`.")
    if len(takes) == 1 and "=" not in takes[0] and all(each.take for each in metrics.values()):
        if _ROWS in metrics:
            raise InputError(
                f"There are two metrics named {_ROWS!r}. Rename the one in `metrics=`."
            )
        metrics[_ROWS] = _of_rows(takes[0], options)
    if not metrics:
        metric_for({})  # which says what to give
    guardrails = as_list(options.get("guardrail"))
    metrics |= _new_guardrails(guardrails, metrics)
    if len(metrics) == 1 and len(set(takes)) > 1 and not any("=" in take for take in takes):
        [(name, metric)] = metrics.items()
        takes = list(dict.fromkeys(takes))
        metrics = {f"{take} of {name}": metric for take in takes}
    # A take is part of what a metric is, so a plain one replaces none of the file's.
    takers = [name for name in metrics if not (name in named and named[name].take)]
    settings: Settings = {name: {} for name in metrics}
    _set_roles(settings, metrics, options)
    _set_directions(settings, metrics, options)
    _set_each(settings, metrics, "take", takes, takers)
    for option in "min_lift", "fill":
        _set_each(settings, metrics, option, options.get(option), list(metrics))
    _set_covariates(settings, metrics, as_list(options.get("adjust")))
    metrics = {name: _changed(each, name, settings[name]) for name, each in metrics.items()}

    # Which metrics a plain margin or cap is for depends on the settings above.
    settings = {name: {} for name in metrics}
    guardrails = [name for name, each in metrics.items() if each.role == GUARDRAIL]
    by_unit = bool(options.get("unit"))
    cappable = [
        name
        for name, each in metrics.items()
        if name not in guardrails and estimand(each, by_unit=by_unit).CAN_BE_CAPPED
    ]
    _set_each(settings, metrics, "margin", options.get("margin"), guardrails)
    _set_each(settings, metrics, "cap", options.get("cap"), cappable)
    return {name: _changed(each, name, settings[name]) for name, each in metrics.items()}


def as_list(given: Any) -> list[Any]:
    """What may be repeated. A mapping is ``NAME=X`` for each of its items."""
    if isinstance(given, Mapping):
        return [f"{name}={value}" for name, value in given.items()]
    return [] if given is None else list(given) if isinstance(given, list | tuple) else [given]


def _of_columns(options: Mapping[str, Any]) -> list[Metric]:
    """The keywords that go with a column pair off by position, or one serves for all.

    >>> _of_columns({"value": ["a", "b"], "per": ["", "c"]})
    [Metric(value='a'), Metric(value='b', per='c')]
    """
    given = {key: values for key in ROLES if (values := as_list(options.get(key)))}
    kinds = {key: kind for key, kind in METRICS.items() if key in given}
    used = {key for kind in kinds.values() for key in kind.__dataclass_fields__}
    strays = {key: values[0] for key, values in given.items() if key not in used}
    if strays and options.get("take") != ["time"]:
        metric_for(strays)  # which says what they lack
    if "count" in given and "mean" not in given and {"successes", "events"} & kinds.keys():
        raise InputError("`count=` cannot weigh `successes=` or `events=`. Compare those apart.")
    metrics = []
    for first, kind in kinds.items():
        own = {key: given[key] for key in kind.__dataclass_fields__ if key in given}
        for key, values in own.items():
            if len(values) not in (1, len(own[first])):
                raise InputError(
                    f"`{key}=` is given {len(values)} times, for {len(own[first])} of `{first}=`. "
                    "Give one for all, or one for each in order, with '' for none."
                )
        for at in range(len(own[first])):
            paired = {key: values[at % len(values)] for key, values in own.items()}
            metrics.append(Metric(**{key: each for key, each in paired.items() if each != ""}))
    return list(dict.fromkeys(metrics))


def _of_rows(take: str, options: Mapping[str, Any]) -> Metric:
    """Its direction is set at once, since a time to an event is no metric without one."""
    better = "higher" if options.get("maximise") else None
    if options.get("lower_is_better") or options.get("minimise"):
        better = "lower"
    settings = {"take": take, "better": better, "horizon": options.get("horizon")}
    return _changed(Metric(take="count"), _ROWS, settings)


def _column_of(metric: Metric) -> str | None:
    return next(filter(None, (getattr(metric, key) for key in METRICS)), None)


def _by_name(metrics: Sequence[Metric]) -> dict[str, Metric]:
    """A metric is named for its column, or more fully if another has the same."""
    columns = list(map(_column_of, metrics))
    return {
        str(column) if columns.count(column) == 1 else estimand(each).subject: each
        for column, each in zip(columns, metrics, strict=True)
    }


def _called(word: str, metrics: Mapping[str, Metric]) -> list[str]:
    """The metrics that have this name, or else this column."""
    if word in metrics:
        return [word]
    return [name for name, each in metrics.items() if _column_of(each) == word]


def _new_guardrails(words: Sequence[str], metrics: Mapping[str, Metric]) -> dict[str, Metric]:
    """A column that is in no metric yet. Its rows weigh as those of the first metric do."""
    new = [word for word in words if not _called(word, metrics)]
    if new and any(each.mean for each in metrics.values()):
        raise InputError("With summaries, `guardrail=` names one of the metrics' columns.")
    count = next(iter(metrics.values())).count
    return {word: Metric(value=word, count=count, role=GUARDRAIL) for word in new}


def _set_roles(
    settings: Settings, metrics: Mapping[str, Metric], options: Mapping[str, Any]
) -> None:
    for role in GUARDRAIL, SECONDARY:
        for word in as_list(options.get(role)):
            names = _called(word, metrics)
            if not names or any(settings[name].setdefault("role", role) != role for name in names):
                raise InputError(f"`{role}=` names one of the metrics' columns, not {word!r}.")


def _set_directions(
    settings: Settings, metrics: Mapping[str, Metric], options: Mapping[str, Any]
) -> None:
    for option, better in ("minimise", "lower"), ("maximise", "higher"):
        for word in as_list(options.get(option)):
            if not (names := _called(word, metrics)):
                raise InputError(f"`{option}=` names a metric or guardrail, which {word!r} is not.")
            if any(settings[name].setdefault("better", better) != better for name in names):
                raise InputError(f"`minimise=` and `maximise=` both name {word!r}.")
    for name, metric in metrics.items():
        if options.get("lower_is_better") and metric.better is None:
            settings[name].setdefault("better", "lower")


def _set_each(
    settings: Settings,
    metrics: Mapping[str, Metric],
    option: str,
    given: Any,
    takers: Sequence[str],
) -> None:
    """From one value for all the `takers`, one for each in order ("" for none), or ``NAME=X``."""
    values = as_list(given)
    plain = [each for each in values if "=" not in str(each)]
    if plain and not takers:
        raise InputError(
            f"`{option}=` is for {_TAKERS[option]}, and there is none. "
            f"To choose a metric, name it, as in {next(iter(metrics))}={plain[0]}."
        )
    if len(plain) not in (0, 1, len(takers)):
        raise InputError(
            f"`{option}=` is given {len(plain)} times, for {len(takers)} metrics. Give one for "
            f"all, one for each, or name the metric, as in {takers[0]}={plain[0]}."
        )
    found = {name: plain[at % len(plain)] for at, name in enumerate(takers) if plain}
    seen = set[str]()
    for word, value in (str(each).rsplit("=", 1) for each in values if "=" in str(each)):
        if not (names := _called(word, metrics)):
            raise InputError(f"`{option}=` takes one of {', '.join(metrics)}, not {word!r}.")
        if word in seen:
            raise InputError(f"`{option}=` is given twice for {word!r}.")
        seen.add(word)
        found |= dict.fromkeys(names, value)
    for name, value in found.items():
        if value != "":
            settings[name][option] = value


_TAKERS = {
    "margin": "a guardrail",
    "cap": "a metric of `value=` or `events=` that is no guardrail",
    "take": "a metric that has no take of its own",
}


def _set_covariates(
    settings: Settings, metrics: Mapping[str, Metric], words: Sequence[str]
) -> None:
    """Each is for all the metrics, or is ``METRIC=COL``."""
    for word in words:
        metric, _, column = word.partition("=")
        names = _called(metric, metrics) if column else []
        if not names and as_length(column):
            raise InputError(f"`adjust=` takes one of {', '.join(metrics)}, not {metric!r}.")
        for name in names or metrics:
            known = settings[name].get("adjust", covariates_of(metrics[name]))
            settings[name]["adjust"] = (*known, column if names else word)


def _changed(metric: Metric, name: str, settings: Mapping[str, Any]) -> Metric:
    try:
        return replace(metric, **settings)
    except InputError as error:
        message = error.unspelled.replace("this metric", repr(name))
        flags = f"`minimise={name}` or `maximise={name}`"
        raise InputError(message.replace("`better=`", flags)) from None
