"""The figures of a scorecard, of segments, and of the lift through time."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pseudocount.experiments.compare import Comparison
from pseudocount.experiments.experiment import Experiment
from pseudocount.experiments.standings import BETTER, ENDS, UNDECIDED, WORSE
from pseudocount.formats import mass_label, named
from pseudocount.metrics.metric import GOAL
from pseudocount.numerics.arrays import Floats
from pseudocount.report.phrases import variants
from pseudocount.report.plots.compare import draw_comparison
from pseudocount.report.plots.figures import BLUE, COLOURS, GREY, RED, new_figure, plain
from pseudocount.report.plots.intervals import MOST_ROWS, draw_intervals
from pseudocount.report.plots.lifetimes import draw_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_DECIDED = {BETTER: BLUE, WORSE: RED, UNDECIDED: GREY}
_NEITHER = "#000000"
_TICKS = 4
"""How many periods are named on the axis."""


def draw_experiment(experiment: Experiment) -> "Figure":
    """Curves, segments and the trace are drawn for the first metric."""
    first, *others = experiment.comparisons
    tables = {draw_curves: first.curves, _segments: first.segments, _trace: first.trace}
    drawings = [draw for draw, table in tables.items() if table is not None]
    if not (others or drawings):
        return draw_comparison(first)
    rows = [len(first.segments or ()), len(experiment.comparisons) * (len(first.rules.arms) - 1)]
    height = max(
        1.5 + 0.24 * min(max(rows), MOST_ROWS), 3.8 if first.trace or first.curves else 2.8
    )
    count = bool(others) + len(drawings)
    figure, panels = new_figure(*[8.0 if count == 1 else 5.0] * count, height=height)
    if others:
        _scorecard(panels.pop(0), experiment)
    for draw, panel in zip(drawings, panels, strict=True):
        draw(panel, first)
    return figure


def _percents(rows: Sequence[dict[str, Any]], *names: str) -> list[Floats]:
    return [100 * np.array([row[name] for row in rows], np.float64) for name in names]


def _lift_axis(result: Comparison) -> str:
    return f"% change from {plain(named(result.control, result.design.by))}"


def _draw_lifts(panel: "Axes", labels: list[str], rows: list[Any], colours: list[str]) -> None:
    lift, lower, upper = _percents(rows, *(f"relative_lift{end}" for end in ENDS))
    draw_intervals(panel, labels, lower, lift, upper, "", colours)
    panel.axvline(0, color=GREY, linewidth=1, linestyle="--")


def _role(result: Comparison) -> str:
    words = [result.endpoint.role] * (result.endpoint.role != GOAL)
    words += ["lower is better"] * result.rules.lower_is_better
    return f" ({', '.join(words)})" * bool(words)


def _scorecard(panel: "Axes", experiment: Experiment) -> None:
    first = experiment.comparisons[0]
    results = experiment.comparisons
    rows = [
        row | {"metric": each.endpoint.subject, "role": _role(each)}
        for each in results
        for row in variants(each)
    ]
    shown, several = rows[:MOST_ROWS], len(first.rules.arms) > 2
    labels = [
        plain(row["metric"], 20) + f": {plain(row['group'], 14)}" * several + row["role"]
        for row in shown
    ]
    colours = [_DECIDED.get(row["decision"], _NEITHER) for row in shown]
    _draw_lifts(panel, labels, shown, colours)
    for at, row in enumerate(shown):
        words = row["decision"] + " (no %)" * (row["relative_lift"] is None)
        place = panel.get_yaxis_transform()
        panel.text(1.02, at, words, transform=place, va="center", size=9, color=colours[at])
    part = f", first {len(shown)}" * (len(shown) < len(rows))
    panel.set_title(f"Lift and {mass_label(first.rules.mass)} interval{part}", loc="left")
    panel.set_xlabel(_lift_axis(first))


def _segments(panel: "Axes", result: Comparison) -> None:
    assert result.segments is not None
    rows = [row for row in result.segments.to_pylist() if np.isfinite(row["relative_lift"])]
    rows.sort(key=lambda row: -row["relative_lift"])
    shown = [
        rows[int(at)] for at in np.linspace(0, len(rows) - 1, min(len(rows), MOST_ROWS)).round()
    ]
    several = len(result.rules.arms) > 2
    labels = [plain(row["segment"], 20) + f": {plain(row['group'], 14)}" * several for row in shown]
    _draw_lifts(panel, labels, shown, [BLUE])
    panel.scatter(
        _percents(shown, "raw_lift")[0], range(len(shown)), s=22, facecolors="none", edgecolors=GREY
    )
    part = f", {len(shown)} of {len(rows):,}" * (len(shown) < len(rows))
    panel.set_title(
        f"{plain(result.endpoint.subject, 24)} by {plain(str(result.design.within), 14)}{part}",
        loc="left",
    )
    panel.set_xlabel(f"{_lift_axis(result)}: ● shrunk, ○ raw")


def _trace(panel: "Axes", result: Comparison) -> None:
    assert result.trace is not None
    trace: pa.Table = result.trace
    periods, rows = trace["period"].unique().to_pylist(), trace.to_pylist()
    looks, width, reach = np.arange(len(periods)), len(rows) // len(periods), [0.0]
    for at, colour in zip(range(width), COLOURS, strict=False):
        own = rows[at::width]
        lift, lower, upper = _percents(own, "relative_lift", "safe_lower", "safe_upper")
        panel.plot(
            looks, lift, color=colour, marker=".", markersize=4, label=plain(own[0]["group"])
        )
        panel.fill_between(looks, lower, upper.clip(max=1e6), color=colour, alpha=0.14, linewidth=0)
        if decided := [look for look in looks if own[look]["decision"] != UNDECIDED]:
            place = decided[0], lift[decided[0]]
            panel.scatter(*place, s=60, facecolors="white", edgecolors=colour, zorder=3)
            words = own[decided[0]]["decision"]
            panel.annotate(
                words, place, (0, 9), textcoords="offset points", ha="center", size=9, color=colour
            )
        # The first looks are so unsure that they would flatten the rest.
        reach += [*lift, *lower[len(looks) // 6 :], *upper[len(looks) // 6 :]]
    finite = np.array(reach)[np.isfinite(reach)]
    margin = 0.08 * np.ptp(finite) or 1
    panel.set_ylim(finite.min() - margin, finite.max() + margin)
    panel.axhline(0, color=GREY, linewidth=1, linestyle="--")
    ticks = np.unique(np.linspace(0, len(periods) - 1, _TICKS).round().astype(int))
    panel.set_xticks(ticks, [plain(periods[at], 12) for at in ticks])
    panel.set_title(f"{plain(result.endpoint.subject, 24)} so far, with safe bounds", loc="left")
    panel.set_xlabel(plain(str(result.design.over)))
    panel.set_ylabel(_lift_axis(result))
    if width > 1:
        panel.legend(
            panel.lines[: min(width, len(COLOURS))],
            [plain(row["group"]) for row in rows[:width]][: len(COLOURS)],
            frameon=False,
            fontsize=9,
        )
