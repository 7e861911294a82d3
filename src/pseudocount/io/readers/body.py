"""Which rows below a header are data, and which are more header, a footer or another table."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from itertools import zip_longest

import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import warn
from pseudocount.io.numbers import MISSING, marks_shown
from pseudocount.io.options import plain_name
from pseudocount.io.totals import KEEP, TOTAL

Row = Sequence[str]

_MOST_EXTRA = 3
_LONGEST_FOOTER = 30
_VALUE = re.compile(
    r"(?i)[-+−$€£¥₹]*[.,]?\d[\d.,'’ \u00a0\u202f]*(e[-+]?\d+)?[%$€£¥₹]?|true|false|yes|no"
)
_PROSE = re.compile(r"\S+\s+\S+\s+\S|[?:]|^[(\[].*[)\]]$")


def extent(row: Row) -> int:
    """The number of cells up to the last one that is not blank."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _is_value(cell: str) -> bool:
    return bool(_VALUE.fullmatch(cell.strip()))


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not _is_value(cell)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _columns(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows, fillvalue=""))


def numeric_columns(rows: Sequence[Row]) -> list[int]:
    """Those of numbers or of yes and no, down to the first gap."""
    first = next((at for at, row in enumerate(rows) if at and len(_filled(row)) < 2), len(rows))
    return [
        at
        for at, cells in enumerate(_columns(rows[: min(first, 20)]))
        if sum(map(_is_value, cells)) > 4 * sum(map(_is_word, cells))
    ]


def marks_in(rows: Sequence[Row]) -> set[str]:
    """The decimal marks that these rows show."""
    marked = (cells for cells in _columns(rows) if re.search(r"\d[.,]\d", "\n".join(cells)))
    return marks_shown(
        pa.array([c for c in cells if not _is_word(c)], pa.string())
        for cells in marked
        if sum(map(_is_word, cells)) <= len(cells) // 5
    )


def extra_header_rows(rows: Sequence[Row]) -> int:
    """How many of these first rows describe the columns: they have words where numbers belong."""
    for count in range(min(_MOST_EXTRA, len(rows) - 1), 0, -1):
        extra, rest = rows[:count], rows[count:]
        if any(not _filled(row) or any(map(_is_value, row)) for row in extra):
            continue
        if _all_json(extra[-1]) and not _all_json(rest[0]):
            return count
        numeric = numeric_columns(rest)
        worded = [
            [row[at] for at in numeric if at < len(row) and _is_word(row[at])] for row in extra
        ]
        # One word in one column could be a slip in the data, which should be an error.
        if all(len(words) > 1 or any(map(_PROSE.search, words)) for words in worded):
            return count
    return 0


def _all_json(row: Row) -> bool:
    return len(_filled(row)) > 1 and all(cell.startswith('{"') for cell in _filled(row))


@dataclass(frozen=True)
class Body:
    """What a table's rows look like."""

    names: Sequence[str]
    width: int
    numeric: Sequence[int]
    sparse: bool
    """Whether a row with just one cell filled is of use, as it is to predict from."""

    def is_loose(self, row: Row) -> bool:
        """Whether it is blank, or could be a title or a footer."""
        return len(self.names) > 1 and len(_filled(row)) < 2

    def undecided(self, rows: Sequence[Row]) -> int:
        """How many of the last rows cannot be judged until more have come."""
        tail = rows[: -_LONGEST_FOOTER - 1 : -1]
        return next((back for back, row in enumerate(tail) if not self.is_loose(row)), len(tail))

    def end(self, rows: Sequence[Row], final: bool) -> int:
        """Where a footer or another table begins, or else the number of rows."""
        start = None
        for at, row in enumerate(rows):
            if self.is_loose(row):
                start = at if start is None else start
                continue
            if start is not None and self._begins_another(rows[start:at], row):
                return start
            start = None
        end = len(rows)
        for at in (
            range(len(rows) - 1, max(len(rows) - _LONGEST_FOOTER, 0) - 1, -1) if final else ()
        ):
            if self._could_be_footer(rows[at], after_gap=at > 0 and not _filled(rows[at - 1])):
                end = at
            elif not self.is_loose(rows[at]):
                break
        return end

    def repeats_header(self, row: Row) -> bool:
        return list(map(plain_name, row[: extent(row)])) == list(map(plain_name, self.names))

    def _begins_another(self, gap: Sequence[Row], row: Row) -> bool:
        if self.repeats_header(row):
            return any(map(_filled, gap))  # with no title, these are files joined end to end
        if all(map(_filled, gap)) and len(gap[-1]) >= len(self.names):
            return False  # rows with missing cells, and not a gap
        worded = any(at < len(row) and _is_word(row[at]) for at in self.numeric)
        reshaped = extent(row) > self.width or len(row) < len(self.names)
        return (worded or reshaped) and not any(map(_is_value, row))

    def _could_be_footer(self, row: Row, after_gap: bool) -> bool:
        cells = _filled(row)
        if extent(row) > self.width:
            return after_gap or bool(arrow.match_substring_regex(pa.array(cells), TOTAL).true_count)
        if not self.is_loose(row):
            return False
        if not cells or len(row) < len(self.names):
            return bool(cells)
        return not self.sparse and (after_gap or bool(_PROSE.search(cells[0]) and row[0].strip()))


def note_the_end(source: str, rows: Sequence[Row], first_row: int) -> None:
    """Say what was left out below a table."""
    if found := next(((at, row) for at, row in enumerate(rows, first_row) if _filled(row)), None):
        text = " ".join(_filled(found[1]))[:50]
        warn(
            f"{source}: left out row {found[0]} ({text!r}) and any below it, as a footer, totals "
            f"or another table. {KEEP}"
        )
