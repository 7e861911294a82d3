"""Labelled input is matched by label, once, at the entrance. Past it there are only arrays.

A dict's keys, a pandas index and a frame's column names are labels. Inputs that run along the same
axis meet at one `Axis`, which puts each in the order of its labels. Other input goes by position.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np
import scipy

from pseudocount.distributions.keys import Keys, factorise, unite
from pseudocount.errors import InputError
from pseudocount.numerics import checks
from pseudocount.numerics.arrays import Indices

Labels = tuple[Keys | None, ...]
"""The labels of each axis of an array, or None for an axis that has none."""

PLAIN = np.ndarray, np.generic, float, int
"""The commonest types that cannot have labels."""


class Axis:
    """The `labels` of some groups, categories or rows; or else those of the first input met.

    >>> shops = Axis("groups")
    >>> matched("a", {"north": 1, "east": 2}, shops).tolist()
    [1, 2]
    >>> matched("b", {"east": 20, "north": 10}, shops).tolist()
    [10, 20]
    """

    def __init__(self, noun: str, labels: Any = None) -> None:
        self._noun, self._labels, self._declared = noun, labels, labels is not None
        self._by_position: str | None = None
        self._reordered: str | None = None
        self._first = ""

    @property
    def keys(self) -> Keys | None:
        """The labels, unless there are none, or some are missing or repeated."""
        try:
            return self.required_keys()
        except InputError:
            return None

    def required_keys(self) -> Keys | None:
        """As `keys`, but missing or repeated labels are refused."""
        if self._labels is None or isinstance(self._labels, np.ndarray):
            return self._labels
        return distinct_keys(self._first, self._labels)

    def order(self, name: str, labels: Any, size: int, partial: bool = False) -> Indices | None:
        """Where each of this axis's labels lies among an input's. None means as it stands.

        If `partial`, the input may lack some, and their place is −1.
        """
        order = None
        if labels is None:
            self._by_position = name if size > 1 else self._by_position
        elif self._labels is None:
            self._labels, self._first = labels, name
        elif not _same(labels, self._labels):
            given, wanted = distinct_keys(name, labels), distinct_keys(self._first, self._labels)
            if only_numbers(given, beside=wanted):
                self._by_position = name
            elif only_numbers(wanted, beside=given) and not self._declared:
                self._by_position, self._labels, self._first = self._first, labels, name
            elif not _same(given, wanted):
                order, self._reordered = self._places(name, given, wanted, partial), name
        if self._by_position and self._reordered and not self._declared:
            raise InputError(
                f"{self._first} and {self._reordered} have their labels in different orders, so "
                f"{self._by_position} could follow either. Give it labels too."
            )
        return order

    def _places(self, name: str, given: Keys, wanted: Keys, partial: bool) -> Indices:
        among = f"the {len(wanted):,} {self._noun}" + (self._first and f" of {self._first}")
        places = positions(wanted, given)
        if (places < 0).any():
            hint = " To go by position, give an array." if is_numbering(given) else ""
            label = given[places < 0].tolist()[0]
            raise InputError(f"{name} has {label!r}, which is not one of {among}.{hint}")
        order = np.full(len(wanted), -1)
        order[places] = np.arange(len(given))
        if (order < 0).any() and not partial:
            label = wanted[order < 0].tolist()[0]
            raise InputError(f"{name} has no {label!r}, which is one of {among}.")
        return order


def matched(name: str, value: Any, *axes: Axis, counts: bool = False) -> Any:
    """An input in the order of these axes, which are its last ones, as in broadcasting.

    Of `counts`, a label left out of the last axis counts 0.
    """
    value, labels = split(name, value, counts=counts)
    shape = _shape(value)
    for at in range(-1, -1 - min(len(axes), len(shape)), -1):
        own = labels[at] if labels else None
        order = axes[at].order(name, own, shape[at], partial=counts and at == -1)
        if order is None:
            continue
        if scipy.sparse.issparse(value):
            value = value[order] if at == -2 else value[:, order].toarray()
        else:
            value = value.take(order, axis=len(shape) + at)
        if (order < 0).any():
            value = np.where(order < 0, 0, value)
    return value


def split(name: str, value: Any, counts: bool = False) -> tuple[Any, tuple[Any, ...]]:
    """An input's values, and the labels of each of its axes: an empty tuple if it has none."""
    if isinstance(value, PLAIN):
        return value, ()
    if isinstance(value, list | tuple):
        has_records = len(value) and is_labelled_vector(value[0])
        return _split_records(name, value, counts) if has_records else (value, ())
    if isinstance(value, Mapping):
        return _split_mapping(name, value)
    if is_labelled_vector(value):
        return value, (value.index,)
    if not hasattr(type(value), "columns"):
        return value, ()
    value = value.collect() if hasattr(type(value), "collect") else value
    names = list(getattr(value, "column_names", value.columns))
    if counts and len(names) == 2 and names[1] == "count":  # as Polars' `value_counts` gives
        return np.asarray(value["count"]), (distinct_keys(name, value[names[0]]),)
    if hasattr(value, "iloc"):
        return value.to_numpy(), (value.index, value.columns)
    return _split_mapping(name, {each: np.asarray(value[each]) for each in names})


def is_labelled_vector(value: Any) -> bool:
    """Whether this is a dict or a pandas Series."""
    return isinstance(value, Mapping) or (hasattr(value, "iloc") and value.ndim == 1)


def _split_mapping(name: str, value: Mapping[Any, Any]) -> tuple[Any, tuple[Any, ...]]:
    """A dict of cells is a vector, and a dict of columns is a table."""
    keys, cells = distinct_keys(name, list(value)), list(value.values())
    if any(isinstance(cell, Mapping) for cell in cells):
        raise InputError(
            f"{name} is a dict of dicts, which could be rows or columns. "
            "Give a frame, or a list with a dict for each row."
        )
    if all(np.ndim(cell) == 0 or isinstance(cell, tuple) for cell in cells):
        return np.fromiter(cells, object, len(cells)), (keys,)
    rows = Axis("rows")
    columns = {f"{name}[{key!r}]": cell for key, cell in value.items()}
    columns = {each: checks.number(each, matched(each, c, rows)) for each, c in columns.items()}
    checks.common_shape(**columns)
    return np.stack(np.broadcast_arrays(*columns.values()), axis=-1), (rows._labels, keys)


def _split_records(name: str, records: Any, counts: bool) -> tuple[Any, tuple[Any, ...]]:
    """A dict for each row. Counts stay sparse, since bags of words are."""
    if not all(map(is_labelled_vector, records)):
        raise InputError(f"Some rows of {name} have labels, and some have none.")
    if not counts:
        columns = Axis("labels")
        rows = [matched(f"{name}, row {at},", row, columns) for at, row in enumerate(records)]
        return np.array(rows), (None, columns._labels)
    pairs = [pair for record in records for pair in record.items()]
    keys, codes = factorise(name, [key for key, _ in pairs])
    cells = checks.number(name, [cell for _, cell in pairs])
    places = np.repeat(np.arange(len(records)), list(map(len, records))), codes
    return scipy.sparse.csr_array((cells, places), (len(records), len(keys))), (None, keys)


def distinct_keys(name: str, labels: Any) -> Keys:
    keys, codes = factorise(f"The labels of {name}", labels)
    if len(keys) < len(codes):
        repeated = keys[np.bincount(codes) > 1].tolist()[0]
        raise InputError(f"{name} has {repeated!r} twice, so it cannot be matched by label.")
    return keys


def positions(known: Keys, keys: Keys) -> Indices:
    """Where each key lies among the known ones, or −1."""
    if known.dtype.kind == "M" and keys.dtype == object:
        try:
            keys = keys.astype("datetime64")
        except ValueError:
            return np.full(len(keys), -1)
    places = unite(known, keys)[1]
    return np.where(places < len(known), places, -1)


def find(noun: str, known: Keys, wanted: Any) -> Any:
    """The position of one label, or an array of those of a list of them."""
    if isinstance(wanted, str | bytes | tuple) or not hasattr(wanted, "__iter__"):
        if len(found := np.flatnonzero(known == np.fromiter([wanted], object))):
            return int(found[0])
        return int(find(noun, known, [wanted])[0])
    keys = distinct_keys("The list", wanted)
    places = positions(known, keys)
    if (places < 0).any():
        raise InputError(f"There is no {noun} {keys[places < 0].tolist()[0]!r}.")
    return places


def is_numbering(keys: Keys) -> bool:
    """Whether these are 0, 1, 2 and so on, as pandas labels what has no labels."""
    return keys.dtype.kind in "iu" and np.array_equal(keys, np.arange(len(keys)))


def only_numbers(keys: Keys, beside: Keys) -> bool:
    """Whether `keys` only number their entries. Beside other whole numbers they may be labels."""
    return beside.dtype.kind not in "iu" and len(keys) == len(beside) and is_numbering(keys)


def _same(first: Any, second: Any) -> bool:
    if first is second:
        return True
    if hasattr(first, "equals") and hasattr(second, "equals"):
        return bool(first.equals(second))
    both = isinstance(first, np.ndarray) and isinstance(second, np.ndarray)
    return both and first.dtype == second.dtype and np.array_equal(first, second)


def _shape(value: Any) -> tuple[int, ...]:
    """As NumPy's, without converting a long list."""
    if hasattr(value, "shape"):
        return tuple(value.shape)
    if isinstance(value, str | bytes) or not hasattr(value, "__len__"):
        return ()
    nested = isinstance(value, list) and len(value) and isinstance(value[0], list | np.ndarray)
    return (len(value), *(_shape(value[0]) if nested else ()))
