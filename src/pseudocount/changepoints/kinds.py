"""What changed at each cut, from what to what."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.changepoints.estimates import SeriesEstimates
from pseudocount.changepoints.fitting import Parts
from pseudocount.changepoints.lines import Belief
from pseudocount.changepoints.partitions import Cut
from pseudocount.changepoints.seasons import Cycle
from pseudocount.numerics.arrays import Floats, divide

LEVEL, SLOPE, SPREAD, PATTERN, ROWS = "level", "slope", "spread", "pattern", "rows"
_CLEAR = 3.0
"""In standard errors. Spread follows level, so it is named only where level and slope are not."""
_TURNS_COMPARED = 8
"""On either side of a change of pattern."""


@dataclass(frozen=True)
class Change:
    """`before` and `after` are each an estimate and its bounds, of what the `kind` names."""

    kind: str
    cut: Cut
    before: Floats
    after: Floats
    size: float
    """Relative to what was before. For a slope, what it has done to the level by its end."""
    phase: str | None = None
    """For a pattern, the one that moved most."""


def changes_of(estimates: SeriesEstimates, row: int) -> list[Change]:
    """Of one series, in order of time.

    A change of pattern moves the level too, which is not listed again.
    """
    parts = estimates.fit.parts[row]
    found, reach = [], 0
    if parts.cycle and parts.patterns.cuts:
        found = list(_of_patterns(parts, parts.cycle, estimates.mass))
        reach = len(parts.cycle.labels)
    explained = [change.cut.place for change in found]
    for segment, cut in enumerate(parts.levels.cuts):
        if not any(abs(cut.place - place) <= reach for place in explained):
            found.append(_of_levels(estimates, row, segment, cut))
    return sorted(found, key=lambda change: change.cut.place)


def _score(belief: Belief, row: int, first: int, allowed: float = 0.0) -> float:
    """The standard errors by which an entry and the next differ."""
    both = row, slice(first, first + 2)
    gap = np.diff(belief.centre[both]).item() - allowed
    return float(abs(divide(gap, np.sqrt(belief.variance[both].sum()))))


def _relative(change: float, base: float) -> float:
    return float(divide(abs(change), abs(base), np.inf))


def _of_levels(estimates: SeriesEstimates, row: int, segment: int, cut: Cut) -> Change:
    lines, last, first = estimates.lines, cut.place - 1, cut.place
    positions, level = lines.series.positions[row], estimates.level[:, row]
    slope = lines.slopes.centre[row, segment : segment + 2].mean()
    scores = {
        LEVEL: _score(lines.level, row, last, slope * (positions[first] - positions[last])),
        SLOPE: _score(lines.slopes, row, segment),
    }
    if max(scores.values()) < _CLEAR:
        scores[SPREAD] = _score(lines.log_spreads, row, segment)
    kind = max(scores, key=scores.__getitem__)
    if kind == LEVEL:
        before, after = level[:, last], level[:, first]
    else:
        at_ends = estimates.slopes if kind == SLOPE else estimates.spreads
        before, after = at_ends.last[:, row, segment], at_ends.first[:, row, segment + 1]
    if kind == SLOPE:
        lasted = positions[lines.segments.stops[row, segment + 1] - 1] - positions[last]
        size = _relative((after[0] - before[0]) * lasted, level[0, last])
        return Change(kind, cut, before, after, size)
    return Change(kind, cut, before, after, _relative(after[0] - before[0], before[0]))


def _of_patterns(parts: Parts, cycle: Cycle, mass: float) -> Iterator[Change]:
    family = parts.series.family
    count, reach = len(parts.cleaned), _TURNS_COMPARED * len(cycle.labels)
    edges = [*parts.patterns.starts, count]
    for at, cut in enumerate(parts.patterns.cuts):
        sides = (
            slice(max(edges[at], cut.place - reach), cut.place),
            slice(cut.place, min(edges[at + 2], cut.place + reach)),
        )
        means = [
            divide(
                np.bincount(cycle.phases[side], parts.cleaned[side], len(cycle.labels)),
                np.bincount(cycle.phases[side], None, len(cycle.labels)),
                np.nan,
            )
            for side in sides
        ]
        moves = means[1] - means[0]
        phase = int(np.nanargmax(np.abs(moves - np.nanmedian(moves))))
        own = [parts.cleaned[side][cycle.phases[side] == phase] for side in sides]
        # A clock change may have been seen only once, which shows no spread.
        before, after = (
            _mean_with_bounds(each, each if len(each) > 1 else max(own, key=len), mass)
            for each in own
        )
        before, after = (each.clip(family.LOWEST, family.HIGHEST) for each in (before, after))
        size = _relative(after[0] - before[0], before[0])
        yield Change(PATTERN, cut, before, after, size, cycle.labels[phase])


def _mean_with_bounds(values: Floats, alike: Floats, mass: float) -> Floats:
    """The values are taken to vary as much as those that are `alike`."""
    df, unit = max(len(alike) - 1, 1), np.abs(alike).max() or 1.0
    error = unit * np.std(alike / unit) * np.sqrt(len(alike) / df / len(values))
    reach = special.stdtrit(df, (1 + mass) / 2) * error
    return np.asarray(values.mean() + reach * np.array([0, -1, 1]))
