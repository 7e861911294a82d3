"""Periods as people write them, put in order of time."""

import re
from collections.abc import Sequence
from contextlib import suppress
from datetime import datetime

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError, warn
from pseudocount.io import dates
from pseudocount.io.dates import Floats

_TIMES = ["", " %H %M", " %H %M %S", " %I %M %p", " %I %M %S %p"]
_NAMED = ["%d %m", "%m %d", "%m"]
_DATES = [
    "%Y %m %d",
    *(f"{day} {year}" for day in _NAMED for year in ("%Y", "%y")),
    *(
        f"{day.replace('%m', month)}{year}"
        for day in _NAMED
        for month in ("%b", "%B")
        for year in (" %Y", " %y", "")
    ),
]


def in_time_order(labels: Sequence[str], column: str) -> list[int]:
    """The positions of distinct labels, from the earliest to the latest.

    >>> in_time_order(["week 10", "week 9"], "w"), in_time_order(["1/2/2026", "31/1/2026"], "d")
    ([1, 0], [1, 0])
    """
    places = range(len(labels))
    if (times := times_of(labels, column)[0]) is not None:
        return sorted(places, key=times.__getitem__)
    if len({re.sub(r"\d+", "0", label).casefold() for label in labels}) == 1:
        numbers = [re.findall(r"\d+", label) for label in labels]
        # A year counts for most, wherever it is written.
        keys = [list(map(int, sorted(each, key=lambda n: len(n) != 4))) for each in numbers]
        return sorted(places, key=keys.__getitem__)
    warn(f"Column {column!r} holds neither dates nor numbers, so the order of the rows is kept.")
    return list(places)


def times_of(labels: Sequence[str], column: str) -> tuple[Floats | None, bool]:
    """The labels as numbers, if they are numbers or dates; and whether those are seconds."""
    if not re.fullmatch(r"(19|20)\d{6}", labels[0]):
        with suppress(ValueError):
            return np.array(list(map(float, labels))), False
    texts = pa.array(labels, pa.string())
    readings = [dates.seconds_of(texts, form) for form in dates.FORMS]
    readings = [each for each in readings if not np.isnan(each).any()] or [
        np.array(each, "datetime64[s]").astype(np.float64) for each in _as_dates(labels)
    ]
    if not readings:
        return None, False
    # Periods lie close together, which tells days from months.
    readings.sort(key=np.ptp)
    close = (
        np.argsort(each, kind="stable")
        for each in readings
        if np.ptp(each) <= 2 * np.ptp(readings[0])
    )
    first, *others = close
    if any(np.any(order != first) for order in others):
        raise InputError(
            f"In column {column!r}, {labels[0]!r} could have the day or the month first. "
            "Write the dates as 2026-01-31."
        )
    return readings[0], True


def _as_dates(labels: Sequence[str]) -> list[list[datetime]]:
    """The labels as dates, under each form that fits them all."""
    words = [" ".join(re.findall(r"\d+|[^\W\d_]{2,}", label)) for label in labels]
    readings = []
    for form in (date + time for date in _DATES for time in _TIMES):
        if form.count("%") == words[0].count(" ") + 1:
            try:
                year = ("", "") if "%y" in form.lower() else (" 2000", " %Y")
                readings.append([datetime.strptime(w + year[0], form + year[1]) for w in words])
            except ValueError:
                continue
    return readings
