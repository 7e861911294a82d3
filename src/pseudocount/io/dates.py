"""Dates and times as people write them, many at once.

A `DateForm` is one way to read a text: a regular expression whose groups are named ``year``,
``month``, ``hour`` and so on. Arrow matches it, and NumPy's calendar turns the groups into seconds.
`FORMS` are those that are tried unasked, and `form_for` makes one from strftime codes. Arrow's own
``strptime`` reads no fractions of a second, and takes 31 February for a day in March.

A two-digit year is from 1950 to 2049, unless a window twenty years earlier or later brings the
dates closer together. ``CST`` is North America's.
A format that a table classifier is given must have a year, and applies to every column it fits.

Of several readings, the most regular is taken: ``01/01/2024``, ``01/02/2024`` and so on to
``01/12/2025`` are 24 months without a gap, and not twelve days in each of two Januaries. Each is
scored by::

    log C(N, n) + 2 log(1 + years spanned)

There are n different days, and N places for them from the first to the last, at the longest step in
months or days that they all lie on. Several times a day add the log of the days spanned, and a rare
form adds its `rarity`. The lowest score wins if it leads by `DECISIVE`.
"""

import math
import re
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.spelling import is_text

Floats = NDArray[np.float64]

DAY = 86_400
DECISIVE = math.log(20)
"""The log odds at which one reading is taken over another: "strong" on Kass and Raftery's scale."""

_MONTH_NAMES = [
    *["january", "february", "march", "april", "may", "june"],
    *["july", "august", "september", "october", "november", "december"],
]
_MONTHS = [name[:3] for name in _MONTH_NAMES]
_ZONE_HOURS = {
    "z": 0,
    "utc": 0,
    "gmt": 0,
    "wet": 0,
    "west": 1,
    "bst": 1,
    "cet": 1,
    "cest": 2,
    "eet": 2,
    "eest": 3,
    "jst": 9,
    "aest": 10,
    "aedt": 11,
    "nzst": 12,
    "nzdt": 13,
    "est": -5,
    "edt": -4,
    "cst": -6,
    "cdt": -5,
    "mst": -7,
    "mdt": -6,
    "pst": -8,
    "pdt": -7,
}

_MONTH_NAME = "|".join([*_MONTH_NAMES, "sept", *_MONTHS])
_WEEKDAY = r"(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?"
_OPENING = rf"(?:(?:week (?:of|[a-z]+ing)|w/[ce]|{_WEEKDAY}),? )?"
_MARK = r"(?:[-/.] ?|\.?,? +)"
_DAY, _MONTH = r"(?P<day>\d\d?)(?:st|nd|rd|th)?", rf"(?P<month>\d\d?|{_MONTH_NAME})"
_YEAR, _YY, _YYYY = r"'?(?P<year>\d{4}|\d\d)", r"(?P<year>\d\d)", r"(?P<year>\d{4})"
_DD, _MM, _RECENT = r"(?P<day>\d\d)", r"(?P<month>\d\d)", r"(?P<year>(?:19|20)\d\d)"
_NAMED = rf"(?P<month>{_MONTH_NAME})"
_HALF = r"(?P<half>[ap])\.?m\.?"
_ZONE = (
    rf"(?P<zone>{'|'.join(_ZONE_HOURS)})?"
    r" ?(?:(?P<sign>[-+])(?P<zone_hour>\d\d?):?(?P<zone_minute>\d\d)?)?"
)
_SECOND = r"(?P<second>\d\d)(?:[.,](?P<fraction>\d+))?"
_CLOCK = rf"(?P<hour>\d\d?)(?:[:.h](?P<minute>\d\d)(?:[:.]{_SECOND})?)? ?(?:{_HALF})? ?{_ZONE}"
_TIME = rf"(?:(?:[t_:]|,? +(?:at |- )?){_CLOCK})?"
_PACKED_TIME = rf"(?:[t_ ]?(?P<hour>\d\d)(?::?(?P<minute>\d\d)(?::?{_SECOND})?)? ?{_ZONE})?"
_COLON_TIME = rf"(?:,? +(?P<hour>\d\d?):(?P<minute>\d\d)(?::{_SECOND})? ?(?:{_HALF})? ?{_ZONE})?"
_ANY_DATE = rf"\d\D+\d|\d{{5}}|\d ?[ap]|{_MONTH_NAME}"
"""What every form has. To try them all takes a few milliseconds."""
_RARE = DECISIVE + 0.5
"""Just enough that a usual form is taken where the dates themselves favour neither."""
_PIVOTS = 50, 30, 70
"""Two-digit years from one of these up are in the 1900s. The first is the usual one."""


class Instants(NamedTuple):
    """What some texts say. `clock` is NaN for one that is no date."""

    clock: Floats
    """Whole seconds since 1970, on the clock as it is written."""
    fraction: Floats
    """Of a second. It is kept apart since their sum would round nanoseconds away."""
    offset: Floats
    """The seconds by which the clock is ahead of UTC; NaN if no zone is written."""

    @property
    def utc(self) -> Floats:
        """A time without a zone is taken to be in UTC."""
        return self.clock - np.nan_to_num(self.offset) + self.fraction


@dataclass(frozen=True)
class DateForm:
    name: str
    """Completes "read as ..."."""
    pattern: str
    rarity: float = 0.0
    """The log odds against it, before any date is seen."""
    pivot: int = _PIVOTS[0]
    or_iso: bool = False
    """Whether a text of another shape may be an ISO date, as typed cells are spelled."""

    def has(self, field: str) -> bool:
        return f"(?P<{field}>" in self.pattern

    @property
    def has_year(self) -> bool:
        return self.has("year") or self.has("epoch")

    def read(self, texts: pa.Array) -> Instants:
        """Without a year, the dates are in 2001, or in 2000 if one is 29 February.

        >>> form_for("%d/%m/%Y %H:%M").read(pa.array(["2/1/1970 13:00", "31/2/1970 13:00"])).clock
        array([133200.,     nan])
        """
        fields = _Fields(texts, self.pattern)
        found = fields.instants(self.pivot)
        if self.or_iso and not fields.matched.all():
            pairs = zip(found, ISO.read(texts), strict=True)
            return Instants(*(np.where(fields.matched, own, iso) for own, iso in pairs))
        return found

    def seconds(self, texts: pa.Array) -> Floats:
        """Whole seconds on the clock as written, whatever its zone."""
        typed = _cast_iso(texts, None) if self.pattern == ISO.pattern else None
        return self.read(texts).clock if typed is None else np.floor(typed)

    def fitted(self, texts: pa.Array) -> tuple[Self, Instants]:
        """With the century of two-digit years that keeps the dates closest together."""
        readings = [(self, self.read(texts))]
        if _span(readings[0][1].clock) > 50 * 365 * DAY:
            others = (replace(self, pivot=pivot) for pivot in _PIVOTS[1:])
            readings += [(form, form.read(texts)) for form in others]
        return min(readings, key=lambda reading: _span(reading[1].clock))


ISO = DateForm("year, month, day", rf"{_OPENING}{_YYYY}{_MARK}{_MONTH}{_MARK}{_DAY}\.?{_TIME}")
DAY_FORMS = (
    ISO,
    DateForm("day, month, year", rf"{_OPENING}{_DAY}{_MARK}{_MONTH}{_MARK}{_YEAR}{_TIME}"),
    DateForm("month, day, year", rf"{_OPENING}{_MONTH}{_MARK}{_DAY}{_MARK}{_YEAR}{_TIME}"),
    DateForm("year, month, day", rf"{_YY}{_MARK}{_MONTH}{_MARK}{_DAY}{_TIME}", _RARE),
    DateForm("day, month, year", rf"{_DAY}{_NAMED}{_YEAR}{_TIME}"),
    DateForm("month, day, time, year", rf"{_OPENING}{_NAMED} +{_DAY} {_CLOCK} {_YYYY}"),
    DateForm("year, month, day", rf"{_RECENT}{_MM}{_DD}{_PACKED_TIME}"),
    DateForm("day, month, year", rf"(?P<day>\d\d?){_MM}{_RECENT}", _RARE),
    DateForm("month, day, year", rf"(?P<month>\d\d?){_DD}{_RECENT}", _RARE),
)
"""Those that name a day of a year."""
FORMS = (
    *DAY_FORMS,
    DateForm("month, year", rf"{_MONTH}{_MARK}{_YEAR}"),
    DateForm("month, year", rf"{_NAMED}{_YEAR}"),
    DateForm("year, month", rf"{_YYYY}(?:[-/ ]|m){_MONTH}"),
    DateForm("year, month", rf"{_RECENT}\.?{_MM}"),
    DateForm("year, month", rf"{_YY}{_MARK}{_MONTH}", _RARE),
    DateForm("year, quarter", rf"{_YYYY}[-/ ]?q(?P<quarter>\d)"),
    DateForm("quarter, year", rf"q(?P<quarter>\d)[-/ ]?{_YYYY}"),
    DateForm("year, ISO week", rf"{_YYYY}-?w(?P<week>\d\d)(?:-?(?P<weekday>\d))?"),
    DateForm("day, month", rf"{_OPENING}{_DAY}{_MARK}{_MONTH}\.?{_COLON_TIME}", _RARE),
    DateForm("month, day", rf"{_OPENING}{_MONTH}{_MARK}{_DAY}{_COLON_TIME}", _RARE),
    DateForm("months", rf"{_NAMED}\.?"),
    DateForm("times of day", rf"(?P<hour>\d\d?):(?P<minute>\d\d)(?::{_SECOND})? ?(?:{_HALF})?"),
    DateForm("times of day", rf"(?P<hour>\d\d?) ?{_HALF}"),
    DateForm("year, month, day", rf"{_YY}{_MM}{_DD}", _RARE),
    DateForm("day, month, year", rf"(?P<day>\d\d?){_MM}{_YY}", _RARE),
    DateForm("month, day, year", rf"(?P<month>\d\d?){_DD}{_YY}", _RARE),
    DateForm("month, year", rf"(?P<month>\d\d?){_RECENT}", _RARE),
)

_CODES = {
    "Y": _YYYY,
    "G": _YYYY,
    "y": _YY,
    "m": r"(?P<month>\d\d?)",
    "b": _NAMED,
    "B": _NAMED,
    "d": r" ?(?P<day>\d\d?)",
    "e": r" ?(?P<day>\d\d?)",
    "j": r"(?P<day_of_year>\d{1,3})",
    "V": r"(?P<week>\d\d?)",
    "u": r"(?P<weekday>\d)",
    "q": r"(?P<quarter>\d)",
    "H": r"(?P<hour>\d\d?)",
    "I": r"(?P<hour>\d\d?)",
    "p": _HALF,
    "M": r"(?P<minute>\d\d?)",
    "S": r"(?P<second>\d\d?)",
    "f": r"(?P<fraction>\d+)",
    "z": _ZONE,
    "Z": _ZONE,
    "a": _WEEKDAY,
    "A": _WEEKDAY,
    "s": r"(?P<epoch>-?\d+(?:\.\d+)?)",
    "%": "%",
}
_SHORTHANDS = {"%F": "%Y-%m-%d", "%T": "%H:%M:%S", "%R": "%H:%M", "%D": "%m/%d/%y", "%-": "%"}


def form_for(date_format: str) -> DateForm:
    """The form that strftime codes describe. Letter case and leading zeros do not matter."""
    codes = re.sub("%.", lambda code: _SHORTHANDS.get(code[0], code[0]), date_format.strip())
    pieces = re.findall("%.?|[^%]", codes)
    if unknown := [each for each in pieces if each[0] == "%" and each[1:] not in _CODES]:
        known = " ".join(f"%{code}" for code in _CODES)
        raise InputError(f"`date_format=` has no code {unknown[0]!r}. The codes are {known}.")
    patterns = [_CODES[each[1]] if each[0] == "%" else _literal(each) for each in pieces]
    # `respelled` cuts a time of midnight, and a fraction of zero, from what looks like an ISO date.
    if iso := re.match(r"%Y-%.-%.(?=[T ]%H)", codes):
        date = len(re.findall("%.|.", iso[0]))
        patterns = [*patterns[:date], "(?:[t ]", *patterns[date + 1 :], ")?"]
    pattern = "".join(patterns).replace(rf"\.{_CODES['f']}", rf"(?:\.{_CODES['f']})?")
    fields = re.findall(r"\?P<(\w+)>", pattern)
    if not fields or len(set(fields)) < len(fields):
        raise InputError(
            "`date_format=` takes strftime codes, each part once, such as '%d/%m/%Y'; "
            f"not {date_format!r}."
        )
    if "minute" in fields and "hour" not in fields and "second" not in fields:
        raise InputError(f"In `date_format=` {date_format!r}, %M is the minute. The month is %m.")
    return DateForm(repr(date_format), pattern, or_iso=True)


def _literal(character: str) -> str:
    return r"\s+" if character.isspace() else re.escape(character.lower())


def _plain(texts: pa.Array) -> pa.Array:
    """In lower case, and with ordinary spaces."""
    if arrow.string_is_ascii(texts).false_count:
        texts = arrow.replace_substring_regex(texts, r"\p{Zs}", " ")
    return arrow.utf8_lower(texts)


class _Fields:
    """The named groups of a pattern, in each of some texts."""

    def __init__(self, texts: pa.Array, pattern: str) -> None:
        found = arrow.extract_regex(_plain(texts), f"^{pattern}$")
        self.matched = np.asarray(found.is_valid())
        self._groups = dict(zip((each.name for each in found.type), found.flatten(), strict=True))

    def text(self, name: str) -> pa.Array:
        return self._groups.get(name, pa.nulls(len(self.matched), pa.string()))

    def number(self, name: str, default: float = np.nan) -> Floats:
        if name not in self._groups:
            return np.full(len(self.matched), default, np.float64)
        cells = self._groups[name]
        digits = arrow.if_else(arrow.ascii_is_decimal(cells), cells, None)
        return np.asarray(digits.cast(pa.float64()).fill_null(default))

    def length(self, name: str) -> NDArray[np.int32]:
        return np.asarray(arrow.binary_length(self.text(name)).fill_null(0))

    def among(self, name: str, words: Iterable[str], length: int = 4) -> Floats:
        """The place in `words` of the group's first letters."""
        starts = arrow.utf8_slice_codeunits(self.text(name), 0, length)
        return np.asarray(arrow.index_in(starts, pa.array(words)).cast(pa.float64()))

    def instants(self, pivot: int) -> Instants:
        if "epoch" in self._groups:
            seconds = np.asarray(self.text("epoch").cast(pa.float64()))
            return Instants(np.floor(seconds), seconds % 1, np.zeros(len(seconds)))
        fraction = self.number("fraction", 0) / 10.0 ** np.minimum(self.length("fraction"), 300)
        clock = self._days(pivot) * DAY + self._time_of_day()
        return Instants(np.where(self.matched, clock, np.nan), fraction, self._offset())

    def _days(self, pivot: int) -> Floats:
        named = self.among("month", _MONTHS, 3) + 1
        month = np.where(np.isnan(named), self.number("month", 1), named)
        month += 3 * (self.number("quarter", 1) - 1)
        day = self.number("day", 1)
        year = self.number("year", 2000 if np.any((month == 2) & (day == 29)) else 2001)
        year = year + np.where(self.length("year") == 2, np.where(year < pivot, 2000, 1900), 0)
        if "week" in self._groups:
            week, weekday = self.number("week", 1), self.number("weekday", 1)
            days = _first_monday(year) + 7 * (week - 1) + weekday - 1
            real = (week >= 1) & (weekday >= 1) & (weekday <= 7) & (days < _first_monday(year + 1))
            return np.where(real, days, np.nan)
        start, end = _first_day(year, month), _first_day(year, month + 1)
        if "day_of_year" in self._groups:
            day, end = self.number("day_of_year", 1), _first_day(year, 13)
        real = (month >= 1) & (month <= 12) & (day >= 1) & (day <= end - start)
        return np.where(real, start + day - 1, np.nan)

    def _time_of_day(self) -> Floats:
        hour, minute, second = (self.number(name, 0) for name in ("hour", "minute", "second"))
        half = self.among("half", ["a", "p"])
        real = (minute < 60) & (second < 60) & (np.isnan(half) | (hour <= 12))
        seconds = (
            3600 * np.where(np.isnan(half), hour, hour % 12 + 12 * half) + 60 * minute + second
        )
        return np.where(real & (seconds <= DAY), seconds, np.nan)

    def _offset(self) -> Floats:
        hours = np.array([*_ZONE_HOURS.values(), np.nan])
        named = hours[np.nan_to_num(self.among("zone", _ZONE_HOURS), nan=-1).astype(np.intp)]
        sign = 2 * self.among("sign", ["-", "+"]) - 1
        written = sign * (3600 * self.number("zone_hour", 0) + 60 * self.number("zone_minute", 0))
        return np.asarray(np.where(np.isnan(written), 3600 * named, written))


def _first_day(year: Floats, month: Floats | int) -> Floats:
    """Of a month, in days since 1970."""
    months = (12 * (year - 1970) + month - 1).astype(np.int64)
    return months.astype("datetime64[M]").astype("datetime64[D]").astype(np.float64)


def _first_monday(year: Floats) -> Floats:
    """Of ISO week 1, which is the week of 4 January. Day 0 was a Thursday."""
    fourth = _first_day(year, 1) + 3
    return fourth - (fourth + 3) % 7


def _span(clock: Floats) -> float:
    known = clock[~np.isnan(clock)]
    return float(np.ptp(known)) if len(known) else 0.0


def _cast_iso(texts: pa.Array, zone: str | None) -> Floats | None:
    """Arrow's own parser, if it reads every text. With a `zone`, each must have an offset."""
    try:
        texts[:1].cast(kind := pa.timestamp("us", zone))  # to fail takes as long as to succeed
        return _typed_seconds(texts.cast(kind))
    except pa.ArrowInvalid:
        return None


def _typed_seconds(column: pa.Array) -> Floats:
    if pa.types.is_date(column.type):
        column = column.cast(pa.timestamp("s"), safe=False)
    per_second = {"s": 1, "ms": 1e3, "us": 1e6, "ns": 1e9}[column.type.unit]
    ticks = column.cast(pa.int64()).cast(pa.float64(), safe=False)
    return np.asarray(np.asarray(ticks) / per_second)


# Choosing among the forms


class Candidate(NamedTuple):
    """Some texts, as one form reads them."""

    form: DateForm
    instants: Instants

    def surprise(self) -> float:
        """Minus the log probability of these dates, if they are any `n` of the `N` in their span.

        That is ``log C(N, n)``, which is 0 for a series without gaps. `N` counts steps of the
        longest length, in months or else in days, that all the dates lie on. To it are added the
        form's rarity and a prior on the span, ``2 log(1 + years)``.
        """
        clock = np.unique(self.instants.clock[~np.isnan(self.instants.clock)])
        days = np.unique(clock // DAY).astype(np.int64)
        dates = days.astype("datetime64[D]")
        months = dates.astype("datetime64[M]")
        monthly = np.ptp(dates - months) == 0 or np.all((dates + 1).astype(months.dtype) > months)
        steps = np.diff(months.astype(np.int64) if monthly else days)
        n, slots = len(days), steps.sum() // max(np.gcd.reduce(steps), 1) + 1
        gaps = math.lgamma(slots + 1) - math.lgamma(n + 1) - math.lgamma(slots - n + 1)
        if len(clock) > n:  # a record by the hour seldom skips from one month to the next
            gaps += math.log(np.ptp(days) + 1)
        return gaps + self.form.rarity + 2 * math.log1p(np.ptp(days) / 365)


def candidates(texts: pa.Array, forms: Sequence[DateForm], share: float = 1.0) -> list[Candidate]:
    """The readings that fit most texts, if that is this `share` of them. No two are the same."""
    head, found = _plain(texts[: 1 if share == 1 else 256]), []
    if not arrow.match_substring_regex(head, _ANY_DATE).true_count:
        return []
    for form in forms:
        if arrow.match_substring_regex(head, f"^{form.pattern}$").true_count:
            found.append(Candidate(*form.fitted(texts)))
            if form == ISO and not np.isnan(found[-1].instants.clock).any():
                break  # it has no rival
    fitting = [np.count_nonzero(~np.isnan(each.instants.clock)) for each in found]
    distinct: dict[bytes, Candidate] = {}
    for each, count in zip(found, fitting, strict=True):
        if count == max(fitting) and count >= share * len(texts):
            distinct.setdefault(each.instants.clock.tobytes(), each)
    return list(distinct.values())


def likeliest(found: Sequence[Candidate]) -> list[Candidate]:
    """The reading whose dates are most regular, and then any that it does not beat decisively."""
    if len(found) < 2:
        return list(found)
    surprises = np.array([each.surprise() for each in found])
    ranked = np.argsort(surprises, kind="stable")
    return [found[at] for at in ranked if surprises[at] < surprises.min() + DECISIVE]


def ambiguity(column: str, texts: pa.Array, first: Candidate, second: Candidate) -> str:
    """The question to ask about two readings, with a text on which they differ."""
    differ = np.abs(first.instants.clock - second.instants.clock) > 0
    return (
        f"In column {column!r}, {texts[int(differ.argmax())].as_py()!r} could be "
        f"{first.form.name}; or {second.form.name}. Say which with `date_format=`, "
        "such as '%d/%m/%Y' if the day is first or '%m/%d/%Y' if the month is."
    )


# A column of timestamps

_MOST_HELD = 1_000_000
"""The rows that may wait in memory for a date that settles their reading."""
_EPOCH_RANGE = 1e8, 1e11
"""In seconds, from 1973 on. It is a thousandfold, so a number's size tells its unit."""


class Timestamps:
    """Reads one column as seconds since 1970 in UTC, batch after batch, under one reading.

    Empty cells are NaN, and any other that is no date is an error that names its row. With
    `local`, a time stays on the clock of its own zone.

    >>> batch = Batch("log.csv", {"at": pa.array(["1970-01-02T01:00+01:00", ""])}, np.arange(2))
    >>> Timestamps("at").seconds(batch).tolist()
    [86400.0, nan]
    >>> Timestamps("at", local=True).seconds(batch).tolist()
    [90000.0, nan]
    """

    def __init__(self, column: str, date_format: str | None = None, local: bool = False) -> None:
        self.column, self._local = column, local
        self._form = form_for(date_format) if date_format else None
        self._per_second: float | None = None
        """Set if the cells are numbers that count from 1970."""

    def read(self, batches: Iterable[Batch]) -> Iterator[tuple[Batch, Floats]]:
        """Each batch with its seconds. Batches wait while day and month could be either way."""
        held: list[Batch] = []
        for batch in batches:
            held.append(batch)
            if self._settle(held, last=sum(map(len, held)) >= _MOST_HELD):
                yield from ((each, self.seconds(each)) for each in held)
                held = []
        self._settle(held, last=True)
        yield from ((each, self.seconds(each)) for each in held)

    def seconds(self, batch: Batch) -> Floats:
        """Unless `read` has done so, the first batch that has a date settles the reading."""
        cells = batch.columns[self.column]
        if _is_typed(cells):
            zoned = self._local and getattr(cells.type, "tz", None)
            return _typed_seconds(arrow.local_timestamp(cells) if zoned else cells)
        self._settle([batch], last=True)
        if self._per_second:
            seconds = batch.numbers(self.column) / self._per_second
            self._check(batch, (seconds < _EPOCH_RANGE[0]) | (seconds >= _EPOCH_RANGE[1]))
            return seconds
        if self._form == ISO and is_text(cells):
            filled = arrow.if_else(arrow.equal(cells, ""), None, cells)
            in_utc = not self._local or not arrow.ends_with(filled, "Z").false_count
            for zone in (None, "UTC") if in_utc else (None,):
                if (typed := _cast_iso(filled, zone)) is not None:
                    return typed
        codes = batch.codes(self.column, categories=True)
        instants = (self._form or ISO).read(codes.dictionary)
        distinct = instants.clock + instants.fraction if self._local else instants.utc
        rows = np.asarray(codes.indices.fill_null(-1), np.intp)
        filled = np.append(np.asarray(codes.dictionary.is_valid()), False)[rows]
        seconds = np.append(distinct, np.nan)[rows]
        self._check(batch, filled & np.isnan(seconds))
        return seconds

    def offsets(self, batch: Batch, seconds: Floats) -> Floats:
        """How far the `seconds` that were read from a batch are ahead of UTC."""
        cells = batch.columns[self.column]
        if _is_typed(cells):
            return seconds - _typed_seconds(cells)
        if self._local and self._form:
            sample = self._distinct([batch[:100]])
            if not np.isnan(self._form.read(sample).offset).all():
                in_utc = Timestamps(self.column)
                in_utc._form = self._form
                return seconds - in_utc.seconds(batch)
        return np.zeros(len(batch))

    def _settle(self, batches: Sequence[Batch], *, last: bool) -> bool:
        """Whether these batches can now be read. `last` says that no more can wait."""
        untyped = [each for each in batches if not _is_typed(each.columns[self.column])]
        if self._form or self._per_second or not untyped:
            return True
        if candidates(self._distinct([untyped[0][:100]]), [ISO]):  # it has no rival to wait for
            self._form = ISO
            return True
        if not len(texts := self._distinct(untyped)):
            return True
        found = candidates(texts, DAY_FORMS, share=0.5)
        if len(found) > 1 and not last:
            return False
        if len(found := likeliest(found)) > 1:
            raise InputError(f"{untyped[0].source}: {ambiguity(self.column, texts, *found[:2])}")
        if found:
            self._form = found[0].form
        elif re.fullmatch(r"\d{9,19}(\.\d+)?", first := texts[0].as_py()):
            self._per_second = 1000.0 ** math.floor(math.log(float(first) / _EPOCH_RANGE[0], 1000))
        else:
            self._form = replace(ISO, name="a date")
        return True

    def _distinct(self, batches: Sequence[Batch]) -> pa.Array:
        codes = (each.codes(self.column, categories=True) for each in batches)
        texts = [each.dictionary.cast(pa.large_string()) for each in codes]
        return arrow.unique(pa.concat_arrays(texts)).drop_null()

    def _check(self, batch: Batch, wrong: NDArray[np.bool_]) -> None:
        if wrong.any():
            cell = batch.text(self.column)[row := int(wrong.argmax())].as_py()
            name = self._form.name if self._form else "a time since 1970, like the first"
            raise batch.error(
                row,
                f"{cell[:60]!r} in column {self.column!r} cannot be read as {name}. "
                "Correct it, or say how dates are written with `date_format=`.",
            )


def _is_typed(cells: pa.Array) -> bool:
    return bool(pa.types.is_timestamp(cells.type) or pa.types.is_date(cells.type))
