"""Which columns hold the data, and how their rows are checked and counted."""

from collections.abc import Iterable
from dataclasses import asdict, dataclass, replace
from enum import StrEnum

import numpy as np
import pyarrow as pa

from pseudocount.analysis import cells
from pseudocount.analysis.totals import Totals, streamed_sum
from pseudocount.analysis.wording import compact
from pseudocount.errors import InputError, warn
from pseudocount.files.batch import Batch
from pseudocount.files.lookalikes import lookalikes, looks_missing
from pseudocount.files.options import Wanted
from pseudocount.models.moments import Moments
from pseudocount.numerics.arrays import Floats

EVERYTHING = "all"
"""The name of the one group that there is without a `by` column."""

_NEEDS = {
    "successes": ["trials"],
    "trials": ["successes"],
    "success": ["outcome"],
    "exposure": ["events"],
    "count": ["outcome", "category"],
    "paired_by": ["value"],
    "prior_by": ["successes", "outcome", "events"],
}


class Kind(StrEnum):
    SUCCESSES = "successes"
    EVENTS = "events"
    CATEGORIES = "categories"
    MEASUREMENTS = "measurements"


COUNT_NAMES = {
    Kind.SUCCESSES: ("successes", "trials"),
    Kind.EVENTS: ("events", "exposure"),
    Kind.CATEGORIES: ("count", "total"),
}
"""What answers call the hits and size."""

_KINDS = {
    "successes": Kind.SUCCESSES,
    "outcome": Kind.SUCCESSES,
    "events": Kind.EVENTS,
    "category": Kind.CATEGORIES,
    "value": Kind.MEASUREMENTS,
}


@dataclass(frozen=True, kw_only=True)
class Columns:
    """Names of columns, by the part that each plays. `success` is a value of `outcome`."""

    by: str | None = None
    successes: str | None = None
    trials: str | None = None
    outcome: str | None = None
    success: str | None = None
    events: str | None = None
    exposure: str | None = None
    category: str | None = None
    count: str | None = None
    value: str | None = None
    paired_by: str | None = None
    prior_by: str | None = None

    def __post_init__(self) -> None:
        given = self.given
        for role, partners in _NEEDS.items():
            if role in given and not given.keys() & partners:
                raise InputError(f"{_flag(role)} goes with {' or '.join(map(_flag, partners))}.")
        chosen = [_flag(role) for role in _KINDS if role in given]
        if len(chosen) > 1:
            raise InputError(f"{' and '.join(chosen)} are different kinds of data. Give one.")
        if not chosen:
            raise InputError(
                "Say which columns hold the data: --outcome, --successes with --trials, --events "
                "with --exposure, --category or, to compare measurements, --value."
            )

    @property
    def given(self) -> dict[str, str]:
        return {role: name for role, name in asdict(self).items() if name is not None}

    @property
    def kind(self) -> Kind:
        return next(kind for role, kind in _KINDS.items() if role in self.given)

    @property
    def noun(self) -> str:
        return "share" if self.category else "mean" if self.value else "rate"

    @property
    def subject(self) -> str:
        """What is measured, in the user's words."""
        name = next(self.given[role] for role in _KINDS if role in self.given)
        if self.success is not None:
            return f"{name} = {self.success}"
        return f"{name} per {per}" if (per := self.trials or self.exposure) else name

    @property
    def measure(self) -> str:
        """The quantity that is estimated, for an axis."""
        return self.subject if self.trials or self.exposure else f"{self.noun} of {self.subject}"

    @property
    def wanted(self) -> Wanted:
        return Wanted({name: _flag(role) for role, name in self.given.items() if role != "success"})

    def add_up(self, batches: Iterable[Batch]) -> Totals:
        """The sums of all the rows that have every cell they need."""
        nothing = dict.fromkeys(self.wanted.required, pa.array([], pa.string()))
        start = self._entries(Batch("", nothing, np.zeros(0, np.int64)))
        return streamed_sum(start, map(self._entries, batches))

    def review(self, totals: Totals) -> None:
        """Refuse totals of nothing, and warn of what is probably a slip."""
        if not len(totals):
            raise cells.no_rows(totals.left_out, self.wanted)
        for key, name in zip(totals.keys, [self.by, self.category or self.paired_by], strict=False):
            if remark := lookalikes(key):
                warn(f"In column {name!r}, {remark}. They are counted apart.")
            if label := looks_missing(key):
                warn(
                    f"In column {name!r}, {label!r} is a group. If it is missing, empty its cells."
                )
        if (total := totals.grand_total()) is not None:
            warn(f"{total!r} is the sum of the other groups. If it is a row of totals, remove it.")
        if self.success is not None and not totals.hits.any():
            warn(f"No row has {self.success!r} in column {self.outcome!r}. Check --success.")

    def shares(self, totals: Totals) -> tuple[pa.Array, pa.Array, Floats]:
        """The groups, the categories, and the count of each category in each group."""
        groups, categories, grid = totals.crossed(totals.hits)
        if len(categories) < 2:
            raise InputError(
                f"Column {self.category!r} has one category, so there are no shares to estimate. "
                "For the rate of one value, use --outcome with --success."
            )
        return groups, categories, grid

    def _entries(self, batch: Batch) -> Totals:
        keys = [batch.labels(self.by) if self.by else pa.repeat(EVERYTHING, len(batch))]
        if self.category:
            keys.append(batch.categories(self.category))
        if self.paired_by:
            keys.append(batch.labels(self.paired_by))
        hits, size = self._counts(batch)
        measured = self.value or self.prior_by
        values = cells.finite_numbers(batch, measured) if measured else size
        keep = ~np.isnan(hits + size + values)
        for key in keys:
            keep &= np.asarray(key.is_valid())
        entries = Totals(
            tuple(key.filter(keep).cast(pa.large_string()) for key in keys), hits[keep], size[keep]
        )
        moments = Moments.of(values[keep]) if measured else None
        return replace(
            entries, moments=moments, rows=len(entries), left_out=len(batch) - len(entries)
        )

    def _counts(self, batch: Batch) -> tuple[Floats, Floats]:
        """Each row's hits and size."""
        if self.successes and self.trials:
            hits, size = (
                cells.whole_counts(batch, self.successes),
                cells.whole_counts(batch, self.trials),
            )
            cells.refuse(
                batch,
                hits > size,
                lambda at: (
                    f"{compact(hits[at])} successes but only {compact(size[at])} trials. "
                    "Are --successes and --trials swapped?"
                ),
            )
            return hits, size
        size = cells.whole_counts(batch, self.count) if self.count else np.ones(len(batch))
        if self.outcome:
            return size * cells.outcomes(batch, self.outcome, self.success), size
        if not self.events:
            return size, size
        hits = cells.whole_counts(batch, self.events)
        if self.exposure:
            size = cells.amounts(batch, self.exposure)
            cells.refuse(
                batch,
                (hits > 0) & (size == 0),
                lambda at: f"{compact(hits[at])} event(s) with no exposure. Check --exposure.",
            )
        return hits, size


def _flag(role: str) -> str:
    return f"--{role.replace('_', '-')}"
