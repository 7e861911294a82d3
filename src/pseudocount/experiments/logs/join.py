"""DuckDB joins each event to its user's window, and the joined rows are summed as they stream by.

Events are never all in memory, except the values of a percentile.
"""

import tempfile
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import InputError
from pseudocount.experiments.logs.accounts import Fate
from pseudocount.experiments.logs.columns import as_numbers
from pseudocount.experiments.logs.events import (
    EventTable,
    Log,
    NotPlainError,
    ParquetEvents,
    StreamedEvents,
)
from pseudocount.experiments.logs.totals import UserTotals, totals_for
from pseudocount.experiments.metrics_file import TIME
from pseudocount.formats import shortened
from pseudocount.numerics.arrays import Ints, Mask

_MEMORY = "600MB"
"""DuckDB's share. Past it, the join and a log that we read for it move to a temporary folder."""
_BUFFER = "32MB"
"""Of joined rows. At DuckDB's default, its threads mostly wait for us."""
_FOR_EVER = 2**62
"""Microseconds: longer than any calendar, and safe to add to a date."""


@dataclass(frozen=True)
class Users:
    ids: pa.Array
    starts: Ints
    fates: Ints
    """As far as the assignments alone can tell."""
    window: timedelta | None

    @property
    def span(self) -> int:
        return self.window // timedelta(microseconds=1) if self.window else _FOR_EVER

    @property
    def stops(self) -> Ints:
        """The first moment that does not count."""
        return self.starts + self.span


@dataclass(frozen=True)
class Joined:
    first_event: int
    last_event: int
    user_fates: Ints
    event_fates: Ints
    """How many met each."""
    active: Mask
    """The users who have any event in their window."""
    totals: Sequence[UserTotals]
    stray: object
    """An id of the log that was not assigned, if most were not."""


def join(users: Users, log: Log) -> Joined:
    import duckdb

    numeric_ids = users.ids.type == pa.int64()
    try:
        with _database() as database:
            return _joined(database, users, ParquetEvents(database, log, numeric_ids=numeric_ids))
    except (NotPlainError, duckdb.Error, pa.ArrowException, OSError):
        pass  # our own reader reads it, or says what is wrong with it
    try:
        with _database() as database:
            return _joined(database, users, StreamedEvents(database, log, numeric_ids=numeric_ids))
    except (duckdb.OutOfMemoryException, duckdb.IOException) as error:
        raise InputError(f"The log could not be joined: {error}") from error


@contextmanager
def _database() -> Iterator[Any]:
    import duckdb

    with tempfile.TemporaryDirectory(prefix="pseudocount-") as folder:
        settings: dict[str, Any] = {
            "memory_limit": _MEMORY,
            "temp_directory": folder,
            "preserve_insertion_order": False,
            "autoinstall_known_extensions": False,
        }
        with duckdb.connect(config=settings) as database:
            database.execute("SET enable_progress_bar = false")
            database.execute(f"SET streaming_buffer_size = '{_BUFFER}'")
            yield database


def _joined(database: Any, users: Users, events: EventTable) -> Joined:
    measures, stops = events.log.measures, users.stops
    is_open = (users.fates == Fate.USED) & (stops > events.last) & (users.window is not None)
    fates = np.where(is_open, Fate.OPEN_WINDOW, users.fates)
    censoring = any(each.take == TIME for each in measures)
    _create_users(database, users, users.fates if censoring else fates, events.numeric_ids)
    totals = [totals_for(each, len(fates)) for each in measures]
    # A negative place counts from the end, so the fates have the last entries.
    by_place, used_events, censored_unused = np.zeros(len(fates) + len(Fate), np.int64), 0, 0
    with pa.RecordBatchReader.from_stream(database.sql(_query(events, censoring))) as reader:
        for rows in reader:
            place = np.asarray(rows["place"]).astype(np.intp)
            np.add.at(by_place, place, 1)
            if not events.numeric_ids:
                events.check_strays(rows["stray"].drop_null())
            inside = place >= 0
            closed = inside & ~is_open[place.clip(0)] if censoring else inside
            used, chosen = np.zeros(len(rows), np.bool_), dict[tuple[str | None, bool], Ints]()
            for at, total in enumerate(totals):
                match, is_timed = key = events.log.match_column(at), measures[at].take == TIME
                if key not in chosen:
                    keep = inside if is_timed else closed
                    chosen[key] = np.flatnonzero(keep & np.asarray(rows[match]) if match else keep)
                used[_add(total, events, at, rows, place, chosen[key])] = True
            used_events += int(np.count_nonzero(used))
            censored_unused += int(np.count_nonzero(inside & ~closed & ~used))
    by_user, counts = by_place[: len(fates)], by_place[len(fates) :][::-1].copy()
    counts[Fate.USED] = used_events
    counts[Fate.OPEN_WINDOW] += censored_unused
    counts[Fate.NO_METRIC] = by_user.sum() - used_events - censored_unused
    events.review.warn()
    has_many_strays = 2 * counts[Fate.UNASSIGNED] > counts.sum() - counts[Fate.BLANK]
    stray = _a_stray(database) if has_many_strays else None
    return Joined(events.first, events.last, fates, counts, by_user > 0, totals, stray)


def _add(
    total: UserTotals, events: EventTable, at: int, rows: pa.RecordBatch, place: Ints, chosen: Ints
) -> Ints:
    """Add the `chosen` rows to one measure's totals, and return those that had a value."""
    measure, values = events.log.measures[at], None
    if measure.reader:
        values = events.observations(at, [rows[name].take(chosen) for name in events.carried(at)])
        if (blank := values.missing()).any():
            total.blanks += int(blank.sum())
            chosen, values = chosen[~blank], values.take(np.flatnonzero(~blank))
    moments = np.asarray(rows["moment"].take(chosen)) if measure.take == TIME else None
    total.add(place[chosen], values, moments)
    return chosen


def _a_stray(database: Any) -> object:
    query = "SELECT id FROM events ANTI JOIN users USING (id) WHERE id IS NOT NULL LIMIT 1"
    return next((row[0] for row in database.sql(query).fetchall()), None)


def _create_users(database: Any, users: Users, fates: Ints, numeric_ids: bool) -> None:
    """A user's `place` is their position, or the complement of the fate that leaves them out."""
    ids = as_numbers(users.ids) if numeric_ids else users.ids
    if ids.type != users.ids.type and len(ids.drop_null().unique()) < len(ids) - ids.null_count:
        counts = arrow.value_counts(ids.drop_null())
        number = counts.field("values")[int(np.argmax(counts.field("counts")))]
        one, other = users.ids.filter(arrow.equal(ids, number)).to_pylist()[:2]
        raise InputError(
            f"The log's ids are numbers, so it cannot tell user {shortened(one)!r} from "
            f"{shortened(other)!r}. Export its ids as text."
        )
    place = np.where(fates == Fate.USED, np.arange(len(fates)), ~fates).astype(np.int32)
    database.register("assigned", pa.table({"id": ids, "place": place, "start": users.starts}))
    database.execute("CREATE TEMP TABLE users AS FROM assigned")
    database.execute("SET VARIABLE span = ?", [users.span])


def _query(events: EventTable, with_moments: bool) -> str:
    """An event's `place` is its user's, or the complement of the fate that leaves it out."""
    places = range(len(events.log.measures))
    columns = [name for at in places for name in (events.log.match_column(at), *events.carried(at))]
    if with_moments:
        columns.append("moment")
    if not events.numeric_ids:
        columns.append("CASE WHEN users.place IS NULL THEN events.id END AS stray")
    return f"""
        SELECT
            CASE
                WHEN blank THEN {~Fate.BLANK}
                WHEN users.place IS NULL THEN {~Fate.UNASSIGNED}
                WHEN users.place < 0 THEN users.place
                WHEN moment < start THEN {~Fate.EARLY}
                WHEN moment - start >= getvariable('span') THEN {~Fate.LATE}
                ELSE users.place
            END::INTEGER AS place
            {"".join(f", {name}" for name in dict.fromkeys(columns) if name)}
        FROM events LEFT JOIN users ON events.id = users.id
    """
