"""A design together with its data. A table is the simple case; `logs.study` has the other."""

from dataclasses import dataclass
from typing import NamedTuple, Protocol

from pseudocount.experiments.cumulative import (
    HeldRows,
    HoldRows,
    check_cumulative,
    doubts_about_totals,
    suspects,
    tally_totals,
)
from pseudocount.experiments.design import Design
from pseudocount.experiments.filters import ExcludeArms, KeepMatching, ReviewFilters
from pseudocount.experiments.logs.accounts import Accounts
from pseudocount.experiments.tallies import Tallies, tally
from pseudocount.io.source import Source
from pseudocount.metrics.grouped import Grouped
from pseudocount.metrics.grouping import Grouping


class StudyTallies(NamedTuple):
    tallies: Tallies
    doubts: list[str]
    """Why the data look unsound, each with the keyword that would settle it."""
    accounts: Accounts | None = None


class Study(Protocol):
    @property
    def design(self) -> Design: ...

    def tallied(self) -> StudyTallies: ...


@dataclass(frozen=True)
class TableStudy:
    design: Design
    source: Source

    def tallied(self) -> StudyTallies:
        design, source, date_format = self.design, self._rows(), self.source.options.date_format
        if design.cumulative:
            return StudyTallies(*tally_totals(design, source))
        if design.cumulative is not None or not suspects(design):
            return StudyTallies(tally(design, source), [])
        hold = HoldRows(design.wanted)
        tallies = tally(design, source.mapped(hold))
        return StudyTallies(tallies, doubts_about_totals(HeldRows(hold.held, design, date_format)))

    def grouped(self) -> Grouped:
        """The stats of a metric that has a model of its own."""
        [endpoint], source = self.design.endpoints, self._rows()
        if endpoint.where:
            source = source.mapped(KeepMatching(endpoint.where))
        grouping = Grouping(endpoint.metric, (self.design.by,))
        return grouping.reviewed(grouping.total(source))

    def _rows(self) -> Source:
        design, source = self.design, self.source
        if design.excluded:
            source = source.mapped(ExcludeArms(design.by, design.excluded))
        if filters := [each.where for each in design.endpoints if each.where]:
            source = source.mapped(ReviewFilters(filters))
        if design.cumulative:
            check_cumulative(design)
        return source
