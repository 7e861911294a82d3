"""A classifier's reliability, and what it confuses."""

from collections import Counter
from typing import TYPE_CHECKING, Any

import numpy as np

from pseudocount.classify.assessment.evaluation import Scores
from pseudocount.distributions.beta import Beta
from pseudocount.formats import compact
from pseudocount.report.plots.figures import (
    BLUE,
    GREY,
    RED,
    legend_below,
    new_figure,
    percent_axis,
    plain,
)

if TYPE_CHECKING:
    from matplotlib.axes import Axes
    from matplotlib.figure import Figure

_MOST_CLASSES = 20
"""The most classes that are drawn. They are the largest."""
_MOST_NUMBERED = 10
"""Up to this many classes, the confusion matrix shows its counts."""


def draw_evaluation(evaluation: Scores, measured: dict[str, Any]) -> "Figure":
    if "curve" in measured:
        figure, (left, middle, right) = new_figure(3.8, 3.8, 3.8)
        _curves(middle, right, measured)
    else:
        figure, (left, right) = new_figure(4.2, 6.0, height=5.0)
        (_confusion if evaluation.pairs else _by_label)(right, evaluation)
        if not evaluation.pairs:
            legend_below(figure)
    _reliability(left, evaluation)
    return figure


def _curves(first: "Axes", second: "Axes", found: dict[str, Any]) -> None:
    curve, name = found["curve"].to_pydict(), plain(found["positive"], 14)
    first.plot(
        [0, *curve["recall"]],
        [curve["precision"][0], *curve["precision"]],
        BLUE,
        drawstyle="steps-pre",
    )
    first.axhline(curve["precision"][-1], color=GREY, linestyle="--", linewidth=1)
    if found.get("threshold") is not None:
        first.plot(found["recall"], found["precision"], "o", color=RED)
        first.vlines(found["recall"], found["precision_lower"], found["precision_upper"], RED)
    first.set(xlabel="Recall", ylabel="Precision")
    first.set_title(
        f"{name}: average precision {found['average_precision']:.3f}", loc="left", fontsize=11
    )
    second.plot([0, *curve["false_positive_rate"]], [0, *curve["recall"]], BLUE)
    second.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    second.set(xlabel="False positive rate", ylabel="Recall")
    second.set_title(f"ROC AUC {found['roc_auc']:.3f}", loc="left", fontsize=11)
    for panel in first, second:
        _unit_square(panel)


def _unit_square(panel: "Axes") -> None:
    panel.set(xlim=(-0.02, 1.04), ylim=(-0.02, 1.04), aspect="equal", anchor="N")
    percent_axis(panel.xaxis)
    percent_axis(panel.yaxis)


def _by_label(panel: "Axes", evaluation: Scores) -> None:
    labels = evaluation.by_class().sort_by([("rows", "descending")])[:_MOST_CLASSES].to_pydict()
    places = range(len(labels["label"]))
    for name, colour, mark in ("precision", BLUE, "o"), ("recall", RED, "x"):
        panel.plot(labels[name], places, mark, color=colour, label=name.capitalize())
    panel.set_yticks(places, [plain(label, 24) for label in labels["label"]], fontsize=8)
    panel.set(xlim=(-0.02, 1.02), ylim=(len(places) - 0.5, -0.5))
    panel.grid(axis="y", color="#eeeeee")
    percent_axis(panel.xaxis)
    panel.set_title("The commonest labels", loc="left", fontsize=11)


def _reliability(panel: "Axes", evaluation: Scores) -> None:
    confidence, accuracy, rows = (np.asarray(each) for each in evaluation.reliability().columns)
    lower, upper = Beta(rows * accuracy + 0.5, rows * (1 - accuracy) + 0.5).interval(0.95)
    panel.plot([0, 1], [0, 1], color=GREY, linestyle="--", linewidth=1)
    panel.vlines(confidence, lower, upper, color=BLUE, linewidth=1)
    panel.scatter(confidence, accuracy, 12 + 160 * rows / rows.max(), BLUE, zorder=3)
    _unit_square(panel)
    panel.set(xlabel="Predicted probability", ylabel="Share correct, with 95% interval")
    panel.set_title("Calibration (larger dot: more rows)", loc="left", fontsize=11)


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
            panel.text(x, y, compact(count), ha="center", va="center", color=colour, fontsize=8)
    marks = np.array([0, 0.05, 0.25, 0.5, 1])
    bar = panel.figure.colorbar(image, ax=panel, shrink=0.7, label="Share of the true class")
    bar.set_ticks(np.sqrt(marks).tolist(), labels=[f"{mark:.0%}" for mark in marks], fontsize=8)
    panel.set(xlabel="Predicted", ylabel="True", anchor="N")
    partial = f" ({len(labels)} largest classes)" if len(labels) < len(rows) else ""
    panel.set_title(f"Confusion matrix{partial}", loc="left", fontsize=11)
