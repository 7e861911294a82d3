"""Which days are holidays: those of a country, or those in a file."""

import os
import re
from collections.abc import Mapping
from dataclasses import replace
from datetime import date, timedelta
from pathlib import Path

import numpy as np
import pyarrow as pa

from pseudocount.changepoints.panel import Panel
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.dates import DAY, Timestamps

_EPOCH = date(1970, 1, 1)
_YEARS_AHEAD = 4
"""Enough for the longest forecast, of working days."""
_PLACE = re.compile(r"[A-Za-z]{2,3}(-\w+)?")


def with_holidays(panel: Panel, where: str | os.PathLike[str], date_format: str | None) -> Panel:
    timeline = panel.timeline
    if not timeline.dated or timeline.step > DAY:
        raise InputError("`holidays=` needs dates, with periods of a day or less.")
    if isinstance(where, str) and _PLACE.fullmatch(where) and not Path(where).is_file():
        first, last = (_date(each // DAY).year for each in timeline.times[[0, -1]])
        names = _of_country(where, range(first, last + _YEARS_AHEAD + 1))
    else:
        names = _in_file(Path(where), date_format)
    return replace(panel, timeline=replace(timeline, holidays=names))


def _date(day: float) -> date:
    return _EPOCH + timedelta(int(day))


def _of_country(code: str, years: range) -> Mapping[int, str]:
    import holidays

    country, _, region = code.upper().partition("-")
    try:
        found = holidays.country_holidays(country, subdiv=region or None, years=years)
    except NotImplementedError:
        raise InputError(
            f"`holidays=` takes a country's code, such as US or DE-BY, or a file of dates. "
            f"{code!r} is neither."
        ) from None
    return {(day - _EPOCH).days: name for day, name in found.items()}


def _in_file(path: Path, date_format: str | None) -> Mapping[int, str]:
    """A date a line, and perhaps a name. Without one, a holiday is known by its day and month."""
    try:
        lines = path.read_text("utf-8-sig", errors="replace").splitlines()
    except OSError as error:
        raise InputError(
            f"`holidays=` takes a country's code, such as US or DE-BY, or a file of dates. "
            f"{path}: {error.strerror}."
        ) from None
    cells = ([cell.strip(' "') for cell in re.split("[,;\t]", f"{line},")] for line in lines)
    # A header has no digits.
    rows = {at: row for at, row in enumerate(cells, 1) if re.search(r"\d", row[0])}
    if not rows:
        raise InputError(f"{path} has no dates. Each line starts with one, such as 2026-12-25.")
    dates = pa.array([row[0] for row in rows.values()])
    batch = Batch(str(path), {"holiday": dates}, np.array(list(rows)))
    [(_, seconds)] = Timestamps("holiday", date_format, local=True).read([batch])
    pairs = zip(seconds // DAY, rows.values(), strict=True)
    return {int(day): row[1] or f"{_date(day):%m-%d}" for day, row in pairs}
