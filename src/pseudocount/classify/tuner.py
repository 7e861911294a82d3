"""The one tuner: score the sample leave-one-out under every block's views, and blend them."""

from collections.abc import Sequence

import numpy as np
from scipy.sparse import csr_array, hstack

from pseudocount.classify.blend import Blend, BlendProblem, affordable_rows
from pseudocount.classify.class_stats import ClassStats
from pseudocount.classify.features.base import Features, Trials
from pseudocount.classify.ridge import ridge_view
from pseudocount.classify.sample import Sample, unjoined
from pseudocount.classify.tuning import LeaveOneOut, Tuning
from pseudocount.classify.weights import Floats
from pseudocount.counting.spans import Ints

_MOST_COPIES = 2**22
_LEAST_NATS, _LEAST_SHARE = 3.0, 0.01
_INTERCEPT_PRECISION = 0.1
"""Weak, or centred features would tell a row's label from the sum of the others'."""
_RARE = 0.05
"""A row that chance would give fewer copies of than this has only true duplicates."""


def tune(
    blocks: Sequence[Features], stats: ClassStats, log_shares: Floats, sample: Sample
) -> Tuning:
    """Two views are shared: a regression on all the blocks' kernels, and the class shares."""
    classes, ends = len(stats.classes), np.cumsum([0, *(each.view_count for each in blocks)])
    own = list(map(slice, ends, ends[1:]))
    held = sample.held(classes, max(_MOST_COPIES // classes, 200))
    contents = unjoined(held.contents, len(blocks))
    sampled = [(each, each.restore(part)) for each, part in zip(blocks, contents, strict=True)]
    log_chance = sum(each.log_chance(rows) for each, rows in sampled)
    log_expected = log_chance + np.log(max(stats.rows.sum(), 1)) + np.zeros(len(held.copies))
    tried = min(affordable_rows(classes, ends[-1] + 2), sample.TRIALS)
    trials = _trials(held.copies, log_expected[:tried], log_shares)
    views = np.empty((len(trials.rows), classes, ends[-1] + 2))
    found = [
        each.left_out_views(rows, trials, views[..., place])
        for (each, rows), place in zip(sampled, own, strict=True)
    ]
    engaged = np.mean([each.engaged for each in found], axis=0)
    kernels = [each.kernel for each in found]
    features = hstack([*(each.features for each in kernels), csr_array(engaged[:, None])])
    precisions = [each.precision for each in kernels for _ in each.names] + [_INTERCEPT_PRECISION]
    regression, views[..., -2] = ridge_view(features, trials.targets, np.array(precisions))
    views[..., -1] = np.outer(engaged, log_shares)
    shared = min(each.precision[-1] for each in found)
    problem = BlendProblem(
        views,
        trials.targets,
        engaged,
        log_shares,
        np.concatenate([*(each.mean for each in found), [0, 0]]),
        np.concatenate([*(each.nonnegative for each in found), [True, False]]),
        np.concatenate([*(each.precision[:-1] for each in found), [shared, shared]]),
        min(each.bias_precision for each in found),
    )
    blend = _worth_its_cost(
        problem, [at.start + v for each, at in zip(found, own, strict=True) for v in each.costly]
    )
    regression *= blend.weights[-2]
    tuned = [each.tuned(blend.weights[place]) for each, place in zip(found, own, strict=True)]
    return Tuning(
        stats.classes,
        {name: array for arrays, _ in tuned for name, array in arrays.items()},
        {
            "bias": blend.bias + blend.weights[-1] * log_shares + regression[-1],
            "regression": regression[:-1],
        },
        tuple(name for each in kernels for name in each.names),
        LeaveOneOut.of(blend.log_probabilities, trials.targets),
        tuple(each for _, folded in tuned for each in folded),
    )


def _worth_its_cost(problem: BlendProblem, costly: list[int]) -> Blend:
    """The blend, without the costly views unless they take enough off the leave-one-out loss."""
    full = problem.solve()
    if not full.weights[costly].any():
        return full
    problem.views[..., costly] = 0
    plain = problem.solve(np.append(full.weights, full.bias))
    plain.weights[costly] = 0
    loss, without = (-np.sum(problem.targets * each.log_probabilities) for each in (full, plain))
    return full if without - loss > max(_LEAST_NATS, _LEAST_SHARE * without) else plain


def _trials(held: Ints, log_expected: Floats, log_shares: Floats) -> Trials:
    """Duplicates are left out together.

    But in a table of few distinct rows, equal rows are separate observations, as they will be in
    new data, and are left out one at a time. `log_expected` is of the copies by chance of each row
    that is to be tried.
    """
    copies = held[: len(log_expected)]
    repeats = max(int(np.gcd.reduce(copies, axis=None)), 1) if len(copies) >= 10 else 1
    chance = log_expected > np.log(_RARE * repeats)
    duplicates, (common, labels) = np.flatnonzero(~chance), np.nonzero(copies * chance[:, None])
    single, together = labels[:, None] == np.arange(copies.shape[1]), copies[duplicates]
    targets = [together / together.sum(axis=1, keepdims=True), single * copies[common] / repeats]
    return Trials(
        np.concatenate([duplicates, common]),
        np.concatenate([together, single * repeats]),
        np.concatenate(targets),
        held,
        repeats,
        log_shares,
        np.arange(len(copies), len(held)),
    )
