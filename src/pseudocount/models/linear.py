"""Linear regression. A prior is more rows, so one QR factorisation gives every answer."""

from typing import Any, ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Distribution, Numbers
from pseudocount.distributions.coefficients import (
    MultivariateNormal,
    MultivariateT,
    log_diagonal_product,
)
from pseudocount.distributions.keys import Column
from pseudocount.distributions.labels import is_labelled_vector, matched
from pseudocount.distributions.normal import Bell, Normal
from pseudocount.distributions.normal_inverse_gamma import NormalInverseGamma
from pseudocount.errors import InputError
from pseudocount.models.base import FALL, column
from pseudocount.models.columns import matched_rows
from pseudocount.models.triangle import Triangle, triangulate
from pseudocount.models.variables import VariablesModel
from pseudocount.numerics import checks, regression
from pseudocount.numerics.arrays import Floats, Indices, floats
from pseudocount.numerics.special import LOG_2PI


class Flat(Distribution):
    """The improper prior: flat in the coefficients and in the log of the noise."""

    domains: ClassVar = {}

    def __init__(self) -> None:
        super().__init__()

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        raise InputError("The flat prior is improper, so nothing can be drawn from it.")


class LinearModel(VariablesModel[Flat | Normal | NormalInverseGamma, Triangle]):
    """Coefficients, learned from a matrix of ``features`` and a column of ``values``.

    The prior is on each coefficient independently, and its mean and its sd or strength may be
    vectors. It is a `Normal` if `noise_sd` is known, a `NormalInverseGamma` if it is not, or by
    default flat, which gives least squares. For an intercept, include a column of ones.
    The features take their names from a labelled prior, or else from the first frame or dict.

    >>> line = LinearModel().update(features=[[1, 0], [1, 1], [1, 2]], values=[1, 2, 4])
    >>> line.posterior.mode().round(4).tolist()
    [0.8333, 1.5]
    """

    kind = "linear"
    parameter = "coefficient"
    prior_types = (Flat, Normal, NormalInverseGamma)
    stats_type = Triangle
    noise_sd: float | None

    def __init__(
        self, prior: Flat | Normal | NormalInverseGamma | None = None, noise_sd: float | None = None
    ) -> None:
        known = None if noise_sd is None else checks.positive.one("noise_sd", noise_sd)
        vars(self)["noise_sd"] = known
        super().__init__(Flat() if prior is None else prior)

    @property
    def posterior(self) -> MultivariateNormal:
        """The coefficients: normal if the noise is known, and Student-t if not."""
        return self._labelled(self._coefficients())

    def _coefficients(self) -> MultivariateNormal:
        root = self._updated_root()
        mean, squares, count = _solve(root), root[..., -1, -1] ** 2, self.stats.count
        root = root[..., :-1, :-1]
        if self.noise_sd is not None:
            return MultivariateNormal(mean, root / self.noise_sd)
        if isinstance(self.prior, NormalInverseGamma):
            return MultivariateT(
                mean, root, self.prior.shape + count / 2, self.prior.scale + squares / 2
            )
        if np.any(count <= root.shape[-1]):
            raise InputError(
                "Under a flat prior, learning the noise takes more rows than features."
            )
        # An exact fit leaves no spread at all, and the least positive number stands for that.
        scale = np.maximum(squares / 2, np.finfo(float).tiny)
        return MultivariateT(mean, root, (count - root.shape[-1]) / 2, scale)

    def predictive(self, features: Numbers) -> Bell:
        """A new value at each row of features. `posterior.project` leaves out the noise."""
        model, axis = self, self._variables_axis()
        features = checks.finite("features", matched("features", features, axis))
        if not self._table.root.size and features.ndim:  # with no data yet, learn their number
            model = self._with(_table=Triangle.empty(self._size(), features.shape[-1] + 1))
        return model.posterior.project(features, self._variance())

    def log_evidence(self) -> Floats:
        """The log joint density of the values, given their features."""
        if isinstance(self.prior, Flat):
            raise InputError("A flat prior is improper and has no evidence. Give a proper one.")
        root, count = self._updated_root(), self.stats.count
        squares = root[..., -1, -1] ** 2
        before, after = self._prior_rows()[:, :-1], root[..., :-1, :-1]
        occam = log_diagonal_product(before) - log_diagonal_product(after)
        if isinstance(self.prior, NormalInverseGamma):
            shape, scale = self.prior.shape, self.prior.scale
            return floats(regression.log_evidence(occam, squares, count, shape, scale))
        fit = -squares / (2 * self._variance()) - count * np.log(self._variance()) / 2
        return floats(occam + fit - count * LOG_2PI / 2)

    def mle(self) -> Floats:
        """The least-squares coefficients."""
        return _solve(self.stats.root)

    def map_estimate(self) -> Floats:
        """The mode of the posterior."""
        return _solve(self._updated_root())

    def _has_lost_digits(self, before: Self) -> bool:
        left = (self._table.root**2).sum(axis=-2)
        return bool(
            np.any((self._table.forgotten > FALL * left) & (self._table.count > 0)[:, None])
        )

    def _settings(self) -> dict[str, Any]:
        return {"noise_sd": self.noise_sd}

    def _check_prior(self) -> None:
        prior = self.prior
        if not isinstance(prior, Flat | (NormalInverseGamma if self.noise_sd is None else Normal)):
            raise InputError(
                "The prior of a LinearModel is a Normal with noise_sd, a NormalInverseGamma "
                f"without it, or None; not {prior!r} with noise_sd={self.noise_sd}."
            )
        if isinstance(prior, NormalInverseGamma) and (prior.shape.ndim or prior.scale.ndim):
            raise InputError("The prior's shape and scale must be single numbers.")

    def _has_prior_by_group(self) -> bool:
        return False

    def _matched_prior(self) -> Flat | Normal | NormalInverseGamma:
        prior, features = self.prior._matched("The prior", self._variables_axis()), self._width()
        if prior.batch_shape not in ((), (features,)):
            raise InputError(f"The prior has shape {prior.batch_shape}, for {features} features.")
        if self.variables is not None and len(self.variables) != features:
            raise InputError(f"There are {features} features, but {len(self.variables)} are named.")
        return prior

    def _permuted(self, order: Indices) -> Triangle:
        table, order = self._table, np.append(order, len(order))
        if not table.root.size:
            return table
        return Triangle(table.count, triangulate(table.root[..., order]), table.forgotten[:, order])

    def _matched(self, columns: dict[str, Any]) -> tuple[Self, dict[str, Any]]:
        features, values, axis = columns["features"], columns["values"], self._variables_axis()
        # Beside a column of values, a Series is a column too: the only feature.
        is_column = hasattr(features, "iloc") and features.ndim == 1
        is_column = is_column and (is_labelled_vector(values) or np.size(values) > 1)
        columns = matched_rows(columns, {} if is_column else {"features": axis})
        return self._unchecked(variables=axis.keys), columns

    def update(
        self,
        *,
        features: Numbers,
        values: Numbers,
        by: Column = None,
        weights: Numbers | None = None,
    ) -> Self:
        """A new model that has also seen these `values`, each with a row of `features`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, features=features, values=values)

    def _rows(self, *, features: ArrayLike, values: ArrayLike) -> Triangle:
        values, features = (
            column(checks.finite, "values", values),
            checks.finite("features", features),
        )
        if features.ndim < 2:  # one row, or else one feature
            features = features.reshape((1, -1) if len(values) == 1 else (-1, 1))
        if features.shape[:-1] != values.shape or not features.shape[-1]:
            raise InputError(f"features has shape {features.shape}, for {len(values)} values.")
        return Triangle.of(np.column_stack([features, values]))

    def _variance(self) -> float:
        return (self.noise_sd or 1.0) ** 2

    def _width(self) -> int:
        width = self._table.root.shape[-1]
        named = () if self.variables is None else self.variables.shape
        return width - 1 if width else (named or self.prior.batch_shape or (1,))[0]

    def _prior_rows(self) -> Floats:
        """Made-up rows that say what the prior says."""
        prior, size = self.prior, self._width()
        if isinstance(prior, Flat):
            return np.zeros((0, size + 1))
        firmness = self._variance() / prior.var() if isinstance(prior, Normal) else prior.strength
        rows = np.column_stack([np.eye(size), np.broadcast_to(prior.loc, size)])
        return floats(np.sqrt(firmness)[..., None] * rows)

    def _updated_root(self) -> Floats:
        root, rows = self.stats.root, self._prior_rows()
        groups = root.shape[:-2]
        root = root.reshape(*groups, root.shape[-2], rows.shape[-1])
        return triangulate(np.concatenate([root, np.broadcast_to(rows, groups + rows.shape)], -2))


def _solve(root: Floats) -> Floats:
    features = root[..., :-1, :-1]
    pivots = np.diagonal(features, axis1=-2, axis2=-1)
    if not features.shape[-1] or np.any(pivots <= 1e-14 * np.linalg.norm(features, axis=-2)):
        raise InputError(
            "The coefficients are not determined: there are too few rows, or one feature is a "
            "combination of others. Add rows, drop the feature or give a firmer prior."
        )
    return floats(np.linalg.solve(features, root[..., :-1, -1:])[..., 0])
