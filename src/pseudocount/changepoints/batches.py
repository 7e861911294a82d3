"""Series of one length are fitted together, as the rows of arrays. One alone is a batch of one."""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from typing import Any, Self

import numpy as np

from pseudocount.changepoints.seasons import Calendar
from pseudocount.changepoints.series import TimeSeries
from pseudocount.metrics.families import GAUSSIAN, Family
from pseudocount.numerics.arrays import Floats, Indices, Mask

Objects = np.ndarray[Any, np.dtype[np.object_]]
_MOST_CELLS = 2**15
"""Series × periods in a batch. Larger ones are no faster, and take more memory."""


@dataclass(frozen=True)
class Stacked:
    """Every array has a row for each series. One number a series is a column."""

    def __getitem__(self, rows: Any) -> Self:
        """The same, for some of the series."""
        own = {field.name: getattr(self, field.name) for field in fields(self)}
        return replace(
            self, **{k: v[rows] for k, v in own.items() if isinstance(v, np.ndarray | Stacked)}
        )


@dataclass(frozen=True)
class SeriesBatch(Stacked):
    numbers: Indices
    """Which series these are, of all that were given."""
    members: Objects
    calendars: Objects
    values: Floats
    sizes: Floats
    positions: Floats
    """These run on, over the periods ahead."""
    family: Family

    def __len__(self) -> int:
        return len(self.values)

    @property
    def count(self) -> int:
        """The periods in each series."""
        return int(self.values.shape[1])

    @property
    def is_counted(self) -> bool:
        return self.family is not GAUSSIAN

    @property
    def ties(self) -> Mask:
        """Whether each value but the first repeats the one before."""
        return np.asarray(np.diff(self.values) == 0)

    @property
    def sampling_dispersion(self) -> Floats:
        """What the variance function is multiplied by if sampling is the only noise, or NaN."""
        if self.is_counted:
            return np.ones((len(self), 1))
        return np.array([[each.row_variance or np.nan] for each in self.members])

    def phases(self, cycle: int) -> Indices:
        """Of each period that has data, in the cycle at this place in the calendars."""
        return np.array([each.cycles[cycle].phases[: self.count] for each in self.calendars])


def batched(series: Sequence[TimeSeries], ahead: Sequence[int]) -> Iterator[SeriesBatch]:
    """Series share a batch if they have as many periods and the same seasons."""
    known: dict[tuple[bytes, int], Calendar] = {}
    alike = defaultdict(list)
    for number, (each, steps) in enumerate(zip(series, ahead, strict=True)):
        if (key := (each.timeline.times.tobytes(), steps)) not in known:
            known[key] = Calendar.of(each.timeline, steps)
        alike[len(each), steps, each.family, known[key].layout].append((number, each, known[key]))
    for (count, steps, family, _), entries in alike.items():
        size = max(_MOST_CELLS // (count + steps), 1)
        for start in range(0, len(entries), size):
            numbers, members, calendars = zip(*entries[start : start + size], strict=True)
            yield SeriesBatch(
                numbers=np.array(numbers),
                members=objects(members),
                calendars=objects(calendars),
                values=np.array([each.values for each in members]),
                sizes=np.array([each.sizes for each in members]),
                positions=np.array([each.positions for each in calendars]),
                family=family,
            )


def objects(items: Iterable[Any]) -> Objects:
    return np.fromiter(items, np.object_)


def rows_by(keys: Indices) -> Iterator[tuple[int, Indices]]:
    """Each distinct key, and the rows that have it."""
    return ((int(key), np.flatnonzero(keys == key)) for key in np.unique(keys))
