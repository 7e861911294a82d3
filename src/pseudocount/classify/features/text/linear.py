"""Scoring texts by a folded process: a weight for each term and class, times the term's TF-IDF."""

import math
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.fitting.tuning import Folded
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.bags import Bags
from pseudocount.counting.compiler import kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Ids, Ints, Spans
from pseudocount.counting.vocabulary import Vocabulary
from pseudocount.io.container import require

_MOST_STEPS = 127
"""A rounded score is one signed byte."""


def _steps(scores: NDArray[Any]) -> NDArray[np.float32]:
    """For each term, the least power of two in whose multiples a byte can hold its scores."""
    largest = np.abs(scores).max(axis=1, initial=1e-20).astype(np.float64)
    return np.asarray(np.exp2(np.ceil(np.log2(largest / _MOST_STEPS))), np.float32)


def rounded(scores: NDArray[np.float32]) -> NDArray[np.float32]:
    """Terms × classes, to eight bits. They are rounded when tuned, so every use of them agrees."""
    steps = _steps(scores)[:, None]
    return np.asarray(np.rint(scores / steps) * steps + np.float32(0))


class LinearScores(NamedTuple):
    idf: Floats
    places: Ids
    """Each term's row of `scores` and `steps`, or −1."""
    scores: NDArray[Any]
    """In steps: bytes, unless they were tuned by a release that did not round them."""
    steps: NDArray[np.float32]


class LinearTerms(NamedTuple):
    terms: Vocabulary
    scores: LinearScores

    @classmethod
    def of(cls, terms: Vocabulary, folded: Folded, idf: Floats) -> "LinearTerms":
        require(
            len(folded.keys) == len(folded.scores) and len(idf) == len(terms),
            "its tuning is wrong",
        )
        ids = terms.find(Spans.of(folded.keys))
        places = np.full(len(terms), -1, np.int32)
        places[ids[ids >= 0]] = np.flatnonzero(ids >= 0)
        steps = _steps(folded.scores)
        scores = (folded.scores / steps[:, None]).astype(np.float32, copy=False)
        if np.array_equal(as_bytes := scores.astype(np.int8), scores):
            return cls(terms, LinearScores(idf, places, as_bytes, steps))
        return cls(terms, LinearScores(idf, places, scores, steps))


class LinearBags(NamedTuple):
    linear: LinearScores
    bags: Bags

    @property
    def terms(self) -> Ids:
        return self.bags.terms

    def add_to(self, scores: Floats) -> None:
        offsets, terms, uses = self.bags
        _accumulate(offsets, terms, uses, *self.linear, np.zeros(scores.shape[1]), scores)

    def by_term(self) -> Floats:
        """For one bag, the scores of each entry by itself."""
        idf, places, scores, steps = self.linear
        amounts = (1 + np.log(self.bags.uses)) * idf[self.terms]
        rows = places[self.terms]
        found = np.zeros((len(rows), scores.shape[1]))
        found[rows >= 0] = scores[rows[rows >= 0]] * steps[rows[rows >= 0], None]
        return found * (amounts / (np.linalg.norm(amounts) or 1))[:, None]  # type: ignore[no-any-return]

    def between(self, first: Ints, second: Ints) -> tuple[Ints, Floats]:
        """Each entry's bag, and its score for that bag's `first` class less its `second`."""
        idf, places, scores, steps = self.linear
        bags = np.repeat(np.arange(len(first)), self.bags.sizes())
        amounts = (1 + np.log(self.bags.uses)) * idf[self.terms]
        norms = np.sqrt(np.bincount(bags, amounts**2, len(first)))
        gaps, has_scores = np.zeros(len(bags)), places[self.terms] >= 0
        rows, own = places[self.terms[has_scores]], bags[has_scores]
        gaps[has_scores] = steps[rows] * (
            scores[rows, first[own]].astype(np.float64) - scores[rows, second[own]]
        )
        return bags, gaps * amounts / np.where(norms > 0, norms, 1)[bags]


@kernel
def _accumulate(
    offsets: Ints,
    terms: Ids,
    uses: Ids,
    idf: Floats,
    places: Ids,
    weights: NDArray[Any],
    steps: NDArray[np.float32],
    own: Floats,
    scores: Floats,
) -> None:
    last = len(terms) - 1
    for row in range(len(scores)):
        squares = 0.0
        for label in range(len(own)):
            own[label] = 0.0
        for at in range(offsets[row], offsets[row + 1]):
            prefetch(places, terms[u(min(at + 16, last))])
            prefetch(idf, terms[u(min(at + 16, last))])
            if terms[u(min(at + 8, last))] < len(places):
                prefetch(weights, places[u(terms[u(min(at + 8, last))])] * len(own))
            term = u(terms[u(at)])
            times = uses[u(at)]
            if term >= len(places):
                continue  # it was learned since
            amount = idf[term] * (1 + math.log(times)) if times > 1 else idf[term]
            squares += amount * amount
            if places[term] >= 0:
                row_of_weights = weights[u(places[term])]
                amount *= steps[u(places[term])]
                for label in range(len(own)):
                    own[label] += amount * row_of_weights[label]
        if squares > 0:
            for label in range(len(own)):
                scores[row, label] += own[label] / math.sqrt(squares)
