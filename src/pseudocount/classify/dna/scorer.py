"""From a read's words to a probability for each taxon, and a confidence at each rank.

There are two steps, each tuned on fragments of the reference (see `calibration`). The first sets
how sharply differences in score turn into probabilities *among the taxa of the reference*. The
second asks, rank by rank, whether the leading clade is right, which depends also on how well the
read matches: a poor match is probably something that the reference lacks.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement

import numpy as np
from scipy.special import expit, logit, softmax

from pseudocount.classify.dna.index import FULL_WEIGHT, STEPS_PER_NAT, Index
from pseudocount.classify.dna.profiles import Profiles
from pseudocount.classify.dna.tree import Tree
from pseudocount.classify.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.kmers import Bases, reverse_complement
from pseudocount.counting.spans import Ids, Ints

SHARPNESS_PRIOR = np.array([0.5, 0.0, 0.5])
"""Weights for the two `Matches.scales`, and for the log of a taxon's sequences."""
_ODDS_UNIT = 4.0
CONFIDENCE_PRIOR = np.pad([_ODDS_UNIT], (0, 28))
"""Weights for `ReadScorer.signs`. Untuned, the confidence is the clade's probability."""

_FEWEST_WORDS = 24


@dataclass(frozen=True)
class Matches:
    totals: Ids
    """Reads × taxa: summed weights."""
    words: Ints

    @cached_property
    def fit(self) -> Floats:
        """The best total, as a share of the most that the read could score."""
        return self._share(self.totals.max(axis=1))

    @cached_property
    def crowd_fit(self) -> Floats:
        """The same for the tenth best, which tells how conserved this part of the gene is."""
        place = -min(10, self.totals.shape[1])
        return self._share(np.partition(self.totals, place, axis=1)[:, place])

    def _share(self, totals: Ids) -> Floats:
        return np.asarray(totals / (FULL_WEIGHT * np.maximum(self.words, 1)))

    def scales(self) -> Floats:
        """Reads × 2: ways to turn totals into nats. Overlapping words are far from independent."""
        words = np.maximum(self.words, 1)
        noise = np.sqrt(np.column_stack([words, words * (1 - self.fit) + 8]))
        return np.asarray(1 / (STEPS_PER_NAT * noise))


@dataclass(frozen=True)
class ReadScorer:
    k: int
    profiles: Profiles
    sequences: Ints
    tree: Tree
    index: Index

    @cached_property
    def log_sizes(self) -> Floats:
        return np.asarray(np.log(self.sequences + 0.5))

    @cached_property
    def fewest_words(self) -> int:
        """A read with fewer is too short to call."""
        return int(np.clip(np.median(self.profiles.sizes()) // 2, 1, _FEWEST_WORDS))

    def matches(self, reads: Bases) -> tuple[Matches, Ids]:
        """On whichever strand scores higher; and the words of that strand."""
        offsets, words = reads.words(self.k)
        mirrored = reverse_complement(words, self.k)
        totals, others = self.index.totals(offsets, words), self.index.totals(offsets, mirrored)
        lead = others.max(axis=1) - totals.max(axis=1)
        for read in np.flatnonzero(lead == 0):  # a tie must go the same way for both strands
            own = slice(*offsets[read : read + 2])
            lead[read] = sorted(mirrored[own].tolist()) < sorted(words[own].tolist())
        totals[lead > 0] = others[lead > 0]
        sizes = np.diff(offsets)
        return Matches(totals, sizes), np.where(np.repeat(lead > 0, sizes), mirrored, words)

    def sharpness(self, matches: Matches, weights: Floats) -> Floats:
        """Nats for each step of a read's totals."""
        return np.asarray((matches.scales() * weights[:-1]).sum(axis=1) + 1e-9)

    def scores(self, matches: Matches, weights: Floats) -> Floats:
        scores: Floats = matches.totals * self.sharpness(matches, weights)[:, None]
        scores += weights[-1] * self.log_sizes
        return scores

    def signs(self, matches: Matches, scores: Floats) -> tuple[Ints, Floats]:
        """The leading taxon, and reads × ranks × signs of whether its clade is right."""
        best = scores.argmax(axis=1)
        clades = self.tree.clade_sums(softmax(scores, axis=-1), best)
        reached = self.tree.reaches(best)
        members = self.tree.clade_sums(self.sequences[None].astype(np.float64), best)
        # Each is centred and scaled to vary by about 1, which is what the prior expects.
        measures = np.broadcast_arrays(
            logit(np.clip(clades, 1e-4, 1 - 1e-4)) / _ODDS_UNIT,
            6 * (matches.fit[:, None] - 0.8),
            np.log(1.02 - matches.fit)[:, None] + 2,
            2 * np.log(1.02 - matches.crowd_fit)[:, None] + 2,
            np.log(np.clip(matches.words, 1, 2000) / 250)[:, None],
            np.log1p(members) / 2 - 1,
        )
        products = [a * b / 4 for a, b in combinations_with_replacement(measures, 2)]
        last = reached & ~np.pad(reached[:, 1:], ((0, 0), (0, 1)))
        return best, np.stack([*measures, *products, last, np.ones_like(clades)], axis=2)

    def confidences(self, matches: Matches, scores: Floats, weights: Floats) -> tuple[Ints, Floats]:
        """The leading taxon, and reads × ranks of confidence: −1 where there is no call to make."""
        best, signs = self.signs(matches, scores)
        by_rank = weights[np.minimum(np.arange(signs.shape[1]), len(weights) - 1)]
        confidence = np.minimum.accumulate(expit((signs * by_rank).sum(axis=2)), axis=1)
        callable_ = self.tree.reaches(best) & (matches.words >= self.fewest_words)[:, None]
        return best, np.where(callable_, confidence, -1.0)
