"""Belief about the mean and the covariance of normal vectors, and about the next vector."""

from typing import Any, ClassVar

import numpy as np
from scipy import special

from pseudocount.distributions.base import Distribution, Numbers
from pseudocount.distributions.labels import matched
from pseudocount.distributions.normal import StudentT
from pseudocount.distributions.reciprocal_gamma import ReciprocalGamma
from pseudocount.errors import InputError
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide, floats
from pseudocount.numerics.special import LOG_2PI, log_rising


def root_of(name: str, matrix: Floats, size: int) -> Floats:
    """The lower Cholesky factor of a symmetric, positive definite matrix."""
    try:
        if matrix.shape[-2:] == (size, size) and np.allclose(matrix, matrix.mT, 1e-9, 0):
            return floats(np.linalg.cholesky(matrix))
    except np.linalg.LinAlgError:
        pass
    raise InputError(f"{name} must be a symmetric, positive definite {size} × {size} matrix.")


def log_determinant(root: Floats) -> Floats:
    """Of the matrix whose Cholesky factor is `root`."""
    return floats(2 * np.log(np.diagonal(root, axis1=-2, axis2=-1)).sum(axis=-1))


def _distance(root: Floats, gap: Floats) -> Floats:
    """Mahalanobis's, squared."""
    return floats(np.sum(np.linalg.solve(root, gap[..., None]) ** 2, axis=(-2, -1)))


class MultivariateStudentT(Distribution):
    """Student's t for vectors: a normal whose covariance is `scale` over Gamma(df / 2, df / 2)."""

    domains: ClassVar = {"df": checks.positive, "loc": checks.finite, "scale": checks.finite}
    event_axes: ClassVar = {"loc": 1, "scale": 2}
    _entry = "variable"
    df: Floats
    loc: Floats
    scale: Floats
    _root: Floats

    def __init__(self, df: Numbers, loc: Numbers, scale: Numbers) -> None:
        super().__init__(df, loc, scale)
        vars(self)["_root"] = root_of("scale", self.scale, self.loc.shape[-1])

    def marginals(self) -> StudentT:
        """Of each entry by itself."""
        spread = np.sqrt(np.diagonal(self.scale, axis1=-2, axis2=-1))
        return StudentT(self.df[..., None], self.loc, spread)._labelled(*self.labels)

    def mean(self) -> Floats:
        """The expected vector."""
        return self.marginals().mean()

    def logpdf(self, x: Numbers) -> Floats:
        """The log density of vectors along the last axis."""
        gap = checks.finite("x", matched("x", x, *self._axes())) - self.loc
        half, distance = self.loc.shape[-1] / 2, _distance(self._root, gap)
        peak = log_rising(self.df / 2, half) - half * np.log(np.pi * self.df)
        fall = (self.df / 2 + half) * np.log1p(distance / self.df)
        return floats(peak - log_determinant(self._root) / 2 - fall)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        normal = self._root @ rng.standard_normal((*size, self.loc.shape[-1], 1))
        return (
            self.loc + normal[..., 0] * np.sqrt(self.df / rng.chisquare(self.df, size))[..., None]
        )


class NormalInverseWishart(Distribution):
    """Belief about the mean and the covariance of normal vectors.

    ``covariance ~ InverseWishart(df, scale)`` and ``mean ~ Normal(loc, covariance / strength)``.
    The argument `mean` is the attribute `loc`. Summaries are pairs: (mean, covariance).
    """

    domains: ClassVar = {
        "loc": checks.finite,
        "strength": checks.positive,
        "df": checks.positive,
        "scale": checks.finite,
    }
    event_axes: ClassVar = {"loc": 1, "scale": 2}
    _entry = "variable"
    loc: Floats
    strength: Floats
    df: Floats
    scale: Floats
    root: Floats

    def __init__(self, mean: Numbers, strength: Numbers, df: Numbers, scale: Numbers) -> None:
        super().__init__(mean, strength, df, scale)
        vars(self)["root"] = root_of("scale", self.scale, self.size)
        checks.refuse(
            self.df <= self.size - 1, f"df{{row}}: {{}} is not above {self.size - 1}.", self.df
        )

    @property
    def size(self) -> int:
        """The length of a vector."""
        return int(self.loc.shape[-1])

    def marginal_mean(self) -> MultivariateStudentT:
        """Belief about the mean alone."""
        df = self.df - self.size + 1
        spread = self.scale / (df * self.strength)[..., None, None]
        return MultivariateStudentT(df, self.loc, spread)._labelled(*self.labels)

    def _quantities(self) -> dict[str, Any]:
        means, squares = self.marginal_mean().marginals(), np.diagonal(self.scale, 0, -2, -1)
        squares = np.broadcast_to(squares, means.batch_shape)
        return {"mean": means, "variance": ReciprocalGamma(means.df / 2, squares / 2)}

    def _by_quantity(self, draws: Floats) -> Floats:
        return np.stack([draws[..., 0, :], np.diagonal(draws[..., 1:, :], 0, -2, -1)], axis=-1)

    def mean(self) -> tuple[Floats, Floats]:
        """The expected value."""
        spare = np.maximum(self.df - self.size - 1, 0)[..., None, None]
        return self.marginal_mean().mean(), divide(self.scale, spare, np.inf)

    def mode(self) -> tuple[Floats, Floats]:
        """The most probable value."""
        return self.loc, self.scale / (self.df + self.size + 2)[..., None, None]

    def logpdf(self, mean: Numbers, covariance: Numbers) -> Floats:
        """The log density."""
        size, df, axes = self.size, self.df, self._axes()
        mean = matched("mean", mean, *axes)
        covariance = matched("covariance", covariance, *axes, *axes[-1:])
        root = root_of("covariance", checks.finite("covariance", covariance), size)
        trace = np.sum(np.linalg.solve(root, self.root) ** 2, axis=(-2, -1))
        distance = self.strength * _distance(root, checks.finite("mean", mean) - self.loc)
        constant = df * (log_determinant(self.root) - size * np.log(2)) + size * (
            np.log(self.strength) - LOG_2PI
        )
        twice = constant - (df + size + 2) * log_determinant(root) - trace - distance
        return floats(twice / 2 - special.multigammaln(df / 2, size))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        """The mean is the first row of each, and the covariance the rest. By Bartlett's method."""
        lower, places = (
            np.tril(rng.standard_normal((*size, self.size, self.size))),
            np.arange(self.size),
        )
        lower[..., places, places] = np.sqrt(
            rng.chisquare(self.df[..., None] - places, (*size, self.size))
        )
        root = np.linalg.solve(lower, self.root.mT).mT
        shift = (root @ rng.standard_normal((*size, self.size, 1)))[..., 0]
        mean = self.loc + shift / np.sqrt(self.strength)[..., None]
        return np.concatenate([mean[..., None, :], root @ root.mT], axis=-2)
