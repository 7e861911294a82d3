"""The figure of `rates`: the listed groups' intervals, and how far every group was shrunk."""

from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.gamma import Gamma
from pseudocount.formats import compact, counted, mass_label
from pseudocount.metrics.families import ConjugateFamily
from pseudocount.numerics.arrays import Floats, Indices, divide
from pseudocount.ranking.likelihoods import NORMAL, POWERS
from pseudocount.ranking.rates import Rates
from pseudocount.report.plots.figures import BLUE, GREY, RED, legend_below, new_figure, plain
from pseudocount.report.plots.intervals import MOST_ROWS, draw_intervals, label_axis, row_labels
from pseudocount.report.quantities import is_proportion

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 4000
"""With more groups than this, a random sample is drawn."""
_MOST_LINES = 150
"""Up to this many groups, each has a line from its raw value to its estimate."""
_OUTER = 0.998
"""The mass within a funnel's outer limits, as in Spiegelhalter (2005)."""
_MOST_NAMED, _NAME_HEIGHT = 12, 0.065
"""How many outliers are named, and the share of a panel's height that a name takes."""


def draw_rates(result: Rates, is_adjusted: bool = False) -> "Figure":
    """If `is_adjusted`, the raw rates and the sizes are those at a common mix of cases."""
    metric, prefix = result.grouping.metric, "adjusted " if is_adjusted else ""
    listed = result.table[:MOST_ROWS]
    funnel = len(result.everything) > 2 and "category" not in result.grouping.columns
    height = max(1.7 + 0.19 * len(listed), 3.8 if funnel else 2.2)
    figure, panels = new_figure(*([4.6, 5.2] if funnel else [7.5]), height=height)
    _listed(panels[0], result, listed, "adjusted, not shrunk" if is_adjusted else "raw")
    label_axis(panels[0].xaxis, metric, prefix)
    if funnel:
        _funnel(panels[1], result, "effective " if is_adjusted else "")
        label_axis(panels[1].yaxis, metric, prefix)
    legend_below(figure, ncols=3)
    return figure


def _listed(panel: "Axes", result: Rates, listed: pa.Table, raw_name: str) -> None:
    lower, mean, upper = (np.asarray(listed[name]) for name in ("lower", "mean", "upper"))
    rows = np.arange(len(listed))
    panel.plot(np.asarray(listed["raw"]), rows, "x", color=GREY, markersize=5, label=raw_name)
    draw_intervals(panel, row_labels(listed), lower, mean, upper, f"estimate and {result.coverage}")
    if result.above is not None:
        is_share = is_proportion(result.grouping.metric)
        label = f"threshold {mass_label(result.above) if is_share else f'{result.above:g}'}"
        panel.axvline(result.above, color="black", linewidth=1, label=label)
    total = len(result.everything)
    part = f": {len(listed)} of {total:,}" if len(listed) < total else ""
    panel.set_title(f"Estimates{part}", loc="left")


def _chance_alone(result: Rates, mean: float, sizes: Any) -> Continuous:
    fit, dispersion = result.fit, result.fit.dispersion or 1
    if power := POWERS.get(fit.likelihood or NORMAL):
        shape = sizes * mean ** (2 - power) / dispersion
        return Gamma(shape, shape / mean)
    return result.grouping.metric.chance_alone(mean, sizes / dispersion, result.prior)


def _pooled(result: Rates) -> float:
    metric, table = result.grouping.metric, result.everything
    raw = np.nan_to_num(np.asarray(table["raw"]))
    return float(np.average(raw, weights=table[metric.TOTALS[-1]]))


def _limits(result: Rates, sizes: Floats, mass: float) -> tuple[Floats, Floats]:
    """Where raw rates would fall if all the groups were alike.

    Counts have a continuity correction of a half, without which 0 in 12 would be beyond them.
    """
    lower, upper = _chance_alone(result, _pooled(result), sizes).interval(mass)
    if not isinstance(result.grouping.metric.FAMILY, ConjugateFamily):
        return np.asarray(lower), np.asarray(upper)
    most = 1 if is_proportion(result.grouping.metric) else np.inf
    return np.maximum(lower - 0.5 / sizes, 0), np.minimum(upper + 0.5 / sizes, most)


def _outliers(result: Rates, raw: Floats, sizes: Floats) -> Indices:
    """The groups beyond the outer limits, from the furthest in units of the limit's reach."""
    pooled = _pooled(result)
    lower, upper = _limits(result, sizes, _OUTER)
    reach = np.where(raw > pooled, upper, lower) - pooled
    beyond = np.flatnonzero((raw < lower) | (raw > upper))
    return beyond[np.argsort(-divide(raw - pooled, reach, np.inf)[beyond], kind="stable")]


def _name_in_margin(panel: "Axes", names: list[str], x: Floats, y: Floats) -> None:
    """Each name is level with its point where there is room, and a thin line joins them."""
    low, high = panel.get_ylim()
    order = np.argsort(y, kind="stable")
    steps = _NAME_HEIGHT * np.arange(len(y))
    places = np.maximum.accumulate((y[order] - low) / (high - low) - steps)
    places = places.clip(max=1 - _NAME_HEIGHT * (len(y) - 0.5)) + steps
    line = {"arrowstyle": "-", "color": GREY, "linewidth": 0.5, "relpos": (0, 0.5)}
    panel.plot(x, y, "x", color="black", markersize=4.5, markeredgewidth=0.8)
    for at, place in zip(order, places, strict=True):
        panel.annotate(
            plain(names[at], 14),
            (x[at], y[at]),
            (1.03, place),
            textcoords="axes fraction",
            va="center",
            fontsize=8,
            arrowprops=line,
        )


def _draw_limits(panel: "Axes", result: Rates, sizes: Floats) -> None:
    panel.axhline(_pooled(result), color=RED, linewidth=1)
    for mass, dashes in (0.95, "--"), (_OUTER, ":"):
        limits = np.transpose(_limits(result, sizes, mass))
        lines = panel.plot(sizes, limits, dashes, color=RED, linewidth=1)
        lines[0].set_label(f"{mass_label(mass)} limits of chance alone")


def _funnel(panel: "Axes", result: Rates, size_prefix: str) -> None:
    """Raw rates fan out where data are few. The estimates do not."""
    from matplotlib.ticker import FuncFormatter, NullFormatter

    size_name = result.grouping.metric.TOTALS[-1]
    trend = result.prior.fields.get("by")
    table = result.everything.filter(np.asarray(result.everything[size_name]) > 0)
    title, outliers = "Funnel", np.zeros(0, np.intp)
    if len(table) and not (trend or result.grouping.within):
        outliers = _outliers(result, np.asarray(table["raw"]), np.asarray(table[size_name]))
    named = table.take(outliers[:_MOST_NAMED])
    if len(outliers):
        part = f"{len(named)} of " if len(named) < len(outliers) else ""
        title += f", naming {part}{counted(len(outliers), 'outlier')}"
    if len(table) > _MOST_DOTS:
        title += f"\n({_MOST_DOTS:,} groups at random)"
        drawn = np.random.default_rng(0).choice(len(table), _MOST_DOTS, replace=False)
        table = table.take(np.union1d(drawn, outliers[:_MOST_NAMED]))
    x = np.asarray(table["prior_by" if trend else size_name])
    raw, mean = np.asarray(table["raw"]), np.asarray(table["mean"])
    few = len(table) <= _MOST_LINES
    if few:
        panel.vlines(x, raw, mean, color=GREY, linewidth=0.6, alpha=0.5)
    style: dict[str, Any] = {
        "markersize": 4.5 if few else 2,
        "alpha": 1 if few else 0.4,
        "rasterized": not few,
    }
    panel.plot(x, raw, "x", color=GREY, markeredgewidth=0.8, **style)
    panel.plot(x, mean, "o", color=BLUE, markeredgewidth=0, **style)
    if (within := result.grouping.within) and len(x):
        label = f"prior mean, by {plain(within, 20)}"
        centres = np.unique(table["prior_mean"])
        panel.hlines(centres, x.min(), x.max(), color=RED, linewidth=0.7, zorder=1, label=label)
    elif trend:
        order = np.argsort(x)
        centre = np.asarray(table["prior_mean"])[order]
        panel.plot(x[order], centre, color=RED, linewidth=1.5, label="prior mean")
    elif len(x):
        _draw_limits(panel, result, np.geomspace(x.min() / 1.1, x.max() * 1.1, 100))
        reach = 0.06 * (np.ptp(raw) or abs(raw[0]) or 1)
        panel.set_ylim(raw.min() - reach, raw.max() + reach)
        places = (np.asarray(named[name]) for name in (size_name, "raw"))
        _name_in_margin(panel, named["group"].to_pylist(), *places)
    if len(x) and 0 < 20 * x.min() < x.max():
        panel.set_xscale("log")
        panel.xaxis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
        panel.xaxis.set_minor_formatter(NullFormatter())
    size = result.grouping.metric.columns.get(size_name, size_name)
    panel.set_xlabel(plain(trend["column"]) if trend else size_prefix + plain(size))
    panel.set_title(title, loc="left")
