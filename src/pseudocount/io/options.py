"""What a user can tell the reader, and what a command asks of it."""

from collections.abc import Collection, Iterable, Mapping, Sequence
from dataclasses import dataclass, field, replace
from enum import Enum, auto

from pseudocount.errors import InputError
from pseudocount.io import limits

DELIMITED, WORKBOOK, DATABASE = "CSV", "a workbook", "a database"

_FORMATS = {
    "sep": [DELIMITED],
    "no_quotes": [DELIMITED],
    "skip_rows": [DELIMITED, WORKBOOK],
    "header_rows": [DELIMITED, WORKBOOK],
    "sheet": [WORKBOOK],
}
_SPELLED = {"tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """How a file is written. Whatever is None is worked out from the file."""

    encoding: str = "utf-8"
    sep: str | None = None
    no_header: bool = False
    skip_rows: int = 0
    no_quotes: bool = False
    decimal: str | None = None
    sheet: str | None = None
    header_rows: int = 0
    all_rows: bool = False
    query: str | None = None
    where: str | None = None
    """It chooses among the rows of the `query`, if there is one."""
    date_format: str | None = None

    def __post_init__(self) -> None:
        try:
            "a".encode(self.encoding)
        except LookupError:
            raise InputError(f"`encoding={self.encoding!r}` is not a known encoding.") from None
        separator = self.separator
        if separator and (len(separator.encode()) != 1 or separator in '"\r\n'):
            raise InputError(f"`sep=` takes one ASCII character, tab or space, not {separator!r}.")
        if self.decimal not in (None, ".", ","):
            raise InputError(f"`decimal=` takes '.' or ',', not {self.decimal!r}.")
        for name in ("skip_rows", "header_rows"):
            if getattr(self, name) < 0:
                raise InputError(f"`{name}=` must be 0 or more, not {getattr(self, name)}.")
        if self.header_rows and self.no_header:
            raise InputError("Give `header_rows=` or `no_header=True`, and not both.")
        if self.date_format:
            from pseudocount.io.dates import form_for

            form_for(self.date_format)

    def check_use(self, formats: Collection[str], source: str) -> None:
        """Refuse an option that none of these formats has."""
        for name, users in _FORMATS.items():
            if getattr(self, name) and not set(users) & set(formats):
                raise InputError(
                    f"`{name}=` is for {' or '.join(users)}, and has no use in {source}."
                )

    @property
    def separator(self) -> str | None:
        return _SPELLED.get(self.sep or "", self.sep)


class Form(Enum):
    """What a file is to be read as."""

    TABLE = auto()
    TAXONOMY = auto()
    """A table in which lines that start with ``#`` are comments."""
    COUNTS = auto()
    """A table whose first column names the rows. As R writes it, that column has no header."""
    LINES = auto()
    SEQUENCES_OR_TABLE = auto()
    """A table only if it has the columns; anything else is taken for a damaged FASTA file."""
    TABLE_OR_SEQUENCES = auto()


def numbered(count: int) -> list[str]:
    """The names of columns that have none."""
    return [str(number) for number in range(1, count + 1)]


def plain_name(name: str) -> str:
    """A column's name without its case and stray spaces."""
    return " ".join(name.split()).casefold()


@dataclass(frozen=True)
class Wanted:
    """The columns to read, by name or by number from 1.

    `required` maps each name to the option that chose it, or to other advice. `optional` columns
    are read where they exist. `rest` adds every other column. A table of just as many nameless
    columns as `in_order` has names is taken to hold those.
    """

    required: Mapping[str, str] = field(default_factory=dict)
    optional: Sequence[str] = ()
    rest: bool = False
    in_order: Sequence[str] = ()
    form: Form = Form.TABLE
    amounts: Mapping[str, bool] = field(default_factory=dict)
    """The columns that a row of totals would hold the sums of, and whether each is a count."""
    taxonomy: Mapping[str, str] | None = None
    """The lineage of each sequence, if its header does not have it."""
    undecoded: bool = False
    """Whether mail in a folder is plain text, as it was to a model of format 1."""
    passed_over: dict[str, None] = field(default_factory=dict, compare=False)
    """Filled with the columns that were there and not wanted, as they are met."""
    crossed: Collection[str] = ()
    """Columns of groups, where the command takes several and crosses them."""
    browses: bool = False
    """Whether the columns that are not required are only looked at, and so have no part to play."""

    def browsing(self, names: Iterable[str]) -> "Wanted":
        optional = tuple(dict.fromkeys([*self.optional, *names]))
        return replace(self, optional=optional, browses=True) if optional else self

    def only_browses(self, name: str) -> bool:
        return self.browses and name not in self.required

    def named_by(self, option: str) -> str | None:
        """The first column that an option chose."""
        return next((name for name, chooser in self.required.items() if chooser == option), None)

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
                    f"{name!r}. Rename one, choose it by its number, or try `no_header=True`."
                )
            if not matches and name.isdecimal() and 1 <= int(name) <= len(names):
                return int(name) - 1
            return matches[0] if matches else None

        bare = list(names) == numbered(len(self.in_order))
        found = {name: at for at, name in enumerate(self.in_order) if bare}
        for name in (*self.required, *self.optional):
            if (at := found[name] if name in found else find(name)) is not None:
                found[name] = at
            elif name in self.required:
                shown = ", ".join(repr(name[:40]) for name in names[:30])
                advice = self.required[name]
                advice = f"`{advice}=`" if advice.isidentifier() else advice
                if list(self.required.values()) == ["text"]:
                    advice += "; or, to predict on plain text, pass `lines=True`"
                raise InputError(
                    f"{source} has no column {name!r}. Its columns are {shown}"
                    f"{' and more' if len(names) > 30 else ''}. Check {advice}."
                )
        taken = set(found.values())
        others = [name for at, name in enumerate(names) if at not in taken]
        if self.browses:  # a column that shares its name is then no error
            others = [name for name in others if len(similar[plain_name(name)]) == 1]
        if self.rest:
            return found | {name: at for name in others if (at := find(name)) is not None}
        self.passed_over.update(dict.fromkeys(others))
        return found
