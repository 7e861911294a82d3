"""What the answers of `rates`, `compare` and `curve` have in common."""

from abc import ABC, abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np
import pyarrow as pa

from pseudocount.analysis.columns import COUNT_NAMES, Kind
from pseudocount.analysis.mixture import Intervals
from pseudocount.analysis.priors import Prior
from pseudocount.analysis.wording import Summary, compact, mass_label
from pseudocount.errors import InputError
from pseudocount.numerics.arrays import Floats, divide


@dataclass(frozen=True)
class Coverage:
    """The kind of interval to give: equal-tailed, or the shortest if `hdi`."""

    mass: float = 0.95
    hdi: bool = False

    def __post_init__(self) -> None:
        if not 0 < self.mass < 1:
            raise InputError(f"--mass is a share between 0 and 1, such as 0.95, not {self.mass:g}.")

    def of(self, posterior: Intervals) -> tuple[Floats, Floats]:
        return posterior.hdi(self.mass) if self.hdi else posterior.interval(self.mass)

    def __str__(self) -> str:
        return f"{mass_label(self.mass)} {'shortest ' if self.hdi else ''}interval"


@dataclass(frozen=True, kw_only=True)
class Result(ABC):
    """A main table, with the prior and the rows behind it."""

    table: pa.Table
    prior: Prior
    coverage: Coverage
    rows: int
    left_out: int

    @property
    @abstractmethod
    def sentence(self) -> str: ...

    @abstractmethod
    def summary(self, most_rows: int) -> Summary:
        """The answer for a person, with long tables cut short."""

    @abstractmethod
    def _own_fields(self) -> dict[str, Any]: ...

    def fields(self) -> dict[str, Any]:
        """The answer for a program. Some of its values are tables."""
        return {
            "sentence": self.sentence,
            "prior": self.prior.fields,
            "rows": self.rows,
            "rows_left_out": self.left_out,
            "mass": self.coverage.mass,
            "interval": "shortest" if self.coverage.hdi else "equal-tailed",
            **self._own_fields(),
        }


def cell_labels(groups: pa.Array, categories: pa.Array) -> dict[str, pa.Array]:
    """The labels of a grid's cells, row by row."""
    down, across = np.divmod(np.arange(len(groups) * len(categories)), len(categories))
    return {"group": groups.take(down), "category": categories.take(across)}


def count_fields(kind: Kind, hits: Floats, size: Floats) -> dict[str, pa.Array]:
    """The counts under their own names, and the raw rate."""
    counts = dict(zip(COUNT_NAMES[kind], map(count_column, (hits, size)), strict=True))
    return counts | {"raw": pa.array(divide(hits, size), mask=size == 0)}


def count_cells(kind: Kind, columns: dict[str, list[Any]]) -> list[str]:
    """The counts of some rows as ``hits/size``, or how many measurements there were."""
    counts = zip(*(columns[name] for name in COUNT_NAMES.get(kind, ["count"])), strict=True)
    return ["/".join(map(compact, row)) for row in counts]


def count_column(values: Floats) -> pa.Array:
    """Whole numbers as integers. Exposures and decayed counts stay as they are."""
    whole = np.all((values == np.rint(values)) & (values < 2.0**63))
    return pa.array(values.astype(np.int64) if whole else values)
