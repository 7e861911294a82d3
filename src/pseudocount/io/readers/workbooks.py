"""Excel and OpenDocument workbooks."""

from collections.abc import Iterator
from typing import IO, Any

import numpy as np
import pyarrow as pa
from python_calamine import CalamineError, CalamineWorkbook

from pseudocount.errors import InputError
from pseudocount.io.batch import Batch, Notation
from pseudocount.io.options import ReadOptions, Wanted, plain_name
from pseudocount.io.readers.layout import SAMPLE_ROWS, extent, find_heading, report_skipped


def read_workbook(
    stream: IO[bytes], source: str, wanted: Wanted, options: ReadOptions
) -> Iterator[Batch]:
    """The chosen sheet, or else the only one that has the wanted columns."""
    try:
        book = CalamineWorkbook.from_filelike(stream)
        sheets = {
            name: [
                [_cell(value) for value in row]
                for row in book.get_sheet_by_name(name).to_python(skip_empty_area=False)
            ]
            for name in _chosen(book.sheet_names, options.sheet, source)
        }
    except CalamineError as error:
        raise InputError(f"{source} is not a table or a readable workbook ({error}).") from error
    sample = options.skip_rows + SAMPLE_ROWS
    headings = {
        name: heading
        for name, rows in sheets.items()
        if (heading := find_heading(rows[:sample], wanted, options))
    }
    fitting = [name for name, heading in headings.items() if heading.named] or list(headings)[:1]
    if len(fitting) > 1:
        raise InputError(f"{source}: the sheets {fitting} all fit. Choose one with `sheet=`.")
    for name in fitting:
        rows, heading = sheets[name], headings[name]
        positions = wanted.locate(heading.names, f"{source} (`sheet={name!r}`)")
        report_skipped(rows, heading, source, options)
        filled = [at for at in range(heading.first_row - 1, len(rows)) if extent(rows[at])]
        columns = {
            column: pa.array([rows[at][position] for at in filled], pa.string())
            for column, position in positions.items()
        }
        yield Batch(source, columns, np.array(filled, np.int64) + 1, Notation(options.decimal))


def _chosen(names: list[str], sheet: str | None, source: str) -> list[str]:
    if sheet is None:
        return names
    chosen = [name for name in names if plain_name(name) == plain_name(sheet)]
    if not chosen and sheet.isdecimal() and int(sheet) > 0:
        chosen = names[int(sheet) - 1 : int(sheet)]
    if not chosen:
        raise InputError(f"{source} has no sheet {sheet!r}. Give `sheet=` one of {names}.")
    return chosen


def _cell(value: Any) -> str:
    return repr(value).removesuffix(".0") if isinstance(value, float) else str(value)
