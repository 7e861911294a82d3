"""Tuning the scorer on fragments of sampled reference sequences, scored leave-one-out.

Fragments run from a few dozen bases to the whole sequence. Leaving out the only sequence of a taxon
gives a read whose taxon the reference lacks, at about the rate that the reference itself suggests.
That rate is held between two bounds, by adding fragments whose whole taxon is hidden, or lightly
mutated ones for which nothing is. A few fragments are read backwards, to stand for foreign DNA.
"""

from dataclasses import dataclass, replace
from enum import Enum, auto
from typing import Any

import numpy as np
from scipy.special import log_softmax

from pseudocount.classify.blend import BlendProblem
from pseudocount.classify.dna.index import word_weights
from pseudocount.classify.dna.scorer import CONFIDENCE_PRIOR, SHARPNESS_PRIOR, Matches, ReadScorer
from pseudocount.classify.labels import Label
from pseudocount.classify.sample import Sample
from pseudocount.classify.tuning import LeaveOneOut, Tuning
from pseudocount.classify.weights import Floats
from pseudocount.counting.kmers import AMBIGUOUS, Bases
from pseudocount.counting.spans import Bytes, Ints
from pseudocount.counting.threads import in_threads, pieces

_FRAGMENTS = 4_000
_SHORTEST = 32
_NOVEL_SHARE = (0.1, 0.25)
_FOREIGN_SHARE = 0.03
_MUTATION_RATE = 0.01
_CANDIDATES = 48
_SCORES_AT_ONCE = 2**18


class Trial(Enum):
    LEFT_OUT = auto()
    TAXON_HIDDEN = auto()
    MUTATED = auto()
    FOREIGN = auto()


@dataclass(frozen=True)
class Fragment:
    bases: Bytes
    taxon: int
    copies: dict[int, int]
    """Of the sequence that it is cut from, by taxon."""
    trial: Trial = Trial.LEFT_OUT


def calibrate(scorer: ReadScorer, classes: tuple[Label, ...], sample: Sample) -> Tuning:
    fragments = _fragments(scorer, sample)
    depth = scorer.tree.firsts.shape[1]
    if not fragments:
        untuned = {
            "sharpness": SHARPNESS_PRIOR,
            "confidence": np.tile(CONFIDENCE_PRIOR, (depth, 1)),
        }
        return Tuning(classes, untuned, {}, (), None)
    # Several fragments of one sequence are not several sequences' worth of evidence.
    weight = min(2 * len(sample.hashes) / len(fragments), 1)

    def runs(some: list[Fragment]) -> list[list[Fragment]]:
        cuts = pieces(np.full(len(some), len(classes) + 500), _SCORES_AT_ONCE)
        return [some[cut] for cut in cuts]

    # The sharpness is only three numbers, so every third fragment will do.
    sharpness = _fit_sharpness(scorer, runs(fragments[::3]), min(3 * weight, 1))
    confidence, quality = _fit_confidence(scorer, runs(fragments), sharpness, weight)
    return Tuning(classes, {"sharpness": sharpness, "confidence": confidence}, {}, (), quality)


def _fragments(scorer: ReadScorer, sample: Sample) -> list[Fragment]:
    copies: dict[int, dict[int, int]] = {}
    for key, taxon, count in zip(
        sample.hashes.tolist(), sample.classes.tolist(), sample.copies.tolist(), strict=True
    ):
        copies.setdefault(key, {})[taxon] = count
    rng = np.random.default_rng(0)
    fragments = []
    for turn in range(min(_FRAGMENTS, 40 * len(sample.hashes))):
        row = turn % len(sample.hashes)
        bases = np.frombuffer(sample.contents[row].as_py(), np.uint8)
        if len(bases) >= scorer.fewest_words + scorer.k:
            shortest = min(_SHORTEST, len(bases))
            size = min(
                round(shortest * (1.2 * len(bases) / shortest) ** rng.random() ** 0.75), len(bases)
            )
            start = rng.integers(len(bases) - size + 1)
            cut = bases[start : start + size]
            fragments.append(
                Fragment(cut, int(sample.classes[row]), copies[int(sample.hashes[row])])
            )
    alone = sum(scorer.sequences[each.taxon] <= each.copies[each.taxon] for each in fragments)
    least, most = _NOVEL_SHARE
    extra = {
        Trial.TAXON_HIDDEN: (least * len(fragments) - alone) / (1 - least),
        Trial.MUTATED: min(alone / most - len(fragments), 3 * len(fragments)),
        Trial.FOREIGN: _FOREIGN_SHARE * len(fragments),
    }
    return fragments + [
        _altered(fragments[turn % len(fragments)], trial, rng)
        for trial, count in extra.items()
        for turn in range(round(count))
    ]


def _altered(fragment: Fragment, trial: Trial, rng: np.random.Generator) -> Fragment:
    bases = fragment.bases[::-1] if trial is Trial.FOREIGN else fragment.bases
    if trial is Trial.MUTATED:
        changed = rng.random(len(bases)) < 2 * _MUTATION_RATE * rng.random()
        bases = np.where(changed, (bases + 1) % AMBIGUOUS, bases).astype(np.uint8)
    return replace(fragment, bases=bases, trial=trial)


def _matches(scorer: ReadScorer, fragments: list[Fragment]) -> tuple[Matches, Ints, Ints]:
    """Their matches; their taxa; and how many sequences of those the trial leaves."""
    offsets, words = Bases.joining([each.bases for each in fragments]).words(scorer.k)
    totals = scorer.index.totals(offsets, words)
    taxa = np.array([each.taxon for each in fragments])
    left = scorer.sequences[taxa]
    for row, fragment in enumerate(fragments):
        if fragment.trial in (Trial.LEFT_OUT, Trial.TAXON_HIDDEN):
            own = np.sort(words[offsets[row] : offsets[row + 1]])
            for taxon, copies in fragment.copies.items():
                counts = scorer.profiles.by_taxon[taxon].counts_of(own)
                totals[row, taxon] = word_weights(
                    counts - copies, scorer.sequences[taxon] - copies
                ).sum()
            left[row] -= fragment.copies[fragment.taxon]
        if fragment.trial is Trial.TAXON_HIDDEN:
            totals[row, fragment.taxon] = 0
        if fragment.trial in (Trial.TAXON_HIDDEN, Trial.FOREIGN):
            left[row] = 0
    return Matches(totals, np.diff(offsets)), taxa, left


def _fit_sharpness(scorer: ReadScorer, runs: list[list[Fragment]], weight: float) -> Floats:
    """The blend that makes the right taxon likeliest, where it is among the leaders."""

    def leaders(fragments: list[Fragment]) -> tuple[Floats, Floats]:
        matches, taxa, left = _matches(scorer, fragments)
        count = min(_CANDIDATES, matches.totals.shape[1])
        top = np.argpartition(matches.totals, -count, axis=1)[:, -count:]
        totals = np.take_along_axis(matches.totals, top, axis=1)
        right = (top == taxa[:, None]) & (left > 0)[:, None]
        sizes = np.where(right, np.log(np.maximum(left, 0) + 0.5)[:, None], scorer.log_sizes[top])
        gaps = totals - totals.max(axis=1, keepdims=True)
        return np.dstack([gaps[:, :, None] * matches.scales()[:, None, :], sizes]), weight * right

    views, targets = map(np.concatenate, zip(*in_threads(leaders, runs), strict=True))
    nothing = np.zeros(len(views))
    everywhere = np.ones(len(SHARPNESS_PRIOR), np.bool_)
    problem = BlendProblem(
        views, targets, nothing, nothing[:, None], SHARPNESS_PRIOR, everywhere, 10
    )
    return problem.solve().weights


def _fit_confidence(
    scorer: ReadScorer, runs: list[list[Fragment]], sharpness: Floats, weight: float
) -> tuple[Floats, LeaveOneOut | None]:
    """A logistic regression for each rank, with the one over all the ranks as its prior."""

    def outcomes(fragments: list[Fragment]) -> tuple[Any, ...]:
        matches, taxa, left = _matches(scorer, fragments)
        scores, rows = scorer.scores(matches, sharpness), np.arange(len(taxa))
        scores[rows, taxa] += sharpness[-1] * (
            np.log(np.maximum(left, 0) + 0.5) - scorer.log_sizes[taxa]
        )
        best, signs = scorer.signs(matches, scores)
        trials = np.array([each.trial for each in fragments])
        right = scorer.tree.agree(best, taxa) & (trials != Trial.FOREIGN)[:, None]
        plain = trials == Trial.LEFT_OUT
        own = log_softmax(scores, axis=-1)[rows, taxa]
        return (
            signs,
            right,
            scorer.tree.reaches(best),
            (best == taxa)[plain],
            own[plain & (left > 0)],
        )

    signs, right, reached, whole, logs = map(
        np.concatenate, zip(*in_threads(outcomes, runs), strict=True)
    )

    def regress(signs: Floats, right: Floats, prior: Floats) -> Floats:
        views = np.stack([np.zeros_like(signs), signs], axis=1)
        targets = weight * np.column_stack([~right.astype(bool), right])
        free = np.zeros(len(prior), np.bool_)
        return (
            BlendProblem(views, targets, np.zeros(len(views)), np.zeros(2), prior, free)
            .solve()
            .weights
        )

    pooled = regress(signs[reached], right[reached], CONFIDENCE_PRIOR)
    by_rank = [
        regress(signs[rows, rank], right[rows, rank], pooled) for rank, rows in enumerate(reached.T)
    ]
    quality = (
        LeaveOneOut(len(whole), float(whole.mean()), float(-logs.mean())) if len(logs) else None
    )
    return np.array(by_rank), quality
