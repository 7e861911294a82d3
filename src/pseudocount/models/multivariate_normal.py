"""Vectors of correlated measurements, whose mean and covariance are unknown."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Numbers
from pseudocount.distributions.keys import Column
from pseudocount.distributions.normal_inverse_wishart import (
    MultivariateStudentT,
    NormalInverseWishart,
    log_determinant,
)
from pseudocount.errors import InputError
from pseudocount.io.container import Saved
from pseudocount.models.base import estimate
from pseudocount.models.columns import matched_rows
from pseudocount.models.stats import DRIFT, ROUNDING, Stats, Tally
from pseudocount.models.variables import VariablesModel
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Indices, Mask, divide, floats, select
from pseudocount.numerics.special import log_rising


def _outer(vectors: Floats) -> Floats:
    return vectors[..., :, None] * vectors[..., None, :]


@dataclass(frozen=True, eq=False, repr=False)
class Scatter(Stats):
    """As `Moments`, for vectors. The mean is ``origin + offset``."""

    count: Floats
    origin: Floats
    offset: Floats
    products: Floats
    """The sum of the outer products of distances from the mean. Single rows have none."""
    doubt: Floats

    @classmethod
    def empty(cls, size: int, length: int = 0) -> Self:
        vectors = np.zeros((3, size, length))
        return cls(np.zeros(size), vectors[0], vectors[1], _outer(vectors[0]), vectors[2])

    @classmethod
    def from_saved(cls, saved: Saved, size: int) -> Self:
        return cls.empty(size, saved.arrays["prior.loc"].shape[-1]).like_in(saved)

    def total(self, tally: Tally) -> Self:
        from scipy.sparse import csr_array

        def summed(weights: Floats, values: Floats) -> Floats:
            places = tally.index, np.arange(len(weights))
            flat = values.reshape(len(values), int(np.prod(values.shape[1:])))
            sums = csr_array((weights, places), (tally.size, len(weights))) @ flat
            return floats(sums.reshape(tally.size, *values.shape[1:]))

        signed = np.ones(len(self.count)) if tally.weights is None else tally.weights
        count, added = tally.amount(self.count), signed.clip(0)
        origin = divide(summed(added * self.count, self.origin), summed(added, self.count)[:, None])
        gaps = (self.origin - origin[tally.index]) + self.offset
        offset = divide(summed(signed * self.count, gaps), count[:, None])
        gaps -= offset[tally.index]
        products = np.stack([summed(signed * self.count * each, gaps) for each in gaps.T], axis=1)
        products = (products + products.mT) / 2
        doubt = summed(added, self.doubt)
        if self.products.size:
            products += summed(signed, self.products)
        if tally.subtracts():
            parts = np.diagonal(self.products, axis1=1, axis2=2) + self.count[:, None] * gaps**2
            doubt += ROUNDING * summed(
                added, parts + self.count[:, None] * (1e-16 * self.origin) ** 2
            )
            squares = np.diagonal(products, axis1=1, axis2=2)
            kept = (squares < -doubt) | (squares > doubt * (count == 0)[:, None])
            products = products * _outer(kept)
        origin, doubt = np.where(count[:, None] > 0, [origin, doubt], 0)
        return type(self)(count, origin, offset, products, doubt)

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        squares = np.diagonal(self.products, axis1=1, axis2=2)
        sizes = np.sqrt(np.abs(squares) + self.doubt / DRIFT)
        lowest = np.linalg.eigvalsh(divide(self.products, _outer(sizes)))[:, 0]
        return np.asarray(
            (self.count < 0) | (lowest < -DRIFT) | ((self.count == 0) & squares.any(axis=1))
        )


class MultivariateNormalModel(VariablesModel[NormalInverseWishart, Scatter]):
    """A mean and a covariance, learned from ``values`` with a row for each vector.

    The variables take their names from a labelled prior, or else from the first frame or dict.

    >>> prior = NormalInverseWishart(mean=[0, 0], strength=1, df=3, scale=np.eye(2))
    >>> MultivariateNormalModel(prior).update(values=[[2, 4]]).posterior
    NormalInverseWishart(mean=[1, 2], strength=2, df=4, scale=[[3, 4], [4, 9]])
    """

    kind = "multivariate-normal"
    prior_types = (NormalInverseWishart,)
    stats_type = Scatter

    def _no_data(self, prior: NormalInverseWishart) -> Scatter:
        return Scatter.empty(1, getattr(prior, "size", 0))

    def _width(self) -> int:
        return self.prior.size

    def _permuted(self, order: Indices) -> Scatter:
        count, origin, offset, products, doubt = vars(self._table).values()
        products = products[:, *np.ix_(order, order)]
        return Scatter(count, origin[:, order], offset[:, order], products, doubt[:, order])

    def _matched(self, columns: dict[str, Any]) -> tuple[Self, dict[str, Any]]:
        axis = self._variables_axis()
        columns = matched_rows(columns, {"values": axis})
        return self._unchecked(variables=axis.keys), columns

    def _check_prior(self) -> None:
        super()._check_prior()
        if self.prior.size != self._table.origin.shape[1]:
            raise InputError(
                f"The prior must be of vectors of length {self._table.origin.shape[1]}."
            )

    def update(self, *, values: Numbers, by: Column = None, weights: Numbers | None = None) -> Self:
        """A new model that has also seen these vectors, a row for each.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._updated(by, weights, values=values)

    def _rows(self, *, values: ArrayLike) -> Scatter:
        rows = np.atleast_2d(checks.finite("values", values))
        if rows.shape[1:] != (self.prior.size,):
            raise InputError(
                f"values must be rows of {self.prior.size}, not of shape {rows.shape}."
            )
        return Scatter(np.ones(len(rows)), rows, 0 * rows, np.zeros((len(rows), 0, 0)), 0 * rows)

    def _sums(self) -> list[Floats]:
        return list(np.diagonal(self.posterior.scale, axis1=-2, axis2=-1).T)

    def _gap(self) -> Floats:
        return (self.stats.origin - self.prior.loc) + self.stats.offset

    def _products(self) -> Floats:
        """Within the data, and from the data to the prior mean."""
        share = self.stats.count * self.shrinkage()
        return self.stats.products + share[..., None, None] * _outer(self._gap())

    @property
    def posterior(self) -> NormalInverseWishart:
        """Belief about the mean and the covariance after the data."""
        prior, count = self.prior, self.stats.count
        mean = prior.loc + (count / (prior.strength + count))[..., None] * self._gap()
        scale = prior.scale + self._products()
        return self._labelled(
            NormalInverseWishart(mean, prior.strength + count, prior.df + count, scale)
        )

    def predictive(self) -> MultivariateStudentT:
        """The next vector."""
        mean, spread = self.posterior.marginal_mean(), self.posterior.strength + 1
        return self._labelled(
            MultivariateStudentT(mean.df, mean.loc, mean.scale * spread[..., None, None])
        )

    def log_evidence(self) -> Floats:
        """The log joint density of the vectors."""
        prior, count, size = self.prior, self.stats.count, self.prior.size
        whitened = np.linalg.solve(prior.root, np.linalg.solve(prior.root, self._products()).mT)
        # Under a strong prior, the ratio of the determinants would round to 1.
        slight = np.abs(whitened).max(axis=(-2, -1)) < 1
        before, after = log_determinant(prior.root), log_determinant(self.posterior.root)
        small = np.log1p(np.linalg.eigvalsh(whitened).clip(0)).sum(axis=-1)
        growth = select(slight, small, after - before)
        rise = sum(log_rising((prior.df - at) / 2, count / 2) for at in range(size))
        constant = size * (count * np.log(np.pi) + np.log1p(count / prior.strength))
        return floats(rise - (prior.df * growth + count * after + constant) / 2)

    def mle(self) -> tuple[Floats, Floats]:
        """The mean and the covariance."""
        stats, count = self.stats, self.stats.count[..., None]
        mean = select(count > 0, stats.origin + stats.offset, np.nan)
        return mean, estimate(stats.products, count[..., None])

    def map_estimate(self) -> tuple[Floats, Floats]:
        """The mean and the covariance at the joint mode."""
        return self.posterior.mode()

    def shrinkage(self) -> Floats:
        """The prior mean's share in the posterior mean. The rest is the MLE's."""
        return self.prior.strength / (self.prior.strength + self.stats.count)
