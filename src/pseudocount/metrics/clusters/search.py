"""Weighing each candidate for the unit while a table is read for another purpose."""

from collections.abc import Callable, Generator, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self, TypeVar

import numpy as np

from pseudocount.errors import InputError, noted, warn
from pseudocount.io.batch import Batch
from pseudocount.io.clocks import Clock
from pseudocount.io.fingerprints import Keys
from pseudocount.io.options import Wanted
from pseudocount.io.replay import SpentError
from pseudocount.io.source import Source
from pseudocount.io.steps import Step
from pseudocount.metrics.clusters.candidates import Unit, candidates, kinds_of, label_keys
from pseudocount.metrics.clusters.sample import MOST_VALUES, ValueSample, are_sampled

T = TypeVar("T")

FEW_VALUES = 6
"""With fewer values than this beyond each arm's first, they may be parts of the treatments."""
_ALIKE = 1.1
"""Columns whose numbers of values are within this ratio name the same units."""
_AT_ONCE = 2**17
"""Rows, whose keys then fit in the cache."""


class FoundUnits(NamedTuple):
    sure: Unit | None = None
    possible: Unit | None = None
    """A coarser one, with too few values to be told from a part of the treatment."""


@dataclass(frozen=True)
class Samples:
    """Of the candidates that no part of the table has ruled out."""

    by_unit: Mapping[Unit, ValueSample]

    def __add__(self, other: Self) -> "Samples":
        both = (unit for unit in self.by_unit if unit in other.by_unit)
        return Samples({unit: self.by_unit[unit] + other.by_unit[unit] for unit in both})


class UnitSearch(Step):
    """Passes the batches on as they are. After the last, it can say what it has `found`."""

    def __init__(self, by: Sequence[str], units: Sequence[Unit]) -> None:
        self._by, self._units, self._samples = by, units, Samples({})

    def wanted(self, wanted: Wanted) -> Wanted:
        return wanted.browsing(name for unit in self._units for name in unit.columns)

    def __call__(self, batches: Iterable[Batch], wanted: Wanted) -> Generator[Batch, None, Samples]:
        running = {unit: _RunningSample() for unit in self._units}
        for batch in batches:
            for start in range(0, len(batch) if running else 0, _AT_ONCE):
                self._sample(batch[start : start + _AT_ONCE], running)
            yield batch
        return Samples({unit: each.total() for unit, each in running.items()})

    def finish(self, tally: Samples) -> None:
        self._samples = tally

    def found(self, *, in_every_arm: bool) -> FoundUnits:
        """Of nested units, the coarsest is the one that was assigned."""
        units = {
            unit: sample
            for unit, sample in self._samples.by_unit.items()
            if sample.shows_units(in_every_arm=in_every_arm)
            and (unit.clock or unit.is_named_so or not sample.is_measurement)
        }
        few = {unit: each for unit, each in units.items() if each.spare_values < FEW_VALUES}
        many = {unit: each for unit, each in units.items() if unit not in few}
        # Days that fall into a few weeks by chance are no reason for doubt.
        few = {unit: each for unit, each in few.items() if not (many and unit.is_cut)}
        return FoundUnits(_coarsest(many), _coarsest(few))

    def _sample(self, batch: Batch, running: dict[Unit, "_RunningSample"]) -> None:
        seconds = {clock: clock.seconds(batch) for clock in {u.clock for u in running} if clock}
        arms, every_arm = replace(batch, columns={n: batch.columns[n] for n in self._by}), None
        for unit, each in list(running.items()):
            keys = unit.keys(batch, seconds[unit.clock] if unit.clock else None)
            kept = np.flatnonzero(are_sampled(keys, each.sample.limit))
            if len(kept) < len(batch) / 4:
                each.add(keys[kept], label_keys(arms.take(kept), self._by))
            else:
                every_arm = label_keys(arms, self._by) if every_arm is None else every_arm
                each.add(keys[kept], every_arm[kept])
            if each.is_hopeless:
                del running[unit]


class _RunningSample:
    """Rows wait until they are as many as the sample's values, so the whole takes linear time."""

    def __init__(self) -> None:
        none = np.zeros(0, np.int64)
        self.sample, self.is_hopeless = ValueSample(none, none, np.zeros(0)), False
        self._waiting: list[tuple[Keys, Keys]] = []

    def add(self, keys: Keys, arms: Keys) -> None:
        self._waiting.append((keys, arms))
        if sum(len(keys) for keys, _ in self._waiting) > MOST_VALUES:
            self.is_hopeless = self.total().is_refuted

    def total(self) -> ValueSample:
        if self._waiting:
            keys, arms = map(np.concatenate, zip(*self._waiting, strict=True))
            self.sample = self.sample.with_entries(keys, arms, np.ones(len(keys)))
            self._waiting = []
        return self.sample


class Unnamed(NamedTuple):
    """What the first rows show of the columns that no flag names."""

    head: Batch
    clocks: Sequence[Clock]
    search: UnitSearch


def read_with_unnamed(
    source: Source,
    wanted: Wanted,
    by: Sequence[str],
    read: Callable[[Unnamed | None], T],
    *,
    seeks_unit: bool = True,
    is_only_reader: bool = False,
) -> T:
    """``read(unnamed)``; or ``read(None)`` if there are no such columns, or they cannot be read.

    The source must be `rereadable`. Its only reader keeps no stream that has nothing to search.
    """
    notes: list[str] = []
    try:
        with noted(notes):
            unnamed = _unnamed(source, wanted, by, seeks_unit)
            if not unnamed and is_only_reader and source.replay:
                source.replay.expect_one_more()
            result = read(unnamed) if unnamed else None
    except InputError as error:
        try:
            result = read(None)  # which fails too, unless the fault is in another column
        except SpentError:
            raise error from None
        notes = [f"The other columns were not searched for a unit or dates. {error.unspelled}"]
    for note in dict.fromkeys(notes):
        warn(note)
    return read(None) if result is None else result


def _unnamed(source: Source, wanted: Wanted, by: Sequence[str], seeks_unit: bool) -> Unnamed | None:
    if not source.may_have_other_columns(wanted) or (head := source.head(wanted)) is None:
        return None
    names = [name for name in head.columns if name not in wanted.required]
    labels, clocks = kinds_of(head, names, source.options.date_format)
    units = candidates(head, by, labels, clocks) if seeks_unit and names else []
    return Unnamed(head, clocks, UnitSearch(by, units)) if units or clocks else None


def _coarsest(samples: Mapping[Unit, ValueSample]) -> Unit | None:
    """A user's name or address has about as many values as their identifier, which is preferred."""
    fewest = min((each.units for each in samples.values()), default=0)
    alike = [unit for unit, each in samples.items() if each.units <= _ALIKE * fewest]
    return min(
        alike,
        key=lambda unit: (len(unit.columns), unit.is_cut, not unit.is_named_so),
        default=None,
    )
