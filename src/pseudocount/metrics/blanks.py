"""Blank cells: filling them as the user says, and asking where they may stand for zero.

Many exports leave a count of 0 blank, and leaving those rows out would flatter the worst groups. A
cell that is empty, ``NA`` or a dash is filled, but a code such as ``SUPP`` stays missing. A row
with no trials or exposure raises no question, nor do blanks at the end of a series, and no row in
the future is filled.
"""

from dataclasses import dataclass, replace
from typing import Any, Final, Literal, TypeAlias

import numpy as np

from pseudocount.errors import InputError, warn
from pseudocount.formats import counted
from pseudocount.io.batch import Batch
from pseudocount.metrics.base import Estimand, Taken
from pseudocount.metrics.lifetimes import Lifetimes
from pseudocount.metrics.percentages import number_of
from pseudocount.numerics.arrays import Mask

SKIP: Final = "skip"
Fill: TypeAlias = float | Literal["skip"]
"""What a blank cell stands for; or `SKIP`, if it is unknown and its row is to be left out."""


def fill_for(estimand: Estimand[Any] | None, given: object) -> Fill | None:
    """The keyword ``fill``, checked against what it is to fill."""
    if given is None:
        return None
    if str(given).strip().lower() == SKIP:
        return SKIP
    try:
        fill = number_of("fill", given)[0]
    except InputError:
        raise InputError(f"`fill=` takes a number or {SKIP}, not {given!r}.") from None
    if estimand is None or estimand.filled_column is None:
        raise InputError("`fill=` is for a column of outcomes, counts or values. Name one.")
    if estimand.RELATIVE and fill != 0:
        raise InputError(f"{estimand.filled_column!r} is a count, so `fill=` is 0 or {SKIP}.")
    return fill


def filled(batch: Batch, estimand: Estimand[Any] | None, fill: Fill | None) -> Batch:
    """With the blanks of the estimand's main column filled. A code such as ``SUPP`` is no blank."""
    if fill is None and isinstance(estimand, Lifetimes) and estimand.marks_only_events(batch):
        warn(f"Column {estimand.observed!r} marks only events, so a blank is no event yet.")
        return estimand.with_blanks_censored(batch)
    if estimand is None or estimand.filled_column is None or fill is None or fill == SKIP:
        return batch
    return batch.filled(estimand.filled_column, fill)


def possible_zeros(estimand: Estimand[Any], batch: Batch) -> Mask:
    """The rows whose count is empty, and whose trials or exposure would make a 0 matter."""
    name = estimand.filled_column
    if name is None or not (estimand.of if isinstance(estimand, Taken) else estimand).RELATIVE:
        return np.zeros(len(batch), np.bool_)
    empty = batch.empty(name)
    if empty.any():
        for size, is_count in estimand.amounts.items():
            if size != name:
                empty = empty & (batch.numbers_and_others(size, counts=is_count)[0] > 0)
    return empty


@dataclass(frozen=True)
class Blanks:
    """Many exports leave a count of 0 blank. Only a 0 elsewhere shows that this one does not."""

    possible_zeros: int = 0
    has_zero: bool = False
    were_censored: bool = False
    """Whether, in some batch, `filled` took blanks for users who have had no event yet."""

    def with_batch(self, estimand: Estimand[Any], batch: Batch) -> "Blanks":
        if isinstance(estimand, Lifetimes):
            return self + Blanks(0, estimand.has_zero(batch), estimand.marks_only_events(batch))
        if self.has_zero or estimand.has_zero(batch):
            return replace(self, has_zero=True)
        return self + Blanks(int(possible_zeros(estimand, batch).sum()))

    def __add__(self, other: "Blanks") -> "Blanks":
        return Blanks(
            self.possible_zeros + other.possible_zeros,
            self.has_zero or other.has_zero,
            self.were_censored or other.were_censored,
        )

    def check(self, estimand: Estimand[Any]) -> None:
        if self.possible_zeros and not self.has_zero:
            raise InputError(
                f"Column {estimand.filled_column!r} has {counted(self.possible_zeros, 'blank')} "
                "and no zeros, so a blank may stand for 0. If it does, give `fill=0`; to leave "
                f"such rows out, `fill={SKIP}`."
            )
        if self.were_censored and self.has_zero:
            raise InputError(
                f"One part of column {estimand.filled_column!r} marks only events, but another "
                "also marks users who have had none. If a blank means no event yet, give `fill=0`; "
                f"to leave such rows out, `fill={SKIP}`."
            )
