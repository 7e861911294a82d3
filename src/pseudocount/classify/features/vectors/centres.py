"""A Gaussian process on vectors, in a form that holds none of them.

The kernel is exp(−|x − y|²) = φ(x)·φ(y) + r(x, y), where φ(x) = exp(−|x|²) (1, √2 x) has the first
two terms of its Taylor series. The part in φ is kept exactly, as weights. The rest is projected
onto the centres of groups of three or more rows (Nyström's method, on a microaggregation).
"""

from typing import NamedTuple

import numpy as np

from pseudocount.classify.features.vectors.cells import STEPS, Codes
from pseudocount.classify.features.vectors.views import rbf_kernel
from pseudocount.classify.statistics.top_terms import FEWEST_ROWS
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints

_JITTER = 1e-4
"""Added to the diagonal of the centres' kernel, since two centres may coincide."""


class Process(NamedTuple):
    centres: Codes
    scores: Floats
    """For each centre and then each column of φ, a weight for each class."""

    def __call__(self, codes: Codes) -> Floats:
        features = np.hstack([rbf_kernel(codes, self.centres), linear_features(codes)])
        return np.asarray(features @ self.scores)


def linear_features(codes: Codes) -> Floats:
    """φ, which has as many columns as the codes."""
    x = codes[:, :-1] / STEPS
    scales = np.exp(-(x * x).sum(axis=1, keepdims=True))
    return np.asarray(scales * np.column_stack([np.sqrt(2) * x, np.ones(len(x))]))


def on_centres(codes: Codes, classes: Ints, weights: Floats) -> tuple[Codes, Floats]:
    """From the weights of the rows, to centres and the weights of those and then of φ."""
    groups = [each for label in np.unique(classes) for each in _groups(codes[classes == label])]
    means = np.reshape([each.mean(axis=0) for each in groups], (len(groups), codes.shape[1]))
    means[:, :-2] *= STEPS / np.maximum(np.linalg.norm(means[:, :-2], axis=1, keepdims=True), 1)
    centres = np.rint(means).astype(np.int16)
    of_rows, of_centres = linear_features(codes), linear_features(centres)
    among = rbf_kernel(centres, centres) - of_centres @ of_centres.T
    across = rbf_kernel(centres, codes) - of_centres @ of_rows.T
    projected = np.linalg.solve(among + _JITTER * np.eye(len(centres)), across @ weights)
    return centres, np.vstack([projected, of_rows.T @ weights - of_centres.T @ projected])


def _groups(codes: Codes) -> list[Codes]:
    """The most outlying vector that is left, with those nearest to it, until few are left."""
    codes = np.unique(codes, axis=0)
    near = rbf_kernel(codes, codes)
    left = np.argsort(near.sum(axis=1), kind="stable")
    groups = []
    while len(left) >= FEWEST_ROWS:
        size = FEWEST_ROWS if len(left) >= 2 * FEWEST_ROWS else len(left)
        chosen = np.argsort(-near[left[0], left], kind="stable")[:size]
        groups.append(codes[left[chosen]])
        left = np.delete(left, chosen)
    return groups
