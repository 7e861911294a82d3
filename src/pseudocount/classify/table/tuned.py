"""The self-tuning table model: a blend of a few views of each column."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np
from scipy.special import expit

from pseudocount.classify.blend import BlendProblem, affordable_rows
from pseudocount.classify.counts import Counts
from pseudocount.classify.ridge import ridge_view
from pseudocount.classify.sample import Held, Sample
from pseudocount.classify.stats import Stats, positions
from pseudocount.classify.table.cells import Encoded, binned, number_terms, text_keys
from pseudocount.classify.table.columns import VIEWS, Column, Kind
from pseudocount.classify.tuning import LeaveOneOut, Tuning
from pseudocount.classify.weights import Floats, log_softmax
from pseudocount.counting.spans import Ints, Spans, buffers
from pseudocount.counting.threads import in_threads

_PRIOR = {2: np.array([0.7, 0.3]), VIEWS: np.array([0.0, 0.0, 0.15, 0.8])}
"""The blend before any tuning, by the number of views: close to plain naive Bayes."""
_PRECISION = 3.0
_DOUBT = 30
"""With fewer rows a class than this, the blend keeps ever closer to its prior."""
_RARE = 0.05
"""A row that chance would give fewer copies of than this has only true duplicates."""


def _engaged(columns: Sequence[Column], encoded: Encoded) -> Floats:
    """The share of the useful columns in which each row has a value that says anything."""
    used = [at for at, column in enumerate(columns) if column.view_count]
    numeric = np.array([columns[at].kind is Kind.NUMERIC for at in used], np.bool_)[:, None]
    known = (encoded.ids[used] >= 0) | (numeric & ~np.isnan(encoded.numbers[used]))
    return np.asarray(known.sum(axis=0) / max(len(used), 1))


def _regressor(column: Column, numbers: Floats) -> Floats:
    assert column.spread
    return np.nan_to_num(np.clip(column.spread[0].standard(numbers), -4, 4))


def _decoded(held: Held, values: Counts, width: int) -> Encoded:
    """The sampled rows, from the numbers and text keys that were kept of them."""
    numbers = np.ascontiguousarray(buffers(held.contents)[0].view(np.float64).reshape(-1, width).T)
    ids = np.full(numbers.shape, -1, np.int32)
    keys, text = text_keys(Spans.of(values.terms.strings())), np.isnan(numbers)
    if len(keys):
        order, wanted = np.argsort(keys), numbers.view(np.uint64)[text]
        found = order[np.minimum(np.searchsorted(keys[order], wanted), len(keys) - 1)]
        ids[text] = np.where(keys[found] == wanted, found, -1)
    ids[~text] = values.terms.find(number_terms(np.nonzero(~text)[0], numbers[~text]))
    return Encoded(numbers, ids)


def _trials(
    held: Held, encoded: Encoded, values: Counts, rows: int, repeats: int
) -> tuple[Ints, Floats, Floats]:
    """Which row each trial scores, the copies it takes out of each class, and how much it counts.

    Duplicates are left out together. But in a table of few distinct rows, equal rows are separate
    observations, as they will be in new data, and are left out one at a time.
    """
    shares = np.append(values.documents / rows, 1.0)[encoded.ids]
    chance = np.log(shares).sum(axis=0) + np.log(rows / repeats) > np.log(_RARE)
    duplicates, (common, labels) = (
        np.flatnonzero(~chance),
        np.nonzero(held.copies * chance[:, None]),
    )
    single = np.eye(held.copies.shape[1])[labels] if len(labels) else held.copies[:0]
    together = held.copies[duplicates]
    removed = np.concatenate([together, single * repeats])
    targets = [
        together / together.sum(axis=1, keepdims=True),
        single * held.copies[common] / repeats,
    ]
    return np.concatenate([duplicates, common]), removed.astype(np.float64), np.concatenate(targets)


def _relevance(views: Floats, targets: Floats, log_shares: Floats) -> float:
    """Near 0 for a column that predicts no better than the class shares do, and else near 1."""
    prior = _PRIOR[views.shape[2]]
    ways = [views @ prior, *np.moveaxis(views, 2, 0)]
    gain = max(
        (targets * (log_softmax(log_shares + trust * way) - log_shares)).sum()
        for way in ways
        for trust in (0.25, 1.0)
    )
    too_few_to_tell = np.exp(-((2 * targets.sum() / (_DOUBT * len(log_shares))) ** 2))
    return float(max(expit(1.5 * (gain - 3)), too_few_to_tell))


def tune(columns: Sequence[Column], stats: Stats, log_shares: Floats, sample: Sample) -> Tuning:
    classes, values = len(stats.classes), stats.parts["values"]
    used = [at for at, column in enumerate(columns) if column.view_count]
    ends = np.cumsum([0, *(columns[at].view_count for at in used)])
    held = sample.held(classes, affordable_rows(classes, ends[-1] + 2))
    repeats = max(int(np.gcd.reduce(held.copies, axis=None)), 1) if len(held.copies) >= 10 else 1
    encoded = _decoded(held, values, len(columns))
    rows, removed, targets = _trials(held, encoded, values, max(int(stats.rows.sum()), 1), repeats)
    numbers, ids = encoded = Encoded(encoded.numbers[:, rows], encoded.ids[:, rows])
    views = np.empty((len(rows), classes, ends[-1] + 2))

    def fill(place: int) -> float:
        at = used[place]
        own = columns[at].views(numbers[at], binned(numbers[at]), ids[at], removed, repeats)
        relevance = _relevance(own, targets, log_shares)
        views[..., ends[place] : ends[place + 1]] = relevance * own
        return relevance

    relevance = list(in_threads(fill, range(len(used))))
    engaged = _engaged(columns, encoded)
    numeric = [at for at in used if columns[at].kind is Kind.NUMERIC]
    features = np.column_stack([*(_regressor(columns[at], numbers[at]) for at in numeric), engaged])
    regression, views[..., -2] = ridge_view(features, targets, precision=3.0)
    views[..., -1] = np.outer(engaged, log_shares)
    prior = [
        share * _PRIOR[columns[at].view_count] for at, share in zip(used, relevance, strict=True)
    ]
    prior_mean = np.concatenate([*prior, [0, 0]]) * min(1, 2 / np.sqrt(max(sum(relevance), 1)))
    firmness = 1 + (_DOUBT * classes / max(stats.rows.sum() / repeats, 1)) ** 2
    nonnegative = np.arange(len(prior_mean)) <= ends[-1]
    blend = BlendProblem(
        views,
        targets,
        engaged,
        log_shares,
        prior_mean,
        nonnegative,
        _PRECISION * firmness,
        firmness,
    ).solve()
    weights = np.zeros((len(columns), VIEWS))
    for place, at in enumerate(used):
        weights[at, : columns[at].view_count] = (
            relevance[place] * blend.weights[ends[place] : ends[place + 1]]
        )
    regression *= blend.weights[-2]
    return Tuning(
        stats.classes,
        {"views": weights, "repeats": np.array(float(repeats))},
        {
            "bias": blend.bias + blend.weights[-1] * log_shares + regression[-1],
            "regression": regression[:-1],
        },
        tuple(columns[at].name for at in numeric),
        LeaveOneOut.of(blend.log_probabilities, targets),
    )


@dataclass(frozen=True)
class TunedScorer:
    columns: Sequence[Column]
    weights: Floats
    repeats: int
    regression: Floats
    """Columns × classes."""
    bias: Floats

    @classmethod
    def of(cls, columns: Sequence[Column], stats: Stats, tuning: Tuning) -> "TunedScorer":
        regression = np.pad(tuning.for_classes("regression", stats.classes), ((0, 1), (0, 0)))
        regression = regression[positions([column.name for column in columns], tuning.features)]
        repeats = max(int(tuning.shared["repeats"]), 1)
        return cls(
            columns,
            tuning.shared["views"],
            repeats,
            regression,
            tuning.for_classes("bias", stats.classes),
        )

    def baseline(self, encoded: Encoded) -> Floats:
        return np.outer(_engaged(self.columns, encoded), self.bias)

    def evidence(self, encoded: Encoded) -> Iterator[tuple[str, Floats]]:
        """Each useful column's scores, rows × classes."""
        for at, column in enumerate(self.columns):
            if column.view_count:
                # A column has far fewer distinct cells than rows.
                _, first, rows = np.unique(encoded.numbers[at].view(np.uint64), True, True)
                numbers, ids = encoded.numbers[at, first], encoded.ids[at, first]
                views = column.views(numbers, binned(numbers), ids, None, self.repeats)
                scores = (views * self.weights[at, : column.view_count]).sum(axis=2)
                if column.kind is Kind.NUMERIC:
                    scores += np.outer(_regressor(column, numbers), self.regression[at])
                yield column.name, scores[rows]
