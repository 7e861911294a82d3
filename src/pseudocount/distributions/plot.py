"""Figures of distributions of one number, and of mixtures of them."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.distributions.point import point_of
from pseudocount.formats import compact, probability
from pseudocount.io.canvas import BLUE, COLOURS, GREY, new_figure, plain
from pseudocount.numerics.arrays import Floats

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_INTERVALS = 30
POINTS = 401
_TAIL = 0.001
_MOST_STEMS = 60

Titled = list[tuple[str, Any]]
"""Single distributions, each with its title."""


def draw_beliefs(panels: dict[str, Titled], total: int, intervals: bool = False) -> "Figure":
    """A panel for each quantity, with the first of its `total` distributions."""
    count = len(next(iter(panels.values())))
    intervals = intervals or count > len(COLOURS)
    width = 6.4 if len(panels) == 1 else 4.2
    height = 1.2 + 0.25 * max(count, 3) if intervals else 3.4
    figure, axes = new_figure(*[width] * len(panels), height=height)
    for panel, (name, beliefs) in zip(axes, panels.items(), strict=True):
        with np.errstate(over="ignore", invalid="ignore"):
            (_draw_intervals if intervals else _draw_curves)(panel, beliefs)
        panel.set_xlabel(name)
    legend: dict[str, Any] = {}
    for panel in axes:
        handles, texts = panel.get_legend_handles_labels()
        legend |= dict(zip(texts, handles, strict=True))
    legend = dict(sorted(legend.items(), key=lambda entry: entry[0].startswith("95% ")))
    longest = max(map(len, legend), default=1)
    columns = min(max(90 // (longest + 6), 1), 4)
    figure.legend(
        list(legend.values()),
        list(legend),
        loc="outside lower center",
        ncols=columns,
        frameon=False,
    )
    if total > count:
        figure.suptitle(f"The first {count} of {total:,}")
    return figure


def draw_bars(titles: list[str], chances: Floats, total: int) -> "Figure":
    """The probabilities of the first of `total` categories."""
    figure, (panel,) = new_figure(6.4, height=1 + 0.25 * max(len(titles), 3))
    panel.barh(range(len(titles)), chances, color=BLUE)
    _name_rows(panel, titles)
    panel.set_xlabel("probability")
    if total > len(titles):
        figure.suptitle(f"The first {len(titles)} of {total:,}")
    return figure


def bulk(curve: Any) -> tuple[float, float]:
    """Nearly all the mass, but of a heavy tail no more than ten interquartile ranges."""
    low, first, third, high = map(float, curve.ppf([_TAIL, 0.25, 0.75, 1 - _TAIL]))
    reach = 10 * max(third - first, _is_count(curve))
    low, high = max(low, first - reach), min(high, third + reach)
    return (low, high) if np.isfinite(high) else (float(curve.mode()),) * 2


def _name_rows(panel: "Axes", titles: list[str]) -> None:
    panel.set_yticks(range(len(titles)), list(map(plain, titles)))
    panel.set_ylim(len(titles) - 0.4, -0.6)


def _draw_intervals(panel: "Axes", beliefs: Titled) -> None:
    rows = range(len(beliefs))
    lower, median, upper = np.transpose([each.ppf([0.025, 0.5, 0.975]) for _, each in beliefs])
    panel.plot(median, rows, "o", color=BLUE, markersize=5, label="median")
    panel.hlines(rows, lower, upper, color=BLUE, label="95% interval")
    if lower.min() < 0 < upper.max():
        panel.axvline(0, color=GREY, linewidth=0.8)
    _name_rows(panel, [title for title, _ in beliefs])


def _draw_curves(panel: "Axes", beliefs: Titled) -> None:
    spans = [bulk(each) for _, belief in beliefs for w, each in _parts(belief) if w > _TAIL]
    low, high = np.min(spans), np.max(spans)
    counted, heights = _is_count(beliefs[0][1]), [0.0]
    margin = 0.5 if counted else (high - low) / 20 if high - low > 1e-11 * abs(high) else 0.5
    for (title, belief), colour in zip(beliefs, COLOURS, strict=False):
        # Matplotlib leaves a label out of the legend if it starts with an underscore.
        label = plain(title).replace("_", "\u200b_", title.startswith("_"))
        style = {"color": colour, "label": label or None}
        if counted:
            heights.append(_draw_counts(panel, belief, low, high, len(beliefs) == 1, style))
        else:
            edges = low - margin, high + margin
            x = np.unique([np.linspace(*span, POINTS) for span in [edges, *spans]])
            heights.append(_draw_density(panel, belief, x, len(beliefs) == 1, style))
    if counted:
        panel.locator_params(axis="x", integer=True)
    panel.set(xlim=(low - margin, high + margin), ylim=(0, 1.08 * max(heights) or 1))
    panel.set_ylabel("probability" if counted else "density")


def _draw_counts(
    panel: "Axes", belief: Any, low: float, high: float, alone: bool, style: dict[str, Any]
) -> float:
    counts = np.unique(np.linspace(low, high, POINTS).round())
    chances = belief.pmf(counts)
    if alone:
        lower, upper = belief.interval()
        ends = lower - 0.5, upper + 0.5
        panel.axvspan(*ends, color=style["color"], alpha=0.12, linewidth=0, label="95% interval")
    if len(counts) > _MOST_STEMS:
        panel.plot(counts, chances, **style)
    else:
        panel.plot(counts, chances, "o" if alone else "o:", markersize=4, **style)
        if alone:
            panel.vlines(counts, 0, chances, color=style["color"])
    return float(chances.max())


def _draw_density(
    panel: "Axes", belief: Any, x: Floats, alone: bool, style: dict[str, Any]
) -> float:
    """Returns the height that it needs. A point mass is a stem, as tall as it is probable."""
    density, inside, ceiling = np.zeros_like(x), np.zeros(len(x), bool), 0.0
    for weight, part in _parts(belief):
        if (point := point_of(part)) is None:
            density += weight * part.pdf(x)
            inside |= (part.ppf(0) <= x) & (x <= part.ppf(1))
            # Where a density is unbounded, it runs off the top.
            ceiling += 3 * weight * part.pdf(part.ppf(np.linspace(0.1, 0.9, 9))).max()
            continue
        label = f"exactly {compact(point)}, with probability {probability(weight)}"
        panel.plot(
            [point, point],
            [0, 0.95 * weight],
            marker="^",
            markevery=[1],
            color=style["color"],
            transform=panel.get_xaxis_transform(),
            label=label if alone else "a point mass",
        )
    x, density = x[inside], density[inside]
    if not len(x):
        return 0
    height = min(density.max(), ceiling)
    density = np.minimum(density, 10 * height)
    panel.plot(x, density, linewidth=2, **style)
    mixed = hasattr(belief, "components")
    label = "95% highest-density region" if mixed else "95% interval"
    shade: dict[str, Any] = {"color": style["color"], "alpha": 0.15, "linewidth": 0}
    for lower, upper in belief.hpd_region() if mixed else [belief.interval()]:
        where = (lower <= x) & (x <= upper)
        panel.fill_between(x, density, where=where, **shade)
    shade["color"] = style["color"] if alone else GREY
    panel.fill_between([], [], label=label, **shade)
    return float(height)


def _parts(belief: Any) -> list[tuple[float, Any]]:
    if not hasattr(belief, "components"):
        return [(1.0, belief)]
    return [pair for pair in zip(belief.weights, belief.components, strict=True) if pair[0] > 0]


def _is_count(belief: Any) -> bool:
    return hasattr(_parts(belief)[0][1], "pmf")
