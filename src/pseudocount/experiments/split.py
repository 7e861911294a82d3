"""Whether the arms got the shares of users that were planned. If not, assignment is broken."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from scipy import special

from pseudocount.errors import InputError, warn
from pseudocount.experiments.percentages import number_of
from pseudocount.io.spelling import label_of
from pseudocount.numerics.arrays import Floats

ALARM = 1e-3


@dataclass(frozen=True)
class Split:
    arms: Sequence[str]
    seen: Floats
    planned: Floats
    counted: str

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


def checked_split(
    given: Any, arms: Sequence[str], control: int, seen: Floats, counted: str
) -> Split:
    """`given` is "equal", weights in order, or weights by name."""
    if isinstance(given, str):
        parts = ["1"] * len(arms) if given.strip().lower() == "equal" else given.split(",")
        named = dict(part.strip().rsplit("=", 1) for part in parts if "=" in part)
    else:
        named = {label_of(k): v for k, v in given.items()} if isinstance(given, Mapping) else {}
        parts = list(named) or np.ravel(given).tolist()
    if len(parts) != len(arms) or (named and set(named) != set(arms)):
        shown = ", ".join(map(repr, arms[:10]))
        raise InputError(f"`split=` takes equal, or a weight for each of the arms: {shown}.")
    weights = np.array(
        [number_of("split", w)[0] for w in ([named[a] for a in arms] if named else parts)]
    )
    if weights.min() <= 0:
        raise InputError("The weights of `split=` must be above 0.")
    places = range(len(arms))
    orders = [list(places)]
    if not named:
        # The arm that a file happens to start with is chance, so no one order can be assumed.
        by_name = sorted(places, key=arms.__getitem__)
        orders += [
            by_name,
            *(sorted(each, key=lambda at: at != control) for each in (places, by_name)),
        ]
        orders.append(sorted(by_name, key=lambda at: arms[at].casefold() != "control"))
    splits = [Split(arms, seen, weights[np.argsort(o)] / weights.sum(), counted) for o in orders]
    best = next((split for split in splits if not split.mismatch), splits[0])
    if not np.array_equal(best.planned, splits[0].planned):
        read = ",".join(f"{arm}={share:.4g}" for arm, share in zip(arms, best.planned, strict=True))
        warn(f"`split=` was read as {read!r}, not in the order of the rows. Name the arms.")
    return best
