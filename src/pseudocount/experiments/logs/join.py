"""DuckDB joins each event to its user, and the joined rows are summed as they stream by.

Events are never all in memory, except the values of a percentile. A funnel takes one more pass for
each step that another follows, to find when each user first took it.
"""

from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.errors import InputError
from pseudocount.experiments.logs.accounts import Fate
from pseudocount.experiments.logs.activity import Activity
from pseudocount.experiments.logs.events import (
    EventTable,
    Log,
    NotPlainError,
    ParquetEvents,
    StreamedEvents,
    parquet_files,
)
from pseudocount.experiments.logs.late_start import missed_by_late_start
from pseudocount.experiments.logs.measures import EventMeasure
from pseudocount.experiments.logs.totals import NEVER, UserTotals, totals_for
from pseudocount.experiments.logs.users import Users
from pseudocount.io.sql import complaint, connect
from pseudocount.metrics.co_moments import Observations
from pseudocount.numerics.arrays import Ints, Mask

_SETTINGS = {
    "preserve_insertion_order": False,
    "streaming_buffer_size": "32MB",  # at DuckDB's default, its threads mostly wait for us
}
_SAMPLED = 1000
"""The ids of unassigned users' events are sampled at this step, or to give 100 of each batch."""


@dataclass(frozen=True)
class Joined:
    activity: Activity
    users: Users
    kept: Mask
    event_fates: Ints
    """How many met each."""
    active: Mask
    """The users who have any event in their windows."""
    totals: dict[EventMeasure, UserTotals]
    strays: pa.Array
    """A sample of the log's ids that were not assigned."""
    missed: int
    """The users whose first events the log seems to lack, as it starts late."""


@contextmanager
def opened(log: Log) -> Iterator[Callable[[Users, Sequence[EventMeasure]], Joined]]:
    """The way to join users to the log. DuckDB surveys it meanwhile, if it is plain Parquet."""
    with ExitStack() as databases, ThreadPoolExecutor(1) as pool:

        def surveyed() -> tuple[Any, ParquetEvents, Activity]:
            paths, schema = parquet_files(log)
            database = databases.enter_context(connect(files=paths, settings=_SETTINGS))
            events = ParquetEvents(database, log, paths, schema)
            return database, events, Activity.of(database, log)

        survey = pool.submit(surveyed)

        def join(users: Users, measures: Sequence[EventMeasure]) -> Joined:
            import duckdb

            numeric_ids = users.ids.type == pa.int64()
            with suppress(NotPlainError, duckdb.Error, pa.ArrowException, OSError), _resources():
                database, plain, activity = survey.result()
                if plain.numeric_ids or not numeric_ids:
                    return _Join(database, plain, activity, users, measures).run()
            # Our own reader reads it, or says what is wrong with it.
            databases.close()
            with _resources(), connect(settings=_SETTINGS) as database:
                streamed = StreamedEvents(database, log, numeric_ids=numeric_ids)
                activity = Activity.of(database, log)
                return _Join(database, streamed, activity, users, measures).run()

        yield join


@contextmanager
def _resources() -> Iterator[None]:
    """What fails while rows stream comes by way of Arrow, which keeps only DuckDB's words."""
    import duckdb

    try:
        yield
    except (duckdb.Error, OSError) as error:
        if any(words in str(error) for words in ("Out of Memory", "No space left")):
            raise InputError(f"The log could not be joined: {complaint(error)}.") from error
        raise


class _Rows:
    """A batch of joined rows."""

    def __init__(self, batch: pa.RecordBatch) -> None:
        self.batch = batch
        self.place = np.asarray(batch["place"]).astype(np.intp)
        self.is_kept = self.place >= 0
        self.offset = np.asarray(batch["offset"]) if "offset" in batch.schema.names else None
        self.selections: dict[object, Ints] = {}


class _Join:
    def __init__(
        self,
        database: Any,
        events: EventTable,
        activity: Activity,
        users: Users,
        measures: Sequence[EventMeasure],
    ) -> None:
        self._database, self._events, self._measures = database, events, measures
        self._activity = activity
        if not len(self._activity.events):
            raise InputError(
                f"No row of the log has a time up to the present in column {events.log.at!r}. "
                "Check `at=` and `as_of=`."
            )
        self._users = users.in_log(self._activity, measures)
        censoring = any(each.endpoint.is_timed for each in measures)
        self._kept = self._users.kept(censoring=censoring)
        self._users.create(database, self._kept, numeric_ids=events.numeric_ids)
        self._span = min(0, *(each.start for each in measures)), max(m.end for m in measures)
        # In the usual case, every joined row is in every window, and its time is not needed.
        self._needs_offsets = censoring or any(
            each.after or (each.start, each.end) != self._span for each in measures
        )
        self._closed = {each: self._users.closed(each) for each in measures if self._needs_offsets}
        self._firsts: dict[EventMeasure, Ints] = {}

    def run(self) -> Joined:
        steps = {each.after for each in self._measures if each.after}
        for depth in range(max(each.depth for each in self._measures)):
            self._find_firsts([step for step in steps if step.depth == depth])
        users, is_open = self._users, self._users.fates == Fate.OPEN_WINDOW
        totals = {each: totals_for(each, len(is_open)) for each in self._measures}
        # A negative place counts from the end, where the fates have entries to spare.
        is_seen, fates = np.zeros(len(is_open) + len(Fate), np.bool_), np.zeros(len(Fate), np.int64)
        strays = [pa.array([], pa.string())]
        for rows in self._joined(self._measures):
            unused = rows.is_kept.copy()
            for measure, total in totals.items():
                unused[self._add(total, measure, rows)] = False
            is_seen[rows.place] = True
            fates += np.bincount(~rows.place[~rows.is_kept], minlength=len(Fate))
            fates[Fate.USED] += np.count_nonzero(rows.is_kept) - np.count_nonzero(unused)
            if rows.offset is not None:
                for fate, cause in (
                    (Fate.OPEN_WINDOW, is_open[rows.place.clip(0)]),
                    (Fate.EARLY, rows.offset < 0),
                ):
                    fates[fate] += np.count_nonzero(unused & cause)
                    unused &= ~cause
            fates[Fate.NO_METRIC] += np.count_nonzero(unused)
            if not self._events.numeric_ids:
                self._events.check_strays(ids := rows.batch["stray"].drop_null())
                strays.append(ids.take(np.arange(0, len(ids), min(_SAMPLED, len(ids) // 100 + 1))))
        active = is_seen[: len(is_open)]
        self._events.labels.warn()
        if self._events.numeric_ids and 2 * fates[Fate.UNASSIGNED] > fates[Fate.UNASSIGNED :].sum():
            query = "SELECT id::VARCHAR FROM events ANTI JOIN users USING (id) WHERE id NOT NULL"
            strays += pa.table(self._database.sql(query).limit(1)).column(0).chunks
        missed = missed_by_late_start(self._database, users, self._activity, self._measures)
        sample = pa.concat_arrays([each.cast(pa.string()) for each in strays])
        return Joined(self._activity, users, self._kept, fates, active, totals, sample, missed)

    def _find_firsts(self, steps: Sequence[EventMeasure]) -> None:
        firsts = {step: np.full(len(self._kept), NEVER) for step in steps}
        for rows in self._joined(steps, only_matching=True):
            assert rows.offset is not None
            for step, first in firsts.items():
                taken = self._taken(step, rows, self._selected(step, rows))
                np.minimum.at(first, rows.place[taken], rows.offset[taken])
        self._firsts |= firsts

    def _taken(self, step: EventMeasure, rows: _Rows, chosen: Ints) -> Ints:
        """Of the `chosen` rows, those that take a step: they have a value that is not 0, if any."""
        values = self._values(step, rows, chosen)
        return chosen if values is None else chosen[np.nan_to_num(values.values) != 0]

    def _selected(self, measure: EventMeasure, rows: _Rows) -> Ints:
        """The rows that pass a measure's filter, in its window and after the step before it."""
        match = self._events.log.match_column(measure.endpoint)
        if (key := (match, measure.start, measure.end, measure.after)) not in rows.selections:
            keep = rows.is_kept & np.asarray(rows.batch[match]) if match else rows.is_kept
            if rows.offset is not None:
                keep = keep & (rows.offset >= measure.start) & (rows.offset < measure.end)
            chosen = np.flatnonzero(keep)
            rows.selections[key] = self._after(measure.after, rows, chosen)
        return rows.selections[key]

    def _after(self, step: EventMeasure | None, rows: _Rows, chosen: Ints) -> Ints:
        """Dates alone do not order a day's events, so there any other event of that day counts."""
        if step is None:
            return chosen
        assert rows.offset is not None
        offset, first = rows.offset[chosen], self._firsts[step][rows.place[chosen]]
        is_after = offset > first
        if self._activity.has_only_dates:
            own = self._taken(step, rows, self._selected(step, rows))
            is_after |= (offset == first) & ~np.isin(chosen, own)
        return chosen[is_after]

    def _values(self, measure: EventMeasure, rows: _Rows, chosen: Ints) -> Observations | None:
        if not (names := self._events.carried(measure.endpoint)):
            return None
        columns = [rows.batch[name].take(chosen) for name in names]
        return self._events.observations(measure.endpoint, columns)

    def _add(self, total: UserTotals, measure: EventMeasure, rows: _Rows) -> Ints:
        """Add some rows to one measure's totals, and return those that counted."""
        chosen, is_timed = self._selected(measure, rows), measure.endpoint.is_timed
        if rows.offset is not None and not is_timed:
            chosen = chosen[self._closed[measure][rows.place[chosen]]]
        values = self._values(measure, rows, chosen)
        if values is not None and (blank := values.missing()).any():
            total.add_blanks(rows.place[chosen[blank]])
            chosen, values = chosen[~blank], values.take(np.flatnonzero(~blank))
        offsets = rows.offset[chosen] if is_timed and rows.offset is not None else None
        total.add(rows.place[chosen], values, offsets)
        return chosen

    def _joined(
        self, measures: Sequence[EventMeasure], only_matching: bool = False
    ) -> Iterator[_Rows]:
        """An event's `place` is its user's, or the complement of the fate that leaves it out."""
        events, needed = self._events, list(measures)
        for each in needed:
            needed += [each.after] if each.after and each.after not in needed else []
        matches = [events.log.match_column(each.endpoint) for each in needed]
        columns = [*matches, *(name for each in needed for name in events.carried(each.endpoint))]
        if self._needs_offsets:
            columns.append('coalesce(moment - start, 0) AS "offset"')
        if not events.numeric_ids:
            columns.append("CASE WHEN users.place IS NULL THEN events.id END AS stray")
        condition = " OR ".join(each or "true" for each in matches) if only_matching else "true"
        query = f"""
            SELECT
                CASE
                    WHEN blank THEN {~Fate.BLANK}
                    WHEN moment > {events.log.present} THEN {~Fate.FUTURE}
                    WHEN users.place IS NULL THEN {~Fate.UNASSIGNED}
                    WHEN users.place < 0 THEN users.place
                    WHEN moment - start < {self._span[0]} THEN {~Fate.EARLY}
                    WHEN moment - start >= {self._span[1]} THEN {~Fate.LATE}
                    ELSE users.place
                END::INTEGER AS place
                {"".join(f", {name}" for name in dict.fromkeys(columns) if name)}
            FROM events LEFT JOIN users ON events.id = users.id
            WHERE {condition}
        """
        with pa.RecordBatchReader.from_stream(self._database.sql(query)) as reader:
            yield from map(_Rows, reader)
