"""From a read's words to a probability for each taxon, and a confidence at each rank.

There are two steps, each tuned on fragments of the reference (see `calibration`). The first sets
how sharply differences in score turn into probabilities *among the taxa of the reference*. The
second asks, rank by rank, whether the leading clade is right, which depends also on how well the
read matches: a poor match is probably something that the reference lacks.
"""

from dataclasses import dataclass
from itertools import combinations_with_replacement
from typing import Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.dna.chimeras import Halves
from pseudocount.classify.dna.index import Index, word_weights
from pseudocount.classify.dna.matches import Matches, Reads, Withheld, matches_of, whole_matches
from pseudocount.classify.dna.profiles import Profiles
from pseudocount.classify.dna.ranks import Ranks
from pseudocount.classify.dna.tree import Tree
from pseudocount.classify.statistics.class_stats import ClassStats
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import cached_property
from pseudocount.counting.kmers import Bases, reverse_complement
from pseudocount.counting.spans import Ints
from pseudocount.numerics.arrays import expit

SHARPNESS_PRIOR = np.array([0.5, 0.0, 0.5, 1.0])
"""Weights for the two `Matches.scales`, the log of a taxon's sequences, and an exact match."""
_ODDS_UNIT = 4.0
"""Divides a clade's log odds, so that this predictor varies by about 1, as the others do."""
_TWIN_LOG_ODDS = 3.0
"""What a read gains, before tuning, by equalling one taxon's sequence from end to end."""
CONFIDENCE_PRIOR = np.array([_ODDS_UNIT, *[0] * 29, _TWIN_LOG_ODDS])
"""Weights for `ReadScorer.predictors`. Untuned, the confidence is the clade's probability."""
BY_SIZE = np.flatnonzero(
    [5 in each for count in (1, 2) for each in combinations_with_replacement(range(6), count)]
)
"""The predictors that hold the last of the six measures, the clade's size."""

_FEWEST_WORDS = 24
"""A read with fewer is unassigned. A reference of very short sequences lowers this."""
_WHOLE = 0.8
"""A read with this share of the words of a taxon's usual sequence spans it."""


@dataclass(frozen=True)
class ReadScorer:
    k: int
    profiles: Profiles
    sequences: Ints
    tree: Tree
    index: Index
    rank_names: tuple[str, ...] | None

    @classmethod
    def of(cls, k: int, stats: ClassStats, rank_names: tuple[str, ...] | None = None) -> Self:
        profiles, sequences = stats.parts["profiles"], stats.rows
        index = Index.of(profiles, sequences, k)
        return cls(k, profiles, sequences, Tree.of(stats.classes), index, rank_names)

    @cached_property
    def ranks(self) -> Ranks:
        return Ranks.of(self.tree.lineages, self.rank_names)

    @property
    def names_species(self) -> bool:
        return "species" in map(str.lower, self.ranks.names)

    @cached_property
    def log_sizes(self) -> Floats:
        return np.asarray(np.log(self.sequences + 0.5))

    @cached_property
    def members(self) -> Ints:
        """Taxa × ranks: the sequences in each of its clades."""
        return self.tree.sizes(self.sequences)

    @cached_property
    def fewest_words(self) -> int:
        """A read with fewer is too short to call."""
        return int(np.clip(np.median(self.profiles.sizes()) // 2, 1, _FEWEST_WORDS))

    def reads(self, bases: Bases, errors: Floats | float) -> Reads:
        offsets, words = bases.words(self.k)
        return Reads(offsets, words, (1 - errors + np.zeros(len(offsets) - 1)) ** self.k)

    def matches(self, bases: Bases, errors: Floats, whole: bool = False) -> tuple[Matches, Halves]:
        """On whichever strand scores higher."""
        offsets, words, _ = reads = self.reads(bases, errors)
        mirrored = reverse_complement(words, self.k)
        totals = self.index.totals(offsets, words)
        others = self.index.totals(offsets, mirrored)
        lead = others.max(axis=1) - totals.max(axis=1)
        for read in np.flatnonzero(lead == 0):  # a tie must go the same way for both strands
            own = slice(*offsets[read : read + 2])
            lead[read] = sorted(mirrored[own].tolist()) < sorted(words[own].tolist())
        if (lead > 0).any():
            totals[lead > 0] = others[lead > 0]
            reads = self.reads(bases.reverse_complemented(lead > 0), errors)
        found = whole_matches(reads, totals) if whole else matches_of(self.index, reads, totals)
        return found, Halves.of(self.index, *found.reads[:2], found.totals)

    def withheld(
        self, reads: Reads, taxa: Ints, copies: Ints, learned: NDArray[np.bool_] | int = 1
    ) -> Withheld:
        """Without so many copies of each read's sequence, which had the `learned` words."""
        spans = zip(taxa.tolist(), reads.offsets.tolist(), reads.offsets[1:].tolist(), strict=False)
        counts = [self.profiles.by_taxon[t].counts_of(reads.words[a:b]) for t, a, b in spans]
        sizes = np.diff(reads.offsets)
        left = np.concatenate(counts) - np.repeat(copies, sizes) * learned
        weights = word_weights(left, np.repeat(self.sequences[taxa] - copies, sizes))
        hidden = np.zeros((len(taxa), len(self.sequences)), np.bool_)
        return Withheld(taxa, weights, hidden, word_weights(1, self.sequences[taxa] - copies))

    def sharpness(self, matches: Matches, weights: Floats) -> Floats:
        """Nats for each step of a read's totals."""
        return np.asarray((matches.scales() * weights[..., :2]).sum(axis=1) + 1e-9)

    def scores(self, matches: Matches, weights: Floats, log_shares: Floats | None = None) -> Floats:
        """`weights` may have a row for each read. `log_shares` replace the reference's own."""
        scores: Floats = matches.totals * self.sharpness(matches, weights)[:, None]
        scores += weights[..., 2:3] * self.log_sizes if log_shares is None else log_shares
        rows = np.arange(len(scores))[:, None]
        scores[rows, matches.leaders] += weights[..., 3:] * matches.exact
        return scores

    def predictors(
        self, matches: Matches, scores: Floats, best: Ints, doubts: Floats, withheld: Ints | int = 0
    ) -> Floats:
        """Reads × ranks × predictors of whether the clade of the `best` taxon is right.

        `doubts` are the probabilities that the leading taxon's match is a mislabelled sequence.
        """
        clades = self.tree.clade_shares(scores, best)
        reached = self.tree.reaches(best)
        shares = np.clip(clades, 1e-4, 1 - 1e-4)
        # Each is centred and scaled to vary by about 1, which is what the prior expects.
        measures = np.broadcast_arrays(
            np.log(shares / (1 - shares)) / _ODDS_UNIT,
            6 * (matches.fit[:, None] - 0.8),
            np.log(1.02 - matches.fit)[:, None] + 2,
            2 * np.log(1.02 - matches.crowd_fit)[:, None] + 2,
            np.log(np.clip(matches.words, 1, 2000) / 250)[:, None],
            np.log1p(self.members[best] - withheld) / 2 - 1,
        )
        products = [a * b / 4 for a, b in combinations_with_replacement(measures, 2)]
        last = reached & ~np.pad(reached[:, 1:], ((0, 0), (0, 1)))
        sole = reached & (matches.sole == best)[:, None]
        twin = reached * ((self._identical(matches) == best) * (doubts == 0))[:, None]
        return np.stack([*measures, *products, last, np.ones_like(clades), sole, twin], axis=2)

    def _identical(self, matches: Matches) -> Ints:
        """The one taxon whose sequences a read equals from end to end, or −1."""
        taxa = matches.sole
        reads = np.flatnonzero(matches.sole >= 0)
        usual = np.full(len(taxa), np.inf)
        usual[reads] = self._usual_words[taxa[reads]]
        return np.where(np.diff(matches.reads.offsets) >= _WHOLE * usual, taxa, -1)

    @cached_property
    def _usual_words(self) -> Floats:
        words = np.array([each.counts.sum() for each in self.profiles.by_taxon])
        return np.asarray(words / np.maximum(self.sequences, 1))

    def at_last_rank(self, predictors: Floats, best: Ints) -> Floats:
        """Reads × predictors."""
        return np.asarray(predictors[np.arange(len(best)), self.tree.reaches(best).sum(axis=1) - 1])

    def long_enough(self, matches: Matches) -> NDArray[np.bool_]:
        return np.diff(matches.reads.offsets) >= self.fewest_words

    def confidences(
        self, matches: Matches, predictors: Floats, best: Ints, weights: Floats
    ) -> Floats:
        """Reads × ranks of confidence in the `best` taxon: −1 where there is no call to make."""
        ranks = np.minimum(np.arange(predictors.shape[1]), weights.shape[-2] - 1)
        confidence = expit((predictors * weights[..., ranks, :]).sum(axis=2))
        callable_ = self.tree.reaches(best) & self.long_enough(matches)[:, None]
        return np.where(callable_, np.minimum.accumulate(confidence, axis=1), -1.0)
