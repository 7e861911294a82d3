"""A blank figure, its colours and its labels, for models and reports alike."""

from typing import TYPE_CHECKING

from pseudocount.errors import require_extra
from pseudocount.formats import shortened

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

# Okabe and Ito's colours, which readers with any common colour blindness can tell apart.
COLOURS = ["#0072B2", "#D55E00", "#009E73", "#CC79A7", "#E69F00", "#56B4E9", "#000000"]
BLUE, RED = COLOURS[:2]
GREY = "#777777"


def new_figure(*widths: float, height: float = 4.2) -> tuple["Figure", list["Axes"]]:
    """A figure with a row of panels of these widths, in inches. It needs no display."""
    require_extra("plot", "matplotlib")
    from pseudocount.io.notebook_figure import NotebookFigure

    figure = NotebookFigure((sum(widths), height))
    figure.set_layout_engine("constrained", w_pad=0.12, h_pad=0.08)
    panels = list(figure.subplots(1, len(widths), width_ratios=widths, squeeze=False)[0])
    for panel in panels:
        panel.spines[["top", "right"]].set_visible(False)
        panel.spines[["left", "bottom"]].set_color(GREY)
        panel.tick_params(color=GREY, labelsize=9)
        panel.set_axisbelow(True)
    return figure, panels


def plain(label: str, width: int = 28) -> str:
    r"""A user's text, made safe to draw: one short line in which ``$`` is not mathematics.

    >>> print(plain("$5 to $10"))
    \$5 to \$10
    """
    line = shortened(" ".join(label.split()), width)
    return "".join(each if each.isprintable() else "\ufffd" for each in line).replace("$", r"\$")
