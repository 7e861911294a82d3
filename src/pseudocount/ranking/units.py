"""The groups' stats, with rows that belong together counted as such."""

from collections.abc import Callable
from dataclasses import replace

import numpy as np

from pseudocount.errors import InputError, noted
from pseudocount.io.source import Source
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.clusters.search import FoundUnits, Unnamed, read_with_unnamed
from pseudocount.metrics.communities import Community, read_community
from pseudocount.metrics.counted import Counted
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
    return is_mean or isinstance(metric, Counted)


def total_by_found_unit(
    grouping: Grouping, source: Source, estimate: Callable[[Grouped, Grouping], Rates]
) -> tuple[Grouped, Grouping]:
    """`estimate` is used only to see whether a unit that has few values would matter."""
    is_only_reader, source = source.replay is None, source.rereadable()

    def searched(unnamed: Unnamed | None) -> tuple[Grouped, FoundUnits]:
        if unnamed is None:
            return grouping.total(source), FoundUnits()
        grouped = grouping.total(source.mapped(unnamed.search))
        return grouped, unnamed.search.found(in_every_arm=False)

    def by(unit: Unit) -> tuple[Grouped, Grouping]:
        found = replace(grouping, unit=unit, is_unit_found=True)
        with noted([]):  # the first pass has warned of the cells
            return found.total(source), found

    grouped, (sure, possible) = read_with_unnamed(
        source, grouping.wanted, grouping.keys, searched, is_only_reader=is_only_reader
    )
    reading = by(sure) if sure else (grouped, grouping)
    if possible:
        _refuse_if_it_matters(reading, by(possible), estimate)
    return reading


def total_of_shares(
    grouping: Grouping,
    source: Source,
    estimate: Callable[[Grouped, Grouping], Rates],
    *,
    independent: bool,
) -> tuple[Grouped, Grouping]:
    """As `total_by_found_unit`, for categories, whose unit may be named too."""

    def reading(community: Community) -> tuple[Grouped, Grouping]:
        if grouping.unit or not community.unit:
            return community.grouped(), grouping
        return community.grouped(), replace(grouping, unit=Unit(community.unit), is_unit_found=True)

    community, rival = read_community(grouping, source, independent=independent)
    found = reading(community)
    if rival:
        _refuse_if_it_matters(found, reading(rival), estimate)
    return found


def _refuse_if_it_matters(
    reading: tuple[Grouped, Grouping],
    rival: tuple[Grouped, Grouping],
    estimate: Callable[[Grouped, Grouping], Rates],
) -> None:
    def widths(each: tuple[Grouped, Grouping]) -> Floats:
        with noted([]):
            table = estimate(*each).everything
        return floats(np.subtract(table["upper"], table["lower"]))

    if (possible := rival[1].unit) and np.any(widths(rival) > _MATTERS * widths(reading)):
        raise InputError(
            f"Each value of {possible.name!r} keeps to one group, and they are too few to tell "
            f"why. If they are a sample of many, give `unit={possible.columns[0]}`, which widens "
            "the intervals. If they are all that there are, give `independent=True`."
        )
