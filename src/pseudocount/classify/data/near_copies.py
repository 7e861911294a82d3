"""Texts that are nearly the same: MinHash proposes pairs, and each is checked."""

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pseudocount.counting.spans import Ints
from pseudocount.counting.vocabulary import content_hashes
from pseudocount.counting.words import split

_LIKENESS = 0.7
"""Near copies share this much of the words that either has: six of seven words each, say."""
_BANDS, _HASHES_A_BAND = 8, 3
"""A pair that is just alike enough is proposed with probability 1 − (1 − 0.7³)⁸ = 0.97."""
_FEWEST_AGREEING = 11
"""Of all the bands' hashes. Such a pair has fewer with probability 0.003."""
_PLAIN_WORDS, _PLAIN_LIKENESS = 8, 0.8
"""Shorter or looser matches, such as two people's questions, are no sign of copying."""
_COMMON = 0.15
"""If a smaller share of the rows are plainly copies, they hide at most that share of the errors,
and exact leave-one-out is the better guide. It is above the share in CLINC150's paraphrases."""


def near_copies(texts: pa.Array) -> Ints:
    """Pairs × 2 of rows that are near copies. There are none unless such rows are common."""
    words = split(texts)
    hashes = (content_hashes(words.spans()) >> np.uint64(33)).astype(np.uint32)
    pairs = _candidate_pairs(hashes, words.texts)
    paired, places = np.unique(pairs.ravel(), return_inverse=True)
    if len(paired) <= _COMMON * len(texts):
        return pairs[:0]
    parts = np.ones(len(hashes), np.bool_), hashes, words.texts
    holds = csr_array(parts, shape=(len(texts), 2**31))[paired]
    holds.sum_duplicates()
    first, second = holds[places[::2]], holds[places[1::2]]
    shared = np.diff(first.multiply(second).indptr)
    likeness = shared / (np.diff(first.indptr) + np.diff(second.indptr) - shared)
    copies = np.unique(pairs[(likeness >= _PLAIN_LIKENESS) & (shared >= _PLAIN_WORDS)])
    return np.asarray(pairs[(likeness >= _LIKENESS) & (len(copies) > _COMMON * len(texts))])


def _candidate_pairs(hashes: np.ndarray, offsets: Ints) -> Ints:
    """Neighbours among the rows whose least hashes agree throughout a band, and often elsewhere."""
    rows = np.flatnonzero(np.diff(offsets))
    if not len(rows):
        return np.zeros((0, 2), np.int64)
    multipliers = np.random.default_rng(0).integers(2**32, size=(_BANDS, _HASHES_A_BAND))
    least = np.array(
        [
            [np.minimum.reduceat(hashes * each, offsets[rows]) for each in band]
            for band in multipliers.astype(np.uint32) | np.uint32(1)
        ]
    )
    found = []
    for band in least:
        keys = np.zeros(len(rows), np.uint64)
        for each in band:
            keys = keys * np.uint64(2**32 + 15) + each
        order = np.argsort(keys, kind="stable")
        found.append(np.column_stack([order[:-1], order[1:]])[np.diff(keys[order]) == 0])
    pairs = np.unique(np.concatenate(found), axis=0)
    agreeing = np.sum(least[..., pairs[:, 0]] == least[..., pairs[:, 1]], axis=(0, 1))
    return np.asarray(rows[pairs[agreeing >= _FEWEST_AGREEING]])
