"""Showing an answer: as text for a person, as a figure, or as a page to share."""

import shlex
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING

from pseudocount.analysis.wording import Summary
from pseudocount.cli import terminal
from pseudocount.errors import InputError, require_extra
from pseudocount.plots.figures import figure_format, save_figure
from pseudocount.plots.report import save_report

if TYPE_CHECKING:
    from matplotlib.figure import Figure


def print_summary(summary: Summary) -> None:
    terminal.paragraph(summary.sentence)
    for table in summary.tables:
        terminal.paragraph()
        if table.caption:
            terminal.paragraph(table.caption)
        terminal.table(table.columns, text=table.text)
    terminal.paragraph()
    for note in (f"Prior: {summary.prior}", *summary.notes):
        terminal.paragraph(note)


def check_pictures(plot: Path | None, report: Path | None) -> None:
    """Refuse, before any work is done, a figure or a report that could not be written."""
    if plot:
        figure_format(plot)
        require_extra("plot", "matplotlib")
    if report:
        if report.suffix.lower() not in (".html", ".htm"):
            raise InputError(f"--report {report}: the name must end in .html.")
        require_extra("plot", "matplotlib", "jinja2")
    for path in filter(None, (plot, report)):
        if not path.parent.is_dir():
            raise InputError(f"{path}: there is no such folder.")


def save_pictures(
    plot: Path | None, report: Path | None, summary: Summary, draw: Callable[[], "Figure"]
) -> None:
    """Write whichever of the two was asked for. Nothing is drawn otherwise."""
    if plot:
        save_figure(draw(), plot)
    if report:
        save_report(report, summary, draw(), shlex.join(["pseudocount", *sys.argv[1:]]))
