"""Belief about the coefficients of a regression, which lie on the last axis.

Spread is held as `root`, an upper triangle with ``root.T @ root`` the precision. Forming the
precision itself would square the condition number.
"""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Distribution, Interval, Numbers, scipy_stats
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.labels import Axis, matched
from pseudocount.distributions.normal import Bell, Normal, StudentT
from pseudocount.errors import InputError
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats
from pseudocount.numerics.special import LOG_2PI, log_gamma_moment


class MultivariateNormal(Distribution):
    """Coefficients when the noise is known."""

    domains: ClassVar = {"loc": checks.finite, "root": checks.finite}
    event_axes: ClassVar = {"loc": 1, "root": 2}
    _entry = "coefficient"
    loc: Floats
    root: Floats

    def __init__(self, mean: Numbers, root: Numbers) -> None:
        super().__init__(mean, root)

    def project(self, features: Numbers, extra_variance: float = 0.0) -> Bell:
        """Belief about ``features @ coefficients`` for each row, which is the last axis."""
        *groups, names = self.labels or [None]
        features = checks.finite("features", matched("features", features, Axis("features", names)))
        if features.shape[-1:] != self.loc.shape[-1:] or features.ndim > 2:
            raise InputError(
                f"features must be rows of {self.loc.shape[-1]}, not {features.shape}."
            )
        whitened = np.linalg.solve(self.root.mT, np.atleast_2d(features).T)
        centre = self.loc @ features.T
        spread = np.sqrt((whitened**2).sum(axis=-2) + extra_variance).reshape(np.shape(centre))
        return self._bell(centre, spread)._labelled(*groups, *[None] * (features.ndim - 1))

    def marginals(self) -> Bell:
        """Belief about each coefficient alone."""
        return self.project(np.eye(self.loc.shape[-1]))._labelled(*self.labels)

    def mean(self) -> Floats:
        return self.marginals().mean()

    def var(self) -> Floats:
        return self.marginals().var()

    def mode(self) -> Floats:
        return self.loc

    def interval(self, mass: ArrayLike = 0.95) -> Interval:
        """The interval of each coefficient, which is both equal-tailed and shortest."""
        return self.marginals().interval(mass)

    hdi = interval

    def logpdf(self, x: Numbers) -> Floats:
        gap = checks.finite("x", matched("x", x, *self._axes())) - self.loc
        whitened = self.root @ gap[..., None]
        log_height = log_diagonal_product(self.root) - self.loc.shape[-1] * LOG_2PI / 2
        return floats(log_height + self._log_falloff((whitened**2).sum(axis=(-2, -1))))

    def to_scipy(self) -> Any:
        return scipy_stats().multivariate_normal(self.loc, self._inverse_precision())

    def _permuted(self, order: Any) -> Self:
        root = np.linalg.qr(self.root[..., order], mode="r")
        _, _, *noise = self.parameters.values()
        return type(self)(self.loc[..., order], root, *noise)

    def _inverse_precision(self) -> Floats:
        inverse = np.linalg.inv(self.root)
        return floats(inverse @ inverse.mT)

    def _bell(self, centre: Floats, spread: Floats) -> Bell:
        return Normal(centre, spread)

    def _log_falloff(self, squares: Floats) -> Floats:
        return -squares / 2

    def _draw_noise_sd(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return np.ones(size)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        unit = rng.standard_normal((*size, self.loc.shape[-1], 1))
        scatter = (np.linalg.inv(self.root) @ unit)[..., 0]
        return floats(self.loc + scatter * self._draw_noise_sd(rng, size)[..., None])


class MultivariateT(MultivariateNormal):
    """Coefficients when the noise is unknown: `root` is in units of the noise, integrated out."""

    domains: ClassVar = MultivariateNormal.domains | {
        "shape": checks.positive,
        "scale": checks.positive,
    }
    shape: Floats
    scale: Floats

    def __init__(self, mean: Numbers, root: Numbers, shape: Numbers, scale: Numbers) -> None:
        Distribution.__init__(self, mean, root, shape, scale)

    def marginal_precision(self) -> Gamma:
        """Belief about ``1 / noise variance``."""
        return Gamma(self.shape, self.scale)._labelled(*self.labels[:-1])

    def to_scipy(self) -> Any:
        spread = self._inverse_precision() * self.scale / self.shape
        return scipy_stats().multivariate_t(self.loc, spread, df=2 * self.shape)

    def _bell(self, centre: Floats, spread: Floats) -> Bell:
        rows = tuple(range(self.shape.ndim, np.ndim(centre)))
        shape, scale = np.expand_dims(self.shape, rows), np.expand_dims(self.scale, rows)
        return StudentT(2 * shape, centre, spread * np.sqrt(scale / shape))

    def _log_falloff(self, squares: Floats) -> Floats:
        return log_gamma_moment(self.shape, self.scale, floats(self.loc.shape[-1] / 2), squares / 2)

    def _draw_noise_sd(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return self.marginal_precision()._draw(rng, size) ** -0.5


def log_diagonal_product(triangle: Floats) -> Floats:
    return floats(np.log(np.abs(np.diagonal(triangle, axis1=-2, axis2=-1))).sum(axis=-1))
