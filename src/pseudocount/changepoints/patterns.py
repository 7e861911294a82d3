"""Patterns that come round, such as quiet weekends. They are no change, and are taken out first."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from scipy.special import fdtrc

from pseudocount.changepoints.scales import Chances, Levels
from pseudocount.changepoints.series import Series
from pseudocount.io.dates import DAY
from pseudocount.numerics.arrays import Floats, Indices, divide

_LEAST_TURNS = 2.5
_CHANCE = 0.02
"""A pattern is taken out if chance would give one so strong less often than this."""
_LEAST_FACTOR = 1e-3


def cycles(series: Series) -> Iterator[tuple[str, Indices]]:
    """The name of each that the periods could have, and their phases in it."""
    times, step = series.times, np.median(np.diff(series.times))
    found: dict[str, Any]
    if not series.dated:
        lengths = (7, 12, 24) if step == 1 else ()
        found = {f"{length}-period": times % length for length in lengths}
    elif step > 27 * DAY:
        found = {
            "yearly": times.astype("datetime64[s]").astype("datetime64[M]").astype(np.int64) % 12
        }
    else:
        found = {"daily": times % DAY // 3600, "weekly": times // DAY % 7}
    for name, phases in found.items():
        phases = np.unique(phases, return_inverse=True)[1]
        if phases.any() and np.count_nonzero(np.diff(phases)) + 1 >= _LEAST_TURNS * (
            phases.max() + 1
        ):
            yield name, phases


def without_pattern(
    series: Series, phases: Indices, level: Floats, weights: Floats
) -> Series | None:
    """None unless the periods depart from their `level` by phase."""
    values, count = series.values, phases.max() + 1

    def by_phase(of: Floats) -> Floats:
        return divide(np.bincount(phases, weights * of), np.bincount(phases, weights))[phases]

    gaps = series.scale.steadied(values) - series.scale.steadied(level)
    gaps -= np.average(gaps, weights=weights)
    between, within = weights @ by_phase(gaps) ** 2, weights @ (gaps - by_phase(gaps)) ** 2
    ratio = divide(between * (len(values) - count), within * (count - 1), np.inf)
    if not between or fdtrc(count - 1, len(values) - count, ratio) > _CHANCE:
        return None
    if series.scale is Levels:
        if (values + series.origin).min() <= 0:
            return replace(series, values=values - by_phase(gaps))
        values, level = values + series.origin, level + series.origin

    def factors(seen: Floats, expected: Floats) -> Floats:
        found = np.maximum(divide(by_phase(seen), by_phase(expected), 1), _LEAST_FACTOR)
        return np.asarray(found / np.average(found, weights=series.sizes))

    own = factors(values, level)
    if series.scale is Levels:
        shifted = values - by_phase(gaps)
        added, scaled = (weights @ (each - level) ** 2 for each in (shifted, values / own))
        return replace(
            series, values=(shifted if added <= scaled else values / own) - series.origin
        )
    if series.scale is not Chances:
        return replace(series, values=values / own, sizes=series.sizes * own)
    # Successes and failures are each scaled to what a usual period would have had.
    others = factors(1 - values, 1 - level)
    trials = values / own + (1 - values) / others
    worth = 1 / ((1 - level) / own + level / others)
    return replace(series, values=values / own / trials, sizes=series.sizes * trials * worth)
