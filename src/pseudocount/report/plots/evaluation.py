"""A classifier's reliability, and what it confuses."""

from collections import Counter
from typing import TYPE_CHECKING

import numpy as np

from pseudocount.classify.evaluation import Scores
from pseudocount.distributions.beta import Beta
from pseudocount.report.plots.figures import BLUE, GREY, new_figure, plain

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CLASSES = 20
_MOST_NUMBERED = 10


def draw_evaluation(evaluation: Scores) -> "Figure":
    figure, (left, right) = new_figure(4.2, 6.0, height=5.0)
    _reliability(left, evaluation)
    _confusion(right, evaluation)
    return figure


def _reliability(panel: "Axes", evaluation: Scores) -> None:
    confidence, accuracy, rows = (np.asarray(each) for each in evaluation.reliability().columns)
    lower, upper = Beta(rows * accuracy + 0.5, rows * (1 - accuracy) + 0.5).interval(0.95)
    panel.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    panel.vlines(confidence, lower, upper, color=BLUE, linewidth=1)
    panel.scatter(confidence, accuracy, 12 + 160 * rows / rows.max(), BLUE, zorder=3)
    panel.set(xlim=(0, 1.04), ylim=(-0.02, 1.04), aspect="equal", anchor="N")
    panel.set(
        xlabel="Probability given to the leading class", ylabel="Share right, with 95% interval"
    )
    panel.set_title("Reliability (area shows rows)", loc="left", fontsize=11)


def _confusion(panel: "Axes", evaluation: Scores) -> None:
    rows: Counter[str] = Counter()
    for (label, predicted), count in evaluation.pairs.items():
        rows.update({predicted: 0})
        rows[label] += count
    labels = sorted(sorted(rows, key=lambda label: (-rows[label], label))[:_MOST_CLASSES])
    counts = np.array(
        [[evaluation.pairs[label, predicted] for predicted in labels] for label in labels]
    )
    shares = counts / np.array([[rows[label] or 1] for label in labels])
    # On a square-root scale, the few mistakes show beside the diagonal.
    image = panel.imshow(np.sqrt(shares), cmap="Blues", vmin=0, vmax=1)
    names = [plain(label.rpartition(";")[2] or label, 24) for label in labels]
    panel.set_xticks(
        range(len(names)), names, rotation=45, ha="right", rotation_mode="anchor", fontsize=8
    )
    panel.set_yticks(range(len(names)), names, fontsize=8)
    if len(labels) <= _MOST_NUMBERED:
        for (y, x), count in np.ndenumerate(counts):
            colour = "white" if shares[y, x] > 0.4 else "black"
            panel.text(x, y, f"{count:,}", ha="center", va="center", color=colour, fontsize=8)
    marks = np.array([0, 0.05, 0.25, 0.5, 1])
    bar = panel.figure.colorbar(image, ax=panel, shrink=0.7, label="Share of the true class")
    bar.set_ticks(np.sqrt(marks).tolist(), labels=[f"{mark:.0%}" for mark in marks], fontsize=8)
    panel.set(xlabel="Predicted", ylabel="True", anchor="N")
    partial = f" ({len(labels)} largest classes)" if len(labels) < len(rows) else ""
    panel.set_title(f"Confusion{partial}", loc="left", fontsize=11)
