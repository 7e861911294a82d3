"""An answer as HTML: one self-contained page to share, or a fragment for a notebook."""

import base64
from typing import TYPE_CHECKING, Any

from pseudocount.analysis.wording import Summary
from pseudocount.errors import require_extra
from pseudocount.files.atomic import StrPath, replacing
from pseudocount.plots.figures import figure_bytes, stacked

if TYPE_CHECKING:
    from matplotlib.figure import Figure

PAGE_ROWS = 50


def save_report(path: StrPath, summary: Summary, figure: "Figure", command: str = "") -> None:
    """Write a page that holds its own figure and styles, and runs no script."""
    images = {"image": _encoded(figure), "narrow_image": _encoded(stacked(figure))}
    page = _render("report.html", summary=summary, command=command, **images)
    with replacing(path) as stream:
        stream.write(page.encode(errors="replace"))


def summary_html(summary: Summary) -> str:
    """The sentence, tables and notes, unstyled."""
    return _render("summary.html", summary=summary)


def _encoded(figure: "Figure") -> str:
    return base64.b64encode(figure_bytes(figure, "svg")).decode()


def _render(template: str, **values: Any) -> str:
    require_extra("plot", "jinja2")
    import jinja2

    loader = jinja2.PackageLoader("pseudocount.plots")
    environment = jinja2.Environment(
        loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True
    )
    return environment.get_template(template).render(values)
