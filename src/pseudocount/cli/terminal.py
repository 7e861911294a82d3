"""What a person reads: tables, messages and progress. Users' text is only ever text here."""

import os
import re
import sys
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from pathlib import Path

from pseudocount.errors import without_passwords
from pseudocount.progress import clear, working

# Control characters, and the marks that reverse the direction of the text after them.
_UNPRINTABLE = re.compile("[\x00-\x1f\x7f-\x9f\u2028-\u202e\u2066-\u2069\ud800-\udfff]")


def printable(text: str) -> str:
    r"""Text with its control characters spelled out, so that a terminal cannot obey them.

    >>> print(printable("\x1b[31mred"))
    \x1b[31mred
    """
    return _UNPRINTABLE.sub(lambda match: ascii(match[0])[1:-1], text)


def say(message: str) -> None:
    """One line on standard error."""
    print(printable(without_passwords(message)), file=sys.stderr)


def show(*blocks: str) -> None:
    """On standard output in one write, so that ``head`` cannot leave before a model is saved."""
    clear()
    sys.stdout.write("".join(f"{block}\n" for block in blocks))


def paragraph(text: str) -> str:
    """Prose, wrapped to the terminal."""
    import shutil
    import textwrap

    width = min(shutil.get_terminal_size().columns, 100)
    return textwrap.fill(printable(text), width, break_long_words=False, break_on_hyphens=False)


def table(columns: Mapping[str, Sequence[str]], *, text: Sequence[str] = ()) -> str:
    """Cells under their headings. The `text` columns align left and wrap; numbers stay whole."""
    from rich import box
    from rich.console import Console
    from rich.table import Table
    from rich.text import Text

    grid = Table(box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)
    for heading in columns:
        words = heading in text
        grid.add_column(
            Text(printable(heading)),
            justify="left" if words else "right",
            overflow="fold",
            no_wrap=not words,
        )
    for row in zip(*columns.values(), strict=True):
        grid.add_row(*(Text(printable(cell)) for cell in row))
    console = Console(highlight=False)
    with console.capture() as drawn:
        console.print(grid)
    return "\n".join(line.rstrip() for line in drawn.get().splitlines())


@contextmanager
def progress(paths: Sequence[str]) -> Iterator[None]:
    """A bar that the reader advances through `paths`, if a person is watching."""
    files = [Path(path) for path in paths if os.path.isfile(path)]  # noqa: PTH113 (a long text is no error here)
    if not (files and sys.stderr.isatty()):
        yield
        return
    from pseudocount.io.streams import on_read

    with working("Reading", sum(file.stat().st_size for file in files)) as advance:
        on_read.set(advance)
        yield
