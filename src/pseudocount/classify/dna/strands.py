"""Putting a reference's sequences on one strand, so that a taxon's words are not split in two.

Only the word counts are oriented. The sample keeps each sequence as it was given, so its hash
never changes, and the counts themselves tell on which strand it was learned.
"""

from collections.abc import Iterable, Mapping
from dataclasses import replace
from functools import lru_cache
from itertools import pairwise

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from pseudocount.classify.data.labels import Label
from pseudocount.classify.dna.profiles import EMPTY, Profile, Profiles
from pseudocount.classify.statistics.sample import Sample
from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.kmers import Bases, reverse_complement
from pseudocount.counting.spans import PADDING, Ids, Ints, Spans, binary_array, buffers
from pseudocount.errors import warn

Flags = NDArray[np.bool_]

LEAST_K = 7
"""Shorter words are on both strands of a gene by chance, and cannot tell them apart."""
_LEAST_Z = 5.0
"""Of the sign test. Overlapping words inflate its variance by about 5/3, so this is about 4 sd."""
_SWEEPS = 3
"""A sequence with no clear strand waits this many passes for its relatives to be counted."""
_PROBE_STEP = 8
"""One word in this many is enough to find the strand of a sampled sequence."""


@lru_cache(maxsize=1)
def _mirror(k: int) -> Ids:
    return reverse_complement(np.arange(4**k, dtype=np.int32), k)


def _turn(starts: Ints, words: Ids, which: Flags, k: int) -> Ids:
    """The words, with those of these sequences as the other strand has them."""
    if not which.any():
        return words
    return np.where(np.repeat(which, np.diff(starts)), _mirror(k)[words], words)


def on_other_strand(profile: Profile, k: int) -> Profile:
    words = _mirror(k)[profile.words]
    order = np.argsort(words)
    return Profile.of(words[order], profile.counts[order])


class AsGiven:
    """Leaves every sequence on the strand that it came on."""

    def oriented(self, starts: Ints, words: Ids, taxa: Ints, labels: Iterable[Label]) -> Ids:
        """The words to count for some sequences. `taxa` are places among the `labels`."""
        return words

    def finish(self, profiles: list[Profile]) -> list[Profile]:
        return profiles


class Orienter(AsGiven):
    """Turns each sequence that is clearly on the other strand from those before it."""

    def __init__(self, k: int, seen: Ints | None = None) -> None:
        """`seen` is a model's count of sequences by word. Without it, the commoner strand wins."""
        self._k = k
        self._is_free = seen is None
        self._seen = np.zeros(4**k, np.int64) if seen is None else seen.copy()
        self._turned = self._total = 0

    def oriented(self, starts: Ints, words: Ids, taxa: Ints, labels: Iterable[Label]) -> Ids:
        if self._k < LEAST_K:
            return words
        reverse = np.zeros(len(taxa), np.bool_)
        _orient(starts, words, _mirror(self._k), self._seen, np.zeros_like(reverse), reverse)
        self._turned += int(reverse.sum())
        self._total += len(reverse)
        return _turn(starts, words, reverse, self._k)

    def finish(self, profiles: list[Profile]) -> list[Profile]:
        count = self._turned
        if self._is_free and 2 * count > self._total:
            profiles = [on_other_strand(profile, self._k) for profile in profiles]
            count = self._total - count
        if count:
            warn(f"Turned {count:,} of {self._total:,} sequences to the strand of the others.")
        return profiles


class Retracer(AsGiven):
    """Puts each sequence on the strand that it was learned on, so that it can be forgotten."""

    def __init__(self, k: int, learned: Mapping[Label, Profile], *, vote: bool) -> None:
        self._k, self._learned, self._vote = k, learned, vote

    def oriented(self, starts: Ints, words: Ids, taxa: Ints, labels: Iterable[Label]) -> Ids:
        names = list(labels)
        own = [self._learned.get(names[taxon], EMPTY) for taxon in taxa.tolist()]
        reverse = _learned_reversed(starts, words, own, self._k, vote=self._vote)
        return _turn(starts, words, reverse, self._k)


def are_opposed(ours: Ints, theirs: Ints, k: int) -> bool:
    """Whether two references, as counts of sequences by word, are clearly on opposite strands."""
    if k < LEAST_K:
        return False
    mirror = _mirror(k)
    votes = np.sign(ours - ours[mirror]) * (theirs - theirs[mirror]).clip(0)
    # Each of their sequences votes with its words, as it would in an update.
    agree, differ = votes[votes > 0].sum(), -votes[votes < 0].sum()
    distinct = np.count_nonzero(votes < 0), np.count_nonzero(votes > 0)
    return bool(
        differ > 2 * agree and distinct[0] - distinct[1] > _LEAST_Z * np.sqrt(sum(distinct))
    )


def _learned_reversed(
    starts: Ints, words: Ids, profiles: list[Profile], k: int, *, vote: bool, step: int = 1
) -> Flags:
    """Which sequences were turned when they were learned, given the profile of each one's taxon.

    It holds every word of the strand that was counted. If it holds both, the words may `vote`.
    """
    reverse = np.zeros(len(profiles), np.bool_)
    if k < LEAST_K:
        return reverse
    for at, (start, stop) in enumerate(pairwise(starts.tolist())):
        own = words[start:stop:step]
        given, other = profiles[at].counts_of(np.append(own, _mirror(k)[own])).reshape(2, -1)
        if other.all():
            outvoted = vote and np.sum(other > given) > 2 * np.sum(given > other)
            reverse[at] = outvoted or not given.all()
    return reverse


def contents_as_counted(sample: Sample, profiles: Profiles, k: int, *, vote: bool) -> pa.Array:
    """Each of the sample's sequences, on the strand that its taxon's counts have."""
    codes, offsets = buffers(sample.contents)
    bases = Bases(np.append(codes, np.zeros(PADDING, np.uint8)), offsets)
    own = [profiles.by_taxon[taxon] for taxon in sample.classes.tolist()]
    reverse = _learned_reversed(*bases.words(k), own, k, vote=vote, step=_PROBE_STEP)
    return binary_array(*bases.reverse_complemented(reverse)) if reverse.any() else sample.contents


def as_counted(sample: Sample, profiles: Profiles, k: int, *, vote: bool) -> Sample:
    """The sample with each sequence on that strand, in the order of their new hashes."""
    contents = contents_as_counted(sample, profiles, k, vote=vote)
    if contents is sample.contents:
        return sample
    hashes = sample.hashes_of(Spans.of(contents))
    whole = replace(sample, contents=contents, hashes=hashes, cutoff=sample.empty().cutoff)
    return replace(whole.joined([]), cutoff=sample.cutoff)


@kernel
def _orient(starts: Ints, words: Ids, mirror: Ids, seen: Ints, done: Flags, reverse: Flags) -> None:
    """Each word votes for the strand on which it has been seen more often."""
    for sweep in range(_SWEEPS):
        for at in range(len(done)):
            if done[at]:
                continue
            agree = differ = 0
            for place in range(starts[at], starts[at + 1]):
                word = words[u(place)]
                lean = seen[u(word)] - seen[u(mirror[u(word)])]
                agree += lean > 0
                differ += lean < 0
            is_clear = max(agree, differ) > 2 * min(agree, differ)
            is_clear &= (agree - differ) ** 2 > _LEAST_Z**2 * (agree + differ)
            # The first sequence sets the strand if the first pass found none.
            if is_clear or sweep == _SWEEPS - 1 or (sweep, at) == (1, 0):
                done[at] = True
                reverse[at] = is_clear and differ > agree
                for place in range(starts[at], starts[at + 1]):
                    word = words[u(place)]
                    seen[u(mirror[u(word)] if reverse[at] else word)] += 1
