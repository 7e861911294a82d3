"""Periods as people write them, put in order of time.

Labels are read as dates, or else as numbers, or else as one text with numbers in it. Those without
a year go on past New Year if the file runs that way. Words keep the file's order. A column that
fits none of these, or has two plausible orders, is refused.

A reading must fit every label. Only a label's first row counts towards the file's order, so a
period may have many rows, or come again in each arm's block. If the readings that are left agree on
the order alone, the periods have no dates. Two labels are one period only if they spell the same
moment. A whole year of ``W01`` to ``W52`` that was sorted as text cannot be told from one that
starts in January.
"""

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
from pseudocount.io.dates import DAY, Candidate, Floats, Instants

Places = NDArray[np.intp]

_NUMBER = re.compile(r"[-+]?(\d+\.?\d*|\.\d+)([eE][-+]?\d{1,2})?")
_DOTTED = re.compile(r"\d{1,30}(?:[.:]\d{1,30})*")
_YEAR = re.compile(r"(19|20)\d\d")
_DATE_LIKE = re.compile(r"0\d.*|.{2,}(19|20)\d\d")
_PACKED_FORMATS = ("%m%d", "%d%m", "%m%y", "%Y%m", "%Y.%m", "%G%V", "%V%G", "%V.%G", "%H%M")
"""Too many plain numbers fit these for them to be read unasked."""
_NAMED_CYCLES = {"q|qtr|quarter": 4, "month": 12, "hour": 24, "w|wk|week|kw|cw": 52}
_CYCLES = (12, 24, 31, 52, 53, 365, 366)
"""The lengths after which numbered months, hours, days, weeks and days of the year start again."""
_LONG_GAP = 1.5
"""Times the next longest step: halfway between no period missing and one."""
_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
_MONTHS = {
    "jan": "j[aä]n|ene|gen|sty|oca|янв",
    "feb": "f[eé][bv]|lut|şub|фев",
    "mar": "m[aä]r|mr[zt]|maa|мар",
    "apr": "a[pvb]r|kwi|nis|апр",
    "may": "ma[iyjg]|mei|ма[йя]",
    "jun": "jui?n|giu|cze|haz|июн",
    "jul": "jui?l|lug|lip|tem|июл",
    "aug": "aug|ao[uû]|ago|sie|ağu|авг",
    "sep": "se[pt]|wrz|eyl|сен",
    "oct": "o[ckut]t|paź|eki|окт",
    "nov": "nov|lis|kas|ноя",
    "dec": "d[eéi][czs]|gru|ara|дек",
}
"""How they begin in the Germanic and Romance languages, and in Polish, Turkish and Russian."""
_NUMBER_THEM = "Number the periods from 1 with `query=`."
_ADD_THE_YEAR = "Add the year, or number the periods from 1, with `query=`."
_GIVE_A_FORMAT = "Give their `date_format=`, or number the periods from 1 with `query=`."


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

    >>> read_periods(["30/12", "31/12", "01/01"], "day").places.tolist()
    [0, 1, 2]
    >>> read_periods(["2 Jan 1970", "1 Jan 1970", "01 January 1970"], "day").times.tolist()
    [86400.0, 0.0, 0.0]
    """
    if not labels:
        return Periods(np.zeros(0, np.intp))
    texts = pa.array(labels, pa.large_string())
    if date_format:
        told = Candidate(*dates.form_for(date_format).fitted(texts))
        if (unread := np.isnan(told.instants.clock)).any():
            raise InputError(
                f"In column {column!r}, {labels[int(unread.argmax())][:60]!r} does not fit "
                f"`date_format=` {told.form.name}."
            )
        return _as_dates(labels, column, [told])
    found = dates.candidates(texts, dates.FORMS)
    are_numbers = all(map(_NUMBER.fullmatch, labels))
    starts_with_year = found and not found[0].form.rarity and all(map(_YEAR.match, labels))
    if found and (not are_numbers or starts_with_year or any(map(_DATE_LIKE.fullmatch, labels))):
        return _as_dates(labels, column, found)
    if not are_numbers or all(re.fullmatch(r"(19|20)\d\d(0[1-9]|1[0-2])?", x) for x in labels):
        _refuse_mixed_lengths(labels, column)
    if are_numbers:
        return _as_numbers(labels, column, found)
    return _as_numbered(labels, column) or _as_words(labels, column)


def _refuse_mixed_lengths(labels: Sequence[str], column: str) -> None:
    """Statistical offices stack a series' years, quarters and months in one column."""
    examples = dict(zip(["year"], filter(_YEAR.fullmatch, labels), strict=False))
    unread = pa.array(filter(_YEAR.search, labels), pa.large_string())
    for form in (form for form in dates.FORMS if form.has_year and not form.rarity):
        if len(unread) and (fits := ~np.isnan(form.read(unread).clock)).any():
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


def _in_order(places: NDArray[Any]) -> bool:
    """Rising or falling."""
    return bool(np.all(np.diff(places) >= 0) or np.all(np.diff(places) <= 0))


def _starts_again(places: NDArray[Any]) -> bool:
    """Whether they are in order but for one step, which takes them to before where they began."""
    falls = np.count_nonzero(np.diff(places, append=places[0]) < 0)
    return not _in_order(places) and falls in (1, len(places) - 1)


def _note_reordering(labels: Sequence[str], column: str, places: Places, how: str) -> None:
    if np.any(np.diff(places) < 0):
        first, last = labels[int(places.argmin())], labels[int(places.argmax())]
        warn(f"Column {column!r} was read as {how}, and put in order from {first!r} to {last!r}.")


def _unwound(times: Floats, cycle: float) -> Floats | None:
    """Times in a cycle, counted on past its end; None if they are in no order.

    They are in order if they only rise, or if each is at most half a cycle after the last (six
    months can be 184 days); and likewise backwards.
    """
    for direction in (1, -1):
        steps = np.diff(times[::direction])
        if np.all(steps >= 0) or np.all(steps % cycle <= 0.51 * cycle):
            return np.asarray(times + cycle * np.append(0, np.cumsum(steps < 0))[::direction])
    return None


def _refuse_a_cut(labels: Sequence[str], column: str, times: Floats, cycle: float) -> None:
    """A series that was sorted across New Year has one long gap, and a short step round the end.

    Its other steps are regular: at most four times the shortest, as over a long weekend.
    """
    distinct, firsts = np.unique(times, return_index=True)
    steps, step_round = np.sort(np.diff(distinct)), cycle - np.ptp(times)
    stands_out = len(steps) > 1 and steps[-1] > 2 * steps[-2] and steps[-2] <= 4 * steps[0]
    if stands_out and 0 < step_round <= _LONG_GAP * steps[-2]:
        earlier, later = (labels[at] for at in firsts[np.diff(distinct).argmax() :][:2])
        raise InputError(
            f"In column {column!r}, {later!r} could come long after {earlier!r}, or before it. "
            f"{_ADD_THE_YEAR}"
        )


def _goes_round_by_chance(times: Floats, cycle: float) -> bool:
    """A year's months or quarters can seem to run on into a second, as Q2, Q4, Q1, Q3 do."""
    return bool(np.ptp(times) > cycle and len(times) <= 12)


def _refuse_a_ring(column: str, times: Floats, cycle: float) -> None:
    """Labels in no order that go all the way round, as twelve months do, could start anywhere."""
    longest = np.diff(np.sort(times)).max(initial=0)
    if not _in_order(times) and cycle - np.ptp(times) <= _LONG_GAP * longest:
        raise InputError(
            f"The periods of column {column!r} are in no order, and could start at any of them. If "
            "they are of one calendar year or day, give their `date_format=`. If not, sort the "
            "rows, or add the year, with `query=`."
        )


def _as_dates(labels: Sequence[str], column: str, found: list[Candidate]) -> Periods:
    """Of the readings under which the file is in order, or else of all, the most regular."""
    found = list(map(_past_new_year, found))
    best, *rivals = dates.likeliest([c for c in found if _in_order(_placed(c).places)] or found)
    overall, periods = dates.likeliest(found), _placed(best)
    # A file that was sorted as text is in order under the wrong reading.
    sorted_as_text = not _YEAR.search(labels[0]) and list(labels) == sorted(labels)
    if sorted_as_text or not any(each is best for each in overall):
        rivals += [each for each in overall if each is not best]
    for rival in rivals:
        if not np.array_equal(_placed(rival).places, periods.places):
            raise InputError(dates.ambiguity(column, pa.array(labels), best, rival))
    form, clock = best.form, best.instants.clock
    if not form.has_year:
        _refuse_a_cut(labels, column, clock, _cycle_of(best))
        merges = len(periods.firsts) < len({label.lower().lstrip("0") for label in labels})
        if merges or _goes_round_by_chance(clock, _cycle_of(best)):
            raise InputError(f"Column {column!r} seems to hold several years. {_ADD_THE_YEAR}")
        if not form.or_iso:
            _refuse_a_ring(column, clock, _cycle_of(best))
    is_one_year = form.has_year and 330 * DAY < np.ptp(clock) < 366 * DAY
    if is_one_year and _starts_again(clock) and not (form.has("day") or form.or_iso):
        raise InputError(
            f"Column {column!r} starts again within one year, as a fiscal year does. If its "
            "years are the calendar's, give `date_format=`. If not, correct them with `query=`."
        )
    if len({_placed(each).places.tobytes() for each in found}) > 1 or not _YEAR.search(labels[0]):
        _note_reordering(labels, column, periods.places, form.name)
    return Periods(periods.places) if rivals else periods


def _placed(reading: Candidate) -> Periods:
    """Times stay on the clock as written, unless a change of zone would put them out of order."""
    clock, fraction, offset = reading.instants
    if len(zoned := np.flatnonzero(~np.isnan(offset))):
        # A label without a zone, as a typed midnight is spelled, has that of the next with one.
        zoned = zoned[np.argsort(clock[zoned], kind="stable")]
        following = zoned[np.searchsorted(clock[zoned], clock).clip(max=len(zoned) - 1)]
        offset = np.where(np.isnan(offset), offset[following], offset)
    offset = np.nan_to_num(offset)
    places, as_written = (
        np.unique(seconds + 1j * fraction, return_inverse=True)[1]  # by real part, then imaginary
        for seconds in (clock - offset, clock)
    )
    if not np.array_equal(places, as_written):
        clock = clock - offset + offset[places.argmin()]
    return Periods(places, clock + fraction, in_seconds=True, dated=reading.form.has_year)


def _past_new_year(reading: Candidate) -> Candidate:
    """Dates that have no year go on past New Year, and times that have no date past midnight."""
    form, (clock, fraction, offset) = reading
    if form.has_year or np.ptp(clock) > 366 * DAY:
        return reading
    cycle = _cycle_of(reading)
    if (unwound := _unwound(clock, cycle)) is None:
        # The file is in no order, so the cycle starts after its longest gap, if one stands out.
        ordered = np.sort(clock)
        gaps = np.diff(ordered, prepend=ordered[-1] - cycle)
        first = ordered[gaps.argmax() if gaps.max() > _LONG_GAP * np.sort(gaps)[-2] else 0]
        unwound = clock + cycle * (clock < first)
    return Candidate(form, Instants(unwound, fraction, offset))


def _cycle_of(reading: Candidate) -> int:
    """The seconds after which labels without a year come round."""
    if any(map(reading.form.has, ["month", "quarter", "week", "day_of_year"])):
        leap = np.datetime64(int(reading.instants.clock.min()), "s") < np.datetime64("2001")
        return (365 + int(leap)) * DAY
    return 31 * DAY if reading.form.has("day") else DAY


def _as_numbers(labels: Sequence[str], column: str, found: list[Candidate]) -> Periods:
    """By size; or as versions, if only they are in order or only they tell 1.1 from 1.10."""
    values = [Decimal(label) for label in labels]
    places, numbers = _ranked(values), np.array(values, np.float64)
    if (versions := _as_versions(labels)) is not None and not np.array_equal(versions, places):
        # Shuffled decimals fall as versions once in n! times, which for five is under 1%.
        in_order = _in_order(versions) and (versions[0] == 0 or len(labels) >= 5)
        if (in_order and not _in_order(places)) or versions.max() > places.max():
            _note_reordering(labels, column, versions, "versions")
            return Periods(versions)
        if any(re.search(r"\.\d+0$", label) for label in labels):  # as 1.10 beside 1.9
            raise InputError(f"Column {column!r} could be decimals or versions. {_NUMBER_THEM}")
    if max(map(len, labels)) > 3 and len(set(np.diff(sorted(values)))) > 1:
        _refuse_packed_dates(labels, column, places, found)
    if all(map(str.isdecimal, labels)) and numbers.max() <= max(_CYCLES):
        return _round_a_cycle(labels, column, numbers, None)
    if _starts_again(places):
        _note_reordering(labels, column, places, "numbers")
    return Periods(places, numbers)


def _refuse_packed_dates(
    labels: Sequence[str], column: str, places: Places, found: list[Candidate]
) -> None:
    """Uneven numbers such as 1229 and 29.12, if they have another order as dates."""
    texts, has_years = pa.array(labels, pa.large_string()), all(map(_YEAR.search, labels))
    formats = [each for each in _PACKED_FORMATS if has_years or not re.search("%[YG]", each)]
    packed = [Candidate(*dates.form_for(each).fitted(texts)) for each in formats]
    for each in (c for c in (*found, *packed) if not np.isnan(c.instants.clock).any()):
        reading = _past_new_year(each)
        if len(set(order := _placed(reading).places)) == len(labels) and np.any(order != places):
            raise InputError(
                f"Column {column!r} could be numbers or dates ({each.form.name}). {_GIVE_A_FORMAT}"
            )
        if not each.form.has_year:
            _refuse_a_cut(labels, column, reading.instants.clock, _cycle_of(each))


def _as_versions(labels: Sequence[str]) -> Places | None:
    """By each number in turn, from the left."""
    if not all(map(_DOTTED.fullmatch, labels)):
        return None
    return _ranked([tuple(map(int, re.split("[.:]", label))) for label in labels])


def _round_a_cycle(
    labels: Sequence[str], column: str, numbers: Floats, named: int | None
) -> Periods:
    """Numbers by size, but counted on past the end of a calendar's cycle if the file runs round it.

    Without a name such as ``week``, the step round the end must be short: no longer than another,
    or than an eighth of the cycle.
    """
    cycle = named or next((c for c in _CYCLES if numbers.max() <= c > np.ptp(numbers)), 0)
    steps = np.diff(numbers, append=numbers[0])
    steps = steps if np.count_nonzero(steps < 0) == 1 else -steps
    comes_round = _starts_again(numbers) and 0 < steps.min() + cycle <= max(steps.max(), cycle / 8)
    if comes_round and not named and np.ptp(steps[steps > 0]) == 0:
        raise InputError(
            f"The numbers in column {column!r} start again, as a fiscal year's months do, or else "
            "the first rows lack the first periods. Sort the rows, or add the year, with `query=`."
        )
    unwound = _unwound(numbers, cycle) if named or comes_round else None
    if unwound is not None and _goes_round_by_chance(unwound, cycle):
        raise InputError(f"Column {column!r} seems to hold several years. {_ADD_THE_YEAR}")
    if unwound is None or np.array_equal(unwound, numbers):
        _refuse_a_cut(labels, column, unwound := numbers, cycle)
        if named:
            _refuse_a_ring(column, numbers, cycle)
    else:
        warn(f"The numbers in column {column!r} start again, and were counted on.")
    places = _ranked(unwound.tolist())
    could_start_anywhere = len(labels) == cycle and not _in_order(places)
    if not labels[0].isdecimal() or _starts_again(places) or could_start_anywhere:
        _note_reordering(labels, column, places, "numbered periods")
    return Periods(places, unwound)


def _as_numbered(labels: Sequence[str], column: str) -> Periods | None:
    """Labels that differ only in one number; or in a year and one more; or in a version."""
    plain = [" ".join(label.casefold().replace("#", "").split()) for label in labels]
    number = re.compile(rf"({_DOTTED.pattern})(?:st|nd|rd|th)?")
    template, *others = {number.sub("#", label) for label in plain}
    if others or re.search(r"\b(ago|before|prior)\b|(^|[ (]|\b[td])[-−]#", template):
        return None
    fields = list(zip(*map(number.findall, plain), strict=True))
    varying = [field for field in fields if len(set(field)) > 1]
    if len(varying) == 1 and not "".join(varying[0]).isdecimal():
        # With nothing to mark them as versions or durations, 30.02.2024 and its like are bad dates.
        is_marked = re.fullmatch(r"(v|ver|version|release)\.? ?#", template) or (
            template == "#" and all(":" in each for each in varying[0])
        )
        places = _as_versions(varying[0]) if is_marked else None
    elif len(varying) == 1 and max(map(len, varying[0])) < 16:
        numbers = np.array(varying[0], np.float64)
        if re.fullmatch(r"[fc]y[-' ]?#", template):
            numbers = _past_the_century(numbers)
        for words, cycle in _NAMED_CYCLES.items():  # some years have a week 53, or a week 0
            is_named = re.fullmatch(rf"({words})[-. ]?#", template)
            if is_named and numbers.max() <= cycle + (cycle == 52):
                return _round_a_cycle(labels, column, numbers, max(cycle, int(np.ptp(numbers)) + 1))
        return _round_a_cycle(labels, column, numbers, None)
    else:
        places = _by_year_first(fields, template) if len(varying) > 1 else None
    if places is None:
        return None
    _note_reordering(labels, column, places, "numbered periods")
    return Periods(places)


def _by_year_first(fields: list[tuple[str, ...]], template: str) -> Places | None:
    """The year has four digits, or stands beside a quarter or a week. The rest go left to right."""
    years = [at for at, field in enumerate(fields) if all(map(_YEAR.fullmatch, field))]
    part = r"(?<![a-z])(q|qtr|quarter|h|w|wk|week|kw|cw|m|month|p|period)[-. ]?#|#[qh]"
    if not years and len(parts := list(re.finditer(part, template))) == 1:
        years = [at for at, field in enumerate(fields) if set(map(len, field)) == {2}]
        years = [at for at in years if at != template.count("#", 0, parts[0].end()) - 1]
    are_whole = all("".join(field).isdecimal() for field in fields)
    if not are_whole or not years or (years[0] > 0 and len(fields) > 2):
        return None
    numbers = np.array([fields[years[0]], *fields[: years[0]], *fields[years[0] + 1 :]], np.float64)
    numbers[0] = _past_the_century(numbers[0])
    return _ranked(list(map(tuple, numbers.T.tolist())))


def _past_the_century(years: Floats) -> Floats:
    """So that FY99 comes before FY00."""
    return years + 100 * (years < 50) if years.max() < 100 and np.ptp(years) > 50 else years


def _as_words(labels: Sequence[str], column: str) -> Periods:
    """Ranges of dates, by their start; dates in another language; or words in the file's order."""
    english = arrow.utf8_lower(pa.array(labels, pa.large_string()))
    english = arrow.replace_substring_regex(english, r" de | (-|–|to) .*\d.*", " ")
    for month, start in _MONTHS.items():
        english = arrow.replace_substring_regex(english, rf"(^|\PL)({start})\pL*\.?", rf"\1{month}")
    english = arrow.utf8_trim_whitespace(english)
    found = dates.candidates(english, dates.FORMS)
    if found and len(english.unique()) == len(labels):
        return Periods(_as_dates(labels, column, found).places)
    days = [_WEEKDAYS.index(day) for label in labels if (day := label[:3].lower()) in _WEEKDAYS]
    is_jumbled_week = len(days) == len(labels) and sum(np.diff(days) % 7) > 6
    # Four words are in alphabetical order by chance one time in 24, but "Phase A" to "D" must be.
    is_alphabetical = list(labels) == sorted(labels) and len({x[:-1] for x in labels}) > 3
    has_digits = any(re.search(r"\d", label) for label in labels)
    if len(labels) > 1 and (has_digits or is_jumbled_week or is_alphabetical):
        for each in dates.candidates(english, dates.FORMS, share=0.8)[:1]:
            odd = labels[int(np.isnan(each.instants.clock).argmax())]
            raise InputError(
                f"In column {column!r}, {odd[:60]!r} is not a date like the rest. "
                "Leave it out with `where=`."
            )
        raise InputError(
            f"The labels of column {column!r}, such as {labels[0][:60]!r}, cannot be put in order "
            f"of time. {_GIVE_A_FORMAT}"
        )
    if len(labels) > 1:
        warn(f"Column {column!r} has neither dates nor numbers, so the order of the rows is kept.")
    return Periods(np.arange(len(labels)))
