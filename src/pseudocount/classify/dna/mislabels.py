"""Allowing that a reference sequence may be filed under the wrong taxon.

A label is wrong with probability ε, and is then drawn like any other of the reference. If the rest
of the reference gives a sequence's clade probability q, and that clade has a share π of it::

    odds that the label is wrong = ε π / ((1 − ε) q)

The clade is the deepest that has two other members, since just one may itself be mislabelled. So a
sequence of a very small genus is judged by its family.
"""

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.dna.matches import Matches, matches_of
from pseudocount.classify.dna.scorer import ReadScorer
from pseudocount.classify.statistics.sample import Sample
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.compiler import kernel
from pseudocount.counting.kmers import Bases
from pseudocount.counting.spans import Ints, buffers
from pseudocount.counting.threads import in_threads, pieces
from pseudocount.numerics.arrays import expit

MISLABELLED = 0.02
"""ε, the prior probability that a label is wrong. It is assumed, and not fitted."""
_SCORES_AT_ONCE = 2**18
"""Bases, and scores of taxa, in one thread's piece."""


def _log_odds_wrong(
    scorer: ReadScorer, scores: Floats, taxa: Ints, withheld: Ints | int = 0
) -> Floats:
    """`scores` are those of one sequence of each of the `taxa`, without that sequence."""
    tree = scorer.tree
    others = scorer.members[taxa] - withheld - 1
    ranks = (others >= 2).sum(axis=1) - 1
    inside, outside = np.full((2, len(taxa)), -np.inf)
    _best_scores(
        scores, tree.places, tree.firsts[taxa, ranks], tree.lasts[taxa, ranks], inside, outside
    )
    shares = (scorer.members[taxa, ranks] + 1) / (scorer.sequences.sum() + 1)
    log_odds = np.log(MISLABELLED / (1 - MISLABELLED) * shares) + np.logaddexp(0, outside - inside)
    return np.where(ranks >= 0, log_odds, -np.inf)


def discount_leaders(
    scorer: ReadScorer, matches: Matches, scores: Floats, weights: Floats, withheld: Ints | int = 0
) -> Floats:
    """Lower the score of each leading taxon that may owe its lead to one mislabelled sequence.

    The read stands in for that sequence, which is taken to be the source of the read's words that
    only one of the taxon's sequences has. Returns the probability that it is mislabelled.
    """
    rows, best = np.arange(len(scores)), scores.argmax(axis=1)
    owed = matches.lone * scorer.sharpness(matches, weights)[:, None]
    owed += weights[..., 3:] * (matches.exact & (matches.lone > 0))
    whole = scores[rows, best]
    without = whole - (owed * (matches.leaders == best[:, None])).sum(axis=1)
    scores[rows, best] = without
    log_odds = _log_odds_wrong(scorer, scores, best, withheld)
    scores[rows, best] = whole
    # Where the neighbours add nothing to the prior doubt, the calibration has allowed for it.
    doubts = np.where(expit(log_odds) > MISLABELLED, expit(log_odds), 0)
    if len(some := np.flatnonzero(doubts)):
        scores[some, best[some]] = -np.inf
        rival = scores[some].max(axis=1)
        # Against its best rival, the leader wins with a mixture of its two probabilities.
        leads = np.array([whole[some], without[some]]) - rival
        log_mixture = -np.logaddexp(0, [log_odds[some], -log_odds[some]])
        wins, loses = (
            np.logaddexp(*(log_mixture - np.logaddexp(0, each))) for each in (-leads, leads)
        )
        scores[some, best[some]] = rival + wins - loses
    return doubts


def likely_mislabelled(scorer: ReadScorer, sharpness: Floats, learned: Sample) -> NDArray[np.bool_]:
    """Which of these sequences are more likely mislabelled than not."""
    codes, offsets = buffers(learned.contents)

    def judge(piece: slice) -> NDArray[np.bool_]:
        bounds = zip(offsets[:-1][piece], offsets[1:][piece], strict=True)
        reads = scorer.reads(Bases.joining([codes[start:stop] for start, stop in bounds]), 0)
        taxa = learned.classes[piece]
        own = scorer.withheld(reads, taxa, np.ones_like(taxa))
        matches = matches_of(scorer.index, reads, scorer.index.totals(*reads[:2]), own)
        return _log_odds_wrong(scorer, scorer.scores(matches, sharpness), taxa) > 0

    work = pieces(np.diff(offsets) + len(scorer.sequences), _SCORES_AT_ONCE)
    return np.concatenate([np.zeros(0, np.bool_), *in_threads(judge, work)])


@kernel
def _best_scores(
    scores: Floats, places: Ints, firsts: Ints, lasts: Ints, inside: Floats, outside: Floats
) -> None:
    """The highest of each read's scores in its clade, and outside it."""
    for read in range(len(scores)):
        within, beyond = inside[read], outside[read]
        for taxon in range(len(places)):
            score = scores[read, taxon]
            if firsts[read] <= places[taxon] < lasts[read]:
                within = max(within, score)
            elif score > beyond:
                beyond = score
        inside[read], outside[read] = within, beyond
