"""Numbers as people write them: ``1,234.5``, ``1.234,5``, ``1 234``, ``12%``, ``($47.00)``.

A cell that arrives typed is that number, whatever `decimal` says, and a duration is its seconds. A
cell with no digit is missing. One such code may fill most of a column, but the column is refused if
it has no number, or if its other words outnumber the numbers. ``<1``, as Google Trends writes, is
half of its bound; among counts it is an error, and to a classifier a category unless `numeric`
names the column. A column's amounts may have one currency sign, or none.

As successes, ``47%`` is that share of the row's trials. Successes and events may be fractions, as
when advertisements share the credit for a sale, but a column of fractions within 0 to 1 is refused
as a likely rate. A workbook holds ``47%`` as 0.47, so such a sheet must be saved as CSV.
"""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.concurrency import cached_property
from pseudocount.scorer import BRACKETED, CURRENCY, GAP, MISSING, NUMBERS, SIGNS

_HAS_VALUE = r"\pN|∞|^(?i:[-+−]?inf(inity)?|true|false|yes|no)$"
_DASHES = rf"^[{SIGNS}]?\s*[\p{{Pd}}−]+\s*[{SIGNS}]?$"


def is_missing(trimmed: pa.Array) -> pa.Array:
    """Which cells say that there is no value: empty, ``NA``, ``?``, ``#DIV/0!`` and the like."""
    return arrow.is_in(arrow.ascii_lower(trimmed), pa.array([*MISSING, None], trimmed.type))


def is_digitless(trimmed: pa.Array) -> pa.Array:
    """Which cells are missing if they stand among numbers: those that have no digit.

    An infinity, a yes or a no is a value, though, and is never passed over.

    >>> is_digitless(pa.array(["Too few", "*", "#DIV/0!", "5 kg", "inf", "No"])).to_pylist()
    [True, True, True, False, False, False]
    """
    has_value = arrow.match_substring_regex(trimmed, _HAS_VALUE).fill_null(False)
    return arrow.or_(arrow.invert(has_value), is_missing(trimmed))


def is_blank(trimmed: pa.Array) -> pa.Array:
    """Which cells give neither a value nor a reason for having none: `is_missing`, or a dash."""
    return arrow.or_kleene(is_missing(trimmed), arrow.match_substring_regex(trimmed, _DASHES))


def signs_in(column: pa.Array) -> dict[str, NDArray[np.bool_]]:
    """The currency signs that a column of text may have, and which cells hold each."""
    data = bytes(column.buffers()[2] or b"")
    likely = "$" if data.isascii() else SIGNS
    return {
        sign: np.asarray(arrow.match_substring(column, sign).fill_null(False))
        for sign in likely
        if sign.encode() in data
    }


@dataclass(frozen=True)
class Spellings:
    """A column's distinct cells, and what they show of its decimal mark."""

    cells: pa.Array

    @cached_property
    def _encoded(self) -> pa.DictionaryArray:
        return arrow.dictionary_encode(self.cells, null_encoding="encode")

    @cached_property
    def _distinct(self) -> pa.Array:
        distinct = arrow.utf8_trim_whitespace(self._encoded.dictionary).fill_null("")
        if arrow.match_substring(distinct, "(").true_count:
            distinct = arrow.replace_substring_regex(distinct, BRACKETED, r"-\1\2\3")
        return arrow.replace_substring(
            arrow.replace_substring_regex(distinct, CURRENCY, r"\1"), "−", "-"
        )

    @cached_property
    def _missing(self) -> NDArray[np.bool_]:
        return np.asarray(is_missing(arrow.utf8_trim_whitespace(self._encoded.dictionary)))

    @cached_property
    def _fits(self) -> dict[str, NDArray[np.bool_]]:
        return {
            mark: np.asarray(arrow.match_substring_regex(self._distinct, pattern))
            for mark, pattern in NUMBERS.items()
        }

    def all_numbers(self) -> bool:
        return bool(np.all(self._fits["."] | self._fits[","] | self._missing))

    def which_numbers(self) -> NDArray[np.bool_]:
        """The rows that hold a number, by either mark."""
        return np.asarray((self._fits["."] | self._fits[","])[np.asarray(self._encoded.indices)])

    def shown_mark(self) -> str | None:
        """The decimal mark that more cells can be read by, if either."""
        lead = int(self._fits["."].sum() - self._fits[","].sum())
        return None if lead == 0 else "." if lead > 0 else ","

    def ambiguous(self) -> list[str]:
        """The cells, such as ``1,234``, that are one number by each mark."""
        marked = np.asarray(arrow.match_substring_regex(self._distinct, "[.,]"))
        return list(self._distinct.filter(self._fits["."] & self._fits[","] & marked).to_pylist())

    def read(self, mark: str) -> tuple[NDArray[np.float64], NDArray[np.bool_]]:
        """Each row's number, NaN where it has none, and which rows hold other text."""
        fits = self._fits[mark]
        numbers = self._distinct.filter(fits)
        thousands = "," if mark == "." else "."
        digits = arrow.replace_substring_regex(numbers, f"[%{thousands}]|{GAP}", "")
        values = np.full(len(fits), np.nan)
        values[fits] = arrow.replace_substring(digits, ",", ".").cast(pa.float64())
        values[fits] /= np.where(arrow.ends_with(numbers, "%"), 100, 1)
        rows = np.asarray(self._encoded.indices)
        return values[rows], ~(fits | self._missing)[rows]


def marks_shown(columns: Iterable[pa.Array]) -> set[str]:
    """The decimal marks of those columns of text that hold only numbers, and show theirs."""
    each = map(Spellings, columns)
    return {mark for cells in each if cells.all_numbers() and (mark := cells.shown_mark())}
