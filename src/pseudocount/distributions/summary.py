"""The table that `summary` returns, and how it prints."""

from collections.abc import Callable, Sequence
from html import escape
from typing import Any

import numpy as np

from pseudocount.formats import compact, mass_label, probability, shortened, style_for

MOST_ROWS = 12
"""Printed of a model or a distribution."""
_MOST_TABLE_ROWS = 60
_ESTIMATES = "mean", "sd", "lower", "upper"


class SummaryTable(dict[str, Any]):
    """A dict of columns that prints as a table. Its first columns are the labels of the rows.

    `pandas.DataFrame`, `polars.DataFrame` and `pyarrow.table` each take it as it is.
    """

    label_columns: Sequence[str] = ()
    mass: float | None = None
    """Of the intervals from `lower` to `upper`."""

    def to_pandas(self) -> Any:
        """A pandas frame, indexed by the labels."""
        import pandas

        frame = pandas.DataFrame(self)
        return frame.set_index(list(self.label_columns)) if self.label_columns else frame

    @property
    def _length(self) -> int:
        return max(map(len, self.values()), default=0)

    def text(self, most: int = _MOST_TABLE_ROWS, total: int | None = None) -> str:
        """The first rows, aligned. `total` is their number if this is only the start of them."""
        columns = []
        for name, cells in self._cells(most).items():
            width = max(map(len, [name, *cells]))
            pad = str.ljust if self._is_text(name) else str.rjust
            columns.append([pad(cell, width) for cell in (name, *cells)])
        lines = ["  ".join(row).rstrip() for row in zip(*columns, strict=True)]
        return "\n".join(filter(None, [*lines, self._note(most, total)]))

    def html(self, most: int = _MOST_TABLE_ROWS, total: int | None = None) -> str:
        """As `text`, for a notebook."""

        def tagged(tag: str, name: str, cell: str) -> str:
            style = ' style="text-align: left"' if self._is_text(name) else ""
            return f"<{tag}{style}>{as_html(cell)}</{tag}>"

        cells = self._cells(most)
        head = "".join(tagged("th", name, name) for name in cells)
        columns = (
            [tagged("th" if name in self.label_columns else "td", name, cell) for cell in column]
            for name, column in cells.items()
        )
        body = "".join(f"<tr>{''.join(row)}</tr>" for row in zip(*columns, strict=True))
        note = self._note(most, total)
        table = f"<table><thead><tr>{head}</tr></thead><tbody>{body}</tbody></table>"
        return table + (note and f"<p>{note}</p>")

    def _is_text(self, name: str) -> bool:
        return not isinstance(self[name], np.ndarray)

    def _cells(self, most: int) -> dict[str, list[str]]:
        shown = {name: column[:most] for name, column in self.items()}
        ends = [shown.get(end, ()) for end in ("lower", "upper")]
        if {"parameter", "variable", "coefficient"} & set(self):  # whose rows differ in units
            styles = [_style([lower], [upper]) for lower, upper in zip(*ends, strict=True)]
        else:
            styles = [_style(*ends)] * len(ends[0])

        def cell(name: str, row: int, value: Any) -> str:
            if self._is_text(name):
                return shortened(" ".join(as_text(value).split()), 40)
            if name in _ESTIMATES and styles:
                return str(styles[row](value))
            return probability(value) if name.startswith(("P(", "probability")) else compact(value)

        return {
            name: [cell(name, *pair) for pair in enumerate(column)]
            for name, column in shown.items()
        }

    def _note(self, most: int, total: int | None) -> str:
        total, shown = total or self._length, min(most, self._length)
        notes = [f"The first {shown} of {total:,} rows."] if total > shown else []
        if self.mass and "lower" in self:
            notes.append(f"Intervals are {mass_label(self.mass)}.")
        return " ".join(notes)

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        return self.html()


def as_html(text: str) -> str:
    """Escaped, and kept from being read as mathematics between dollar signs."""
    return escape(text).replace("$", "<span>$</span>")


def as_text(label: Any) -> str:
    """A label as it is shown. A time has no more digits than it needs."""
    is_time = isinstance(label, np.datetime64)
    return str(np.datetime_as_string(label, unit="auto") if is_time else label)


def _style(lower: Any, upper: Any) -> Callable[[float], str]:
    """With the digits that these intervals need. That of a point mass has no width."""
    return style_for(lower, np.where(np.isclose(lower, upper, rtol=1e-11, atol=0), lower, upper))
