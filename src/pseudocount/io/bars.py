"""A bar for each of some named numbers."""

from collections.abc import Sequence
from typing import TYPE_CHECKING

from pseudocount.io.canvas import BLUE, GREY, RED, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

MOST_BARS = 24


def draw_bars(bars: Sequence[tuple[str, float]], axis: str) -> "Figure":
    """The first `MOST_BARS`, from the top down. `axis` says what the numbers are."""
    shown = bars[:MOST_BARS]
    figure, (panel,) = new_figure(6.4, height=1.3 + 0.24 * max(len(shown), 3))
    places, values = range(len(shown)), [value for _, value in shown]
    panel.barh(places, values, 0.65, color=[RED if value < 0 else BLUE for value in values])
    panel.axvline(0, color=GREY, linewidth=0.8)
    panel.set_yticks(places, [plain(name, 40) for name, _ in shown])
    panel.set_ylim(max(len(shown), 3) - 0.4, -0.6)
    panel.set_xlabel(plain(axis, 70))
    panel.tick_params(axis="y", length=0)
    if len(shown) < len(bars):
        panel.set_title(f"The first {len(shown)} of {len(bars):,}", loc="left", fontsize=10)
    if not shown:
        panel.set_xlim(0, 1)
        panel.text(0.5, 0.5, "There are none.", ha="center", transform=panel.transAxes)
    return figure
