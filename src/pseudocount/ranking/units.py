"""The groups' stats, with rows that belong together counted as such."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pseudocount.errors import InputError, noted
from pseudocount.io.source import Source
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.clusters.search import FoundUnits, Unnamed, read_with_unnamed
from pseudocount.metrics.counted import Rate
from pseudocount.metrics.grouped import Grouped
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.means import Means, Summaries
from pseudocount.numerics.arrays import Floats, floats
from pseudocount.ranking.rates import Rates

_MATTERS = 1.25
"""An interval of 95% that should be this much wider misses more than twice as often as it says."""


def can_have_units(grouping: Grouping) -> bool:
    metric = grouping.metric
    is_mean = isinstance(metric, Means | Summaries) and not metric.own_model
    return is_mean or isinstance(metric, Rate)


def total_by_found_unit(
    grouping: Grouping, source: Source, estimate: Callable[[Grouped, Grouping], Rates]
) -> tuple[Grouped, Grouping]:
    """`estimate` is used only to see whether a unit that has few values would matter."""
    source = source.rereadable()

    def searched(unnamed: Unnamed | None) -> tuple[Grouped, FoundUnits]:
        if unnamed is None:
            return grouping.total(source), FoundUnits()
        grouped = grouping.total(source.mapped(unnamed.search))
        return grouped, unnamed.search.found(in_every_arm=False)

    def by(unit: Unit) -> tuple[Grouped, Grouping]:
        found = replace(grouping, unit=unit, is_unit_found=True)
        with noted([]):  # the first pass has warned of the cells
            return found.total(source), found

    def widths(reading: tuple[Grouped, Grouping]) -> Floats:
        with noted([]):
            table = estimate(*reading).everything
        return floats(np.subtract(table["upper"], table["lower"]))

    grouped, (sure, possible) = read_with_unnamed(source, grouping.wanted, grouping.keys, searched)
    reading = by(sure) if sure else (grouped, grouping)
    if possible and np.any(widths(by(possible)) > _MATTERS * widths(reading)):
        raise InputError(
            f"Each value of {possible.name!r} keeps to one group, and they are too few to tell "
            f"why. If they are a sample of many, give `unit={possible.columns[0]}`, which widens "
            "the intervals. If they are all that there are, give `independent=True`."
        )
    return reading
