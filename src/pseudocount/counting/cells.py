"""A growing sparse table of whole-number counts, by term and class."""

from typing import Any

import numpy as np
from scipy.sparse import csr_array

from pseudocount.counting.bags import Bags
from pseudocount.counting.compiler import inlined, kernel, u
from pseudocount.counting.machine import prefetch
from pseudocount.counting.spans import Ids, Ints

_SPREAD = u(0x9E3779B97F4A7C15)
"""2⁶⁴ over the golden ratio, the multiplier of Fibonacci hashing."""
_AHEAD = 24
"""How many keys ahead the table is prefetched."""


class Cells:
    """An open-addressing table of ``(key, count)`` pairs, where a key of 0 is an empty place."""

    def __init__(self) -> None:
        self._table: Ints = np.zeros(2**13, np.int64)
        self._size = 0
        self._totals: Ints = np.zeros((0, 2), np.int64)

    def __len__(self) -> int:
        return self._size

    def add(
        self,
        bags: Bags,
        terms: int,
        classes: Ints,
        weights: Ints,
        repeats: bool,
        copies: Ints | None = None,
    ) -> None:
        """Add each bag's weight to its class for each term: for each use of it, with `repeats`.

        In the `totals`, it counts as so many `copies`.
        """
        copies = np.ones(len(classes), np.int64) if copies is None else copies
        if terms > len(self._totals):
            totals = self._totals
            self._totals = np.zeros((terms + terms // 4, 2), np.int64)
            self._totals[: len(totals)] = totals
        places = len(self._table) // 2
        while 10 * (self._size + len(bags.terms)) > 7 * places:
            places *= 2
        if 2 * places > len(self._table):
            _rehash(self._table, table := np.zeros(2 * places, np.int64))
            self._table = table
        keys = np.empty(len(bags.terms) + _AHEAD, np.int64)
        self._size += _add(
            *bags, classes, weights, repeats, copies, keys, self._table, self._totals
        )

    def totals(self, terms: int) -> Ints:
        """For each term, the bags that hold it and its uses in them all."""
        return self._totals[:terms]

    def to_matrix(self, terms: int, classes: int) -> csr_array:
        """The counts, with a row for each term."""
        offsets: Any = np.zeros(terms + 2, np.int32 if self._size < 2**31 else np.int64)
        columns = np.empty(self._size, np.int32)
        counts = np.empty(self._size, np.int64)
        _sort_by_term(self._table, offsets, columns, counts)
        return csr_array((counts, columns, offsets[:-1]), shape=(terms, classes))


@inlined
def _key(term: int, label: int) -> int:
    return int((np.int64(term) + 1) << 32 | label)


@inlined
def _home(key: int, table: Ints) -> np.uint64:
    return u(((u(key) * _SPREAD) >> u(32)) * u(len(table)) >> u(32) & ~u(1))


@inlined
def _place(key: int, table: Ints) -> np.uint64:
    """Where the key is, or else where it belongs."""
    place = _home(key, table)
    while table[place] != key and table[place] != 0:
        place = (place + u(2)) & u(len(table) - 1)
    return place


@kernel
def _add(
    offsets: Ints,
    terms: Ids,
    uses: Ids,
    classes: Ints,
    weights: Ints,
    repeats: bool,
    copies: Ints,
    keys: Ints,
    table: Ints,
    totals: Ints,
) -> int:
    for bag in range(len(classes)):
        label = classes[bag]
        for at in range(offsets[bag], offsets[bag + 1]):
            keys[u(at)] = _key(terms[u(at)], label)
    added = 0
    for bag in range(len(classes)):
        for at in range(offsets[bag], offsets[bag + 1]):
            prefetch(table, _home(keys[u(at + _AHEAD)], table))
            place = _place(keys[u(at)], table)
            added += table[place] == 0
            table[place] = keys[u(at)]
            table[place + u(1)] += weights[bag] * (uses[u(at)] if repeats else 1)
    for bag in range(len(classes)):
        times = copies[bag]
        for at in range(offsets[bag], offsets[bag + 1]):
            prefetch(totals, 2 * (keys[u(at + _AHEAD)] >> 32) - 2)
            totals[u(terms[u(at)]), 0] += times
            totals[u(terms[u(at)]), 1] += times * uses[u(at)]
    return added


@kernel
def _rehash(old: Ints, table: Ints) -> None:
    for at in range(0, len(old), 2):
        if old[at]:
            place = _place(old[at], table)
            table[place], table[place + u(1)] = old[at], old[at + 1]


@kernel
def _sort_by_term(table: Ints, offsets: Ids, columns: Ids, counts: Ints) -> None:
    for at in range(0, len(table), 2):
        if table[at]:
            offsets[u((table[at] >> 32) + 1)] += 1
    for term in range(2, len(offsets)):
        offsets[term] += offsets[term - 1]
    for at in range(0, len(table), 2):
        if table[at]:
            place = u(offsets[u(table[at] >> 32)])
            offsets[u(table[at] >> 32)] += 1
            columns[place], counts[place] = table[at] & (2**31 - 1), table[at + 1]
