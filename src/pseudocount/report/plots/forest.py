"""The forest plot: each study's own interval and its shrunk one, above the pooled estimate."""

from typing import TYPE_CHECKING, Any

import numpy as np
from scipy import special

from pseudocount.ranking.rates import Rates
from pseudocount.report.plots.figures import GREY, RED, new_figure, plain
from pseudocount.report.plots.intervals import MOST_ROWS, draw_intervals, row_labels

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_ABOVE = 0.3
"""How far a study's own interval stands above its shrunk one, in rows."""


def draw_forest(result: Rates, fields: dict[str, Any]) -> "Figure":
    """`fields` has the `overall` mean and the `new_group`, if the prior was learned."""
    listed = result.table[:MOST_ROWS]
    figure, (panel,) = new_figure(7.5, height=2.2 + 0.32 * len(listed))
    raw, se, lower, mean, upper = (
        np.asarray(listed[name]) for name in ("raw", "se", "lower", "mean", "upper")
    )
    rows, reach = np.arange(len(listed)), se * special.ndtri((1 + result.coverage.mass) / 2)
    panel.hlines(rows - _ABOVE, raw - reach, raw + reach, colors=GREY, linewidth=1)
    areas = 8 + 40 * (se.min() / se) ** 2
    panel.scatter(raw, rows - _ABOVE, s=areas, marker="s", color=GREY, label="on its own")
    labels = row_labels(listed)
    draw_intervals(panel, labels, lower, mean, upper, "shrunk")
    if overall := fields["overall"]:
        x = [overall[end] for end in ("lower", "mean", "upper", "mean")]
        panel.fill(x, len(labels) + np.array([0, -0.3, 0, 0.3]), color=RED)
        labels.append("Pooled")
    if new := fields["new_group"]:
        panel.hlines(len(labels), new["lower"], new["upper"], colors=RED, linewidth=1.8)
        panel.scatter(new["mean"], len(labels), s=24, color=RED)
        labels.append("A new one")
    panel.set_yticks(range(len(labels)), labels)
    panel.set_ylim(len(labels) - 0.4, -0.8)
    if panel.get_xlim()[0] < 0 < panel.get_xlim()[1]:
        panel.axvline(0, color=GREY, linewidth=1, linestyle="--")
    total = len(result.everything)
    part = f", {len(listed)} of {total:,}" if len(listed) < total else ""
    panel.set_title(f"Estimate and {result.coverage}{part}", loc="left")
    panel.set_xlabel(plain(result.grouping.metric.subject, 50))
    figure.legend(loc="outside lower center", ncols=2, frameon=False)
    return figure
