"""Tuning the scorer on `fragments` of the reference, for reads with some rate of errors."""

from typing import Any, NamedTuple

import numpy as np
import scipy

from pseudocount.classify.dna.fragments import FragmentKind, Fragments, fragments_of
from pseudocount.classify.dna.mislabels import discount_leaders
from pseudocount.classify.dna.scorer import BY_SIZE, CONFIDENCE_PRIOR, SHARPNESS_PRIOR, ReadScorer
from pseudocount.classify.fitting.blend import BlendProblem
from pseudocount.classify.fitting.logistic import regress
from pseudocount.classify.fitting.tuning import LeaveOneOut
from pseudocount.classify.statistics.sample import Sample
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import one_blas_thread
from pseudocount.counting.threads import in_threads, pieces

POOR = 0.25
"""The share of the fragments whose fit counts as poor."""
_CANDIDATES = 48
"""The leading taxa of each fragment on which the sharpness is fitted."""
_SCORES_AT_ONCE = 2**19
"""Fragments × taxa in one thread's piece, which bounds its memory."""
SHIFTS = np.array([-3.0, -1.5, 0.0, 1.5, 3.0, 4.5])
"""The confidence is fitted with the log odds of a novel fragment moved by each of these."""


class Calibration(NamedTuple):
    sharpness: Floats
    confidence: Floats
    """`SHIFTS` × ranks × predictors."""
    poor_fit: Floats
    novelty: Floats
    """Weights of the last rank's predictors, for the log odds that a fragment is novel."""
    novel_share: Floats
    """Among the fragments."""

    @classmethod
    def fixed(cls, sharpness: Floats, confidence: Floats, poor_fit: Floats) -> "Calibration":
        """One that is the same at any novel share, as those of formats 1 and 2 are.

        `confidence` is ranks × predictors, and those that it lacks keep their prior.
        """
        filled = np.tile(CONFIDENCE_PRIOR, (len(SHIFTS), len(confidence), 1))
        filled[:, :, : confidence.shape[1]] = confidence
        return cls(sharpness, filled, poor_fit, 0 * CONFIDENCE_PRIOR, np.array([0.5]))

    @property
    def adapts(self) -> bool:
        return bool(self.novelty.any())

    def confidence_at(self, novel_share: float | None) -> Floats:
        """Ranks × predictors."""
        own = self.novel_share[0]
        shift = scipy.special.logit(own if novel_share is None else novel_share)
        place = np.interp(shift - scipy.special.logit(own), SHIFTS, np.arange(len(SHIFTS)))
        blend = np.maximum(1 - np.abs(place - np.arange(len(SHIFTS))), 0)
        return np.tensordot(blend, self.confidence, 1)


@one_blas_thread()
def calibrate(
    scorer: ReadScorer, sample: Sample, error_rate: float = 0
) -> tuple[Calibration, LeaveOneOut | None]:
    fragments = fragments_of(scorer, sample)
    if not (count := len(fragments.taxa)):
        untuned = np.tile(CONFIDENCE_PRIOR, (scorer.tree.firsts.shape[1], 1))
        return Calibration.fixed(SHARPNESS_PRIOR, untuned, np.zeros(1)), None
    # Several fragments of one sequence are not several sequences' worth of evidence.
    worth = min(2 * len(sample.hashes) / count, 1.0)
    # The sharpness is only four numbers, so every fourth fragment will do.
    some = fragments.take(slice(None, None, 4))
    sharpness = _fit_sharpness(scorer, some, error_rate, min(4 * worth, 1))
    return _fit_confidence(scorer, fragments, error_rate, sharpness, worth)


def _runs(scorer: ReadScorer, fragments: Fragments) -> list[Fragments]:
    sizes = len(scorer.sequences) + 2 * (fragments.stops - fragments.starts)
    return list(map(fragments.take, pieces(sizes, _SCORES_AT_ONCE)))


def _fit_sharpness(scorer: ReadScorer, some: Fragments, error_rate: float, weight: float) -> Floats:
    """The blend that makes the right taxon likeliest, where it is among the leaders."""

    def leaders(fragments: Fragments) -> tuple[Floats, Floats]:
        matches = fragments.matches(scorer, error_rate)
        left = fragments.left(scorer)
        count = min(_CANDIDATES, matches.totals.shape[1])
        top = np.argpartition(matches.totals, -count, axis=1)[:, -count:]
        totals = np.take_along_axis(matches.totals, top, axis=1)
        right = (top == fragments.taxa[:, None]) & (left > 0)[:, None]
        sizes = np.where(right, np.log(left + 0.5)[:, None], scorer.log_sizes[top])
        gaps = (totals - totals.max(axis=1, keepdims=True))[:, :, None] * matches.scales()[:, None]
        exact = (top[:, :, None] == np.where(matches.exact, matches.leaders, -1)[:, None]).any(
            axis=2
        )
        return np.dstack([gaps, sizes, exact]), weight * right

    views, targets = map(
        np.concatenate, zip(*in_threads(leaders, _runs(scorer, some)), strict=True)
    )
    nothing = np.zeros(len(views))
    everywhere = np.ones(len(SHARPNESS_PRIOR), np.bool_)
    problem = BlendProblem(
        views, targets, nothing, nothing[:, None], SHARPNESS_PRIOR, everywhere, 10
    )
    return problem.solve().weights


def _fit_confidence(
    scorer: ReadScorer, every: Fragments, error_rate: float, sharpness: Floats, worth: float
) -> tuple[Calibration, LeaveOneOut | None]:
    """A logistic regression for each rank, with the one over all the ranks as its prior."""

    def outcomes(fragments: Fragments) -> tuple[Any, ...]:
        matches = fragments.matches(scorer, error_rate)
        left = fragments.left(scorer)
        taxa = fragments.taxa
        scores = scorer.scores(matches, sharpness)
        rows = np.arange(len(taxa))
        scores[rows, taxa] += sharpness[2] * (np.log(left + 0.5) - scorer.log_sizes[taxa])
        withheld = fragments.copies[:, None] * scorer.tree.agree(scores.argmax(axis=1), taxa)
        doubts = discount_leaders(scorer, matches, scores, sharpness, withheld)
        best = scores.argmax(axis=1)
        leading = np.take_along_axis(scores, matches.leaders, axis=1)
        own = np.minimum(scores[rows, taxa] - scipy.special.logsumexp(leading, axis=1), 0)
        withheld = fragments.copies[:, None] * scorer.tree.agree(best, taxa)
        return best, scorer.predictors(matches, scores, best, doubts, withheld), matches.fit, own

    found = zip(*in_threads(outcomes, _runs(scorer, every)), strict=True)
    best, predictors, fits, logs = map(np.concatenate, found)
    right = scorer.tree.agree(best, every.taxa) & (every.trials != FragmentKind.FOREIGN)[:, None]
    weights, ordinary, novel, share = every.mix(scorer)
    weights *= worth
    if scorer.names_species:  # or the fit would learn again what the weights take away
        predictors[:, :, BY_SIZE] = 0

    def regressed(predictors: Floats, right: Floats, trials: Floats, prior: Floats) -> Floats:
        ones = np.ones(len(prior))
        return regress(predictors, 0 * trials, right * trials, trials, prior, ones, -np.inf * ones)

    stacked = predictors.reshape(1, right.size, -1)
    by_rank = np.ascontiguousarray(predictors.swapaxes(0, 1))

    def fitted(shift: float) -> Floats:
        tilts = np.exp(shift * novel)
        tilts[ordinary] /= 1 - share + share * np.exp(shift)  # foreign DNA keeps its weight
        trials = (weights * tilts)[:, None] * scorer.tree.reaches(best)
        (pooled,) = regressed(
            stacked, right.reshape(1, -1), trials.reshape(1, -1), CONFIDENCE_PRIOR
        )
        return regressed(by_rank, right.T, trials.T, pooled)

    confidence = np.array(list(in_threads(fitted, SHIFTS)))
    last = scorer.at_last_rank(predictors, best)
    (novelty,) = regressed(
        last[None], novel[None].astype(float), (weights * ordinary)[None], 0 * CONFIDENCE_PRIOR
    )
    plain = every.trials == FragmentKind.LEFT_OUT
    quality = None
    if len(logs := logs[plain & (every.left(scorer) > 0)]):
        accuracy = float((best == every.taxa)[plain].mean())
        quality = LeaveOneOut(int(plain.sum()), accuracy, float(-logs.mean()))
    poor = np.quantile(fits, [POOR], weights=weights, method="inverted_cdf")
    return Calibration(sharpness, confidence, poor, novelty, np.array([share])), quality
