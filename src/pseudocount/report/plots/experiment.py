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
from pseudocount.report.phrases import looks_of, subject_of, variants
from pseudocount.report.plots.compare import draw_comparison
from pseudocount.report.plots.figures import (
    BLUE,
    COLOURS,
    DASHES,
    GREY,
    RED,
    legend_below,
    new_figure,
    plain,
)
from pseudocount.report.plots.intervals import MOST_ROWS, draw_intervals
from pseudocount.report.plots.lifetimes import draw_curves

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MARKS = {BETTER: "✓ ", WORSE: "✕ "}
_DECIDED = {BETTER: COLOURS[2], WORSE: RED, UNDECIDED: GREY}
_NEITHER = "#000000"
_TICKS = 3
"""How many periods are named on the axis."""


def draw_experiment(experiment: Experiment) -> "Figure":
    """Curves, segments and the trace are drawn for the first metric."""
    first, *others = experiment.comparisons
    tables = {draw_curves: first.curves, _segments: first.segments, _trace: first.trace}
    if first.curves and first.trace and len(first.trace) == len(first.variants):
        del tables[_trace]  # one look has no path to draw
    drawings = [draw for draw, table in tables.items() if table is not None]
    if not (others or drawings):
        return draw_comparison(first)
    rows = [len(first.segments or ()), len(experiment.comparisons) * (len(first.rules.arms) - 1)]
    height = max(
        1.5 + (0.34 if others else 0.24) * min(max(rows), MOST_ROWS),
        3.8 if first.trace or first.curves else 2.8,
    )
    count = bool(others) + len(drawings)
    figure, panels = new_figure(*[8.0 if count == 1 else 5.0] * count, height=height)
    if others:
        _scorecard(panels.pop(0), experiment)
    for draw, panel in zip(drawings, panels, strict=True):
        draw(panel, first)
    if first.curves is not None or (first.trace is not None and len(first.rules.arms) > 2):
        legend_below(figure, _legend(first))
    return figure


def _colours(result: Comparison) -> dict[str, str]:
    """An arm has one colour in every panel. Only the curves show the control."""
    arms = result.variants if result.curves is None else result.rules.arms
    return dict(zip(arms, COLOURS, strict=False))


def _legend(result: Comparison) -> dict[str, Any]:
    from matplotlib.lines import Line2D

    return {
        plain(arm): Line2D([], [], color=colour, linestyle=DASHES[colour])
        for arm, colour in _colours(result).items()
    }


def _percents(rows: Sequence[dict[str, Any]], *names: str) -> list[Floats]:
    return [100 * np.array([row[name] for row in rows], np.float64) for name in names]


def _lift_axis(result: Comparison) -> str:
    return f"% change from {plain(named(result.control, result.design.by))}"


def _draw_lifts(panel: "Axes", labels: list[str], rows: list[Any], colours: list[str]) -> None:
    lift, lower, upper = _percents(rows, *(f"relative_lift{end}" for end in ENDS))
    draw_intervals(panel, labels, lower, lift, upper, "", colours)
    panel.axvline(0, color=GREY, linewidth=1, linestyle="--")


def _row_label(name: str, arm: str, several_variants: bool) -> str:
    return f"{plain(name, 16)}: {plain(arm, 10)}" if several_variants else plain(name, 20)


def _role(result: Comparison) -> str:
    """On lines of their own, which leave the intervals room on a phone."""
    words = [] if result.endpoint.role == GOAL else [result.endpoint.role]
    if result.rules.lower_is_better:
        words.append("↓ is better")
    return f"\n({', '.join(words)})" if words else ""


def _scorecard(panel: "Axes", experiment: Experiment) -> None:
    first = experiment.comparisons[0]
    results = experiment.comparisons
    rows = [
        row | {"metric": subject_of(each), "role": _role(each)}
        for each in results
        for row in variants(each)
    ]
    shown, several = rows[:MOST_ROWS], len(first.rules.arms) > 2
    labels = [_row_label(row["metric"], row["group"], several) + row["role"] for row in shown]
    colours = [_DECIDED.get(row["decision"], _NEITHER) for row in shown]
    _draw_lifts(panel, labels, shown, colours)
    for at, row in enumerate(shown):
        words = _MARKS.get(row["decision"], "") + row["decision"].replace(" ", "\n")
        if row["relative_lift"] is None:
            words += "\n(no %)"
        place = panel.get_yaxis_transform()
        panel.text(1.02, at, words, transform=place, va="center", size=9, color=colours[at])
    part = f", first {len(shown)}" if len(shown) < len(rows) else ""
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
    labels = [_row_label(row["segment"], row["group"], several) for row in shown]
    _draw_lifts(panel, labels, shown, [BLUE])
    panel.scatter(
        _percents(shown, "raw_lift")[0], range(len(shown)), s=22, facecolors="none", edgecolors=GREY
    )
    part = f", {len(shown)} of {len(rows):,}" if len(shown) < len(rows) else ""
    panel.set_title(
        f"{plain(subject_of(result), 24)} by {plain(str(result.design.within), 14)}{part}",
        loc="left",
    )
    panel.set_xlabel(f"{_lift_axis(result)}: ● shrunk, ○ raw")


def _trace(panel: "Axes", result: Comparison) -> None:
    assert result.trace is not None
    trace: pa.Table = result.trace
    periods = trace["period"].unique().to_pylist()
    looks, reach = np.arange(len(periods)), [0.0]
    for arm, colour in _colours(result).items():
        if not (own := looks_of(result, arm)):
            continue
        lift, lower, upper = _percents(own, "relative_lift", "safe_lower", "safe_upper")
        panel.plot(looks, lift, color=colour, linestyle=DASHES[colour], marker=".", markersize=4)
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
    panel.set_title(f"{plain(subject_of(result), 24)} so far, with safe bounds", loc="left")
    panel.set_xlabel(plain(str(result.design.over)))
    panel.set_ylabel(_lift_axis(result))
