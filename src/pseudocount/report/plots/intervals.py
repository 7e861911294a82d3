"""Labelled intervals, one under another, and the axis that they lie on."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pseudocount.metrics.base import Estimand
from pseudocount.numerics.arrays import Floats
from pseudocount.report.plots.figures import BLUE, percent_axis, plain
from pseudocount.report.quantities import is_proportion, metric_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.axis import Axis

MOST_ROWS = 25
"""The most intervals in one panel."""


def row_labels(table: pa.Table) -> list[str]:
    """Each row's group, and its category if it has one."""
    keys = [table[name].to_pylist() for name in ("group", "category") if name in table.column_names]
    return [
        ": ".join(plain(part, 30 // len(row)) for part in row) for row in zip(*keys, strict=True)
    ]


def draw_intervals(
    panel: "Axes",
    labels: Sequence[str],
    lower: Floats,
    centre: Floats,
    upper: Floats,
    legend: str = "",
    colours: Sequence[str] = (BLUE,),
) -> None:
    rows = np.arange(len(labels))
    panel.hlines(rows, lower, upper, colors=list(colours), linewidth=1.8)
    panel.scatter(centre, rows, s=24, color=list(colours), zorder=3, label=legend)
    panel.set_yticks(rows, labels)
    panel.set_ylim(len(labels) - 0.4, -0.6)
    panel.tick_params(axis="y", length=0)
    panel.locator_params(axis="x", nbins=5)
    panel.grid(axis="x", color="#e6e6e6")


def label_axis(axis: "Axis", metric: Estimand[Any], prefix: str = "") -> None:
    """Name the axis on which a metric's estimates lie, and give proportions in per cent."""
    axis.set_label_text(prefix + plain(metric_label(metric, metric.measure), 40))
    if is_proportion(metric):
        percent_axis(axis)
