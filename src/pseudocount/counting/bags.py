"""Each text's distinct terms, and how often it uses them."""

import threading
from typing import NamedTuple

import numpy as np

from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Ids, Ints

_scratch = threading.local()


class Bags(NamedTuple):
    """Bag `b` holds ``terms[offsets[b]:offsets[b + 1]]``, in order of first use."""

    offsets: Ints
    terms: Ids
    uses: Ids

    def sizes(self) -> Ints:
        return self.offsets[1:] - self.offsets[:-1]


def bag(ids: Ids, texts: Ints, vocabulary_size: int) -> Bags:
    """Gather each text's ids, leaving out the negative ones.

    >>> bag(np.array([7, 2, -1, 7, 2], np.int32), np.array([0, 4, 5]), 8).uses.tolist()
    [2, 1, 1]
    """
    if len(getattr(_scratch, "places", ())) <= vocabulary_size:
        _scratch.places = np.zeros(2 * vocabulary_size + 1, np.int64)
        _scratch.clock = 1
    offsets = np.empty(len(texts), np.int64)
    terms = np.empty(len(ids) + 1, np.int32)
    uses = np.zeros(len(ids) + 1, np.int32)
    clock = _scratch.clock
    _scratch.clock = _scratch.clock + len(ids) + 1
    _gather(ids, texts, _scratch.places, clock, offsets, terms, uses)
    return Bags(offsets, terms[: offsets[-1]], uses[: offsets[-1]])


@kernel
def _gather(
    ids: Ids, texts: Ints, places: Ints, clock: int, offsets: Ints, terms: Ids, uses: Ids
) -> None:
    """`places` remembers where each term last went, counted from a `clock` that only advances."""
    offsets[0] = size = 0
    for text in range(len(texts) - 1):
        first = size
        for at in range(texts[text], texts[text + 1]):
            prefetch(places, ids[u(min(at + 24, len(ids) - 1))])
            term = ids[u(at)]
            if term < 0:
                continue
            place = places[u(term)] - clock
            new = int(place < first)
            place += new * (size - place)
            places[u(term)] = place + clock
            terms[u(place)] = term
            uses[u(place)] += 1
            size += new
        offsets[text + 1] = size
