"""Whether the arms got the shares of users that were planned. If not, assignment is broken."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from pseudocount.errors import InputError, Remark, warn
from pseudocount.io.labelled import by_label
from pseudocount.io.spelling import label_of
from pseudocount.metrics.percentages import number_of
from pseudocount.numerics.arrays import Floats

ALARM = 1e-3
"""One sound test in a thousand is refused a decision."""
_FAR_ALARM = 1e-5
"""Where no split was given, so that it is only a guess that an even one was planned."""
_NEARLY_EVEN = 0.1
"""Of an even share. Uneven splits are seldom planned any closer than 45 to 55."""


@dataclass(frozen=True)
class Split:
    arms: Sequence[str]
    seen: Floats
    planned: Floats
    counted: str
    is_assumed: bool = False

    @property
    def p_value(self) -> float:
        expected = self.planned * self.seen.sum()
        return float(
            special.chdtrc(len(self.arms) - 1, np.sum((self.seen - expected) ** 2 / expected))
        )

    @property
    def mismatch(self) -> bool:
        return self.p_value < ALARM

    @property
    def fields(self) -> dict[str, Any]:
        return {
            "mismatch": self.mismatch,
            "p_value": self.p_value,
            "counted": self.counted,
            "observed": dict(zip(self.arms, self.seen.tolist(), strict=True)),
            "planned": dict(zip(self.arms, self.planned.tolist(), strict=True)),
        }


def is_any(given: Any) -> bool:
    return isinstance(given, str) and given.strip().lower() == "any"


def broken_even_split(arms: Sequence[str], seen: Floats, counted: str) -> Split | None:
    """One that is too near to even to have been planned otherwise, and too far for chance."""
    even = Split(arms, seen, np.full(len(arms), 1 / len(arms)), counted, is_assumed=True)
    if np.abs(seen / seen.mean() - 1).max() > _NEARLY_EVEN or even.p_value >= _FAR_ALARM:
        return None
    for steps in 20, 100:  # as in 45 to 55; or, where 100 cannot be shared evenly, 33 to 33 to 34
        weights = np.round(steps * seen / seen.sum())
        is_plan = weights.sum() == steps and (steps == 20 or np.ptp(weights) == 1)
        if is_plan and weights.all() and not Split(arms, seen, weights / steps, counted).mismatch:
            return None
    return even


def checked_split(
    given: Any, arms: Sequence[str], control: int, seen: Floats, counted: str
) -> Split:
    """`given` is "equal", weights by name, or weights in order, with the control's first."""
    if isinstance(given, str):
        parts = ["1"] * len(arms) if given.strip().lower() == "equal" else given.split(",")
        named = dict(part.strip().rsplit("=", 1) for part in parts if "=" in part)
    else:
        named = {label_of(arm): weight for arm, weight in (by_label(given) or {}).items()}
        parts = list(named) or np.ravel(given).tolist()
    if len(parts) != len(arms) or (named and set(named) != set(arms)):
        shown = ", ".join(map(repr, arms[:10]))
        raise InputError(f"`split=` takes equal, any, or a weight for each of the arms: {shown}.")
    weights = np.array(
        [number_of("split", w)[0] for w in ([named[a] for a in arms] if named else parts)]
    )
    if weights.min() <= 0:
        raise InputError("The weights of `split=` must be above 0.")
    if not named:
        order = sorted(range(len(arms)), key=lambda at: at != control)
        weights = weights[np.argsort(order)]
    split = Split(arms, seen, weights / weights.sum(), counted)
    if split.mismatch and not named and np.ptp(weights):
        read = ",".join(f"{arm}={weight:g}" for arm, weight in zip(arms, weights, strict=True))
        warn(
            Remark(
                f"The split was read as {read!r}, with the control first.",
                "If not, name the arms in `split=`.",
            )
        )
    return split


def split_changes(sizes: Floats) -> bool:
    """By Pearson's test of periods against arms."""
    sizes = sizes[sizes.any(axis=1)][:, sizes.any(axis=0)]
    expected = np.outer(sizes.sum(axis=1), sizes.sum(axis=0)) / sizes.sum()
    df = (sizes.shape[0] - 1) * (sizes.shape[1] - 1)
    return bool(special.chdtrc(df, np.sum((sizes - expected) ** 2 / expected)) < ALARM)
