"""The present, by which data are judged to be unfinished, stale or from the future."""

import time

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.dates import Timestamps


def present(as_of: object = None) -> float:
    """In seconds since 1970: now, or else `as_of`. A time with no zone is in UTC.

    >>> present("1970-01-02"), present("1970-01-02T01:00+01:00")
    (86400.0, 86400.0)
    """
    if as_of is None:
        return time.time()
    cell = Batch("", {"as_of": pa.array([str(as_of)])}, np.ones(1, np.int64))
    try:
        [(_, [seconds])] = Timestamps("as_of").read([cell])
    except InputError:
        seconds = np.nan
    if np.isnan(seconds):
        raise InputError(
            f"`as_of=` takes a time such as 2026-03-28 or 2026-03-28T09:00, not {as_of!r}."
        )
    return float(seconds)
