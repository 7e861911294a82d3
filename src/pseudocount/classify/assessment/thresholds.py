"""How well one label's probability finds its rows, and the threshold that reaches a precision."""

from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import scipy
from numpy.typing import NDArray

from pseudocount.classify.data.labels import place_of
from pseudocount.classify.prediction.model import Classifier
from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError, warn

_POINTS = 200
"""The most points of the precision-recall curve that are reported."""
_TAIL = 0.025
"""On each side of a 95% Clopper-Pearson interval."""
_SAFE_BAYES_FACTOR = 20
"""Chance reaches it, at any threshold that misses the target, in at most one test set in 20."""


def _bounds(hits: Floats, rows: Floats) -> tuple[Floats, Floats]:
    """Clopper and Pearson's."""
    misses = rows - hits
    lower = scipy.special.betaincinv(hits, misses + 1, _TAIL)
    upper = scipy.special.betaincinv(hits + 1, misses, 1 - _TAIL)
    return np.where(hits > 0, lower, 0), np.where(misses > 0, upper, 1)


def _is_safe(hits: Floats, rows: Floats, target: float) -> NDArray[np.bool_]:
    """By the Bayes factor for a precision that is uniform above the target, against the target.

    Lowering the threshold only adds rows, so Ville's inequality bounds it at all of them at once.
    """
    if target == 1:
        return np.zeros(len(rows), np.bool_)
    misses, special = (rows - hits).clip(0), scipy.special
    above = special.betaincc(hits + 1, misses + 1, target)
    log_factor = np.log(above / (1 - target)) + special.betaln(hits + 1, misses + 1)
    log_factor -= special.xlogy(hits, target) + special.xlog1py(misses, -target)
    return np.asarray(log_factor >= np.log(_SAFE_BAYES_FACTOR))


@dataclass
class Ranking:
    positive: str
    precision: float | None
    _rows: list[Floats] = field(default_factory=list)

    def add(
        self, model: Classifier[Any], shares: Floats, truth: NDArray[np.bool_], copies: Floats
    ) -> None:
        at = place_of(self.positive, model.labels)
        self.positive = str(model.labels[at])
        self._rows.append(np.stack([shares[:, at], truth[:, at], copies]))

    def fields(self) -> dict[str, Any]:
        shares, truth, copies = np.concatenate(self._rows, axis=1)
        if truth.all() or not truth.any():
            raise InputError(
                f"`positive=` needs rows that are {self.positive!r} and rows that are not."
            )
        order = np.argsort(-shares, kind="stable")
        ends = np.flatnonzero(np.append(np.diff(shares[order]) != 0, True))
        hits, rows, squares, hit_squares = (
            np.cumsum(each[order])[ends]
            for each in (copies * truth, copies, copies**2, copies**2 * truth)
        )
        curve = {
            "threshold": shares[order][ends],
            "precision": hits / rows,
            "recall": hits / hits[-1],
            "false_positive_rate": (rows - hits) / (rows - hits)[-1],
        }
        recall, false = (np.append(0, curve[name]) for name in ("recall", "false_positive_rate"))
        path = (recall + false)[1:]
        shown = np.unique(np.searchsorted(path, np.linspace(0, path[-1], _POINTS)))
        found = {
            "positive": self.positive,
            "average_precision": float(np.diff(recall) @ curve["precision"]),
            "roc_auc": float(np.trapezoid(recall, false)),
            "curve": pa.table(curve).take(shown),
        }
        if self.precision is None:
            return found
        # Unequal weights are worth fewer rows than they add up to.
        return found | self._threshold(curve, rows**2 / squares, hits[-1] ** 2 / hit_squares[-1])

    def _threshold(
        self, curve: dict[str, Floats], rows: Floats, positives: float
    ) -> dict[str, Any]:
        """The lowest that reaches the precision here, and the lowest that is sure to."""
        precision = curve["precision"]
        recall = curve["recall"]
        target = self.precision or 0
        figures = {"threshold": curve["threshold"], "precision": precision, "recall": recall}
        found: dict[str, Any] = {"target_precision": target}
        names = [*figures, "precision_lower", "precision_upper", "recall_lower", "recall_upper"]
        found |= dict.fromkeys([*names, "safe_threshold", "safe_recall"])
        gains = np.diff(recall, prepend=0) > 0
        if not len(reached := np.flatnonzero((precision >= target) & gains)):
            warn(f"No threshold reaches `precision={target}`; the best is {precision.max():.3f}.")
            return found
        at = reached[-1]
        hits = precision * rows
        values = [each[at] for each in figures.values()]
        values += _bounds(hits[at], rows[at])
        values += _bounds(recall[at] * positives, np.array(positives))
        found |= dict(zip(names, map(float, values), strict=True))
        if len(safe := reached[_is_safe(hits[reached], rows[reached], target)]):
            found["safe_threshold"] = float(curve["threshold"][safe[-1]])
            found["safe_recall"] = float(recall[safe[-1]])
        return found
