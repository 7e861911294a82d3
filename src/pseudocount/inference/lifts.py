"""Many arms, each against a control of its own, at once.

``P(X ≤ ratio Y + difference)`` is averaged over the quantiles of whichever of the two is narrower,
so that what is averaged changes slowly. `inference.arms` takes the shapes too extreme for that.
"""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.polynomial.hermite_e import hermegauss
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.beta import Beta
from pseudocount.distributions.gamma import Gamma
from pseudocount.distributions.normal import Normal, StudentT
from pseudocount.distributions.skewed_t import SkewedT, skewed, unskewed
from pseudocount.inference import arms
from pseudocount.numerics.arrays import Floats, Mask, select
from pseudocount.numerics.quadrature import tanh_sinh_rule
from pseudocount.numerics.roots import bracketed_root

_SCORES, _GAUSS = hermegauss(20)
_BELL_RULE = special.ndtr(_SCORES), _GAUSS / _GAUSS.sum()
_BELL_SHAPE, _MOST_SHAPE = 100, 1e11
"""Shapes from the first up count as bell-shaped, and those above the second as extreme."""
_SEARCH_RULE, _FINE_RULE = tanh_sinh_rule(49), tanh_sinh_rule(193)


@dataclass(frozen=True)
class _Family:
    """SciPy's functions, which take no care of the far tails and are the quicker for it."""

    cdf: Callable[..., Floats]
    ppf: Callable[..., Floats]
    shapes: int
    """How many of the first parameters say how near to normal it is."""
    lowest: float = -np.inf
    highest: float = np.inf
    least_shape: float = 0.5


_FAMILIES = {
    Beta: _Family(lambda a, b, x: special.betainc(a, b, x.clip(0, 1)), special.betaincinv, 2, 0, 1),
    Gamma: _Family(
        lambda shape, rate, x: special.gammainc(shape, rate * x.clip(0)),
        lambda shape, rate, q: special.gammaincinv(shape, q) / rate,
        shapes=1,
        lowest=0,
    ),
    StudentT: _Family(
        lambda df, loc, scale, x: special.stdtr(df, (x - loc) / scale),
        lambda df, loc, scale, q: loc + scale * special.stdtrit(df, q),
        shapes=1,
        least_shape=5,
    ),
    SkewedT: _Family(
        lambda df, loc, scale, skew, x: special.stdtr(df, unskewed((x - loc) / scale, skew)),
        lambda df, loc, scale, skew, q: loc + scale * skewed(special.stdtrit(df, q), skew),
        shapes=1,
        least_shape=5,
    ),
    Normal: _Family(
        lambda loc, sd, x: special.ndtr((x - loc) / sd),
        lambda loc, sd, q: loc + sd * special.ndtri(q),
        shapes=0,
    ),
}


class Lifts:
    """`arm` and `control` are equally long arrays of one family.

    >>> lifts = Lifts(Beta([2], [1]), Beta([1], [1]))
    >>> lifts.below(1).round(6).tolist()
    [0.333333]
    """

    def __init__(self, arm: Continuous, control: Continuous) -> None:
        self._arm, self._control, self._family = arm, control, _FAMILIES[type(arm)]
        self._x, self._y = (
            np.array(np.broadcast_arrays(*each.parameters.values()))[..., None]
            for each in (arm, control)
        )
        shapes = np.concatenate([each[: self._family.shapes, :, 0] for each in (self._x, self._y)])
        least, most = shapes.min(axis=0, initial=np.inf), shapes.max(axis=0, initial=0)
        self._extreme = np.flatnonzero((least < self._family.least_shape) | (most > _MOST_SHAPE))
        self._bell = bool(np.all(least >= _BELL_SHAPE))
        for each in self._x, self._y:
            each[: self._family.shapes, self._extreme] = _BELL_SHAPE
        self._quartiles = [self._ppf(each, np.array([0.25, 0.75])).T for each in (self._x, self._y)]

    def below(self, ratio: float) -> Floats:
        """``P(arm ≤ ratio × control)``."""
        found: Floats = self._average(relative=True, rule=_FINE_RULE)(
            np.full((self._x.shape[1], 1), ratio), 0.0
        )[:, 0]
        for at in self._extreme:
            found[at] = arms.ratio_cdf(self._arm[at], self._control[at])(ratio)
        return found.clip(0, 1)

    def difference(self, mass: float) -> Floats:
        """The two ends of each equal-tailed interval of ``arm - control``."""
        below, (levels, x, y) = self._average(relative=False), self._corners(mass)
        ends = _solved(lambda at: below(1.0, at), levels, x - y)
        return self._with_extremes(ends, arms.difference_interval, mass)

    def ratio(self, mass: float) -> Floats:
        """The same of ``arm / control``, which is NaN where the control may well be 0 or less."""
        below, (levels, x, y) = self._average(relative=True), self._corners(mass)
        if self._family.lowest == 0:
            ends = np.exp(_solved(lambda at: below(np.exp(at), 0.0), levels, np.log(x / y)))
        else:
            y = np.where(y.min(axis=(0, 2), keepdims=True) > 0, y, np.nan)
            corners = x[:, None] / np.concatenate([y, y[..., ::-1]])
            bracket = np.array([corners.min(axis=(0, 1)), corners.max(axis=(0, 1))])
            ends = _solved(lambda at: below(at, 0.0), levels, bracket)
        return self._with_extremes(ends, arms.ratio_interval, mass)

    def _ppf(self, parameters: Floats, levels: Floats) -> Floats:
        return self._family.ppf(*parameters, levels.clip(1e-17, 1 - 1e-16))

    def _corners(self, mass: float) -> tuple[Floats, Floats, Floats]:
        """The two levels; and quantiles of both, by end of bracket, arm and level, around them."""
        tail = (1 - mass) / 2
        around = np.array([[tail / 2, 1 - tail / 2], [tail**0.5, 1 - tail**0.5]])[:, None]
        levels = np.array([tail, 1 - tail])
        return levels, self._ppf(self._x, around), self._ppf(self._y, 1 - around)

    def _average(
        self, relative: bool, rule: tuple[Floats, Floats] = _SEARCH_RULE
    ) -> Callable[[Any, Any], Floats]:
        """The probability as a function of ratios and differences, which have a row an arm."""
        (x_low, x_high), (y_low, y_high) = self._quartiles
        x_width, y_width = x_high - x_low, y_high - y_low
        if relative:
            x_width, y_width = x_width * np.abs(y_low + y_high), y_width * np.abs(x_low + x_high)
        swap: Mask = np.reshape(x_width < y_width, (-1, 1))
        narrow, wide = (
            np.where(swap, *pair)[..., None] for pair in ((self._x, self._y), (self._y, self._x))
        )
        family, (levels, weights) = self._family, _BELL_RULE if self._bell else rule
        nodes = self._ppf(narrow, levels)

        def below(ratio: Any, difference: Any) -> Floats:
            slope = np.where(swap, 1 / np.where(ratio == 0, 1e-300, ratio), ratio)[..., None]
            shift = np.where(swap, -difference, difference)[..., None]
            start, end, at = np.zeros(()), np.ones(()), nodes
            if family.lowest == 0 and not self._bell:
                # Where the wider one's support ends there is a kink, so integrate up to it.
                start, end = (
                    family.cdf(*narrow, (edge - shift) / slope) for edge in (0, family.highest)
                )
                kinked = np.any((start > 1e-12) | (end < 1 - 1e-12), axis=(1, 2))
                at = np.broadcast_to(nodes, (*start.shape[:2], len(levels))).copy()
                at[kinked] = self._ppf(narrow[:, kinked], (start + (end - start) * levels)[kinked])
            inside = 1 - end + (end - start) * family.cdf(*wide, slope * at + shift)
            share = inside @ weights
            return select(swap & (slope[..., 0] > 0), 1 - share, share)

        return below

    def _with_extremes(self, ends: Floats, interval: Any, mass: float) -> Floats:
        for at in self._extreme:
            ends[at] = interval(self._arm[at], self._control[at], mass)
        return ends.T


def _solved(below: Callable[[Floats], Floats], levels: ArrayLike, bracket: Floats) -> Floats:
    """On the scale of normal scores a distribution function is nearly straight."""
    target = special.ndtri(levels)
    return bracketed_root(
        lambda at: special.ndtri(below(at).clip(1e-300, 1 - 1e-16)) - target, *bracket
    )
