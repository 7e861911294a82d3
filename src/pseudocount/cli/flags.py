"""A command's flags are the keywords of the function of the same name."""

import functools
import inspect
import re
from collections.abc import Callable
from enum import StrEnum
from typing import Annotated, Any

from typer import Argument, Option

from pseudocount.api.functions import documented
from pseudocount.api.keywords import Several, Values
from pseudocount.cli import terminal
from pseudocount.errors import spelled

Call = functools.partial[Any]
"""The function, with the user's arguments."""
Command = Callable[..., None]

_PARSED = (bool, int, float, str, int | None, float | None)


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Output = Annotated[
    Format, Option("--format", help="CSV and JSON carry full precision and every row.")
]


def flags_of(function: Any, *required: str) -> Callable[[Command], Command]:
    """A decorator. The command takes a `Call` of the function, and then any flags of its own."""
    entries, keywords = documented(function.__wrapped__), inspect.signature(function).parameters
    flags = [_flag(k, *entries[n], n in required) for n, k in keywords.items() if n != "details"]

    def decorate(command: Command) -> Command:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            call = functools.partial(function.call, **{f.name: given.pop(f.name) for f in flags})
            with terminal.progress(call.keywords.get("data") or call.keywords.get("frame") or []):
                command(call, **given)

        _, *own = inspect.signature(command).parameters.values()
        parameters = [each.replace(kind=each.KEYWORD_ONLY) for each in (*flags, *own)]
        run.__signature__ = inspect.Signature(parameters)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in parameters}
        return run

    return decorate


def _flag(keyword: inspect.Parameter, value: str, text: str, required: bool) -> inspect.Parameter:
    text = spelled(re.sub(r" Python also takes [^.]*\.", "", text), flags=True)
    kind: Any = keyword.annotation if keyword.annotation in _PARSED else str | None
    if keyword.kind is keyword.KEYWORD_ONLY:
        names = [f"--{keyword.name.replace('_', '-')}", *["-o"] * (keyword.name == "output")]
        kind = list[str] | None if keyword.annotation in (Several, Values) else kind
        flag = Option(*names, metavar=value or None, help=text)
    else:
        kind = list[str] | None if value.endswith("...") else str
        flag = Argument(metavar=value, help=text)
    default = keyword.empty if required else keyword.default
    return keyword.replace(annotation=Annotated[kind, flag], default=default)
