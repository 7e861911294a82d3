"""The one tuner: score the sample leave-one-out under every block's views, and blend them."""

from collections.abc import Sequence
from dataclasses import replace
from functools import partial
from typing import Any

import numpy as np
from scipy.sparse import csr_array, hstack

from pseudocount.classify.data.splits import Relations
from pseudocount.classify.fitting.blend import Blend, BlendProblem, affordable_rows
from pseudocount.classify.fitting.findings import findings_among
from pseudocount.classify.fitting.folds import folded_problem
from pseudocount.classify.fitting.logistic import LabelBlend, label_blend
from pseudocount.classify.fitting.ridge import ridge_view
from pseudocount.classify.fitting.trials import LeftOutTrials, trials_of
from pseudocount.classify.fitting.trust import scaled_by_signal
from pseudocount.classify.fitting.tuning import LeaveOneOut, Tuning, left_out_arrays
from pseudocount.classify.fitting.views import LeftOut, Tunable
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.sample import Held, Sample, unjoined
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import one_blas_thread

_MOST_COPIES = 2**22
"""The most sampled rows × classes that are held."""
_LEAST_NATS = 3.0
"""A costly view is kept if it takes more than this off the summed leave-one-out loss."""
_LEAST_SHARE = 0.01
"""And more than this share of that loss."""
_INTERCEPT_PRECISION = 0.1
"""Weak, or centred features would tell a row's label from the sum of the others'."""
_QUICK_TRIALS = 1_000
"""The most rows that a quick tuning scores."""


@one_blas_thread()
def tune(
    blocks: Sequence[Tunable],
    stats: ClassStats,
    log_shares: Floats,
    sample: Sample,
    several: bool = False,
    quick: bool = False,
) -> Tuning:
    """The blend of the blocks' views, how well it does, and any columns that flatter it."""
    classes = len(stats.classes)
    held = sample.held(classes, max(_MOST_COPIES // classes, 200))
    contents = unjoined(held.contents, len(blocks))
    sampled = [(each, each.restore(part)) for each, part in zip(blocks, contents, strict=True)]
    most = _QUICK_TRIALS if quick else sample.TRIALS
    blended = partial(_blended, stats, log_shares, several, quick)
    tuning = blended(sampled, held, most)
    inputs = sum(len(each.needed) for each in blocks)
    if several or quick or inputs < 2 or not tuning.leave_one_out:
        return tuning

    def rescore(without: Sequence[str], units: Floats | None, rows: int) -> LeaveOneOut | None:
        fewer = [each.without(without, own) for each, own in sampled]
        places = held.places if units is None else np.column_stack([units, np.nan * units])
        return blended(fewer, held._replace(places=places), min(rows, most)).leave_one_out

    labels = held.copies.argmax(axis=1)
    suspects = [
        suspect
        for each, rows in sampled
        for suspect in each.suspects(rows, labels)
        if suspect.units is None or held.places is None
    ]
    guessed = float(stats.rows.max() / stats.rows.sum())
    findings = findings_among(suspects, tuning.leave_one_out, guessed, rescore)
    return replace(tuning, findings=findings)


def _blended(
    stats: ClassStats,
    log_shares: Floats,
    several: bool,
    quick: bool,
    sampled: Sequence[tuple[Tunable, Any]],
    held: Held,
    most_trials: int,
) -> Tuning:
    """Two views are shared: a regression on all the blocks' kernels, and the class shares."""
    classes = len(stats.classes)
    ends = np.cumsum([0, *(each.view_count for each, _ in sampled)])
    own = list(map(slice, ends, ends[1:]))
    log_chance = sum(each.log_chance(rows) for each, rows in sampled)
    tried = min(affordable_rows(classes, ends[-1] + 2), most_trials)
    chances = (log_chance + np.zeros(len(held.copies)))[:tried]
    learned = stats.rows[0] if several else stats.rows.sum()
    trials = trials_of(held.copies, chances, learned, log_shares, several)._replace(quick=quick)
    views = np.empty((len(trials.rows), classes, ends[-1] + 2))
    found = [
        each.left_out_views(rows, trials, views[..., place])
        for (each, rows), place in zip(sampled, own, strict=True)
    ]
    engaged, features, precisions = _regressors(found)
    regression, views[..., -2] = ridge_view(features, trials.indicators(trials.targets), precisions)
    views[..., -1] = np.outer(engaged, log_shares)
    shared = min(each.precision[-1] for each in found)
    # A trial that takes its whole class with it cannot be right, and says nothing of the weights.
    lone = trials.removed >= stats.rows
    problem = BlendProblem(
        views,
        trials.targets if several else trials.targets * ~lone,
        engaged,
        log_shares,
        np.concatenate([*(each.mean for each in found), [0, 0]]),
        np.concatenate([*(each.nonnegative for each in found), [True, False]]),
        np.concatenate([*(each.precision[:-1] for each in found), [shared, shared]]),
        min(each.bias_precision for each in found),
    )
    copies = np.concatenate([each.near_copies(rows) for each, rows in sampled])
    folded = None
    if relations := Relations.of(len(held.copies), held.places, copies):
        views_of = partial(_fold_views, sampled, own)
        folded = folded_problem(problem, trials, relations, views_of)
    if folded:
        problem = folded.problem
    targets = trials.targets
    blend: Blend | LabelBlend
    if several:
        blend = _label_blend(problem)
        logits = blend.logits
        if folded:
            scores = folded.cross_fitted(lambda p: _label_blend(p).logits)
            logits, targets = scores.scores, scores.targets
        quality = LeaveOneOut.of_labels(logits, targets)
        kept = {}
        by_class = {"stretch": blend.slopes - 1}
    else:
        costly = [at.start + v for each, at in zip(found, own, strict=True) for v in each.costly]
        blend = _worth_its_cost(problem, costly)
        by_class = {}
        if folded:
            scores = folded.cross_fitted(lambda p: p.solve().log_probabilities)
            blend = scores.trust(in_shares=folded.in_time).tempered(blend, log_shares)
            logs, targets = scores.cross_tempered(in_shares=folded.in_time), scores.targets
        else:
            held_out = problem.held_out(blend)
            sizes = stats.rows / trials.repeats
            noise_odds = min(each.noise_odds for each in found)
            blend, targets = scaled_by_signal(
                blend, held_out, targets, log_shares, sizes, noise_odds
            )
            logs = blend.log_probabilities
        quality = LeaveOneOut.of(logs, targets)
        kept = left_out_arrays(logs, targets)
    if np.sum(trials.targets * lone) > np.sum(trials.targets * ~lone):
        quality = None
    regression *= blend.weights[-2]
    tuned = [each.tuned(blend.weights[place]) for each, place in zip(found, own, strict=True)]
    return Tuning(
        stats.classes,
        {name: array for arrays, _ in tuned for name, array in arrays.items()} | kept,
        by_class
        | {
            "bias": blend.bias + blend.weights[-1] * log_shares + regression[-1],
            "regression": regression[:-1],
        },
        tuple(name for each in found for name in each.kernel.names),
        quality,
        tuple(each for _, parts in tuned for each in parts),
        relations.held_out if relations and folded else None,
    )


def _regressors(found: Sequence[LeftOut]) -> tuple[Floats, csr_array, Floats]:
    """How engaged each trial is, and the shared regression's features and their precisions."""
    engaged = np.mean([each.engaged for each in found], axis=0)
    kernels = [each.kernel for each in found]
    features = hstack([*(each.features for each in kernels), csr_array(engaged[:, None])])
    precisions = [each.precision for each in kernels for _ in each.names] + [_INTERCEPT_PRECISION]
    return engaged, csr_array(features), np.array(precisions)


def _fold_views(
    sampled: Sequence[tuple[Tunable, Any]],
    own: Sequence[slice],
    trials: LeftOutTrials,
    learned: int,
) -> tuple[Floats, Floats]:
    """The views and engagement of the trials after the first `learned`, which a fold never saw."""
    views = np.empty((*trials.targets.shape, own[-1].stop + 2))
    found = [
        each.fold_views(rows, trials, views[..., place])
        for (each, rows), place in zip(sampled, own, strict=True)
    ]
    engaged, features, precisions = _regressors(found)
    indicators = trials.indicators(trials.targets[:learned])
    views[..., -2] = features @ ridge_view(features[:learned], indicators, precisions)[0]
    views[..., -1] = np.outer(engaged, trials.log_shares)
    return views[learned:].copy(), engaged[learned:]


def _label_blend(problem: BlendProblem) -> LabelBlend:
    return label_blend(problem, problem.views @ np.maximum(problem.prior_mean, problem.nonnegative))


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
