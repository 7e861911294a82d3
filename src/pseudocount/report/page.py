"""An answer as HTML: one self-contained page to share, or a fragment for a notebook."""

import base64
import datetime
import os
import shlex
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from pathlib import Path
from typing import TYPE_CHECKING, Any

from pseudocount import __version__
from pseudocount.errors import (
    InputError,
    command_line,
    findings_of,
    require_extra,
    without_passwords,
)
from pseudocount.io.atomic import StrPath, replacing
from pseudocount.report.base import Report, Summary, Table
from pseudocount.report.plots.figures import (
    figure_bytes,
    figure_format,
    plain,
    save_figure,
    stacked,
)

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE_ROWS = 50
"""The most rows in a page's table."""
_PHONE_LETTERS = 42
"""What a table can hold across a screen of 390 pixels, in a font as wide as DejaVu Sans."""
_TONES = {"better": "good", "worse": "bad"}
"""Of the decisions in a table."""


def check_pictures(plot: StrPath | None, page: StrPath | None, title: str | None = None) -> None:
    """Refuse, before any work is done, a figure or a page that could not be written."""
    if title and not (plot or page):
        raise InputError("`title=` goes with `report=` or `plot=`.")
    if plot:
        figure_format(plot)
        require_extra("plot", "matplotlib")
    if page:
        if Path(page).suffix.lower() not in (".html", ".htm"):
            raise InputError(f"`report={os.fspath(page)!r}`: the name must end in .html.")
        require_extra("plot", "matplotlib", "jinja2")
    for path in filter(None, (plot, page)):
        if not Path(path).parent.is_dir():
            raise InputError(f"{path}: there is no such folder.")


def save_pictures(
    report: Report,
    cautions: Sequence[str],
    plot: StrPath | None,
    page: StrPath | None,
    title: str | None = None,
) -> None:
    """Write whichever of the two was asked for. A page repeats the warnings in `cautions`."""
    if plot:
        figure = report.figure()
        if title:
            figure.suptitle(plain(str(title), 120), wrap=True)
        save_figure(figure, plot)
    if page:
        with replacing(page) as stream:
            stream.write(_page_html(report, cautions, title).encode(errors="replace"))


def _page_html(report: Report, cautions: Sequence[str], title: str | None) -> str:
    """The page holds its own figure and styles, and runs no script."""
    figure = report.figure()
    return _render(
        "report.html",
        summary=replace(report, in_percent=True).summary(PAGE_ROWS),
        cautions=[without_passwords(" ".join(findings_of(each))) for each in cautions],
        title=title,
        date=datetime.date.today(),
        version=__version__,
        command=shlex.join(command_line),
        image=_encoded(figure),
        narrow_image=_encoded(stacked(figure)),
    )


def summary_html(summary: Summary) -> str:
    """The sentence, tables and notes, unstyled."""
    return _render("summary.html", summary=summary)


def _encoded(figure: "Figure") -> str:
    return base64.b64encode(figure_bytes(figure, "svg")).decode()


def _is_wide(table: Table) -> bool:
    """Whether it would overflow a phone. From U+2E80 on, most letters are twice as wide."""
    widths = (
        max(len(cell) + sum(letter > "\u2e7f" for letter in cell) for cell in [heading, *cells])
        for heading, cells in table.columns.items()
    )
    return sum(width + 1 for width in widths) > _PHONE_LETTERS


def _render(template: str, **values: Any) -> str:
    require_extra("plot", "jinja2")
    return str(_templates().get_template(template).render(values, tones=_TONES))


@cache
def _templates() -> Any:
    import jinja2

    loader = jinja2.PackageLoader("pseudocount.report")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    environment.filters["findings"] = findings_of
    environment.tests["wide"] = _is_wide
    return environment
