"""Adding up each user's rows, since it is users who were assigned and who are independent."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

import numpy as np
import pyarrow as pa

from pseudocount.errors import warn
from pseudocount.experiments.design import PERIOD, SEGMENT, UNIT, Design
from pseudocount.formats import counted, shortened
from pseudocount.io.batch import Batch
from pseudocount.metrics import cells
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.grouped import (
    GROUP,
    Grouped,
    first_places,
    jointly_numbered,
    numbered,
    positions,
    summed,
)
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import Floats, Indices, divide, floats


class UnitRows(NamedTuple):
    """One metric's rows. Those of a metric that sums them may have been summed in part."""

    user: Indices | None
    """Each row's place among the users, or None if there is one row for each, in order."""
    observed: Observations
    period: Indices | None = None
    """The place of the period in which each row became known. By default, its user's first."""
    entered: Floats | None = None
    """For durations, when each began, so that a look can censor it at the end of its period."""
    counts: tuple[int, int] | None = None
    """The rows that were used and left out, if these stand for others."""
    covariates: Sequence[Floats] = ()
    """For each user."""
    blank: Floats | None = None
    """For each user, the share of their rows that lack a value; NaN if none should have one."""
    lengths: Floats | None = None
    """How many rows of a table each of these is the sum of."""


@dataclass(frozen=True)
class Units:
    """Each user's arm, segment and first period, and each metric's rows."""

    keys: Mapping[str, pa.DictionaryArray]
    rows: Sequence[UnitRows]
    period_ends: Floats | None = None
    """On the clock of `UnitRows.entered`."""

    def without(self, key: str) -> "Units":
        return replace(self, keys={name: each for name, each in self.keys.items() if name != key})

    @property
    def arm(self) -> Indices:
        return np.asarray(self.keys[GROUP].indices, np.intp)


def gather(design: Design, batches: Iterable[Batch]) -> list[Grouped]:
    """Each metric's sums and rows, and each covariate's sum and count.

    They are by user and period, unless a metric needs the rows themselves.
    """
    start = _entries(design, cells.no_batch(design.wanted))
    parts = (_entries(design, batch) for batch in batches)
    return [start, *parts] if design.needs_rows else [summed(start, parts)]


def units_of(design: Design, entries: Grouped, periods: Sequence[str]) -> Units:
    """A user belongs to the period of their first row, and to the segment they were then in."""
    if not len(entries):
        raise cells.no_rows(entries.left_out, design.wanted)
    period = positions(entries.keys[PERIOD], periods) if PERIOD in design.keys else None
    user, first = None, np.arange(len(entries))
    if design.unit:
        user = jointly_numbered(numbered(entries.keys[key]) for key in (GROUP, UNIT))
        first = first_places(user)
        if period is not None:
            order = np.lexsort([period, user])
            first = order[first_places(user[order])]
        _note_crossers(design, entries, len(first))

    def of_users(sums: Sums) -> tuple[Floats, Floats]:
        if user is None:
            return sums.hits, sums.size
        return floats(np.bincount(user, sums.hits)), floats(np.bincount(user, sums.size))

    covariates = {
        name: divide(*of_users(entries.stats[f"covariate {name}"]), np.nan)
        for name in design.covariates
    }
    if design.cluster:
        covariates = {
            name: _centred_sums(*of_users(entries.stats[f"covariate {name}"]))
            for name in design.covariates
        }
    rows = []
    for at, endpoint in enumerate(design.endpoints):
        sums, seen = entries.stats[f"sums {at}"], entries.stats[f"rows {at}"]
        observed = Observations(np.where(seen.hits, sums.hits, np.nan), sums.size)
        if user is None and np.any(seen.size != seen.hits):
            means = (divide(each, seen.size, np.nan) for each in (sums.hits, sums.size))
            observed = Observations(*means)._replace(weights=seen.size)
        used = int(seen.hits.sum())
        if endpoint.where:
            blanks = entries.stats[f"blanks {at}"]
            blank = divide(*of_users(blanks), np.nan)
            left_out = entries.left_out + blanks.hits.sum()
        elif design.cluster:
            blank = divide(*of_users(entries.stats[f"blanks {at}"]), np.nan)
            left_out = entries.rows + entries.left_out - used
        else:  # a column may be blank in all but one kind of a user's rows
            blank, left_out = 1.0 * (of_users(seen)[0] == 0), entries.rows + entries.left_out - used
        own = [covariates[name] for name in endpoint.adjust]
        counts = used, int(left_out)
        rows.append(UnitRows(user, observed, period, None, counts, own, blank, seen.hits))
    keys = {key: entries.keys[key].take(first).dictionary_encode() for key in design.keys}
    return Units(keys, rows)


def _centred_sums(sums: Floats, counts: Floats) -> Floats:
    """To adjust a unit's total by these is to adjust each of its rows by its own covariate."""
    return sums - counts * divide(sums.sum(), counts.sum())


def _entries(design: Design, batch: Batch) -> Grouped:
    keys = {key: codes.dictionary_decode() for key, codes in design.codes(batch).items()}
    if design.unit:
        keys[UNIT] = design.cluster.labels(batch) if design.cluster else batch.labels(design.unit)
    stats = {}
    for at, endpoint in enumerate(design.endpoints):
        rows, matching = endpoint.read(batch)
        present = (~rows.missing()).astype(np.float64)
        weights = present if rows.weights is None else present * np.nan_to_num(rows.weights)
        sizes = 1 if rows.sizes is None else np.nan_to_num(rows.sizes)
        stats[f"sums {at}"] = Sums(weights * np.nan_to_num(rows.values), weights * sizes)
        stats[f"rows {at}"] = Sums(present, weights)
        if matching is not None:
            stats[f"blanks {at}"] = Sums(matching * (1 - present), matching.astype(np.float64))
        elif design.cluster:
            stats[f"blanks {at}"] = Sums(1 - present, np.ones(len(batch)))
    for name in design.covariates:
        values = cells.numbers_or_outcomes(batch, name)
        stats[f"covariate {name}"] = Sums(np.nan_to_num(values), 1.0 - np.isnan(values))
    return Grouped.of(keys, stats)


def _note_crossers(design: Design, users: Grouped, in_arms: int) -> None:
    unit = numbered(users.keys[UNIT])
    outcomes = {
        GROUP: "arm, and count in each. That blurs the lift; check the assignment",
        SEGMENT: "segment, and count in the first",
    }
    for key, outcome in outcomes.items():
        if key in users.keys and (key != GROUP or in_arms > unit.max() + 1):
            places = first_places(jointly_numbered([unit, numbered(users.keys[key])]))
            if len(twice := np.flatnonzero(np.bincount(unit[places]) > 1)):
                example = shortened(users.keys[UNIT][int(np.argmax(unit == twice[0]))].as_py())
                warn(
                    f"{counted(len(twice), 'user')} of column {design.unit!r}, such as "
                    f"{example!r}, are in more than one {outcome}."
                )
