"""A design together with its data. A table is the simple case; `logs.study` has the other."""

from dataclasses import dataclass, replace
from typing import NamedTuple, Protocol

from pseudocount.errors import noted
from pseudocount.experiments.cumulative import check_cumulative, tally_totals, tally_with_doubts
from pseudocount.experiments.design import Design
from pseudocount.experiments.entry import dates_among
from pseudocount.experiments.filters import ExcludeArms, KeepMatching, ReviewFilters
from pseudocount.experiments.logs.accounts import Accounts
from pseudocount.experiments.readings import TableReading, clustered, doubt_about, reading_of
from pseudocount.experiments.tallies import Tallies, tally
from pseudocount.io.source import Source
from pseudocount.metrics.clusters.candidates import Unit
from pseudocount.metrics.clusters.search import FoundUnits, UnitSearch, Unnamed, read_with_unnamed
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

    def read(self) -> tuple[TableReading, StudyTallies]:
        """With what the columns that no flag names show of the design."""


@dataclass(frozen=True)
class TableStudy:
    design: Design
    source: Source
    search: UnitSearch | None = None

    def read(self) -> tuple[TableReading, StudyTallies]:
        """One pass tallies the rows and looks for a unit. Only if there is one is there another."""
        if self.design.cumulative or (self.design.unit and self.design.over):
            tallied = self.tallied()
            return TableReading(self.design, tallied.tallies), tallied
        study, design = replace(self, source=self.source.rereadable()), self.design
        dated, tallied, (sure, possible) = read_with_unnamed(
            study._rows(),
            design.wanted,
            [design.by],
            study._searched,
            seeks_unit=not design.unit,
            is_only_reader=self.source.replay is None,
        )

        def by(unit: Unit) -> TableReading:
            found = clustered(dated, unit, tallied.tallies)
            with noted([]):  # the first pass has warned of the cells
                tallies = tally(found, study._rows())
            return reading_of(found, tallies)

        reading = by(sure) if sure else reading_of(dated, tallied.tallies)
        if possible and not any(each.is_total for each in design.endpoints):
            rival = by(possible), doubt_about(possible)
            reading = replace(reading, rivals=[*reading.rivals, rival])
        return reading, tallied

    def _searched(self, unnamed: Unnamed | None) -> tuple[Design, StudyTallies, FoundUnits]:
        if unnamed is None:
            return self.design, self.tallied(), FoundUnits()
        dates = None if self.design.over else dates_among(unnamed.head, unnamed.clocks)
        design = replace(self.design, dates=dates)
        tallied = TableStudy(design, self.source, unnamed.search).tallied()
        return design, tallied, unnamed.search.found(in_every_arm=True)

    def tallied(self) -> StudyTallies:
        design, source = self.design, self._rows()
        if design.cumulative is None:
            return StudyTallies(*tally_with_doubts(design, source))
        if design.cumulative:
            return StudyTallies(*tally_totals(design, source))
        return StudyTallies(tally(design, source), [])

    def grouped(self) -> Grouped:
        """The stats of a metric that has a model of its own."""
        grouping = Grouping(self.design.metrics[0], (self.design.by,))
        return grouping.validated(grouping.total(self.matching_rows()))

    def matching_rows(self) -> Source:
        """Those that count towards its only metric."""
        [endpoint], source = self.design.endpoints, self._rows()
        return source.mapped(KeepMatching(endpoint.where)) if endpoint.where else source

    def _rows(self) -> Source:
        design, source = self.design, self.source
        if design.excluded:
            source = source.mapped(ExcludeArms(design.by, design.excluded))
        if filters := [each.where for each in design.endpoints if each.where]:
            source = source.mapped(ReviewFilters(filters))
        if self.search:
            source = source.mapped(self.search)
        if design.cumulative:
            check_cumulative(design)
        return source
