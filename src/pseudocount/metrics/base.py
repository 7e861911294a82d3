"""An estimand is a kind of data: its columns, their stats, a posterior and an evidence."""

from abc import ABC, abstractmethod
from dataclasses import dataclass, field, fields
from typing import Any, ClassVar, Generic, Self, TypeVar

import numpy as np
import pyarrow as pa

from pseudocount.distributions.base import Continuous
from pseudocount.io.batch import Batch
from pseudocount.metrics.co_moments import CoMoments, Observations
from pseudocount.metrics.coverage import Coverage
from pseudocount.metrics.families import Family
from pseudocount.metrics.grouped import Grouped
from pseudocount.metrics.priors import Prior, PriorChoice
from pseudocount.models.stats import Stats
from pseudocount.numerics.arrays import Floats, Indices, Mask

S = TypeVar("S", bound=Stats)


@dataclass(frozen=True)
class Estimand(ABC, Generic[S]):
    """Its fields are among those of a `Metric`, and the first one chooses it.

    All that the commands know of a kind of data, they know from these attributes and methods.
    """

    KIND: ClassVar[str]
    """What its data are called in a state file. It also chooses how `rates` shrinks them."""
    STATS: ClassVar[type[Stats]]
    FAMILY: ClassVar[Family]
    TOTALS: ClassVar[tuple[str, ...]]
    """What answers call its counts."""
    AMOUNTS: ClassVar[dict[str, bool]]
    """The fields whose columns add up, and whether each is a count."""
    NOUN: ClassVar[str] = "rate"
    SETTINGS: ClassVar[tuple[str, ...]] = ()
    """The fields that are not names of columns."""
    LABELS: ClassVar[tuple[str, ...]] = ("outcome", "observed", "category", "paired_by")
    """The fields whose columns may hold words."""
    RELATIVE: ClassVar[bool] = True
    """Whether it has a natural zero, so that a lift is a share."""
    CAN_BE_CAPPED: ClassVar[bool] = False
    IS_SUMMARY: ClassVar[bool] = False
    """Whether a row sums up values that are not given, so that their shape is unknown."""
    SHOWS_SKEWNESS: ClassVar[bool] = True
    """Whether the skewness of its observations is that of its estimate."""
    HAS_CURVE: ClassVar[bool] = False
    NEEDS_ROWS: ClassVar[bool] = False
    """Whether it depends on all of an arm's rows at once, so that they cannot be summed first."""

    @property
    def given(self) -> dict[str, Any]:
        values = ((each.name, getattr(self, each.name)) for each in fields(self))
        return {role: name for role, name in values if name is not None}

    @property
    def columns(self) -> dict[str, str]:
        """The column that plays each part."""
        return {role: name for role, name in self.given.items() if role not in self.SETTINGS}

    @property
    def amounts(self) -> dict[str, bool]:
        """The columns that add up, and whether each is a count."""
        return {
            name: self.AMOUNTS[role] for role, name in self.columns.items() if role in self.AMOUNTS
        }

    @property
    def numeric_columns(self) -> dict[str, bool]:
        """The columns that hold numbers, and whether each is a count."""
        names = (name for role, name in self.columns.items() if role not in self.LABELS)
        return {name: self.amounts.get(name, False) for name in names}

    @property
    def filled_column(self) -> str | None:
        """The column whose blanks a fill stands for, if it can have one."""
        return next(iter(self.columns.values()), None)

    @property
    def size_column(self) -> str | None:
        """The column of trials or exposure, if it has one."""
        return None

    def has_zero(self, batch: Batch) -> bool:
        """Whether these rows show that a count of 0 is written out."""
        if not self.RELATIVE or self.filled_column is None:
            return False
        return bool(np.any(batch.numbers_and_others(self.filled_column, counts=True)[0] == 0))

    @property
    def subject(self) -> str:
        """What is measured, in the user's words."""
        return next(iter(self.columns.values()))

    @property
    def measure(self) -> str:
        """The quantity that is estimated, for an axis."""
        return self.subject if " per " in self.subject else f"{self.NOUN} of {self.subject}"

    @abstractmethod
    def described(self, unit: str | None = None) -> str:
        """What is estimated, for a sentence. `unit` is the column whose rows are added up first."""

    @property
    def own_model(self) -> str | None:
        """The keyword, if any, under which arms are compared by `stats` and not `observations`."""
        return None

    @property
    def is_ratio(self) -> bool:
        """Whether a user's rows add up to a total and a size, and not just to a total."""
        return False

    @property
    def size_may_be_users(self) -> bool:
        """Whether a row may be the total of as many users as its size says."""
        return False

    def keys(self, batch: Batch) -> dict[str, pa.Array]:
        """Any keys of its own that rows are grouped by."""
        return {}

    @abstractmethod
    def stats(self, batch: Batch) -> S:
        """An entry for each row, with NaN where a cell is missing."""

    def observations(self, batch: Batch) -> Observations:
        """The same rows, as an experiment needs them to see how they vary."""
        raise NotImplementedError

    @property
    def least_rows(self) -> int:
        """The fewest rows of an arm from which it can be estimated."""
        return 1

    @property
    def other_take(self) -> str | None:
        """What else a reader might expect to be made of a user's rows."""
        return None

    def with_defaults(self, rows: Observations, user: Indices | None, arm: Indices) -> Self:
        """With any setting that was left to the data. The arguments are those of `per_unit`."""
        return self

    def per_unit(self, rows: Observations, user: Indices | None, arm: Indices) -> Observations:
        """One observation for each user, with NaN for those who have none.

        `user` is each row's, or None if the rows are the users. `arm` is each user's. A metric that
        `NEEDS_ROWS` is given the rows' weights in the stratified total, if there are strata.
        """
        if user is None:
            return rows
        if (missing := rows.missing()).any():
            kept = np.flatnonzero(~missing)
            rows, user = rows.take(kept), user[kept]
        count = np.bincount(user, minlength=len(arm))
        values = np.where(count, np.bincount(user, rows.values, len(arm)), np.nan)
        if not self.is_ratio:
            return Observations(values)
        return Observations(values, np.bincount(user, rows.sizes, len(arm)).astype(np.float64))

    def curve(self, rows: Observations, mass: float) -> dict[str, Floats]:
        """The columns of the curve that shows one arm's rows, if it `HAS_CURVE`."""
        raise NotImplementedError

    def further_stats(self, stats: S) -> dict[str, Stats]:
        """Any others that ranking these rows needs."""
        return {}

    def impossible(self, stats: S) -> Mask:
        """The cells whose stats no rows could give."""
        return stats.impossible()

    def inferred_from(self, observed: CoMoments) -> "Estimand[Any]":
        """The metric that these rows turn out to be."""
        return self

    def of_totals(self, total: Floats, size: Floats, rows: Floats) -> S:
        """Stats that have the `totals` of these sums of observations."""
        raise NotImplementedError

    def model_variance(self, observed: CoMoments, arm: Indices) -> tuple[Floats, Floats]:
        """What each cell's variance grows with, and its total's variance at a dispersion of 1."""
        return observed.weight(), observed.weight()

    def chance_alone(self, mean: float, sizes: Floats, prior: Prior) -> Continuous:
        """Where the raw estimates of groups of these sizes would fall, if all had this mean."""
        raise NotImplementedError

    def validated(self, grouped: Grouped) -> Grouped:
        """The finished stats as the methods below take them, after any warning about them."""
        return grouped

    @abstractmethod
    def totals(self, stats: S) -> dict[str, Any]:
        """The `TOTALS` of each cell, and its `raw` estimate."""

    @abstractmethod
    def priors(self, grouped: Grouped, choice: PriorChoice) -> dict[str, Prior]:
        """The prior `chosen` to compare these cells under, and one `weaker` and one `stronger`."""

    @abstractmethod
    def posterior(self, stats: S, prior: Prior) -> Continuous:
        """For each cell."""

    @abstractmethod
    def log_bayes_factor_same(self, stats: S, prior: Prior) -> float:
        """The log evidence that the groups are alike, less that for a parameter each."""

    def bayes_factors(self, stats: S, priors: dict[str, Prior]) -> dict[str, tuple[Prior, float]]:
        """Each prior, with its `log_bayes_factor_same`."""
        return {name: (p, self.log_bayes_factor_same(stats, p)) for name, p in priors.items()}


@dataclass(frozen=True)
class Taken(Estimand[Any]):
    """A metric that reads the columns of another, and makes something else of a user's rows."""

    of: Estimand[Any] = field(kw_only=True)

    @property
    def given(self) -> dict[str, Any]:
        return self.of.given

    @property
    def columns(self) -> dict[str, str]:
        return self.of.columns

    @property
    def amounts(self) -> dict[str, bool]:
        return self.of.amounts

    def has_zero(self, batch: Batch) -> bool:
        return self.of.has_zero(batch)

    @property
    def subject(self) -> str:
        return self.of.subject


@dataclass(frozen=True, kw_only=True)
class Result:
    """A main table, with the prior and the rows behind it."""

    table: pa.Table
    prior: Prior
    coverage: Coverage
    rows: int
    left_out: int


def count_column(values: Floats) -> pa.Array:
    """Whole numbers as integers. Exposures and decayed counts stay as they are."""
    whole = np.all((values == np.rint(values)) & (values < 2.0**63))
    return pa.array(values.astype(np.int64) if whole else values)
