"""A Gaussian process regression of the class on some sampled rows.

Naive Bayes cannot see that two features say the same thing, or that they matter only together, and
this can. With K the kernel and A = (K + noise)⁻¹, the rows' weights are α = AY, and row i's
score had it been left out is Yᵢ − αᵢ / Aᵢᵢ. So the blend weighs it like any other view.
"""

from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray
from scipy.linalg import blas, lapack

from pseudocount.classify.weights import Floats

Singles = NDArray[np.float32]

MOST_ROWS = 4_000
"""In one kernel, whose cost is the cube of this."""
MOST_WEIGHTS = 2**22
"""That one view may fold into."""


class Fit(NamedTuple):
    """Rows × classes."""

    weights: Floats
    own_part: Floats
    """What a row's score loses when one copy of it is left out."""


def fitted(kernel: Singles, aims: Floats, noise: float, copies: Floats) -> Fit:
    """The kernel's upper triangle is read, and overwritten. Copies divide a row's noise."""
    if not len(aims):
        return Fit(aims, aims)
    noises = np.maximum(noise / copies, 1e-3)
    kernel[np.diag_indices_from(kernel)] += noises
    factor, failed = lapack.spotrf(kernel.T, lower=True, overwrite_a=True, clean=True)
    if failed:
        return Fit(0 * aims, 0 * aims)
    root = lapack.strtri(factor, lower=True, overwrite_c=True)[0]
    half = blas.strmm(1, root, aims.astype(np.float32), lower=True)
    weights = blas.strmm(1, root, half, lower=True, trans_a=True).astype(np.float64)
    diagonal = np.einsum("ij,ij->j", root, root).astype(np.float64)
    leverage = ((noises - noises**2 * diagonal) / noise).clip(0, 0.9999)
    return Fit(weights, weights * (noises * leverage / (1 - leverage))[:, None])
