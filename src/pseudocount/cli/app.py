"""The ``pseudocount`` command: its subcommands, and how it ends when something goes wrong."""

import io
import os
import signal
import sys
import warnings
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path
from typing import Any, cast

import click

from pseudocount import __version__
from pseudocount.cli import terminal
from pseudocount.cli.flags import Argument, Subcommand, refuse_repeats
from pseudocount.cli.groups import grouped
from pseudocount.errors import (
    PseudocountError,
    PseudocountWarning,
    UnusualPeriodError,
    in_command,
    without_passwords,
)
from pseudocount.io.atomic import Transaction, transaction

COMMANDS = (
    *("rates", "compare", "plan", "changes", "curve"),
    *("train", "predict", "evaluate", "explain", "inspect", "audit", "drift"),
    *("update", "forget", "merge", "export", "fetch"),
)
UNUSUAL = 3
"""The exit status of a check that fails. A mistake in the data is 1, and in the flags 2."""
_FILES = {"forget": "update", "merge": "update"}

_STOPS: list[int] = []
"""The signals that end this process, once `main` has taken charge of it."""


def _show_all_help(ctx: click.Context, _: click.Parameter, wanted: bool) -> None:
    if wanted:
        ctx.meta["help_all"] = True
        click.echo(ctx.get_help())
        ctx.exit()


_HELP_ALL = click.Option(
    ["--help-all"],
    is_flag=True,
    is_eager=True,
    expose_value=False,
    callback=_show_all_help,
    help="Show every flag.",
)


class _Command(click.Command):
    """``--help`` has the `common` flags, and ``--help-all`` has every flag under a heading."""

    def __init__(self, name: str, subcommand: Subcommand) -> None:
        run, text, flags, self.common = subcommand
        super().__init__(name, callback=run, params=[*flags(), _HELP_ALL], help=text)

    def format_options(self, ctx: Any, formatter: Any) -> None:
        given = self.get_params(ctx)
        flags = {str(each.name): each for each in given if isinstance(each, click.Option)}
        if arguments := [each for each in given if isinstance(each, Argument)]:
            with formatter.section("Arguments"):
                formatter.write_dl([(each.metavar, each.text) for each in arguments])
        if ctx.meta.get("help_all"):
            sections = grouped(self.name, flags)
        else:
            sections = {"Options": [*self.common, "help_all"]}
        for title, names in sections.items():
            with formatter.section(title):
                formatter.write_dl([flags[name].get_help_record(ctx) for name in names])

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        ctx.meta["words"] = ["pseudocount", ctx.info_name, *args]
        try:
            refuse_repeats(self, ctx, args)
            return super().parse_args(ctx, args)
        except click.NoSuchOption as error:
            flags = [each.opts[0] for each in self.params if isinstance(each, click.Option)]
            hint = _suggestion(error.option_name, flags) or " --help-all lists the flags."
            refusal = without_passwords(f"{self.name} has no flag {error.option_name!r}.{hint}")
            raise click.UsageError(refusal, ctx) from None
        except Exception as error:
            if message := getattr(error, "message", None):  # it may repeat a word that it refused
                vars(error)["message"] = without_passwords(message)
            raise

    def invoke(self, ctx: Any) -> Any:
        """Files are replaced last of all, so a run that fails has saved nothing."""
        status = 0
        with in_command(ctx.meta["words"]), transaction() as pending:
            try:
                try:
                    super().invoke(ctx)
                except UnusualPeriodError:  # the run itself succeeded, and has printed its answer
                    status = UNUSUAL
                _flush()
            except BrokenPipeError:
                _keep_only_pictures(pending, ctx.params)
                status = status or 1
            sys.stderr.flush()
            for number in _STOPS if pending.drafts else ():
                signal.signal(number, signal.SIG_IGN)  # it is too late to stop
        if status:
            ctx.exit(status)


def _keep_only_pictures(pending: Transaction, given: dict[str, Any]) -> None:
    """A reader such as ``head`` left early. A model or state stays as it was, for a safe retry."""
    _discard_output()
    pictures = {Path(given[name]).resolve() for name in ("plot", "report") if given.get(name)}
    pending.last_moves.clear()
    for draft, target in list(pending.drafts.items()):
        if target not in pictures:
            del pending.drafts[draft]
        if target not in pictures and target.suffix != ".private":
            terminal.say(f"error: The output was closed early, so {target.name} was not saved.")


class _Commands(click.Group):
    """A run builds only the command that it needs."""

    def list_commands(self, ctx: Any) -> list[str]:
        return list(COMMANDS)

    def get_command(self, ctx: Any, cmd_name: str) -> click.Command | None:
        return _Command(cmd_name, _subcommand(cmd_name)) if cmd_name in COMMANDS else None

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        with formatter.section("Commands"):
            formatter.write_dl([(n, _subcommand(n).help.partition("\n")[0]) for n in COMMANDS])

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        if args[0] not in COMMANDS and not args[0].startswith("-"):
            hint = _suggestion(args[0], COMMANDS)
            ctx.fail(without_passwords(f"No such command {args[0]!r}.{hint}"))
        return super().resolve_command(ctx, args)


def _suggestion(typed: str, names: Sequence[str]) -> str:
    """The name that was misspelt or cut short. Click's own takes --unit for --count."""
    from difflib import get_close_matches

    word, by_word = typed.lstrip("-").lower(), {name.lstrip("-"): name for name in names}
    longer = [each for each in by_word if len(word) > 2 and word in each]
    found = get_close_matches(word, by_word, 1, 0.7) or sorted(longer, key=len)
    return f" Did you mean {by_word[found[0]]!r}?" if found else ""


def _subcommand(name: str) -> Subcommand:
    module = import_module(f"pseudocount.cli.commands.{_FILES.get(name, name)}")
    return cast(Subcommand, getattr(module, name))


app = _Commands(
    "pseudocount",
    help="Bayesian learning from counts: rates, A/B tests and classifiers that say how "
    "sure they are.",
    context_settings={"help_option_names": ["-h", "--help"]},
)
click.version_option(__version__, message="pseudocount %(version)s", help="Show the version.")(app)


def show_warning(message: Warning | str, *_: Any, **__: Any) -> None:
    terminal.say(f"note: {message}")


def main() -> None:
    """Run the command. A user's mistake ends in one line on standard error, and status 1."""
    os.environ.setdefault("ARROW_DEFAULT_MEMORY_POOL", "system")  # NumPy reuses what Arrow frees
    os.environ["OPENBLAS_NUM_THREADS"] = "1"  # or it starts threads that would never be used
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # for a terminal that lacks a letter
    # Unwinding, where the default would stop dead, removes half-written drafts.
    signal.signal(signal.SIGTERM, lambda number, _: sys.exit(128 + number))
    _STOPS.extend([signal.SIGINT, signal.SIGTERM])
    warnings.showwarning = show_warning
    warnings.simplefilter("default", PseudocountWarning)
    try:
        try:
            app(prog_name="pseudocount")
        finally:
            _flush()
    except PseudocountError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this input.")
    except BrokenPipeError:
        sys.exit(1)
    except OSError as error:
        where = f"{error.filename}: " if error.filename else ""
        _fail(f"{where}{error.strerror or error}.")


def _flush() -> None:
    try:
        sys.stdout.flush()
    except OSError:
        _discard_output()
        raise


def _discard_output() -> None:
    """What is still buffered would only fail again at exit."""
    os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())


def _fail(message: str) -> None:
    terminal.say(f"error: {message}")
    sys.exit(1)
