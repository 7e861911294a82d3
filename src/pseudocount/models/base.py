"""A model is a prior plus stats. This is everything that does not depend on the family."""

import copy
import inspect
from abc import abstractmethod
from collections.abc import Callable
from functools import wraps
from typing import Any, ClassVar, Generic, NoReturn, Self, TypeVar

import numpy as np
from numpy.typing import ArrayLike

from pseudocount.distributions.base import Distribution, Numbers, brief
from pseudocount.distributions.keys import Column, Keys, factorise, pack_keys, unite, unpack_keys
from pseudocount.distributions.labels import Axis, is_numbering, matched
from pseudocount.errors import InputError, warn
from pseudocount.io import container
from pseudocount.io.atomic import StrPath
from pseudocount.io.container import Arrays, Saved
from pseudocount.models.columns import matched_rows
from pseudocount.models.presented import Presented
from pseudocount.models.stats import Stats, Tally
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Floats, divide

P = TypeVar("P", bound=Distribution)
S = TypeVar("S", bound=Stats)
D = TypeVar("D", bound=Distribution)

FALL = 1e10
"""A sum that falls by this factor keeps about six of its digits."""


class Model(Presented, Generic[P, S]):
    """An immutable prior and the stats of the data seen, for one group or for many.

    Labelled columns (Series, frames and dicts) are matched by label, with each other and with the
    model. ``model[name]`` is the model of one group.
    """

    kind: ClassVar[str]
    """The family's name in model files."""
    prior_types: ClassVar[tuple[type[Distribution], ...]]
    stats_type: type[S]

    prior: P
    groups: Keys | None
    """The keys given as `by`, in order of first appearance; None without groups."""
    _table: S
    """The stats, with a first axis even when there are no groups."""

    def __init_subclass__(cls) -> None:
        """Python refuses a wrong column without saying which are right, so `update` says it."""
        super().__init_subclass__()
        if (update := vars(cls).get("update")) is None:
            return

        @wraps(update)
        def checked(self: Self, *args: Any, **columns: Any) -> Any:
            self._check_columns(args, columns)
            return update(self, **columns)

        cls.update = checked  # type: ignore[assignment, method-assign]

    def __init__(self, prior: P) -> None:
        vars(self).update(prior=prior, groups=None, _table=self._no_data(prior))
        self._check_prior()
        vars(self).update(self._declared_by(prior))
        vars(self)["prior"] = self._matched_prior()

    def _no_data(self, prior: P) -> S:
        return self.stats_type.empty(1)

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

    @abstractmethod
    def update(self, *args: Any, **columns: Any) -> Self:
        """A new model that has also seen these rows. Each family names its columns.

        `by` gives each row's group. A row of weight 2 counts as two rows.
        """

    def _updated(self, by: Column, weights: Numbers | None, **data: Any) -> Self:
        return self._combined(self._only(by, weights, data), sign=1)

    def forget(self, *, by: Column = None, weights: Numbers | None = None, **data: Any) -> Self:
        """A new model without these rows, which are given as to `update`.

        A group left with nothing is dropped, unless each group has a prior of its own.
        """
        self._check_columns((), data)
        left = self._combined(self._only(by, weights, data), sign=-1)
        if left._has_lost_digits(self):
            warn(
                "The forgotten rows were so much larger than the rest that precision is lost. "
                "Learn the remaining rows afresh."
            )
        return left

    def _check_columns(self, args: tuple[Any, ...], columns: dict[str, Any]) -> None:
        signature = inspect.signature(self._rows)
        try:
            signature.bind(
                *args, **{n: v for n, v in columns.items() if n not in ("by", "weights")}
            )
        except TypeError as error:
            names = ", ".join(signature.parameters)
            raise TypeError(
                f"The columns of a {type(self).__name__} are {names}: {error}."
            ) from None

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

    def _rows_of(self, places: Any) -> Self:
        assert self.groups is not None
        prior = self.prior._part(places) if self._has_prior_by_group() else self.prior
        if isinstance(places, int):
            return self._unchecked(_table=self._table[[places]], prior=prior, groups=None)
        return self._unchecked(_table=self._table[places], prior=prior, groups=self.groups[places])

    def _has_prior_by_group(self) -> bool:
        return bool(self.prior.batch_shape)

    def _entries(self) -> tuple[Keys | None, ...]:
        """For a model of a vector, the labels of its entries."""
        return ()

    def _labelled(self, belief: D) -> D:
        """A posterior or a prediction, under the labels of the groups and of the entries."""
        entries = self._entries() if belief.event_axes else ()
        return belief._labelled(self.groups, *entries)

    def _predicted(self, family: Callable[..., D], name: str, amount: Any, *others: Any) -> D:
        """A prediction for an `amount`, which may be labelled by group."""
        if self.groups is None:
            belief = family(amount, *others)
            return belief._matched(name, *(Axis("labels", keys) for keys in self._entries()))
        return self._labelled(family(matched(name, amount, Axis("groups", self.groups)), *others))

    def _sums(self) -> list[Floats]:
        """The positive quantities that the posterior rests on, for each group."""
        posterior = self.posterior
        names = (n for n, domain in posterior.domains.items() if domain is checks.positive)
        return [getattr(posterior, name) for name in names if name not in posterior.event_axes]

    def merge(self, other: Self) -> Self:
        """A model of the data of both. The prior, which they must share, counts once."""
        if type(other) is not type(self):
            raise InputError(f"Cannot merge a {type(other).__name__} into a {type(self).__name__}.")
        other = other._ordered_like(self)
        if not self._agrees(other):
            raise InputError(
                "Cannot merge models whose priors or settings differ: "
                f"{self._title()}, {other._title()}."
            )
        return self._combined(other, sign=1)

    def decay(self, factor: float) -> Self:
        """A new model in which all data so far count `factor` times as much. 0 gives the prior."""
        size = self._size()
        weights = np.full(size, checks.probability.one("factor", factor))
        return self._with(_table=self._table.total(Tally(np.arange(size), size, weights)))

    def with_prior(self, prior: P) -> Self:
        """The same stats under another prior, which may be an array with one for each group.

        A labelled prior is matched by label. On a model with no data, it declares the groups.
        """
        model = self._unchecked(prior=prior)
        model._check_prior()
        return model._with(**model._declared_by(prior))

    def _declared_by(self, prior: P) -> dict[str, Any]:
        """What the labels of a prior say that the model does not know yet."""
        groups = prior.labels[0] if prior.labels and len(prior.batch_shape) == 1 else None
        is_blank = self.groups is None and not self._table.weight()[0]
        if groups is None or is_numbering(groups) or not (is_blank and self._has_prior_by_group()):
            return {}
        return {"groups": groups, "_table": self._table[np.zeros(len(groups), np.intp)]}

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

    def _ordered_like(self, other: Self) -> Self:
        """With the entries of its vectors in the order of the other's."""
        return self

    def _agrees(self, other: Self) -> bool:
        return self._settings() == other._settings() and same_belief(self.prior, other.prior)

    def _matched(self, columns: dict[str, Any]) -> tuple[Self, dict[str, Any]]:
        """The model once it has met the labels of these columns, and them in its order."""
        return self, matched_rows(columns)

    def _only(self, by: Column, weights: Numbers | None, data: dict[str, Any]) -> Self:
        """A model of these rows alone."""
        model, data = self._matched(data | {"by": by, "weights": weights})
        by, scales = data.pop("by"), data.pop("weights")
        model, rows = model._met(data)
        return model._totalled(rows, by, scales)

    def _met(self, data: dict[str, Any]) -> tuple[Self, S]:
        """The model with room for these rows, and their stats."""
        return self, self._rows(**data)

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
            if groups is not None and not self._has_prior_by_group():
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
                "Cannot mix data in groups with data in none. Give by= always or never. "
                "To take the groups from a Series, give its index."
            )
        return self._unchecked(_table=self._table[:0], groups=other.groups[:0])

    def _amounts(self) -> Floats:
        seen = self.stats.weight()
        return seen[..., None] if self._entries() else seen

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

    def _matched_prior(self) -> P:
        """The prior, in the order of the groups and of the entries."""
        axes = [Axis("groups", self.groups)]
        axes += [Axis("labels", keys) for keys in self._entries()]
        prior = self.prior._matched("The prior", *axes)
        shape = prior.batch_shape
        if self.groups is not None and shape not in ((), (len(self.groups),)):
            raise InputError(
                f"The prior has shape {shape}, but there are {len(self.groups)} groups."
            )
        return prior

    def _unchecked(self, **changes: Any) -> Self:
        model = copy.copy(self)
        vars(model).update(changes)
        return model

    def _with(self, **changes: Any) -> Self:
        model = self._unchecked(**changes)
        vars(model)["prior"] = model._matched_prior()
        if not all(np.isfinite(array).all() for array in model._table.arrays().values()):
            raise InputError("The data are too large for doubles. Rescale them.")
        model._table.freeze()
        if model.groups is not None:
            model.groups.flags.writeable = False
        return model

    def __setattr__(self, name: str, value: object) -> NoReturn:
        raise AttributeError(f"A {type(self).__name__} cannot be changed. Methods return new ones.")

    def _facts(self) -> dict[str, str]:
        summary = {"prior": repr(self.prior)}
        summary |= {
            name: repr(value) for name, value in self._settings().items() if value is not None
        }
        if self.groups is not None:
            summary["groups"] = f"{len(self.groups):,}"
        return summary | {"seen": brief(self._table.weight().sum())}

    def _title(self) -> str:
        shown = ", ".join(f"{name}={value}" for name, value in self._facts().items())
        return f"{type(self).__name__}({shown})"


def same_belief(first: Distribution, second: Distribution) -> bool:
    """Whether they are equal once they are matched by label."""
    if type(first) is not type(second) or first._sizes() != second._sizes():
        return False
    if first.labels and second.labels:
        second = second._matched("The other prior", *first._axes())
    return first._at(()) == second._at(())  # with every parameter broadcast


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
