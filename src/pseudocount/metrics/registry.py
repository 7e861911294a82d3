"""Every kind of estimand, and which of them a metric's columns ask for."""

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
"""By the field that chooses each."""

ROLES = {each.name: None for kind in _ALL for each in fields(kind)}


def estimand_of(given: Mapping[str, Any]) -> Estimand[Any]:
    """The one kind that has these fields, and needs no others."""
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
            hint = " For a standard error, `rates` takes `se=`." if chosen[0] == "mean" else ""
            raise InputError(f"`{chosen[0]}=` goes with `{each.name}=`.{hint}")
    return kind(**given)
