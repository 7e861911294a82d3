"""The steps that `rates`, `compare` and `curve` share: count the files, then give the answer."""

from pathlib import Path

from pseudocount.analysis.answers import Result
from pseudocount.analysis.columns import Columns
from pseudocount.analysis.totals import Totals
from pseudocount.analysis.wording import rows_note
from pseudocount.cli import records, terminal
from pseudocount.cli.flags import Format
from pseudocount.cli.showing import print_summary, save_pictures
from pseudocount.cluster import count_files
from pseudocount.files.options import ReadOptions
from pseudocount.plots.answers import draw
from pseudocount.plots.report import PAGE_ROWS

TERMINAL_ROWS = 20


def count_rows(
    files: list[str], columns: Columns, reading: ReadOptions, scheduler: str | None
) -> Totals:
    with terminal.progress("Counting", files) as progress:
        return count_files(columns.add_up, files, columns.wanted, reading, scheduler, progress)


def save_result(
    result: Result, plot: Path | None, report: Path | None, most_rows: int | None = None
) -> None:
    if plot or report:
        save_pictures(plot, report, result.summary(most_rows or PAGE_ROWS), lambda: draw(result))


def print_result(result: Result, output: Format, most_rows: int | None = None) -> None:
    """CSV has room only for the table, so the rest of the answer goes to standard error."""
    if output is Format.JSON:
        records.write_json(result.fields())
    elif output is Format.CSV:
        records.write_csv(result.table)
        terminal.say(result.sentence)
        terminal.say(f"Prior: {result.prior} {rows_note(result.rows, result.left_out)}")
    else:
        print_summary(result.summary(most_rows or TERMINAL_ROWS))
