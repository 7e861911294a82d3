"""The classes' shares among unlabelled rows, if each class still looks as it did."""

from typing import Any

import numpy as np

from pseudocount.classify.prediction.model import Classifier
from pseudocount.classify.statistics.priors import log_shares
from pseudocount.classify.statistics.weights import Floats
from pseudocount.io.batch import Batch
from pseudocount.numerics.arrays import divide

_MOST_CELLS = 2**21
"""Rows × classes of probabilities that are kept. Past it, a random sample of the rows is."""
_STEPS = 500
_TOLERANCE = 1e-6


class SharesMonitor:
    def __init__(self, model: Classifier[Any]) -> None:
        self._model = model
        self._rng = np.random.default_rng(0)
        self._room = _MOST_CELLS // max(len(model.labels), 1)
        self._probabilities = np.zeros((0, len(model.labels)))
        self._keys = np.zeros(0)

    def add(self, batch: Batch) -> None:
        """It keeps the rows with the smallest random keys, and scores no others."""
        keys = np.append(self._keys, self._rng.random(len(batch)))
        kept = np.zeros(len(keys), np.bool_)
        kept[np.argsort(keys)[: self._room]] = True
        old, new = np.split(kept, [len(self._keys)])
        if new.any():
            logs = self._model.log_probabilities(self._model.scores(batch.filter(new)))
            self._probabilities = np.vstack([self._probabilities[old], np.exp(logs)])
            self._keys = keys[kept]

    def shares(self) -> Floats:
        model = self._model
        trained = np.exp(log_shares(model.stats.rows, model.settings.class_alpha))
        # The model's own error does not shrink with more new rows, so nor does the prior's pull.
        weight = model.rows / (model.rows + len(self._keys))
        if not model.several:
            return mixing_shares(self._probabilities, trained, weight)
        each = zip(self._probabilities.T, trained[1:] / trained[0], strict=True)
        return np.array(
            [
                mixing_shares(np.column_stack([p, 1 - p]), np.array([s, 1 - s]), weight)[0]
                for p, s in each
            ]
        )


def at_new_mix(rows: Floats, shares: Floats) -> tuple[Floats, float]:
    """A weight for each class's training `rows` that gives these shares, and their new total.

    That total is Kish's effective sample size, so weighted counts claim no more than they know.

    >>> at_new_mix(np.array([100.0, 100.0]), np.array([1.0, 0.0]))
    (array([1., 0.]), 100.0)
    """
    weights = divide(shares, rows)
    total = float(weights @ rows)
    weights *= total / (weights**2 @ rows)
    return weights, float(weights @ rows)


def mixing_shares(probabilities: Floats, trained: Floats, weight: float) -> Floats:
    """By expectation-maximisation, with a prior of one row a class at the `trained` shares."""
    ratios = probabilities / np.maximum(trained, 1e-12)
    prior, shares = len(trained) * trained, trained
    for _ in range(_STEPS):
        rows = shares * (weight / (ratios @ shares) @ ratios) + prior
        shares, last = rows / rows.sum(), shares
        if np.abs(shares - last).max() < _TOLERANCE:
            break
    return shares
