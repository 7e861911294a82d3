"""Counts typed in place of a file, such as ``3/3``, ``old=12/340`` or ``yes=480``."""

import re
import string
from collections.abc import Mapping
from dataclasses import fields
from numbers import Real
from pathlib import Path
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.api.tables import TYPED
from pseudocount.errors import InputError
from pseudocount.io.batch import Batch
from pseudocount.io.labelled import by_label
from pseudocount.io.options import ReadOptions
from pseudocount.io.source import Source
from pseudocount.io.spelling import label_of
from pseudocount.metrics.registry import ROLES

COUNTS = {"successes": "successes", "trials": "trials"}
"""The options that name the columns of typed rows."""
POLL = {"category": "answer", "count": "count"}
"""The same for a typed poll."""

_NUMBER = r"[-+]?[\d.][\d.,_]*(?:[eE][-+]?\d+)?"
_COUNTS = re.compile(rf"(?:(.+)=)?({_NUMBER})/({_NUMBER})")
_ANSWER = re.compile(rf"(.+)=({_NUMBER})")
_PATTERN_OR_URL = re.compile(r"[*?[]|://")
_COLUMN_OPTIONS = (
    *(role for role in ROLES if role != "noise_sd"),
    *("by", "prior_by", "guardrail", "unit", "take", "adjust", "within", "over", "ahead"),
)
_READING_OPTIONS = (
    *(each.name for each in fields(ReadOptions)),
    *("scheduler", "cumulative", "per_period"),
)


class _Typed(Batch):
    def error(self, index: int, message: str) -> InputError:
        hits, size = (self.columns[name][index] for name in COUNTS)
        return InputError(
            f"{hits}/{size} is impossible. Give whole numbers: successes, then all the trials."
        )


class _TypedPoll(Batch):
    def error(self, index: int, message: str) -> InputError:
        name, count = (self.columns[name][index] for name in POLL.values())
        return InputError(f"{name}={count} is impossible. Give how many gave each answer.")


def as_typed(data: Any) -> Any:
    """Counts under labels, as the words that would be typed for them. Other data are left alone.

    >>> as_typed({"yes": 480, "no": 440}), as_typed({"old": "12/340", "new": "21/355"})
    (['yes=480', 'no=440'], ['old=12/340', 'new=21/355'])
    """
    counts = by_label(data)
    if not counts or not all(isinstance(each, Real | str) for each in counts.values()):
        return data
    words = [f"{label_of(label)}={count}" for label, count in counts.items()]
    for word in words:
        if not (_ANSWER.fullmatch(word) or _COUNTS.fullmatch(word)):
            raise InputError(
                f"{word!r} is not a label and its count, such as yes=480 or old=12/340. "
                "A dict of columns has a list under each name."
            )
    return words


def typed_template(data: Any) -> Any:
    """What the table for typed counts is like: the dict or Series that they came in, if any."""
    return TYPED if by_label(data) is None else data


def has_typed_counts(source: Source, options: Mapping[str, Any]) -> bool:
    """Whether a path that is no file is K/N or, since no columns are named, was meant to be.

    A file or folder with a name such as ``2024/01`` is read as usual.
    """
    words = [word for word in source.paths if word != "-" and not Path(word).exists()]
    if _names_columns(options):
        return any(map(_COUNTS.fullmatch, words))
    return any(not _PATTERN_OR_URL.search(word) or _COUNTS.fullmatch(word) for word in words)


def _names_columns(options: Mapping[str, Any]) -> bool:
    return any(options.get(name) not in (None, []) for name in _COLUMN_OPTIONS)


def typed_rows(words: list[str], options: Mapping[str, Any], noun: str) -> Source:
    """Rows to be checked as a file's would be. `noun` is the column of their names.

    Rows without names are lettered.
    """
    rows = [_split(word, at) for at, word in enumerate(words)]
    _refuse_options_of_files(options, f"{noun}s typed as K/N")
    if len({name for name, _, _ in rows}) < len(rows):
        raise InputError(f"Give the {noun}s different names: old=12/340 new=21/355.")
    columns = dict(zip([noun, *COUNTS], map(pa.array, zip(*rows, strict=True)), strict=True))
    return Source(_Typed("", columns, np.arange(len(rows))))


def is_typed_poll(source: Source) -> bool:
    return any(_ANSWER.fullmatch(word) and not Path(word).exists() for word in source.paths)


def typed_poll(words: list[str], options: Mapping[str, Any]) -> Source:
    """From ``NAME=COUNT`` for each answer."""
    _refuse_options_of_files(options, "a typed poll")
    counts: dict[str, str] = {}
    for word in words:
        if not (match := _ANSWER.fullmatch(word)):
            raise InputError(f"{word!r} is not an answer and its count, such as yes=480.")
        if match[1] in counts:
            raise InputError(f"The answer {match[1]!r} is given twice.")
        counts[match[1]] = match[2]
    if len(counts) < 2:
        raise InputError("A poll has two answers or more: yes=480 no=440. A rate is typed as K/N.")
    columns = {POLL["category"]: pa.array(counts), POLL["count"]: pa.array(counts.values())}
    return Source(_TypedPoll("", columns, np.arange(len(counts))))


def _refuse_options_of_files(options: Mapping[str, Any], typed: str) -> None:
    if _names_columns(options):
        raise InputError(f"Column flags go with a file, not with {typed}.")
    for name in _READING_OPTIONS:
        if options.get(name) is not None and options[name] is not False:
            raise InputError(f"`{name}=` goes with a file, not with {typed}.")


def typed_arms(source: Source, options: Mapping[str, Any]) -> Source:
    """For `compare` with no column of arms."""
    names_files = any(options.get(name) is not None for name in ("log", "log_query", "metrics"))
    if names_files or not source.paths or any(map(is_file, source.paths)):
        raise InputError("Name the column that holds the arms with `by=`.")
    rows = typed_rows(source.paths, options, "arm")
    if len(source.paths) < 2:
        raise InputError("Give two arms or more, with different names: old=12/340 new=21/355.")
    return rows


def is_file(word: str) -> bool:
    """Whether a word that is not K/N names something to read."""
    return not _COUNTS.fullmatch(word) and (word == "-" or Path(word).exists())


def _split(word: str, position: int) -> tuple[str, str, str]:
    """A row's name, successes and trials."""
    if is_file(word):
        raise InputError(f"Give files or counts typed as K/N, not both: {word!r} is a file.")
    if not (match := _COUNTS.fullmatch(word)):
        raise InputError(f"{word!r} is neither a file nor successes/trials, such as 12/340.")
    letter = string.ascii_uppercase[position % 26] + str(position // 26 or "")
    return match[1] or letter, match[2], match[3]
