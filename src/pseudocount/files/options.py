"""What a user can tell the reader, and what a command asks of it."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from pseudocount.errors import InputError
from pseudocount.files import limits


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written. Whatever is None is worked out from the file."""

    encoding: str = "utf-8"
    separator: str | None = None
    header: bool = True
    skip_rows: int = 0
    quotes: bool = True
    decimal: str | None = None
    sheet: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise InputError(f"--encoding {self.encoding!r} is not a known encoding.") from None
        separator = self.separator
        if separator is not None and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(f"--sep takes one ASCII character, tab or space, not {separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"--decimal takes '.' or ',', not {self.decimal!r}.")


def plain_name(name: str) -> str:
    """A column's name without its case and stray spaces."""
    return " ".join(name.split()).casefold()


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by name or by number from 1.

    `required` maps each name to the flag that chose it, for messages. `optional` columns are read
    where they exist. `rest` adds every other column.
    """

    required: Mapping[str, str] = field(default_factory=dict)
    optional: Sequence[str] = ()
    rest: bool = False

    def locate(self, names: Sequence[str], source: str) -> dict[str, int]:
        """The position in `names` of each wanted column, under the name it was asked for."""
        if len(names) > limits.COLUMNS:
            raise InputError(
                f"{source} has {len(names):,} columns; the limit is {limits.COLUMNS:,}."
            )
        similar: dict[str, list[int]] = {}
        for position, name in enumerate(names):
            similar.setdefault(plain_name(name), []).append(position)

        def find(name: str) -> int | None:
            matches = similar.get(plain_name(name), [])
            matches = [at for at in matches if names[at] == name] or matches
            if len(matches) > 1:
                raise InputError(
                    f"{source}: columns {matches[0] + 1} and {matches[1] + 1} are both named "
                    f"{name!r}. Rename one, choose it by its number, or try --no-header."
                )
            if not matches and name.isdecimal() and 1 <= int(name) <= len(names):
                return int(name) - 1
            return matches[0] if matches else None

        found = {}
        for name in (*self.required, *self.optional):
            if (at := find(name)) is not None:
                found[name] = at
            elif name in self.required:
                shown = ", ".join(repr(name[:40]) for name in names[:30])
                advice = self.required[name]
                if list(self.required.values()) == ["--text"]:
                    advice += "; or, to predict on plain text, pass --lines"
                raise InputError(
                    f"{source} has no column {name!r}. Its columns are {shown}"
                    f"{' and more' if len(names) > 30 else ''}. Check {advice}."
                )
        if self.rest:
            taken = set(found.values())
            others = [name for at, name in enumerate(names) if at not in taken]
            found |= {name: at for name in others if (at := find(name)) is not None}
        return found
