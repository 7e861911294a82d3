"""The stats of the families in which each row adds to one total."""

from dataclasses import dataclass
from typing import Self

import numpy as np

from pseudocount.models.stats import DRIFT, Stats, Tally
from pseudocount.numerics.arrays import Floats, Mask


@dataclass(frozen=True, eq=False, repr=False)
class Summed(Stats):
    count: Floats
    amount: Floats
    """The sum of what the parameter acts on."""
    log_base: Floats
    """The part of the log likelihood that the parameter has no hand in."""

    @classmethod
    def each(cls, amounts: Floats, log_base: Floats) -> Self:
        return cls(np.ones_like(amounts), amounts, log_base)

    def total(self, tally: Tally) -> Self:
        count, amount = tally.amount(self.count), tally.amount(self.amount)
        emptied = (count == 0) & (np.abs(amount) <= DRIFT * tally.positive().sum(self.amount))
        return type(self)(
            count, np.where(emptied, 0, amount), tally.sum(self.log_base) * (count > 0)
        )

    def weight(self) -> Floats:
        return self.count

    def impossible(self) -> Mask:
        negative = np.minimum(self.count, self.amount) < 0
        return np.asarray(negative | ((self.count == 0) & (self.amount > 0)))
