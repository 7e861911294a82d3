"""Columns that tell the time though no flag says so. A cell that cannot be read has no time."""

import re
from contextlib import suppress
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.io import dates
from pseudocount.io.batch import Batch
from pseudocount.io.dates import DAY, DateForm
from pseudocount.io.fingerprints import BLANK, Keys
from pseudocount.io.spelling import is_text, spelled
from pseudocount.numerics.arrays import Floats

HOUR = 3600

_PERIODS = {"day", "week", "month", "period", "wave", "date", "ds", "dt"}
_CYCLES = {"of", "hour", "time"}
"""As in ``day_of_week``."""
_MOMENTS = {"time", "timestamp", "ts", "at", "date"}
_PER_SECOND = {"s": 1, "ms": 10**3, "us": 10**6, "ns": 10**9}
_EPOCH_SECONDS = 1e9, 4e9
"""From 2001 to 2096."""
_TRIED = 2000
"""The different cells that a form of date is chosen by."""


def words_of(name: str) -> set[str]:
    """
    >>> sorted(words_of("firstSeen_at"))
    ['at', 'first', 'seen']
    """
    return set(re.findall(r"[^\W\d_]+", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name).casefold()))


@dataclass(frozen=True)
class Clock:
    """Dates, times since 1970, or periods that are numbered. Each of those counts as a day."""

    column: str
    form: DateForm | None = None
    per_second: int | None = None
    """For numbers that count from 1970."""
    hours: str | None = None
    """A column of hours of the day, to be added."""

    @property
    def is_numbered(self) -> bool:
        return not (self.form or self.per_second)

    def seconds(self, batch: Batch) -> Keys:
        """On the clock as it is written, or `BLANK`."""
        if self.column not in batch.columns or (self.hours or self.column) not in batch.columns:
            return np.full(len(batch), BLANK)
        seconds = self._seconds(batch.columns[self.column])
        if not self.hours:
            return seconds
        hours = Clock(self.hours).seconds(batch)
        return np.where((seconds == BLANK) | (hours == BLANK), BLANK, seconds + hours // 24)

    def label(self, day: int) -> str:
        return str(day if self.is_numbered else np.datetime64(day, "D"))

    def _seconds(self, cells: pa.Array) -> Keys:
        if pa.types.is_date(cells.type):
            cells = cells.cast(pa.timestamp("s"))
        elif self.form == dates.ISO and is_text(cells):
            with suppress(pa.ArrowInvalid):
                cells[:64].cast(pa.timestamp("us"))
                cells = cells.cast(pa.timestamp("us"))
        if pa.types.is_timestamp(cells.type):
            cells = arrow.local_timestamp(cells) if cells.type.tz else cells
            return _whole(cells.cast(pa.int64()), _PER_SECOND[cells.type.unit])
        if self.per_second:
            with suppress(pa.ArrowException):
                return _whole(cells.cast(pa.int64()), self.per_second)
        codes = (cells if pa.types.is_integer(cells.type) else spelled(cells)).dictionary_encode()
        texts = arrow.utf8_trim_whitespace(spelled(codes.dictionary))
        if self.form:
            found = self.form.read(texts).clock
        else:
            found = _numbers(texts) / self.per_second if self.per_second else _numbers(texts) * DAY
        known = np.abs(found) < 2.0**62
        seconds = np.where(known, np.where(known, found, 0).astype(np.int64), BLANK)
        return np.append(seconds, BLANK).take(np.asarray(codes.indices.fill_null(-1), np.intp))


def clock_of(head: Batch, name: str, date_format: str | None = None) -> Clock | None:
    """Dates speak for themselves. Numbers are times only if the column's name says so."""
    cells, words = head.columns[name], words_of(name)
    if pa.types.is_date(cells.type) or pa.types.is_timestamp(cells.type):
        return Clock(name, dates.ISO)
    if pa.types.is_floating(cells.type) and not words & (_PERIODS | _MOMENTS):
        return None  # before spelling each of them out, which is slow
    texts = head.codes(name, categories=True).dictionary.drop_null()[:_TRIED]
    if not len(texts):
        return None
    numbers = _numbers(texts)
    if words & (_PERIODS | _MOMENTS) or np.isnan(numbers).any():
        forms = [dates.form_for(date_format)] if date_format else []
        for tried in forms, dates.DAY_FORMS:
            if found := dates.likeliest(dates.candidates(texts, tried, share=0.9)):
                return Clock(name, found[0].form)
    for per_second in _PER_SECOND.values() if words & _MOMENTS else ():
        if np.all(np.digitize(numbers / per_second, _EPOCH_SECONDS) == 1):
            return Clock(name, per_second=per_second)
    is_numbered = words & _PERIODS and not words & _CYCLES and np.all(numbers % 1 == 0)
    return Clock(name) if is_numbered else None


def _whole(ticks: pa.Array, per_second: int) -> Keys:
    if not ticks.null_count:
        return np.asarray(ticks, np.int64) // per_second
    return np.where(ticks.is_valid(), np.asarray(ticks.fill_null(0)) // per_second, BLANK)


def _numbers(texts: pa.Array) -> Floats:
    """Of labels such as ``3`` and ``week 3``; NaN for any other."""
    found = arrow.extract_regex(texts, r"^[A-Za-z]*[ _]?(?P<number>-?[0-9]+(?:\.[0-9]+)?)$")
    return np.asarray(arrow.struct_field(found, "number").cast(pa.float64()), np.float64)
