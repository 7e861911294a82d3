"""Excel and OpenDocument workbooks.

The sheet is the one visible sheet that has the columns, unless one is named, and it is held whole.
In Excel, a label merged over several rows applies to each, but a merged amount counts once.
"""

import posixpath
import re
import zipfile
from collections.abc import Iterator
from typing import IO, Any
from xml.etree import ElementTree

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineSheet, CalamineWorkbook, SheetVisibleEnum

from pseudocount.errors import InputError, warn
from pseudocount.io import limits
from pseudocount.io.batch import Batch
from pseudocount.io.frames import python_column
from pseudocount.io.notation import Notation
from pseudocount.io.options import ReadOptions, Wanted, plain_name
from pseudocount.io.readers.body import (
    MAY_BEGIN_ANOTHER,
    Body,
    Row,
    extent,
    marks_in,
    note_a_doubtful_end,
    note_the_end,
)
from pseudocount.io.readers.layout import SAMPLE_ROWS, Heading, find_heading, with_extra_header
from pseudocount.io.readers.repeats import joined, locate
from pseudocount.io.spelling import spelling

_SPARSE_CELLS = 2_000_000
"""A sheet that spans more than this, and more than it has bytes, is nearly all empty."""


def read_workbook(
    stream: IO[bytes], source: str, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    """The chosen sheet, or else the only visible one that has the wanted columns."""
    sample = options.skip_rows + SAMPLE_ROWS
    fitting: dict[str, tuple[CalamineSheet, Heading]] = {}
    try:
        book = CalamineWorkbook.from_filelike(stream)
        visible = [s.name for s in book.sheets_metadata if s.visible == SheetVisibleEnum.Visible]
        for name in _chosen(book.sheet_names, options.sheet, source) if options.sheet else visible:
            _check_size(stream, name, source)
            sheet = book.get_sheet_by_name(name)
            rows = _as_text(sheet.to_python(skip_empty_area=False, nrows=sample))
            if heading := find_heading(rows, wanted, options):
                fitting[name] = sheet, heading
    except (CalamineError, zipfile.BadZipFile, ElementTree.ParseError) as error:
        raise InputError(f"{source} is not a table or a readable workbook ({error}).") from error
    names = [name for name, (_, heading) in fitting.items() if heading.named] or list(fitting)[:1]
    if len(names) > 1:
        raise InputError(f"{source}: the sheets {names} all fit. Choose one with `sheet=`.")
    for name in names:
        sheet, heading = fitting[name]
        positions = locate(wanted, heading.names, f"{source} (`sheet={name!r}`)")
        yield _table(sheet, heading, positions, source, wanted, options)


def _table(
    sheet: CalamineSheet,
    heading: Heading,
    positions: dict[str, list[int]],
    source: str,
    wanted: Wanted,
    options: ReadOptions,
) -> Batch:
    cells: list[list[Any]] = sheet.to_python(skip_empty_area=False)
    heading = with_extra_header(
        _as_text(cells[: heading.above + SAMPLE_ROWS]), heading, source, wanted, options
    )
    first = heading.first_row - 1
    # A merged label is true of each of its rows, but a merged amount must count only once.
    amounts = {at for name in wanted.amounts for at in positions.get(name, ())}
    for (top, left), (bottom, right) in sheet.merged_cell_ranges or ():
        if top >= first and left == right and left not in amounts and left < heading.width:
            for row in cells[top + 1 : bottom + 1]:
                row[left] = cells[top][left]
    rows = _as_text(cells[first:])
    body = Body(
        heading.names,
        len(heading.names),
        heading.numeric,
        heading.labels,
        sparse=bool(wanted.in_order),
    )
    end = len(rows) if options.all_rows else body.end(rows, final=True)
    note_the_end(source, rows[end:], heading.first_row + end)
    if not options.all_rows and (start := body.doubtful_start(rows[:end])) is not None:
        warn(f"{source}, row {heading.first_row + start} {MAY_BEGIN_ANOTHER}")
    if end == len(rows) and not options.all_rows:
        note_a_doubtful_end(source, body, rows, heading.first_row)
    kept = [
        at
        for at in range(end)
        if extent(rows[at]) and not (heading.header and body.repeats_header(rows[at]))
    ]

    def column(place: int) -> pa.Array:
        values = (cells[first + at][place] for at in kept)
        return python_column([None if value == "" else value for value in values])

    written = [
        [c if isinstance(c, str) else "" for c in cells[first + at]] for at in kept[:SAMPLE_ROWS]
    ]
    return Batch(
        source,
        {name: joined(list(map(column, places))) for name, places in positions.items()},
        np.array(kept, np.int64) + heading.first_row,
        Notation(options.decimal, shown=marks_in(written)),
        lambda: list(map(column, range(heading.width))),
    )


def _as_text(rows: list[list[Any]]) -> list[Row]:
    return [[c if isinstance(c, str) else spelling(c) or "" for c in row] for row in rows]


def _check_size(stream: IO[bytes], name: str, source: str) -> None:
    """A sheet is held as a full grid, so one stray cell far away could take all the memory."""
    if not zipfile.is_zipfile(stream):
        return
    with zipfile.ZipFile(stream) as archive:
        if not (path := _sheet_path(archive, name)):
            return
        rows, columns, size = 0, 0, archive.getinfo(path).file_size
        with archive.open(path) as sheet:
            while block := sheet.read(2**22):
                # Cells that are only styled close at once, and take no room.
                found = re.findall(rb'<(?:\w+:)?c r="([A-Z]+)(\d+)"[^>/]*>(?!</)', block)
                letters = max({each[0] for each in found}, key=lambda s: (len(s), s), default=b"")
                columns = max(columns, sum((c - 64) * 26**p for p, c in enumerate(letters[::-1])))
                rows = int(found[-1][1]) if found else rows
    if rows * columns > min(limits.SHEET_CELLS, max(_SPARSE_CELLS, size)):
        raise InputError(
            f"{source}: the sheet {name!r} spans {rows:,} rows and {columns:,} columns, which is "
            "past the limit. Delete any stray cell far from the table, or save it as CSV."
        )


def _sheet_path(archive: zipfile.ZipFile, name: str) -> str | None:
    parts = "xl/workbook.xml", "xl/_rels/workbook.xml.rels"
    if not set(parts) <= set(archive.namelist()):
        return None
    book, links = (ElementTree.fromstring(archive.read(part)) for part in parts)
    ids = {
        v
        for sheet in book.iterfind(".//{*}sheet")
        if sheet.get("name") == name
        for k, v in sheet.items()
        if k.endswith("}id")
    }
    paths = (
        posixpath.join("xl", link.get("Target", "")).lstrip("/")
        for link in links
        if link.get("Id") in ids
    )
    return next((path for path in paths if path in archive.namelist()), None)


def _chosen(names: list[str], sheet: str, source: str) -> list[str]:
    chosen = [name for name in names if plain_name(name) == plain_name(sheet)]
    if not chosen and sheet.isdecimal() and int(sheet) > 0:
        chosen = names[int(sheet) - 1 : int(sheet)]
    if not chosen:
        raise InputError(f"{source} has no sheet {sheet!r}. Give `sheet=` one of {names}.")
    return chosen
