"""The power of a planned test against its size."""

from dataclasses import replace
from typing import TYPE_CHECKING

from pseudocount.experiments.plan import Plan, Size
from pseudocount.formats import change, compact
from pseudocount.report.plots.figures import BLUE, GREY, RED, new_figure

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_POWERS = 0.5, 0.6, 0.7, 0.8, 0.85, 0.9, 0.925, 0.95, 0.97, 0.98, 0.99


def draw_power(plan: Plan, planned: Size) -> "Figure":
    """For the lift that the `planned` test can find."""
    figure, (panel,) = new_figure(6.4, height=3.9)
    powers = sorted({*_POWERS, plan.power})
    plans = [replace(plan, lift=planned.lift, users=None, power=each) for each in powers]
    lines = (False, BLUE, "-", "one check, at the end"), (True, RED, "--", "checks at any time")
    for monitored, colour, style, name in lines:
        users = [size.users for each in plans if (size := each.size(monitored=monitored))]
        panel.plot(users, powers, style, color=colour, label=name)
    panel.plot(planned.users, plan.power, "o", color=BLUE, label=f"{compact(planned.users)} users")
    panel.axhline(plan.power, color=GREY, linestyle=":", linewidth=0.8)
    panel.set(xlabel="users in all the arms", ylabel=f"power to find {change(planned.lift)}")
    panel.set(xlim=(0, None), ylim=(0.5, 1))
    panel.xaxis.set_major_formatter("{x:,.0f}")
    panel.yaxis.set_major_formatter("{x:.0%}")
    panel.locator_params(axis="x", nbins=5)
    figure.legend(loc="outside lower center", ncols=3, frameon=False)
    return figure
