"""Sets of labels that hold the truth with a stated probability, by conformal prediction.

A set has every label whose probability reaches a threshold: the one that the truth reached that
often among the rows scored leave-one-out. Inputs may be harder or easier than those rows were,
which shows in their certainty. The rows are then reweighted to be as certain as the inputs.
"""

from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Any

import numpy as np
import pyarrow as pa
import scipy
from numpy.typing import NDArray

from pseudocount.classify.statistics.weights import Floats
from pseudocount.errors import InputError, warn
from pseudocount.formats import listed, shortened
from pseudocount.numerics.arrays import divide

_CUTS = np.array([1, 2, 3, 4, 6, 8, 12, 16, 24, 32, 50]) / 100
"""Between bands of the leading probability, as its quantiles."""
_SHIFT_STANDARD_ERRORS = 3.0
"""The standard errors by which inputs must be harder or easier."""
_UNDER_COVERED = 0.05
"""The share of training samples whose sets may fall short, since the threshold is an estimate."""
_NOTICED = 0.01
"""The rise in the expected share of misses at which the user is warned."""
_SHORTFALL = 0.1
"""A class is named if its coverage is so far below the one that was asked for."""
_FALSE_ALARMS = 0.05
"""The most often that any class is named, if all are covered as was asked."""


def _rank(coverage: float, scores: int) -> int:
    """Which of so many scores, from the least, is the threshold: Wilks's tolerance limit.

    The k-th least falls short of the coverage if Binomial(scores, 1 − coverage) is below k.

    >>> _rank(0.9, 200)
    13
    """
    if not 0 < coverage < 1:
        raise InputError(f"`coverage=` must be between 0 and 1, not {coverage}.")
    short = scipy.special.bdtr(np.arange(scores), scores, 1 - coverage)
    return max(int(np.sum(short <= _UNDER_COVERED)), 1)


class PredictionSets:
    def __init__(self, left_out: Floats, coverage: float) -> None:
        self._coverage = coverage
        self._missed = _rank(coverage, len(left_out)) / (len(left_out) + 1)
        if (len(left_out) + 1) * (1 - coverage) < 1 - 1e-9:
            raise InputError(
                f"The model has {len(left_out):,} leave-one-out scores, which support no more "
                f"than `coverage={len(left_out) / (len(left_out) + 1):.4g}`."
            )
        self._truths = left_out[:, 1]
        self._cuts = np.quantile(left_out[:, 0], _CUTS)
        self._bands = np.searchsorted(self._cuts, left_out[:, 0])
        self._seen = np.zeros(len(_CUTS) + 1)
        self._usual = self._threshold(np.ones(len(left_out)))

    def _threshold(self, weights: Floats) -> float:
        ends = np.cumsum(weights) + weights.mean()
        at = np.searchsorted(ends, self._missed * ends[-1] * (1 + 1e-12), "right")
        return float(self._truths[min(at, len(ends) - 1)])

    def warn_of_missed(self, labels: Sequence[Any], by_class: Sequence[Floats]) -> None:
        """Name the classes whose own leave-one-out rows these sets would cover far less often."""
        missed = []
        for label, truths in zip(labels, by_class, strict=True):
            hits, rows = int(np.sum(truths >= self._usual)), len(truths)
            by_chance = scipy.special.bdtr(hits, rows, self._coverage) * len(labels)
            if hits < (self._coverage - _SHORTFALL) * rows and by_chance < _FALSE_ALARMS:
                missed.append((hits / rows, repr(shortened(str(label), 30))))
        if missed:
            named = listed([f"{share:.0%} of {name}" for share, name in sorted(missed)], "and", 5)
            warn(
                f"The sets cover {100 * self._coverage:.4g}% of all rows, but only about {named}. "
                "To cover every class, use `each_class=True`."
            )

    def of(self, probabilities: Floats) -> NDArray[np.bool_]:
        """Rows × classes: which are in each row's set."""
        bands = len(self._seen)
        self._seen += np.bincount(
            np.searchsorted(self._cuts, probabilities.max(axis=1)), None, bands
        )
        trials = np.bincount(self._bands, None, bands)
        misses = np.bincount(self._bands, self._truths < self._usual, bands) / np.maximum(trials, 1)
        before, now = (each @ misses / each.sum() for each in (trials, self._seen))
        spread = np.sqrt(trials @ (misses - before) ** 2 / trials.sum())
        threshold = self._usual
        if abs(now - before) > _SHIFT_STANDARD_ERRORS * spread * np.sqrt(
            1 / self._seen.sum() + 1 / trials.sum()
        ):
            threshold = self._threshold((self._seen / np.maximum(trials, 1))[self._bands])
            if now - before > _NOTICED:
                warn(
                    "These inputs are harder than the training rows were, so their prediction sets "
                    "are larger. Check the coverage on labelled rows like them, with evaluate."
                )
        return probabilities >= threshold


class ClassSets:
    """Sets that hold the truth that often in every class, which has a threshold of its own."""

    def __init__(self, labels: Sequence[Any], left_out: Sequence[Floats], coverage: float) -> None:
        self._thresholds = np.zeros(len(labels))
        scarce = []
        for at, truths in enumerate(left_out):
            rank = _rank(coverage, len(truths))
            if (len(truths) + 1) * (1 - coverage) < 1 - 1e-9:
                scarce.append(repr(shortened(str(labels[at]), 30)))
            else:
                self._thresholds[at] = truths[rank - 1]
        if scarce:
            warn(
                f"There are too few leave-one-out scores of {listed(scarce, 'and', 5)} for "
                f"`coverage={coverage:g}` in each class, so every set has them."
            )

    def of(self, probabilities: Floats) -> NDArray[np.bool_]:
        """Rows × classes: which are in each row's set."""
        return probabilities >= self._thresholds


Sets = PredictionSets | ClassSets


def sets_for(model: Any, coverage: float, each_class: bool, warns: bool = True) -> Sets:
    """If it `warns`, it names the classes that will seldom be covered."""
    if each_class:
        return ClassSets(model.labels, model.left_out_by_class(), coverage)
    sets = PredictionSets(model.left_out_probabilities(), coverage)
    if warns:
        with suppress(InputError):  # an older model has no scores by class
            sets.warn_of_missed(model.labels, model.left_out_by_class())
    return sets


@dataclass
class SetCoverage:
    """How often the sets hold the truth, on labelled rows."""

    coverage: float
    each_class: bool = False
    _sets: dict[Any, Sets] = field(default_factory=dict)
    _covered: dict[str, float] = field(default_factory=dict)
    """Rows by true label."""
    _sums: Floats = field(default_factory=lambda: np.zeros(3))

    def add(self, model: Any, shares: Floats, truth: NDArray[np.bool_], copies: Floats) -> None:
        if model not in self._sets:
            self._sets = {model: sets_for(model, self.coverage, self.each_class, warns=False)}
        sets = self._sets[model].of(shares)
        self._sums += copies.sum(), copies @ (sets & truth).any(axis=1), copies @ sets.sum(axis=1)
        for label, rows in zip(map(str, model.labels), copies @ (sets & truth), strict=True):
            self._covered[label] = self._covered.get(label, 0) + rows

    def beside(self, classes: pa.Table) -> pa.Table:
        """A table of each `label` and its `rows`, with the share of them that was covered."""
        covered = [self._covered.get(label, 0) for label in classes["label"].to_pylist()]
        return classes.append_column(
            "covered", [divide(covered, classes["rows"].to_numpy(), np.nan)]
        )

    def fields(self) -> dict[str, Any]:
        _, covered, size = (self._sums / self._sums[0]).tolist()
        return {"coverage": self.coverage, "covered": covered, "set_size": size}
