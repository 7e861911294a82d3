"""The answer of `changes` for many series: what needs a look now, and what has moved."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount import formats
from pseudocount.changepoints.findings import Question, SeriesFindings
from pseudocount.changepoints.panel import Panel
from pseudocount.concurrency import cached_property
from pseudocount.errors import Remark, spelled
from pseudocount.formats import listed
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.changes import (
    ChangesReport,
    change_cells,
    change_fields,
    cut_short,
    hidden_note,
    shared_fields,
)
from pseudocount.report.plots.changes import draw_watchlist
from pseudocount.report.quantities import metric_label
from pseudocount.report.signals import Signal

_SURE = 0.99
"""Changes that are more probable than this are ordered by their size alone."""


@dataclass(frozen=True)
class WatchlistReport(Report):
    panel: Panel
    question: Question
    found: list[SeriesFindings]
    cautions: Sequence[str] = ()

    @cached_property
    def _reports(self) -> list[ChangesReport]:
        return [
            ChangesReport(self.panel, self.question, each, in_percent=self.in_percent)
            for each in self.found
        ]

    @cached_property
    def _rows(self) -> list[dict[str, Any]]:
        rows = [
            {"group": report.found.group} | row
            for report in self._reports
            for row in report.change_rows()
        ]
        return sorted(
            rows, key=lambda row: (-min(row["probability"], _SURE), -row["relative_size"])
        )

    @cached_property
    def _urgent(self) -> list[SeriesFindings]:
        """The furthest from what was expected first."""

        def distance(found: SeriesFindings) -> float:
            latest = found.latest
            return abs(latest.raw - latest.mean) / (latest.upper - latest.lower or 1e-300)

        return sorted(
            (each for each in self.found if each.needs_a_look), key=distance, reverse=True
        )

    @property
    def alarms(self) -> int:
        return len(self._urgent)

    @cached_property
    def table(self) -> pa.Table:
        fields = change_fields(self.panel).insert(0, pa.field("group", pa.large_string()))
        return pa.Table.from_pylist(self._rows, fields)

    def doubts(self) -> list[str]:
        return [*self._alarms(), *self._gaps()]

    def _alarms(self) -> list[str]:
        unit, sentences = self.panel.timeline.unit, []
        if self.question.is_stale:
            last = self.panel.periods[int(np.flatnonzero(self.panel.rows.sum(axis=(0, 1)))[-1])]
            sentences.append(f"The feed has stopped: there are no data after {last.as_py()}.")
        elif self._urgent:
            names = listed([self._name(each.group) for each in self._urgent])
            sentences.append(f"The latest {unit} needs a look in {names}.")
        return sentences

    @property
    def sentence(self) -> str:
        unit, sentences = self.panel.timeline.unit, self._alarms()
        moved = [self._name(group) for group in dict.fromkeys(row["group"] for row in self._rows)]
        opening = f"Of {len(self.found):,} series of {self.panel.measure}"
        changed = "changed"
        if any(each.hidden for each in self.found):
            changed += f" by {self._reports[0].words.least_change()}"
        sentences.append(
            f"{opening}, {len(moved):,} {changed}: {listed(moved)}."
            if moved
            else f"{opening}, none {changed}."
        )
        if not self._urgent:
            which = "that have it" if any(each.is_late for each in self.found) else "of them"
            verdict = "passes the check" if self.question.is_checked else "is as expected"
            sentences.append(f"The latest {unit} {verdict} in all {which}.")
        return Remark.joined(sentences)

    def figure(self) -> Any:
        by_group = {each.group: each for each in self.found}
        order = [
            *(each.group for each in self._urgent),
            *(row["group"] for row in self._rows),
            *by_group,
        ]
        return draw_watchlist(self.panel, [by_group[group] for group in dict.fromkeys(order)])

    def fields(self) -> dict[str, Any]:
        series = [{"group": each.found.group} | each.own_fields() for each in self._reports]
        return {
            "sentence": self.sentence,
            **shared_fields(self.panel, self.question),
            "unusual": [each.group for each in self._urgent],
            "notes": [*self.cautions, *self._notes()],
            "changes": self.table,
            "series": series,
        }

    def asides(self) -> list[str]:
        return [self.sentence, *self._notes()]

    def summary(self, most_rows: int) -> Summary:
        by, tables = str(self.panel.watch.by), []
        notes = cut_short(most_rows, len(self._rows), len(self._urgent)) + self._notes()
        words = self._reports[0].words
        if urgent := self._urgent[:most_rows]:
            labels = {by: [str(each.group) for each in urgent]}
            cells: dict[str, list[str]] = {"period": [each.latest.period for each in urgent]}
            for heading, name in ("value", "raw"), ("expected from", "lower"), ("to", "upper"):
                cells[heading] = [words.number(getattr(each.latest, name)) for each in urgent]
            cells["why"] = list(map(_why, urgent))
            tables.append(Table.of(cells, labels=labels, caption="Needs a look now:"))
        if rows := self._rows[:most_rows]:
            cells = change_cells(rows, words.in_percent)
            del cells["earliest"], cells["latest"]
            labels = {by: [row["group"] for row in rows]}
            caption = "Changes, the surest and largest first:"
            tables.append(Table.of(cells, labels=labels, caption=caption))
        if self.question.ahead:
            note = Remark("Each series' forecast is in the plot.", "`format=json` has its numbers.")
            notes.append(spelled(note))
        notes.append(formats.rows_note(self.panel.rows_used, self.panel.left_out))
        subject = metric_label(self.panel.watch.metric, self.panel.watch.subject)
        signals = [Signal.ALARM] if self._alarms() else []
        title = f"Changes in {subject}, by {by}"
        return Summary(title, self.sentence, tables, notes=notes, signals=signals)

    def _name(self, group: str | None) -> str:
        return formats.named(str(group), self.panel.watch.by)

    def _gaps(self) -> list[str]:
        notes = []
        if gapped := [each for each in self._reports if each.found.gaps]:
            if (
                len(gapped) == len(self.found)
                and len({tuple(each.gaps) for each in self.found}) == 1
            ):
                notes.append(gapped[0].words.gaps())
            else:
                names = listed([self._name(each.found.group) for each in gapped])
                notes.append(f"Periods are missing in {names}.")
        return notes

    def _notes(self) -> list[str]:
        notes = self._gaps()
        if short := [self._name(each.group) for each in self.found if each.is_too_short]:
            notes.append(f"There are too few periods to show a change in {listed(short)}.")
        if self.panel.unfinished:
            period = self.panel.unfinished.periods[0].as_py()
            notes.append(f"{period} is not over, so it is judged only by what it shows so far.")
        if hidden := sum(each.hidden for each in self.found):
            notes.append(hidden_note(hidden))
        return notes


def _why(found: SeriesFindings) -> str:
    if found.has_stopped:
        return "stopped"
    if found.loss:
        return f"lost since {found.loss.since}"
    latest = found.latest
    if found.unfinished and found.is_unusual_so_far and not latest.unusual:
        return f"unusual so far in {found.unfinished.period}"
    if latest.unusual:
        reason = "low" if latest.raw < latest.mean else "high"
    else:
        reason = "rows" if latest.rows_unusual else "new change"
    return f"{reason}, unfinished" if latest.unfinished else reason
