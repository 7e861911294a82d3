"""The figure that belongs to each kind of answer."""

from functools import singledispatch
from typing import TYPE_CHECKING

from pseudocount.analysis.answers import Result
from pseudocount.analysis.comparison import Comparison
from pseudocount.analysis.curve import Curve
from pseudocount.analysis.rates import Rates
from pseudocount.plots.compare import draw_comparison
from pseudocount.plots.curve import draw_curve
from pseudocount.plots.rates import draw_rates

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@singledispatch
def draw(result: Result) -> "Figure":
    raise TypeError(f"There is no figure for a {type(result).__name__}.")


draw.register(Rates, draw_rates)
draw.register(Comparison, draw_comparison)
draw.register(Curve, draw_curve)
