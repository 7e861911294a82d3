"""A bar for long work, on standard error, if a person is watching."""

import sys
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from typing import Any

_FEWEST = 200
_bars: list[Any] = []


@contextmanager
def working(title: str, total: int) -> Iterator[Callable[[int], None]]:
    """Gives the function that says how much more is done. Work within work shares the display."""
    if total < _FEWEST or not (sys.stderr and sys.stderr.isatty()):
        yield lambda _: None
        return
    from rich.console import Console
    from rich.progress import Progress

    with ExitStack() as stack:
        if not _bars:
            bar = Progress(console=Console(stderr=True), transient=True, redirect_stdout=False)
            _bars.append(stack.enter_context(bar))
            stack.callback(_bars.clear)
        bar = _bars[0]
        stack.callback(bar.remove_task, task := bar.add_task(title, total=total))
        yield lambda amount: bar.advance(task, amount)


def clear() -> None:
    """Take down the bar, if output is about to go to the same screen."""
    if _bars and sys.stdout.isatty():
        _bars[0].stop()
