"""Groups side by side: each category's shares, and their differences from the control's."""

from collections import Counter
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.experiments.shares.compare import SharesComparison
from pseudocount.experiments.standings import ENDS, HIGHER, LOWER
from pseudocount.numerics.arrays import Indices
from pseudocount.report.plots.figures import COLOURS, GREY, MARKERS, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_MOST_INTERVALS = 36
"""In a panel."""


def category_labels(names: Sequence[str]) -> dict[str, str]:
    """A lineage goes by its last name, or its last two, if no other does.

    >>> list(category_labels(["Bacteria;Blautia", "Bacteria;other", "Archaea;other"]).values())
    ['Blautia', 'Bacteria;other', 'Archaea;other']
    """
    labels = dict(zip(names, names, strict=True))
    if sum(";" in name for name in names) > len(names) / 2:
        for depth in 2, 1:
            ends = {name: ";".join(name.rstrip("; ").split(";")[-depth:]).strip() for name in names}
            uses = Counter(ends.values())
            labels |= {name: end for name, end in ends.items() if end and uses[end] == 1}
    return labels


def draw_shares(result: SharesComparison, order: Indices) -> "Figure":
    """`order` has the variants' rows of the table, from the most telling."""
    groups, names = result.community.groups.to_pylist(), result.community.categories.to_pylist()
    control, (group, category) = groups.index(result.control), np.divmod(order, len(names))
    drawn = [control, *sorted(list(dict.fromkeys(group.tolist()))[: len(COLOURS) - 1])]
    shown = np.array(list(dict.fromkeys(category.tolist()))[: _MOST_INTERVALS // len(drawn)])
    height = max(1.9 + 0.13 * len(shown) * (len(drawn) + 1), 3.2)
    figure, (left, right) = new_figure(5, 4.6, height=height)
    for place, at in enumerate(drawn):
        rows = result.table.take(at * len(names) + shown).to_pydict()
        y = np.arange(len(shown)) + (place - (len(drawn) - 1) / 2) * 0.7 / len(drawn)
        colour = COLOURS[place]
        point: dict[str, Any] = {"s": 20, "marker": MARKERS[colour], "zorder": 3}
        mean, lower, upper = (100 * np.array(rows[name]) for name in ("mean", "lower", "upper"))
        left.hlines(y, lower, upper, colors=colour, linewidth=1.8)
        left.scatter(mean, y, color=colour, **point)
        if at != control:
            moved, lower, upper = (100 * np.array(rows[f"difference{end}"]) for end in ENDS)
            faces = [colour if each in (HIGHER, LOWER) else "white" for each in rows["decision"]]
            right.hlines(y, lower, upper, colors=colour, linewidth=1.8)
            right.scatter(moved, y, facecolors=faces, edgecolors=colour, **point)
    labels = category_labels(names)
    for panel in left, right:
        panel.set_yticks(range(len(shown)), [plain(labels[names[at]], 24) for at in shown])
        panel.set_ylim(len(shown) - 0.5, -0.5)
        panel.tick_params(axis="y", length=0)
        panel.grid(axis="x", color="#e6e6e6")
    part = f", {len(shown)} of {len(names):,}" if len(shown) < len(names) else ""
    left.set_title(f"Share and {result.coverage}{part}", loc="left")
    left.set_xlabel("Share (%)")
    left.set_xlim(left=0)
    right.axvline(0, color=GREY, linewidth=1, linestyle="--")
    right.set_title(f"Difference from {plain(result.control, 20)}", loc="left")
    right.set_xlabel("Percentage points (filled if called)")
    title = plain(result.question.by)
    if len(drawn) < len(groups):
        title += f", {len(drawn)} of {len(groups)}"
    handles = left.collections[1::2]
    names = [plain(groups[at]) for at in drawn]
    figure.legend(handles, names, loc="outside lower center", ncols=4, frameon=False, title=title)
    return figure
