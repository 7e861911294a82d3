"""Reads of known origin, cut from the sampled reference sequences, to calibrate on.

They run from a few dozen bases to the whole sequence. A read of a known taxon is scored without its
own sequence, or is lightly mutated where too few taxa have a second one. A read of a new taxon is
scored without that taxon. A few have a higher clade hidden, and a few are scrambled, but for some
short stretches, to stand for other genes and foreign DNA.
"""

from enum import IntEnum
from typing import NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.dna.matches import Matches, matches_of
from pseudocount.classify.dna.scorer import ReadScorer
from pseudocount.classify.statistics.sample import Sample
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.kmers import AMBIGUOUS, Bases
from pseudocount.counting.spans import Bytes, Ids, Ints, buffers

_FRAGMENTS = 4_000
"""The most fragments that are scored leave-one-out. Those of other kinds are extra."""
_SHORTEST = 32
"""The bases in the shortest fragment, unless its sequence is shorter."""
_HIDDEN_SHARE = 0.3
"""Fragments whose taxon is hidden, as a share of those that are left out."""
_KNOWN_SHARE = 0.75
"""Mutated fragments bring those of known taxa up to this share of the same."""
LEAST_NOVEL = 0.1
"""The least share of a run that is expected to be of new taxa."""
_MOST_NOVEL_GENERA, _MOST_NOVEL_SPECIES = 0.25, 0.5
"""And the most. A reference with one sequence for each taxon would suggest that all are new."""
_FOREIGN_SHARE = 0.03
"""Fragments of unrelated DNA, as a share of the same."""
_NEW_CLADE_SHARE = 0.03
"""Fragments whose whole clade is hidden, as a share of the same."""
_MUTATION_RATE = 0.01
"""For each base of a mutated fragment, on average. A fragment's own is from 0 to twice this."""
_STRETCH = 16
"""Foreign DNA keeps stretches of this many bases of the fragment that it is made from."""
_KINSHIP = 0.4
"""The largest share of its length that those stretches take."""


class FragmentKind(IntEnum):
    LEFT_OUT, TAXON_HIDDEN, CLADE_HIDDEN, MUTATED, FOREIGN = range(5)


class Mix(NamedTuple):
    weights: Floats
    """Of each fragment, with a mean of 1."""
    ordinary: NDArray[np.bool_]
    """Which are of a known or a new taxon."""
    novel: NDArray[np.bool_]
    novel_share: float
    """Their share of the ordinary ones' weight."""


class Fragments(NamedTuple):
    bases: Bytes
    """All the sampled sequences, into which the `starts` and `stops` point."""
    starts: Ints
    stops: Ints
    taxa: Ints
    copies: Ints
    """Of its sequence, to leave out."""
    repeats: Ints
    """How often the reference holds its sequence."""
    trials: Ints
    ranks: Ints
    """That of the clade to hide."""

    def take(self, rows: slice | Ints) -> Self:
        return type(self)(self.bases, *(each[rows] for each in self[1:]))

    def left(self, scorer: ReadScorer) -> Ints:
        """How many sequences of its taxon each trial leaves."""
        known = np.isin(self.trials, (FragmentKind.LEFT_OUT, FragmentKind.MUTATED))
        return np.asarray((scorer.sequences[self.taxa] - self.copies) * known)

    def mix(self, scorer: ReadScorer) -> Mix:
        """Weights that make these fragments, which are drawn by sequence, stand for a run.

        A known genus is as common in a run as in the reference, but each known species counts once.
        A large reference names its species by likeness, so a large one takes in sisters that have
        no name there, and its far members do not show how far a true read of it may be.
        """
        usual = np.ones(len(self.taxa))
        if scorer.names_species:
            usual = self.repeats / scorer.sequences[self.taxa]
        # Foreign DNA and whole new clades are easy to tell, and say nothing of the share.
        ordinary = ~np.isin(self.trials, (FragmentKind.FOREIGN, FragmentKind.CLADE_HIDDEN))
        novel = ordinary & (self.left(scorer) == 0)
        # Good and Turing's estimate: how often leaving a sequence out leaves its taxon out.
        alone = np.average(novel, weights=usual * (self.trials == FragmentKind.LEFT_OUT))
        most = _MOST_NOVEL_SPECIES if scorer.names_species else _MOST_NOVEL_GENERA
        share = float(np.clip(alone, LEAST_NOVEL, most))
        weights = np.where(novel, 1.0, usual)
        for group, part in (novel, share), (ordinary & ~novel, 1 - share):
            weights[group] *= part * ordinary.sum() / weights[group].sum()
        return Mix(np.where(ordinary, weights, 1.0), ordinary, novel, share)

    def matches(self, scorer: ReadScorer, error_rate: float) -> Matches:
        rng = np.random.default_rng(self.starts)
        foreign = self.trials == FragmentKind.FOREIGN
        spans = zip(self.starts.tolist(), self.stops.tolist(), strict=True)
        clean = Bases.joining([self.bases[start:stop] for start, stop in spans])
        sizes = np.diff(clean.offsets)
        codes = clean.codes.copy()
        variation, kinship = rng.random((2, len(sizes)))
        rates = np.repeat(
            2 * _MUTATION_RATE * variation * (self.trials == FragmentKind.MUTATED), sizes
        )
        stretches = np.repeat(rng.random(len(rates) // _STRETCH + 1), _STRETCH)[: len(rates)]
        rates[stretches > np.repeat(np.where(foreign, _KINSHIP * kinship**2, 1), sizes)] = 0.75
        changed = np.flatnonzero(rng.random(len(rates)) < rates + error_rate)
        codes[changed] = (codes[changed] + rng.integers(1, 4, len(changed))) % AMBIGUOUS
        reads = scorer.reads(Bases(codes, clean.offsets), error_rate)
        learned: NDArray[np.bool_] | int = 1
        if error_rate:
            learned = np.isin(_keys(*reads[:2]), _keys(*clean.words(scorer.k)))
        own = scorer.withheld(reads, self.taxa, self.copies, learned)
        own.hidden[np.arange(len(foreign)), self.taxa] = self.trials == FragmentKind.TAXON_HIDDEN
        tree = scorer.tree
        for row in np.flatnonzero(self.trials == FragmentKind.CLADE_HIDDEN):
            at = self.taxa[row], self.ranks[row]
            own.hidden[row, tree.order[tree.firsts[at] : tree.lasts[at]]] = True
        return matches_of(scorer.index, reads, scorer.index.totals(*reads[:2]), own)


def _keys(offsets: Ints, words: Ids) -> Ints:
    return np.asarray(np.repeat(np.arange(len(offsets) - 1), np.diff(offsets)) << 32 | words)


def fragments_of(scorer: ReadScorer, sample: Sample) -> Fragments:
    rng = np.random.default_rng(0)
    bases, offsets = buffers(sample.contents)
    usable = np.flatnonzero(np.diff(offsets) >= scorer.fewest_words + scorer.k)
    rows = np.resize(usable, min(_FRAGMENTS, 40 * len(usable)))
    # Equal sequences are separate strains, unless the whole reference is repeated.
    copies = np.minimum(sample.copies, int(np.median(sample.copies[rows])) if len(rows) else 1)
    alone = np.sum((scorer.sequences[sample.classes] <= copies)[rows])
    counts = {
        FragmentKind.LEFT_OUT: len(rows),
        FragmentKind.TAXON_HIDDEN: _HIDDEN_SHARE * len(rows),
        FragmentKind.CLADE_HIDDEN: _NEW_CLADE_SHARE * len(rows),
        FragmentKind.MUTATED: _KNOWN_SHARE * len(rows) - (len(rows) - alone),
        FragmentKind.FOREIGN: _FOREIGN_SHARE * len(rows),
    }
    trials = np.repeat(list(counts), [max(round(count), 0) for count in counts.values()])
    rows = np.resize(usable, len(trials))
    lengths = np.diff(offsets)[rows]
    taxa = sample.classes[rows]
    shortest = np.minimum(_SHORTEST, lengths)
    spread = shortest * (1.5 * lengths / shortest) ** rng.random(len(rows)) ** 0.75
    sizes = np.minimum(np.rint(spread).astype(np.int64), lengths)
    starts = offsets[rows] + rng.integers(lengths - sizes + 1)
    # Any clade may be new, but for those that hold the whole reference.
    reached = scorer.tree.reaches(taxa)
    first = np.minimum(
        (scorer.members[taxa] == scorer.sequences.sum()).sum(axis=1), reached.sum(axis=1) - 1
    )
    ranks = rng.integers(first, np.maximum(reached.sum(axis=1) - 1, first + 1))
    removed = copies[rows] * ~np.isin(trials, (FragmentKind.MUTATED, FragmentKind.FOREIGN))
    return Fragments(
        bases, starts, starts + sizes, taxa, removed, sample.copies[rows], trials, ranks
    )
