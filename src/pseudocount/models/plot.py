"""The textbook figure of one parameter: its prior, its likelihood and its posterior."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.normal import Normal
from pseudocount.distributions.plot import POINTS, bulk
from pseudocount.io.canvas import BLUE, GREY, RED, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

MOST_PANELS = 4


@dataclass(frozen=True)
class Updating:
    """One group's curves. `likelihood` is a density in proportion to it, or None without data."""

    title: str
    prior: Continuous
    likelihood: Continuous | None
    posterior: Continuous


def draw_updating(groups: list[Updating], parameter: str, total: int) -> "Figure":
    """A panel for each of the groups, which are the first of `total`."""
    width = 6.4 if len(groups) == 1 else 3.6
    figure, panels = new_figure(*[width] * len(groups), height=3.8)
    lines: dict[str, Any] = {}
    for panel, group in zip(panels, groups, strict=True):
        with np.errstate(over="ignore", invalid="ignore"):
            _draw(panel, group)
        panel.set_xlabel(parameter)
        panel.set_title(plain(group.title, 34), loc="left", fontsize=11)
        lines |= {str(line.get_label()): line for line in panel.lines}
    panels[0].set_ylabel("density")
    figure.legend(
        list(lines.values()), list(lines), loc="outside lower center", ncols=3, frameon=False
    )
    if total > len(groups):
        figure.suptitle(f"The first {len(groups)} of {total:,} groups")
    return figure


def _draw(panel: "Axes", group: Updating) -> None:
    low, high = _window(group)
    curves = [each for each in (group.prior, group.likelihood, group.posterior) if each is not None]
    # Each curve gets points of its own, or a sharp one could fall between those of the window.
    grids = [np.linspace(*bulk(each), POINTS) for each in curves]
    x = np.unique(np.concatenate([np.linspace(low, high, POINTS), *grids]))
    x = x[(low <= x) & (x <= high)]
    prior, posterior = group.prior.pdf(x), group.posterior.pdf(x)
    peak = _height(group.posterior, low, high)
    top = 1.08 * max(peak, min(_height(group.prior, low, high), 3 * peak))
    prior, posterior = np.minimum([prior, posterior], 10 * top)
    panel.plot(x, prior, color=GREY, label="prior")
    if group.likelihood is not None:
        scaled = peak * group.likelihood.pdf(x) / _height(group.likelihood, low, high)
        panel.plot(x, scaled, color=RED, linestyle="--", label="likelihood (scaled)", zorder=3)
    panel.plot(x, posterior, color=BLUE, linewidth=2, label="posterior")
    panel.fill_between(x, posterior, color=BLUE, alpha=0.12, linewidth=0)
    panel.set(xlim=(low, high), ylim=(0, top))
    panel.locator_params(axis="x", nbins=5)


def _window(group: Updating) -> tuple[float, float]:
    """The posterior and the likelihood's peak, and of the rest what lies near them."""
    low, high = bulk(group.posterior)
    others = list(bulk(group.prior))
    if group.likelihood is not None:
        low, high = min(low, peak := float(group.likelihood.mode())), max(high, peak)
        others += bulk(group.likelihood)
    width = max(high - low, 1e-12 * abs(high))
    if width < 1e-100:  # all but a point at zero
        width, high = 1.0, 1.0
    low = max(min(low, *others), low - width) - width / 20
    high = min(max(high, *others), high + width) + width / 20
    if not isinstance(group.posterior, Normal):
        low = max(low, 0)
    if isinstance(group.posterior, Beta):
        return (0, 1) if high - low > 0.5 else (low, min(high, 1))
    return low, high


def _height(curve: Continuous, low: float, high: float) -> float:
    """The greatest density in a window. If that is unbounded, the greatest away from its edges."""
    densities = curve.pdf([low, float(np.clip(curve.mode(), low, high)), high])
    if not np.isfinite(densities).all():
        densities = curve.pdf(np.linspace(low, high, 101)[1:-1])
    return float(densities.max())
