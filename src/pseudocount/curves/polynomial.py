"""How complex a curve the data support: evidence by degree, and predictions averaged over it."""

from abc import ABC, abstractmethod
from typing import NamedTuple

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev, polynomial, polyutils
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.normal import Normal
from pseudocount.errors import InputError
from pseudocount.inference.choice import model_probabilities
from pseudocount.models.base import column
from pseudocount.models.linear import LinearModel
from pseudocount.models.triangle import triangulate
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Indices, Ints, floats

_NEGLIGIBLE = 1e-9  # a share of the probability too small to move a band
_STEP = 0.2  # in log g; the trapezoid rule is then exact to rounding


class Band(NamedTuple):
    """The mean and the equal-tailed interval at each x."""

    mean: Floats
    lower: Floats
    upper: Floats


class _Mixture(NamedTuple):
    """Student-t components: a weight each, and a row of centres and scales over x."""

    weights: Floats
    centres: Floats
    scales: Floats


class PolynomialFits(ABC):
    """Polynomials of each degree from 0 up, equally probable before the data."""

    log_evidence: Floats
    _df: float

    @property
    def degrees(self) -> Ints:
        return np.arange(len(self.log_evidence))

    @property
    def probability(self) -> Floats:
        return model_probabilities(self.log_evidence)

    @property
    def best_degree(self) -> int:
        return int(np.argmax(self.log_evidence))

    def coefficients(self, degree: int | None = None) -> Floats:
        """Posterior means in the units of x and y, constant first. None is the best degree."""
        if degree is not None and degree not in self.degrees:
            raise InputError(f"degree must be from 0 to {self.degrees[-1]}, not {degree}.")
        return self._coefficients(self.best_degree if degree is None else int(degree))

    def band(self, x: ArrayLike, mass: float = 0.95, *, noise: bool = True) -> Band:
        """Where a new y will fall, averaged over degrees. Without `noise`, where the curve lies."""
        x, tail = column(checks.finite, "x", x), (1 - checks.fraction.one("mass", mass)) / 2
        likely = {d: share for d, share in enumerate(self.probability) if share > _NEGLIGIBLE}
        parts = [self._mixture(degree, x, noise) for degree in likely]
        weights = np.concatenate(
            [p.weights * s for p, s in zip(parts, likely.values(), strict=True)]
        )
        kept = weights > _NEGLIGIBLE / 100
        weights = weights[kept] / weights[kept].sum()
        centres = np.vstack([part.centres for part in parts])[kept]
        scales = np.vstack([part.scales for part in parts])[kept]
        mean = weights @ centres
        below = _quantile(_Mixture(weights, centres - mean, scales), self._df, tail)
        above = _quantile(_Mixture(weights, mean - centres, scales), self._df, tail)
        return Band(mean, mean + below, mean - above)

    @abstractmethod
    def _coefficients(self, degree: int) -> Floats: ...

    @abstractmethod
    def _mixture(self, degree: int, x: Floats, noise: bool) -> _Mixture: ...

    def __repr__(self) -> str:
        return (
            f"PolynomialFits(max_degree={self.degrees[-1]}, best_degree={self.best_degree}, "
            f"probability={self.probability.max():.4g})"
        )


def fit_polynomials(
    x: ArrayLike,
    y: ArrayLike,
    max_degree: int = 8,
    *,
    weight_precision: float | None = None,
    noise_precision: float | None = None,
) -> PolynomialFits:
    """Weigh every degree up to `max_degree`.

    The default prior is Zellner and Siow's, under which the units of x and y do not matter. Its log
    evidence is relative to degree 0, and it stops at the highest degree the points can test. With
    both precisions given, each coefficient is Normal(0, 1 / weight_precision), the noise is known,
    and the log evidence is the log density of y.

    >>> x = np.arange(10)
    >>> fit_polynomials(x, x**2 + np.cos(9 * x)).best_degree
    2
    """
    x, y = column(checks.finite, "x", x), column(checks.finite, "y", y)
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}.")
    max_degree = int(checks.whole.one("max_degree", max_degree))
    if weight_precision is None and noise_precision is None:
        return _ZellnerSiow(x, y, max_degree)
    if weight_precision is None or noise_precision is None:
        raise InputError("Give both the weight precision and the noise precision, or neither.")
    prior = Normal(0, checks.positive.one("weight_precision", weight_precision) ** -0.5)
    noise_sd = checks.positive.one("noise_precision", noise_precision) ** -0.5
    return _FixedPrecision(x, y, max_degree, LinearModel(prior, noise_sd))


class _FixedPrecision(PolynomialFits):
    _df = np.inf

    def __init__(self, x: Floats, y: Floats, max_degree: int, blank: LinearModel) -> None:
        with np.errstate(over="ignore"):
            powers = polynomial.polyvander(x, max_degree)
        checks.refuse(~np.isfinite(powers[:, -1]), "x{row}: a power of {} overflows. Rescale x.", x)
        self._models = [
            blank.update(features=powers[:, : degree + 1], values=y)
            for degree in range(max_degree + 1)
        ]
        self.log_evidence = floats([model.log_evidence() for model in self._models])

    def _coefficients(self, degree: int) -> Floats:
        return self._models[degree].map_estimate()

    def _mixture(self, degree: int, x: Floats, noise: bool) -> _Mixture:
        model, powers = self._models[degree], polynomial.polyvander(x, degree)
        belief = model.predictive(powers) if noise else model.posterior.project(powers)
        return _Mixture(np.ones(1), belief.loc[None], belief.scale[None])


class _ZellnerSiow(PolynomialFits):
    """Zellner's g-prior on all but the constant, with g ~ InverseGamma(1/2, n/2) summed on a grid.

    One QR factorisation, in Chebyshev polynomials of the standardised data, serves every degree.
    """

    def __init__(self, x: Floats, y: Floats, max_degree: int) -> None:
        n = len(y)
        if n < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
            raise InputError("A curve needs three points or more, and both x and y must vary.")
        self._domain, self._df = (x.min(), x.max()), n - 1
        self._level, self._unit = y.mean(), np.ptp(y)
        basis = self._basis(x, min(max_degree, n - 2, len(np.unique(x)) - 1))
        root = triangulate(np.column_stack([basis, (y - self._level) / self._unit]))
        self._root, self._effects = root[:-1, :-1], root[:-1, -1]
        determined = np.logical_and.accumulate(np.diag(self._root) > 1e-11 * np.sqrt(n))
        degrees = np.flatnonzero(determined)[:, None]

        # Residuals as small as the rounding of y are all alike, so an exact fit is not improved on.
        rounding = np.sum((1e-14 * (np.abs(y) / self._unit + 1)) ** 2)
        residual = np.maximum(np.cumsum(root[:0:-1, -1] ** 2)[::-1], rounding)
        log_g = np.arange(np.log(n) - 10, np.log(n * residual[0] / residual[-1]) + 70, _STEP)
        g = np.exp(log_g)
        self._shrink = g / (1 + g)
        self._squares = residual[degrees] + (residual[0] - residual[degrees]) / (1 + g)
        log_prior = np.log(n / (2 * np.pi * g)) / 2 - n / (2 * g)
        log_fit = -(degrees * np.log1p(g) + (n - 1) * np.log(self._squares / residual[0])) / 2
        self._weights = special.softmax(log_prior + log_fit, axis=1)
        totals = special.logsumexp(log_prior + log_fit, axis=1)
        self.log_evidence = totals - totals[0]

    def _basis(self, x: Floats, degree: int) -> Floats:
        return floats(chebyshev.chebvander(polyutils.mapdomain(x, self._domain, (-1, 1)), degree))

    def _coefficients(self, degree: int) -> Floats:
        size = degree + 1
        effects = self._effects[:size] * (self._weights[degree] @ self._shrink)
        series = Chebyshev(np.linalg.solve(self._root[:size, :size], effects), self._domain)
        powers = (series * self._unit + self._level).convert(kind=Polynomial).coef
        return floats(np.pad(powers, (0, size - len(powers))))

    def _mixture(self, degree: int, x: Floats, noise: bool) -> _Mixture:
        size = degree + 1
        orthonormal = np.linalg.solve(self._root[:size, :size].T, self._basis(x, degree).T)
        centres = np.outer(self._shrink, self._effects[:size] @ orthonormal)
        leverage = orthonormal[0] ** 2 + np.outer(self._shrink, (orthonormal[1:] ** 2).sum(axis=0))
        scales = np.sqrt(self._squares[degree, :, None] / self._df * (leverage + noise))
        return _Mixture(
            self._weights[degree], self._level + self._unit * centres, self._unit * scales
        )


def _quantile(mixture: _Mixture, df: float, tail: float) -> Floats:
    """At each x. It lies among the components' own quantiles."""
    from scipy.optimize import elementwise

    weights, centres, scales = mixture

    def excess(at: Floats, columns: Indices) -> Floats:
        scores = (at - centres[:, columns]) / scales[:, columns]
        return floats(weights @ special.stdtr(df, scores) - tail)

    own = centres + scales * special.stdtrit(df, tail)
    bracket = (own - scales).min(axis=0), (own + scales).max(axis=0)
    columns = np.arange(centres.shape[1])
    return floats(
        elementwise.find_root(
            excess, bracket, args=(columns,), tolerances={"fatol": 1e-11 * tail}
        ).x
    )
