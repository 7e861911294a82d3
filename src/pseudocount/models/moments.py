"""The count, mean and spread of measurements, kept about an origin near the mean."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.models.base import column
from pseudocount.models.stats import ROUNDING, Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, divide, select


@dataclass(frozen=True, eq=False, repr=False)
class Moments(Stats):
    """The mean is ``origin + offset``, so values near 1e12 still differ in their decimals."""

    count: Floats
    origin: Floats
    offset: Floats
    squares: Floats
    """The sum of squared distances from the mean."""
    doubt: Floats
    """How far forgetting may have left `squares` from the truth, through rounding."""

    @classmethod
    def of(cls, values: ArrayLike) -> Self:
        """An entry for each value."""
        return cls.each(column(checks.finite, "values", values))

    @classmethod
    def each(cls, values: Floats) -> Self:
        """As `of`, unchecked."""
        return cls(np.ones_like(values), values, *np.zeros((3, len(values))))

    @property
    def mean(self) -> Floats:
        return self.origin + self.offset

    def mean_above(self, level: Floats) -> Floats:
        """``mean - level``, without rounding the mean first."""
        return (self.origin - level) + self.offset

    def blend(self, level: Floats, level_share: Floats, mean_share: Floats) -> Floats:
        """A weighted average of a level and the mean, measured from whichever is nearer."""
        gap = self.mean_above(level)
        from_mean = self.origin + (self.offset - level_share * gap)
        return select(level_share < 0.5, from_mean, level + mean_share * gap)

    def total(self, tally: Tally) -> Self:
        added = tally.positive()
        count = tally.amount(self.count)
        origin = divide(added.sum(self.count * self.origin), added.sum(self.count))
        distance = select(self.count > 0, self.mean_above(origin[tally.index]), 0)
        offset = divide(tally.sum(self.count * distance), count)
        with np.errstate(over="ignore", invalid="ignore"):
            parts = self.squares + self.count * (distance - offset[tally.index]) ** 2
        squares, doubt = tally.sum(parts), added.sum(self.doubt)
        if tally.subtracts():
            doubt = doubt + ROUNDING * added.sum(parts + self.count * (1e-16 * self.origin) ** 2)
            squares = select((squares >= -doubt) & (squares <= doubt * (count == 0)), 0, squares)
        origin, doubt = np.where(count > 0, [origin, doubt], 0)
        return type(self)(count, origin, offset, squares, doubt)

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        return np.asarray(
            (np.minimum(self.count, self.squares) < 0) | ((self.count == 0) & (self.squares > 0))
        )
