"""How many events a log has on each day, and so which times it covers."""

from collections.abc import Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
import pyarrow as pa

from pseudocount.experiments.logs.columns import MICROSECONDS_A_DAY as DAY
from pseudocount.experiments.logs.events import Log
from pseudocount.metrics.strays import without_strays
from pseudocount.numerics.arrays import Ints

_TRICKLE = 0.01
"""Of a usual day's events. A day with no more has only those of wrong clocks and late retries."""
SURELY_SOME = 20
"""Where this many events are expected, none is no accident, even if they come in bursts of two."""


@dataclass(frozen=True)
class Activity:
    """For each day in UTC that has events, up to the present: their number, the first and last."""

    events: Ints
    firsts: Ints
    lasts: Ints
    matching: Mapping[str, Ints]
    """How many pass each filter, by its `Log.match_column`."""

    @classmethod
    def of(cls, database: Any, log: Log) -> Self:
        matches = list(dict.fromkeys(filter(None, map(log.match_column, log.endpoints))))
        counts = "".join(f", sum({name}::INTEGER)::BIGINT" for name in matches)
        days = pa.table(
            database.sql(
                f"SELECT count(*), min(moment), max(moment){counts} FROM events "
                f"WHERE moment <= {log.present} GROUP BY moment // {DAY} ORDER BY 2"
            )
        )
        events, firsts, lasts, *matching = (np.asarray(each, np.int64) for each in days.columns)
        return cls(events, firsts, lasts, dict(zip(matches, matching, strict=True)))

    @cached_property
    def has_only_dates(self) -> bool:
        return not (np.any(self.firsts % DAY) or np.any(self.lasts % DAY))

    @cached_property
    def _main(self) -> slice:
        """The days from the first to the last that are neither strays nor a trickle at the end."""
        main = without_strays(self.firsts[1:] - self.lasts[:-1], self.events, least_gap=DAY)
        events = self.events[main]
        by_size = np.sort(events)
        usual = by_size[np.searchsorted(by_size.cumsum(), by_size.sum() / 2)]  # of the median event
        return slice(main.start, main.start + np.flatnonzero(events > _TRICKLE * usual)[-1] + 1)

    @property
    def start(self) -> int:
        return int(self.firsts[self._main.start])

    @property
    def end(self) -> int:
        """Windows are closed up to here. One event of the next day shows that a day is whole."""
        last, following = self.lasts[self._main.stop - 1], self.firsts[self._main.stop :]
        if len(following) and following[0] // DAY == last // DAY + 1:
            return int(following[0])
        return int(last)

    def strays(self) -> tuple[int, int]:
        """How many events are more than a day outside the log, and the time of the farthest."""
        outside = np.maximum(self.start - self.firsts, self.lasts - self.end)
        return int(self.events[outside > DAY].sum()), int(self.firsts[outside.argmax()])

    def missing_days(self, match: str | None = None) -> list[tuple[int, int]]:
        """The first and last day of each run that has next to no events, where many are expected.

        A day expects the median day's events, or fewer while the log has yet to rise so high or has
        fallen for good. A weekday that comes twice and is always empty expects none. With `match`,
        only the events that pass that filter count, so a kind that most days lack is never missed.
        """
        days = self.firsts[self._main] // DAY
        counts = (self.matching[match] if match else self.events)[self._main]
        events = np.bincount(days - days[0], counts)
        peaks = np.maximum.accumulate(events), np.maximum.accumulate(events[::-1])[::-1]
        expected = np.minimum(np.minimum(*peaks), np.median(counts))
        is_empty = events <= _TRICKLE * expected
        weekday = np.arange(len(events)) % 7
        is_closed = (np.bincount(weekday, ~is_empty) == 0) & (np.bincount(weekday) > 1)
        expected[is_closed[weekday]] = 0
        runs = np.flatnonzero(np.diff(is_empty, prepend=False, append=False)).reshape(-1, 2)
        return [
            (int(days[0] + start), int(days[0] + stop - 1))
            for start, stop in runs
            if expected[start:stop].sum() >= SURELY_SOME
        ]
