"""The sum over every way of cutting a series, by dynamic programming (Fearnhead, 2006).

With F[j] the evidence of the periods before a cut at j, and E[i, j] that of one segment::

    F[j] = odds of a cut × Σ F[i] · E[i, j]

The same from the far end gives the probability of each cut. The sum is taken under each of several
models of the segments, and they are averaged by their evidence.
"""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import NamedTuple, Self

import numpy as np
from scipy import special

from pseudocount.numerics.arrays import Floats, Indices

_SHORT_SHARE, _FEW = 0.25, 7
"""A segment with less of the series than this, or fewer periods, has a prior in step with its
length. Otherwise a steady series' many short stretches give too many chances of an odd one."""
_WORTH_LISTING = 0.06
"""The probability of a change, below which its places are not looked for. Most steady series are
under it, and need one round. At 0.15, fewer steps are found in a month with a weekly pattern."""
EVERY_PLACE = 40
"""Up to this many periods, a cut is tried between every two."""
_COARSE, _MOST_PLACES = 18, 600
"""A longer series is first cut at so many places or more, and at no more than this once refined."""
_WORTH_REFINING = 0.02
"""The probability of a cut, above which the places beside it are tried too."""
_WORTH_KEEPING = 2e-5
"""The probability of a cut, below which a place may be dropped as others are refined."""
_MOST_REFINEMENTS = 5
"""Each cuts a stretch into eight, so these reach every period of the longest series."""
_DRAWS = 400

_MOST_PAIRS = 2**13
"""Of series × places × places that are summed at once, so that the arrays stay in the cache."""
_IMPOSSIBLE = -1e100
"""A log evidence that, unlike −∞, can be subtracted from itself."""

Evidence = Callable[[Indices, Indices, Indices, Indices], Floats]
"""From some series' rows, the places in each, and which two places each segment starts and stops
at, to the log evidence by model, series and segment."""


class Cut(NamedTuple):
    """The first period of a new segment."""

    place: int
    earliest: int
    latest: int
    probability: float


@dataclass(frozen=True)
class Partitions:
    """Of one series. Arrays have a row for each model, and are given that there is a cut."""

    places: Indices
    """Where a segment may start or stop, with both ends."""
    evidence: Floats
    """Of the segment from one place to another, with the odds of a cut at its end."""
    forward: Floats
    shares: Floats
    """The posterior probability of each model."""
    steady_shares: Floats
    """The same, given that there is no cut."""
    prob_cut: Floats
    """At each place."""
    log_bayes_factor: float
    """For some change against none."""
    prior_log_odds: float
    """Of some change."""

    @property
    def prob_change(self) -> float:
        return float(special.expit(self.log_bayes_factor + self.prior_log_odds))

    def refined(self) -> Indices | None:
        """Places to try next, with new ones beside any where a cut is likely."""
        inner, chances = self.places[1:-1], self.prob_cut[1:-1] * self.prob_change
        weights = np.maximum(chances[1:], chances[:-1])
        coarse = np.flatnonzero((inner[1:] > inner[:-1] + 1) & (weights > _WORTH_REFINING))
        # Each stretch that is cut into eight adds seven places.
        room = (_MOST_PLACES - 2 * np.count_nonzero(self.prob_cut > _WORTH_KEEPING)) // 7
        if not len(coarse) or room <= 0:
            return None
        coarse = coarse[np.argsort(-weights[coarse])[:room]]
        closer = np.linspace(inner[coarse], inner[coarse + 1], 9)[1:-1].round().astype(np.intp)
        # Likely places stay with their neighbours, and so does a sparse grid of the others.
        keep = np.convolve(self.prob_cut > _WORTH_KEEPING, np.ones(3), "valid") > 0
        keep[:: max(len(keep) // _COARSE, 2)] = keep[-1] = True
        return np.union1d(inner[keep], closer)

    def per_period(self) -> Floats:
        """The probability of a cut before each period, shared evenly where places are far apart."""
        inner = self.places[1:-1]
        periods = np.arange(inner[0], inner[-1] + 1)
        nearest = np.searchsorted((inner[1:] + inner[:-1]) / 2, periods)
        found = np.zeros(self.places[-1])
        found[periods] = (self.prob_cut[1:-1] / np.bincount(nearest))[nearest]
        return found

    def cuts(self, mass: float) -> list[Cut]:
        """As many as the median draw has. Each owns the places nearer to it than to another.

        Their probabilities are given that there is a change at all.
        """
        drawn, chances = self._draws(), self.per_period()
        numbers = drawn.sum(axis=1)
        number = int(np.quantile(numbers, 0.5, method="lower"))
        typical = self.places[np.nonzero(drawn[numbers == number])[1]].reshape(-1, number)
        middles = np.median(typical, axis=0)
        bounds = [0, *np.ceil((middles[1:] + middles[:-1]) / 2).astype(int), len(chances)]
        found = []
        for (start, stop), seen in zip(pairwise(bounds), typical.T, strict=True):
            owned = (start <= self.places) & (self.places < stop)
            probability = float(drawn[:, owned].any(axis=1).mean())
            if probability > 0.5:
                # A cut far from all these draws is a further change, and no other date of this one.
                nearest = np.searchsorted(self.places, [seen.min(), seen.max()])
                around = self.places[(nearest + np.array([-2, 2])).clip(0, len(self.places) - 1)]
                start, stop = max(start, around[0]), min(stop, around[1] + 1)
                own = chances[start:stop]
                running = np.cumsum(own) / own.sum()
                ends = np.searchsorted(running, [(1 - mass) / 2, (1 + mass) / 2])
                best = int(own.argmax())
                first, last = int(min(ends[0], best)), int(max(ends[1], best))
                found.append(Cut(start + best, start + first, start + last, probability))
        return found

    def _draws(self) -> np.ndarray:
        """Seeded draws × places: whether the draw has a cut there."""
        rng, size = np.random.default_rng(0), len(self.places)
        models = rng.choice(len(self.shares), _DRAWS, p=self.shares / self.shares.sum())
        drawn, stops = np.zeros((_DRAWS, size), np.bool_), np.full(_DRAWS, size - 1)
        while len(going := np.flatnonzero(stops)):
            model, stop = models[going], stops[going]
            logs = self.forward[model] + self.evidence[model, :, stop]
            running = np.cumsum(np.exp(logs - self.forward[model, stop, None]), axis=1)
            stops[going] = np.sum(running < rng.random((len(going), 1)) * running[:, -1:], axis=1)
            drawn[going, stops[going]] = True
        drawn[:, 0] = False
        return drawn


@dataclass(frozen=True)
class CutSearch:
    """The sums for a batch of series, each of `count` periods and with places of its own."""

    evidence: Evidence
    log_prior: Floats
    """Of each model."""
    count: int
    shortest: int
    """The periods in a segment."""
    expected: float
    """The number of changes in a series, beforehand."""

    def segmentations(self, hints: Indices, mass: float) -> list["Segmentation"]:
        """`hints` has a row for each series, of places that are worth trying."""
        found = [Segmentation.none(self.count)] * len(hints)
        for row, partitions in self.partitions(hints):
            found[row] = Segmentation.of(partitions, mass)
        return found

    def partitions(self, hints: Indices) -> Iterator[tuple[int, Partitions]]:
        """Each row's, in any order. There are none if the periods are too few to cut."""
        count, first, last = self.count, self.shortest, self.count - self.shortest
        if last < first:
            return
        spaced = count if count <= EVERY_PLACE else min(max(int(1.3 * count**0.5), _COARSE), 300)
        grid = np.linspace(first, last, spaced).round().astype(np.intp)
        pending = {row: np.union1d(grid, own) for row, own in enumerate(hints.clip(first, last))}
        for left in reversed(range(_MOST_REFINEMENTS)):
            tried, pending = pending, {}
            waiting = sorted(tried, key=lambda row: -len(tried[row]))
            while waiting:
                size = max(_MOST_PAIRS // len(tried[waiting[0]]) ** 2, 1)
                rows, waiting = waiting[:size], waiting[size:]
                sums = self._summed(np.array(rows), [tried[row] for row in rows])
                for row, found in zip(rows, sums, strict=True):
                    if left and (closer := found.refined()) is not None:
                        pending[row] = closer
                    else:
                        yield row, found

    def _summed(self, rows: Indices, inner: Sequence[Indices]) -> Iterator[Partitions]:
        """A series with fewer places than the others repeats its end."""
        ends = np.array([len(each) + 1 for each in inner])
        size = int(ends.max()) + 1
        places = np.full((len(rows), size), self.count)
        places[:, 0] = 0
        for row, each in zip(places, inner, strict=True):
            row[1 : len(each) + 1] = each
        starts, stops = np.triu_indices(size, 1)
        with np.errstate(all="ignore"):  # a segment that is too short has no evidence
            fits = self.evidence(rows, places, starts, stops)
            log_weights = self._log_weights(places, ends[:, None], starts, stops)
        whole = self.log_prior[:, None] + fits[:, np.arange(len(rows)), ends - 1]
        is_segment = (log_weights > _IMPOSSIBLE) & (stops <= ends[:, None])
        # The last row has the prior alone, whose sum is the prior odds of any cut.
        evidence = np.full((len(fits) + 1, len(rows), size, size), _IMPOSSIBLE)
        evidence[:-1, :, starts, stops] = np.where(is_segment, fits, 0) + log_weights
        evidence[-1][:, starts, stops] = log_weights
        forward = _path_sums(evidence)
        backward = _path_sums(evidence[:-1, :, ::-1, ::-1].mT)[..., ::-1]
        forward, prior_log_odds = forward[:-1], forward[-1, :, -1]
        totals = self.log_prior[:, None] + forward[..., -1]
        total, steady = np.logaddexp.reduce(totals), np.logaddexp.reduce(whole)
        shares, steady_shares = np.exp(totals - total), np.exp(whole - steady)
        through = np.exp(forward + backward - forward[..., -1:])
        prob_cut = np.sum(shares[..., None] * through, axis=0).clip(0, 1)
        prob_cut[(places == 0) | (places == self.count)] = 0
        for at, own in enumerate(map(slice, ends + 1)):
            yield Partitions(
                places=places[at, own],
                evidence=evidence[:-1, at, own, own],
                forward=forward[:, at, own],
                shares=shares[:, at],
                steady_shares=steady_shares[:, at],
                prob_cut=prob_cut[at, own],
                log_bayes_factor=float(total[at] - steady[at] - prior_log_odds[at]),
                prior_log_odds=float(prior_log_odds[at]),
            )

    def _log_weights(
        self, places: Indices, ends: Indices, starts: Indices, stops: Indices
    ) -> Floats:
        """The prior of each segment, with the odds of the cut that it stops at."""
        count, shortest = self.count, self.shortest
        # A place stands for all those nearer to it than to another.
        edges = (places[:, 1:] + places[:, :-1]) / 2
        edges[:, 0] = shortest - 0.5
        edges[places[:, 1:] == count] = count - shortest + 0.5
        widths = np.pad(np.diff(edges), ((0, 0), (1, 1)))
        odds = np.where(places < count, widths * self.expected / (count - 2 * shortest + 1), 1)
        lengths = places[:, stops] - places[:, starts]
        logs = np.log(odds[:, stops] * np.minimum(lengths / max(count * _SHORT_SHARE, _FEW), 1))
        is_segment = (lengths >= shortest) & (lengths < count) & (stops <= ends)
        is_repeat = (starts >= ends) & (stops == starts + 1)
        return np.where(is_segment, logs, np.where(is_repeat, 0, _IMPOSSIBLE))


def _path_sums(evidence: Floats) -> Floats:
    """The log of F at each place, from the log of E in the last two axes."""
    by_stop = np.ascontiguousarray(np.moveaxis(evidence, (-1, -2), (0, 1)))
    sums = np.zeros(by_stop.shape[1:])
    for at in range(1, len(sums)):
        terms = sums[:at] + by_stop[at, :at]
        top = terms.max(axis=0)
        # exp is slow where it underflows.
        sums[at] = top + np.log(np.exp(np.maximum(terms - top, -100)).sum(axis=0))
    return np.moveaxis(sums, 0, -1)


@dataclass(frozen=True)
class Segmentation:
    """What is kept of some partitions. The prior odds of any change at all can still be moved."""

    log_bayes_factor: float
    prior_log_odds: float
    per_period: Floats
    possible_cuts: list[Cut]
    """These two are given that there is a change."""
    steady_shares: Floats
    """The probability of each model, given that there is none."""

    @classmethod
    def none(cls, count: int) -> Self:
        """For a series that cannot be cut."""
        return cls(0.0, -np.inf, np.zeros(count), [], np.zeros(0))

    @classmethod
    def of(cls, found: Partitions, mass: float) -> Self:
        cuts = found.cuts(mass) if found.prob_change > _WORTH_LISTING else []
        odds = found.log_bayes_factor, found.prior_log_odds
        return cls(*odds, found.per_period(), cuts, found.steady_shares)

    def shifted(self, log_odds: float) -> Self:
        return replace(self, prior_log_odds=self.prior_log_odds + log_odds)

    @property
    def prob_change(self) -> float:
        return float(special.expit(self.log_bayes_factor + self.prior_log_odds))

    @property
    def cuts(self) -> list[Cut]:
        """Those that are more probable than not."""
        scaled = (
            c._replace(probability=c.probability * self.prob_change) for c in self.possible_cuts
        )
        return [cut for cut in scaled if cut.probability > 0.5]

    @property
    def starts(self) -> Indices:
        return np.array([0, *(cut.place for cut in self.cuts)], np.intp)

    @property
    def likely_starts(self) -> Indices:
        """With a change that is in doubt too, since better seasons may yet show it."""
        return np.array([0, *(cut.place for cut in self.cuts or self.possible_cuts)], np.intp)
