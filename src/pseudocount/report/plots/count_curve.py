"""The figures of `curve` on successes or events: a curve over binned data, or columns' ratios."""

from typing import TYPE_CHECKING

import numpy as np

from pseudocount.curves.counts import CountCurve, CountSelection
from pseudocount.formats import compact, mass_label
from pseudocount.metrics.families import BINOMIAL
from pseudocount.metrics.sums import Sums
from pseudocount.report.plots.curve import draw_degrees, draw_terms
from pseudocount.report.plots.figures import BLUE, GREY, new_figure, plain
from pseudocount.report.plots.intervals import label_axis

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_FEWEST_BINS, _MOST_BINS = 5, 25
_EDGE = 0.005


def draw_count_curve(result: CountCurve) -> "Figure":
    figure, (fit, evidence) = new_figure(6, 3.6)
    # A polynomial may swing anywhere among the last few rows, which would hide the rest.
    first, last = np.quantile(
        result.x, [_EDGE, 1 - _EDGE], method="inverted_cdf", weights=result.cases.copies
    )
    places, sums = _binned(result)
    x = np.linspace(min(first, places[0]), max(last, places[-1]), 201)
    mean, lower, upper = result.predict(x[:, None])
    mass = mass_label(result.coverage.mass)
    fit.fill_between(x, lower, upper, color=BLUE, alpha=0.18, linewidth=0, label=f"{mass} interval")
    fit.plot(x, mean, color=BLUE, linewidth=1.6, label="rate, averaged over degrees")
    family, raw = result.metric.FAMILY, sums.hits / sums.size
    effective = Sums(sums.hits / result.dispersion, sums.size / result.dispersion)
    ends = family.updated(effective, 0.5, -0.5 * family.QUADRATIC_TERM).interval(
        result.coverage.mass
    )
    fit.vlines(places, np.minimum(ends[0], raw), np.maximum(ends[1], raw), color=GREY, linewidth=1)
    fit.scatter(places, raw, s=16, color="black", linewidths=0, zorder=3, label="data, in bins")
    # Where the data thin out, the band of a rate can be far taller than anything that was seen.
    top = min(fit.get_ylim()[1], 1.5 * max(ends[1].max(), mean.max()))
    fit.set_ylim(max(fit.get_ylim()[0], -0.03 * top), top)
    fit.set_xlabel(plain(result.predictors[0].name, 50))
    label_axis(fit.yaxis, result.metric)
    part = "" if np.ptp(x) == np.ptp(result.x) else f", over the middle {1 - 2 * _EDGE:.0%} of rows"
    fit.set_title(f"Fit{part}", loc="left")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    draw_degrees(evidence, np.asarray(result.table["probability"]))
    return figure


def _binned(result: CountCurve) -> tuple[np.ndarray, Sums]:
    """Bins of about equal size, and more of them where there are more hits to share out."""
    cases = result.cases
    x, place = np.unique(result.x, return_inverse=True)
    hits, size = (np.bincount(place, each * cases.copies) for each in (cases.hits, cases.size))
    bins = np.arange(len(x))
    if len(x) > _MOST_BINS:
        count = int(np.clip(np.sqrt(hits.sum()), _FEWEST_BINS, _MOST_BINS))
        shares = (np.cumsum(size) - size / 2) / size.sum()
        bins = np.unique((shares * count).astype(int), return_inverse=True)[1]
    moments, *sums = (np.bincount(bins, each).astype(np.float64) for each in (x * size, hits, size))
    return moments / sums[1], Sums(*sums)


def draw_count_selection(result: CountSelection) -> "Figure":
    from matplotlib.ticker import FuncFormatter, LogLocator, MaxNLocator, NullLocator

    terms, cases = result.terms.to_pydict(), result.cases
    steps = np.concatenate([cases.steps[at - 1] if len(at) else [1] for at in cases.places])
    ratios = np.exp([steps * terms[end] for end in ("mean", "lower", "upper")])
    figure, effects = draw_terms(terms, ratios, 1, result.coverage.mass)
    effects.set_xscale("log")
    if (span := max(ratios.max(), 1) / min(ratios.min(), 1)) < 5:
        effects.xaxis.set_major_locator(MaxNLocator(6))
    elif span < 300:
        effects.xaxis.set_major_locator(LogLocator(subs=(1, 2, 5)))
    effects.xaxis.set_major_formatter(FuncFormatter(lambda value, _: compact(value)))
    effects.xaxis.set_minor_locator(NullLocator())
    noun = "odds" if result.metric.FAMILY is BINOMIAL else "rate"
    effects.set_xlabel(f"{noun} ratio\nfor a label or a yes, or for two standard deviations")
    return figure
