"""The dates on which users entered a test, where no flag names them."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pyarrow as pa

from pseudocount.io.batch import Batch
from pseudocount.io.clocks import Clock, words_of
from pseudocount.io.dates import DAY
from pseudocount.io.fingerprints import BLANK, Keys

UNDATED = "no date"
MOST_PERIODS = 1000
"""The limit on the periods of a test."""
MOST_UNDATED = 0.05
"""Everyone has a date of entry. One that more rows than this share lack is of something else."""

# Nothing in the cells tells a ramp from a date that the treatment moves, so the name must.
_ENTRY = ("assign", "enrol", "entr", "enter", "expos", "random", "alloc", "bucket", "cohort")
_EARLY = ("start", "join", "sign", "regist", "install", "sent", "send")
_LATER = ("last", "latest", "end", "churn", "cancel", "updat", "purchas", "conver", "paid", "birth")
_PLAIN = {"date", "day", "week", "month", "period", "wave", "ds", "dt", "time", "timestamp", "ts"}
_PLAIN |= {"datetime", "at", "on", "of", "utc", "local", "number", "no", "num", "index", "id"}
_PLAIN |= {"first", "seen", "visit", "session", "event", "created", "report", "test", "experiment"}


@dataclass(frozen=True)
class EntryDates:
    clock: Clock
    is_entry: bool = True
    """False if the treatment might move them."""

    @property
    def column(self) -> str:
        return self.clock.column

    def codes(self, batch: Batch) -> pa.DictionaryArray:
        return self.of_seconds(self.clock.seconds(batch))

    def of_seconds(self, seconds: Keys) -> pa.DictionaryArray:
        """Each row's day. One with no date is not left out for that."""
        days = pa.array(seconds // DAY).dictionary_encode()
        labels = [
            UNDATED if day == BLANK // DAY else self.clock.label(day)
            for day in days.dictionary.to_pylist()
        ]
        return pa.DictionaryArray.from_arrays(days.indices, pa.array(labels, pa.large_string()))

    def in_order(self, labels: Sequence[str]) -> list[str]:
        dated = sorted(set(labels) - {UNDATED}, key=int if self.clock.is_numbered else str)
        return [*dated, UNDATED] if UNDATED in labels else dated


def dates_among(head: Batch, clocks: Sequence[Clock]) -> EntryDates | None:
    """The likeliest to be of entry: by its name, and then the one with the most periods."""
    ranked = []
    for clock in clocks:
        words, days = words_of(clock.column), clock.seconds(head) // DAY
        periods, undated = len(np.unique(days)), np.mean(days == BLANK // DAY)
        if periods > MOST_PERIODS or undated > MOST_UNDATED or _has_any(words, _LATER):
            continue
        rank = 0 if _has_any(words, _ENTRY) else 1 if words <= _PLAIN else 2
        is_entry = rank < 2 or _has_any(words, _EARLY)
        ranked.append(((rank, not is_entry, -periods), EntryDates(clock, is_entry)))
    return min(ranked, key=lambda each: each[0])[1] if ranked else None


def _has_any(words: set[str], stems: tuple[str, ...]) -> bool:
    return any(word.startswith(stems) for word in words)
