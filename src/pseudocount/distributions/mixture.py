"""One of several distributions, each with its probability; and many such mixtures at once."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray
from scipy import special

from pseudocount.distributions.base import (
    Continuous,
    Interval,
    Numbers,
    Seed,
    brief,
    shortest_interval,
)
from pseudocount.distributions.described import Described
from pseudocount.distributions.discrete import Discrete, likeliest_runs, shortest_run
from pseudocount.distributions.labels import (
    Axis,
    Labels,
    distinct_keys,
    is_labelled_vector,
    matched,
)
from pseudocount.distributions.point import point_of
from pseudocount.distributions.region import level_set
from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats
from pseudocount.numerics.roots import bracket_around, bracketed_root

_EDGE = 600.0
"""A log or logit that a float can still tell from 0 or infinity."""
_HDI_MARGIN = 1e-3
_GRID_LEVELS = np.concatenate([[0], special.ndtr(np.linspace(-8, 8, 201)), [1]])
"""The quantiles of each component at which a mixture's density is searched for humps."""


@dataclass(frozen=True, eq=False, repr=False)
class Mixture(Described):
    """One of several distributions, each with its probability. It answers what they do.

    `log_weights` has the components along its last axis, and a dict or `names` may name them.
    A `MixtureModel` gives its prior, posterior and predictions as mixtures.

    >>> from pseudocount import Beta
    >>> either = Mixture([Beta(20, 80), Beta(80, 20)], np.log([0.5, 0.5]))
    >>> np.round(either.hpd_region(0.95), 3).tolist()
    [[0.124, 0.279], [0.721, 0.876]]
    """

    components: Sequence[Any]
    log_weights: Floats
    names: Sequence[Any] | None = None

    def __post_init__(self) -> None:
        """Match the weights with the names, and the components' labels with each other."""
        parts: Any = self.components
        names = self.names
        if is_labelled_vector(parts):
            names, parts = zip(*parts.items(), strict=True)
        logs = self.log_weights
        if is_labelled_vector(logs):
            axis = Axis("components", names and distinct_keys("components", list(names)))
            logs = checks.number("log_weights", matched("log_weights", logs, axis))
        vars(self)["log_weights"] = floats(logs)
        if np.any(np.abs(self.weights.sum(axis=-1) - 1) > 1e-6):
            raise InputError("log_weights must be the logs of probabilities that sum to 1.")
        groups, entries = Axis("labels"), Axis("labels")
        ordered = (
            each._matched(f"component {at}", groups, *[entries] * bool(each._entry))
            if each.labels
            else each
            for at, each in enumerate(parts)
        )
        vars(self).update(
            components=list(ordered) if isinstance(parts, list) else tuple(ordered), names=names
        )

    @property
    def batch_shape(self) -> tuple[int, ...]:  # type: ignore[override]
        """The shape of the array, if these are many mixtures."""
        shapes = [each.batch_shape for each in self.components]
        return np.broadcast_shapes(np.shape(self.log_weights)[:-1], *shapes)

    @property
    def labels(self) -> Labels:  # type: ignore[override]
        """Those of the components."""
        return next((each.labels for each in self.components if each.labels), ())

    @property
    def _entry(self) -> str:  # type: ignore[override]
        return str(self.components[0]._entry)

    @property
    def _subject(self) -> str:  # type: ignore[override]
        return str(self.components[0]._subject)

    @property
    def weights(self) -> Floats:
        """The probability of each component."""
        return floats(np.exp(self.log_weights))

    def _broadcast(self) -> tuple[list[Any], Floats]:
        """The components and the log weights, each broadcast to the batch's shape."""
        shape = self.batch_shape
        parts = [
            each if each.batch_shape == shape else type(each)(*each._spread(shape))
            for each in self.components
        ]
        return parts, np.broadcast_to(self.log_weights, (*shape, len(parts)))

    def _averaged(self, values: Sequence[Any]) -> Any:
        """Of a value for each of the broadcast components."""
        if isinstance(values[0], tuple):
            return tuple(map(self._averaged, zip(*values, strict=True)))
        own_axes = (None,) * (np.ndim(values[0]) - len(self.batch_shape))
        weights = (each[(..., *own_axes)] for each in np.moveaxis(self.weights, -1, 0))
        return floats(sum(w * np.where(w > 0, v, 0) for w, v in zip(weights, values, strict=True)))

    def _log_average(self, method: str, *arguments: Numbers) -> Floats:
        return self._log_sum([getattr(each, method)(*arguments) for each in self.components])

    def _log_sum(self, logs: Sequence[Any]) -> Floats:
        logs = np.broadcast_arrays(*logs)
        return floats(special.logsumexp(np.stack(logs, axis=-1) + self.log_weights, axis=-1))

    def mean(self) -> Any:
        """The expected value."""
        return self._averaged([each.mean() for each in self._broadcast()[0]])

    def var(self) -> Floats:
        """The variance."""
        mean, (parts, _) = np.nan_to_num(self.mean(), posinf=0), self._broadcast()
        return floats(self._averaged([each.var() + (each.mean() - mean) ** 2 for each in parts]))

    def std(self) -> Floats:
        """The standard deviation."""
        return floats(np.sqrt(self.var()))

    def _moments(self) -> tuple[Floats, Floats]:
        means, sds = zip(*(each._moments() for each in self._broadcast()[0]), strict=True)
        mean = self._averaged(means)
        gaps = [
            np.nan_to_num(each - np.nan_to_num(mean, posinf=0), posinf=np.inf) for each in means
        ]
        squares = [sd**2 + gap**2 for sd, gap in zip(sds, gaps, strict=True)]
        return mean, floats(np.sqrt(self._averaged(squares)))

    def logpdf(self, *x: Numbers) -> Floats:
        """The log density."""
        return self._log_average("logpdf", *x)

    def logpmf(self, k: Numbers) -> Floats:
        """The log probability of each value."""
        return self._log_average("logpmf", k)

    def pdf(self, *x: Numbers) -> Floats:
        """The density."""
        return floats(np.exp(self.logpdf(*x)))

    def pmf(self, k: Numbers) -> Floats:
        """The probability of each value."""
        return floats(np.exp(self.logpmf(k)))

    def cdf(self, x: Numbers) -> Floats:
        """``P(X ≤ x)``."""
        return self._tail(x, upper=False)

    def sf(self, x: Numbers) -> Floats:
        """``P(X > x)``."""
        return self._tail(x, upper=True)

    def _tail(self, x: Numbers, upper: bool) -> Floats:
        """All of a point mass at x counts as at or below x."""
        values = checks.number("x", matched("x", x, *self._axes()))
        logs = [
            (each.logsf if upper else each.logcdf)(values)
            if (point := point_of(each)) is None
            else np.where((values < point) == upper, 0, -np.inf)
            for each in self.components
        ]
        return floats(np.exp(self._log_sum(logs)))

    def _axes(self) -> list[Axis]:
        return [Axis("labels", keys) for keys in self.labels[: len(self.batch_shape)]]

    def ppf(self, q: Numbers) -> Floats:
        """The least x with ``cdf(x) ≥ q``, by bisection between the components' own."""
        level = floats(matched("q", q, *self._axes()))
        ends = np.broadcast_arrays(
            *(
                each.ppf(level) if (point := point_of(each)) is None else point + 0 * level
                for each in self.components
            )
        )
        whole = isinstance(self.components[0], Discrete)
        low, high = np.min(ends, axis=0) - whole, np.max(ends, axis=0)
        high = np.where(self.cdf(low) >= level, low, high)
        for _ in range(200):
            middle = np.floor((low + high) / 2) if whole else (low + high) / 2
            if not np.any(between := (low < middle) & (middle < high)):
                break
            enough = self.cdf(middle) >= level
            low, high = np.where(enough, low, middle), np.where(enough & between, middle, high)
        return floats(np.where(level == 0, np.min(ends, axis=0), high))

    def interval(self, mass: float = 0.95) -> Interval:
        """The equal-tailed interval ``(lower, upper)``."""
        if self._entry and not isinstance(self.components[0], Discrete):
            return tuple(self._quantities()[""].interval(mass))
        tail = (1 - checks.fraction.one("mass", mass)) / 2
        lower, upper = self.ppf(np.reshape([tail, 1 - tail], (2, *[1] * len(self.batch_shape))))
        return lower, upper

    def hdi(self, mass: float = 0.95) -> Interval:
        """The shortest single interval ``(lower, upper)``. For two humps, see `hpd_region`."""
        mass = checks.fraction.one("mass", mass)
        if self._entry and not isinstance(self.components[0], Discrete):
            return tuple(self._quantities()[""].hdi(mass))
        if not isinstance(self.components[0], Discrete):
            masses = np.full(self.batch_shape, mass)
            return shortest_interval(self.ppf, lambda q: self.ppf(1 - q), masses, steps=100)
        ends = [shortest_run(*self[at]._table(), mass) for at in np.ndindex(self.batch_shape)]
        lower, upper = np.transpose(ends).reshape(2, *self.batch_shape)
        return lower, upper

    def hpd_region(self, mass: float = 0.95) -> list[tuple[float, float]]:
        """The highest-density region of one mixture, as intervals in increasing order.

        A point mass is denser than any curve, so it comes first, however light. Where it stands
        alone, it is an interval of no width.
        """
        mass = checks.fraction.one("mass", mass)
        if self.batch_shape or not isinstance(self.components[0], Continuous | Discrete):
            raise InputError("hpd_region takes one mixture of a single number. Index this one.")
        if isinstance(self.components[0], Discrete):
            return [(float(a), float(b)) for a, b in likeliest_runs(*self._table(), mass)]
        places = [point_of(each) for each in self.components]
        points, curves = [], []
        for at in np.argsort(-self.weights, kind="stable"):
            if self.weights[at] > 0 and places[at] is None:
                curves.append(at)
            elif self.weights[at] > 0 and mass > 0:
                points.append(float(places[at]))
                mass -= self.weights[at]
        pieces = []
        if mass > 1e-12:
            share = self.weights[curves].sum()
            rest = Mixture(
                [self.components[at] for at in curves], np.log(self.weights[curves] / share)
            )
            grid = np.unique([each.ppf(_GRID_LEVELS) for each in rest.components])
            pieces = level_set(rest.logpdf, rest.cdf, grid[np.isfinite(grid)], mass / share)
        alone = {(at, at) for at in points if not any(low <= at <= high for low, high in pieces)}
        return sorted([*pieces, *alone])

    def _table(self) -> tuple[Floats, Floats]:
        """All counts but the negligible, and their probabilities, for one mixture of counts."""
        counts = np.unique(np.concatenate([each._table()[0] for each in self.components]))
        chances = [np.exp(Discrete.logpmf(each, counts)) for each in self.components]
        return counts, floats(self.weights @ chances)

    def __getitem__(self, index: Any) -> "Mixture":
        """Some of an array of mixtures, by position or by label; or a category of one."""
        if not self.batch_shape:
            return replace(self, components=[each[index] for each in self.components])
        labelled = (c for c in self.components if c.labels and c.batch_shape == self.batch_shape)
        return self._part(next(labelled, self.components[0])._position(index))

    def __iter__(self) -> Iterator["Mixture"]:
        if not self.batch_shape:
            raise TypeError(f"{self!r} is one mixture, not an array of them.")
        return map(self._part, range(self.batch_shape[0]))

    def _part(self, index: Any) -> "Mixture":
        parts, logs = self._broadcast()
        return Mixture([each._part(index) for each in parts], logs[index], self.names)

    def _matched(self, name: str, *axes: Axis) -> "Mixture":
        """As a distribution's."""
        result = self
        if self.batch_shape and self.labels:
            last = len(self.batch_shape) - 1
            groups = axes[-1 - bool(self._entry)]
            if (order := groups.order(name, self.labels[last], self.batch_shape[last])) is not None:
                result = self._part(order)
        return replace(result, components=[c._matched(name, *axes) for c in result.components])

    def _quantities(self) -> dict[str, Any]:
        each = [component._quantities() for component in self.components]
        weights = self.log_weights[..., None, :] if self._entry else self.log_weights
        return {name: Mixture([c[name] for c in each], weights, self.names) for name in each[0]}

    def _by_quantity(self, draws: NDArray[Any]) -> NDArray[Any]:
        return np.asarray(self.components[0]._by_quantity(draws))

    def _columns(self, quantity: Any, mass: float) -> dict[str, Any]:
        names = self.names or [f"component {at}" for at in range(len(self.components))]
        weights = zip(names, np.moveaxis(quantity.weights, -1, 0), strict=True)
        return super()._columns(quantity, mass) | {f"P({name})": each for name, each in weights}

    def __repr__(self) -> str:
        if np.ndim(self.log_weights) > 1:
            return f"Mixture({list(self.components)}, weights={brief(self.weights)})"
        parts = (
            f"{weight:.3g} × {shortened(repr(each), 120)}"
            for weight, each in zip(self.weights, self.components, strict=True)
        )
        return f"Mixture({', '.join(parts)})"

    def sample(self, n: int, rng: Seed = None) -> NDArray[Any]:
        """n draws, along a new first axis."""
        rng, (parts, logs) = np.random.default_rng(rng), self._broadcast()
        draws = np.stack([each.sample(n, rng) for each in parts])
        chosen = (logs + rng.gumbel(size=(n, *logs.shape))).argmax(axis=-1)
        return np.asarray(draws[chosen, *np.indices(chosen.shape, sparse=True)])


@dataclass(frozen=True, eq=False)
class MixtureArray:
    """Continuous mixtures of one family: a row for each component, a column for each mixture.

    `weights` has a column for each mixture, or one for all. For components that live on the
    positive numbers, or from 0 to 1, `link` and `inverse_link` go to the whole line and back.

    >>> from pseudocount import Normal
    >>> twin = MixtureArray(Normal([[-1], [1]], 1), np.array([[0.5], [0.5]]))
    >>> np.round(twin.interval(0.5), 4).ravel().tolist()
    [-1.0505, 1.0505]
    """

    components: Continuous
    weights: Floats
    link: Callable[[Any], Floats] | None = None
    inverse_link: Callable[[Any], Floats] | None = None

    def cdf(self, x: ArrayLike) -> Floats:
        return self._averaged(self.components._quick_tail(floats(x), upper=False)).clip(0, 1)

    def sf(self, x: ArrayLike) -> Floats:
        return self._averaged(self.components._quick_tail(floats(x), upper=True)).clip(0, 1)

    def interval(self, mass: float) -> Interval:
        tail = (1 - mass) / 2
        return self.quantile(tail, upper=False), self.quantile(tail, upper=True)

    def hdi(self, mass: float) -> Interval:
        """The shortest interval: its ends are equally dense, or one of them is at an edge."""
        outside = 1 - mass

        def ends(share_below: Floats) -> Interval:
            lower = self.quantile(share_below * outside, upper=False)
            return lower, self.quantile((1 - share_below) * outside, upper=True)

        def tilt(share_below: Floats) -> Floats:
            lower, upper = (self._averaged(self.components.pdf(end)) for end in ends(share_below))
            return floats(np.arctan2(lower, upper) - np.pi / 4)

        least = np.full(self.components.batch_shape[1], _HDI_MARGIN)
        choices = [ends(bracketed_root(tilt, least, 1 - least, 1e-7))]
        if self.inverse_link:
            lowest, highest = (self.inverse_link(side * np.inf * least) for side in (-1, 1))
            choices.append((lowest, self.quantile(outside, upper=True)))
            choices.append((self.quantile(outside, upper=False), highest))
        lowers, uppers = np.swapaxes(choices, 0, 1)
        shortest = np.argmin(uppers - lowers, axis=0)
        return np.choose(shortest, lowers), np.choose(shortest, uppers)

    def quantile(self, tail: Floats | float, *, upper: bool) -> Floats:
        """The value with this much mass below it, or above it if `upper`.

        It is solved between linked values and normal scores, which are nearly in proportion.
        """
        target = special.ndtri(tail)

        def unlinked(linked: Floats) -> Floats:
            return self.inverse_link(linked.clip(-_EDGE, _EDGE)) if self.inverse_link else linked

        def excess(linked: Floats) -> Floats:
            found = (self.sf if upper else self.cdf)(unlinked(linked))
            gap = special.ndtri(found.clip(1e-300, 1 - 1e-15)) - target
            beyond = (np.abs(linked) > _EDGE) & bool(self.link)
            return np.where(beyond, np.sign(linked), -gap if upper else gap)

        centre, width = self._rough_place()
        start = centre + width * (-target if upper else target)
        root = bracketed_root(excess, *bracket_around(excess, start, width / 4))
        return np.where(root < 1 - _EDGE, 0, unlinked(root)) if self.link else root

    def _averaged(self, values: Floats) -> Floats:
        return floats(np.sum(self.weights * values, axis=0))

    def _rough_place(self) -> tuple[Floats, Floats]:
        """A centre and a width on the linked scale, for the search to start from."""
        if self.link is None:
            centres, squares = self.components.mode(), vars(self.components)["scale"] ** 2
        else:
            centres, squares = self.components.mean(), self.components.var()
        centre = self._averaged(centres)
        width = np.sqrt(self._averaged(squares + (centres - centre) ** 2))
        if self.link is None:
            return centre, width
        linked = self.link(centre).clip(-_EDGE, _EDGE)
        below = self.link(centre / (1 + width / centre)).clip(-_EDGE - 1, _EDGE - 1)
        return linked, np.maximum(linked - below, 1e-15)
