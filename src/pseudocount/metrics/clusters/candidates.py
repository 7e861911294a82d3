"""What the unit might be, as far as the first rows of a table show."""

import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, replace
from functools import reduce

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.clocks import HOUR, Clock, clock_of, words_of
from pseudocount.io.dates import DAY
from pseudocount.io.fingerprints import BLANK, Keys, fingerprints, hashes, paired
from pseudocount.io.spelling import is_text, spelled
from pseudocount.metrics.clusters.sample import ValueSample

_SLOTS = {
    **{60 * minutes: f"{minutes} minutes" for minutes in (5, 15, 30)},
    HOUR: "hour",
    **{HOUR * hours: f"{hours} hours" for hours in (2, 3, 4, 6, 12)},
    DAY: "day",
    7 * DAY: "week",
}
"""The usual turns of a switchback, in seconds, from the shortest."""
_FIRST_MONDAY = 4 * DAY
_LONGEST_LABEL = 128
"""In bytes, on average. Longer cells are prose."""
_MOST_PLACES = 1000
"""The values of a column that may take turns each by itself, as cities do."""
_PEOPLE = {"user", "visitor", "customer", "client", "patient", "subject", "participant", "student"}
_IDENTIFIER = re.compile("(uu|gu|u|.{3,}[^ao])?id")
"""One word, such as ``id`` or ``cookieid``, but not ``bid``, ``unpaid`` or ``centroid``."""


@dataclass(frozen=True)
class Unit:
    """The values of a column, the slots of a clock, or each value in each slot."""

    column: str | None = None
    clock: Clock | None = None
    slot: int = DAY
    is_cut: bool = False
    """Whether the slots are longer than the clock's own steps."""

    @property
    def columns(self) -> list[str]:
        of_clock = [self.clock.column, self.clock.hours] if self.clock else []
        return [name for name in (self.column, *of_clock) if name]

    @property
    def name(self) -> str:
        names = " and ".join(self.columns)
        return f"{names} (by the {_SLOTS[self.slot]})" if self.is_cut else names

    @property
    def is_named_so(self) -> bool:
        """Whether its column is called an identifier, or a kind of person.

        >>> [Unit(name).is_named_so for name in ("shopid", "Patient no.", "user_age", "paid")]
        [True, True, False, False]
        """
        words = words_of(self.column or "") - {"no", "number"}
        is_person = len(words) == 1 and words <= _PEOPLE
        return is_person or any(map(_IDENTIFIER.fullmatch, words))

    def keys(self, batch: Batch, seconds: Keys | None = None) -> Keys:
        """`seconds` are those of its clock, if they have been read already."""
        if self.column and self.column not in batch.columns:
            return np.full(len(batch), BLANK)
        if not self.clock:
            return fingerprints(batch.columns[self.column or ""])
        seconds = self.clock.seconds(batch) if seconds is None else seconds
        slots = np.where(seconds == BLANK, BLANK, (seconds - _FIRST_MONDAY) // self.slot)
        return paired(label_keys(batch, [self.column]), slots) if self.column else slots

    def labels(self, batch: Batch) -> pa.Array:
        """A row that has none gets one of its own, so that it still counts."""
        if self.clock or self.column not in batch.columns:
            keys = self.keys(batch)
            labels = pa.array(keys, mask=keys == BLANK).cast(pa.large_string())
        else:
            labels = batch.categories(self.column).cast(pa.large_string())
        if not labels.null_count:
            return labels
        parts = (pa.scalar(batch.source), pa.array(batch.rows), pa.scalar(", row "))
        places = arrow.binary_join_element_wise(*(each.cast(labels.type) for each in parts))
        return arrow.coalesce(labels, places)


def label_keys(batch: Batch, names: Sequence[str]) -> Keys:
    """One key for each combination of these columns' labels."""

    def keys_of(name: str) -> Keys:
        column = batch.columns[name]
        is_plain = is_text(column) or pa.types.is_integer(column.type)
        codes = (column if is_plain else batch.text(name)).dictionary_encode()
        keys = hashes(arrow.utf8_trim_whitespace(spelled(codes.dictionary)))
        return np.append(keys, BLANK).take(np.asarray(codes.indices.fill_null(-1), np.intp))

    return reduce(paired, map(keys_of, names))


def kinds_of(
    head: Batch, names: Sequence[str], date_format: str | None
) -> tuple[list[str], list[Clock]]:
    """Of these columns, those that may hold labels, and those that tell the time."""
    labels, clocks = [], []
    for name in names:
        with suppress(InputError, pa.ArrowException):  # as for lists, or images
            if clock := clock_of(head, name, date_format):
                clocks.append(clock)
            elif _may_be_labels(head.columns[name]):
                labels.append(name)
    return labels, clocks


def candidates(
    head: Batch, by: Sequence[str], labels: Sequence[str], clocks: Sequence[Clock]
) -> list[Unit]:
    """Those that the first rows do not rule out."""
    arm, ones = label_keys(head, by), np.ones(len(head))

    def sample(unit: Unit, seconds: Keys | None = None) -> ValueSample:
        return ValueSample.of(unit.keys(head, seconds), arm, ones)

    samples = {name: sample(Unit(name)) for name in labels}
    shared = [
        name for name, each in samples.items() if each.is_refuted and each.units < _MOST_PLACES
    ]
    found = [
        Unit(name)
        for name, each in samples.items()
        if not each.is_refuted and not _joins_the_arm(head, name, by, shared)
    ]
    # Crossed with time, a column that a treatment moves would keep to one arm too.
    places = [name for name in shared if samples[name].imbalance < 0.25]
    hours = [name for name in labels if words_of(name) in ({"hour"}, {"hour", "of", "day"})]
    for clock in [*clocks, *(replace(each, hours=name) for each in clocks for name in hours)]:
        seconds = clock.seconds(head)
        slots = list(_slots(clock, seconds))
        found += [unit for unit in slots if not sample(unit, seconds).is_mixed]
        for name in places:
            for unit in (replace(each, column=name) for each in slots if each not in found):
                if (each := sample(unit, seconds)).is_refuted:
                    break
                if name not in hours and each.shows_units(in_every_arm=True):
                    found.append(unit)
    return found


def _slots(clock: Clock, seconds: Keys) -> Iterator[Unit]:
    """From the longest that the clock's own steps are whole numbers of."""
    step = int(np.gcd.reduce(seconds[seconds != BLANK], initial=DAY))
    own = max((slot for slot in _SLOTS if step % slot == 0), default=0)
    longest = DAY // 2 if clock.hours else DAY if clock.is_numbered else 7 * DAY
    for slot in _SLOTS:
        if own <= slot <= longest:
            yield Unit(None, clock, slot, is_cut=slot > own)


def _may_be_labels(column: pa.Array) -> bool:
    """Numbers with fractions are measurements. Identifiers may be stored as whole floats."""
    if is_text(column):
        if (arrow.mean(arrow.binary_length(column)).as_py() or 0) > _LONGEST_LABEL:
            return False
        cells = column[:1000].drop_null()
        fractions = arrow.match_substring_regex(cells, r"^\s*[-+$€£]?\d*[.,]\d*[1-9]\d*%?\s*$")
        return bool(fractions.true_count <= len(cells) / 100)
    if pa.types.is_floating(column.type) or pa.types.is_decimal(column.type):
        numbers = np.asarray(column.cast(pa.float64()), np.float64)
        return not np.any(numbers[np.isfinite(numbers)] % 1)
    fingerprints(column[:1000])
    return not (pa.types.is_duration(column.type) or pa.types.is_boolean(column.type))


def _joins_the_arm(head: Batch, name: str, by: Sequence[str], shared: Sequence[str]) -> bool:
    """Whether its labels are those of the arm and of another column, as ``control-ios`` is."""
    rows = head.take(np.linspace(0, len(head) - 1, 50).astype(np.intp))
    own, arms = (rows.text(each).fill_null("").to_pylist() for each in (name, by[0]))

    def parts(*texts: str) -> list[str]:
        return sorted(filter(str.isalnum, "".join(texts).casefold()))

    return any(
        all(
            parts(whole) == parts(arm, part) and not part.isdecimal()
            for whole, arm, part in zip(
                own, arms, rows.text(other).fill_null("").to_pylist(), strict=True
            )
        )
        for other in shared
    )
