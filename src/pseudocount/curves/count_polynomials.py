"""Polynomials of each degree in a regression on counts."""

from dataclasses import replace

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev, polyutils

from pseudocount.curves.enumeration import DEPENDENT
from pseudocount.errors import InputError
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import BLOCK, Floats
from pseudocount.regression.cases import MOST_CELLS, Cases
from pseudocount.regression.glm import Laplace, Regression


class OrthogonalPolynomials:
    """Those that are uncorrelated over the cases, each with this SD."""

    def __init__(self, cases: Cases, max_degree: int, sd: float) -> None:
        self._centre, self._step, x = cases.centres[0], cases.steps[0], cases.x[1]
        self._domain, degree = np.array([x.min(), x.max()]), max(max_degree, 1)
        if len(x) * (degree + 1) > MOST_CELLS:
            raise InputError(
                f"{len(x):,} different rows by {degree + 1} coefficients is over the limit of "
                f"{MOST_CELLS:,} cells. Lower `max_degree=`, or round x."
            )
        weights = cases.size * cases.copies / (cases.size @ cases.copies)
        root = triangle_of((self._chebyshev(x, degree) * np.sqrt(weights)[:, None]).T)
        size = max(int(np.logical_and.accumulate(np.diag(root) > DEPENDENT).sum()), 2)
        self._mixing = np.linalg.inv(root[:size, :size]) * np.r_[1, np.full(size - 1, sd)]
        self.to_powers = np.zeros((size, size))
        """Takes coefficients to those of the powers of x, in its own units."""
        for order, series in enumerate(self._mixing.T):
            own = Chebyshev(series, self._centre + self._step * self._domain)
            powers = own.convert(kind=Polynomial).coef
            self.to_powers[: len(powers), order] = powers

    def _chebyshev(self, x: Floats, degree: int) -> Floats:
        return np.asarray(
            chebyshev.chebvander(polyutils.mapdomain(x, self._domain, (-1, 1)), degree)
        )

    def of_standard(self, x: Floats) -> Floats:
        return np.asarray(self._chebyshev(x, len(self._mixing) - 1) @ self._mixing)

    def __call__(self, rows: Floats) -> Floats:
        return self.of_standard((rows[:, 0] - self._centre) / self._step)


def separating_degree(cases: Cases) -> int | None:
    """The least that parts the successes from the failures, but for one x that has both.

    It can fit every row, so the rows cannot test a higher one.
    """
    place = np.unique(cases.x[1], return_inverse=True)[1]
    hits, misses = (np.bincount(place, each) > 0 for each in (cases.hits, cases.size - cases.hits))
    signs = hits.astype(int) - misses
    changes = int(np.count_nonzero(np.diff(signs[signs != 0])))
    is_parted = np.sum(signs == 0) <= 1 and np.abs(np.diff(signs)).sum() == 2 * changes
    return changes if is_parted else None


def by_degree(model: Regression) -> list[Laplace]:
    """Each starts from the one before. Its higher coefficients are 0."""
    fits, start, width = [], None, len(model.x)
    for size in range(1, width + 1):
        fit = replace(model, x=model.x[:size]).fit(start)
        mode, covariance = (np.pad(each, (0, width - size)) for each in (fit.mode, fit.covariance))
        fits.append(replace(fit, mode=mode, covariance=covariance))
        start = mode[: size + 1]
    return fits


def triangle_of(x: Floats) -> Floats:
    """The triangle of a QR factorisation of these rows, taken as columns."""
    blocks = [triangulate(x[:, start : start + BLOCK].T) for start in range(0, x.shape[1], BLOCK)]
    return triangulate(np.vstack(blocks))
