"""One view that is not naive: a Bayesian linear regression of the class on the sample.

Naive Bayes cannot see that two features say the same thing, and this can. Its leave-one-out
predictions are in closed form too, so the blend weighs it like any other view.
"""

from typing import Any

import numpy as np
from scipy import linalg, sparse

from pseudocount.classify.weights import Floats

_SCALE = 5.0
"""Brings a fitted class indicator to about the size of a log odds."""


def ridge_view(features: Any, targets: Floats, precision: float) -> tuple[Floats, Floats]:
    """The coefficients (features × classes), and each row's scores had it been left out."""
    aims = _SCALE * targets / targets.sum(axis=1, keepdims=True)
    gram = features.T @ features
    gram = gram.toarray(order="F") if sparse.issparse(gram) else np.asfortranarray(gram)
    gram[np.diag_indices_from(gram)] += precision
    factor = linalg.cholesky(gram, overwrite_a=True, check_finite=False)
    coefficients = linalg.cho_solve((factor, False), features.T @ aims, check_finite=False)
    inverse = np.ascontiguousarray(linalg.lapack.dtrtri(factor, overwrite_c=True)[0])
    blocks = (features[start : start + 256] @ inverse for start in range(0, len(aims), 256))
    leverage = np.concatenate([[], *(np.einsum("ij,ij->i", each, each) for each in blocks)])[
        :, None
    ]
    return coefficients, (features @ coefficients - leverage * aims) / (1 - leverage)
