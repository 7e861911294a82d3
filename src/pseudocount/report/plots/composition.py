"""What each sample is made of, as stacked bars."""

from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.classify.dna.composition import UNCLASSIFIED, Composition
from pseudocount.classify.dna.placing import UNASSIGNED
from pseudocount.classify.dna.ranks import bare
from pseudocount.report.plots.figures import new_figure, plain

if TYPE_CHECKING:
    from matplotlib.figure import Figure

# Paul Tol's muted colours, which are also safe for colour blindness.
_COLOURS = "#332288 #88CCEE #44AA99 #117733 #999933 #DDCC77 #CC6677 #882255 #AA4499".split()  # noqa: SIM905
_MOST_NAMED = 60
"""Up to this many samples, each is named on the axis."""
_LETTERS_ACROSS = 30
"""The samples' names lie flat if they fit: the narrowest panel holds this many letters."""


def _short(taxon: str) -> str:
    *higher, last = taxon.split(";")
    return f"{bare(higher[-1])}, {last}" if last == UNCLASSIFIED else bare(last)


def draw_composition(found: Composition) -> "Figure":
    count = len(found.samples)
    figure, (panel,) = new_figure(min(5.5 + 0.3 * count, 16), height=4.8)
    shares = 100 * found.counts / np.maximum(found.counts.sum(axis=0), 1e-300)
    called = np.array(found.taxa) != UNASSIGNED
    order = [at for at in np.argsort(-shares.sum(axis=1), kind="stable") if called[at]]
    layers: list[tuple[str, Any, str]] = [
        (_short(found.taxa[at]), shares[at], colour)
        for at, colour in zip(order, _COLOURS, strict=False)
    ]
    rest = order[len(_COLOURS) :]
    layers.append((f"{len(rest):,} others", shares[rest].sum(axis=0), "#999999"))
    layers.append((UNASSIGNED, shares[~called].sum(axis=0), "#DDDDDD"))
    bottom, bars, names = np.zeros(count), list[Any](), []
    for name, heights, colour in layers:
        if heights.any():
            bars.append(panel.bar(range(count), heights, 0.85, bottom=bottom, color=colour))
            names.append(plain(name, 36))
            bottom += heights
    named = range(count) if count <= _MOST_NAMED else ()
    labels = [plain(found.samples[at], 30) for at in named]
    fit_across = count * max(map(len, labels), default=0) <= _LETTERS_ACROSS
    panel.set_xticks(named, labels, rotation=0 if fit_across else 90)
    panel.set(ylabel="Share of the sample's reads (%)", xlabel="Sample", ylim=(0, 100))
    corner: Any = "outside right upper"
    figure.legend(bars[::-1], names[::-1], loc=corner, frameon=False, title=found.rank)
    return figure
