"""Three views of a vector: a ridge regression, a normal with one covariance, and its neighbours.

The first two follow from the co-moments, and leaving a row out of them is a change of rank one.
The third is a Gaussian process on sampled rows, with the kernel exp(−distance²).
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from pseudocount.classify.data.copies import Counts
from pseudocount.classify.features.vectors.cells import STEPS, Codes
from pseudocount.classify.features.vectors.products import Products
from pseudocount.classify.fitting.trials import SCALE
from pseudocount.classify.statistics.weights import Floats
from pseudocount.concurrency import one_blas_thread

VIEWS = 3
"""Two linear ones, and the Gaussian process."""
_RIDGE = 1.0
"""Added to the diagonal of the products before they are inverted."""
_MEAN_STRENGTH = 0.5
"""The rows that the overall mean counts as, in each class."""
_NATS = 0.1
"""Brings a squared distance in hundreds of dimensions to about the size of a log odds."""


def rbf_kernel(first: Codes, second: Codes, kind: Any = np.float64) -> NDArray[Any]:
    """Whole numbers multiply exactly in doubles, so no row's result depends on another's."""
    a, b = (each[:, :-1].astype(kind) / kind(STEPS) for each in (first, second))
    near = a @ (2 * b.T)
    near -= (a * a).sum(axis=1)[:, None]
    near -= (b * b).sum(axis=1)
    return np.asarray(np.exp(near, out=near))


class LinearViews:
    @one_blas_thread()
    def __init__(self, moments: Products, several: bool) -> None:
        sums, products = moments.sums / STEPS, moments.products / STEPS**2
        self._several = several
        width = len(products)
        self._inverse = np.linalg.inv(products + _RIDGE * np.eye(width))
        self._weights = self._inverse @ sums.T
        total = max(products[-1, -1], 1e-9)
        self._rows = sums[:, -1] + _MEAN_STRENGTH
        centre = products[-1] / total
        self._means = (sums + _MEAN_STRENGTH * centre) / self._rows[:, None]
        scatter = products + _MEAN_STRENGTH * len(sums) * np.outer(centre, centre)
        scatter = (
            products - total * np.outer(centre, centre)
            if several
            else scatter - self._means.T * self._rows @ self._means
        )
        # The prior is as many rows as there are dimensions, spread evenly in all of them.
        even = max(np.trace(scatter), 0) / total + 1e-4
        self._precision = np.linalg.inv(scatter + even * np.eye(width))
        self._count = total + width
        self._pulls = self._means @ self._precision

    def folded(self, weights: Floats) -> Floats:
        """Codes × classes: what the two views come to under these weights, up to a constant."""
        ridge = self._weights.copy()
        ridge[:, 0] *= not self._several
        normal = 2 * self._pulls.T
        normal[-1] -= np.einsum("ij,ij->i", self._pulls, self._means)
        return np.asarray(
            weights[0] * SCALE * ridge + weights[1] * _NATS * self._count / 2 * normal
        )

    def __call__(self, codes: Codes, removed: Counts | None) -> Floats:
        """Rows × classes × 2, with `removed` copies of each row left out."""
        x = codes / STEPS
        rows = np.arange(len(codes))
        ridge, towards = x @ self._weights, x @ self._pulls.T
        own = np.einsum("ij,ij->i", x @ self._precision, x)[:, None]
        distances = own - 2 * towards + np.einsum("ij,ij->i", self._pulls, self._means)
        if removed is not None:
            leverage = np.einsum("ij,ij->i", x @ self._inverse, x)[:, None]
            copies = removed[:, :1] if self._several else removed.sum(axis=1, keepdims=True)
            ridge = (ridge - leverage * removed) / np.maximum(1 - leverage * copies, 1e-3)
            stretch = self._rows / np.maximum(self._rows - removed, _MEAN_STRENGTH)
            main = removed.argmax(axis=1)
            across = own - towards - towards[rows, main, None] + self._pulls[main] @ self._means.T
            share = (removed * stretch)[rows, main, None]
            left = np.maximum(1 - share * distances[rows, main, None], 1e-3)
            distances = (distances + share * across**2 / left) * stretch**2
        ridge[:, 0] *= not self._several
        normal = -_NATS * self._count / 2 * (distances - distances.min(axis=1, keepdims=True))
        return np.asarray(np.dstack([SCALE * ridge, normal]) * x[:, -1, None, None])
