"""The stats of a regression: the R of a QR factorisation of its rows."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pseudocount.errors import InputError
from pseudocount.io.container import Saved, require
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, divide, floats


@dataclass(frozen=True, eq=False, repr=False)
class Triangle(Stats):
    count: Floats
    root: Floats
    """Rows with the same sums of squares and products as ``[features, values]``."""
    forgotten: Floats
    """Each column's sum of squares over forgotten rows, whose rounding stays behind."""

    @classmethod
    def empty(cls, size: int, width: int = 0) -> Self:
        """Until there are data, the number of features is unknown and there are no columns."""
        return cls(np.zeros(size), np.zeros((size, width, width)), np.zeros((size, width)))

    @classmethod
    def of(cls, rows: Floats) -> Self:
        """An entry for each row."""
        return cls(np.ones(len(rows)), rows[:, None], np.broadcast_to(0.0, rows.shape))

    def total(self, tally: Tally) -> Self:
        count, width = tally.amount(self.count), self.root.shape[-1]
        weights = np.ones(len(self.count)) if tally.weights is None else tally.weights
        scaled = self.root * np.sqrt(np.abs(weights))[:, None, None]
        order = np.argsort(tally.index, kind="stable")
        members = np.split(order, np.cumsum(np.bincount(tally.index, minlength=tally.size)))
        root, forgotten = np.zeros((tally.size, width, width)), np.zeros((tally.size, width))
        for group, rows in enumerate(members[:-1] if width else []):
            added = scaled[rows[weights[rows] > 0]].reshape(-1, width)
            taken = scaled[rows[weights[rows] < 0]].reshape(-1, width)
            gone = np.abs(weights[rows]) @ self.forgotten[rows] + (taken**2).sum(axis=0)
            root[group] = (
                _less(added, taken, gone, count[group]) if len(taken) else triangulate(added)
            )
            forgotten[group] = gone if count[group] else 0
        return type(self)(count, root, forgotten)

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        return (self.count < 0) | np.isnan(self.root).any(axis=(-2, -1))

    def followed_by(self, *others: Self) -> Self:
        (other,) = others
        mine, theirs = self.root.shape[-1], other.root.shape[-1]
        if mine and theirs and mine != theirs:
            raise InputError(f"features has {theirs - 1} columns, but the model has {mine - 1}.")
        first = self if mine else self.empty(len(self.count), theirs)
        return Stats.followed_by(first, other if theirs else self.empty(len(other.count), mine))

    @classmethod
    def from_saved(cls, saved: Saved, size: int) -> Self:
        def read(domain: checks.Domain, name: str, *shape: int) -> Floats:
            return domain(name, saved.array(f"stats.{name}", np.float64, size, *shape))

        width = saved.arrays["stats.root"].shape[-1]
        root = read(checks.finite, "root", width, width)
        require(not np.tril(root, -1).any(), "its root is not a triangle")
        return cls(read(checks.finite, "count"), root, read(checks.nonnegative, "forgotten", width))


def triangulate(rows: Floats) -> Floats:
    """The square upper triangle, with no negative diagonal, equivalent to some rows."""
    width = rows.shape[-1]
    padding = np.zeros((*rows.shape[:-2], max(width - rows.shape[-2], 0), width))
    root = floats(np.linalg.qr(np.concatenate([rows, padding], axis=-2), mode="r"))
    return floats(np.where(np.diagonal(root, axis1=-2, axis2=-1)[..., None] < 0, -root, root))


def _less(added: Floats, taken: Floats, forgotten: Floats, count: float) -> Floats:
    """The triangle of some rows less others, or NaN if the others cannot have been among them."""
    basis, root = np.linalg.qr(np.vstack([added, taken]))
    # In an orthonormal basis the condition number does no harm.
    shares, directions = _signed_spectrum(*np.split(basis, [len(added)]))
    if shares[0] < 1e-10 or not count:
        # What remains is singular, so part of that basis is only rounding. Use the columns.
        lengths = np.sqrt((added**2).sum(axis=0) + forgotten)
        shares, directions = _signed_spectrum(divide(added, lengths), divide(taken, lengths))
        root = np.diag(lengths)
    remaining = (shares > 1e-14) & (count > 0)
    if np.any(np.abs(shares[~remaining]) > 1e-8):
        return np.full((added.shape[1],) * 2, np.nan)
    return triangulate(np.sqrt(shares[remaining, None]) * (directions.T @ root)[remaining])


def _signed_spectrum(added: Floats, taken: Floats) -> tuple[Floats, Floats]:
    return np.linalg.eigh(added.T @ added - taken.T @ taken)
