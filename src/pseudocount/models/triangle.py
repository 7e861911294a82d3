"""The stats of a regression: the R of a QR factorisation of its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pseudocount.errors import InputError
from pseudocount.files.container import Saved, require
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, floats


@dataclass(frozen=True, eq=False, repr=False)
class Triangle(Stats):
    count: Floats
    root: Floats
    """Rows with the same sums of squares and products as ``[features, values]``."""

    @classmethod
    def empty(cls, size: int) -> Self:
        """Until there are data, the number of features is unknown and the roots have no columns."""
        return cls(np.zeros(size), np.zeros((size, 0, 0)))

    def total(self, tally: Tally) -> Self:
        count, width = tally.amount(self.count), self.root.shape[-1]
        weights = np.ones(len(self.count)) if tally.weights is None else tally.weights
        scaled = self.root * np.sqrt(np.abs(weights))[:, None, None]
        order = np.argsort(tally.index, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(tally.index, minlength=tally.size)))
        root = np.zeros((tally.size, width, width))
        for group, rows in enumerate(members[:-1] if width else []):
            added, taken = (
                scaled[rows[side]].reshape(-1, width)
                for side in (weights[rows] > 0, weights[rows] < 0)
            )
            root[group] = _without(added, taken, count[group]) if len(taken) else triangulate(added)
        return type(self)(count, root)

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        return (self.count < 0) | np.isnan(self.root).any(axis=(-2, -1))

    def followed_by(self, other: Self) -> Self:
        widths = {stats.root.shape[-1] for stats in (self, other)} - {0} or {0}
        if len(widths) > 1:
            raise InputError(
                f"features has {min(widths) - 1} columns here and {max(widths) - 1} there."
            )
        (width,) = widths
        roots = [
            x.root if x.root.shape[-1] else np.zeros((len(x.count), width, width))
            for x in (self, other)
        ]
        return type(self)(np.append(self.count, other.count), np.concatenate(roots))

    @classmethod
    def from_saved(cls, saved: Saved, size: int) -> Self:
        count = checks.finite("stats.count", saved.array("stats.count", np.float64, size))
        root = checks.finite("stats.root", saved.array("stats.root", np.float64, size, None, None))
        require(
            root.shape[1] == root.shape[2] and not np.tril(root, -1).any(), "root is no triangle"
        )
        return cls(count, root)


def triangulate(rows: Floats) -> Floats:
    """The square upper triangle, with no negative diagonal, equivalent to some rows."""
    width = rows.shape[-1]
    padding = np.zeros((*rows.shape[:-2], max(width - rows.shape[-2], 0), width))
    root = floats(np.linalg.qr(np.concatenate([rows, padding], axis=-2), mode="r"))
    return floats(np.where(np.diagonal(root, axis1=-2, axis2=-1)[..., None] < 0, -root, root))


def _without(added: Floats, taken: Floats, count: float) -> Floats:
    """The triangle of some rows less others, or NaN if the others cannot have been among them.

    The subtraction is done in an orthonormal basis, where the condition number does no harm.
    """
    basis, root = np.linalg.qr(np.vstack([added, taken]))
    kept, removed = basis[: len(added)], basis[len(added) :]
    shares, directions = np.linalg.eigh(kept.T @ kept - removed.T @ removed)
    rows = np.sqrt(np.abs(shares))[:, None] * (directions.T @ root)
    remaining = (shares > 1e-14) & (count > 0)
    if np.any(np.abs(rows[~remaining]) > 1e-5 * np.linalg.norm(root, axis=0)):
        return np.full_like(root, np.nan)
    return triangulate(rows[remaining])
