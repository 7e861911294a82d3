"""Every metric, and which of them some keywords ask for."""

from collections.abc import Mapping
from dataclasses import MISSING, fields
from typing import Any

from pseudocount.errors import InputError
from pseudocount.metrics.base import Metric
from pseudocount.metrics.conversions import Successes, Trials
from pseudocount.metrics.events import Events
from pseudocount.metrics.means import Means
from pseudocount.metrics.shares import Shares

_ALL: list[type[Metric[Any]]] = [Successes, Trials, Events, Shares, Means]

METRICS = {fields(kind)[0].name: kind for kind in _ALL}
"""By the keyword that chooses each."""

ROLES = {each.name: None for kind in _ALL for each in fields(kind)}


def metric_for(options: Mapping[str, Any]) -> Metric[Any]:
    """The metric whose keywords are among these. Those that no metric has are ignored."""
    given = {role: options[role] for role in ROLES if options.get(role) is not None}
    chosen = [role for role in METRICS if role in given]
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
            "with `exposure=`, `category=` or, to compare measurements, `value=`."
        )
    kind = METRICS[chosen[0]]
    for each in fields(kind):
        if each.default is MISSING and each.name not in given:
            raise InputError(f"`{chosen[0]}=` goes with `{each.name}=`.")
    return kind(**given)
