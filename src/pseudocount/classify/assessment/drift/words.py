"""The share of texts that have each word, in training and now.

A word counts once in a text however often it is used, so its bursts are no evidence.
"""

import numpy as np
from scipy.special import logsumexp

from pseudocount.classify.assessment.drift.findings import ColumnDrift, WordDrift
from pseudocount.classify.assessment.drift.two_samples import (
    Criteria,
    distance,
    is_sure,
    log_bayes_factor,
)
from pseudocount.classify.features.text.block import TextFeatures
from pseudocount.classify.features.text.terms import WORDS, shown
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.statistics.sample import unjoined
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.bags import bag
from pseudocount.counting.words import split
from pseudocount.io.batch import Batch
from pseudocount.numerics.arrays import divide

_FEWEST_TEXTS = 5
"""A rarer word could seldom give enough evidence, and would only raise the bar for the others."""
_ESTIMATE_ERROR = 0.25
"""Allowed for in a count that is estimated from weights. Three times the 8% seen on short texts."""


class WordsMonitor:
    def __init__(self, model: BlockClassifier, features: TextFeatures) -> None:
        self._block, self._rows = features.block, model.rows
        self._name = features.block.column or " + ".join(model.origin.inputs) or "text"
        counts: TermCounts = features.stats.parts[features.block.named(WORDS)]
        self._terms, self._lost, self._cells = counts.terms.copy(), counts.lost, counts.cells
        self._error = 0.0
        self._before = counts.documents.astype(np.float64)
        # With several labels, a text was counted once as a row and again for each of its labels.
        if model.several and model.cutoff:
            self._count_sample(model, features)
        elif model.several:
            self._error = _ESTIMATE_ERROR
            self._before *= counts.cells[:, :1].sum(axis=1) / counts.cells.sum(axis=1)
        self._after = np.zeros(len(self._terms))
        self._given = self._empty = 0.0

    def _count_sample(self, model: BlockClassifier, features: TextFeatures) -> None:
        sample = model.stats.parts["sample"]
        sample = sample.only(sample.classes == 0)
        at = next(at for at, each in enumerate(model.features) if each is features)
        words = split(unjoined(sample.contents, len(model.features))[at])
        bags = bag(self._terms.find(words.spans()), words.texts, len(self._terms))
        copies = np.repeat(sample.copies, bags.sizes())
        self._before = np.bincount(bags.terms, copies, len(self._terms)).astype(np.float64)
        self._rows = float(sample.copies.sum())

    def add(self, batch: Batch) -> None:
        words = self._block.tokeniser.words(self._block.read(batch))
        ids = self._terms.add(words.spans())
        bags = bag(ids, words.texts, len(self._terms))
        self._after = np.pad(self._after, (0, len(self._terms) - len(self._after)))
        self._after += np.bincount(bags.terms, minlength=len(self._after))
        self._given += len(batch)
        self._empty += np.sum(bags.sizes() == 0)

    def reweigh(self, weights: Floats, rows: float) -> None:
        """From now on, compare with the training rows weighted by class. They add up to `rows`.

        A word's texts are not counted by class, so they are shared out as its weight is.
        """
        self._before = self._before * divide(self._cells @ weights, self._cells.sum(axis=1))
        self._rows, self._error = rows, _ESTIMATE_ERROR

    def findings(self, criteria: Criteria) -> tuple[ColumnDrift, list[WordDrift]]:
        """The column's part of the false alarms is shared among its words."""
        n, m, after = self._rows, self._given, self._after
        before = np.pad(self._before, (0, len(after) - len(self._before)))
        # A count that was estimated, or cut to save memory, gets the benefit of the doubt.
        bounds = before * (1 - self._error), before * (1 + self._error) + self._lost
        before = np.clip(after * n / m, *bounds).clip(max=n)
        odd = 0, round(after[len(self._before) :].sum()), round(self._empty)
        ids = np.flatnonzero(before + after >= _FEWEST_TEXTS)
        if not len(ids):
            return ColumnDrift(self._name, "text", False, 0, 0, "same", None, None, None, *odd), []
        before, after = before[ids], after[ids].clip(max=m)
        tables = np.stack([[before, after], [n - before, m - after]], axis=-1)
        tables /= criteria.design_effects[:, None, None]
        evidence, far = log_bayes_factor(*tables), distance(*tables)
        moved = is_sure(evidence, criteria.comparisons * len(ids)) & (far >= criteria.min_distance)
        order = np.flatnonzero(moved)[np.argsort(-far[moved], kind="stable")]
        chosen = order if len(order) else np.array([evidence.argmax()])
        numbers = np.column_stack([before / n, after / m, far, evidence])[chosen].tolist()
        names = shown(WORDS, self._terms.strings(ids[chosen]))
        words = [
            WordDrift(self._name, name, *row) for name, row in zip(names, numbers, strict=True)
        ]
        top = words[0]
        direction = (
            "more" if top.after > top.before else "fewer" if top.after < top.before else "same"
        )
        overall = float(logsumexp(evidence) - np.log(len(ids)))
        move = direction, top.word, top.before, top.after
        column = ColumnDrift(
            self._name, "text", bool(moved.any()), top.distance, overall, *move, *odd
        )
        return column, words if column.drifted else []
