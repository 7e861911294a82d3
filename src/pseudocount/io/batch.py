"""A run of rows from any source, and the ways to read its cells."""

from dataclasses import dataclass, field, replace
from typing import Self

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.errors import InputError
from pseudocount.io.numbers import Spellings, is_missing


@dataclass
class Notation:
    """What is known of one file's decimal marks. Its batches share it."""

    given: str | None = None
    semicolons: bool = False
    """Such a file probably comes from a place where ``1.234`` is over a thousand."""
    found: dict[str, str] = field(default_factory=dict)


def is_text(column: pa.Array) -> bool:
    return bool(pa.types.is_string(column.type) or pa.types.is_large_string(column.type))


@dataclass(frozen=True)
class Batch:
    """Columns of equal length. `rows` holds their row numbers, as a spreadsheet would show them."""

    source: str
    columns: dict[str, pa.Array]
    rows: NDArray[np.int64]
    notation: Notation = field(default_factory=Notation)

    def __len__(self) -> int:
        return len(self.rows)

    def error(self, index: int, message: str) -> InputError:
        """An error that names the file and the row at `index`."""
        return InputError(f"{self.source}, row {self.rows[index]}: {message}")

    def __getitem__(self, rows: slice) -> Self:
        columns = {name: column[rows] for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[rows])

    def filter(self, keep: NDArray[np.bool_]) -> Self:
        if keep.all():
            return self
        columns = {name: column.filter(keep) for name, column in self.columns.items()}
        return replace(self, columns=columns, rows=self.rows[keep])

    def with_column(self, name: str, column: pa.Array) -> Self:
        return replace(self, columns={**self.columns, name: column})

    def text(self, name: str) -> pa.Array:
        """A column as strings, as they were written."""
        column = self.columns[name]
        try:
            return column if is_text(column) else column.cast(pa.string())
        except pa.ArrowException as error:
            raise InputError(
                f"{self.source}: column {name!r} holds {column.type}, not text or numbers."
            ) from error

    def labels(self, name: str) -> pa.Array:
        """A column as trimmed strings, null where empty. ``NA`` and ``007`` stay as they are."""
        trimmed = arrow.utf8_trim_whitespace(self.text(name))
        empty = arrow.equal(trimmed, "")
        if pa.types.is_floating(self.columns[name].type):
            empty = arrow.is_nan(self.columns[name])
        return arrow.if_else(empty, None, trimmed) if empty.true_count else trimmed

    def categories(self, name: str) -> pa.Array:
        """A column as trimmed strings, null where empty, ``NA``, ``?`` or a spreadsheet error."""
        trimmed = arrow.utf8_trim_whitespace(self.text(name))
        return arrow.if_else(is_missing(trimmed), None, trimmed)

    def numbers(self, name: str, *, counts: bool = False) -> NDArray[np.float64]:
        """A column as numbers, NaN where missing. Any other text is an error.

        `counts` says that whole numbers are expected, which settles ``1,234``.
        """
        values, other = self.numbers_and_others(name, counts=counts)
        if other.any():
            index = int(other.argmax())
            cell = self.text(name)[index].as_py()
            mixed = Spellings(pa.array([cell])).all_numbers()
            fault = "has another decimal mark (see `decimal=`)" if mixed else "is not a number"
            raise self.error(index, f"{cell[:60]!r} in column {name!r} {fault}.")
        return values

    def numbers_and_others(
        self, name: str, *, counts: bool = False
    ) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """A column as numbers, NaN where there is none, and which rows hold other text."""
        column = self.columns[name]
        if not (pa.types.is_integer(column.type) or pa.types.is_floating(column.type)):
            column = column if pa.types.is_boolean(column.type) else self.text(name)
        known = self.notation.given or self.notation.found.get(name)
        doubtful = known == "," or (known is None and self.notation.semicolons)
        if not (is_text(column) and doubtful):
            try:
                values = np.asarray(column.cast(pa.float64(), safe=False), np.float64)
                return values, np.zeros(len(values), np.bool_)
            except pa.ArrowInvalid:
                pass
        spellings = Spellings(column)
        return spellings.read(known or self._decimal_mark(name, spellings, counts))

    def _decimal_mark(self, name: str, spellings: Spellings, counts: bool) -> str:
        mark = spellings.shown_mark()
        if mark is None:
            ambiguous = spellings.ambiguous()
            if not ambiguous:
                return "."
            mark = self._settle(name, ambiguous, counts)
        self.notation.found[name] = mark
        return mark

    def _settle(self, name: str, ambiguous: list[str], counts: bool) -> str:
        """The decimal mark of a column that does not show it."""
        written = "," if any("," in cell for cell in ambiguous) else "."
        if written == "." and not self.notation.semicolons:
            return "."
        if counts and not all(cell.endswith("000") for cell in ambiguous):
            return "." if written == "," else ","
        others = [Spellings(column) for column in self.columns.values() if is_text(column)]
        shown = {mark for other in others if other.all_numbers() and (mark := other.shown_mark())}
        if len(shown) == 1:
            return shown.pop()
        if counts and not self.notation.semicolons:
            return "."
        index = arrow.index(arrow.match_substring(self.text(name), ambiguous[0]), True).as_py()
        raise self.error(
            max(index, 0),
            f"{ambiguous[0]!r} in column {name!r} could be a decimal or a number of thousands. "
            "Say which mark is the decimal one: `decimal=.` or `decimal=,`",
        )
