"""What a user chose of how to train, before the data have shown the kind of classifier."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path
from typing import Any, Self

from pseudocount.classify.data.kinds import DNA, TABLE
from pseudocount.classify.prediction.model import Settings
from pseudocount.classify.prediction.settings import TermSettings
from pseudocount.classify.registry import SETTINGS
from pseudocount.errors import InputError
from pseudocount.io.atomic import StrPath
from pseudocount.io.streams import decoding

Words = StrPath | Iterable[str] | None


@dataclass(frozen=True, kw_only=True)
class Choices:
    """Each field is the keyword of `train` of that name. What is left empty has its default."""

    model: str | None = None
    alpha: float | str | None = None
    class_alpha: float | None = None
    half_life: int | None = None
    multi_label: bool = False

    ngrams: int | None = None
    char_ngrams: int | None = None
    min_length: int | None = None
    min_count: int | None = None
    memory: int | None = None
    stop_words: Words = None
    vocabulary: Words = None
    embed: StrPath | None = None

    all_columns: bool = False
    drop: Sequence[str] = ()
    numeric: Sequence[str] = ()
    categorical: Sequence[str] = ()
    date: Sequence[str] = ()
    vector: Sequence[str] = ()

    k: int | None = None
    primers: str | None = None
    rank_names: str | Sequence[str] | None = None
    drop_mislabelled: bool = False

    def made(self) -> dict[str, Any]:
        """Those that are not left empty. A 0 is a choice."""
        values = ((each, getattr(self, each.name)) for each in fields(self))
        return {
            each.name: value
            for each, value in values
            if (value is not None if each.default is None else value)
        }

    @property
    def column_kinds(self) -> dict[str, str]:
        """Each column whose kind is stated, with the keyword that states it."""
        return (
            dict.fromkeys(self.numeric, "numeric")
            | dict.fromkeys(self.categorical, "categorical")
            | dict.fromkeys(self.date, "date")
            | dict.fromkeys(self.vector, "vector")
        )

    def with_words_read(self, encoding: str) -> Self:
        return replace(
            self,
            stop_words=_words(self.stop_words, encoding),
            vocabulary=_words(self.vocabulary, encoding),
        )

    def settings(
        self,
        kind: str,
        *,
        columns: tuple[str, ...] = (),
        text: tuple[str, ...] = (),
        date_format: str | None = None,
    ) -> Settings:
        """`columns` and `text` are those of a table. A choice that has no use is an error."""
        own = replace(self, all_columns=False, multi_label=False)
        if kind == DNA and self.model == "auto":
            own = replace(own, model=None)
        usable = {each.name for each in fields(SETTINGS[kind])}
        if kind == TABLE:
            own = replace(own, drop=())
            if not text:
                usable -= {each.name for each in fields(TermSettings)} - {"half_life"}
        made = own.made() | ({"date_format": date_format} if date_format else {})
        if stray := made.keys() - usable:
            raise no_use(min(stray), kind)
        if kind == TABLE:
            made |= {"columns": columns, "text": text}
        settings: Settings = getattr(SETTINGS[kind], "of", SETTINGS[kind])(**made)
        return settings


def no_use(option: str, kind: str) -> InputError:
    hint = " For text, add `text=COL`." if kind == TABLE else ""
    return InputError(f"`{option}=` has no use in a {kind} model.{hint}")


def _words(given: Words, encoding: str) -> Words:
    if isinstance(given, str | os.PathLike) and (given != "english" or Path(given).exists()):
        with decoding(str(given), encoding):
            return Path(given).read_text(encoding).split()
    return given
