"""How a user's rows become one observation: whether there are any, their count, sum or mean."""

import re
from dataclasses import dataclass
from typing import Any

import numpy as np

from pseudocount.errors import InputError
from pseudocount.formats import suggestion
from pseudocount.io.batch import Batch
from pseudocount.metrics.base import Estimand, Taken
from pseudocount.metrics.co_moments import Observations
from pseudocount.metrics.conversions import Conversions
from pseudocount.metrics.events import Events
from pseudocount.metrics.means import Measurements
from pseudocount.metrics.percentiles import Percentile
from pseudocount.metrics.sums import Sums
from pseudocount.numerics.arrays import Indices

TIME = "time"
"""The take that is the time to a user's first event."""

_WORDS = ("any", "count", "sum", "mean", TIME)


def take_of(given: object) -> str:
    """
    >>> take_of("Sum"), take_of("median")
    ('sum', 'p50')
    """
    word = str(given).strip().lower().replace("median", "p50")
    if word in _WORDS or (re.fullmatch(r"p\d\d?(\.\d+)?", word) and float(word[1:]) > 0):
        return word
    raise InputError(
        f"`take=` is {', '.join(_WORDS)} or a percentile such as p95, not {given!r}."
        + suggestion(given, _WORDS)
    )


def taken(metric: Estimand[Any], word: str) -> Estimand[Any]:
    """What a take makes of these rows.

    >>> taken(Events("clicks"), "any").described("user")
    'the share of users with any clicks'
    """
    column = next(iter(metric.columns.values()), metric.subject)
    if metric.own_model or metric.IS_SUMMARY or metric.NEEDS_ROWS:
        raise InputError(f"`take=` needs plain rows of outcomes, counts or values, not {column!r}.")
    if word not in _WORDS:
        if metric.is_ratio or "count" in metric.columns:
            raise InputError(f"`take={word}` needs one measurement in each row. See `value=`.")
        return Percentile(float(word[1:]), of=metric)
    if word == "any":
        return AnyRow(of=metric)
    if word == "mean":
        return metric if metric.is_ratio else Mean(of=metric)
    if metric.RELATIVE or word == "count":
        return Count(column, of=metric)
    return Sum(of=metric)


@dataclass(frozen=True)
class AnyRow(Taken, Conversions):
    """A user is a success if any of their rows is not 0. A blank measurement is none."""

    @property
    def subject(self) -> str:
        return self.of.subject.partition(" per ")[0]

    def described(self, unit: str | None = None) -> str:
        return f"the share of users with any {self.subject}"

    @property
    def is_ratio(self) -> bool:
        return False

    def stats(self, batch: Batch) -> Sums:
        return Sums(self.observations(batch).values, np.ones(len(batch)))

    def observations(self, batch: Batch) -> Observations:
        rows = self.of.observations(batch)
        values = rows.values if self.of.RELATIVE else np.nan_to_num(rows.values)
        return Observations(np.sign(np.abs(values)), weights=rows.weights)

    def per_unit(self, rows: Observations, user: Indices | None, arm: Indices) -> Observations:
        return Observations(np.sign(super().per_unit(rows, user, arm).values))


@dataclass(frozen=True)
class Count(Taken, Events):
    """A user's successes or events; or, of measurements, the rows that have one."""

    @property
    def subject(self) -> str:
        return f"count of {self.of.subject.partition(' per ')[0]}"

    def described(self, unit: str | None = None) -> str:
        return f"the {self.subject} per {unit or 'user'}"

    @property
    def size_may_be_users(self) -> bool:
        return False

    def observations(self, batch: Batch) -> Observations:
        rows = self.of.observations(batch)
        values = rows.values if self.of.RELATIVE else 1.0 - np.isnan(rows.values)
        return Observations(values, weights=rows.weights)


@dataclass(frozen=True)
class Sum(Taken, Measurements):
    CAN_BE_CAPPED = True

    @property
    def subject(self) -> str:
        return next(iter(self.columns.values()))

    def described(self, unit: str | None = None) -> str:
        return f"{self.subject}, summed per {unit or 'user'},"

    def observations(self, batch: Batch) -> Observations:
        return self.of.observations(batch)._replace(sizes=None)


@dataclass(frozen=True)
class Mean(Taken, Measurements):
    """The mean of all rows: the ratio of users' sums to their numbers of rows."""

    def described(self, unit: str | None = None) -> str:
        return f"the mean of {self.subject} per row"

    @property
    def is_ratio(self) -> bool:
        return True

    def observations(self, batch: Batch) -> Observations:
        return self.of.observations(batch)
