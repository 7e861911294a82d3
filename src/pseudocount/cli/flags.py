"""A command's flags are the keywords of the function of the same name."""

import functools
import inspect
import re
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from enum import StrEnum
from typing import Annotated, Any, NamedTuple, get_args

import click

from pseudocount.api.functions import documented
from pseudocount.api.keywords import Several, Values
from pseudocount.cli import terminal
from pseudocount.errors import spelled

Call = functools.partial[Any]
"""The function, with the user's arguments."""


class Format(StrEnum):
    TABLE = "table"
    CSV = "csv"
    JSON = "json"


Output = Annotated[Format, "CSV and JSON carry full precision and every row."]
"""The type of a command's `output_format`, with the help for ``--format``."""


class Subcommand(NamedTuple):
    run: Callable[..., None]
    help: str
    flags: Callable[[], list[click.Parameter]]
    common: list[str]
    """The keywords that most people need, in the order that ``--help`` shows them."""


def flags_of(
    function: Any, *required: str, common: str
) -> Callable[[Callable[..., None]], Subcommand]:
    """A decorator. The command takes a `Call` of the function, and perhaps an `output_format`."""

    def decorate(command: Callable[..., None]) -> Subcommand:
        def flags() -> list[click.Parameter]:
            entries = documented(function.__wrapped__)
            keywords = inspect.signature(function).parameters
            _, *own = inspect.signature(command).parameters.values()
            return [
                *(
                    _flag(keyword, *entries[name], name in required)
                    for name, keyword in keywords.items()
                    if name != "details"
                ),
                *map(_format_flag, own),
            ]

        def run(output_format: str | None = None, **given: Any) -> None:
            own = {"output_format": Format(output_format)} if output_format else {}
            call = functools.partial(function.call, **{n: _listed(v) for n, v in given.items()})
            with terminal.progress(call.keywords.get("data") or call.keywords.get("frame") or []):
                command(call, **own)

        return Subcommand(run, command.__doc__ or "", flags, common.split())

    return decorate


_INSTEAD_OF_REPEATING = {
    "COL": "takes one column. To combine several, join them first.",
    "--where": "takes one condition. Join several with AND or OR.",
}


def refuse_repeats(command: click.Command, context: click.Context, words: list[str]) -> None:
    """Of a flag that takes one value, Click would keep the last and drop the rest in silence."""
    *_, given = command.make_parser(context).parse_args(list(words))
    for flag, times in Counter(given).items():
        if times > 1 and isinstance(flag, click.Option) and not (flag.multiple or flag.is_flag):
            name, plain = flag.opts[0], f"takes one value, and was given {times} times."
            advice = _INSTEAD_OF_REPEATING.get(name) or _INSTEAD_OF_REPEATING.get(
                flag.metavar or ""
            )
            context.fail(f"{name} {advice or plain}")


def _listed(value: Any) -> Any:
    """Click gives a tuple for whatever may be repeated, and an empty one if it was not given."""
    return list(value) or None if isinstance(value, tuple) else value


class Argument(click.Argument):
    """Click's own has no help."""

    def __init__(self, name: str, text: str, **options: Any) -> None:
        super().__init__([name], **options)
        self.text = text


def _whole_number(value: str) -> int:
    """Such as 5, 5.0 or 1e6."""
    with suppress(ValueError):
        if float(value).is_integer():
            return int(float(value))
    raise click.BadParameter(f"{value!r} is not a whole number.")


_TYPES: dict[Any, Any] = {
    int: _whole_number,
    int | None: _whole_number,
    float: click.FLOAT,
    float | None: click.FLOAT,
}
"""Any other value is passed on as text, for the function to read."""


def _flag(keyword: inspect.Parameter, value: str, text: str, required: bool) -> click.Parameter:
    text = spelled(re.sub(r" Python also takes [^.]*\.", "", text), flags=True)
    required = required or keyword.default is keyword.empty
    options: dict[str, Any] = {"metavar": value or None, "required": required}
    if not required and keyword.default is not None:
        options["default"] = keyword.default
    if keyword.kind is not keyword.KEYWORD_ONLY:
        return Argument(keyword.name, text, nargs=-1 if value.endswith("...") else 1, **options)
    names = [f"--{keyword.name.replace('_', '-')}", *["-o"] * (keyword.name == "output")]
    if keyword.annotation is bool:
        return click.Option(names, is_flag=True, help=text)
    kind, several = _TYPES.get(keyword.annotation, str), keyword.annotation in (Several, Values)
    return click.Option(names, type=kind, multiple=several, help=text, show_default=True, **options)


def _format_flag(keyword: inspect.Parameter) -> click.Parameter:
    return click.Option(
        ["--format", "output_format"],
        type=click.Choice([each.value for each in Format]),
        default=keyword.default and keyword.default.value,
        help=get_args(keyword.annotation)[1],
        show_default=True,
    )
