"""From the stats of each unit to those of its group, which then show how units vary."""

from dataclasses import replace

import numpy as np

from pseudocount.metrics.grouped import METRIC, Grouped, jointly_numbered, numbered
from pseudocount.metrics.variance.replicates import REPLICATES, Replicates
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats, Indices, divide

UNIT = "unit"


def over_units(units: Grouped) -> Grouped:
    """Counts have each unit as one replicate. Values have their variance times a design effect."""
    stats = units.stats[METRIC]
    if REPLICATES in units.stats:
        replicates = {REPLICATES: Replicates.of_rows(stats)}
        return replace(units, stats={**units.stats, **replicates}).without(UNIT)
    groups = units.without(UNIT)
    if not len(groups):
        return groups
    group = jointly_numbered(numbered(key) for name, key in units.keys.items() if name != UNIT)
    whole = groups.stats[METRIC]
    widened = replace(whole, squares=whole.squares * design_effects(stats, whole, group))
    return replace(groups, stats={**groups.stats, METRIC: widened})


def design_effects(units: Moments, groups: Moments, group: Indices) -> Floats:
    """Kish's ``1 + (Σn² / Σn − 1) ρ`` for each group, whose units have n rows.

    The correlation ρ within a unit is shared by the groups, and comes from an analysis of variance.
    """
    rows, spare_units = groups.count, len(units.count) - len(groups.count)
    typical = divide(np.bincount(group, units.count**2), rows)
    within = divide(units.squares.sum(), np.sum((units.count - 1).clip(0)))
    between = groups.squares.sum() - units.squares.sum() - spare_units * within
    of_units = max(float(divide(between, np.sum(rows - typical))), 0)
    # A group's own SD falls short of the whole, as its mean takes up a part of its units' variance.
    seen = within + of_units * divide(rows - typical, rows - 1)
    return divide(within + of_units * typical, seen, 1)
