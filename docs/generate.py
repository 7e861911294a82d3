"""Write the reference pages from the code, and each example's output from the command itself.

Run ``make docs``. The tests check that nothing would change.
"""

import contextlib
import inspect
import re
import shlex
import tempfile
import warnings
from pathlib import Path

import click
from click.testing import CliRunner

import pseudocount as pc
from pseudocount.api.keywords import Reading
from pseudocount.cli.app import COMMANDS, app, show_warning
from pseudocount.cli.groups import grouped

ROOT = Path(__file__).resolve().parents[1]
REFERENCE = ROOT / "docs" / "reference"
PAGES = [ROOT / "README.md", ROOT / "CHANGELOG.md", *sorted((ROOT / "docs").rglob("*.md"))]

ANSWERS = {
    "Every answer": pc.Answer,
    "rates": pc.RatesAnswer,
    "compare": pc.CompareAnswer,
    "plan": pc.PlanAnswer,
    "changes": pc.ChangesAnswer,
    "curve": pc.CurveAnswer,
    "train, update, forget, merge and inspect": pc.Description,
    "predict": pc.predict,
    "evaluate": pc.Evaluation,
    "explain": pc.Explanation,
    "audit": pc.Audit,
    "drift": pc.Drift,
}
"""Whose docstring lists each command's fields."""

_KINDS = {
    "api": "The commands, and their answers",
    "estimators": "Classifiers",
    "models": "Conjugate models",
    "distributions": "Distributions",
    "errors": "Errors and warnings",
}
_OTHERS = "Inference, and the rest"
_NOTICE = "<!-- `make docs` writes this page from the code's docstrings. -->"


def _table(headings, rows):
    lines = headings, ["---"] * len(headings), *rows
    cells = ([cell.replace("|", r"\|") for cell in line] for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in cells)


def _page(title, *paragraphs):
    return "\n\n".join([f"# {title}", _NOTICE, *filter(None, paragraphs)]) + "\n"


def _flag_row(flag, context):
    name, text = flag.get_help_record(context)
    return f"`{name}`", re.sub(r"--[a-z][-a-z]*", r"`\g<0>`", " ".join(text.split()))


def commands_page():
    parts, reading = [], {}
    for name in COMMANDS:
        command = app.get_command(None, name)
        context = click.Context(command)
        about, _, examples = inspect.cleandoc(command.help).partition("\b\n")
        parts += [f"## {name}", about.strip(), f"```sh\n{examples}\n```"]
        flags = {each.name: each for each in command.params if isinstance(each, click.Option)}
        del flags["help_all"]
        arguments = [each for each in command.params if isinstance(each, click.Argument)]
        parts.append(_table(["Argument", "Is"], [(f"`{a.metavar}`", a.text) for a in arguments]))
        for shared in flags.keys() & Reading.__annotations__:
            reading[shared] = _flag_row(flags.pop(shared), context)
        for title, names in grouped(name, flags).items():
            parts.append(_table([title, "Meaning"], [_flag_row(flags[n], context) for n in names]))
    return _page(
        "Commands and flags",
        " · ".join(f"[{name}](#{name})" for name in COMMANDS),
        "Each command is also a function of the same name, whose keywords are its flags. Every "
        "command that reads a table takes the flags for [reading files](#reading-files).",
        *parts,
        "## Reading files",
        _table(["Flag", "Meaning"], [reading[name] for name in Reading.__annotations__]),
    )


def fields_of(answer):
    """The names and the meaning of each entry under "Fields" in a docstring."""
    text = inspect.getdoc(answer).partition("Fields\n------\n")[2].split("\n\n")[0]
    entries = re.findall(r"(?m)^((?:\S.*\n)+)((?:    .*\n?)+)", text)
    return [[" ".join(part.split()) for part in entry] for entry in entries]


def fields_page():
    parts = []
    for title, answer in ANSWERS.items():
        parts += [f"## {title}", _table(["Field", "Meaning"], fields_of(answer))]
    return _page(
        "Output fields",
        "`--format json` has every field, with null for a number that is infinite or undefined. "
        "`--format csv` has the main table. In Python, each field is an attribute of the answer. "
        "`arms: mean` is the column `mean` of the table `arms`.",
        *parts,
    )


def _opening(thing):
    return " ".join((inspect.getdoc(thing) or "").split("\n\n")[0].replace("``", "`").split())


def _call(name, thing):
    """A name with its arguments, but for a command's keywords, which are its flags."""
    if inspect.isclass(thing) and issubclass(thing, pc.Answer | BaseException):
        return f"`{name}`"
    shown = [
        each.name + "=" * (each.kind is each.KEYWORD_ONLY)
        for each in inspect.signature(thing).parameters.values()
        if each.name != "self" and not (name in COMMANDS and each.kind is each.KEYWORD_ONLY)
    ]
    return f"`{name}({', '.join(shown + ['...'] * (name in COMMANDS))})`"


def _members(kind):
    """Its public methods and properties that this package defines and describes."""
    for name in dir(kind):
        member = inspect.getattr_static(kind, name)
        function = getattr(member, "fget", None) or getattr(member, "func", member)
        function = getattr(function, "__func__", function)
        ours = str(getattr(function, "__module__", "")).startswith("pseudocount")
        if ours and inspect.isfunction(function) and not name.startswith("_"):
            called = inspect.isroutine(getattr(kind, name)) and not hasattr(member, "func")
            yield name, _call(name, getattr(kind, name)) if called else f"`{name}`"


def _members_table(kinds):
    """Each member once, as the first class that has it describes it."""
    rows, owners = {}, {}
    for kind in kinds:
        for name, call in _members(kind):
            owners.setdefault(name, []).append(kind.__name__)
            if text := _opening(getattr(kind, name)):
                rows.setdefault(name, (call, text))

    def where(name):
        have = owners[name]
        return "All" if len(have) == len(kinds) else ", ".join(have) if len(have) <= 3 else "Some"

    return rows and _table(["Member", "Gives", "In"], [(*rows[n], where(n)) for n in sorted(rows)])


def python_page():
    named = {name: getattr(pc, name) for name in sorted(pc.__all__)}
    named |= {f"estimators.{name}": getattr(pc.estimators, name) for name in pc.estimators.__all__}
    sections = {title: {} for title in [*_KINDS.values(), _OTHERS]}
    for name, thing in named.items():
        package, _, folder = getattr(thing, "__module__", "").partition(".")
        if package == "pseudocount":
            listed = sections[_KINDS.get(folder.partition(".")[0], _OTHERS)]
            if thing not in listed.values():
                listed[name] = thing
    parts = []
    for title, listed in sections.items():
        rows = [(_call(name, thing), _opening(thing)) for name, thing in listed.items()]
        kinds = [thing for thing in listed.values() if inspect.isclass(thing)]
        parts += [f"## {title}", _table(["Name", "Is"], rows), _members_table(kinds)]
    return _page(
        "Python names",
        "These are the public names of `import pseudocount as pc`. Each is typed, and "
        "`help(NAME)` has its keywords, its formula and an example. `Frame` is the type of a "
        "table in the library that the data came in.",
        *parts,
    )


GENERATED = {"commands.md": commands_page, "fields.md": fields_page, "python.md": python_page}


def printed(line):
    """What a terminal 80 columns wide shows for ``pseudocount ...``, perhaps cut by ``| head``."""
    command, _, lines = line.partition(" | head -")
    program, *words = shlex.split(command)
    if program == "cat":
        return Path(*words).read_text("utf-8")
    with warnings.catch_warnings():
        warnings.simplefilter("always", pc.PseudocountWarning)
        warnings.showwarning = show_warning
        result = CliRunner().invoke(app, words, env={"COLUMNS": "80"})
    if result.exception and result.exit_code != 3:
        raise RuntimeError(f"{line}\n{result.output}") from result.exception
    shown = re.sub(r"(?im)^.*compiling.*\n", "", result.output).splitlines()
    return "\n".join(shown[: int(lines) if lines else None]).rstrip() + "\n"


def with_outputs(text):
    """A page with each command of its ``console`` blocks run afresh, in the working directory."""

    def block(found):
        lines = re.findall(r"(?m)^\$ (.*)", found[1])
        return "```console\n" + "\n".join(f"$ {line}\n{printed(line)}" for line in lines) + "```"

    return re.sub(r"```console\n(.*?)```", block, text, flags=re.DOTALL)


@contextlib.contextmanager
def beside_the_examples():
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        Path("examples").symlink_to(ROOT / "examples")
        yield


def main():
    for name, page in GENERATED.items():
        (REFERENCE / name).write_text(page(), "utf-8")
    for page in PAGES:
        with beside_the_examples():
            page.write_text(with_outputs(page.read_text("utf-8")), "utf-8")


if __name__ == "__main__":
    main()
