"""A percentile of all rows, with users as the unit (Deng, Knoblich and Lu, 2018).

To first order, a sample percentile errs by ``−slope × (share of rows below it − p)``, where the
slope is that of the quantile function. That share is a ratio of sums over users. So each user gets
a pseudo-value, whose ratio to their rows is the percentile and has its variance.
"""

import math
from dataclasses import dataclass

import numpy as np
from scipy import special

from pseudocount.io.batch import Batch
from pseudocount.metrics.base import Taken
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.means import Measurements
from pseudocount.numerics.arrays import Floats, Indices, floats

LEAST_IN_TAIL = 5
"""Rows expected beyond the percentile. With under 4, the largest is not even a 97.5% bound."""
_LEVEL = 0.975
"""The slope is measured across a 95% interval, as Woodruff's (1952) is."""


@dataclass(frozen=True)
class Percentile(Taken, Measurements):
    NEEDS_ROWS = True
    SHOWS_SKEWNESS = False  # pseudo-values are as skewed as a rare outcome, whatever the percentile

    percent: float

    @property
    def subject(self) -> str:
        return f"p{self.percent:g} of {self.of.subject}"

    @property
    def measure(self) -> str:
        return self.subject

    def described(self, unit: str | None = None) -> str:
        return f"the {self.subject}"

    @property
    def is_ratio(self) -> bool:
        return True

    @property
    def least_rows(self) -> int:
        return math.ceil(round(100 * LEAST_IN_TAIL / min(self.percent, 100 - self.percent), 6))

    def observations(self, batch: Batch) -> Observations:
        return Observations(self.of.observations(batch).values)

    def per_unit(self, rows: Observations, user: Indices | None, arm: Indices) -> Observations:
        user = np.arange(len(arm)) if user is None else user
        values, sizes = np.full(len(arm), np.nan), np.zeros(len(arm))
        arm_of_row = arm.astype(np.min_scalar_type(-arm.max(initial=0) - 1))[user]
        arm_of_row[np.isnan(rows.values)] = -1
        for each in np.flatnonzero(np.bincount(arm)):
            own = arm_of_row == each
            if np.count_nonzero(own) >= self.least_rows:
                weights = None if rows.weights is None else rows.weights[own]
                ranked = _Ranked(rows.values[own], user[own], weights)
                values[ranked.users] = ranked.pseudo_values(self.percent / 100)
                sizes[ranked.users] = ranked.rows
                del ranked  # before the next arm's rows are copied
        return Observations(values, sizes)


class _Ranked:
    """One arm's rows in order of value. The rows of a user share any weight."""

    def __init__(self, values: Floats, user: Indices, weights: Floats | None) -> None:
        self.values, self.user = values, user
        counts = np.bincount(user)
        self.users = np.flatnonzero(counts)
        self.rows = counts[self.users].astype(np.float64)
        if weights is None:
            self.ordered, self.before = np.sort(values), None
            self.weights = np.ones(len(self.users))
        else:
            order = np.argsort(values, kind="stable")
            self.ordered, self.before = values[order], np.append(0, weights[order][:-1].cumsum())
            self.weights = np.bincount(user, weights)[self.users] / self.rows
        self.total = self.weights @ self.rows

    def pseudo_values(self, p: float) -> Floats:
        ordered, n, percentile = self.ordered, len(self.ordered), self.quantile(p)
        # Rows that tie with the percentile count on whichever side leaves the share nearer to p.
        ends = np.searchsorted(ordered, percentile), np.searchsorted(ordered, percentile, "right")
        cuts = [int(cut) for cut in ends if 0 < cut < n]
        if not cuts:
            return percentile * self.rows
        cut = min(cuts, key=lambda cut: abs(self.share(cut) - p))
        below = np.bincount(self.user[self.values < ordered[cut]], minlength=self.users[-1] + 1)
        excess = below[self.users] - self.share(cut) * self.rows
        squares = (self.weights * excess / self.total) ** 2
        if len(squares) < 2 or not (error := math.sqrt(squares.sum())):
            return percentile * self.rows
        # Satterthwaite's degrees of freedom, which are few where a few users hold the whole tail.
        df = min(2 * error**4 / (squares @ squares), len(squares) - 1)
        reach = special.stdtrit(df, _LEVEL) * max(error, math.sqrt(p * (1 - p) / n))
        low, high = self.quantile(max(p - reach, 0)), self.quantile(min(p + reach, 1))
        # The longer side, since the slope can change sharply: in a tail, or beside many zeros.
        width = 2 * max(high - percentile, percentile - low)
        # Among tied values a percentile moves in steps, so it is known to no better than one.
        step = ordered[cut] - ordered[cut - 1]
        slope = (width + step) / (2 * special.ndtri(_LEVEL) * error)
        return floats(percentile * self.rows - slope * excess)

    def share(self, cut: int) -> float:
        """Of the rows before this place."""
        return float((cut if self.before is None else self.before[cut]) / self.total)

    def quantile(self, p: float) -> float:
        """Interpolated between neighbours, as NumPy's and SQL's ``percentile_cont`` are."""
        if self.before is not None:
            return float(np.interp(p * self.before[-1], self.before, self.ordered))
        place = p * (len(self.ordered) - 1)
        below, above = self.ordered[math.floor(place)], self.ordered[math.ceil(place)]
        return float(below + (place % 1) * (above - below))
