"""What every report is: a sentence and tables for a person, fields for a program, and a figure."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, Generic, Self, TypeVar

import pyarrow as pa

from pseudocount.formats import compact, rows_note, shortened, style_for
from pseudocount.metrics.base import Estimand, Result
from pseudocount.report.quantities import Style, is_proportion, percent_style
from pseudocount.report.signals import Signal

if TYPE_CHECKING:
    from matplotlib.figure import Figure

R = TypeVar("R", bound=Result)

_WIDTH = 100
"""Of a table in plain text, in characters."""


@dataclass(frozen=True)
class Table:
    """Formatted cells under their headings. The `text` columns hold words, the others numbers."""

    columns: Mapping[str, Sequence[str]]
    text: Sequence[str] = ()
    caption: str = ""

    @classmethod
    def of(
        cls,
        numbers: Mapping[str, Sequence[str]],
        *,
        labels: Mapping[str, Sequence[str]],
        before: Mapping[str, Sequence[str]] | None = None,
        caption: str = "",
    ) -> Self:
        """Users' labels, then numbers. A user's heading never takes the place of one of ours."""
        ours = {**(before or {}), **numbers}
        text = {
            f"'{name}'" if name in ours else shortened(name, 30): list(map(shortened, cells))
            for name, cells in labels.items()
        }
        return cls({**(before or {}), **text, **numbers}, list(text), caption)

    def __str__(self) -> str:
        """Columns that do not fit on a line go below, beside the first again."""
        padded = []
        for heading, cells in self.columns.items():
            width = max(map(len, [heading, *cells]))
            align = str.ljust if heading in self.text else str.rjust
            padded.append([align(cell, width) for cell in [heading, *cells]])
        blocks = padded[:1]
        for column in padded[1:]:
            if len(blocks[-1][0]) + len(column[0]) + 2 > _WIDTH:
                blocks.append(padded[0])
            blocks[-1] = list(map("  ".join, zip(blocks[-1], column, strict=True)))
        text = "\n\n".join("\n".join(map(str.rstrip, block)) for block in blocks)
        return f"{self.caption}\n{text}" if self.caption else text


@dataclass(frozen=True)
class Summary:
    """An answer as a person reads it."""

    title: str
    sentence: str
    tables: Sequence[Table]
    prior: str = ""
    notes: Sequence[str] = ()
    cautions: Sequence[str] = ()
    """Warnings that were already given, which a notebook repeats beside the answer."""
    signals: Sequence[Signal] = ()
    """With any, the first finding of the sentence is the decision."""

    def __str__(self) -> str:
        notes = [f"Prior: {self.prior}", *self.notes] if self.prior else self.notes
        parts = [self.sentence, *map(str, self.tables), "\n".join(notes)]
        return "\n\n".join(filter(None, parts))


@dataclass(frozen=True)
class Report(ABC):
    in_percent: bool = field(default=False, kw_only=True)
    """Whether proportions are written in per cent, as they are on a page."""

    def style(
        self, metric: Estimand[Any] | None, lower: Iterable[float], upper: Iterable[float]
    ) -> Style:
        """A format for the metric's estimates, which have these intervals."""
        in_percent = self.in_percent and is_proportion(metric)
        return (percent_style if in_percent else style_for)(lower, upper)

    @abstractmethod
    def summary(self, most_rows: int) -> Summary:
        """The answer for a person, with long tables cut short."""

    @abstractmethod
    def fields(self) -> dict[str, Any]:
        """The answer for a program. Some of its values are tables."""

    @property
    @abstractmethod
    def table(self) -> pa.Table:
        """What CSV holds."""

    def asides(self) -> list[str]:
        """What must be said beside the CSV, which has room only for the table."""
        return []

    def doubts(self) -> list[str]:
        """What the summary warns of, and the table does not show. In Python they are warnings."""
        return []

    def figure(self) -> "Figure":
        raise NotImplementedError("This answer has no figure.")


@dataclass(frozen=True)
class ResultReport(Report, Generic[R]):
    """The report of `rates`, `compare`, `changes` or `curve`."""

    result: R

    @property
    @abstractmethod
    def sentence(self) -> str: ...

    @property
    def table(self) -> pa.Table:
        return self.result.table

    def fields(self) -> dict[str, Any]:
        result = self.result
        return {
            "sentence": self.sentence,
            "prior": result.prior.fields,
            "rows": result.rows,
            "rows_left_out": result.left_out,
            "mass": result.coverage.mass,
            "interval": "shortest" if result.coverage.hdi else "equal-tailed",
        }

    def asides(self) -> list[str]:
        result = self.result
        return [self.sentence, f"Prior: {result.prior} {rows_note(result.rows, result.left_out)}"]


def count_cells(metric: Estimand[Any], columns: dict[str, list[Any]]) -> list[str]:
    """The counts of some rows as ``hits/size``, or how many measurements there were."""
    counts = zip(*(columns[name] for name in metric.TOTALS), strict=True)
    return ["/".join(map(compact, row)) for row in counts]
