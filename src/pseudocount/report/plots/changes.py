"""The figures of `changes`: one series above its probability of a change, or many small ones."""

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.changepoints.findings import SeriesFindings
from pseudocount.changepoints.panel import Panel
from pseudocount.formats import mass_label
from pseudocount.report.plots.figures import (
    BLUE,
    COLOURS,
    GREY,
    RED,
    new_figure,
    percent_axis,
    plain,
)
from pseudocount.report.quantities import metric_label

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_SERIES, _COLUMNS = 24, 4
_MANY_PERIODS, _MOST_NAMED = 400, 8
_GREEN = COLOURS[2]


def draw_changes(panel: Panel, found: SeriesFindings, mass: float) -> "Figure":
    figure, (level, chance) = new_figure(4.5, 4.5, height=5)
    grid = figure.add_gridspec(2, 1, height_ratios=[3, 1])
    level.set_subplotspec(grid[0])
    chance.set_subplotspec(grid[1])
    chance.sharex(level)
    x = _draw_series(level, found, f"{mass_label(mass)} interval", small=False)
    level.set_ylabel(plain(panel.measure.removeprefix("the "), 44))
    if panel.watch.is_proportion:
        percent_axis(level.yaxis)
    percent_axis(chance.yaxis)
    level.tick_params(labelbottom=False)
    chance.vlines(x, 0, found.parts.prob_cut, color=RED, linewidth=1.6)
    chance.set(ylabel="P(change)", xlabel=plain(panel.watch.over), ylim=(0, 1.05))
    _label_time(chance, found, ticks=7)
    figure.legend(loc="outside lower center", ncols=5, frameon=False)
    return figure


def draw_watchlist(panel: Panel, found: Sequence[SeriesFindings]) -> "Figure":
    """The series are in order of interest, and the first of them are drawn."""
    shown = found[:MOST_SERIES]
    columns = min(_COLUMNS, len(shown))
    rows = -(-len(shown) // columns)
    figure, panels = new_figure(*[2.7] * len(shown))
    grid = figure.add_gridspec(rows, columns)
    figure.set_size_inches(max(2.7 * columns, 5.4), 1.75 * rows + 0.8)
    legend: dict[str, Any] = {}
    for place, (axes, series) in enumerate(zip(panels, shown, strict=True)):
        axes.set_subplotspec(grid[divmod(place, columns)])
        _draw_series(axes, series, "interval", small=True)
        _label_time(axes, series, ticks=3)
        colour = RED if series.needs_a_look else "black"
        name = plain(str(series.group)) + (" ✕" if series.needs_a_look else "")
        axes.set_title(name, loc="left", fontsize=9, color=colour)
        axes.tick_params(labelsize=8)
        if panel.watch.is_proportion:
            percent_axis(axes.yaxis)
        handles, names = axes.get_legend_handles_labels()
        legend |= dict(zip(names, handles, strict=True))
    part = f": {len(shown)} of {len(found):,}" if len(shown) < len(found) else ""
    subject = metric_label(panel.watch.metric, panel.watch.subject)
    title = f"{plain(subject)}, by {plain(str(panel.watch.by))}{part}"
    figure.suptitle(title, fontsize=11)
    figure.legend(
        legend.values(),
        legend,
        loc="outside lower center",
        ncols=min(columns + 1, 5),
        frameon=False,
    )
    return figure


def _draw_series(axes: "Axes", found: SeriesFindings, interval: str, small: bool) -> Any:
    """Returns where the periods stand."""
    series, timeline = found.series, found.parts.timeline
    times: Any = timeline.times.astype("datetime64[s]") if timeline.dated else timeline.times
    x, ahead = times[: len(series)], times[len(series) :][: found.forecast.shape[1]]
    many = len(x) > _MANY_PERIODS
    dots: dict[str, Any] = {"markersize": 2 if many or small else 5, "rasterized": many or small}
    axes.plot(x, series.raw, ".", color=GREY, label="each period", **dots)
    mean, lower, upper = found.level
    axes.fill_between(x, lower, upper, color=BLUE, alpha=0.25, linewidth=0)
    axes.plot(x, mean, color=BLUE, linewidth=1.2, label=f"level and {interval}")
    if (found.parts.seasons or series.lengths is not None) and not small:
        axes.plot(x, found.fitted, color=BLUE, linewidth=0.5, alpha=0.5, label="with its pattern")
    if len(ahead):
        mean, lower, upper = found.forecast
        axes.vlines(ahead, lower, upper, color=_GREEN, alpha=0.35, linewidth=1 if small else 2.5)
        axes.plot(ahead, mean, ".", color=_GREEN, markersize=dots["markersize"], label="forecast")
    outliers = found.outliers[(found.outliers < len(x) - 1) | (not found.latest.unusual)]
    if len(outliers):
        rings: dict[str, Any] = {"fillstyle": "none", "markersize": 4 if small else 7}
        axes.plot(x[outliers], series.raw[outliers], "o", color=GREY, label="outlier", **rings)
    if found.latest.unusual:
        expected = found.latest.lower, found.latest.upper
        axes.vlines(x[-1], *expected, color=RED, alpha=0.4, linewidth=3, label="expected range")
        axes.plot(x[-1], found.latest.raw, "o", color=RED, markersize=5, label="unusual latest")
    for number, (change, mix) in enumerate(zip(found.changes, found.attributions, strict=True)):
        cut = change.cut
        axes.axvline(x[cut.place], color=RED, linewidth=0.8)
        axes.axvspan(x[cut.earliest], x[cut.latest], color=RED, alpha=0.12, linewidth=0)
        if len(found.changes) <= _MOST_NAMED:
            place: dict[str, Any] = {
                "xycoords": ("data", "axes fraction"),
                "textcoords": "offset points",
            }
            axes.annotate(
                f"{change.kind}, {mix.from_mix:.0%} from the mix" if mix else change.kind,
                (x[cut.place], 1),
                (3, -9 - 10 * (number % 2)),
                color=RED,
                fontsize=8,
                **place,
            )
    return x


def _label_time(axes: "Axes", found: SeriesFindings, ticks: int) -> None:
    timeline = found.series.timeline
    if timeline.dated:
        from matplotlib import dates

        library: Any = dates  # which has no annotations
        locator = library.AutoDateLocator(minticks=2, maxticks=2 * ticks)
        axes.xaxis.set_major_locator(locator)
        axes.xaxis.set_major_formatter(library.ConciseDateFormatter(locator))
        axes.xaxis.get_offset_text().set_fontsize(8)
    elif timeline.label(timeline.times[:1]) is None:
        places = np.arange(0, len(timeline), -(-len(timeline) // ticks))
        names = found.series.periods.take(places).to_pylist()
        axes.set_xticks(timeline.times[places], [plain(name, 12) for name in names])
