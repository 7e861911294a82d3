"""Columns under the tuner: a few views of each, and the scores that follow."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa
import scipy
from scipy.sparse import csr_array

from pseudocount.classify.data.copies import UNIT, Counts
from pseudocount.classify.features.base import Evidence, NamedShare, Share, TermOdds
from pseudocount.classify.features.columns.cells import (
    Encoded,
    binned,
    number_terms,
    text_keys,
)
from pseudocount.classify.features.columns.columns import VIEWS, ColumnType, LearnedColumn
from pseudocount.classify.features.columns.derived import Derived, extended
from pseudocount.classify.features.columns.levels import ColumnLevels, Tables
from pseudocount.classify.features.columns.process import PROCESSES, processes_of
from pseudocount.classify.fitting.trials import LeftOutTrials
from pseudocount.classify.fitting.tuning import Folded, Tuning
from pseudocount.classify.fitting.views import Kernel, LeftOut
from pseudocount.classify.statistics.class_stats import ClassStats, positions
from pseudocount.classify.statistics.term_counts import TermCounts
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.spans import Ids, Ints, Spans, buffers
from pseudocount.counting.threads import in_threads
from pseudocount.numerics.arrays import log_softmax

_PRIOR = {2: np.array([0.7, 0.3]), VIEWS: np.array([0.0, 0.0, 0.15, 0.8])}
"""The blend before any tuning, by the number of views: close to plain naive Bayes."""
_PRECISION = 3.0
"""Of the normal prior on the weight of each column's view."""
_PROCESS_PRECISION = 1.0
"""Of that on each Gaussian process's weight."""
_DERIVED = "derived"
_FEW_COLUMNS = 20
"""With more columns than this, each needs more evidence to be used, and is shrunk harder."""
_MOST_NOISE_ODDS = 100.0
"""The cap on the prior odds that all columns are noise, which grow with their number. It is about
the likelihood ratio that the luckiest sets of 200 random columns reach, in simulation."""
_FEW_ROWS_A_CLASS = 30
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
    keys = text_keys(Spans.of(values.terms.strings()))
    text = np.isnan(numbers)
    if len(keys):
        order = np.argsort(keys)
        wanted = numbers.view(np.uint64)[text]
        found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
        ids[text] = np.where(keys[found] == wanted, found, -1)
    ids[~text] = values.terms.find(number_terms(np.nonzero(~text)[0], numbers[~text]))
    return Encoded(numbers, ids)


def _relevance(views: Floats, trials: LeftOutTrials, columns: int) -> tuple[float, Floats]:
    """Near 0 for a column that predicts no better than the class shares do, and else near 1.

    Among many useless columns some do well by luck. So the bar rises with their number, and each
    trial has a relevance of its own, to which its label has added nothing.
    """
    targets, log_shares = trials.targets, trials.log_shares
    ways = [views @ _PRIOR[views.shape[2]], *np.moveaxis(views, 2, 0)]
    gains = np.array(
        [
            (targets * (log_softmax(log_shares + trust * way, axis=-1) - log_shares)).sum(axis=1)
            for way in ways
            for trust in (0.25, 1.0)
        ]
    )
    totals = gains.sum(axis=1) - 3 - max(np.log(columns / _FEW_COLUMNS), 0)
    # A row gains from the others about as much as they gain from it.
    without = totals[:, None] - 2 * gains / targets.sum(axis=1)
    too_few_to_tell = np.exp(-((2 * targets.sum() / (_FEW_ROWS_A_CLASS * len(log_shares))) ** 2))
    whole, each = (
        np.maximum(scipy.special.expit(1.5 * g.max(axis=0)), too_few_to_tell)
        for g in (totals, without)
    )
    return float(whole), each


def left_out_views(
    columns: Sequence[LearnedColumn],
    given: int,
    rows: int,
    sampled: Encoded,
    trials: LeftOutTrials,
    views: Floats,
) -> LeftOut:
    """The columns after the first `given` are derived."""
    used = [at for at, column in enumerate(columns) if column.view_count]
    ends = np.cumsum([0, *(column.view_count for column in columns)])
    encoded = sampled[trials.rows]

    def fill(at: int) -> float:
        numbers, ids = encoded.numbers[at], encoded.ids[at]
        own = columns[at].views(numbers, binned(numbers), ids, trials.removed, trials.repeats)
        relevance, by_trial = _relevance(own, trials, len(used))
        views[..., ends[at] : ends[at + 1]] = by_trial[:, None, None] * own
        return relevance

    relevance = dict(zip(used, in_threads(fill, used), strict=True))

    levels = [
        ColumnLevels.of(
            columns[at].name, columns[at].kind is ColumnType.NUMERIC, encoded.numbers[at]
        )
        for at in used
    ]
    codes = np.array(
        [each.codes(encoded.numbers[at]) for each, at in zip(levels, used, strict=True)]
    )
    processes = processes_of(levels, codes, trials) if codes.size else []
    views[..., ends[-1] :] = 0
    for at, process in enumerate(processes, ends[-1]):
        views[..., at] = process.left_out

    def tuned(blend: Floats) -> tuple[dict[str, Floats], list[Folded]]:
        weights = np.zeros((len(columns), VIEWS))
        for at, share in relevance.items():
            weights[at, : columns[at].view_count] = share * blend[ends[at] : ends[at + 1]]
        names = pa.array([each.name for each in columns[given:]], pa.large_binary())
        none = np.zeros((0, views.shape[1]), np.float32)
        folded = [Folded(_DERIVED, names, weights[given:].ravel(), none)]
        if blend[ends[-1] :].any():
            singles, doubles = (each.tables for each in processes)
            tables = doubles if blend[-1] else singles
            scores = blend[-1] * doubles.scores[: len(tables.scores)]
            scores[: len(singles.scores)] += blend[-2] * singles.scores
            folded += replace(tables, scores=scores).folded()
        return {"views": weights[:given], "repeats": np.array(float(trials.repeats))}, folded

    numeric = [at for at in used if columns[at].kind is ColumnType.NUMERIC]
    features = [_regressor(columns[at], encoded.numbers[at]) for at in numeric]
    matrix = csr_array(np.reshape(features, (len(numeric), len(views))).T)
    prior = [share * _PRIOR[columns[at].view_count] for at, share in relevance.items()]
    prior_strength = (
        1 + (_FEW_ROWS_A_CLASS * len(trials.log_shares) / max(rows / trials.repeats, 1)) ** 2
    )
    return LeftOut(
        _engaged(columns, encoded),
        Kernel(
            matrix, [columns[at].name for at in numeric], 3 * max(len(numeric) / _FEW_COLUMNS, 1)
        ),
        np.concatenate([*prior, np.zeros(PROCESSES)])
        * min(1, 2 / np.sqrt(max(sum(relevance.values()), 1))),
        np.concatenate(
            [np.full(ends[-1], _PRECISION), np.full(PROCESSES, _PROCESS_PRECISION), [_PRECISION]]
        )
        * prior_strength,
        np.ones(views.shape[2], np.bool_),
        prior_strength,
        tuned,
        noise_odds=min((len(used) / _FEW_COLUMNS) ** 2, _MOST_NOISE_ODDS),
    )


class TableShare(NamedTuple):
    tables: Tables
    codes: Ids
    shown: Mapping[str, str]

    def add_to(self, scores: Floats) -> None:
        self.tables.add_to(self.codes, scores)

    def named(self) -> Iterator[tuple[str, Floats]]:
        for name, places in self._by_table():
            yield name, self.tables.scores[places[0]]

    def contrasts(self, first: Ints, second: Ints) -> Iterator[TermOdds]:
        scores = self.tables.scores
        for name, places in self._by_table():
            yield TermOdds.of_column(name, scores[places, first] - scores[places, second])

    def _by_table(self) -> Iterator[tuple[str, Ids]]:
        """Those that say anything of these rows."""
        order, says = list(self.shown), np.asarray(self.tables.scores.any(axis=1))
        for names, places in self.tables.by_table(self.codes):
            if says[places].any():
                shown = (self.shown[name] for name in sorted(names, key=order.index))
                yield " × ".join(dict.fromkeys(shown)), places


@dataclass(frozen=True)
class BlendedColumns:
    columns: Sequence[LearnedColumn]
    """The derived ones come last."""
    derived: Sequence[Derived]
    weights: Floats
    repeats: float
    regression: Floats
    """Columns × classes."""
    tables: Tables | None
    alpha: None = None

    @classmethod
    def of(
        cls,
        given: Sequence[LearnedColumn],
        derived: Sequence[Derived],
        stats: ClassStats,
        tuning: Tuning,
    ) -> "BlendedColumns":
        folded = tuning.folded_for(stats.classes)
        tuned = {}
        if found := folded.get(_DERIVED):
            tuned = dict(zip(found.keys.to_pylist(), found.numbers.reshape(-1, VIEWS), strict=True))
        derived = [each for each in derived if each.column.name.encode() in tuned]
        columns = [*given, *(each.column for each in derived)]
        weights = np.vstack(
            [tuning.shared["views"], *(tuned[each.column.name.encode()] for each in derived)]
        )
        regression = np.pad(tuning.for_classes("regression", stats.classes), ((0, 1), (0, 0)))
        regression = regression[positions([column.name for column in columns], tuning.features)]
        repeats = max(float(tuning.shared["repeats"]), 1 / UNIT)
        return cls(columns, derived, weights, repeats, regression, Tables.unfolded(folded))

    @cached_property
    def _shown(self) -> dict[str, str]:
        """What an explanation calls each column, in order."""
        names = {column.name: column.name for column in self.columns}
        return names | {each.column.name: each.shown_as for each in self.derived}

    def evidence(self, encoded: Encoded, removed: Counts | None = None) -> Evidence:
        return self.weighed(extended(encoded, self.derived), removed)

    def weighed(self, encoded: Encoded, removed: Counts | None = None) -> Evidence:
        """For cells that have the derived columns among them."""
        return Evidence(self._shares(encoded, removed), _engaged(self.columns, encoded))

    def _shares(self, encoded: Encoded, removed: Counts | None) -> Iterator[Share]:
        for at, column in enumerate(self.columns):
            if column.view_count:
                first = rows = np.arange(encoded.ids.shape[1])
                if removed is None and len(rows) > 1:  # there are far fewer distinct cells
                    _, first, rows = np.unique(encoded.numbers[at].view(np.uint64), True, True)
                numbers, ids = encoded.numbers[at, first], encoded.ids[at, first]
                views = column.views(numbers, binned(numbers), ids, removed, self.repeats)
                scores = (views * self.weights[at, : column.view_count]).sum(axis=2)
                if column.kind is ColumnType.NUMERIC:
                    scores += np.outer(_regressor(column, numbers), self.regression[at])
                yield NamedShare(self._shown[column.name], scores[rows])
        if self.tables:
            cells = dict(
                zip((column.name for column in self.columns), encoded.numbers, strict=True)
            )
            absent = np.full(encoded.numbers.shape[1], np.nan)
            codes = [each.codes(cells.get(each.name, absent)) for each in self.tables.levels]
            yield TableShare(self.tables, np.array(codes), self._shown)
