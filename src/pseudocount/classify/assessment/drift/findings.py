"""What is found of one column, and of one word."""

from typing import NamedTuple


class ColumnDrift(NamedTuple):
    column: str
    type: str
    drifted: bool
    distance: float
    log_bayes_factor: float
    direction: str
    """Higher, lower, wider or narrower; later or earlier; or more or fewer of the `value`."""
    value: str | None
    """The category or word that moved most, or the statistic of a numeric column."""
    before: float | None
    after: float | None
    """Its share of the rows, or that statistic."""
    out_of_range: int
    new: int
    missing: int


class Histogram(NamedTuple):
    """A column's ranges or categories, and the share of the rows in each."""

    column: str
    levels: list[str]
    before: list[float]
    after: list[float]


class WordDrift(NamedTuple):
    column: str
    word: str
    before: float
    after: float
    """The share of texts that have it."""
    distance: float
    log_bayes_factor: float
