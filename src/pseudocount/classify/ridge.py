"""One view that is not naive: a Bayesian linear regression of the class on the sample.

Naive Bayes cannot see that two features say the same thing, and this can. Its leave-one-out
predictions are in closed form too, so the blend weighs it like any other view.
"""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy import linalg, sparse

from pseudocount.classify.weights import Floats
from pseudocount.counting.compiler import kernel, u


def ridge_view(features: Any, aims: Floats, precision: Floats | float) -> tuple[Floats, Floats]:
    """The coefficients (features × classes), and each row's scores had it been left out."""
    rows = sparse.csr_array(features).sorted_indices()
    columns = sparse.csr_array((np.arange(rows.nnz), rows.indices, rows.indptr), rows.shape).tocsc()
    pairs = columns.indptr, columns.indices, columns.data, rows.indptr, rows.indices, rows.data
    gram = np.diag(precision * np.ones(rows.shape[1]))
    _add_products(*pairs, gram)
    factor = linalg.cholesky(gram.T, lower=True, overwrite_a=True, check_finite=False)
    coefficients = linalg.cho_solve((factor, True), rows.T @ aims, check_finite=False)
    inverse = linalg.lapack.dpotri(factor, lower=True, overwrite_c=True)[0].T
    leverage = np.zeros((len(aims), 1))
    _add_quadratic_forms(*pairs, inverse, leverage[:, 0])
    return coefficients, (rows @ coefficients - leverage * aims) / (1 - leverage)


# Both kernels visit each pair of entries in a row once. They go column by column, so that they
# need only one line of the matrix at a time. `places` says where the rows keep a column's entries.


@kernel
def _add_products(
    starts: NDArray[Any],
    rows: NDArray[Any],
    places: NDArray[Any],
    offsets: NDArray[Any],
    columns: NDArray[Any],
    values: Floats,
    upper: Floats,
) -> None:
    """Add X'X to the upper triangle of a matrix."""
    for column in range(len(upper)):
        for entry in range(starts[column], starts[column + 1]):
            value = values[places[entry]]
            for at in range(places[entry], offsets[rows[entry] + 1]):
                upper[column, u(columns[u(at)])] += value * values[u(at)]


@kernel
def _add_quadratic_forms(
    starts: NDArray[Any],
    rows: NDArray[Any],
    places: NDArray[Any],
    offsets: NDArray[Any],
    columns: NDArray[Any],
    values: Floats,
    upper: Floats,
    forms: Floats,
) -> None:
    """Add x'Mx for each row x, given the upper triangle of a symmetric M."""
    for column in range(len(upper)):
        for entry in range(starts[column], starts[column + 1]):
            value, beyond = values[places[entry]], 0.0
            for at in range(places[entry] + 1, offsets[rows[entry] + 1]):
                beyond += upper[column, u(columns[u(at)])] * values[u(at)]
            forms[rows[entry]] += value * (value * upper[column, column] + 2 * beyond)
