"""Flags that several commands share."""

import functools
import inspect
from collections.abc import Callable
from enum import StrEnum
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from pseudocount.files.options import ReadOptions


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


def column(description: str) -> Any:
    """A flag that names a column."""
    return Option(metavar="COL", help=description)


Files = Annotated[
    list[str],
    Argument(metavar="FILE...", help="Data files or folders; - is standard input."),
]
OutputFormat = Annotated[
    Format, Option("--format", help="CSV and JSON carry full precision and every row.")
]
Plot = Annotated[Path | None, Option(metavar="FILE", help="Draw the figure: PNG, SVG or PDF.")]
Report = Annotated[
    Path | None, Option(metavar="FILE.html", help="Write a self-contained page to share.")
]
Scheduler = Annotated[
    str | None, Option(metavar="ADDRESS", help="Share the files among a Dask cluster's workers.")
]

_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


def _read_options(
    *,
    encoding: Annotated[str, Option(metavar="NAME", help="The input's text encoding.")] = "utf-8",
    sep: Annotated[
        str | None, Option(metavar="CHAR", help="The separator, such as ';', tab or space.")
    ] = None,
    decimal: Annotated[str | None, Option(metavar="CHAR", help="The decimal mark: . or ,")] = None,
    no_header: Annotated[
        bool, Option("--no-header", help="There is no header; columns go by number from 1.")
    ] = False,
    no_quotes: Annotated[
        bool, Option("--no-quotes", help="Quotes are ordinary characters.")
    ] = False,
    skip_rows: Annotated[
        int, Option(metavar="N", min=0, help="Rows to pass over at the top.", show_default=False)
    ] = 0,
    sheet: Annotated[str | None, Option(metavar="NAME", help="The workbook's sheet.")] = None,
) -> ReadOptions:
    separator = _SPELLED.get(sep, sep) if sep else None
    return ReadOptions(encoding, separator, not no_header, skip_rows, not no_quotes, decimal, sheet)


Command = Callable[..., None]


def flag_group(name: str, build: Callable[..., Any]) -> Callable[[Command], Command]:
    """A decorator: the command takes `build`'s arguments as flags, and its result as `name`."""
    shared = inspect.signature(build).parameters

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**flags: Any) -> None:
            built = build(**{flag: flags.pop(flag) for flag in shared})
            command(**flags, **{name: built})

        own = inspect.signature(command).parameters.values()
        parameters = [*(each for each in own if each.name != name), *shared.values()]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


reads_files = flag_group("reading", _read_options)
