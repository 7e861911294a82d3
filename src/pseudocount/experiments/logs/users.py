"""The assigned users as a log sees them: when each starts, and whose windows have closed."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any, Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.experiments.logs.accounts import Fate
from pseudocount.experiments.logs.activity import Activity
from pseudocount.experiments.logs.columns import MICROSECONDS_A_DAY, as_numbers
from pseudocount.experiments.logs.measures import FOR_EVER, EventMeasure
from pseudocount.experiments.logs.totals import Cohort
from pseudocount.formats import shortened
from pseudocount.numerics.arrays import Ints, Mask


@dataclass(frozen=True)
class Users:
    ids: pa.Array
    starts: Ints
    fates: Ints
    log_end: int = FOR_EVER

    def in_log(self, activity: Activity, measures: Sequence[EventMeasure]) -> Self:
        """A user is open if all their windows are. A log of dates starts each on their date."""
        starts = self.starts
        if activity.has_only_dates:
            starts = starts - starts % MICROSECONDS_A_DAY
            for each in measures:
                ends = {each.start, each.end} - {FOR_EVER}
                if any(end % MICROSECONDS_A_DAY for end in ends):
                    raise InputError(
                        "The log has dates but no times, so windows must be whole days. "
                        f"Check {each.endpoint.key('adjust' if each.is_earlier else 'window')}."
                    )
        users = replace(self, starts=starts, log_end=activity.end)
        has_closed = np.any([users.closed(each) for each in measures if not each.is_earlier], 0)
        is_open = (self.fates == Fate.USED) & ~has_closed
        return replace(users, fates=np.where(is_open, Fate.OPEN_WINDOW, self.fates))

    def closed(self, measure: EventMeasure) -> Mask:
        """A window with no end is as closed as it will be once it has begun."""
        return self.starts <= self.log_end - (0 if measure.end == FOR_EVER else measure.end)

    def kept(self, *, censoring: bool) -> Mask:
        """Those in any metric. A time to an event keeps those who are open, as censored."""
        is_waiting = (self.fates == Fate.OPEN_WINDOW) & (self.starts <= self.log_end)
        return (self.fates == Fate.USED) | (is_waiting & censoring)  # type: ignore[no-any-return]

    def cohort(self, measure: EventMeasure, kept: Mask) -> Cohort:
        starts = self.starts[kept]
        followed = np.minimum(measure.end, self.log_end - starts)
        return Cohort(kept, self.closed(measure)[kept], starts, followed)

    def create(self, database: Any, kept: Mask, *, numeric_ids: bool) -> None:
        """As ``users``. A `place` is a position, or the complement of the fate that leaves out."""
        ids = as_numbers(self.ids) if numeric_ids else self.ids
        if ids.type != self.ids.type and len(ids.drop_null().unique()) < len(ids) - ids.null_count:
            counts = arrow.value_counts(ids.drop_null())
            number = counts.field("values")[int(np.argmax(counts.field("counts")))]
            one, other = self.ids.filter(arrow.equal(ids, number)).to_pylist()[:2]
            raise InputError(
                f"The log's ids are numbers, so it cannot tell user {shortened(one)!r} from "
                f"{shortened(other)!r}. Export its ids as text."
            )
        place = np.where(kept, np.arange(len(kept)), ~self.fates).astype(np.int32)
        database.register("assigned", pa.table({"id": ids, "place": place, "start": self.starts}))
        database.execute("CREATE TEMP TABLE users AS FROM assigned")
