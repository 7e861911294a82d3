"""What has moved since training."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any

import numpy as np
import pyarrow as pa

from pseudocount.classify.assessment.drift.findings import ColumnDrift, WordDrift
from pseudocount.classify.assessment.drift.monitor import DriftFindings
from pseudocount.classify.assessment.drift.two_samples import FALSE_ALARMS
from pseudocount.concurrency import cached_property
from pseudocount.errors import Remark
from pseudocount.formats import counted, listed, number, shortened
from pseudocount.numerics.arrays import Floats
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.plots.drift import draw_drift
from pseudocount.report.signals import Signal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

_TYPES = {str: pa.string(), str | None: pa.string(), bool: pa.bool_(), int: pa.int64()}


@dataclass(frozen=True)
class DriftReport(Report):
    found: DriftFindings

    @cached_property
    def _columns(self) -> pa.Table:
        return _table(self.found.columns, ColumnDrift)

    @property
    def table(self) -> pa.Table:
        return self._columns

    @property
    def sentence(self) -> str:
        found = self.found
        moved = [repr(shortened(each.column, 30)) for each in found.columns if each.drifted]
        rows = counted(found.rows, "new row")
        if not moved:
            opening = f"No drift was found in {rows}."
        elif len(found.columns) == 1:
            opening = f"In {rows}, {moved[0]} has drifted."
        else:
            verb = "has" if len(moved) == 1 else "have"
            opening = (
                f"In {rows}, {len(moved):,} of {len(found.columns):,} columns {verb} drifted: "
                f"{listed(moved)}."
            )
        sentences = [opening]
        if (worth := round(found.rows / found.criteria.design_effects[1])) < found.rows:
            sentences.append(f"Rows of one unit may be alike, so they count as {max(worth, 1):,}.")
        if found.words:
            names = listed([repr(shortened(each.word, 30)) for each in found.words])
            sentences.append(f"{counted(len(found.words), 'word')} moved: {names}.")
        if beyond := sum(each.out_of_range for each in found.columns):
            verb = "is" if beyond == 1 else "are"
            sentences.append(f"{counted(beyond, 'value')} {verb} outside the training range.")
        if moved and found.shares is not None:
            sentences.append("A new mix of the classes would account for the drift.")
        return Remark.joined(sentences)

    def asides(self) -> list[str]:
        return [self.sentence]

    def fields(self) -> dict[str, Any]:
        found = self.found
        now = pa.nulls(len(found.labels), pa.float64()) if found.shares is None else found.shares
        shares = {"trained_share": found.trained_shares, "share": now}
        return {
            "sentence": self.sentence,
            "drifted": any(each.drifted for each in found.columns),
            "rows": found.rows,
            "trained_rows": found.trained_rows,
            "min_distance": found.criteria.min_distance,
            "columns": self.table,
            "words": _table(found.words, WordDrift),
            "classes": pa.table({"label": list(found.labels), **shares}),
        }

    def summary(self, most_rows: int) -> Summary:
        found = self.found
        columns, words = found.columns[:most_rows], found.words[:most_rows]
        cells = {
            "column": [shortened(each.column, 30) for each in columns],
            "drift": [_movement(each) if each.drifted else "no" for each in columns],
            "distance": [f"{each.distance:.2f}" for each in columns],
            "outside": [f"{each.out_of_range:,}" for each in columns],
            "new": [f"{each.new:,}" for each in columns],
            "missing": [f"{each.missing:,}" for each in columns],
        }
        tables = [Table(cells, ["column", "drift"])]
        if words:
            labels = {"word": [each.word for each in words]}
            if len({each.column for each in words}) > 1:
                labels["column"] = [each.column for each in words]
            before, after = zip(*((each.before, each.after) for each in words), strict=True)
            shares = {"trained": list(map(_share, before)), "now": list(map(_share, after))}
            tables.append(Table.of(shares, labels=labels, caption="Texts that have each word"))
        note = (
            f"Distance runs from 0 to 1, and under {found.criteria.min_distance:g} is ignored. "
            "Independent rows like the training ones raise a false alarm at most "
            f"{FALSE_ALARMS:.0%} of the time."
        )
        if found.shares is None:
            notes = [
                note,
                "The classes' shares are not estimated, because no mix of the classes, each as it "
                "was in training, was found to account for the drift.",
            ]
        else:
            tables.append(self._class_shares(found.shares, most_rows))
            notes = [f"{note} The shares assume that each class still looks as it did."]
        if max(len(found.columns), len(found.words), len(found.labels)) > most_rows:
            part = f"Each table has the {most_rows} that moved most."
            notes.append(Remark(part, "JSON has them all."))
        signal = Signal.ALARM if any(each.drifted for each in found.columns) else Signal.STEADY
        return Summary("Drift", self.sentence, tables, notes=notes, signals=[signal])

    def _class_shares(self, now: Floats, most_rows: int) -> Table:
        trained = self.found.trained_shares
        order = np.sort(np.argsort(-np.abs(now - trained), kind="stable")[:most_rows])
        shares = {
            "trained": list(map(_share, trained[order])),
            "now": list(map(_share, now[order])),
        }
        labels = {"label": [str(self.found.labels[at]) for at in order]}
        return Table.of(shares, labels=labels, caption="Estimated shares of the classes")

    def figure(self) -> "Figure":
        return draw_drift(self.found)


def _table(rows: Sequence[Any], kind: Any) -> pa.Table:
    schema = [(name, _TYPES.get(each, pa.float64())) for name, each in kind.__annotations__.items()]
    return pa.Table.from_pylist([row._asdict() for row in rows], pa.schema(schema))


def _share(share: float) -> str:
    return f"{share:.1%}"


def _movement(column: ColumnDrift) -> str:
    if column.before is None or column.after is None:
        return column.direction
    if column.direction not in ("more", "fewer"):
        return (
            f"{column.direction}: {column.value} {number(column.before)} to {number(column.after)}"
        )
    return f"{shortened(str(column.value), 20)}: {_share(column.before)} to {_share(column.after)}"
