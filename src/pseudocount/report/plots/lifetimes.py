"""Each arm's Kaplan–Meier curve."""

from itertools import cycle
from typing import TYPE_CHECKING

import pyarrow.compute as arrow

from pseudocount.experiments.compare import Comparison
from pseudocount.formats import mass_label
from pseudocount.report.plots.figures import COLOURS, DASHES, GREY, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes


def draw_curves(panel: "Axes", result: Comparison) -> None:
    """The area under a curve, up to the horizon, is the mean that is compared."""
    assert result.curves is not None
    horizon = result.metric.given["horizon"]
    for arm, colour in zip(result.rules.arms, cycle(COLOURS)):
        curve = result.curves.filter(arrow.field("group") == arm)
        time = curve["time"].to_numpy()
        survival, lower, upper = (100 * curve[n].to_numpy() for n in ("survival", "lower", "upper"))
        panel.step(time, survival, where="post", color=colour, linestyle=DASHES[colour])
        panel.fill_between(time, lower, upper, step="post", color=colour, alpha=0.14, linewidth=0)
    panel.axvline(horizon, color=GREY, linewidth=1)
    panel.set_xlim(left=0)
    panel.set_title(f"Kaplan–Meier curves, {mass_label(result.rules.mass)} intervals", loc="left")
    panel.set_xlabel(f"{plain(result.endpoint.subject)} (grey line: the horizon)")
    panel.set_ylabel("% yet to have the event")
