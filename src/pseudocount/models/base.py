"""A model is a prior plus stats. This is everything that does not depend on the family."""

import copy
import html
import inspect
from abc import ABC, abstractmethod
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Distribution, brief
from pseudocount.errors import InputError, warn
from pseudocount.io import container
from pseudocount.io.atomic import StrPath
from pseudocount.io.container import Arrays, Saved
from pseudocount.models.groups import Column, Keys, factorise, pack_keys, unite, unpack_keys
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide

P = TypeVar("P", bound=Distribution)
S = TypeVar("S", bound=Stats)

FALL = 1e10
"""A sum that falls by this factor keeps about six of its digits."""


class Model(ABC, Generic[P, S]):
    """An immutable prior and the stats of the data seen, for one group or for many."""

    kind: ClassVar[str]
    """The family's name in model files."""
    prior_types: ClassVar[tuple[type[Distribution], ...]]
    stats_type: type[S]

    prior: P
    groups: Keys | None
    """The keys given as `by`, in order of first appearance; None without groups."""
    _table: S
    """The stats, with a first axis even when there are no groups."""

    def __init__(self, prior: P) -> None:
        vars(self).update(prior=prior, groups=None, _table=self.stats_type.empty(1))
        self._check_prior()

    @property
    def stats(self) -> S:
        """The sufficient statistics of the data seen, for each group."""
        return self._table[0] if self.groups is None else self._table

    @property
    @abstractmethod
    def posterior(self) -> Distribution:
        """Belief about the parameter after the data, for each group."""

    @abstractmethod
    def log_evidence(self) -> Floats:
        """The log probability of each group's data, in the order seen, under the prior."""

    @abstractmethod
    def _rows(self, *args: Any, **columns: Any) -> S:
        """Checked stats with an entry for each row of data."""

    def update(self, *, by: Column = None, weights: ArrayLike | None = None, **data: Any) -> Self:
        """A new model that has also seen these rows. The class names the columns of `data`.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """
        return self._combined(self._only(by, weights, data), sign=1)

    def forget(self, *, by: Column = None, weights: ArrayLike | None = None, **data: Any) -> Self:
        """A new model without these rows. A group left with nothing is dropped."""
        left = self._combined(self._only(by, weights, data), sign=-1)
        if left._has_lost_digits(self):
            warn(
                "The forgotten rows were so much larger than the rest that precision is lost. "
                "Learn the remaining rows afresh."
            )
        return left

    def _has_lost_digits(self, before: Self) -> bool:
        """Whether a sum that was not exact has fallen to where its rounding shows."""
        if self.groups is not None and before.groups is not None:
            before = before._rows_of(unite(before.groups, self.groups)[1])
        sums = before._table.arrays().values()
        if all(np.all((each % 1 == 0) & (np.abs(each) < 2**53)) for each in sums):
            return False
        kept = self._table.weight() > 0
        pairs = zip(before._sums(), self._sums(), strict=True)
        return any(np.any(kept & (old > FALL * new)) for old, new in pairs)

    def _rows_of(self, groups: Any) -> Self:
        return self._unchecked(
            _table=self._table[groups],
            prior=self.prior[groups] if self.prior.batch_shape else self.prior,
        )

    def _sums(self) -> list[Floats]:
        """The positive quantities that the posterior rests on, for each group."""
        posterior = self.posterior
        names = (n for n, domain in posterior.domains.items() if domain is checks.positive)
        return [getattr(posterior, name) for name in names if name not in posterior.event_axes]

    def merge(self, other: Self) -> Self:
        """A model of the data of both. The prior, which they must share, counts once."""
        if type(other) is not type(self):
            raise InputError(f"Cannot merge a {type(other).__name__} into a {type(self).__name__}.")
        if not self._agrees(other):
            raise InputError(
                f"Cannot merge models whose priors or settings differ: {self}, {other}."
            )
        return self._combined(other, sign=1)

    def decay(self, factor: float) -> Self:
        """A new model in which all data so far count `factor` times as much. 0 gives the prior."""
        size = self._size()
        weights = np.full(size, checks.probability.one("factor", factor))
        return self._with(_table=self._table.total(Tally(np.arange(size), size, weights)))

    def with_prior(self, prior: P) -> Self:
        """The same stats under another prior, which may be an array with one for each group."""
        return self._with(prior=prior)

    def pooled(self) -> Self:
        """The model of all the data as one group."""
        everything = self._table.total(Tally(np.zeros(self._size(), np.intp), 1))
        return self._with(_table=everything, groups=None)

    def log_bayes_factor_pooled(self) -> float:
        """Log evidence of one shared parameter, less that of one for each group."""
        if self.groups is None:
            raise InputError("There are no groups to pool. Update the model with by=.")
        return self._log_bayes_factor_pooled()

    def _log_bayes_factor_pooled(self) -> float:
        return float(self.pooled().log_evidence() - self.log_evidence().sum())

    def save(self, path: StrPath) -> None:
        """Write the model for `pseudocount.load`."""
        header, arrays = self._packed()
        container.save(path, self.kind, header, arrays)

    @classmethod
    def from_saved(cls, saved: Saved) -> Self:
        """The model in an opened file."""
        encoding = saved.header["groups"]
        groups = None if encoding is None else unpack_keys("groups", encoding, saved)
        table = cls.stats_type.from_saved(saved, 1 if groups is None else len(groups))
        container.require(not table.impossible().any(), "its stats are impossible")
        family = {kind.__name__: kind for kind in cls.prior_types}[saved.header["prior"]]
        parameters = [saved.arrays[f"prior.{name}"] for name in family.domains]
        fit = all(array.dtype == np.float64 and array.ndim <= 3 for array in parameters)
        container.require(fit, "its prior has the wrong type or shape")
        prior = family(*parameters)
        return cls._unpacked(prior, saved)._with(_table=table, groups=groups)

    def _settings(self) -> dict[str, Any]:
        """The constructor's arguments after the prior, as JSON."""
        return {}

    def _packed(self) -> tuple[dict[str, Any], Arrays]:
        encoding, keys = (None, {}) if self.groups is None else pack_keys("groups", self.groups)
        header = {"prior": type(self.prior).__name__, "groups": encoding}
        prior = {f"prior.{name}": value for name, value in self.prior.parameters.items()}
        return header | {"settings": self._settings()}, prior | keys | self._table.arrays()

    @classmethod
    def _unpacked(cls, prior: Any, saved: Saved) -> Self:
        return cls(prior, **saved.header["settings"])

    def _agrees(self, other: Self) -> bool:
        return (self.prior, self._settings()) == (other.prior, other._settings())

    def _only(self, by: Column, weights: ArrayLike | None, data: dict[str, Any]) -> Self:
        """A model of these rows alone."""
        try:
            inspect.signature(self._rows).bind(**data)
        except TypeError as error:
            names = ", ".join(inspect.signature(self._rows).parameters)
            raise TypeError(
                f"The columns of a {type(self).__name__} are {names}: {error}."
            ) from None
        return self._totalled(self._rows(**data), by, weights)

    def _totalled(self, rows: S, by: Column, weights: ArrayLike | None) -> Self:
        count = len(rows.weight())
        groups, index = (None, np.zeros(1, np.intp)) if by is None else factorise("by", by)
        columns: Arrays = {"data": np.empty(count)} | ({} if by is None else {"by": index})
        if weights is not None:
            columns["weights"] = column(checks.nonnegative, "weights", weights)
        (length,) = checks.common_shape(**columns)
        if length != count:
            rows = rows[np.zeros(length, np.intp)]
        scaled = None if weights is None else np.broadcast_to(columns["weights"], length)
        size = 1 if groups is None else len(groups)
        table = rows.total(Tally(np.broadcast_to(index, length), size, scaled))
        return self._unchecked(_table=table, groups=groups)

    def _combined(self, other: Self, sign: int) -> Self:
        mine, theirs = self._grouped_like(other), other._grouped_like(self)
        groups, places = None, np.zeros(1, np.intp)
        if mine.groups is not None and theirs.groups is not None:
            if sign > 0 and not len(mine.groups):
                return self._with(_table=theirs._table, groups=theirs.groups)
            groups, places = unite(mine.groups, theirs.groups)
        index = np.concatenate([np.arange(mine._size()), places])
        weights = np.repeat([1.0, sign], [mine._size(), theirs._size()])
        size = 1 if groups is None else len(groups)
        table = mine._table.followed_by(theirs._table).total(Tally(index, size, weights))
        if sign < 0:
            if (wrong := table.impossible()).any():
                where = "" if groups is None else f" in group {groups[wrong].tolist()[0]!r}"
                raise InputError(f"Cannot forget data that were never seen{where}.")
            if groups is not None:
                kept = np.ones(size, bool)
                kept[places] = table.weight()[places] > 0
                table, groups = table[kept], groups[kept]
        return self._with(_table=table, groups=groups)

    def _grouped_like(self, other: Self) -> Self:
        """A model with no data yet can take on groups."""
        if self.groups is not None or other.groups is None:
            return self
        if self._table.weight()[0]:
            raise InputError(
                "Cannot mix data in groups with data in none. Give by= always or never."
            )
        return self._unchecked(_table=self._table[:0], groups=other.groups[:0])

    def _size(self) -> int:
        return 1 if self.groups is None else len(self.groups)

    def _informative(self) -> S:
        """The stats of the groups with data, to learn a prior from."""
        stats = self._table[self._table.weight() > 0]
        if len(stats.weight()) < 2:
            raise InputError("learn_prior needs data in two groups or more. Update with by=.")
        return stats

    def _check_prior(self) -> None:
        if not isinstance(self.prior, self.prior_types):
            wanted = " or ".join(kind.__name__ for kind in self.prior_types)
            raise InputError(
                f"The prior of a {type(self).__name__} is a {wanted}, not {self.prior!r}."
            )
        shape = self.prior.batch_shape
        if self.groups is not None and shape not in ((), (len(self.groups),)):
            raise InputError(
                f"The prior has shape {shape}, but there are {len(self.groups)} groups."
            )

    def _unchecked(self, **changes: Any) -> Self:
        model = copy.copy(self)
        vars(model).update(changes)
        return model

    def _with(self, **changes: Any) -> Self:
        model = self._unchecked(**changes)
        model._check_prior()
        if not all(np.isfinite(array).all() for array in model._table.arrays().values()):
            raise InputError("The data are too large for doubles. Rescale them.")
        model._table.freeze()
        if model.groups is not None:
            model.groups.flags.writeable = False
        return model

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Methods return new ones.")

    def _summary(self) -> dict[str, str]:
        summary = {"prior": repr(self.prior)}
        summary |= {name: repr(value) for name, value in self._settings().items() if value}
        if self.groups is not None:
            summary["groups"] = f"{len(self.groups):,}"
        return summary | {"seen": brief(self._table.weight().sum())}

    def __repr__(self) -> str:
        shown = ", ".join(f"{name}={value}" for name, value in self._summary().items())
        return f"{type(self).__name__}({shown})"

    def _repr_html_(self) -> str:
        lines = self._summary()
        if self.groups is not None:
            lines["first groups"] = ", ".join(map(str, self.groups[:5]))
        rows = "".join(
            f"<tr><th>{name}</th><td>{html.escape(value)}</td></tr>"
            for name, value in (lines | {"stats": repr(self.stats)}).items()
        )
        return f"<table><caption>{type(self).__name__}</caption>{rows}</table>"


def column(domain: checks.Domain, name: str, values: ArrayLike) -> Floats:
    """A checked column of rows. One number is one row."""
    numbers = np.atleast_1d(domain(name, values))
    if numbers.ndim > 1:
        raise InputError(f"{name} must be one column, not an array of shape {numbers.shape}.")
    return numbers


def side_by_side(**columns: Floats) -> list[Floats]:
    """Columns of one length. A single value stands for every row."""
    shape = checks.common_shape(**columns)
    return [np.broadcast_to(values, shape) for values in columns.values()]


def estimate(amount: Floats, seen: Floats) -> Floats:
    """``amount / seen`` as a maximum-likelihood estimate, which needs data."""
    if np.any(seen == 0):
        warn("There is no maximum-likelihood estimate without data, so it is NaN there.")
    return divide(amount, seen, np.nan)
