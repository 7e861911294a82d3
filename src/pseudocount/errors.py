"""The exceptions and the warning that users catch.

A message names an option as a keyword in backticks: `alpha=`, `prior=auto` or `no_header=True`.
Python shows it so, and the command shows its flag.
"""

import importlib
import re
import shlex
import sys
import traceback
import warnings
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, Self

# Users' text is quoted in messages, and is matched first so that it is left alone.
_OPTION = re.compile(r"(?<!\w)'(?:[^'\\]|\\.)*'(?!\w)|`([a-z_]+)=([^`]*)`")

command_line: list[str] = []
"""The words of the command that is running. It is empty in Python."""

EXTRAS = {
    "biom": ["biom-format"],
    "dask": ["dask[dataframe,distributed]"],
    "dna": ["cutadapt", "dnaio"],
    "embed": ["huggingface_hub", "onnxruntime", "tokenizers"],
    "plot": ["jinja2", "matplotlib"],
    "sql": ["adbc-driver-postgresql"],
}
"""The packages of each. A hint names these, since no index has this one."""

_notes: ContextVar[list[str] | None] = ContextVar("notes", default=None)
_issued: ContextVar[list[str] | None] = ContextVar("issued", default=None)


class Remark(str):
    """A finding, and then advice on what to type. A page shows only the `findings`.

    >>> remark = Remark.joined(["Choose b.", Remark("Rows repeat.", "Give `unit=`.")])
    >>> remark, remark.findings
    ('Choose b. Rows repeat. Give `unit=`.', ('Choose b.', 'Rows repeat.'))
    """

    findings: tuple[str, ...]

    def __new__(cls, finding: str = "", advice: str = "") -> Self:
        remark = super().__new__(cls, " ".join(filter(None, [finding, advice])))
        remark.findings = (finding,) if finding else ()
        return remark

    @classmethod
    def joined(cls, sentences: Iterable[str]) -> Self:
        sentences = list(filter(None, sentences))
        remark = cls(" ".join(sentences))
        remark.findings = tuple(each for text in sentences for each in findings_of(text))
        return remark


def findings_of(text: str) -> tuple[str, ...]:
    """Plain text is one finding."""
    return text.findings if isinstance(text, Remark) else (text,)


def without_passwords(text: str) -> str:
    """
    >>> without_passwords("postgresql://ann:s@id@host/shop?password=x&sslmode=require")
    'postgresql://ann:***@host/shop?password=***&sslmode=require'
    """
    text = re.sub(r"(\w:/{1,2}[^\s:/@?]*:)(?!\*\*\*@)\S*@", r"\1***@", text)
    return re.sub(r"(?i)([?&](ssl)?password=)[^&\s'\"]*", r"\1***", text)


@contextmanager
def in_command(words: list[str]) -> Iterator[None]:
    command_line[:] = map(without_passwords, words)
    try:
        yield
    finally:
        command_line.clear()


def spelled(message: str, *, flags: bool | None = None) -> str:
    """A message with its options as the user would write them.

    >>> spelled("Try `prior=auto`."), spelled("Try `no_header=True` or `sep=`.", flags=True)
    ("Try prior='auto'.", 'Try --no-header or --sep.')
    """

    def spell(match: re.Match[str]) -> str:
        name, value = match.groups()
        if name is None:
            return match[0]
        if command_line if flags is None else flags:
            return f"--{name.replace('_', '-')} {value.removeprefix('True')}".rstrip()
        return f"{name}={value!r}" if re.match("[a-z.,]", value) else f"{name}={value}"

    text = _OPTION.sub(spell, message)
    if isinstance(message, Remark):
        text = Remark(text)
        text.findings = tuple(spelled(each, flags=flags) for each in message.findings)
    return text


class _Message(Exception):
    def __init__(self, message: str = "") -> None:
        self.unspelled = message = without_passwords(message)
        super().__init__(spelled(message))
        self.option: str | None = next(filter(None, (n for n, _ in _OPTION.findall(message))), None)

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.unspelled,)


class PseudocountError(_Message):
    """Base of every error that this package raises on purpose.

    `option` is the keyword that it is about, such as ``"alpha"``, or None.
    """


class InputError(PseudocountError, ValueError):
    """The data or the arguments are impossible, ambiguous or past a limit."""


class ModelFileError(PseudocountError, ValueError):
    """A model file is damaged, foreign or from a newer format."""


class MissingExtraError(PseudocountError, ImportError):
    """A feature needs an optional dependency that is not installed."""


class UnusualPeriodError(PseudocountError):
    """`changes` was asked to `check`, and the newest period is unusual. It has the `answer`."""

    def __init__(self, message: str = "", answer: Any = None) -> None:
        super().__init__(message)
        self.answer = answer


class PseudocountWarning(_Message, UserWarning):
    """The answer stands, but something about it deserves a look."""


def warn(message: str) -> None:
    """Issue a `PseudocountWarning`. Commands print it as one line on standard error."""
    if (notes := _notes.get()) is not None:
        notes.append(message)
        return
    if (issued := _issued.get()) is not None and spelled(message) not in issued:
        issued.append(spelled(message))
    warnings.warn(PseudocountWarning(message), stacklevel=_callers_level())


def _callers_level() -> int:
    """The `stacklevel` of the line that called into this package, as `warn` sees it."""
    frames = (frame for frame, _ in traceback.walk_stack(sys._getframe(1)))
    packages = (frame.f_globals.get("__name__", "").partition(".")[0] for frame in frames)
    ours = "pseudocount", "contextlib", "functools"  # the others wrap our functions
    return next((level for level, name in enumerate(packages, 1) if name not in ours), 1)


@contextmanager
def noted(notes: list[str]) -> Iterator[list[str]]:
    """Keep this thread's warnings in a list. The standard library's way is not safe in threads."""
    token = _notes.set(notes)
    try:
        yield notes
    finally:
        _notes.reset(token)


@contextmanager
def warning_once() -> Iterator[list[str]]:
    """Hold warnings back, and then give each once. After the block, the list has those given."""
    cautions: list[str] = []
    try:
        with noted(cautions):
            yield cautions
    finally:
        cautions[:] = dict.fromkeys(cautions)
        for caution in cautions:
            warn(caution)


@contextmanager
def recorded() -> Iterator[list[str]]:
    """List the distinct warnings that this thread issues. Unlike `noted`, it holds none back."""
    issued: list[str] = []
    token = _issued.set(issued)
    try:
        yield issued
    finally:
        _issued.reset(token)


def require_extra(extra: str, *modules: str) -> None:
    """Import the modules of an extra, or name the command that installs them."""
    for module in modules:
        try:
            importlib.import_module(module)
        except ImportError as error:
            raise MissingExtraError(
                f"This needs the {extra} extra ({module} is missing). "
                f"Run: pip install {shlex.join(EXTRAS[extra])}"
            ) from error
