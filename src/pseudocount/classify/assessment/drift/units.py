"""How many rows are worth one independent row, where the rows of a unit may be alike.

That is Kish's design effect if they are wholly alike: Σ n² / Σ n over units of n rows.
"""

from collections import Counter
from typing import Any

import numpy as np

from pseudocount.classify.data.places import placed, places_of
from pseudocount.classify.prediction.model import Classifier
from pseudocount.classify.statistics.weights import Floats
from pseudocount.io.batch import Batch


class UnitsMonitor:
    def __init__(self, model: Classifier[Any]) -> None:
        self._unit, self._trained = model.origin.unit, _in_training(model)
        self._sizes: Counter[float] = Counter()
        self._rows = 0

    def add(self, batch: Batch) -> None:
        if self._unit in batch.columns:
            places = places_of(next(placed([batch], self._unit, None)))
            assert places is not None
            self._sizes.update(places[~np.isnan(places[:, 0]), 0].tolist())
            self._rows += len(batch)

    def design_effects(self) -> Floats:
        """In training and now. Where the units of one are unknown, it is taken to be the other."""
        pairs = sum(size * (size - 1) for size in self._sizes.values())
        new = 1 + pairs / self._rows if self._sizes else None
        return np.array([self._trained or new or 1.0, new or self._trained or 1.0])


def _in_training(model: Classifier[Any]) -> float | None:
    """From the sample, which has both of two distinct rows less often than it has one."""
    sample = model.stats.parts.get("sample")
    if sample is None or sample.places is None:
        return None
    counted = sample.classes == 0 if model.several else slice(None)
    units, copies = sample.places[counted, 0], sample.copies[counted].astype(np.float64)
    if not (known := ~np.isnan(units)).any():
        return None
    sizes = np.bincount(np.unique(units[known], return_inverse=True)[1], copies[known])
    pairs = sizes @ sizes - copies[known] @ copies[known]
    sampled = copies.sum() / model.rows
    return max(float((copies @ copies + pairs / sampled) / copies.sum()), 1.0)
