"""What all distributions share: checked, frozen parameters that broadcast."""

import inspect
from abc import abstractmethod
from collections.abc import Callable, Iterator, Mapping
from functools import cache
from typing import Any, ClassVar, NoReturn, Self, cast

import numpy as np
from numpy.typing import ArrayLike, NDArray

from pseudocount.distributions.described import Described
from pseudocount.distributions.described import Seed as Seed
from pseudocount.distributions.keys import Keys
from pseudocount.distributions.labels import PLAIN, Axis, Labels, find, is_numbering, matched
from pseudocount.distributions.point import point_of
from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, floats

Numbers = ArrayLike | Mapping[Any, Any]
"""A number, a list, an array, a Series or a frame, or a dict of them by label."""
Interval = tuple[Floats, Floats]


class Distribution(Described):
    """One distribution, or an array of them. Index it, by position or by label, to pick some out.

    Labelled parameters are matched with each other, and give it `labels`. Labelled arguments are
    matched with those, and results are arrays in their order.
    """

    domains: ClassVar[dict[str, checks.Domain]]
    """The attribute and domain of each of the constructor's arguments, in order."""

    event_axes: ClassVar[dict[str, int]] = {}
    """For parameters that are vectors or matrices, how many last axes one distribution takes."""

    def __init__(self, *values: Any) -> None:
        axes = []
        if not all(isinstance(value, PLAIN) for value in values):
            batch, entries = [Axis("labels"), Axis("labels")], Axis("labels")
            values = tuple(
                matched(argument, value, *batch, *[entries] * self.event_axes.get(name, 0))
                for name, argument, value in zip(
                    self.domains, _arguments(type(self)), values, strict=True
                )
            )
            axes = [*batch, entries] if self.event_axes else batch
        batches = {}
        given = zip(self.domains.items(), _arguments(type(self)), values, strict=True)
        for (name, domain), argument, value in given:
            array = np.array(domain(argument, value), ndmin=self.event_axes.get(name, 0))
            array.flags.writeable = False
            vars(self)[name] = array[()]
            batches[argument] = np.empty(array.shape[: self._batch_axes(name)])
        vars(self)["batch_shape"] = checks.common_shape(**batches)
        if axes:
            vars(self)["labels"] = self._fitting(*(axis.keys for axis in axes))

    @property
    def parameters(self) -> dict[str, Floats]:
        """The parameters by name, in the constructor's order."""
        return {name: getattr(self, name) for name in self.domains}

    def sample(self, n: int, rng: Seed = None) -> NDArray[Any]:
        """n draws, along a new first axis. `rng` is a seed or a NumPy generator."""
        size = (int(checks.whole.one("n", n)), *self.batch_shape)
        return self._draw(np.random.default_rng(rng), size)

    @abstractmethod
    def _draw(self, rng: np.random.Generator, size: tuple[int, ...]) -> NDArray[Any]: ...

    def _batch_axes(self, name: str) -> int:
        return np.ndim(getattr(self, name)) - self.event_axes.get(name, 0)

    def _spread(self, shape: tuple[int, ...]) -> list[Floats]:
        """The parameters, each broadcast to one batch shape."""
        return [
            np.broadcast_to(value, shape + value.shape[self._batch_axes(name) :])
            for name, value in self.parameters.items()
        ]

    def _each(self, shape: tuple[int, ...]) -> list[Self]:
        """The single distributions in this one when it is broadcast to `shape`, in flat order."""
        spread = self._spread(shape)
        return [type(self)(*(value[at] for value in spread)) for at in np.ndindex(shape)]

    def _sizes(self) -> tuple[int, ...]:
        """The length of each axis that can have labels."""
        vectors = [getattr(self, name).shape[-1] for name in self.event_axes]
        return (*self.batch_shape, *vectors[:1])

    def _fitting(self, *labels: Keys | None) -> Labels:
        """These as labels of the last axes, less any that broadcasting has outgrown."""
        sizes = self._sizes()
        padded = ((None,) * len(sizes) + labels)[len(labels) :]
        kept = tuple(
            keys if keys is not None and len(keys) == size else None
            for keys, size in zip(padded, sizes, strict=True)
        )
        return kept if any(keys is not None for keys in kept) else ()

    def _labelled(self, *labels: Keys | None) -> Self:
        """The same, with these labels on its last axes and none on the others."""
        twin = object.__new__(type(self))
        vars(twin).update(vars(self), labels=self._fitting(*labels))
        return twin

    def _axes(self) -> list[Axis]:
        """For matching an argument with each axis that can have labels."""
        return [Axis("labels", keys) for keys in self.labels]

    def _matched(self, name: str, *axes: Axis) -> Self:
        """The same, with its last axes in the order of these, and labelled as they are."""
        result, sizes = self, self._sizes()
        labels = list(self.labels or (None,) * len(sizes))
        for at, axis in zip(reversed(range(len(sizes))), reversed(axes), strict=False):
            if (order := axis.order(name, labels[at], sizes[at])) is not None:
                in_batch = at < len(self.batch_shape)
                result = (
                    result._at((*[slice(None)] * at, order))
                    if in_batch
                    else result._permuted(order)
                )
            labels[at] = axis.keys
        return result._labelled(*labels)

    def _permuted(self, order: Any) -> Self:
        """With the entries of its vectors in another order."""
        return type(self)(
            *(
                value[(..., *np.ix_(*[order] * self.event_axes.get(name, 0)))]
                for name, value in self.parameters.items()
            )
        )

    def _at(self, index: Any) -> Self:
        return type(self)(*(value[index] for value in self._spread(self.batch_shape)))

    def _position(self, index: Any) -> Any:
        """Whole numbers and slices are positions in an array. Anything else is a label."""
        if _is_positional(index):
            self._check_is_no_label(index)
            return index
        if not self.labels or self.labels[0] is None:
            raise InputError(f"There is no label {index!r}, since this has none.")
        return find("label", self.labels[0], index)

    def _check_is_no_label(self, index: Any) -> None:
        """Groups named 1 and 0, in that order, would make ``posterior[1]`` mean either."""
        keys = self.labels[0] if self.labels else None
        if keys is None or keys.dtype.kind not in "iub" or _is_slicing(index):
            return
        wanted = np.ravel(index)
        if is_numbering(keys) or (wanted.dtype.kind == "b" and np.ndim(index)):
            return
        for each in wanted[np.isin(wanted, keys)].tolist():
            if not 0 <= each < len(keys) or keys[int(each)] != each:
                raise InputError(
                    f"{each} could be a name or a position. Take a group by name from its model, "
                    f"as in model[{each}].posterior, or by position from list(posterior)."
                )

    def __getitem__(self, index: Any) -> Self:
        is_entry = self._entry and not self.batch_shape and not _is_slicing(index)
        if is_entry and self.labels and hasattr(self, "marginals"):
            place = find(self._entry, cast(Keys, self.labels[0]), index)
            return cast(Self, self.marginals()._part(place))
        return self._part(self._position(index))

    def _part(self, index: Any) -> Self:
        """What lies at these positions, with its labels."""
        part = self._at(index)
        if not self.labels:
            return part
        first, *others = self.labels
        if isinstance(index, slice) or (not _is_slicing(index) and np.ndim(index) == 1):
            return part._labelled(None if first is None else first[index], *others)
        if _is_slicing(index) or np.ndim(index):
            return part._labelled(*self.labels[len(self.batch_shape) :])
        return part._labelled(*others)

    def _quantities(self) -> dict[str, Any]:
        return {"": self.marginals() if hasattr(self, "marginals") else self}

    def __iter__(self) -> Iterator[Self]:
        if not self.batch_shape:
            raise TypeError(f"{self!r} is one distribution, not an array of them.")
        return (self._part(i) for i in range(self.batch_shape[0]))

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Make a new one.")

    def __reduce__(self) -> tuple[Any, ...]:
        state = {"labels": self.labels} if self.labels else None
        return type(self), tuple(self.parameters.values()), state

    def __eq__(self, other: object) -> bool:
        """The same parameters in the same order, under the same labels wherever both have some."""
        if not isinstance(other, Distribution) or type(other) is not type(self):
            return False
        labels = zip(self.labels, other.labels, strict=False)
        pairs = [(mine, theirs) for mine, theirs in labels if not (mine is None or theirs is None)]
        pairs += zip(self.parameters.values(), other.parameters.values(), strict=True)
        return all(np.array_equal(mine, theirs) for mine, theirs in pairs)

    def __hash__(self) -> int:
        return hash(tuple((value + 0.0).tobytes() for value in self.parameters.values()))

    def __repr__(self) -> str:
        def shown(value: Floats, is_vector: bool) -> str:
            axis = len(self.labels) - 1 - (bool(self.event_axes) and not is_vector)
            return brief(value, self.labels[axis] if axis >= 0 else None)

        if (point := point_of(self)) is not None:
            parts = point if isinstance(point, tuple) else [point]
            return f"PointMass({', '.join(shown(part, True) for part in parts)})"
        arguments = (
            f"{argument}={shown(value, name in self.event_axes)}"
            for argument, (name, value) in zip(
                _arguments(type(self)), self.parameters.items(), strict=True
            )
        )
        return f"{type(self).__name__}({', '.join(arguments)})"


class Univariate(Distribution):
    """A distribution of one number. Subclasses give its log tails and its quantiles."""

    @abstractmethod
    def mean(self) -> Floats:
        """The expected value."""

    @abstractmethod
    def var(self) -> Floats:
        """The variance."""

    @abstractmethod
    def mode(self) -> Floats:
        """The most probable value."""

    def to_scipy(self) -> Any:
        """The same distribution, frozen, from `scipy.stats`."""
        raise InputError(f"SciPy has nothing like a {type(self).__name__}.")

    @abstractmethod
    def _log_tails(self, x: Floats) -> Floats:
        """``log P(X ≤ x)`` and ``log P(X > x)``, stacked."""

    @abstractmethod
    def _quantile(self, tail: Floats, upper: bool) -> Floats:
        """The value with this much mass below it, or above it if `upper`."""

    @abstractmethod
    def _shortest(self, mass: Floats) -> Interval: ...

    def _checked(self, domain: checks.Domain, name: str, values: Numbers) -> Floats:
        numbers = domain(name, matched(name, values, *self._axes()[: len(self.batch_shape)]))
        checks.common_shape(parameters=np.empty(self.batch_shape), **{name: numbers})
        return numbers

    def _moments(self) -> tuple[Floats, Floats]:
        """The mean and the SD, with NaN for what does not exist."""
        return self.mean(), self.std()

    def std(self) -> Floats:
        """The standard deviation."""
        return floats(np.sqrt(self.var()))

    def logcdf(self, x: Numbers) -> Floats:
        """``log P(X ≤ x)``, finite even where the probability underflows."""
        return floats(self._log_tails(self._checked(checks.number, "x", x))[0])

    def logsf(self, x: Numbers) -> Floats:
        """``log P(X > x)``, finite even where the probability underflows."""
        return floats(self._log_tails(self._checked(checks.number, "x", x))[1])

    def cdf(self, x: Numbers) -> Floats:
        """``P(X ≤ x)``."""
        return floats(np.exp(self.logcdf(x)))

    def sf(self, x: Numbers) -> Floats:
        """``P(X > x)``, to full relative accuracy however small."""
        return floats(np.exp(self.logsf(x)))

    def ppf(self, q: Numbers) -> Floats:
        """The least x with ``cdf(x) ≥ q``."""
        return self._quantile(self._checked(checks.probability, "q", q), upper=False)

    def isf(self, q: Numbers) -> Floats:
        """The least x with ``sf(x) ≤ q``."""
        return self._quantile(self._checked(checks.probability, "q", q), upper=True)

    def interval(self, mass: Numbers = 0.95) -> Interval:
        """The equal-tailed interval ``(lower, upper)``."""
        tail = (1 - self._checked(checks.fraction, "mass", mass)) / 2
        return self._quantile(tail, upper=False), self._quantile(tail, upper=True)

    def hdi(self, mass: Numbers = 0.95) -> Interval:
        """The shortest single interval ``(lower, upper)`` that holds the mass."""
        return self._shortest(self._checked(checks.fraction, "mass", mass))

    def hpd_region(self, mass: float = 0.95) -> list[tuple[float, float]]:
        """The highest-density region of one distribution, as intervals in increasing order."""
        if self.batch_shape:
            raise InputError("hpd_region takes one distribution. Index this array, or use hdi.")
        pieces = self._region(floats(checks.fraction.one("mass", mass)))
        return [(float(lower), float(upper)) for lower, upper in pieces]

    def _region(self, mass: Floats) -> list[Interval]:
        return [self._shortest(mass)]


class Continuous(Univariate):
    """A distribution of one number, with a density."""

    @abstractmethod
    def _logpdf(self, x: Floats) -> Floats: ...

    def _shortest(self, mass: Floats) -> Interval:
        return shortest_interval(self.ppf, self.isf, mass + np.zeros(self.batch_shape))

    def _quick_tail(self, x: Floats, upper: bool) -> Floats:
        """`sf` or `cdf`, where a family has a quicker way that takes less care of the far tails."""
        return self.sf(x) if upper else self.cdf(x)

    def logpdf(self, x: Numbers) -> Floats:
        """The log density."""
        return self._logpdf(self._checked(checks.number, "x", x))

    def pdf(self, x: Numbers) -> Floats:
        """The density."""
        return floats(np.exp(self.logpdf(x)))


def shortest_interval(
    ppf: Callable[[Floats], Floats], isf: Callable[[Floats], Floats], mass: Floats, steps: int = 10
) -> Interval:
    """By narrowing down the share that lies below it, `steps` times closer in each round."""
    best = step = (1 - mass) / 2
    for _ in range(round(8 / np.log10(steps))):
        offsets = np.multiply.outer(np.linspace(-1, 1, 2 * steps + 1), step)
        tails = np.clip(best + offsets, 0, 1 - mass)
        with np.errstate(invalid="ignore"):
            widths = np.nan_to_num(isf(1 - mass - tails) - ppf(tails), nan=np.inf)
        best = np.take_along_axis(tails, widths.argmin(axis=0)[None], axis=0)[0]
        step = step / steps
    return ppf(best), isf(1 - mass - best)


def _is_slicing(index: Any) -> bool:
    if isinstance(index, tuple):
        return all(map(_is_positional, index))
    return index is None or index is Ellipsis or isinstance(index, slice)


def _is_positional(index: Any) -> bool:
    if isinstance(index, tuple) or _is_slicing(index):
        return _is_slicing(index)
    array = np.asarray(index)
    return array.dtype.kind in "iub" or not array.size


@cache
def _arguments(family: type) -> list[str]:
    return list(inspect.signature(family).parameters)


def brief(values: Floats, labels: Keys | None = None) -> str:
    """Numbers to six digits on one line, with the middle of a long array left out."""
    if labels is not None and np.shape(values) == labels.shape and not is_numbering(labels):
        most = 6 if len(labels) <= 6 else 4
        pairs = zip(labels[:most].tolist(), values, strict=False)
        entries = [f"{shortened(repr(key), 40)}: {value:.6g}" for key, value in pairs]
        return "{" + ", ".join(entries) + (", ...}" if len(labels) > most else "}")
    text = np.array2string(
        np.asarray(values), separator=", ", threshold=10, formatter={"all": "{:.6g}".format}
    )
    return " ".join(text.split())


def scipy_stats() -> Any:
    """`scipy.stats`, which takes most of a second to import."""
    from scipy import stats

    return stats
