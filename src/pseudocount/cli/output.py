"""Printing a report: as text for a person, or as CSV or JSON for a program."""

import re
from collections.abc import Iterator
from typing import Any

from pseudocount.cli import terminal
from pseudocount.cli.flags import Call, Format
from pseudocount.errors import InputError
from pseudocount.formats import probability, shortened

TERMINAL_ROWS = 20
_PREDICTED_ROWS = 40


def print_report(report: Any, output: Format, most_rows: int = TERMINAL_ROWS) -> None:
    from pseudocount.cli import records

    if output is Format.JSON:
        records.write_json(report.fields())
    elif output is Format.CSV:
        records.write_csv(report.table)
        for aside in report.asides():
            terminal.say(aside)
    else:
        _print_summary(report.summary(most_rows))


def print_model(call: Call, output: Format) -> None:
    """Describe the model that a call saves."""
    from pseudocount.report.model import ModelReport

    name = call.keywords["output"] or call.keywords["classifier"]
    print_report(ModelReport(call(), name, private=not call.keywords.get("no_sample")), output)


def _print_summary(summary: Any) -> None:
    blocks = [terminal.paragraph(summary.sentence)]
    for table in summary.tables:
        blocks += ["", terminal.paragraph(table.caption)] if table.caption else [""]
        blocks.append(terminal.table(table.columns, text=table.text))
    notes = [f"Prior: {summary.prior}"] * bool(summary.prior) + [*summary.notes]
    terminal.show(*blocks, *[""] * bool(summary.tables and notes), *map(terminal.paragraph, notes))


def print_rows(tables: Iterator[Any], by_rank: bool) -> None:
    shown: list[dict[str, Any]] = []
    total = 0
    for table in tables:
        shown += table[: _PREDICTED_ROWS - len(shown)].to_pylist()
        total += len(table)
    if not shown:
        raise InputError("The input has no rows.")
    numbers = [
        name
        for name in shown[0]
        if re.match("prob|Confidence$|known$|identity$|coverage$", name) and name != "probabilities"
    ]
    numbers = [name for name in numbers if isinstance(shown[0][name], float)]
    counts = [n for n, v in shown[0].items() if isinstance(v, int | float) and "Taxon" in shown[0]]
    names = [name for name in shown[0] if not (by_rank and name.endswith("_confidence"))]

    def cell(name: str, value: Any) -> str:
        if isinstance(value, list):
            each = map(probability if name == "probabilities" else str, value)
            return shortened(", ".join(each), 200) or "-"
        if name in numbers and value is not None:
            if name in ("identity", "coverage"):
                return f"{value:.1%}"
            return f"{value:.0%}" if name == "known" else probability(value)
        return "-" if value is None else shortened(str(value), 200)

    columns = {name: [cell(name, row[name]) for row in shown] for name in names}
    words = [name for name in columns if name not in numbers + counts]
    terminal.show(terminal.table(columns, text=words))
    if total > len(shown):
        more = f"And {total - len(shown):,} more rows; --format csv has them all."
        terminal.show(terminal.paragraph(more))
