"""CSV and its kin, a block at a time.

A block that follows RFC 4180 to the letter goes to Arrow. Any other (ragged rows, a space before a
quote, a quote inside a word) goes to the `csv` module, which is slower and can name the row.

The cells that a short row lacks are missing, but a last line that is cut off, or a lone sentence
among the rows, is an error. So is a quote that is never closed; in a TSV file, two that seem to
enclose several rows get a note. Files joined end to end lose their repeated headers and byte-order
marks, but a header in another order is an error.
"""

import codecs
import csv
import functools
import io
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import nullcontext, suppress
from dataclasses import dataclass, field
from itertools import chain, pairwise

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
import pyarrow.csv
from numpy.typing import NDArray

from pseudocount.errors import InputError, noted, warn
from pseudocount.formats import counted
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.parts import Span
from pseudocount.io.readers.body import (
    MAY_BEGIN_ANOTHER,
    Body,
    extent,
    note_a_doubtful_end,
    note_the_end,
    with_total_label_first,
)
from pseudocount.io.readers.layout import Heading, find_layout, records
from pseudocount.io.readers.repeats import joined, locate

_HEAD_BYTES = 2**18
"""About how much of a file is searched for its separator and header."""
_QUOTE = ord('"')


def read_delimited(
    blocks: Iterator[bytes], source: str, wanted: Wanted, options: ReadOptions, span: Span | None
) -> Iterator[Batch]:
    """With a `span`, the blocks give only the layout, and the rows are those of the span."""
    first = next(blocks)
    head = _head(first, source)
    with noted([]) if span and span.start else nullcontext():  # the first span tells of the layout
        separator, heading, start, marks = find_layout(head, source, wanted, options)
    body = Body(
        heading.names, heading.width, heading.numeric, heading.labels, sparse=bool(wanted.in_order)
    )
    positions = locate(wanted, heading.names, source)
    parser = _Parser(source, separator, options, heading, body, positions, not span or span.last)
    notation = Notation(options.decimal, separator, marks)
    pending, row, start = b"", heading.first_row, len(head[:start].encode())
    blocks = chain([first[start:]], blocks)
    if span:
        notation.required = "," if separator == ";" or marks == {","} else "."
        row = span.first_line if span.start else row
        blocks = span.blocks(skip=0 if span.start else start)
    for block, following in pairwise(chain(blocks, [None])):
        pending = _without_marks(pending + (block or b""))
        cells, used = parser.parse(pending, row, final=following is None)
        pending = pending[used:]
        if cells is not None:
            columns, keep, everything = cells
            rows = row + np.arange(len(keep))
            yield Batch(source, columns, rows, notation, everything).filter(keep)
            row += len(keep)
        if parser.ended:
            if span and not span.last:
                raise InputError(f"{source} ends early, so it cannot be split. Drop `scheduler=`.")
            return
        if len(pending) > limits.ROW_BYTES:
            raise InputError(
                f"{source}, row {row} is over the limit of {limits.ROW_BYTES >> 20} MB a row. "
                "If a quote is left open there, try `no_quotes=True`."
            )


def _without_marks(data: bytes) -> bytes:
    """Files joined end to end have a byte-order mark at the start of each."""
    mark = codecs.BOM_UTF8
    return data.removeprefix(mark).replace(b"\n" + mark, b"\n") if mark[:1] in data else data


def _head(block: bytes, source: str) -> str:
    """The first whole lines, as text."""
    end = block.find(b"\n", _HEAD_BYTES)
    head = codecs.getincrementaldecoder("utf-8")().decode(block if end < 0 else block[: end + 1])
    if "\0" in head.partition("\n")[0]:
        raise InputError(f"{source} is not a text file, or needs `encoding=` (such as utf-16-le).")
    return head


def _line_end(data: bytes, before: int) -> int:
    """The position just past the last line end, or 0. A final CR may be half of a CRLF."""
    newline = data.rfind(b"\n", 0, before)
    return max(newline, data.rfind(b"\r", newline + 1, min(before, len(data) - 1))) + 1


Cells = tuple[dict[str, pa.Array], NDArray[np.bool_], Callable[[], list[pa.Array]]]
"""The wanted columns, which of their rows are data, and a way to read all the columns."""


@dataclass
class _Parser:
    source: str
    separator: str
    options: ReadOptions
    heading: Heading
    body: Body
    positions: dict[str, list[int]]
    reaches_the_end: bool
    """Whether the last of its rows is the last of the file."""
    ended: bool = False
    told: set[str] = field(default_factory=set)

    @property
    def quotes(self) -> bool:
        return not self.options.no_quotes

    @property
    def places(self) -> list[int]:
        """The position of every column that is read."""
        return [at for each in self.positions.values() for at in each]

    def parse(self, data: bytes, row: int, final: bool) -> tuple[Cells | None, int]:
        """The whole rows at the start of `data`, and how many bytes they take."""
        end = self._regular_end(data.rstrip(b"\r\n") if final else data, final)
        if end == 0:
            return None, 0
        if end is not None:
            with suppress(pa.ArrowInvalid):
                if cells := self._parse_regular(pa.py_buffer(data)[:end], row):
                    return cells, end
        return self._parse_irregular(data, row, final)

    def _note(self, where: str, message: str) -> None:
        if message not in self.told:
            self.told.add(message)
            warn(f"{where} {message}")

    def _regular_end(self, data: bytes, final: bool) -> int | None:
        """Where the last whole row ends, or None unless every quote is where it should be."""
        end = len(data) if final else _line_end(data, len(data))
        if self.separator == " ":
            return None
        if not self.quotes or _QUOTE not in data:
            return end
        raw = np.frombuffer(data, np.uint8, end)
        quotes = np.flatnonzero(raw == _QUOTE)
        opening, closing = quotes[::2], quotes[1::2]
        outside = np.r_[raw[opening[opening > 0] - 1], raw[closing[closing < end - 1] + 1]]
        if not np.isin(outside, list(f'{self.separator}\r\n"'.encode())).all():
            return None
        if self.separator in "\t|" and np.any(
            np.searchsorted(quotes, np.flatnonzero(raw == 10)) % 2
        ):
            return None  # a line break within quotes may be a sign that they are not quotes
        while (count := int(np.searchsorted(quotes, end))) % 2:
            if final:
                return None
            end = _line_end(data, quotes[count - 1])
        return end

    def _parse_regular(self, data: pa.Buffer, row: int) -> Cells | None:
        """None if there is a gap or a possible footer, which needs a closer look."""

        def read(positions: Sequence[int]) -> list[pa.Array]:
            names = [str(at) for at in range(self.heading.width)]
            table = pyarrow.csv.read_csv(
                pa.BufferReader(data),
                pyarrow.csv.ReadOptions(
                    column_names=names, use_threads=False, block_size=len(data) + 1
                ),
                pyarrow.csv.ParseOptions(
                    delimiter=self.separator,
                    quote_char='"' if self.quotes else False,
                    newlines_in_values=True,
                    ignore_empty_lines=self.heading.width == 1,
                ),
                pyarrow.csv.ConvertOptions(
                    column_types=dict.fromkeys(names, pa.string()),
                    include_columns=[names[at] for at in positions],
                ),
            )
            return [
                column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
                for column in table.columns
            ]

        everything = functools.cache(lambda: read(range(self.heading.width)))
        columns = read(self.places)
        if self.heading.width > 1:
            # The cheapest sign first. The last line may be only the end of a quoted cell.
            if (
                self.body.is_loose([column[-1].as_py() for column in columns])
                and self.body.is_loose(self._last_line(data))
                and self.body.is_loose([column[-1].as_py() for column in everything()])
            ):
                return None
            if _all_among(columns, [""]).any() and _all_among(everything(), [""]).any():
                return None
        elif len(columns[0]) and self.body.is_loose([columns[0][-1].as_py()]):
            return None
        return self._cells(columns, np.ones(len(columns[0]), np.bool_), everything, row)

    def _last_line(self, data: pa.Buffer) -> list[str]:
        line = data[max(len(data) - 1000, 0) :].to_pybytes().rstrip().rpartition(b"\n")[2]
        cells = records(
            [line.decode(errors="ignore").replace("\r", "")], self.separator, self.quotes, False
        )
        return next(cells, [])

    def _parse_irregular(self, data: bytes, row: int, final: bool) -> tuple[Cells | None, int]:
        text = (data if final else data[: _line_end(data, len(data))]).decode()
        lines = io.StringIO(text, newline="")
        reader = records(lines, self.separator, self.quotes, strict=True)
        rows: list[list[str]] = []
        starts = [0]
        while (start := starts[-1]) < len(text):
            try:
                rows.append(next(reader))
            except csv.Error as error:
                if not final and "end of data" in str(error):
                    break
                lines.seek(start)
                where = f"{self.source}, row {row + len(rows)}"
                rows.append(self._split_at_stray_quote(lines.readline(), where))
            starts.append(lines.tell())
            if self.separator in "\t|":
                self._check_for_swallowed_rows(text[start : starts[-1]], row + len(rows) - 1)
        rows = [with_total_label_first(cells, self.heading.width) for cells in rows]
        end, is_last = len(rows), final and self.reaches_the_end
        if not self.options.all_rows:
            end = self.body.end(rows, is_last)
            self.ended = end < len(rows)
            note_the_end(self.source, rows[end:], row + end)
            if (doubtful := self.body.doubtful_start(rows[:end])) is not None:
                self._note(f"{self.source}, row {row + doubtful}", MAY_BEGIN_ANOTHER)
            if is_last and not self.ended:
                note_a_doubtful_end(self.source, self.body, rows, row)
            end -= 0 if final or self.ended else self.body.undecided(rows)
        if not end:
            return None, 0
        unfinished = len(rows) - 1 if text[-1] not in "\r\n" else -1
        closing = end - self.body.undecided(rows[:end]) if is_last or self.ended else end
        fitted = [
            self._fit(rows[at], row + at, at == unfinished, at >= closing) for at in range(end)
        ]
        for at in range(1, end):
            if not fitted[at - 1] and self.heading.header and self.body.repeats_header(rows[at]):
                where = f"{self.source}, row {row + at}"
                self._note(
                    where, "repeats the header. The rows below it are read as one with the rest."
                )

        def read(positions: Iterable[int]) -> list[pa.Array]:
            return [
                pa.array([cells[at] if at < len(cells) else "" for cells in fitted], pa.string())
                for at in positions
            ]

        keep, everything = np.array(list(map(bool, fitted))), range(self.heading.width)
        cells = self._cells(read(self.places), keep, lambda: read(everything), row)
        return cells, len(text[: starts[end]].encode())

    def _check_for_swallowed_rows(self, record: str, row: int) -> None:
        lines = record.strip("\r\n").split("\n")
        if len(lines) > 1 and all(
            line.count(self.separator) == self.heading.width - 1 for line in lines
        ):
            self._note(
                f"{self.source}, row {row}",
                "has a quoted cell that holds what look like further rows. If they are, its quotes "
                "are ordinary characters: pass `no_quotes=True`.",
            )

    def _split_at_stray_quote(self, line: str, where: str) -> list[str]:
        """Tab-separated files are often written with no quoting, so a quote is only a quote."""
        cells = line.rstrip("\r\n").split(self.separator)
        if self.separator in "\t|" and len(cells) == self.heading.width:
            return cells
        try:
            (cells,) = records([line], self.separator, quotes=True, strict=False)
            if len(cells) == self.heading.width and line.count('"') % 2 == 0:
                return cells
        except csv.Error:
            pass
        raise InputError(
            f"{where}: a quote opens a cell and does not close it. Is the file cut short? "
            "If its quotes are ordinary characters, pass `no_quotes=True`."
        )

    def _fit(self, cells: list[str], row: int, unfinished: bool, closing: bool) -> list[str]:
        """A row with a cell for every column, or no cells if it is blank.

        `unfinished` says that it has no line end, and `closing` that no fuller row follows it.
        """
        filled, columns, where = extent(cells), len(self.heading.names), f"{self.source}, row {row}"
        if filled == 0:
            return cells if len(cells) == self.heading.width == 1 else []
        is_cut_short = unfinished and not (len(cells) == 1 and self.body.has_label(cells))
        is_broken_line = len(cells) == 1 and not closing and self.body.is_stray_sentence(cells)
        if filled > self.heading.width or (
            len(cells) < columns and (is_cut_short or is_broken_line)
        ):
            raise InputError(
                f"{where} has {counted(len(cells), 'cell')} where the table has {columns}: "
                f"{self.separator.join(cells)[:60]!r}. Is the file cut short, or is a cell "
                f"with {self.separator!r} or a line break not in quotes? If the separator is "
                "wrong, name it with `sep=`."
            )
        if len(cells) < columns:
            self._note(where, "stops short. The cells it lacks were read as missing.")
        return cells + [""] * (columns - len(cells))

    def _cells(
        self,
        columns: list[pa.Array],
        keep: NDArray[np.bool_],
        everything: Callable[[], list[pa.Array]],
        row: int,
    ) -> Cells:
        """Files joined end to end repeat their header, perhaps in another order."""
        names = self.heading.names
        if self.heading.header and len(names) > 1 and _all_among(columns, names).any():
            headers = _all_among(everything()[: len(names)], [*names, ""])
            for at in np.flatnonzero(headers):
                cells = [column[int(at)].as_py().strip() for column in everything()[: len(names)]]
                cells = [cell or str(number) for number, cell in enumerate(cells, 1)]
                if cells != names and sorted(cells) == sorted(names):
                    raise InputError(
                        f"{self.source}, row {row + at} is a header with the columns in another "
                        "order. If files were joined, give them one by one."
                    )
                keep[at] &= cells != names
        read = iter(columns)
        named = {name: joined([next(read) for _ in each]) for name, each in self.positions.items()}
        return named, keep, everything


def _all_among(columns: Sequence[pa.Array], cells: Sequence[str]) -> NDArray[np.bool_]:
    """Which rows hold only such cells, give or take outer spaces."""
    among = np.ones(len(columns[0]), np.bool_)
    for column in sorted(columns, key=lambda column: column.nbytes):
        among &= np.asarray(arrow.is_in(arrow.ascii_trim_whitespace(column), pa.array(cells)))
        if not among.any():
            break
    return among
