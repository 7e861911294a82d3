"""The figures of `curve`: a fit and its degrees, or several columns and their effects."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.curves.curve import Curve
from pseudocount.curves.selection import Selection
from pseudocount.formats import mass_label
from pseudocount.numerics.arrays import Floats
from pseudocount.report.plots.figures import BLUE, GREY, new_figure, percent_axis, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_DOTS = 5000
"""With more rows than this, a random sample is drawn."""


def draw_curve(result: Curve) -> "Figure":
    figure, (fit, evidence) = new_figure(6, 3.6)
    x, mean, lower, upper = map(np.asarray, result.band.columns)
    band = f"{mass_label(result.coverage.mass)} prediction interval"
    fit.fill_between(x, lower, upper, color=BLUE, alpha=0.18, linewidth=0, label=band)
    fit.plot(x, mean, color=BLUE, linewidth=1.6, label="fit, averaged over degrees")
    shown = np.random.default_rng(0).permutation(result.rows)[:_MOST_DOTS]
    many = len(shown) > 300
    fit.scatter(
        result.points.x[shown],
        result.points.y[shown],
        s=4 if many else 16,
        color=GREY if many else "black",
        linewidths=0,
        zorder=0.5 if many else 3,
        rasterized=many,
        label="data" if len(shown) == result.rows else f"a sample of {len(shown):,} points",
    )
    fit.set(xlabel=plain(result.model.x, 50), ylabel=plain(result.model.y, 40))
    fit.set_title("Fit", loc="left")
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    draw_degrees(evidence, result.fits.probability)
    return figure


def draw_degrees(panel: "Axes", chances: Floats) -> None:
    degrees = np.arange(len(chances))
    colours = [BLUE if degree == chances.argmax() else "#b0b0b0" for degree in degrees]
    panel.bar(degrees, chances, color=colours)
    panel.set(xlabel="degree", ylabel="probability", ylim=(0, 1))
    percent_axis(panel.yaxis)
    panel.set_xticks(degrees[:: 1 + len(degrees) // 14])
    panel.set_title("Probability of each degree", loc="left")


def draw_selection(result: Selection) -> "Figure":
    terms = result.table.to_pydict()
    steps = np.concatenate([_steps(result, at) for at in range(len(result.predictors))])
    changes = np.array([steps * terms[field] for field in ("mean", "lower", "upper")])
    figure, effects = draw_terms(terms, changes, 0, result.coverage.mass)
    effects.set_xlabel(f"change in {plain(result.y)}\nfor a label, or for one standard deviation")
    return figure


def draw_terms(
    terms: dict[str, Any], estimates: Floats, no_effect: float, mass: float
) -> tuple["Figure", "Axes"]:
    """The figure, and its panel of effects. `estimates` has their means and both their bounds."""
    places = np.arange(len(terms["term"]))
    figure, (belonging, effects) = new_figure(4.6, 5, height=max(2.8, 1.4 + 0.26 * len(places)))
    colours = [BLUE if chance > 0.5 else GREY for chance in terms["probability"]]
    belonging.barh(places, terms["probability"], height=0.6, color=colours)
    belonging.set(xlabel="probability", xlim=(0, 1))
    percent_axis(belonging.xaxis)
    belonging.set_title("Whether each column belongs", loc="left")

    mean, lower, upper = estimates
    effects.axvline(no_effect, color=GREY, linewidth=0.8)
    effects.hlines(places, lower, upper, colors=colours, linewidth=1.8)
    effects.scatter(mean, places, c=colours, s=22, zorder=3)
    effects.set_title(f"Effects, with {mass_label(mass)} intervals", loc="left")
    for panel in belonging, effects:
        panel.set_yticks(places, list(map(plain, terms["term"])))
        panel.set_ylim(len(places) - 0.5, -0.5)
    return figure, effects


def _steps(result: Selection, at: int) -> list[float]:
    """The change in each of a predictor's terms whose effect is drawn, on one axis for all."""
    predictor, design = result.predictors[at], result.fit.design
    if predictor.baseline is not None:
        return [1.0] * max(predictor.width, 1)
    return list(design.lengths[design.places[at]] / np.sqrt(design.rows - 1))
