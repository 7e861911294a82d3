"""How a metric is named on a page or an axis, and how its values are written there."""

from collections.abc import Callable, Iterable
from typing import Any

from pseudocount.formats import style_for
from pseudocount.metrics.base import Estimand
from pseudocount.metrics.families import BINOMIAL

Style = Callable[[float], str]


def is_proportion(metric: Estimand[Any] | None) -> bool:
    """Whether it is a share of trials. A rate of events per exposure is no percentage."""
    return metric is not None and metric.FAMILY is BINOMIAL


def metric_label(metric: Estimand[Any] | None, name: str) -> str:
    """Its `name`; but one column over another is "orders / visits", as "per" needs a singular."""
    columns = list(metric.columns.values()) if metric else []
    return " / ".join(columns) if name == " per ".join(columns) else name


def percent_style(lower: Iterable[float], upper: Iterable[float]) -> Style:
    """`style_for`, in per cent.

    >>> show = percent_style([0.087], [0.378])
    >>> show(0.125), show(0), show(float("nan"))
    ('12.5%', '0%', '-')
    """
    return as_percent(style_for([100 * x for x in lower], [100 * x for x in upper]))


def as_percent(style: Style) -> Style:
    return lambda value: f"{style(100 * value)}%" if value == value else style(value)
