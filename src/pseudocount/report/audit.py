"""The rows whose labels are in doubt."""

from dataclasses import dataclass
from typing import Any

import pyarrow as pa

from pseudocount.classify.assessment.audit import AuditFindings
from pseudocount.errors import spelled
from pseudocount.formats import counted, probability, shortened
from pseudocount.io.bars import draw_bars
from pseudocount.report.base import Report, Summary, Table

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
        rows = self.table.to_pylist()
        place = self.table.column_names[0]
        bars = [
            (
                f"{row[place]}: {_cell('label', row['label'])} → "
                + _cell("label", row["suggested"]),
                1 - row["probability"],
            )
            for row in rows
        ]
        return draw_bars(bars, "probability that the row's label is wrong, by the model")

    def summary(self, most_rows: int) -> Summary:
        shown = self.table[:most_rows].drop_columns("suggested_probability").to_pydict()
        columns = {name: [_cell(name, each) for each in cells] for name, cells in shown.items()}
        tables = [Table(columns, ["label", "suggested", "text", "id"])] * bool(self.table)
        notes = [_PROBABILITY_NOTE] if tables else []
        if self.found.disputed > most_rows:
            notes.append(spelled("Use `top=N` to list more."))
        return Summary("Audit", self.fields()["sentence"], tables, notes=notes)


def _cell(name: str, value: Any) -> str:
    if name == "probability":
        return probability(value)
    text = (
        ", ".join(value)
        if isinstance(value, list)
        else " ".join(str(value or "" if name == "text" else value).split())
    )
    return shortened(text) if name == "text" or len(text) < 40 else f"…{text[-39:]}"
