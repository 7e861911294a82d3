"""Where a table starts, what its columns are called, and what separates them."""

import csv
import io
import re
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice, takewhile
from typing import Any, NamedTuple

from pseudocount.errors import InputError, warn
from pseudocount.formats import counted
from pseudocount.io import limits
from pseudocount.io.options import Form, ReadOptions, Wanted, numbered, plain_name
from pseudocount.io.readers.body import (
    Labels,
    Row,
    extent,
    extra_header_rows,
    labels_in,
    looks_like_data,
    marks_in,
    may_be_more_header,
    numeric_columns,
)

SAMPLE_ROWS = 200
"""How many rows are searched for the header."""
_SEPARATORS = ",\t;|"
_ROW_NAMES = "row names"


def records(
    lines: Iterable[str], separator: str, quotes: bool, strict: bool
) -> Iterator[list[str]]:
    """The rows of delimited text."""
    csv.field_size_limit(max(csv.field_size_limit(), 2 * limits.ROW_BYTES))
    quoting: Any = csv.QUOTE_MINIMAL if quotes else csv.QUOTE_NONE
    return csv.reader(
        lines, delimiter=separator, quoting=quoting, skipinitialspace=True, strict=strict
    )


@dataclass(frozen=True)
class Heading:
    """The top of a table: `above` rows of titles or notes, then the header if there is one."""

    names: list[str]
    above: int
    header: bool
    width: int
    """Cells in a row, the empty ones at the end included."""
    named: bool
    """Whether every required column is there."""
    regularity: float
    """The share of the sampled rows that are `width` long."""
    below: int = 0
    """Further rows of the header, such as units or a survey's questions."""
    numeric: Sequence[int] = ()
    """The columns that hold numbers."""
    labels: Labels = frozenset()

    @property
    def first_row(self) -> int:
        """The number of the first row of data."""
        return self.above + self.header + self.below + 1


class Layout(NamedTuple):
    separator: str
    heading: Heading
    start: int
    """How many characters precede the data."""
    marks: set[str]
    """The decimal marks that the first rows show."""


def _mode(sizes: Iterable[int]) -> int:
    tally = Counter(sizes)
    return max(tally, key=lambda size: (tally[size], size))


def find_heading(rows: Sequence[Row], wanted: Wanted, options: ReadOptions) -> Heading | None:
    """Find the header among the first rows, by the wanted names or else by its shape."""
    filled = {at: row for at, row in enumerate(rows) if at >= options.skip_rows and extent(row)}
    if not filled:
        return None
    asked = {plain_name(name) for name in wanted.required if not name.isdecimal()}
    if len(asked) > 1 and not options.no_header:
        # The shape is that of the table whose header this is, and not of any other below it.
        heads = (at for at, row in filled.items() if asked <= set(map(plain_name, row)))
        below = range(next(heads, len(rows)) + 2, len(rows))
        gap = next((at for at in below if at not in filled and at - 1 in filled), len(rows))
        filled = {at: row for at, row in filled.items() if at < gap}
    reach, width = _mode(map(extent, filled.values())), _mode(map(len, filled.values()))
    if not options.no_header:
        full = [at for at, row in filled.items() if extent(row) >= reach]
        asked = asked or {plain_name(name) for name in wanted.optional[:1]}
        named = [at for at, row in filled.items() if asked <= set(map(plain_name, row))]
        start = next(iter([at for at in full if at in named] or named or full))
        if wanted.form is Form.COUNTS:
            start -= _lacks_a_corner(filled.get(start - 1, []), filled[start])
            filled[start] = _with_corner(filled[start], filled.get(start + 1, []))
        top = filled[start][: extent(filled[start])]
        names = [cell.strip() or str(number) for number, cell in enumerate(top, 1)]
    else:
        whole = [at for at, row in filled.items() if len(row) == width]
        start = next((at for at in whole if extent(filled[at]) >= min(reach, 2)), whole[0])
        names = numbered(max(extent(filled[at]) for at in whole))
    body = [row for at, row in filled.items() if at >= start]
    width = len(filled[start])
    known = {*map(plain_name, names), *numbered(len(names))}
    if options.no_header and wanted.in_order:
        known |= set(map(plain_name, wanted.required))
    return Heading(
        names,
        start,
        not options.no_header,
        width,
        named=all(plain_name(name) in known for name in wanted.required),
        regularity=sum(len(row) == width for row in body) / len(body),
    )


def _lacks_a_corner(header: Row, below: Row) -> bool:
    """Whether it is one cell short of a row of counts, as R's write.table leaves a header."""
    is_short = 0 < extent(header) == len(header) == len(below) - 1
    has_counts = any(re.fullmatch(r"[\d.,e+-]+|NA", cell.strip()) for cell in below[1:])
    return is_short and has_counts and not header[0].startswith("#")


def _with_corner(header: Row, below: Row) -> Row:
    """With a name for the first column that is no number, since a sample's may be."""
    if _lacks_a_corner(header, below):
        return [_ROW_NAMES, *header]
    return [header[0].strip() or _ROW_NAMES, *header[1:]]


def with_extra_header(
    rows: Sequence[Row], heading: Heading, source: str, wanted: Wanted, options: ReadOptions
) -> Heading:
    """With the rest of the header found. Notes say what is passed over."""
    titles = [row for row in rows[options.skip_rows : heading.above] if extent(row)]
    if titles:
        first = " ".join(titles[0]).strip()
        warn(f"{source}: skipped {len(titles)} row(s) above the table, from {first[:50]!r}.")
    # The last row may be one of totals, and what follows a gap may be another table.
    table = list(takewhile(extent, rows[heading.above :]))[:-1]
    if any(len(heading.names) < extent(row) <= heading.width for row in table):
        warn(f"{source}: some rows have cells beyond the last named column. These are not read.")
    body = rows[heading.first_row - 1 :]
    below = max(options.header_rows - 1, 0)
    if heading.header and not options.header_rows:
        _check_header(rows[heading.above], body, source, wanted, options)
    if heading.header and not (options.header_rows or options.all_rows):
        first = " ".join(body[0]).strip()[:50] if body else ""
        if below := extra_header_rows(body):
            warn(
                f"{source}: took {counted(below, 'more row')} as part of the header, from "
                f"{first!r}. If the header is just one row, pass `header_rows=1`."
            )
        elif may_be_more_header(body):
            warn(
                f"{source}: row {heading.first_row} ({first!r}) may be part of the header, but was "
                "read as data. If the header has two rows, pass `header_rows=2`."
            )
    data = [row for row in body[below:] if row != rows[heading.above] or not heading.header]
    return replace(heading, below=below, numeric=numeric_columns(data), labels=labels_in(data))


def _check_header(
    header: Row, body: Sequence[Row], source: str, wanted: Wanted, options: ReadOptions
) -> None:
    """Columns that are all chosen by number don't show that the first row is a header."""
    by_number = wanted.required and all(name.isdecimal() for name in wanted.required)
    if not by_number or (wanted.rest and options.all_rows) or not looks_like_data(header, body):
        return
    cells = [cell.strip() for cell in header if cell.strip()]
    if cells in (numbered(len(cells)), ["0", *numbered(len(cells) - 1)]):
        return  # as pandas writes columns that have no names
    doubt = f"{source}: the first row ({' '.join(cells)[:50]!r}) looks like data"
    numbers = [cell for cell in cells if cell.isdecimal()]
    if numbers and all(re.fullmatch(r"(19|20)\d\d", cell) for cell in numbers):  # years
        warn(f"{doubt}, but was read as the header. If it is data, pass `no_header=True`.")
        return
    raise InputError(
        f"{doubt}. If it is, pass `no_header=True`. If it is the header, pass `header_rows=1`."
    )


def find_layout(head: str, source: str, wanted: Wanted, options: ReadOptions) -> Layout:
    separators = options.separator or _SEPARATORS
    if declared := re.match(r'"?sep=(.)"?[,;\t|]*(\r\n|\r|\n)', head, re.IGNORECASE):
        separators = options.separator or declared[1]
    begin = declared.end() if declared else 0

    def sample(separator: str, count: int) -> tuple[list[list[str]], int]:
        lines = io.StringIO(head[begin:], newline="")
        return list(
            islice(records(lines, separator, not options.no_quotes, False), count)
        ), lines.tell()

    def headings(separators: str) -> dict[str, Heading]:
        count = options.skip_rows + SAMPLE_ROWS
        found = {each: find_heading(sample(each, count)[0], wanted, options) for each in separators}
        # A file of bare separators has no rows, though another separator would find some.
        return {} if None in found.values() else {each: h for each, h in found.items() if h}

    found = headings(separators)
    if not found:
        raise InputError(f"{source} has no rows.")
    if len(separators) > 1 and all(len(heading.names) == 1 for heading in found.values()):
        spaced = headings(" ")
        if (wanted.form is Form.COUNTS or not found[","].named) and spaced[" "].named:
            found = spaced
    separator = _choose(found, head, source)
    heading, rows = found[separator], sample(separator, options.skip_rows + SAMPLE_ROWS)[0]
    if heading.named:
        heading = with_extra_header(rows, heading, source, wanted, options)
    marks = marks_in(rows[heading.first_row - 1 :])
    return Layout(separator, heading, begin + sample(separator, heading.first_row - 1)[1], marks)


def _choose(found: dict[str, Heading], head: str, source: str) -> str:
    """The separator that finds the wanted columns and cuts the rows evenly."""

    def merit(separator: str) -> tuple[bool, bool, float, int]:
        heading = found[separator]
        is_table = heading.width > 1 and heading.regularity > 0.5
        return heading.named, is_table, heading.regularity, -heading.above

    best = max(map(merit, found))
    tied = [separator for separator in found if merit(separator) == best]
    if len(tied) == 1 or not (best[0] and best[1]):
        return max(tied, key=lambda separator: found[separator].width)
    if "\t" in tied:
        return "\t"
    if len(tied) == 2 and tied[0] == "," and not re.search(r"\D,|,\D", head):
        return tied[1]  # every comma is inside a number
    raise InputError(
        f"{source} could be separated by {tied[0]!r} or by {tied[1]!r}. Say which with `sep=`."
    )
