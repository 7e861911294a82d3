"""The rows whose labels are in doubt."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pseudocount.classify.assessment.audit import AuditFindings
from pseudocount.errors import Remark, spelled
from pseudocount.formats import counted, probability, shortened
from pseudocount.io.bars import draw_bars
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.plots.figures import percent_axis

_PROBABILITY_NOTE = "The probability is that of the current label, so the lowest is most suspect."


@dataclass(frozen=True)
class AuditReport(Report):
    found: AuditFindings

    @property
    def table(self) -> pa.Table:
        return self.found.suspects

    def fields(self) -> dict[str, Any]:
        suspects, rows, disputed = self.found
        sentence = (
            f"{disputed:,} of {counted(rows, 'row')} {'looks' if disputed == 1 else 'look'} "
            "mislabelled, meaning that the model prefers another label once the row is left out "
            "of training."
        )
        if disputed:
            sentence += " A row that is only ambiguous can look the same."
        return {"sentence": sentence, "rows": rows, "disputed": disputed, "suspects": suspects}

    def figure(self) -> Any:
        def name(row: dict[str, Any]) -> str:
            given, suggested = (_ending(_cell(n, row[n]), 14) for n in ("label", "suggested"))
            return f"row {row['row']}: {given} → {suggested}"

        bars = [(name(row), 1 - row["probability"]) for row in self.table.to_pylist()]
        figure = draw_bars(bars, "the model's probability against the row's label")
        percent_axis(figure.axes[0].xaxis)
        return figure

    def summary(self, most_rows: int) -> Summary:
        shown = self.table[:most_rows].drop_columns("suggested_probability").to_pydict()
        columns = {name: [_cell(name, each) for each in cells] for name, cells in shown.items()}
        tables = [Table(columns, ["label", "suggested", "text", "id"])] if self.table else []
        notes = [_PROBABILITY_NOTE] if tables else []
        if self.found.disputed > most_rows:
            notes.append(spelled(Remark(advice="Use `top=N` to list more.")))
        return Summary("Audit", self.fields()["sentence"], tables, notes=notes)


def _cell(name: str, value: Any) -> str:
    if name == "probability":
        return probability(value)
    text = (
        ", ".join(value)
        if isinstance(value, list)
        else " ".join(str(value or "" if name == "text" else value).split())
    )
    return shortened(text) if name == "text" else _ending(text, 40)


def _ending(text: str, width: int) -> str:
    """Lineages differ at their ends."""
    return text if len(text) < width else f"…{text[1 - width :]}"
