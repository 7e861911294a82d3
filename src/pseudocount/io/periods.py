"""Periods as people write them, put in order of time. The manual's page on dates has the rules."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from decimal import Decimal
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.errors import InputError, warn
from pseudocount.formats import listed
from pseudocount.io import dates
from pseudocount.io.dates import DAY, Candidate, DateForm, Floats, Instants

Places = NDArray[np.intp]

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_DOTTED = re.compile(r"\d{1,30}(?:[.:]\d{1,30})*")
_DIGITS = re.compile(rf"({_DOTTED.pattern})(?:st|nd|rd|th)?")
_FULL_YEAR = re.compile(r"(19|20)\d\d")
_YEAR_OR_MONTH = re.compile(r"(19|20)\d\d(0[1-9]|1[0-2])?")
_PART_OF_YEAR = re.compile(
    r"(?<![a-z])(q|qtr|quarter|h|w|wk|week|kw|cw|m|month|p|period)[-. ]?#|#[qh]"
)
_VERSION = re.compile(r"(v|ver|version|release)\.? ?#")
_OPENING = re.compile(r"mon|tue|wed|thu|fri|sat|sun|week end|week|w/[ce]")
_COUNTDOWN = re.compile(r"\b(ago|before|prior)\b|(^|[ (]|\b[td])[-−]#")
_NAMED_CYCLES = {"q|qtr|quarter": 4, "month": 12, "hour": 24, "w|wk|week|kw|cw": 52}
_CYCLES = (12, 24, 31, 52, 53, 365, 366)
"""The lengths after which numbered months, hours, days, weeks and days of the year start again."""
_PACKED_FORMATS = ("%m%d", "%d%m", "%m%y", "%Y%m", "%G%V", "%V%G", "%V.%G", "%H%M")
"""Too many plain numbers fit these, so they are tried only where the numbers are out of order."""
_HALF = 0.51
"""Of a cycle. Six months can be 184 days."""
_FEWEST_FALLING = 5
"""Shuffled decimals fall as versions once in n! times, which for five is under 1%."""
_LONGEST_STEP = 4
"""In a regular series, as a multiple of the shortest. Working days skip a long weekend."""
_SHORTEST_RUN = 6
"""How many labels there must be for each step out of order, for the rest to count as runs."""


@dataclass(frozen=True)
class Periods:
    """Each array has an entry for each label."""

    places: Places
    """In order of time, from 0 and with none skipped. Labels of the same moment share one."""
    times: Floats | None = None
    """Seconds if `in_seconds`, and otherwise the labels' own numbers. None if they are unknown."""
    in_seconds: bool = False
    dated: bool = False
    """Whether `times` count from 1970, so that weekday and month are known. ``10 Mar`` has no
    year, so only the differences between its seconds mean anything."""

    @property
    def firsts(self) -> Places:
        """For each place, the position of the first label that has it."""
        return np.unique(self.places, return_index=True)[1]


def read_periods(labels: Sequence[str], column: str, date_format: str | None = None) -> Periods:
    """The place in time of each of a column's distinct labels, given in order of first appearance.

    It warns if a guess reorders the labels, or if their order is kept for want of a reading.

    >>> read_periods(["30/12", "31/12", "01/01"], "day").places.tolist()
    [0, 1, 2]
    >>> read_periods(["2 Jan 1970", "1 Jan 1970", "01 January 1970"], "day").times.tolist()
    [86400.0, 0.0, 0.0]
    """
    if not labels:
        return Periods(np.zeros(0, np.intp))
    texts = pa.array(labels, pa.large_string())
    if date_format:
        return _as_told(texts, column, dates.form_for(date_format))
    found = [_unwound(each) for each in dates.candidates(texts, dates.FORMS)]
    found = [each for each in found if not _clash(texts, each)]
    are_numbers = all(map(_NUMBER.fullmatch, labels))
    if not found and (not are_numbers or all(map(_YEAR_OR_MONTH.fullmatch, labels))):
        _refuse_mixed_lengths(texts, column)
    if are_numbers:
        numbers = _as_numbers(labels)
        if not _rather_dates(labels, found, numbers):
            return _reviewed_numbers(labels, column, numbers, found)
    if found:
        return _as_dates(texts, column, found)
    if (numbered := _as_numbered(labels, column)) is not None:
        return numbered
    if len(labels) > 1:
        warn(
            f"Column {column!r} holds neither dates nor numbers{_exception(texts)}, so the order "
            "of the rows is kept. If they are dates, say how they are written with `date_format=`."
        )
    return Periods(np.arange(len(labels)))


def _refuse_mixed_lengths(texts: pa.Array, column: str) -> None:
    """Statistical offices stack a series' years, quarters and months in one column."""
    years = texts.filter(arrow.match_substring_regex(texts, f"^{_FULL_YEAR.pattern}$"))
    examples = {"year": years[0].as_py()} if len(years) else {}
    unread = texts.filter(arrow.match_substring_regex(texts, _FULL_YEAR.pattern))
    for form in dates.FORMS:
        if len(unread) and form.has_year and not form.rarity:
            fits = ~np.isnan(form.read(unread).clock)
            if fits.any():
                length = next(filter(form.has, ["day", "week", "month", "quarter"]))
                examples.setdefault(length, unread[int(fits.argmax())].as_py())
                unread = unread.filter(~fits)
    if len(examples) > 1:
        kinds = listed([f"{length}s ({label!r})" for length, label in examples.items()])
        raise InputError(
            f"Column {column!r} has periods of different lengths: {kinds}. "
            "Keep those of one length with `where=`."
        )


def _ranked(keys: Sequence[Any]) -> Places:
    place = {key: at for at, key in enumerate(sorted(set(keys)))}
    return np.array([place[key] for key in keys], np.intp)


def _rises(places: NDArray[Any]) -> bool:
    return bool(np.all(np.diff(places) >= 0))


def _in_order(places: NDArray[Any]) -> bool:
    return _rises(places) or _rises(places[::-1])


def _starts_again(places: NDArray[Any]) -> bool:
    """Whether they rise, fall once, and rise again to below where they began."""
    return not _in_order(places) and np.count_nonzero(np.diff(places, append=places[0]) < 0) == 1


def _runs_in_order(places: NDArray[Any]) -> bool:
    """Whether they are out of order, but only at a few steps between long runs."""
    rising = np.diff(places) >= 0
    breaks = min(np.count_nonzero(rising), np.count_nonzero(~rising))
    return not _in_order(places) and bool(breaks * _SHORTEST_RUN <= len(places))


def _note_reordering(labels: Sequence[str], column: str, places: Places, how: str) -> None:
    if not _rises(places):
        first, last = labels[int(places.argmin())], labels[int(places.argmax())]
        warn(f"Column {column!r} was read as {how}, and put in order from {first!r} to {last!r}.")


def _looks_cut(times: Floats, cycle: float) -> bool:
    """Whether one gap stands out, and the last time is just one step round from the first.

    A series that crosses New Year looks like this once it is sorted as text.
    """
    steps = np.sort(np.diff(np.unique(times)))
    if len(steps) < 2:
        return False
    step_round = cycle - np.ptp(times)
    is_regular = steps[-2] <= _LONGEST_STEP * steps[0]
    return bool(is_regular and steps[-1] > 2 * steps[-2] and 0 < step_round <= 1.5 * steps[0])


def _note_long_gap(labels: Sequence[str], column: str, times: Floats) -> None:
    order = np.argsort(times, kind="stable")
    at = int(np.diff(times[order]).argmax())
    earlier, later = labels[order[at]], labels[order[at + 1]]
    warn(
        f"In column {column!r}, {later!r} is taken to come long after {earlier!r}. If it comes "
        "before, put the rows in order of time, or add the year or the date."
    )


def _exception(texts: pa.Array) -> str:
    """Names the label that keeps a column of dates from being one."""
    for each in dates.candidates(texts, dates.FORMS, share=0.8)[:1]:
        odd = texts[int(np.isnan(each.instants.clock).argmax())].as_py()
        return f" throughout ({odd[:60]!r} is not like the rest)"
    return ""


# Dates


def _as_told(texts: pa.Array, column: str, form: DateForm) -> Periods:
    form, instants = form.fitted(texts)
    if (unread := np.isnan(instants.clock)).any():
        label = texts[int(unread.argmax())].as_py()
        raise InputError(
            f"In column {column!r}, {label[:60]!r} does not fit `date_format=` {form.name}."
        )
    reading = _unwound(Candidate(form, instants))
    if clash := _clash(texts, reading):
        raise InputError(
            f"In column {column!r}, `date_format=` {form.name} makes one day of {clash}."
        )
    periods = _periods_of(reading)
    if not form.has_year and not _in_order(periods.places):
        _note_reordering(texts.to_pylist(), column, periods.places, form.name)
    return periods


def _as_dates(texts: pa.Array, column: str, found: list[Candidate]) -> Periods:
    """Of the readings under which the file is in order, or else of all, the most regular."""
    ordered = [each for each in found if _in_order(_periods_of(each).places)]
    best, *rivals = dates.likeliest(ordered or found)
    periods = _periods_of(best)
    # A file that was sorted as text is in order under the wrong reading.
    overall = dates.likeliest(found)
    if not any(each is best for each in overall):
        rivals.append(overall[0])
    for rival in rivals:
        if not np.array_equal(_periods_of(rival).places, periods.places):
            raise InputError(dates.ambiguity(column, texts, best, rival))
    orders = {_periods_of(each).places.tobytes() for each in found}
    guessed = len(orders) > 1 or not _FULL_YEAR.search(texts[0].as_py())
    # A fiscal year's months, or a last week numbered 1, may have the wrong year beside them.
    if guessed or (not best.form.has("day") and _starts_again(periods.places)):
        _note_reordering(texts.to_pylist(), column, periods.places, best.form.name)
    if not best.form.has_year and _rises(periods.places) and len(texts) > 2:
        clock, cycle = best.instants.clock, _cycle_of(best)
        if np.diff(clock).max() > _HALF * cycle or _looks_cut(clock, cycle):
            _note_long_gap(texts.to_pylist(), column, clock)
        elif np.ptp(clock) > cycle:
            warn(
                f"Column {column!r} was read as {best.form.name}, which come round more than once."
            )
    return Periods(periods.places) if rivals else periods


def _clash(texts: pa.Array, reading: Candidate) -> str | None:
    """Two labels that would merge though their weekdays differ, as those of two years can."""
    clock = reading.instants.clock
    if len(np.unique(clock)) == len(clock):
        return None
    seen: dict[float, tuple[str, str]] = {}
    for label, time in zip(texts.to_pylist(), clock.tolist(), strict=True):
        if found := _OPENING.search(label.lower()):
            word, other = seen.setdefault(time, (found[0], label))
            if word != found[0]:
                return f"{other!r} and {label!r}"
    return None


def _periods_of(reading: Candidate) -> Periods:
    """Times stay on the clock as written, unless a change of zone would put them out of order."""
    clock, fraction, offset = reading.instants
    offset = _offsets_filled(clock, offset)
    places = _ranked_pairs(clock - offset, fraction)
    if offset.any() and not np.array_equal(places, _ranked_pairs(clock, fraction)):
        clock = clock - offset + offset[places.argmin()]
    return Periods(places, clock + fraction, in_seconds=True, dated=reading.form.has_year)


def _ranked_pairs(seconds: Floats, fractions: Floats) -> Places:
    order = np.lexsort((fractions, seconds))
    later = (np.diff(seconds[order]) != 0) | (np.diff(fractions[order]) != 0)
    return np.append(0, np.cumsum(later))[np.argsort(order)]


def _offsets_filled(clock: Floats, offset: Floats) -> Floats:
    """A label without a zone, as a typed midnight is spelled, has that of the next with one."""
    zoned = np.flatnonzero(~np.isnan(offset))
    if not len(zoned):
        return np.zeros(len(offset))
    zoned = zoned[np.argsort(clock[zoned], kind="stable")]
    following = zoned[np.searchsorted(clock[zoned], clock).clip(max=len(zoned) - 1)]
    return np.where(np.isnan(offset), offset[following], offset)


def _unwound(reading: Candidate) -> Candidate:
    """Dates that have no year go on past New Year, and times that have no date past midnight."""
    form, (clock, fraction, offset) = reading
    if form.has_year or np.ptp(clock) > 366 * DAY:
        return reading
    cycle = _cycle_of(reading)
    if (turns := _turns(clock, cycle)) is None:
        # The file is in no order, so the cycle starts after its longest gap, if one stands out.
        ordered = np.sort(clock)
        gaps = np.diff(ordered, prepend=ordered[-1] - cycle)
        turns = clock < ordered[gaps.argmax() if gaps.max() > 1.5 * gaps[0] else 0]
    return Candidate(form, Instants(clock + cycle * turns, fraction, offset))


def _cycle_of(reading: Candidate) -> int:
    """The seconds after which labels without a year come round."""
    if any(map(reading.form.has, ["month", "quarter", "week", "day_of_year"])):
        leap = np.datetime64(int(reading.instants.clock.min()), "s") < np.datetime64("2001")
        return (365 + int(leap)) * DAY
    return 31 * DAY if reading.form.has("day") else DAY


def _turns(times: Floats, cycle: float) -> NDArray[Any] | None:
    """How often a cycle has come round by each of some times in it; None if they are in no order.

    They are in order if they only rise, or if each is at most half a cycle after the last; and
    likewise backwards.
    """
    for direction in (1, -1):
        steps = np.diff(times[::direction])
        if np.all(steps >= 0) or np.all(steps % cycle <= _HALF * cycle):
            return np.append(0, np.cumsum(steps < 0))[::direction]
    return None


# Numbers, and labels with numbers in them


def _as_numbers(labels: Sequence[str]) -> Periods:
    """Decimals; or versions, if only they are in order or only they tell 1.1 from 1.10."""
    values = [Decimal(label) for label in labels]
    decimals, versions = _ranked(values), _as_versions(labels)
    if versions is not None and not np.array_equal(versions, decimals):
        falls = len(labels) >= _FEWEST_FALLING and _rises(versions[::-1])
        ordered = (_rises(versions) or falls) and not _in_order(decimals)
        if ordered or versions.max() > decimals.max():
            return Periods(versions)
    return Periods(decimals, np.array(values, np.float64))


def _as_versions(labels: Sequence[str]) -> Places | None:
    """By each number in turn, from the left."""
    if not all(map(_DOTTED.fullmatch, labels)):
        return None
    return _ranked([tuple(map(int, re.split("[.:]", label))) for label in labels])


def _rather_dates(labels: Sequence[str], found: list[Candidate], numbers: Periods) -> bool:
    """Whether labels such as 20240105, 01.2024 and 31.12 are dates, though they are numbers too."""
    if not found:
        return False
    if any(re.match(r"0\d", label) for label in labels):
        return True
    if all(len(label) >= 6 and _FULL_YEAR.fullmatch(label[-4:]) for label in labels):
        return True
    if not found[0].form.rarity and all(_FULL_YEAR.match(label) for label in labels):
        return True
    in_order = any(_in_order(_periods_of(each).places) for each in found)
    return in_order and not _in_order(numbers.places)


def _reviewed_numbers(
    labels: Sequence[str], column: str, numbers: Periods, found: list[Candidate]
) -> Periods:
    """To sort numbers is no guess, unless they could be something else."""
    places, times = numbers.places, numbers.times
    if times is None:
        _note_reordering(labels, column, places, "versions")
        return numbers
    are_whole = all(map(str.isdecimal, labels))
    if are_whole and (cycle := _cycle_shown(times)) and _has_gap(times):
        return _round_a_cycle(labels, column, times, cycle)
    others = [_as_versions(labels), *(_periods_of(each).places for each in found)]
    if _starts_again(places) or _starts_again(places[::-1]) or _runs_in_order(places):
        if (packed := _as_packed_dates(labels, column)) is not None:
            return packed
        how = "numbers that never start again (if they do, add the year or give `date_format=`)"
        _note_reordering(labels, column, places, how)
    elif are_whole and _looks_cut(times, _cycle_holding(times)):
        _note_long_gap(labels, column, times)
    elif any(each is not None and np.any(each != places) for each in others):
        _note_reordering(labels, column, places, "plain numbers")
    return numbers


def _as_packed_dates(labels: Sequence[str], column: str) -> Periods | None:
    """The file's order, rising or falling, if it is that of dates such as 1231 and 0101."""
    if min(map(len, labels)) < 3:
        return None
    texts = pa.array(labels, pa.large_string())
    for codes in _PACKED_FORMATS:
        form, instants = dates.form_for(codes).fitted(texts)
        if np.isnan(instants.clock).any():
            continue
        places = _periods_of(_unwound(Candidate(form, instants))).places
        if _in_order(places) and places.max() == len(labels) - 1:
            first, last = labels[int(places.argmin())], labels[int(places.argmax())]
            warn(
                f"Column {column!r} is in order as dates such as {codes!r}, and not as numbers, "
                f"so it was taken to run from {first!r} to {last!r}."
            )
            return Periods(places)
    return None


def _has_gap(numbers: Floats) -> bool:
    """Without one, 4 to 12 and then 1 to 3 may be days, of which the first arm missed three."""
    steps = np.diff(np.unique(numbers))
    return bool(steps.max() > steps.min())


def _cycle_holding(numbers: Floats) -> int:
    """The length of the shortest of the calendar's cycles that has room for them, or else 0."""
    return next((each for each in _CYCLES if each >= numbers.max() and each > np.ptp(numbers)), 0)


def _cycle_shown(numbers: Floats) -> int | None:
    """The length of a calendar's cycle, if these numbers come round it once, as weeks do.

    They must run in order but for one step, and that step round the end of the cycle must be no
    longer than another, or than an eighth of the cycle.
    """
    cycle = _cycle_holding(numbers)
    if not cycle or numbers.min() < 0 or _in_order(numbers):
        return None
    for run in numbers, numbers[::-1]:
        steps = np.diff(run, append=run[0])
        if np.count_nonzero(steps < 0) == 1 and steps.min() + cycle <= max(steps.max(), cycle / 8):
            return cycle
    return None


def _cycle_named(template: str, numbers: Floats) -> int | None:
    """Some years have a week 53, and some a week 0."""
    for words, cycle in _NAMED_CYCLES.items():
        if re.fullmatch(rf"({words})[-. ]?#", template) and numbers.max() <= cycle + (cycle == 52):
            return max(cycle, int(np.ptp(numbers)) + 1)
    return None


def _as_numbered(labels: Sequence[str], column: str) -> Periods | None:
    """Labels that differ only in their numbers, if it is clear which number counts for most."""
    plain = [" ".join(label.casefold().split()) for label in labels]
    templates = {_DIGITS.sub("#", label.replace("#", "")) for label in plain}
    if len(templates) > 1 or _COUNTDOWN.search(template := templates.pop()):
        return None
    fields = list(zip(*map(_DIGITS.findall, plain), strict=True))
    varying = [field for field in fields if len(set(field)) > 1]
    if not varying:
        return None
    if all("".join(field).isdecimal() for field in varying):
        if len(varying) == 1:
            return _by_one_number(labels, column, np.array(varying[0], np.float64), template)
        places = _by_year_first(fields, template)
    else:
        places = _by_dotted_number(varying, template)
    if places is None:
        return None
    _note_reordering(labels, column, places, "numbered periods")
    return Periods(places)


def _by_one_number(
    labels: Sequence[str], column: str, numbers: Floats, template: str
) -> Periods | None:
    if numbers.max() >= 2**53:
        return None
    if re.fullmatch(r"[fc]y[-' ]?#", template):
        numbers = _past_the_century(numbers)
    cycle = _cycle_named(template, numbers) or _cycle_shown(numbers)
    return _round_a_cycle(labels, column, numbers, cycle)


def _round_a_cycle(
    labels: Sequence[str], column: str, numbers: Floats, cycle: int | None
) -> Periods:
    """Numbers by size, but counted on past the end of their cycle if the file runs round it."""
    if cycle and (turns := _turns(numbers, cycle)) is not None and turns.any():
        numbers = numbers + cycle * turns
        if _rises(numbers):
            warn(
                f"The numbers in column {column!r} start again at "
                f"{labels[np.flatnonzero(turns)[0]]!r}, so the order of the rows is kept."
            )
    elif _looks_cut(numbers, cycle or _cycle_holding(numbers)) or (
        cycle and _rises(numbers) and np.diff(numbers).max() > cycle / 2
    ):
        _note_long_gap(labels, column, numbers)
    places = _ranked(numbers.tolist())
    _note_reordering(labels, column, places, "numbered periods")
    return Periods(places, numbers)


def _by_year_first(fields: list[tuple[str, ...]], template: str) -> Places | None:
    """The year has four digits, or stands beside a quarter or a week. The rest go left to right."""
    if not all("".join(field).isdecimal() for field in fields):
        return None
    years = [at for at, field in enumerate(fields) if all(map(_FULL_YEAR.fullmatch, field))]
    parts = [template.count("#", 0, each.end()) - 1 for each in _PART_OF_YEAR.finditer(template)]
    if not years and len(parts) == 1:
        years = [at for at, field in enumerate(fields) if at != parts[0]]
        years = [at for at in years if all(len(number) == 2 for number in fields[at])]
    if not years or (years[0] > 0 and len(fields) > 2):
        return None
    numbers = np.array([fields[years[0]], *fields[: years[0]], *fields[years[0] + 1 :]], np.float64)
    numbers[0] = _past_the_century(numbers[0])
    return _ranked(list(map(tuple, numbers.T.tolist())))


def _past_the_century(years: Floats) -> Floats:
    """So that FY99 comes before FY00."""
    return years + 100 * (years < 50) if years.max() < 100 and np.ptp(years) > 50 else years


def _by_dotted_number(varying: list[tuple[str, ...]], template: str) -> Places | None:
    """Versions and durations go from left to right. Others could be dates in any order."""
    field, *others = varying
    # With nothing to mark them as versions, 30.02.2024 and its like are faulty dates.
    durations = template == "#" and all(":" in each for each in field)
    return (
        _as_versions(field) if not others and (durations or _VERSION.fullmatch(template)) else None
    )
