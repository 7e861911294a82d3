"""Lengths of time, and the span after a user's assignment in which their events count."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from datetime import timedelta
from typing import Self

from pseudocount.errors import InputError
from pseudocount.formats import compact, counted

Length = str | timedelta

_UNITS = {
    "seconds": "s|secs?|seconds?",
    "minutes": "mins?|minutes?",
    "hours": "h|hours?",
    "days": "d|days?",
    "weeks": "w|weeks?",
}
_LONGEST = timedelta(days=36_500)


def as_length(given: object) -> timedelta | None:
    """None if it is no length of time. A bare number has no unit, and ``m`` might be months.

    >>> as_length("36h"), as_length("36")
    (datetime.timedelta(days=1, seconds=43200), None)
    """
    if isinstance(given, timedelta):
        return given
    text = str(given).strip().lower()
    for unit, spellings in _UNITS.items():
        if match := re.fullmatch(rf"(\d{{1,8}}(?:\.\d+)?) *(?:{spellings})", text):
            return timedelta(**{unit: float(match[1])})
    return None


def length_of(option: str, given: object) -> timedelta:
    length = as_length(given)
    if length is None or not timedelta() < length <= _LONGEST:
        raise InputError(
            f"`{option}=` takes a length of time such as 30min, 12h, 7d or 2w, not {given!r}."
        )
    return length


def described(length: timedelta) -> str:
    """
    >>> described(timedelta(days=7)), described(timedelta(hours=36))
    ('7 days', '36 hours')
    """
    for unit in "day", "hour", "minute":
        if not length % (one := timedelta(**{f"{unit}s": 1})):
            return counted(length // one, unit)
    return f"{compact(length.total_seconds())} seconds"


@dataclass(frozen=True)
class Window:
    """From `start` after assignment, up to but not including `end`. None is no end."""

    start: timedelta = timedelta()
    end: timedelta | None = None

    @classmethod
    def of(cls, given: Length | Sequence[Length] | None) -> Self:
        """From a length, or from a start and an end.

        >>> Window.of(["7d", "8d"]) == Window.of("1w,8d") == Window(timedelta(7), timedelta(8))
        True
        """
        if given is None:
            return cls()
        ends = given.split(",") if isinstance(given, str) else given
        if not isinstance(ends, list | tuple) or len(ends) == 1:
            return cls(end=length_of("window", ends[0] if isinstance(ends, Sequence) else ends))
        if len(ends) != 2:
            raise InputError(f"`window=` is a length, or a start and an end, not {given!r}.")
        from_assignment = as_length(ends[0]) == timedelta() or str(ends[0]).strip() == "0"
        start = timedelta() if from_assignment else length_of("window", ends[0])
        end = length_of("window", ends[1])
        if end <= start:
            raise InputError(f"`window=` must end after it starts, which {given!r} does not.")
        return cls(start, end)
