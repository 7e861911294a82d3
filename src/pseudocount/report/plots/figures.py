"""What every figure shares: its look, its handling of users' text, and its file formats."""

import io
from itertools import cycle
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.errors import InputError
from pseudocount.io.atomic import StrPath, replacing
from pseudocount.io.canvas import BLUE, COLOURS, GREY, RED, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.axis import Axis
    from matplotlib.figure import Figure

__all__ = [
    "BLUE",
    "COLOURS",
    "DASHES",
    "GREY",
    "MARKERS",
    "RED",
    "figure_bytes",
    "figure_format",
    "legend_below",
    "new_figure",
    "percent_axis",
    "plain",
    "save_figure",
    "stacked",
]

DASHES: dict[str, Any] = dict(zip(COLOURS, cycle(["-", "--", "-.", ":"])))
MARKERS = dict(zip(COLOURS, cycle("osD^v")))
"""Each colour's line and point, which tell arms apart where colour cannot."""

_PHONE_INCHES = 4.2
"""A figure's width on a narrow screen, where type of 9 points then comes to 10.5 pixels."""
_PANEL_INCHES, _ROW_INCHES = 3.2, 0.25
"""There, the most height for a panel, unless its labelled rows need more; and for such a row."""

# With no date in it, the same figure is always the same bytes.
_METADATA: dict[str, dict[str, None]] = {
    "png": {},
    "svg": {"Date": None},
    "pdf": {"CreationDate": None},
}


def legend_below(figure: "Figure", entries: dict[str, Any] | None = None, ncols: int = 4) -> None:
    """One legend under the panels, where it hides nothing. By default, of all that has a label."""
    if entries is None:
        entries = {}
        for panel in figure.axes:
            handles, names = panel.get_legend_handles_labels()
            entries |= zip(names, handles, strict=True)
    figure.legend(entries.values(), entries, loc="outside lower center", ncols=ncols, frameon=False)


def percent_axis(axis: "Axis") -> None:
    """Ticks that show proportions in per cent."""
    axis.set_major_formatter(lambda value, _: f"{round(100 * value, 12) + 0:.10g}%")


def stacked(figure: "Figure") -> "Figure":
    """The same figure, rearranged for a phone: its panels and its legend run down the page."""
    places = {each: place for each in figure.axes if (place := each.get_subplotspec())}
    heights = []
    for panel, place in places.items():
        ratios = np.asarray(place.get_gridspec().get_height_ratios() or [1])
        share = ratios[place.rowspan.start] / ratios.sum()
        rows = len(panel.get_yticks()) if panel.yaxis_inverted() else 0
        heights.append(max(min(share * figure.get_figheight(), _PANEL_INCHES), _ROW_INCHES * rows))
    grid = figure.add_gridspec(len(places), 1, height_ratios=heights)
    for row, panel in enumerate(places):
        panel.set_subplotspec(grid[row])
        panel.set_title(panel.get_title("left"), loc="left", fontsize=10, wrap=True)
        panel.xaxis.label.set(fontsize=9, wrap=True)
    for text in figure.texts:
        text.set_wrap(True)
    height = sum(heights) + 0.3 * len(heights)
    for legend in list(figure.legends):
        names = [text.get_text() for text in legend.get_texts()]
        legend.remove()
        figure.legend(
            list(filter(None, legend.legend_handles)),
            names,
            title=legend.get_title().get_text(),
            loc="outside lower center",
            frameon=False,
            fontsize=9,
        )
        height += 0.2 * len(names)
    figure.set_size_inches(_PHONE_INCHES, height)
    return figure


def figure_format(path: StrPath) -> str:
    """The format that a file's name asks for."""
    suffix = Path(path).suffix.lower().removeprefix(".")
    if suffix not in _METADATA:
        raise InputError(f"`plot={str(path)!r}`: the name must end in .png, .svg or .pdf.")
    return suffix


def figure_bytes(figure: "Figure", file_format: str) -> bytes:
    """A figure as a file's content. SVG keeps text as text, so a browser draws any script."""
    import matplotlib

    content = io.BytesIO()
    with matplotlib.rc_context({"svg.fonttype": "none", "svg.hashsalt": "pseudocount"}):
        figure.savefig(
            content,
            format=file_format,
            dpi=150,
            bbox_inches="tight",
            metadata=_METADATA[file_format],
        )
    return content.getvalue()


def save_figure(figure: "Figure", path: StrPath) -> None:
    content = figure_bytes(figure, figure_format(path))
    with replacing(path) as stream:
        stream.write(content)
