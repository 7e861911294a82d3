"""What distributions of a count share: tails, and regions by enumeration."""

from abc import abstractmethod

import numpy as np

from pseudocount.distributions.base import Interval, Numbers, Univariate
from pseudocount.errors import InputError
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Mask, floats, select

MOST_VALUES = 20_000_000
_TIE = 1e-13  # masses this close are equal but for rounding


class Discrete(Univariate):
    """A distribution on 0, 1, 2, ... Its intervals include both ends and hold at least the mass."""

    _subject = "count"

    @abstractmethod
    def _largest(self) -> Floats:
        """The greatest possible count."""

    @abstractmethod
    def _logpmf(self, k: Floats) -> Floats:
        """For whole k from 0 to the largest."""

    @abstractmethod
    def _inner_log_tails(self, k: Floats) -> Floats:
        """As `_log_tails`, for whole k from 0 to one less than the largest."""

    def logpmf(self, k: Numbers) -> Floats:
        """The log probability of each value."""
        k = self._checked(checks.number, "k", k)
        possible = checks.whole.holds(k) & (k <= self._largest())
        return select(possible, self._logpmf(select(possible, k, 0)), -np.inf)

    def pmf(self, k: Numbers) -> Floats:
        """The probability of each value."""
        return floats(np.exp(self.logpmf(k)))

    def _log_tails(self, x: Floats) -> Floats:
        none, every = x < 0, x >= self._largest()
        below, above = self._inner_log_tails(select(none | every, 0, np.floor(x)))
        below = np.select([none, every], [-np.inf, 0], below)
        return np.stack([below, np.select([none, every], [0, -np.inf], above)])

    def _has_reached(self, k: Floats, tail: Floats, upper: bool) -> Mask:
        """Whether k is at or past the quantile."""
        with np.errstate(divide="ignore"):
            goal = np.log(tail)
        below, above = self._log_tails(k)
        return np.asarray(above <= goal * (1 - _TIE) if upper else below >= goal * (1 + _TIE))

    def _table(self) -> tuple[Floats, Floats]:
        """All counts but the negligible, and their probabilities, for one distribution."""
        first, last = float(self.ppf(1e-15)), float(self.isf(1e-15))
        if last - first > MOST_VALUES:
            raise InputError(f"{self!r} has too many likely values to rank. Use interval().")
        counts = np.arange(first, last + 1)
        return counts, self.pmf(counts)

    def _shortest(self, mass: Floats) -> Interval:
        shape = np.broadcast_shapes(self.batch_shape, mass.shape)
        ends = list(
            map(Discrete._shortest_run, self._each(shape), np.broadcast_to(mass, shape).flat)
        )
        lower, upper = np.transpose(ends).reshape(2, *shape)
        return lower, upper

    def _shortest_run(self, mass: float) -> Interval:
        return shortest_run(*self._table(), mass)

    def _region(self, mass: Floats) -> list[Interval]:
        return likeliest_runs(*self._table(), mass)


def shortest_run(counts: Floats, shares: Floats, mass: float) -> Interval:
    """Of the shortest runs of counts that hold the mass, the one that holds most."""
    before = np.append(0, np.cumsum(shares))
    stops = np.searchsorted(before, before[:-1] + mass * (1 - _TIE))
    starts = np.flatnonzero(stops <= len(counts))
    stops = stops[starts]
    best = np.lexsort((before[starts] - before[stops], stops - starts))[0]
    return counts[starts[best]], counts[stops[best] - 1]


def likeliest_runs(counts: Floats, shares: Floats, mass: Floats | float) -> list[Interval]:
    """The fewest counts that hold the mass, as runs."""
    order = np.argsort(-shares, kind="stable")
    needed = np.searchsorted(np.cumsum(shares[order]), mass * (1 - _TIE)) + 1
    chosen = np.sort(counts[order[:needed]])
    runs = np.split(chosen, np.flatnonzero(np.diff(chosen) > 1) + 1)
    return [(run[0], run[-1]) for run in runs]
