"""How far each column has moved, and each that has drifted, before and after."""

from collections.abc import Iterator, Sequence
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from pseudocount.classify.assessment.drift.monitor import DriftFindings
from pseudocount.report.plots.figures import (
    BLUE,
    GREY,
    RED,
    legend_below,
    new_figure,
    percent_axis,
    plain,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_ROWS = 15
_MOST_PANELS, _ACROSS = 16, 2
"""After the distances. The furthest columns have them."""


class _Pairs(NamedTuple):
    title: str
    axis: str
    names: Sequence[str]
    before: Sequence[float]
    after: Sequence[float]


def draw_drift(found: DriftFindings) -> "Figure":
    pairs = list(_pairs(found))
    columns = found.columns[:_MOST_ROWS]
    rows = np.array([len(columns), *(len(each.names) for each in pairs)])
    figure, panels = new_figure(*[1.0] * len(rows))
    across = min(_ACROSS, len(rows))
    heights = [1.3 + 0.26 * max(*rows[at : at + across], 4) for at in range(0, len(rows), across)]
    grid = figure.add_gridspec(len(heights), across, height_ratios=heights)
    figure.set_size_inches(9.4, sum(heights) + 0.4)
    for place, panel in enumerate(panels):
        panel.set_subplotspec(grid[divmod(place, across)])

    first = panels[0]
    for drifted, colour, name in (True, RED, "drifted"), (False, "#bbbbbb", "no drift found"):
        if at := [at for at, each in enumerate(columns) if each.drifted == drifted]:
            first.barh(at, [columns[each].distance for each in at], 0.6, color=colour, label=name)
    first.axvline(
        found.criteria.min_distance, color=GREY, linestyle=":", label="least that matters"
    )
    title = "Distance from training"
    if len(found.histograms) > _MOST_PANELS:
        title += f"; the {_MOST_PANELS} furthest follow"
    _label(first, [each.column for each in columns], title, "Jensen–Shannon distance")
    for panel, each in zip(panels[1:], pairs, strict=True):
        _draw_pairs(panel, each)
    legend_below(figure, ncols=5)
    return figure


def _pairs(found: DriftFindings) -> Iterator[_Pairs]:
    for name, levels, before, after in found.histograms[:_MOST_PANELS]:
        yield _Pairs(plain(name), "share of rows", levels, before, after)
    for name in dict.fromkeys(each.column for each in found.words):
        words = [each for each in found.words if each.column == name][:_MOST_ROWS]
        levels = [each.word for each in words]
        before, after = [each.before for each in words], [each.after for each in words]
        yield _Pairs(plain(name), "texts that have the word", levels, before, after)
    if found.shares is not None:
        order = np.argsort(-np.abs(found.shares - found.trained_shares), kind="stable")[:_MOST_ROWS]
        labels = [str(found.labels[at]) for at in order]
        before, after = found.trained_shares[order].tolist(), found.shares[order].tolist()
        yield _Pairs("Classes", "estimated share", labels, before, after)


def _draw_pairs(panel: "Axes", pairs: _Pairs) -> None:
    rows = np.arange(len(pairs.names))
    hollow: dict[str, Any] = {"color": "white", "edgecolor": GREY, "linewidth": 0.9}
    panel.barh(rows - 0.19, pairs.before, 0.34, label="in training", **hollow)
    panel.barh(rows + 0.19, pairs.after, 0.34, color=BLUE, label="now")
    percent_axis(panel.xaxis)
    _label(panel, pairs.names, pairs.title, pairs.axis)


def _label(panel: "Axes", names: Sequence[str], title: str, axis: str) -> None:
    panel.set_yticks(range(len(names)), [plain(name, 26) for name in names])
    margin = 0.6 + max(4 - len(names), 0) / 2
    panel.set_ylim(len(names) - 1 + margin, -margin)
    panel.set_xlim(left=0)
    panel.set_title(title, loc="left")
    panel.set_xlabel(axis)
    panel.tick_params(axis="y", length=0)
    panel.locator_params(axis="x", nbins=5)
    panel.grid(axis="x", color="#e6e6e6")
