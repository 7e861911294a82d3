"""Columns under the tuner: a few views of each, and the scores that follow."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array
from scipy.special import expit, log_softmax

from pseudocount.classify.class_stats import ClassStats, positions
from pseudocount.classify.features.base import Evidence, Kernel, LeftOut, Trials
from pseudocount.classify.features.columns.cells import (
    ColumnShare,
    Encoded,
    binned,
    number_terms,
    text_keys,
)
from pseudocount.classify.features.columns.columns import VIEWS, ColumnType, LearnedColumn
from pseudocount.classify.term_counts import TermCounts
from pseudocount.classify.tuning import Tuning
from pseudocount.classify.weights import Floats
from pseudocount.counting.spans import Spans, buffers
from pseudocount.counting.threads import in_threads

_PRIOR = {2: np.array([0.7, 0.3]), VIEWS: np.array([0.0, 0.0, 0.15, 0.8])}
"""The blend before any tuning, by the number of views: close to plain naive Bayes."""
_PRECISION = 3.0
_DOUBT = 30
"""With fewer rows a class than this, the blend keeps ever closer to its prior."""


def _engaged(columns: Sequence[LearnedColumn], encoded: Encoded) -> Floats:
    """The share of the useful columns in which each row has a value that says anything."""
    used = [at for at, column in enumerate(columns) if column.view_count]
    numeric = np.array([columns[at].kind is ColumnType.NUMERIC for at in used], np.bool_)[:, None]
    known = (encoded.ids[used] >= 0) | (numeric & ~np.isnan(encoded.numbers[used]))
    return np.asarray(known.sum(axis=0) / max(len(used), 1))


def _regressor(column: LearnedColumn, numbers: Floats) -> Floats:
    assert column.spread
    return np.nan_to_num(np.clip(column.spread[0].standard(numbers), -4, 4))


def decoded(contents: pa.Array, values: TermCounts, width: int) -> Encoded:
    """The sampled rows, from the numbers and text keys that were kept of them."""
    numbers = np.ascontiguousarray(buffers(contents)[0].view(np.float64).reshape(-1, width).T)
    ids = np.full(numbers.shape, -1, np.int32)
    keys, text = text_keys(Spans.of(values.terms.strings())), np.isnan(numbers)
    if len(keys):
        order, wanted = np.argsort(keys), numbers.view(np.uint64)[text]
        found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
        ids[text] = np.where(keys[found] == wanted, found, -1)
    ids[~text] = values.terms.find(number_terms(np.nonzero(~text)[0], numbers[~text]))
    return Encoded(numbers, ids)


def _relevance(views: Floats, targets: Floats, log_shares: Floats) -> float:
    """Near 0 for a column that predicts no better than the class shares do, and else near 1."""
    prior = _PRIOR[views.shape[2]]
    ways = [views @ prior, *np.moveaxis(views, 2, 0)]
    gain = max(
        (targets * (log_softmax(log_shares + trust * way, axis=-1) - log_shares)).sum()
        for way in ways
        for trust in (0.25, 1.0)
    )
    too_few_to_tell = np.exp(-((2 * targets.sum() / (_DOUBT * len(log_shares))) ** 2))
    return float(max(expit(1.5 * (gain - 3)), too_few_to_tell))


def left_out_views(
    columns: Sequence[LearnedColumn], rows: int, sampled: Encoded, trials: Trials, views: Floats
) -> LeftOut:
    used = [at for at, column in enumerate(columns) if column.view_count]
    ends = np.cumsum([0, *(column.view_count for column in columns)])
    encoded = sampled[trials.rows]

    def fill(at: int) -> float:
        numbers, ids = encoded.numbers[at], encoded.ids[at]
        own = columns[at].views(numbers, binned(numbers), ids, trials.removed, trials.repeats)
        relevance = _relevance(own, trials.targets, trials.log_shares)
        views[..., ends[at] : ends[at + 1]] = relevance * own
        return relevance

    relevance = dict(zip(used, in_threads(fill, used), strict=True))

    def tuned(blend: Floats) -> dict[str, Floats]:
        weights = np.zeros((len(columns), VIEWS))
        for at, share in relevance.items():
            weights[at, : columns[at].view_count] = share * blend[ends[at] : ends[at + 1]]
        return {"views": weights, "repeats": np.array(float(trials.repeats))}

    numeric = [at for at in used if columns[at].kind is ColumnType.NUMERIC]
    features = [_regressor(columns[at], encoded.numbers[at]) for at in numeric]
    matrix = csr_array(np.reshape(features, (len(numeric), len(views))).T)
    prior = [share * _PRIOR[columns[at].view_count] for at, share in relevance.items()]
    firmness = 1 + (_DOUBT * len(trials.log_shares) / max(rows / trials.repeats, 1)) ** 2
    return LeftOut(
        _engaged(columns, encoded),
        Kernel(matrix, [columns[at].name for at in numeric], 3.0),
        np.concatenate([*prior, []]) * min(1, 2 / np.sqrt(max(sum(relevance.values()), 1))),
        np.full(ends[-1] + 1, _PRECISION * firmness),
        np.ones(ends[-1], np.bool_),
        firmness,
        tuned,
    )


@dataclass(frozen=True)
class BlendedColumns:
    columns: Sequence[LearnedColumn]
    weights: Floats
    repeats: int
    regression: Floats
    """Columns × classes."""
    alpha: None = None

    @classmethod
    def of(
        cls, columns: Sequence[LearnedColumn], stats: ClassStats, tuning: Tuning
    ) -> "BlendedColumns":
        regression = np.pad(tuning.for_classes("regression", stats.classes), ((0, 1), (0, 0)))
        regression = regression[positions([column.name for column in columns], tuning.features)]
        repeats = max(int(tuning.shared["repeats"]), 1)
        return cls(columns, tuning.shared["views"], repeats, regression)

    def evidence(self, encoded: Encoded) -> Evidence:
        return Evidence(self._shares(encoded), _engaged(self.columns, encoded))

    def _shares(self, encoded: Encoded) -> Iterator[ColumnShare]:
        for at, column in enumerate(self.columns):
            if column.view_count:
                # A column has far fewer distinct cells than rows.
                _, first, rows = np.unique(encoded.numbers[at].view(np.uint64), True, True)
                numbers, ids = encoded.numbers[at, first], encoded.ids[at, first]
                views = column.views(numbers, binned(numbers), ids, None, self.repeats)
                scores = (views * self.weights[at, : column.view_count]).sum(axis=2)
                if column.kind is ColumnType.NUMERIC:
                    scores += np.outer(_regressor(column, numbers), self.regression[at])
                yield ColumnShare(column.name, scores[rows])
