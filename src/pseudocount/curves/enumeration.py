"""The posterior probability of every subset of a design's predictors."""

from collections.abc import Sequence

import numpy as np
import scipy
from scipy import special

from pseudocount.curves.design import DesignMatrix
from pseudocount.models.triangle import triangulate
from pseudocount.numerics.arrays import Floats, Ints, Mask
from pseudocount.numerics.regression import ZellnerSiow

DEPENDENT = 1e-9
"""A column is determined by others that leave less than this share of its length."""

_KNOTS = 300
"""Enough to interpolate the log evidence within 1e-6."""
_MOST_CELLS = 1 << 20
"""Of the triangles that are worked on together."""


class Subsets:
    """Subset number s holds predictor ``order[i]`` if bit i of s is set.

    Every size is equally probable beforehand, and so is every subset of a size. A subset has no
    weight if one of its predictors adds nothing, or if it leaves no row to measure the noise by.
    """

    def __init__(self, design: DesignMatrix) -> None:
        places = design.places
        # The widest come first: they are worked on least often, and may hold narrower ones.
        self.order = sorted(np.flatnonzero(design.varies), key=lambda at: -len(places[at]))
        self._predictors = len(places)
        columns = np.concatenate([*(places[at] for at in self.order), [-1]])
        root = triangulate(design.root[:, columns])
        widths = [len(places[at]) for at in self.order]
        unexplained, ranks = _least_squares(root[..., None], np.zeros(1), widths)

        # Residuals as small as the rounding of y are all alike, so an exact fit is not improved on.
        offset = abs(design.means[-1]) * np.sqrt(design.rows) / design.lengths[-1]
        self.rounding = min((1e-13 + 1e-15 * offset) ** 2, 1e-4)
        self.unexplained = unexplained.clip(self.rounding, 1)
        self.log_evidence = np.full(len(ranks), -np.inf)
        for rank in np.unique(ranks[ranks <= design.rows - 2]):
            alike = ranks == rank
            self.log_evidence[alike] = _log_evidence(design.rows, rank, self.unexplained[alike])
        self.log_evidence -= self.log_evidence[0]

        sizes = np.zeros(1, np.int64)
        for _ in widths:
            sizes = np.r_[sizes, sizes + 1]
        log_prior = -np.log(special.comb(len(widths), np.arange(len(widths) + 1)))
        self.probability = special.softmax(self.log_evidence + log_prior[sizes])

    def members(self, subset: int) -> list[int]:
        return [int(at) for bit, at in enumerate(self.order) if subset >> bit & 1]

    def inclusion(self) -> Floats:
        """Each predictor's probability of belonging."""
        chances = np.zeros(self._predictors)
        for bit, at in enumerate(self.order):
            chances[at] = self.probability.reshape(-1, 2, 1 << bit)[:, 1].sum()
        return chances.clip(0, 1)

    def likeliest(self, most: int) -> Ints:
        ranked: Ints = np.argsort(-self.probability, kind="stable")[:most]
        return np.asarray(ranked[np.isfinite(self.log_evidence[ranked])])


def _least_squares(roots: Floats, ranks: Floats, widths: Sequence[int]) -> tuple[Floats, Floats]:
    """1 − R² and the rank, for each way to extend each subset by the predictors still to come.

    `roots` has a triangle for each subset, along its last axis: what the subset leaves of those
    predictors and of y. The rank is infinite once a predictor has added nothing.
    """
    if not widths:
        return roots[0, 0] ** 2, ranks
    if roots.size > _MOST_CELLS and len(ranks) > 1:
        halves = zip(np.split(roots, 2, axis=-1), np.split(ranks, 2), strict=True)
        found = np.array([_least_squares(*half, widths) for half in halves])
        interleaved = found.reshape(2, 2, -1, len(ranks) // 2).transpose(1, 2, 0, 3).reshape(2, -1)
        return interleaved[0], interleaved[1]
    without, within, added = roots, roots, np.zeros(len(ranks))
    for _ in range(widths[0]):
        is_new: Mask = np.abs(within[0, 0]) > DEPENDENT
        rest = within[1:, 1:]
        within = rest if is_new.all() else np.where(is_new, rest, _without_first(within))
        without, added = _without_first(without), added + is_new
    ranks = np.r_[ranks, np.where(added > 0, ranks + added, np.inf)]
    return _least_squares(np.concatenate([without, within], axis=-1), ranks, widths[1:])


def _without_first(roots: Floats) -> Floats:
    """Delete each triangle's first column, and restore its shape by Givens rotations."""
    rest = roots[:, 1:].copy()
    for row in range(len(rest) - 1):
        upper, lower = rest[row, row:], rest[row + 1, row:]
        angle = np.arctan2(lower[0], upper[0])
        cos, sin = np.cos(angle), np.sin(angle)
        upper[:], lower[:] = cos * upper + sin * lower, cos * lower - sin * upper
    return rest[:-1]


def _log_evidence(rows: int, rank: float, unexplained: Floats) -> Floats:
    """At one rank it is a smooth function of log(1 − R²), which many subsets interpolate."""

    def exact(shares: Floats) -> Floats:
        return np.asarray(ZellnerSiow(rows, np.full(len(shares), rank), shares).log_evidence)

    if len(unexplained) <= _KNOTS:
        return exact(unexplained)
    gains = -np.log(unexplained)
    knots = np.linspace(0, np.sqrt(gains.max() + 0.1), _KNOTS) ** 2
    spline = scipy.interpolate.make_interp_spline(knots, exact(np.exp(-knots)), k=5)
    return np.asarray(scipy.interpolate.PPoly.from_spline(spline)(gains))  # twice as quick
