"""The looks of ``over``: calendar days or weeks in UTC. A user enters once their window closes."""

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.entry import MOST_PERIODS
from pseudocount.experiments.logs.columns import MICROSECONDS_A_DAY
from pseudocount.numerics.arrays import Floats, Ints

DAYS_IN = {"day": 1, "week": 7}
_FIRST_MONDAY = 4
"""In days since 1970."""


def days_between_looks(periods: pa.DictionaryArray, starts: Ints) -> int:
    """For a column of periods: 1, unless one of them has assignments more than a day apart."""
    period = np.asarray(periods.indices.fill_null(-1))
    period, starts = period[period >= 0], starts[period >= 0]
    earliest = np.full(len(periods.dictionary), starts.max(initial=0))
    np.minimum.at(earliest, period, starts)
    longest_day = MICROSECONDS_A_DAY * 25 / 24  # when the clocks go back
    return DAYS_IN["week" if np.any(starts - earliest[period] > longest_day) else "day"]


def looks_of(ends: Ints, days: int) -> tuple[pa.DictionaryArray, Floats]:
    """For each user, the day, or the week's Monday, by whose end their window has closed.

    The dictionary is in order of time. With it come its periods' ends, in days since 1970.
    """
    day = (ends - 1) // MICROSECONDS_A_DAY
    firsts, look = np.unique(day - (day - _FIRST_MONDAY) % days, return_inverse=True)
    if len(firsts) > MOST_PERIODS:
        raise InputError(
            f"`over=` makes {len(firsts):,} looks; the limit is {MOST_PERIODS:,}. Try `over=week`."
        )
    labels = pa.array(firsts.astype("datetime64[D]").astype(str), pa.string())
    return pa.DictionaryArray.from_arrays(look.astype(np.int32), labels), firsts + float(days)
