"""Every metric, and which of them some keywords ask for."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from pseudocount.errors import InputError
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.conversions import Successes, Trials
from pseudocount.metrics.events import Events
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.means import Means, Summaries
from pseudocount.metrics.shares import Shares
from pseudocount.metrics.studies import Studies

_ALL: list[type[Estimand[Any]]] = [
    Trials,
    Successes,
    Events,
    Shares,
    Means,
    Summaries,
    Studies,
    Lifetimes,
]

METRICS = {fields(kind)[0].name: kind for kind in _ALL}
"""By the keyword that chooses each."""

ROLES = {each.name: None for kind in _ALL for each in fields(kind)}


def metric_for(options: Mapping[str, Any]) -> Estimand[Any]:
    """The metric whose keywords are among these. Those that no metric has are ignored."""
    given = {role: options[role] for role in ROLES if options.get(role) is not None}
    chosen = [role for role in METRICS if role in given]
    taken = {each.name for role in chosen for each in fields(METRICS[role])[1:]}
    chosen = [role for role in chosen if role not in taken]
    if len(chosen) > 1:
        both = " and ".join(f"`{role}=`" for role in chosen)
        raise InputError(f"{both} are different kinds of data. Give one.")
    for role in given:
        owners = [first for first, kind in METRICS.items() if role in kind.__dataclass_fields__]
        if not set(owners) & set(chosen):
            raise InputError(f"`{role}=` goes with {' or '.join(f'`{o}=`' for o in owners)}.")
    if not chosen:
        raise InputError(
            "Say which columns hold the data: `outcome=`, `successes=` with `trials=`, `events=` "
            "with `exposure=`, `category=` or, for measurements, `value=`."
        )
    kind = METRICS[chosen[0]]
    for each in fields(kind):
        if each.default is MISSING and each.name not in given:
            hint = " For a standard error, `rates` takes `se=`." * (chosen[0] == "mean")
            raise InputError(f"`{chosen[0]}=` goes with `{each.name}=`.{hint}")
    return kind(**given)


def metrics_for(options: Mapping[str, Any]) -> list[Estimand[Any]]:
    """Every metric, where a keyword may be a list.

    The keywords that go with it pair off by position, with "" for none, or one serves for all.

    >>> [each.subject for each in metrics_for({"value": ["a", "b"], "per": ["", "c"]})]
    ['a', 'b per c']
    """
    given = {
        role: each if isinstance(each, list) else [each]
        for role in ROLES
        if (each := options.get(role)) is not None and not (isinstance(each, list) and not each)
    }
    chosen = {role: METRICS[role] for role in METRICS if role in given}
    used = {name for kind in chosen.values() for name in kind.__dataclass_fields__}
    strays = {role: values[0] for role, values in given.items() if role not in used}
    if strays or not chosen:
        metric_for(strays)  # which says what they go with
    if "count" in given and "mean" not in given and {"successes", "events"} & set(chosen):
        raise InputError("`count=` cannot weigh `successes=` or `events=`. Compare those apart.")
    metrics = []
    for role, kind in chosen.items():
        own = {name: given[name] for name in kind.__dataclass_fields__ if name in given}
        for name, values in own.items():
            if len(values) not in (1, len(own[role])):
                raise InputError(
                    f"`{name}=` is given {len(values)} times, for {len(own[role])} of `{role}=`. "
                    "Give one for all, or one for each in order, with '' for none."
                )
        for at in range(len(own[role])):
            paired = {name: values[at % len(values)] for name, values in own.items()}
            metrics.append(metric_for({name: v for name, v in paired.items() if v != ""}))
    return list(dict.fromkeys(metrics))
