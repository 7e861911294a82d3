"""How complex a curve the data support: evidence by degree, and predictions averaged over it."""

from abc import ABC, abstractmethod
from copy import copy
from typing import NamedTuple, Self

import numpy as np
from numpy.polynomial import Chebyshev, Polynomial, chebyshev, polynomial, polyutils
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.labels import Axis, matched
from pseudocount.distributions.mixture import MixtureArray
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.errors import InputError
from pseudocount.inference.choice import model_probabilities
from pseudocount.models.base import column
from pseudocount.models.linear import LinearModel
from pseudocount.models.triangle import triangulate
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Ints, floats
from pseudocount.numerics.regression import ZellnerSiow

USUAL_DEGREE = 8
"""The highest that is weighed by default."""
_NEGLIGIBLE = 1e-9  # a share of the probability too small to move a band


class Band(NamedTuple):
    """The mean and the equal-tailed interval at each x."""

    mean: Floats
    lower: Floats
    upper: Floats


class Components(NamedTuple):
    """Student-t components: a weight each, and a row of centres and scales over x."""

    weights: Floats
    centres: Floats
    scales: Floats


class PolynomialFits(ABC):
    """Polynomials of each degree from 0 up, equally probable before the data."""

    log_evidence: Floats
    correlation = 0.0
    """That of the noise at neighbouring x, which was allowed for."""
    inflation = 1.0
    """What that multiplies the variance of a long mean by."""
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
        return self._coefficients(self._chosen(degree))

    def coefficient_intervals(self, degree: int | None = None, mass: float = 0.95) -> Band:
        """The `coefficients` with their equal-tailed intervals, given that degree."""
        degree, mass = self._chosen(degree), checks.fraction.one("mass", mass)
        means = self._coefficients(degree)
        with np.errstate(all="ignore"):
            weights, centres, scales = self._coefficient_mixture(degree)
        # In extreme units, a high power's variance can be beyond the range of a float.
        held = np.all(np.isfinite(centres + scales) & (scales > 0), axis=0)
        ends = np.full((2, len(means)), np.nan)
        if held.any():
            components = Components(weights, centres[:, held], scales[:, held])
            ends[:, held] = self._summarised(components, mass)[1:]
        return Band(means, *ends)

    def _chosen(self, degree: int | None) -> int:
        if degree is not None and degree not in self.degrees:
            raise InputError(f"degree must be from 0 to {self.degrees[-1]}, not {degree}.")
        return self.best_degree if degree is None else int(degree)

    def band(self, x: ArrayLike, mass: float = 0.95, *, noise: bool = True) -> Band:
        """Where a new y will fall, averaged over degrees. Without `noise`, where the curve lies."""
        x, mass = column(checks.finite, "x", x), checks.fraction.one("mass", mass)
        likely = {d: share for d, share in enumerate(self.probability) if share > _NEGLIGIBLE}
        parts = [self._mixture(degree, x, noise) for degree in likely]
        weights = np.concatenate(
            [p.weights * s for p, s in zip(parts, likely.values(), strict=True)]
        )
        centres = np.vstack([part.centres for part in parts])
        scales = np.vstack([part.scales for part in parts])
        return self._summarised(Components(weights, centres, scales), mass)

    def _summarised(self, components: Components, mass: float) -> Band:
        kept = components.weights > _NEGLIGIBLE / 100
        weights, centres, scales = (each[kept] for each in components)
        weights = weights / weights.sum()
        mean = weights @ centres
        about = centres - mean
        each = Normal(about, scales) if self._df == np.inf else StudentT(self._df, about, scales)
        lower, upper = MixtureArray(each, weights[:, None]).interval(mass)
        return Band(mean, mean + lower, mean + upper)

    @abstractmethod
    def _coefficients(self, degree: int) -> Floats: ...

    @abstractmethod
    def _coefficient_mixture(self, degree: int) -> Components: ...

    @abstractmethod
    def _mixture(self, degree: int, x: Floats, noise: bool) -> Components: ...

    def __repr__(self) -> str:
        return (
            f"PolynomialFits(max_degree={self.degrees[-1]}, best_degree={self.best_degree}, "
            f"probability={self.probability.max():.4g})"
        )


def fit_polynomials(
    x: ArrayLike,
    y: ArrayLike,
    max_degree: int = USUAL_DEGREE,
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
    rows = Axis("rows")
    x = column(checks.finite, "x", matched("x", x, rows))
    y = column(checks.finite, "y", matched("y", y, rows))
    if len(x) != len(y):
        raise InputError(f"x has {len(x)} rows and y has {len(y)}.")
    max_degree = int(checks.whole.one("max_degree", max_degree))
    if weight_precision is None and noise_precision is None:
        return ZellnerSiowFits(x, y, max_degree)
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

    def _coefficient_mixture(self, degree: int) -> Components:
        belief = self._models[degree].posterior.project(np.eye(degree + 1))
        return Components(np.ones(1), belief.loc[None], belief.scale[None])

    def _mixture(self, degree: int, x: Floats, noise: bool) -> Components:
        model, powers = self._models[degree], polynomial.polyvander(x, degree)
        belief = model.predictive(powers) if noise else model.posterior.project(powers)
        return Components(np.ones(1), belief.loc[None], belief.scale[None])


class ZellnerSiowFits(PolynomialFits):
    """One QR factorisation, in Chebyshev polynomials of standardised data, serves every degree."""

    def __init__(self, x: Floats, y: Floats, max_degree: int) -> None:
        n = len(y)
        if n < 3 or np.ptp(x) == 0 or np.ptp(y) == 0:
            raise InputError("A curve needs three points or more, and both x and y must vary.")
        self._domain, self._df = (x.min(), x.max()), n - 1
        self._level, self._unit = y.mean(), np.ptp(y)
        self._highest = min(max_degree, n - 2, len(np.unique(x)) - 1)
        # Residuals as small as the rounding of y are all alike, so an exact fit is not improved on.
        self._rounding = np.sum((1e-14 * (np.abs(y) / self._unit + 1)) ** 2)
        root = triangulate(self.columns(x, y))
        determined = np.logical_and.accumulate(np.diag(root)[:-1] > 1e-11 * np.sqrt(n))
        self._weigh(root, np.flatnonzero(determined))

    def _weigh(self, root: Floats, degrees: Ints) -> None:
        self._root, self._effects = root[:-1, :-1], np.r_[0, root[1:-1, -1]]
        self._level += self._unit * root[0, -1] / root[0, 0]
        residual = np.maximum(np.cumsum(root[:0:-1, -1] ** 2)[::-1], self._rounding)
        prior = ZellnerSiow(self._df + 1, degrees, residual[degrees] / residual[0])
        self._shrink, self._weights = prior.kept, prior.weights
        self._squares = residual[0] * prior.squares
        self.log_evidence = prior.log_evidence - prior.log_evidence[0]
        self.is_exact = bool(residual[degrees[-1]] <= self._rounding)
        of_constant = -np.log(root[0, 0]) - self._df * np.log(residual[0]) / 2
        self.log_marginal = float(of_constant + special.logsumexp(self.log_evidence))
        """Of all the degrees together, up to a constant that `refitted` leaves as it is."""

    def columns(self, x: Floats, y: Floats) -> Floats:
        """The polynomials, and then y."""
        return np.column_stack([self.basis(x, self._highest), (y - self._level) / self._unit])

    def refitted(self, root: Floats) -> Self:
        """From the triangle of `columns` that have been rid of their noise's correlation."""
        fits = copy(self)
        fits._weigh(root, self.degrees)
        return fits

    def residuals(self, x: Floats, y: Floats) -> Floats:
        """Of least squares at the highest degree."""
        size = len(self.degrees)
        series = np.linalg.solve(self._root[:size, :size], self._effects[:size])
        return floats(y - self._level - self._unit * Chebyshev(series, self._domain)(x))

    def basis(self, x: Floats, degree: int) -> Floats:
        return floats(chebyshev.chebvander(polyutils.mapdomain(x, self._domain, (-1, 1)), degree))

    def _coefficients(self, degree: int) -> Floats:
        size = degree + 1
        effects = self._effects[:size] * (self._weights[degree] @ self._shrink)
        series = Chebyshev(np.linalg.solve(self._root[:size, :size], effects), self._domain)
        powers = (series * self._unit + self._level).convert(kind=Polynomial).coef
        return floats(np.pad(powers, (0, size - len(powers))))

    def _coefficient_mixture(self, degree: int) -> Components:
        to_powers = np.zeros((degree + 1, degree + 1))
        for order in range(degree + 1):
            powers = Chebyshev.basis(order, self._domain).convert(kind=Polynomial).coef
            to_powers[: len(powers), order] = powers
        return self.projected(to_powers, noise=0)

    def _mixture(self, degree: int, x: Floats, noise: bool) -> Components:
        return self.projected(self.basis(x, degree), noise)

    def projected(self, rows: Floats, noise: Floats | float) -> Components:
        """Of each row's product with the Chebyshev coefficients, plus this share of the noise."""
        size = rows.shape[1]
        degree, levels = size - 1, self._level * rows[:, 0]
        orthonormal = np.linalg.solve(self._root[:size, :size].T, rows.T)
        centres = np.outer(self._shrink, self._effects[:size] @ orthonormal)
        leverage = orthonormal[0] ** 2 + np.outer(self._shrink, (orthonormal[1:] ** 2).sum(axis=0))
        scales = np.sqrt(self._squares[degree, :, None] / self._df * (leverage + noise))
        return Components(self._weights[degree], levels + self._unit * centres, self._unit * scales)
