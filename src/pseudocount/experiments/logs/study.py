"""An experiment's tallies from its two raw tables, with an account of all that was not used."""

from dataclasses import dataclass, replace
from datetime import UTC, datetime, timedelta

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.counting.threads import in_threads
from pseudocount.errors import InputError
from pseudocount.experiments.design import PERIOD, SEGMENT, Design
from pseudocount.experiments.entry import EntryDates
from pseudocount.experiments.filters import no_such_arm
from pseudocount.experiments.logs import review
from pseudocount.experiments.logs.accounts import LEFT_OUT, Accounts, Fate
from pseudocount.experiments.logs.assignments import Assignments, read_assignments
from pseudocount.experiments.logs.events import Log
from pseudocount.experiments.logs.join import Joined, opened
from pseudocount.experiments.logs.looks import DAYS_IN, days_between_looks, looks_of
from pseudocount.experiments.logs.measures import EventMeasure, Measures
from pseudocount.experiments.logs.totals import SummedEvents
from pseudocount.experiments.logs.users import Users
from pseudocount.experiments.readings import TableReading, reading_of
from pseudocount.experiments.studies import StudyTallies
from pseudocount.experiments.tallies import check_size, tally_units
from pseudocount.experiments.units import UnitRows, Units
from pseudocount.io.clocks import Clock
from pseudocount.io.dates import ISO
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.metrics.grouped import GROUP, METRIC, Grouped
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import Ints, Mask


@dataclass(frozen=True)
class LogStudy:
    """Excluded arms are read all the same, since a user who was also in one is in two."""

    design: Design
    assignments: Source
    assigned_at: str
    log: Log

    def __post_init__(self) -> None:
        for each in self.design.endpoints:
            start, end = each.window.start, each.window.end
            if end is None and self.design.over:
                raise InputError("With `log=`, `over=` needs `window=`, so that all have as long.")
            horizon = each.metric.horizon if isinstance(each.metric, Lifetimes) else None
            if end and horizon and horizon > (end - start) / timedelta(days=1):
                raise InputError(f"{each.key('horizon')} is longer than the window.")

    def read(self) -> tuple[TableReading, StudyTallies]:
        """Users enter on the day of their assignment."""
        design = self.design
        if not design.over:
            design = replace(design, dates=EntryDates(Clock(self.assigned_at, ISO)))
        tallied, assigned = replace(self, design=design)._tallied()
        reading = reading_of(design, tallied.tallies)
        return replace(reading, tallies=replace(reading.tallies, assigned=assigned)), tallied

    def tallied(self) -> StudyTallies:
        tallied, assigned = self._tallied()
        return tallied._replace(tallies=replace(tallied.tallies, assigned=assigned))

    def _tallied(self) -> tuple[StudyTallies, Grouped]:
        """Of the users who count; and all who were assigned."""
        design, measures = self.design, Measures(self.design.endpoints)
        with opened(self.log) as join:
            assigned = self._read()
            users = Users(assigned.ids, assigned.starts, self._fates(assigned))
            joined = join(users, measures.all)
        accounts = self._accounts(assigned, joined, measures)
        review.check_join(joined, accounts, measures.own)
        review.warn_of_empty_past(joined, measures.earlier)

        keys, period_ends = {GROUP: _among(assigned.labels[design.by], joined.kept)}, None
        segment = np.zeros(len(keys[GROUP]), np.int64)
        if design.within:
            keys[SEGMENT] = _among(assigned.labels[design.within], joined.kept)
            segment = np.asarray(keys[SEGMENT].indices, np.int64)
        if design.over:
            longest = joined.users.cohort(max(measures.own, key=lambda m: m.end), joined.kept)
            days = self._days_between_looks(assigned)
            keys[PERIOD], period_ends = looks_of(longest.starts + longest.followed, days)
        periods = keys[PERIOD].dictionary.to_pylist() if design.over else []
        if design.dates:
            keys[PERIOD] = design.dates.of_seconds(assigned.starts[joined.kept] // 10**6)
            periods = design.dates.in_order(keys[PERIOD].dictionary.to_pylist())
        pairs = zip(measures.own, measures.earlier, strict=True)
        rows = list(in_threads(lambda pair: _unit_rows(*pair, joined, assigned), pairs))
        tallies = tally_units(design, Units(keys, rows, period_ends), periods)
        doubts = [
            *review.doubts_about_case(joined),
            *review.doubts_about_coverage(joined, measures.own, self.log),
            *review.doubts_about_follow_up(joined, measures.own, keys[GROUP], segment),
        ]
        return StudyTallies(tallies, doubts, accounts), self._by_arm(assigned, users)

    def _read(self) -> Assignments:
        design, at, over = self.design, self.assigned_at, self.design.over
        roles = design.covariates | {self.log.unit: "unit", at: "at"}
        if over and over not in (at, self.log.at) and over.lower() not in DAYS_IN:
            roles[over] = "over"
        if design.within:
            roles[design.within] = "within"
        assigned = read_assignments(
            self.assignments,
            Wanted({**roles, design.by: "by"}),
            unit=self.log.unit,
            by=design.by,
            at=at,
            adjust=list(design.covariates),
        )
        check_size(design, GROUP, len(assigned.labels[design.by].dictionary))
        return assigned

    def _fates(self, assigned: Assignments) -> Ints:
        arms, fates = assigned.labels[self.design.by], np.full(len(assigned.ids), Fate.USED.value)
        if self.design.within:
            fates[np.asarray(assigned.labels[self.design.within].is_null())] = Fate.NO_SEGMENT
        for arm in self.design.excluded:
            if (place := arrow.index(arms.dictionary, arm).as_py()) < 0:
                raise no_such_arm(self.design.by, arm)
            fates[np.asarray(arms.indices) == place] = Fate.EXCLUDED
        fates[assigned.in_two_arms] = Fate.IN_TWO_ARMS
        if not np.any(fates == Fate.USED):
            raise InputError(
                "No user is left: each is in two arms, is excluded or has no segment. "
                "Check `by=` and `unit=`."
            )
        return fates

    def _days_between_looks(self, assigned: Assignments) -> int:
        over = str(self.design.over)
        if over.lower() not in DAYS_IN and over in assigned.labels:
            return days_between_looks(assigned.labels[over], assigned.starts)
        return DAYS_IN.get(over.lower(), 1)

    def _by_arm(self, assigned: Assignments, users: Users) -> Grouped:
        """Who has been assigned to one arm, whether or not their window has closed."""
        arms = assigned.labels[self.design.by]
        counts = np.isin(users.fates, [Fate.USED, Fate.NO_SEGMENT])
        counted_arms = np.asarray(arms.indices)[counts & (users.starts <= self.log.present)]
        sizes = np.bincount(counted_arms, minlength=len(arms.dictionary)).astype(np.float64)
        names = arms.dictionary.to_pylist()
        shown = np.flatnonzero([arm not in self.design.excluded for arm in names])
        stats = {METRIC: Sums(sizes[shown], sizes[shown])}
        return Grouped.of({GROUP: arms.dictionary.take(shown)}, stats)

    def _accounts(self, assigned: Assignments, joined: Joined, measures: Measures) -> Accounts:
        users = np.bincount(joined.users.fates, minlength=len(Fate))
        endpoints = self.design.endpoints
        windows = {each.window: list[str]() for each in endpoints}
        for each in endpoints:
            windows[each.window].append(each.name)
        return Accounts(
            windows,
            datetime.fromtimestamp(0, UTC) + timedelta(microseconds=joined.activity.end),
            assigned.rows,
            assigned.blank_rows,
            {fate: int(users[fate]) for fate in (Fate.USED, *LEFT_OUT)},
            {fate: int(joined.event_fates[fate]) for fate in Fate},
            {each.endpoint.name: int(joined.totals[each].blanks.sum()) for each in measures.own},
            [each.name for each in endpoints if each.is_timed],
            censored=int(np.count_nonzero(joined.kept) - users[Fate.USED]),
            closed={
                each.endpoint.name: int(joined.users.cohort(each, joined.kept).closed.sum())
                for each in measures.own
            },
            has_only_dates=joined.activity.has_only_dates,
        )


def _unit_rows(
    measure: EventMeasure, earlier: list[EventMeasure], joined: Joined, assigned: Assignments
) -> UnitRows:
    covariates = [assigned.covariates[name] for name in measure.endpoint.adjust]
    for each in earlier:
        total = joined.totals[each]
        assert isinstance(total, SummedEvents)
        covariates.append(total.covariate(each))
    rows = joined.totals[measure].unit_rows(joined.users.cohort(measure, joined.kept))
    return rows._replace(covariates=[each[joined.kept] for each in covariates])


def _among(labels: pa.DictionaryArray, kept: Mask) -> pa.DictionaryArray:
    """With only the labels that these users have."""
    codes = labels.indices.filter(kept).dictionary_encode()
    return pa.DictionaryArray.from_arrays(codes.indices, labels.dictionary.take(codes.dictionary))
