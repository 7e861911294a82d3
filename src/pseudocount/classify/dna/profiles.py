"""For each taxon, how many of its sequences hold each word.

Taxa are kept apart, in the narrowest types that fit. Adding a batch then copies only the taxa in
it, which is what lets a reference of hundreds of millions of cells train in a few gigabytes.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.statistics.class_stats import never_learned
from pseudocount.counting.kmers import count_words, counts_of, merge_counts
from pseudocount.counting.spans import Ids, Ints
from pseudocount.counting.threads import pieces
from pseudocount.io.container import Arrays, Saved, require

_BLOCK_CELLS = 2**19
"""About how many pairs of a taxon and a word are unpacked at a time."""


class Profile(NamedTuple):
    """Words in rising order, and their counts."""

    words: NDArray[Any]
    counts: NDArray[Any]

    @classmethod
    def of(cls, words: Ints | Ids, counts: Ints | Ids) -> Self:
        return cls(_in_smallest_type(words), _in_smallest_type(counts))

    def plus(self, other: "Profile", sign: int = 1) -> "Profile":
        if not len(other.words):
            return self
        if not len(self.words) and sign > 0:
            return other
        theirs = np.array(other, np.int64)
        theirs[1] *= sign
        words, counts = merge_counts(np.array(self, np.int64), theirs)
        if sign < 0 and counts.min(initial=0) < 0:
            raise never_learned("they hold words more often than their taxon did")
        return Profile.of(words, counts)

    def counts_of(self, words: Ids) -> Ints:
        """How many of its sequences hold each of these."""
        return counts_of(self.words.astype(np.int32), self.counts.astype(np.int64), words)


def _in_smallest_type(values: Ints | Ids) -> NDArray[Any]:
    return values.astype(np.min_scalar_type(values.max(initial=0)))


EMPTY = Profile(np.zeros(0, np.uint8), np.zeros(0, np.uint8))


def profiles_of(starts: Ints, words: Ids, taxa: Ints) -> dict[int, Profile]:
    """The profile of each taxon among some sequences, from their distinct words."""
    by_taxon: dict[int, list[Ids]] = {}
    for taxon, (start, stop) in zip(taxa.tolist(), pairwise(starts.tolist()), strict=True):
        by_taxon.setdefault(taxon, []).append(words[start:stop])
    return {
        taxon: Profile.of(*count_words(np.concatenate(parts))) for taxon, parts in by_taxon.items()
    }


@dataclass(frozen=True)
class Profiles:
    by_taxon: list[Profile]

    def moved(self, places: Ints, classes: int) -> Self:
        moved = [EMPTY] * classes
        for profile, place in zip(self.by_taxon, places.tolist(), strict=True):
            if place >= 0:
                moved[place] = profile
            elif len(profile.words):
                raise never_learned("a taxon would be left with words but no sequences")
        return type(self)(moved)

    def combined(self, other: Self, sign: int) -> Self:
        pairs = zip(self.by_taxon, other.by_taxon, strict=True)
        return type(self)([ours.plus(theirs, sign) for ours, theirs in pairs])

    def sizes(self) -> Ints:
        return np.array([len(profile.words) for profile in self.by_taxon], np.int64)

    def sequences_by_word(self, k: int) -> Ints:
        """How many sequences, of all the taxa, hold each of the 4ᵏ words."""
        sequences = np.zeros(4**k, np.int64)
        for _, words, counts in self.blocks():
            np.add.at(sequences, words, counts)
        return sequences

    def blocks(self) -> Iterator[tuple[Ints, Ints, Ints]]:
        """The taxon, word and count of every cell, a few whole taxa at a time."""
        sizes = self.sizes()
        for piece in pieces(sizes, _BLOCK_CELLS):
            words, counts = zip(EMPTY, *self.by_taxon[piece], strict=True)
            taxa = np.repeat(np.arange(len(sizes))[piece], sizes[piece])
            yield (
                taxa,
                np.concatenate(words, dtype=np.int64),
                np.concatenate(counts, dtype=np.int64),
            )

    def arrays(self, name: str) -> Arrays:
        words, counts = zip(EMPTY, *self.by_taxon, strict=True)
        return {
            f"{name}.offsets": np.cumsum([0, *self.sizes()], dtype=np.int64),
            f"{name}.words": np.concatenate(words),
            f"{name}.counts": np.concatenate(counts),
        }

    @classmethod
    def from_saved(cls, saved: Saved, name: str, classes: int) -> Self:
        words, counts = saved.arrays[f"{name}.words"], saved.arrays[f"{name}.counts"]
        narrow = all(each.dtype in (np.uint8, np.uint16, np.uint32) for each in (words, counts))
        require(
            narrow and words.shape == counts.shape == (len(words),), f"{name} has the wrong type"
        )
        bounds = pairwise(saved.offsets(f"{name}.offsets", len(words), classes).tolist())
        by_taxon = [Profile(words[start:stop], counts[start:stop]) for start, stop in bounds]
        rising = all(np.all(each.words[1:] > each.words[:-1]) for each in by_taxon)
        require(rising and counts.all(), f"{name} holds impossible counts")
        return cls(by_taxon)
