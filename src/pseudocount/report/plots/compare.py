"""The figure of `compare`: the arms' posteriors, and the lift over the control."""

from typing import TYPE_CHECKING

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.experiments.compare import Comparison
from pseudocount.formats import named
from pseudocount.metrics.coverage import Coverage
from pseudocount.numerics.arrays import Floats
from pseudocount.report.plots.figures import COLOURS, DASHES, GREY, new_figure, plain
from pseudocount.report.plots.intervals import MOST_ROWS, draw_intervals, label_axis, row_labels

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure


def draw_comparison(result: Comparison) -> "Figure":
    """Densities for a few arms. Many arms are drawn as intervals."""
    overlaid = len(result.table) <= len(COLOURS)
    shown = result.table[:MOST_ROWS]
    height = 4 if overlaid else max(1.5 + 0.2 * len(shown), 3.2)
    figure, (left, right) = new_figure(5.2, 4.4, height=height)
    names = shown["group"].unique().to_pylist()
    colours = [COLOURS[names.index(name) % len(COLOURS)] for name in shown["group"].to_pylist()]
    if overlaid:
        _posteriors(left, result)
        figure.legend(
            left.lines,
            _legend(result),
            loc="outside lower center",
            ncols=4,
            frameon=False,
        )
    else:
        draw_intervals(
            left, row_labels(shown), *_ends(shown, "lower", "mean", "upper"), "", colours
        )
    part = f", first {len(shown)}" if len(shown) < len(result.table) else ""
    left.set_title("Posteriors" if overlaid else f"Mean and {result.coverage}{part}", loc="left")
    label_axis(left.xaxis, result.metric)

    relative = _is_relative(result)
    moved = np.flatnonzero(arrow.not_equal(shown["group"], result.control))
    field, unit = ("relative_lift", 100) if relative else ("difference", 1)
    ends = _ends(shown.take(moved), f"{field}_lower", field, f"{field}_upper")
    lower, lift, upper = (unit * end for end in ends)
    plain_lift = len(result.design.keys) == 1 and not result.rules.lift_prior
    if len(shown) == 2 and plain_lift and np.isfinite(upper[0]):
        _lift_density(right, result, int(moved[0]), lower[0], upper[0])
    elif len(moved):
        labels = row_labels(shown.take(moved))
        draw_intervals(right, labels, lower, lift, upper, "", [colours[at] for at in moved])
    right.axvline(0, color=GREY, linewidth=1, linestyle="--")
    right.set_title(
        f"{'Lift' if relative else 'Difference'} and {Coverage(result.coverage.mass)}", loc="left"
    )
    control = plain(named(result.control, result.design.by))
    right.set_xlabel(f"{'% change' if relative else 'difference'} from {control}")
    return figure


def _is_relative(result: Comparison) -> bool:
    return not result.table["relative_lift"].null_count


def _ends(table: pa.Table, *names: str) -> tuple[Floats, Floats, Floats]:
    lower, centre, upper = (np.asarray(table[name]) for name in names)
    return lower, centre, upper


def _legend(result: Comparison) -> list[str]:
    return [plain(named(group, result.design.by)) for group in result.table["group"].to_pylist()]


def _posteriors(panel: "Axes", result: Comparison) -> None:
    for arm, row, colour in zip(
        result.findings.posteriors.chosen, result.table.to_pylist(), COLOURS, strict=False
    ):
        # Steps of equal width, each with its true mass: a spike at an edge stays finite.
        edges = np.linspace(*arm.interval(0.999), 301)
        x, density = (edges[1:] + edges[:-1]) / 2, np.diff(arm.cdf(edges)) / np.diff(edges)
        _density(panel, x, density, row["lower"], row["upper"], colour)


def _lift_density(panel: "Axes", result: Comparison, at: int, lower: float, upper: float) -> None:
    margin = 0.45 * (upper - lower)
    edges = np.linspace(
        max(lower - margin, -100 if result.metric.RELATIVE else -np.inf), upper + margin, 91
    )
    findings = result.findings
    if findings.differences is not None:
        unit = findings.mean[1 - at] / 100 if _is_relative(result) else 1
        mass = np.diff(findings.differences[at].cdf(unit * edges))
    else:
        levels = (np.arange(2000) + 0.5) / 2000
        arm, control = (findings.posteriors.chosen[each].ppf(levels) for each in (at, 1 - at))
        with np.errstate(all="ignore"):
            lifts = (
                100 * (arm[:, None] / control - 1)
                if _is_relative(result)
                else arm[:, None] - control
            )
        mass = np.histogram(lifts, edges)[0] / lifts.size
    _density(panel, (edges[1:] + edges[:-1]) / 2, mass, lower, upper, COLOURS[at])


def _density(
    panel: "Axes", x: Floats, height: Floats, lower: float, upper: float, colour: str
) -> None:
    panel.plot(x, height, color=colour, linewidth=1.6, linestyle=DASHES[colour])
    inside = np.linspace(max(lower, x[0]), min(upper, x[-1]), 200)
    panel.fill_between(inside, np.interp(inside, x, height), color=colour, alpha=0.18, linewidth=0)
    panel.set_ylim(0, 1.05 * panel.dataLim.y1)
    panel.set_yticks([])
    panel.locator_params(axis="x", nbins=6)
    panel.spines["left"].set_visible(False)
