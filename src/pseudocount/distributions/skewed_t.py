"""Student's t with one side stretched and the other squeezed (Jones and Pewsey, 2009)."""

from typing import ClassVar, Self

import numpy as np
from numpy.typing import ArrayLike
from scipy import special

from pseudocount.distributions.base import Continuous
from pseudocount.distributions.normal import StudentT
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats

_MOST_SKEW = 2.0
"""One tail is then e⁴ times as long as the other, and more would hardly move a quantile."""
_LEVELS = (np.arange(4000) + 0.5) / 4000


def skewed(t: Floats, skew: Floats) -> Floats:
    """The sinh-arcsinh transform, moved so that it keeps the median at 0."""
    return floats(np.sinh(np.arcsinh(t) + skew) - np.sinh(skew))


def unskewed(x: Floats, skew: Floats) -> Floats:
    return floats(np.sinh(np.arcsinh(x + np.sinh(skew)) - skew))


class SkewedT(Continuous):
    """``loc + scale × skewed(t, skew)``, so `loc` is the median. With no skew it is Student's t.

    >>> SkewedT.through(5, 1.0, 2.0, 4.0, tail=0.025).ppf([0.025, 0.5, 0.975]).round(6).tolist()
    [1.0, 2.0, 4.0]
    """

    domains: ClassVar = {
        "df": checks.positive,
        "loc": checks.finite,
        "scale": checks.positive,
        "skew": checks.finite,
    }
    df: Floats
    loc: Floats
    scale: Floats
    skew: Floats

    def __init__(self, df: ArrayLike, loc: ArrayLike, scale: ArrayLike, skew: ArrayLike) -> None:
        super().__init__(df, loc, scale, skew)

    @classmethod
    def through(cls, df: Floats, lower: Floats, median: Floats, upper: Floats, tail: float) -> Self:
        """With `tail` beyond each end, and a median as near to the one given as it can have."""
        t = -special.stdtrit(df, tail)
        bulge, most = np.hypot(1, t) - 1, np.tanh(_MOST_SKEW)
        lean = (upper + lower - 2 * median) / (upper - lower)
        skew = np.arctanh(np.clip(lean * t / bulge, -most, most))
        scale = (upper - lower) / (2 * t * np.cosh(skew))
        return cls(df, (upper + lower) / 2 - scale * bulge * np.sinh(skew), scale, skew)

    def mean(self) -> Floats:
        return floats(self._quantiles().mean(axis=0))

    def var(self) -> Floats:
        return floats(self._quantiles().var(axis=0))

    def mode(self) -> Floats:
        quantiles = self._quantiles()
        peak = self._logpdf(quantiles).argmax(axis=0)
        return floats(np.take_along_axis(quantiles, peak[None], axis=0)[0])

    def _quantiles(self) -> Floats:
        """Evenly spaced, which gives the three summaries above to about three digits."""
        return self.ppf(_LEVELS.reshape(-1, *[1] * len(self.batch_shape)))

    def _t(self, x: Floats) -> Floats:
        return unskewed((x - self.loc) / self.scale, self.skew)

    def _logpdf(self, x: Floats) -> Floats:
        t, moved = self._t(x), (x - self.loc) / self.scale + np.sinh(self.skew)
        stretch = self.scale * np.hypot(1, moved) / np.hypot(1, t)
        return floats(StudentT(self.df)._logpdf(t) - np.log(stretch))

    def _log_tails(self, x: Floats) -> Floats:
        return StudentT(self.df)._log_tails(self._t(x))

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        t = StudentT(self.df)._quantile(tail, upper)
        return floats(self.loc + self.scale * skewed(t, self.skew))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Floats:
        return floats(self.loc + self.scale * skewed(rng.standard_t(self.df, size), self.skew))
