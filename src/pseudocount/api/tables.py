"""An answer's tables, made like the data. Those of no frame's library still print as tables."""

import re
from collections.abc import Iterator, Mapping
from contextlib import suppress
from html import escape
from typing import Any

import pyarrow as pa

from pseudocount.formats import counted, shortened
from pseudocount.io.frames import as_column, frame_batch, frame_like
from pseudocount.io.options import Wanted
from pseudocount.io.spelling import spelled
from pseudocount.report.base import Table

_MOST_ROWS = 20
_WORDS = r"(?!true$|false$|-?inf$)\D+"
"""A label that can only have been text."""


class _Printed:
    def _head(self) -> tuple[Mapping[str, list[Any]], int]:
        """The first rows by column, and the number of all the rows."""
        raise NotImplementedError

    def _shown(self) -> Table:
        head, rows = self._head()
        text = [name for name, cells in head.items() if any(isinstance(c, str) for c in cells)]
        caption = f"The first {_MOST_ROWS} of {counted(rows, 'row')}:" if rows > _MOST_ROWS else ""
        return Table({name: list(map(_cell, cells)) for name, cells in head.items()}, text, caption)

    def __repr__(self) -> str:
        return str(self._shown())

    def _repr_pretty_(self, printer: Any, _: bool) -> None:
        printer.text(repr(self))

    def _repr_html_(self) -> str:
        shown = self._shown()
        header = "".join(f"<th>{escape(name)}</th>" for name in shown.columns)
        body = "".join(
            f"<tr>{''.join(f'<td>{escape(cell)}</td>' for cell in row)}</tr>"
            for row in zip(*shown.columns.values(), strict=True)
        )
        caption = shown.caption and f"<caption>{shown.caption}</caption>"
        return f"<table>{caption}<thead><tr>{header}</tr></thead><tbody>{body}</tbody></table>"


class ColumnDict(_Printed, dict[str, list[Any]]):
    """A dict of columns."""

    def _head(self) -> tuple[Mapping[str, list[Any]], int]:
        head = {name: cells[:_MOST_ROWS] for name, cells in self.items()}
        return head, max(map(len, self.values()), default=0)

    def __repr__(self) -> str:
        """Its user may have put anything into it."""
        is_table = all(isinstance(each, list) for each in self.values())
        is_table = is_table and len(set(map(len, self.values()))) == 1
        return super().__repr__() if is_table else dict.__repr__(self)


class RowList(_Printed, list[dict[str, Any]]):
    """A list of rows, each a dict."""

    def _head(self) -> tuple[Mapping[str, list[Any]], int]:
        rows = self[:_MOST_ROWS]
        return {name: [row.get(name) for row in rows] for name in next(iter(rows), ())}, len(self)

    def __repr__(self) -> str:
        return super().__repr__() if self else "[]"


class CountsTable(_Printed):
    """The table for typed counts. It has an Arrow table's methods, and `pa.table` makes it one.

    Arrow's own class prints a column to a line, and cannot be subclassed.
    """

    def __init__(self, arrow: pa.Table) -> None:
        self._arrow = arrow

    def _head(self) -> tuple[Mapping[str, list[Any]], int]:
        return self._arrow[:_MOST_ROWS].to_pydict(), len(self)

    def __getattr__(self, name: str) -> Any:
        if name.startswith("_"):
            raise AttributeError(name)
        return getattr(self._arrow, name)

    def __dir__(self) -> list[str]:
        return dir(self._arrow)

    def __getitem__(self, key: Any) -> Any:
        return self._arrow[key]

    def __iter__(self) -> Iterator[Any]:
        yield from self._arrow.columns

    def __len__(self) -> int:
        return len(self._arrow)

    def __eq__(self, other: object) -> bool:
        return bool(self._arrow == (other._arrow if isinstance(other, CountsTable) else other))

    def __arrow_c_stream__(self, requested_schema: Any = None) -> Any:
        return self._arrow.__arrow_c_stream__(requested_schema)


TYPED = object()
"""The template of counts that were typed."""


def table_like(table: pa.Table, template: Any) -> Any:
    """In the library of `template`."""
    if template is TYPED:
        return CountsTable(table)
    found = frame_like(table, template)
    if isinstance(found, dict | list):
        return ColumnDict(found) if isinstance(found, dict) else RowList(found)
    return found


class TypedLabels:
    """Labels that were numbers or dates are so again, so that a result joins to its source.

    `sources` names the column of `template` that each field's labels came from.
    """

    def __init__(self, template: Any, sources: Mapping[str, str | None]) -> None:
        self._template, self._sources = template, sources
        self._types: dict[str, pa.DataType] = {}
        self._last: dict[str, tuple[pa.ChunkedArray, pa.ChunkedArray]] = {}
        """Each field's labels, and those typed. A thousand series may have the same days."""

    def __call__(self, table: pa.Table) -> pa.Table:
        for field, name in self._sources.items():
            if name and field in table.column_names:
                labels = table[field]
                if field not in self._last or not self._last[field][0].equals(labels):
                    self._last[field] = labels, self._typed(labels, name, field)
                at = table.column_names.index(field)
                table = table.set_column(at, field, self._last[field][1])
        return table

    def _typed(self, labels: pa.ChunkedArray, name: str, field: str) -> pa.ChunkedArray:
        if any(re.fullmatch(_WORDS, str(label)) for label in labels[:1].to_pylist()):
            return labels
        if name not in self._types:
            is_long = hasattr(self._template, "dtypes") and len(self._template) > 100
            head = self._template.head(100) if is_long else self._template
            self._types[name] = frame_batch(head, Wanted({name: field})).columns[name].type
        # Groups carried in a state file need not be of this frame's type.
        with suppress(pa.ArrowNotImplementedError, pa.ArrowInvalid):
            typed = labels.cast(self._types[name])
            if spelled(as_column(typed)).cast(labels.type).equals(as_column(labels)):  # not "007"
                return typed
        return labels


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "-" if value is None else shortened(" ".join(str(value).split()))
