"""How sentences put a lift: its size, its direction and its interval."""

import math
from typing import Any

from pseudocount import formats
from pseudocount.experiments.compare import Comparison
from pseudocount.experiments.standings import ENDS
from pseudocount.report.quantities import metric_label

Row = dict[str, Any]


def variants(result: Comparison) -> list[Row]:
    return [row for row in result.table.to_pylist() if row["group"] != result.control]


def name_of(result: Comparison, group: str) -> str:
    return formats.named(group, result.design.by)


def subject_of(result: Comparison) -> str:
    return metric_label(result.metric, result.endpoint.subject)


def measure_of(result: Comparison) -> str:
    """What was measured, with how rows became it."""
    measure = result.metric.described(result.design.summed_by)
    if result.endpoint.place and result.endpoint.value_columns:
        measure = f"the metric {result.endpoint.name} ({measure.rstrip(',')})"
    if result.capped:
        return f"{measure.rstrip(',')}, capped at {formats.compact(result.capped.limit)},"
    return measure


def size_of(lift: float, relative: bool) -> str:
    return (formats.percent(lift) if relative else formats.signed(lift)).lstrip("+-")


def directed(lift: float, relative: bool = True) -> str:
    """
    >>> directed(-0.078), directed(3.1, relative=False)
    ('7.8% lower', '3.10 higher')
    """
    if math.isinf(lift):
        return "any amount higher"
    return f"{size_of(lift, relative)} {'lower' if lift < 0 else 'higher'}"


def with_interval(lift: float, lower: float, upper: float, relative: bool = True) -> str:
    """
    >>> with_interval(-0.078, -0.11, -0.042), with_interval(0.02, -0.01, 0.05)
    ('7.8% lower (4.2% to 11%)', '2.0% higher (1.0% lower to 5.0% higher)')
    """
    if lower * upper > 0 and lift * upper > 0 and math.isfinite(upper):
        ends = [size_of(end, relative) for end in sorted([lower, upper], key=abs)]
    else:
        ends = [directed(end, relative) for end in (lower, upper)]
    return f"{directed(lift, relative)} ({ends[0]} to {ends[1]})"


def lift_of(result: Comparison, row: Row) -> tuple[float, float, float, bool]:
    """A variant's lift, its bounds, and whether they are relative."""
    if row["relative_lift"] is None:
        difference, lower, upper = (row[f"difference{end}"] for end in ENDS)
        return difference, lower, upper, False
    lift, lower, upper = (row[f"relative_lift{end}"] for end in ENDS)
    return lift, lower, upper, True


def movement(result: Comparison, row: Row) -> str:
    return with_interval(*lift_of(result, row))


def looks_of(result: Comparison, group: str) -> list[Row]:
    looks = [] if result.trace is None else result.trace.to_pylist()
    return [look for look in looks if look["group"] == group]
