"""The figure of `changes`: the level with its band, above the probability of a change."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.changepoints.changes import Changes
from pseudocount.report.plots.figures import BLUE, GREY, RED, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def draw_changes(result: Changes) -> "Figure":
    figure, (level, chance) = new_figure(4.5, 4.5, height=5)
    grid = figure.add_gridspec(2, 1, height_ratios=[3, 1])
    level.set_subplotspec(grid[0])
    chance.set_subplotspec(grid[1])
    chance.sharex(level)
    series, found = (
        result.series,
        {n: np.asarray(result.periods[n]) for n in result.periods.column_names},
    )
    x: Any = series.times.astype("datetime64[s]") if series.dated else series.times
    many, names = len(x) > 400, found["period"].tolist()
    level.plot(
        x,
        found["raw"],
        ".",
        color=GREY,
        markersize=2 if many else 5,
        rasterized=many,
        label="each period",
    )
    level.fill_between(
        x, found["lower"], found["upper"], color=BLUE, alpha=0.25, linewidth=0, step="mid"
    )
    level.step(x, found["mean"], where="mid", color=BLUE, label=f"level and {result.coverage}")
    if len(outliers := result.outliers):
        level.plot(
            x[outliers], found["raw"][outliers], "o", color=RED, fillstyle="none", label="outlier"
        )
    for change in result.table.to_pylist():
        best, earliest, latest = (
            x[names.index(change[n])] for n in ("period", "earliest", "latest")
        )
        level.axvline(best, color=RED, linewidth=0.8)
        level.axvspan(earliest, latest, color=RED, alpha=0.12, linewidth=0)
    level.set_ylabel(plain(result.grouping.metric.measure, 40))
    level.tick_params(labelbottom=False)
    chance.vlines(x, 0, found["prob_change"], color=RED, linewidth=1.6)
    chance.set(ylabel="P(change)", xlabel=plain(str(result.grouping.by)), ylim=(0, 1.05))
    if series.dated:
        from matplotlib.dates import ConciseDateFormatter

        chance.xaxis.set_major_formatter(ConciseDateFormatter(chance.xaxis.get_major_locator()))  # type: ignore[no-untyped-call]
    elif not all(name.replace(".", "").isdecimal() for name in names):
        step = -(-len(x) // 7)
        chance.set_xticks(x[::step], [plain(name, 12) for name in names[::step]])
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
