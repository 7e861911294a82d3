"""Which rows below a header are data, and which are more header, a footer or another table.

A row is data if it has a number, a yes or no, or a cell that the first rows have in the same
column. Any other is left out, with a note, in three cases.

It is more header if it is among the three rows under the header, and has two different words above
columns of numbers, or a question or a bracketed unit above numbers or yes and no, or is a row of
dashes or of JSON. `header_rows` turns this rule off.

It is a footer if it is among the last rows, has one cell, and starts like ``(12 rows)`` or
``Source:`` or is a sentence after a blank row.

It starts a second table if it follows a blank row or a title, and has unrepeated words above
columns of numbers, or more columns than the table, or fewer under a title of its own. So does the
table's own header under a new title. Other rows after a blank one are kept, with a note if they
have a title, a header of years, or words that the table lacks.
"""

import re
from collections import Counter
from collections.abc import Iterator, Sequence, Set
from dataclasses import dataclass
from itertools import pairwise, takewhile, zip_longest

import pyarrow as pa

from pseudocount.errors import warn
from pseudocount.io.numbers import marks_shown
from pseudocount.io.options import plain_name
from pseudocount.io.total_labels import Word, word_of
from pseudocount.io.totals import KEEP
from pseudocount.scorer import MISSING, SIGNS

Row = Sequence[str]
Labels = Set[tuple[int, str]]
"""Cells that are known to be data, each with the position of its column."""

_MOST_EXTRA = 3
"""The most rows under the header that may be more header."""
_LONGEST_FOOTER = 30
"""The most rows that a footer may have."""
_LABELLED = 50
"""Labels are remembered for this many first columns."""
_COMPARED = 20
"""A row is no header if one of its cells comes again within this many rows."""
_YEAR = re.compile(r"(19|20)\d\d")
_NUMBER = re.compile(rf"(?i)<?[-+−{SIGNS}]*[.,]?\d[\d.,'’ \u00a0\u202f]*(e[-+]?\d+)?[%{SIGNS}]?")
_NEGATIVE = re.compile(rf"[{SIGNS}]? ?\( ?(?!\W?000\b)([^()]+?) ?\) ?[%{SIGNS}]?")
"""An amount in brackets. But ``($000)`` is a unit."""
_ANSWERS = ("true", "false", "yes", "no")
_SENTENCE = re.compile(r"\S+\s+\S+\s+\S|:")
_HEADING = re.compile(r".*\?|[(\[].*[)\]]|(Open-Ended )?Response")
"""A question, a unit in brackets, or what SurveyMonkey puts under a question."""
_FOOTER = re.compile(
    r"(?i)\(?\d[\d,.]* (rows?|records?)\b|©|[#*]+( |\w\S* )\w|page \d|"
    r"(sources?|notes?|time|elapsed|filters?):|"
    r"(exported|generated|downloaded|printed|created) (on|at|by|from)\b|copyright\b.*\d{4}|"
    r"confidential( information\b|$)"
)
"""How the footers of SQL clients and of reports begin."""
MAY_BEGIN_ANOTHER = (
    "may begin another table, but it and the rows below were read as data. If it does, remove them."
)


def extent(row: Row) -> int:
    """The number of cells up to the last one that is not blank."""
    return next((len(row) - back for back, cell in enumerate(reversed(row)) if cell.strip()), 0)


def _is_value(cell: str) -> bool:
    return _is_number(cell) or cell.strip().lower() in _ANSWERS


def _is_number(cell: str) -> bool:
    negative = _NEGATIVE.fullmatch(cell := cell.strip())
    return bool(
        _NUMBER.fullmatch(re.sub(rf"\s*([{SIGNS}])\s*", r"\1", negative[1]) if negative else cell)
    )


def _numbers_the_columns(row: Row) -> bool:
    """Whether it is ``(1), (2), (3)``, as under the header of an official table."""
    cells = _filled(row)
    return len(cells) > 1 and cells == [f"({number})" for number in range(1, len(cells) + 1)]


def _is_word(cell: str) -> bool:
    return cell.strip().lower() not in MISSING and not _is_value(cell)


def _filled(row: Row) -> list[str]:
    return [cell.strip() for cell in row if cell.strip()]


def _columns(rows: Sequence[Row]) -> list[tuple[str, ...]]:
    return list(zip_longest(*rows, fillvalue=""))


def numeric_columns(rows: Sequence[Row], answers: bool = False) -> list[int]:
    """Those of numbers, down to the first gap. With `answers`, also those of yes and no."""
    first = next((at for at, row in enumerate(rows) if at and len(_filled(row)) < 2), len(rows))
    return [
        at
        for at, cells in enumerate(_columns(rows[: min(first, 20)]))
        if sum(map(_is_value, cells)) > 4 * sum(map(_is_word, cells))
        and (answers or any(map(_is_number, cells)))
    ]


def labels_in(rows: Sequence[Row]) -> Labels:
    """The cells down to the first blank row, but for those that stand alone in just one row."""
    labels: set[tuple[int, str]] = set()
    alone: Counter[tuple[int, str]] = Counter()
    for row in takewhile(extent, rows):
        cells = [(at, cell.strip()) for at, cell in enumerate(row[:_LABELLED]) if cell.strip()]
        (alone if len(cells) == 1 else labels).update(cells)
    return labels | {cell for cell, count in alone.items() if count > 1}


def _has_label(row: Row, labels: Labels) -> bool:
    return any((at, cell.strip()) in labels for at, cell in enumerate(row))


def looks_like_data(header: Row, rows: Sequence[Row]) -> bool:
    """Whether it has a number above every column of numbers, or else a label of the rows below."""
    numeric = [at for at in numeric_columns(rows, answers=True) if at < extent(header)]
    if numeric:
        return not any(_is_word(header[at]) for at in numeric) and any(map(_is_value, header))
    return _has_label(header, labels_in([row for row in rows if row != header]))


def marks_in(rows: Sequence[Row]) -> set[str]:
    """The decimal marks that these rows show."""
    marked = (cells for cells in _columns(rows) if re.search(r"\d[.,]\d", "\n".join(cells)))
    return marks_shown(
        pa.array([c for c in cells if not _is_word(c)], pa.string())
        for cells in marked
        if sum(map(_is_word, cells)) <= len(cells) // 5
    )


def extra_header_rows(rows: Sequence[Row]) -> int:
    """How many of these first rows describe the columns, as units or a survey's questions do."""
    for count in range(min(_MOST_EXTRA, len(rows) - 1), 0, -1):
        extra, rest = [row for row in rows[:count] if not _numbers_the_columns(row)], rows[count:]
        if any(not _filled(row) or any(map(_is_value, row)) for row in extra):
            continue
        if _all_json(rows[count - 1]) and not _all_json(rest[0]):
            return count
        if all(_describes_columns(row, rest) for row in extra):
            return count
    return 0


def _words_over_numbers(row: Row, rest: Sequence[Row], answers: bool) -> list[str]:
    """Those of a row that has no value, and no label in common with the rest."""
    if any(map(_is_value, row)) or _has_label(row, labels_in(rest)):
        return []
    cells = (row[at].strip() for at in numeric_columns(rest, answers) if at < len(row))
    return list(filter(_is_word, cells))


def _describes_columns(row: Row, rest: Sequence[Row]) -> bool:
    if all(re.fullmatch("-+", cell) for cell in _filled(row)):
        # The rule that SQL clients draw under a header, or a row of no units above numbers.
        return "--" in " ".join(row) or bool(numeric_columns(rest))
    if any(map(_HEADING.fullmatch, _words_over_numbers(row, rest, answers=True))):
        return True
    # One word, even in several columns, could be a remark such as "absent".
    return len(set(_words_over_numbers(row, rest, answers=False))) > 1


def may_be_more_header(rows: Sequence[Row]) -> bool:
    """Whether the first row has a word where the rest have numbers, and nothing like theirs."""
    return len(rows) > 2 and bool(_words_over_numbers(rows[0], rows[1:], answers=False))


def with_total_label_first(row: list[str], width: int) -> list[str]:
    """Google Analytics leaves a total's label blank, and writes it past the last column."""
    if extent(row) == width + 1 and not row[0].strip() and word_of(row[width]) == Word.TOTAL:
        return [row[width], *row[1:width]]
    return row


def _heads(header: Row, row: Row) -> bool:
    """Whether it has a name above each cell of the row, but perhaps the first."""
    pairs = zip_longest(header[1:], row[1:], fillvalue="")
    return all(name.strip() or not cell.strip() for name, cell in pairs)


def _has_a_run_of_years(row: Row) -> bool:
    """Whether its only values are two years or more, one after another, as in a header."""
    values = [cell for cell in _filled(row) if _is_value(cell)]
    if len(values) < 2 or not all(map(_YEAR.fullmatch, values)):
        return False
    return {int(later) - int(earlier) for earlier, later in pairwise(values)} in ({1}, {-1})


def _all_json(row: Row) -> bool:
    return len(_filled(row)) > 1 and all(cell.startswith('{"') for cell in _filled(row))


@dataclass(frozen=True)
class Body:
    """What a table's rows look like."""

    names: Sequence[str]
    width: int
    numeric: Sequence[int]
    labels: Labels
    sparse: bool
    """Whether a row with just one cell filled is of use, as it is to predict from."""

    def is_loose(self, row: Row) -> bool:
        """Whether it is blank, or could be a title or a footer."""
        if len(self.names) == 1:  # every row has one cell, so only a SQL client's footer shows
            return bool(re.fullmatch(r"\(\d+ rows?( affected)?\)", "".join(row)))
        return len(_filled(row)) < 2

    def is_data(self, row: Row) -> bool:
        """Whether it has a number, a yes or no, or a label that the first rows have."""
        return any(map(_is_value, row)) or self.has_label(row)

    def has_label(self, row: Row) -> bool:
        return _has_label(row, self.labels)

    def is_stray_sentence(self, row: Row) -> bool:
        """Whether all it holds is a sentence that the first rows don't have."""
        cells = _filled(row)
        return (
            len(cells) == 1 < len(self.names)
            and bool(_SENTENCE.search(cells[0]))
            and not self.is_data(row)
        )

    def undecided(self, rows: Sequence[Row]) -> int:
        """How many of the last rows cannot be judged until more have come."""
        tail = rows[: -_LONGEST_FOOTER - 1 : -1]
        return next((back for back, row in enumerate(tail) if not self.is_loose(row)), len(tail))

    def end(self, rows: Sequence[Row], final: bool) -> int:
        """Where a footer or another table begins, or else the number of rows."""
        for start, at in self._gaps(rows):
            if self._begins_another(rows[start:at], rows[at], rows[at + 1 : at + 2]):
                return start
        return self._footer(rows) if final else len(rows)

    def doubtful_start(self, rows: Sequence[Row]) -> int | None:
        """The first of these kept rows that follows a blank one and could begin another table."""
        for start, at in self._gaps(rows):
            gap, row = rows[start:at], rows[at]
            if all(map(_filled, gap)) or self.repeats_header(row):
                continue
            if _has_a_run_of_years(row) or (any(map(_filled, gap)) and not self.has_label(row)):
                return at
            if self.numeric or self.is_data(row):
                continue
            # Under a header come rows that are new too, and that repeat none of its cells.
            below = rows[at + 1 : at + 1 + _COMPARED]
            if below and not self.has_label(below[0]) and not _has_label(row, labels_in(below)):
                return at
        return None

    def _gaps(self, rows: Sequence[Row]) -> Iterator[tuple[int, int]]:
        """Where each run of blank rows and titles starts, and the full row after it."""
        start = None
        for at, row in enumerate(rows):
            if not self.is_loose(row):
                if start is not None:
                    yield start, at
                start = None
            elif self.is_data(row):
                start = None
            elif start is None:
                start = at

    def repeats_header(self, row: Row) -> bool:
        return list(map(plain_name, row[: extent(row)])) == list(map(plain_name, self.names))

    def _begins_another(self, gap: Sequence[Row], row: Row, below: Sequence[Row]) -> bool:
        if self.repeats_header(row):
            return any(map(_filled, gap))  # with no title, these are files joined end to end
        if all(map(_filled, gap)) and len(gap[-1]) >= len(self.names):
            return False  # rows with missing cells, and not a gap
        if self.is_data(row):
            return False
        words = [row[at] for at in self.numeric if at < len(row) and _is_word(row[at])]
        # One word may be a remark such as "closed", unless it heads all that is below it.
        is_header = len(words) > 1 or all(_heads(row, each) for each in below)
        if words and is_header and len(set(words)) == len(words):  # unlike "absent, absent"
            return True
        is_titled = any(map(_filled, gap)) and not all(map(_filled, gap))
        return extent(row) > self.width or (len(row) < len(self.names) and is_titled)

    def _footer(self, rows: Sequence[Row]) -> int:
        """Where the last rows of one cell begin to read like a footer."""
        start = len(rows)
        for row in rows[: -_LONGEST_FOOTER - 1 : -1]:
            if not self.is_loose(row) or self.is_data(row):
                break
            start -= 1
        for at in range(start, len(rows)):
            row, after_gap = rows[at], at > 0 and not _filled(rows[at - 1])
            if not _filled(row) or (self.sparse and len(row) >= len(self.names)):
                continue
            is_remark = after_gap and self.is_stray_sentence(row) and not self._may_be_answer(row)
            if is_remark or _FOOTER.match(row[0].strip()):
                return at
        return len(rows)

    def _may_be_answer(self, row: Row) -> bool:
        """Whether a lone sentence stands under other sentences, in a table without numbers."""
        column = extent(row) - 1
        return not self.numeric and any(
            at == column and _SENTENCE.search(cell) for at, cell in self.labels
        )


def note_a_doubtful_end(source: str, body: Body, rows: Sequence[Row], first_row: int) -> None:
    """Name the last row of a table if it is kept, though it could be a footer."""
    last = next((at for at in reversed(range(len(rows))) if extent(rows[at])), None)
    if last is None or body.sparse or not body.is_loose(rows[last]) or body.is_data(rows[last]):
        return
    if body.is_stray_sentence(rows[last]) or (last and not extent(rows[last - 1])):
        warn(
            f"{source}: row {first_row + last} ({_filled(rows[last])[0][:50]!r}) may be a footer, "
            "but was read as data. If it is one, remove it."
        )


def note_the_end(source: str, rows: Sequence[Row], first_row: int) -> None:
    """Say what was left out below a table."""
    if found := next(((at, row) for at, row in enumerate(rows, first_row) if _filled(row)), None):
        text = " ".join(_filled(found[1]))[:50]
        warn(
            f"{source}: left out row {found[0]} ({text!r}) and any below it, as a footer "
            f"or another table. {KEEP}"
        )
