"""How the values of one column fall among the arms, in bounded memory.

Values are sampled by their hash, so a value that is in the sample has all its rows there, however
far apart they lie. Samples add.
"""

import math
from dataclasses import dataclass
from functools import cached_property
from typing import Self

import numpy as np

from pseudocount.io.fingerprints import BLANK, Keys, scrambled
from pseudocount.numerics.arrays import Floats, Indices, Mask

MOST_VALUES = 2**14
"""If one user in 500 comes back, so many users are enough to show it."""
DECISIVE = 10.0
"""In nats. Rows that drew their own arms give such evidence in under one column of 20,000."""

_CROSSING = 0.05
"""The share of units that are expected to be seen in several arms."""
_MOST_CROSSING = 0.25
_EVERY_HASH = 2**64 - 1


@dataclass(frozen=True)
class ValueSample:
    """An entry for each value and arm, in order of value. Blank cells are no value."""

    key: Keys
    arm: Keys
    rows: Floats
    limit: int = _EVERY_HASH
    """The highest hash that is sampled."""

    @classmethod
    def of(cls, key: Keys, arm: Keys, rows: Floats, limit: int = _EVERY_HASH) -> Self:
        """From entries that may repeat. Those of blank cells are kept whatever the limit."""
        kept = np.flatnonzero(are_sampled(key, limit) & (arm != BLANK))
        order = kept[np.argsort(scrambled(key[kept]) + arm[kept].view(np.uint64))]
        starts = np.flatnonzero(_changes(key[order]) | _changes(arm[order]))
        rows = np.add.reduceat(rows[order], starts)
        key, arm = key[order[starts]], arm[order[starts]]
        order = np.argsort(key)
        key, arm, rows = key[order], arm[order], rows[order]
        if len(values := key[_changes(key)]) > MOST_VALUES:
            limit = int(np.partition(scrambled(values), MOST_VALUES - 1)[MOST_VALUES - 1])
        kept = np.flatnonzero(are_sampled(key, limit))
        return cls(key[kept], arm[kept], rows[kept], limit)

    def __add__(self, other: Self) -> Self:
        return self.with_entries(other.key, other.arm, other.rows, other.limit)

    def with_entries(self, key: Keys, arm: Keys, rows: Floats, limit: int = _EVERY_HASH) -> Self:
        key, arm = np.append(self.key, key), np.append(self.arm, arm)
        return self.of(key, arm, np.append(self.rows, rows), min(self.limit, limit))

    @property
    def fraction(self) -> float:
        return self.limit / _EVERY_HASH

    @property
    def units(self) -> float:
        """In the whole table, where a row with no value is a unit by itself."""
        return len(self._value_rows) / self.fraction + float(self.rows[~self._filled].sum())

    @property
    def spare_values(self) -> float:
        """Those beyond each arm's first."""
        return float((self._values_by_arm - 1).clip(0).sum()) / self.fraction

    @cached_property
    def evidence(self) -> float:
        """The log Bayes factor that each value drew one arm, against that each row drew its own.

        With the arms' shares p, a value whose n rows are all in arm a adds
        ``log(0.95 / p[a]^(n − 1) + 0.05)``, and one that is in several adds ``log 0.05``.
        """
        arm, rows = self._arm[self._filled], self.rows[self._filled]
        shares = np.bincount(arm, rows)[arm] / max(rows.sum(), 1)
        drawn = math.log1p(-_CROSSING) - ((rows - 1) * np.log(shares))[self._is_pure]
        crossing = math.log(_CROSSING)
        return float(np.logaddexp(drawn, crossing).sum() + self._crossers * crossing)

    @property
    def is_mixed(self) -> bool:
        """Whether so many of the values that repeat are in several arms that they are no units."""
        return bool(self._crossers > _MOST_CROSSING * np.count_nonzero(self._value_rows > 1))

    @property
    def is_refuted(self) -> bool:
        """Whether no further rows could make it a unit."""
        return self.is_mixed and bool(self._crossers > 1)

    @property
    def keeps_to_arms(self) -> bool:
        """Whether most rows are of values that stay in one arm, far more than by chance."""
        if self.is_mixed or self.evidence < DECISIVE:
            return False
        rows = self.rows[self._filled]
        return bool(rows[self._is_pure].sum() >= rows.sum() / 2)

    def shows_units(self, *, in_every_arm: bool) -> bool:
        """A copy of the arm's name has one value an arm. What only a treatment has is blank, or the
        same, throughout the control. Units are several in each arm, or among many groups, in most.
        """
        if not self.keeps_to_arms:
            return False
        sizes = np.bincount(self._arm, self.rows * np.where(self._filled, 1, self.fraction))
        several = self._values_by_arm > 1
        if in_every_arm:  # but for a few stray rows
            return bool(several.sum() > 1 and sizes[~several].sum() < 0.01 * sizes.sum())
        return bool(sizes[several].sum() >= self.fraction * sizes.sum() / 2)

    @property
    def is_measurement(self) -> bool:
        """Whether these are whole numbers that a treatment has moved clear of the control's.

        The arms then lie in separate ranges, as blocks of identifiers may too. But only a
        measurement has a density: neighbouring values are about as common as each other, and the
        rarest lie at the ends of each range.
        """
        pure = np.flatnonzero(self._filled)[self._is_pure]
        if len(pure) < 8 or np.count_nonzero(_changes(self.arm[pure])) > len(pure) / 4:
            return False
        sizes, arm = np.log(self.rows[pure]), self._arm[pure]
        sizes -= np.bincount(arm, sizes)[arm] / np.bincount(arm)[arm]
        if sizes @ sizes < 1e-9:
            return False
        return bool(sizes[1:] @ sizes[:-1] > max(0.4, 2.5 / math.sqrt(len(pure))) * (sizes @ sizes))

    @property
    def imbalance(self) -> float:
        """How far the values foretell the arm: from 0 for not at all, to 1 for always."""
        arm, rows = self._arm[self._filled], self.rows[self._filled]
        if len(np.unique(arm)) < 2:
            return 1.0
        guessed = np.bincount(arm, rows).max()
        told = np.maximum.reduceat(rows, np.flatnonzero(_changes(self._value))).sum()
        return float((told - guessed) / (rows.sum() - guessed))

    @cached_property
    def _filled(self) -> Mask:
        return np.asarray(self.key != BLANK)

    @cached_property
    def _arm(self) -> Indices:
        return np.unique(self.arm, return_inverse=True)[1]

    @cached_property
    def _value(self) -> Indices:
        """For each filled entry, the number of its value."""
        return np.cumsum(_changes(self.key[self._filled])) - 1

    @cached_property
    def _value_rows(self) -> Floats:
        return np.bincount(self._value, self.rows[self._filled]).astype(np.float64)

    @cached_property
    def _is_pure(self) -> Mask:
        """For each filled entry, whether it has all the rows of its value."""
        return np.asarray(self.rows[self._filled] == self._value_rows[self._value])

    @property
    def _crossers(self) -> int:
        return len(self._value_rows) - int(np.count_nonzero(self._is_pure))

    @cached_property
    def _values_by_arm(self) -> Indices:
        arms = self._arm.max(initial=-1) + 1
        return np.bincount(self._arm[self._filled][self._is_pure], minlength=arms)


def are_sampled(key: Keys, limit: int) -> Mask:
    return np.asarray((scrambled(key) <= np.uint64(limit)) | (key == BLANK))


def _changes(values: Keys) -> Mask:
    changes = np.ones(len(values), np.bool_)
    changes[1:] = values[1:] != values[:-1]
    return changes
