"""Draws among categories, with the shares known or uncertain. Categories lie on the last axis."""

from abc import abstractmethod
from itertools import islice
from typing import TYPE_CHECKING, Any, ClassVar

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pseudocount.distributions.base import Distribution, Interval, Numbers, scipy_stats
from pseudocount.distributions.binomial import Bernoulli, BetaBinomial, Binomial
from pseudocount.distributions.dirichlet import Dirichlet, shares
from pseudocount.distributions.discrete import Discrete
from pseudocount.distributions.keys import factorise
from pseudocount.distributions.labels import find, is_numbering, matched
from pseudocount.distributions.plot import MOST_INTERVALS, draw_bars
from pseudocount.errors import InputError
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, Ints, floats, select
from pseudocount.numerics.counts import log_beta_binomial
from pseudocount.numerics.exact import cross
from pseudocount.numerics.special import deviance, log_poisson_peak

if TYPE_CHECKING:
    from matplotlib.figure import Figure


class Categorical(Discrete):
    """One draw among categories: the position k with probability ``p[k]``.

    If the categories have names, `pmf` takes those too.

    >>> float(Categorical({"rain": 0.25, "sun": 0.75}).pmf("rain"))
    0.25
    """

    domains: ClassVar = {"p": checks.probability}
    event_axes: ClassVar = {"p": 1}
    _entry = "category"
    _subject = "count"
    p: Floats

    def __init__(self, p: Numbers) -> None:
        super().__init__(p)
        shares("p", self.p)

    def marginals(self) -> Bernoulli:
        """For each category, whether it is drawn."""
        return Bernoulli(self.p)._labelled(*self.labels)

    def logpmf(self, k: Numbers) -> Floats:
        """The log probability of each category, given by name or by position."""
        names = self.labels[-1] if self.labels else None
        if names is None or is_numbering(names):
            return super().logpmf(k)
        if names.dtype.kind in "iuf":
            raise InputError(
                "These categories are numbers, so k could be a name or a position. "
                "Take a name's probability as [name].p, or a position's as .p[position]."
            )
        wanted = np.asarray(matched("k", k, *self._axes()[:-1]), object)
        keys, codes = factorise("k", wanted.ravel())
        are_positions = keys.dtype.kind in "iuf"
        places = keys if are_positions else find("category", names, keys)
        return super().logpmf(places[codes].reshape(wanted.shape))

    def _table(self) -> tuple[Floats, Floats]:
        return floats(self._positions()), self.p

    def _columns(self, quantity: Any, mass: float) -> dict[str, Any]:
        return {"probability": quantity.p}

    def _by_quantity(self, draws: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(draws[..., None] == self._positions(), int)[..., None]

    def _drawn(self, name: str, groups: int | None = None) -> "Figure":
        titles = [title for title, _ in islice(self._titles(), MOST_INTERVALS)]
        return draw_bars(titles, self.p.ravel()[: len(titles)], self.p.size)

    def mean(self) -> Floats:
        """The expected value."""
        return floats(self.p @ self._positions())

    def var(self) -> Floats:
        """The variance."""
        return floats((self.p * (self._positions() - self.mean()[..., None]) ** 2).sum(axis=-1))

    def mode(self) -> Floats:
        """The most probable value."""
        return floats(self.p.argmax(axis=-1))

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        return scipy_stats().rv_discrete(values=(self._positions(), self.p))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        levels, draws = rng.random(size), np.empty(size, np.int64)
        for index in np.ndindex(self.batch_shape):
            edges = np.cumsum(self.p[index])[:-1]
            draws[:, *index] = np.searchsorted(edges, levels[:, *index], side="right")
        return draws

    def _positions(self) -> Ints:
        return np.arange(self.p.shape[-1])

    def _largest(self) -> Floats:
        return floats(self.p.shape[-1] - 1)

    def _logpmf(self, k: Floats) -> Floats:
        return self._log_pick(self.p, k)

    def _inner_log_tails(self, k: Floats) -> Floats:
        above = np.cumsum(self.p[..., ::-1], axis=-1)[..., ::-1]
        below = np.cumsum(self.p, axis=-1)
        return np.stack([self._log_pick(below, k), self._log_pick(np.roll(above, -1, -1), k)])

    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        """By bisection, one binary digit at a time."""
        k = floats(np.zeros(np.broadcast_shapes(self.batch_shape, tail.shape)))
        for digit in reversed(range(self.p.shape[-1].bit_length())):
            k = select(self._has_reached(k + 2**digit - 1, tail, upper), k, k + 2**digit)
        return select(tail == (0 if upper else 1), self._largest(), k)

    def _log_pick(self, table: Floats, k: Floats) -> Floats:
        rows = np.indices(self.batch_shape, sparse=True)
        with np.errstate(divide="ignore"):
            return floats(np.log(np.minimum(table[*rows, k.astype(np.intp)], 1)))


class _Tally(Distribution):
    """A vector of counts that add up to `trials`. Summaries are for each count alone."""

    _entry = "category"
    _subject = "count"
    trials: Floats

    @abstractmethod
    def marginals(self) -> Discrete:
        """The distribution of each count alone."""

    @abstractmethod
    def _logpmf(self, counts: Floats) -> Floats: ...

    def mean(self) -> Floats:
        """The expected value."""
        return self.marginals().mean()

    def var(self) -> Floats:
        """The variance."""
        return self.marginals().var()

    def interval(self, mass: ArrayLike = 0.95) -> Interval:
        """The equal-tailed interval of each count."""
        return self.marginals().interval(mass)

    def hdi(self, mass: ArrayLike = 0.95) -> Interval:
        """The shortest interval of each count."""
        return self.marginals().hdi(mass)

    def logpmf(self, counts: Numbers) -> Floats:
        """The log probability of these counts, in any order of draws."""
        given = matched("counts", counts, *self._axes(), counts=True)
        given = given.toarray() if hasattr(given, "toarray") else given
        counts = np.atleast_1d(checks.whole("counts", given))
        (categories,) = (getattr(self, name).shape[-1] for name in self.event_axes)
        if counts.shape[-1] != categories:
            raise InputError(f"counts has {counts.shape[-1]} categories, not {categories}.")
        return select(counts.sum(axis=-1) == self.trials, self._logpmf(counts), -np.inf)

    def pmf(self, counts: Numbers) -> Floats:
        """The probability of each value."""
        return floats(np.exp(self.logpmf(counts)))


class Multinomial(_Tally):
    """The count of each category in independent draws with shares p."""

    domains: ClassVar = {"trials": checks.whole, "p": checks.probability}
    event_axes: ClassVar = {"p": 1}
    p: Floats

    def __init__(self, trials: Numbers, p: Numbers) -> None:
        super().__init__(trials, p)
        shares("p", self.p)

    def marginals(self) -> Binomial:
        return Binomial(self.trials[..., None], self.p)._labelled(*self.labels)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        return scipy_stats().multinomial(np.int64(self.trials), self.p)

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        return rng.multinomial(np.int64(self.trials), self.p, size)

    def _logpmf(self, counts: Floats) -> Floats:
        n = self.trials[..., None]
        misfit = deviance(counts, n * self.p, cross(counts, floats(1), n, self.p))
        return floats((log_poisson_peak(counts) - misfit).sum(-1) - log_poisson_peak(self.trials))


class DirichletMultinomial(_Tally):
    """The count of each category in draws whose shares come from Dirichlet(alpha)."""

    domains: ClassVar = {"trials": checks.whole, "alpha": checks.positive}
    event_axes: ClassVar = {"alpha": 1}
    alpha: Floats

    def __init__(self, trials: Numbers, alpha: Numbers) -> None:
        super().__init__(trials, alpha)

    def marginals(self) -> BetaBinomial:
        share = Dirichlet(self.alpha).marginals()
        return BetaBinomial(self.trials[..., None], share.a, share.b)._labelled(*self.labels)

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        return scipy_stats().dirichlet_multinomial(self.alpha, np.int64(self.trials))

    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> Ints:
        return rng.multinomial(np.int64(self.trials), Dirichlet(self.alpha)._draw(rng, size))

    def _logpmf(self, counts: Floats) -> Floats:
        # Each category against all those before it.
        seen, strength = (np.cumsum(x, axis=-1)[..., :-1] for x in (counts, self.alpha))
        chain = log_beta_binomial(counts[..., 1:], seen, self.alpha[..., 1:], strength)
        return floats(chain.sum(axis=-1))
