"""Tables that print as tables, for data that came in no frame's library."""

from collections.abc import Iterator, Mapping
from html import escape
from typing import Any

import pyarrow as pa

from pseudocount.formats import counted, shortened
from pseudocount.io.frames import frame_like
from pseudocount.report.base import Table

_MOST_ROWS = 20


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


def _cell(value: Any) -> str:
    if isinstance(value, float):
        return f"{value:.0f}" if 1e4 <= abs(value) < 1e15 else f"{value:.4g}"
    return "-" if value is None else shortened(" ".join(str(value).split()))
