"""The answer of `changes` for one series: its tables, its fields and its notes."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount import formats
from pseudocount.changepoints.findings import Question, SeriesFindings
from pseudocount.changepoints.kinds import Change
from pseudocount.changepoints.panel import Panel
from pseudocount.changepoints.segments import LEVEL_SD
from pseudocount.concurrency import cached_property
from pseudocount.errors import Remark, spelled
from pseudocount.formats import counted, listed, probability
from pseudocount.metrics.priors import Prior
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.change_sentences import (
    SIDES,
    ChangeSentences,
    before_and_after,
    estimates_of,
)
from pseudocount.report.plots.changes import draw_changes
from pseudocount.report.quantities import metric_label
from pseudocount.report.signals import Signal

_DISPERSED, _CORRELATED, _HEAVY_TAILED = 1.5, 0.3, 0.999
"""Less than these is not worth a note."""
_BOUNDS = "mean", "lower", "upper"
_TEXT = pa.large_string()
_CHANGE_FIELDS = pa.schema(
    {"period": _TEXT}
    | dict.fromkeys(["probability", "before", "after"], pa.float64())
    | dict.fromkeys(["earliest", "latest", "kind"], _TEXT)
    | dict.fromkeys(["before_lower", "before_upper", "after_lower", "after_upper"], pa.float64())
    | {"relative_size": pa.float64(), "phase": _TEXT}
)
_SEGMENT_FIELDS = pa.schema(
    dict.fromkeys(["period", "kind", "segment"], _TEXT)
    | dict.fromkeys(["before", "after", "share_before", "share_after"], pa.float64())
    | {"contribution": pa.float64(), "moved": pa.bool_()}
)


def change_fields(panel: Panel) -> pa.Schema:
    mix = pa.field("from_mix", pa.float64())
    return _CHANGE_FIELDS.append(mix) if panel.watch.within else _CHANGE_FIELDS


def shared_fields(panel: Panel, question: Question) -> dict[str, Any]:
    return {
        "rows": panel.rows_used,
        "rows_left_out": panel.left_out,
        "mass": question.mass,
        "interval": "equal-tailed",
    }


def change_cells(rows: list[dict[str, Any]], in_percent: bool) -> dict[str, list[str]]:
    cells = {name: [row[name] for row in rows] for name in ("period", "earliest", "latest", "kind")}
    cells["probability"] = [probability(row["probability"]) for row in rows]
    shown = [before_and_after(row, in_percent) for row in rows]
    for at, side in enumerate(SIDES):
        cells[side] = [pair[at] for pair in shown]
    return cells


def cut_short(most_rows: int, *lengths: int) -> list[str]:
    """A note, if any of some tables has more rows than are shown."""
    note = Remark(f"A table shows only {most_rows} rows.", "`format=json` has them all.")
    return [spelled(note)] if max(lengths) > most_rows else []


def hidden_note(count: int) -> str:
    finding = f"{counted(count, 'smaller change is', 'smaller changes are')} not shown."
    return spelled(Remark(finding, "`min_change=` sets the limit."))


@dataclass(frozen=True)
class ChangesReport(Report):
    panel: Panel
    question: Question
    found: SeriesFindings
    cautions: Sequence[str] = ()

    @property
    def alarms(self) -> int:
        """How many series need a look."""
        return int(self.found.needs_a_look)

    @cached_property
    def words(self) -> ChangeSentences:
        in_percent = self.in_percent and self.panel.watch.is_proportion
        return ChangeSentences(self.panel, self.question, self.found, in_percent)

    @property
    def sentence(self) -> str:
        return self.words.headline()

    def figure(self) -> Any:
        return draw_changes(self.panel, self.found, self.question.mass)

    def change_rows(self) -> list[dict[str, Any]]:
        pairs = zip(self.found.changes, self.found.attributions, strict=True)
        return [self._row(change) | {"from_mix": mix and mix.from_mix} for change, mix in pairs]

    @cached_property
    def table(self) -> pa.Table:
        return pa.Table.from_pylist(self.change_rows(), change_fields(self.panel))

    def own_fields(self) -> dict[str, Any]:
        """Those that each series has."""
        found, series = self.found, self.found.series
        fields = {
            "sentence": self.sentence,
            "prior": self.prior.fields,
            "prob_no_change": found.prob_no_change,
            "latest": asdict(found.latest),
            "unfinished": found.unfinished and asdict(found.unfinished),
            "loss": found.loss and asdict(found.loss),
            "stopped": found.has_stopped,
            "trend": None
            if found.trend is None
            else dict(zip(_BOUNDS, found.trend.tolist(), strict=True)),
            "dispersion": found.dispersion,
            "correlation": found.correlation,
            "patterns": found.parts.seasons,
            "outliers": series.periods.take(found.outliers).to_pylist(),
            "gaps": [{"first": first, "last": last} for first, last in found.gaps],
            "notes": [*self.cautions, *self._notes()],
            "changes": self.table,
            "periods": self._periods(),
        }
        if self.question.ahead:
            fields["forecast"] = self._forecast()
        if self.panel.watch.within:
            fields["segments"] = self._segments()
        return fields

    def fields(self) -> dict[str, Any]:
        own = self.own_fields()
        first = {name: own.pop(name) for name in ("sentence", "prior")}
        return first | shared_fields(self.panel, self.question) | own

    def doubts(self) -> list[str]:
        alarms = [" ".join(self.words.alarms())] if self.found.needs_a_look else []
        return [*alarms, self.words.gaps()] if self.found.gaps else alarms

    def asides(self) -> list[str]:
        return [self.sentence, *self._notes(), self._rows_note]

    def summary(self, most_rows: int) -> Summary:
        rows, tables = self.change_rows(), []
        segments = self._segments()
        notes = cut_short(most_rows, len(rows), len(segments), self.question.ahead)
        notes += [*self._notes(), self._rows_note]
        if rows:
            tables.append(
                Table(
                    change_cells(rows[:most_rows], self.words.in_percent),
                    ["period", "earliest", "latest", "kind"],
                )
            )
        if segments:
            tables.append(self._segments_shown(segments.to_pylist(), most_rows))
        if self.question.ahead:
            ahead = self._forecast()[:most_rows].to_pydict()
            show = self.words.style(ahead["lower"], ahead["upper"])
            cells = {"period": ahead["period"]} | {n: list(map(show, ahead[n])) for n in _BOUNDS}
            mass = formats.mass_label(self.question.mass)
            caption = f"Forecast, with {mass} intervals:"
            tables.append(Table(cells, ["period"], caption))
        title = f"Changes in {metric_label(self.panel.watch.metric, self.panel.watch.subject)}"
        signals = [Signal.ALARM] if self.alarms else []
        return Summary(title, self.sentence, tables, notes=notes, signals=signals)

    @cached_property
    def prior(self) -> Prior:
        """That of a segment's level, as the member of the metric's family with its mean and SD."""
        series = self.found.series
        unit = float(np.abs(series.values).max()) or 1.0
        mean = float(np.average(series.values, weights=series.sizes))
        sd = LEVEL_SD * unit * float(np.std(series.values / unit))
        return series.family.stated(mean, sd, series.sizes.sum())

    @property
    def _rows_note(self) -> str:
        return formats.rows_note(self.panel.rows_used, self.panel.left_out)

    def _row(self, change: Change) -> dict[str, Any]:
        periods, cut = self.found.series.periods, change.cut
        places = {"period": cut.place, "earliest": cut.earliest, "latest": cut.latest}
        row = {name: periods[place].as_py() for name, place in places.items()}
        more = {"probability": cut.probability, "relative_size": change.size, "phase": change.phase}
        return row | estimates_of(change) | more

    def _periods(self) -> pa.Table:
        found, series = self.found, self.found.series
        columns = {"period": series.periods, "prob_change": found.parts.prob_cut}
        columns |= dict(zip(_BOUNDS, found.level, strict=True))
        return pa.table(columns | {"raw": series.raw, "size": series.sizes})

    def _forecast(self) -> pa.Table:
        series, timeline = self.found.series, self.found.parts.timeline
        last, steps = series.periods[-1].as_py(), range(1, self.question.ahead + 1)
        ahead = timeline.times[len(series) :][: self.question.ahead]
        labels = timeline.label(ahead) or [f"{last} + {k}" for k in steps]
        columns = {"period": pa.array(labels, _TEXT)}
        return pa.table(columns | dict(zip(_BOUNDS, self.found.forecast, strict=True)))

    def _segments(self) -> pa.Table:
        rows = []
        for change, mix in zip(self.found.changes, self.found.attributions, strict=True):
            period = self.found.series.periods[change.cut.place].as_py()
            if mix is not None:
                for at in np.argsort(-np.nan_to_num(mix.contribution), kind="stable"):
                    numbers = *mix.rates[:, at], *mix.shares[:, at], mix.contribution[at]
                    cells = (
                        period,
                        change.kind,
                        self.panel.segments[at],
                        *numbers,
                        bool(mix.moved[at]),
                    )
                    rows.append(dict(zip(_SEGMENT_FIELDS.names, cells, strict=True)))
        return pa.Table.from_pylist(rows, _SEGMENT_FIELDS)

    def _segments_shown(self, rows: list[dict[str, Any]], most: int) -> Table:
        if len(rows) > most:
            rows = sorted(rows, key=lambda row: not row["moved"])[:most]
        cells = {
            name: [self.words.number(row[name], row["kind"]) for row in rows] for name in SIDES
        }
        for name in SIDES:
            cells[f"share {name}"] = [f"{row[f'share_{name}']:.0%}" for row in rows]
        cells["moved"] = ["yes" if row["moved"] else "no" for row in rows]
        within = str(self.panel.watch.within)
        labels = {within: [row["segment"] for row in rows]}
        before = {name: [row[name] for row in rows] for name in ("period", "kind")}
        return Table.of(
            cells, labels=labels, before=before, caption=f"By {formats.shortened(within)}:"
        )

    def _notes(self) -> list[str]:
        found, allowed, notes = self.found, [], []
        if patterns := found.parts.seasons:
            allowed.append(f"a {listed(patterns)} pattern, which is averaged out of the levels")
        if holidays := int(found.series.timeline.on_holiday(found.series.timeline.times).sum()):
            allowed.append(f"{counted(holidays, found.series.timeline.unit)} of holiday")
        if found.series.lengths is not None:
            allowed.append(f"the length of each {found.series.timeline.unit}")
        if found.correlation > _CORRELATED:
            allowed.append(f"noise that is correlated in time ({found.correlation:.2f})")
        if found.prob_heavy_tails > _HEAVY_TAILED and not found.parts.levels.cuts:
            allowed.append("noise with heavy tails, so that jumps which keep coming are no change")
        if (found.dispersion or 0) > _DISPERSED:
            allowed.append(
                f"{formats.number(found.dispersion or 0, 2)} times the variance of sampling alone"
            )
        if allowed:
            notes.append(f"Allowed for {'; and for '.join(allowed)}.")
        earlier = found.outliers[found.outliers < len(found.series) - 1]
        if len(earlier):
            notes.append(f"Set aside as outliers: {listed(list(map(self.words.period, earlier)))}.")
        if found.hidden:
            notes.append(hidden_note(found.hidden))
        return notes
