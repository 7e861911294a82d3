"""CSV and its kin, a block at a time.

A block that follows RFC 4180 to the letter goes to Arrow. Any other (ragged rows, a space before a
quote, a quote inside a word) goes to the `csv` module, which is slower and can name the row.
"""

import codecs
import csv
import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import chain

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
import pyarrow.csv
from numpy.typing import NDArray

from pseudocount.errors import InputError, warn
from pseudocount.io import limits
from pseudocount.io.batch import Batch, Notation
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.readers.layout import Heading, extent, find_layout, records

_HEAD_BYTES = 2**18
_QUOTE = ord('"')


def read_delimited(
    blocks: Iterator[bytes], source: str, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    first = next(blocks)
    head = _head(first, source)
    separator, heading, start = find_layout(head, source, wanted, options)
    parser = _Parser(
        source, separator, not options.no_quotes, heading, wanted.locate(heading.names, source)
    )
    notation = Notation(options.decimal, semicolons=separator == ";")
    pending, row = b"", heading.first_row
    for block in chain([first[len(head[:start].encode()) :]], blocks, [None]):
        pending += block or b""
        cells, used = parser.parse(pending, row, final=block is None)
        pending = pending[used:]
        if cells is not None:
            columns, keep = cells
            yield Batch(source, columns, row + np.arange(len(keep)), notation).filter(keep)
            row += len(keep)
        if len(pending) > limits.ROW_BYTES:
            raise InputError(
                f"{source}, row {row} is over the limit of {limits.ROW_BYTES >> 20} MB a row. "
                "If a quote is left open there, try `no_quotes=True`."
            )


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


Cells = tuple[dict[str, pa.Array], NDArray[np.bool_]]
"""The wanted columns, and which of their rows are data."""


@dataclass
class _Parser:
    source: str
    separator: str
    quotes: bool
    heading: Heading
    positions: dict[str, int]
    warned: bool = False

    def parse(self, data: bytes, row: int, final: bool) -> tuple[Cells | None, int]:
        """The whole rows at the start of `data`, and how many bytes they take."""
        end = self._regular_end(data, final)
        if end == 0:
            return None, 0
        if end is not None:
            try:
                return self._parse_regular(pa.py_buffer(data)[:end]), end
            except pa.ArrowInvalid:
                pass
        return self._parse_irregular(data, row, final)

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
        while (count := int(np.searchsorted(quotes, end))) % 2:
            if final:
                return None
            end = _line_end(data, quotes[count - 1])
        return end

    def _parse_regular(self, data: pa.Buffer) -> Cells:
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

        columns = read(list(self.positions.values()))
        keep = np.ones(len(columns[0]), np.bool_)
        if self.heading.width > 1 and _all_equal(columns, [""] * len(columns)).any():
            everything = read(range(self.heading.width))
            keep &= ~_all_equal(everything, [""] * len(everything))
        return self._cells(columns, keep)

    def _parse_irregular(self, data: bytes, row: int, final: bool) -> tuple[Cells | None, int]:
        text = (data if final else data[: _line_end(data, len(data))]).decode()
        lines = io.StringIO(text, newline="")
        reader = records(lines, self.separator, self.quotes, strict=True)
        rows: list[list[str]] = []
        while (start := lines.tell()) < len(text):
            where = f"{self.source}, row {row + len(rows)}"
            try:
                cells = next(reader)
            except csv.Error as error:
                if not final and "end of data" in str(error):
                    break
                lines.seek(start)
                cells = self._split_at_stray_quote(lines.readline(), where)
            unfinished = lines.tell() == len(text) and text[-1] not in "\r\n"
            rows.append(self._fit(cells, where, unfinished))
        if not rows:
            return None, 0
        keep = np.array([bool(cells) for cells in rows])
        columns = [
            pa.array([cells[at] if cells else "" for cells in rows], pa.string())
            for at in self.positions.values()
        ]
        return self._cells(columns, keep), len(text[:start].encode())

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

    def _fit(self, cells: list[str], where: str, unfinished: bool) -> list[str]:
        """A row with a cell for every column, or no cells if it is blank."""
        filled, columns = extent(cells), len(self.heading.names)
        if filled == 0:
            return cells if len(cells) == self.heading.width == 1 else []
        if filled > self.heading.width or (len(cells) < columns and (len(cells) < 2 or unfinished)):
            raise InputError(
                f"{where} has {len(cells)} cell(s) where the table has {columns}: "
                f"{self.separator.join(cells)[:60]!r}. Mend or remove it, quote any cell that "
                f"holds {self.separator!r} or a line break, or name another separator with `sep=`."
            )
        if len(cells) < columns and not self.warned:
            warn(f"{where} stops short. Cells that a row lacks at its end count as missing.")
            self.warned = True
        return cells + [""] * (columns - len(cells))

    def _cells(self, columns: list[pa.Array], keep: NDArray[np.bool_]) -> Cells:
        if self.heading.header and len(columns) > 1:
            # Files joined end to end repeat their header.
            names = [self.heading.names[at] for at in self.positions.values()]
            keep &= ~_all_equal(columns, names)
        return dict(zip(self.positions, columns, strict=True)), keep


def _all_equal(columns: Sequence[pa.Array], cells: Sequence[str]) -> NDArray[np.bool_]:
    """Which rows hold just these cells, give or take outer spaces."""
    equal = np.ones(len(columns[0]), np.bool_)
    for column, cell in sorted(zip(columns, cells, strict=True), key=lambda pair: pair[0].nbytes):
        equal &= np.asarray(arrow.equal(arrow.ascii_trim_whitespace(column), cell))
        if not equal.any():
            break
    return equal
