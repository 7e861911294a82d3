"""Reading a table's cells as counts, amounts and outcomes, with errors that name the row."""

from collections.abc import Callable

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from pyarrow import types

from pseudocount.errors import InputError
from pseudocount.formats import shortened
from pseudocount.io.batch import Batch
from pseudocount.io.options import Wanted
from pseudocount.io.spelling import MIXED, is_text
from pseudocount.numerics.arrays import Floats, Mask

LARGEST_COUNT = 2.0**53
"""Above this, a float cannot hold every whole number."""
LARGEST_NUMBER = 1e100
"""Its cube is still a finite float."""

_OUTCOMES = dict.fromkeys(["1", "true", "t", "yes", "y"], 1.0)
_OUTCOMES |= dict.fromkeys(["0", "false", "f", "no", "n"], 0.0)


def no_batch(wanted: Wanted) -> Batch:
    """A batch of no rows, whose stats are where a sum starts."""
    return Batch(
        "", dict.fromkeys(wanted.required, pa.array([], pa.string())), np.zeros(0, np.int64)
    )


def no_rows(left_out: int, wanted: Wanted) -> InputError:
    names = ", ".join(map(repr, wanted.required))
    cause = f"All {left_out:,} rows lack a value in one of {names}" if left_out else "No rows"
    return InputError(f"{cause}, so there is nothing to learn from.")


def finite_numbers(batch: Batch, name: str, *, counts: bool = False) -> Floats:
    """A column as numbers whose squares can be summed, NaN where missing."""
    values = batch.numbers(name, counts=counts)
    fault = f"in column {name!r} is too large; the limit is {LARGEST_NUMBER:g}."
    refuse(batch, np.abs(values) > LARGEST_NUMBER, lambda at: f"{values[at]:g} {fault}")
    return values


def amounts(batch: Batch, name: str, *, counts: bool = False) -> Floats:
    values = finite_numbers(batch, name, counts=counts)
    refuse(batch, values < 0, lambda at: f"{values[at]:g} in column {name!r} is negative.")
    return values


def are_fractions(values: Floats) -> Mask:
    with np.errstate(invalid="ignore"):  # an infinity is refused elsewhere
        return np.asarray(np.abs(values - np.rint(values)) > 1e-6)


def fractions_in(batch: Batch, name: str) -> Mask:
    """Which cells of a column of counts are not whole."""
    if types.is_integer(batch.columns[name].type):
        return np.zeros(len(batch), np.bool_)
    return are_fractions(batch.numbers_and_others(name, counts=True)[0])


def are_percentages(batch: Batch, name: str) -> Mask:
    """Which cells are written with a % sign."""
    column = batch.columns[name]
    if is_text(column) or column.type == MIXED:
        texts = batch.text(name)
        if b"%" in bytes(texts.buffers()[2] or b""):  # far quicker than a search of each cell
            return np.asarray(arrow.match_substring(texts, "%").fill_null(False))
    return np.zeros(len(batch), np.bool_)


def whole_counts(batch: Batch, name: str) -> Floats:
    values = amounts(batch, name, counts=True)
    wrong = fractions_in(batch, name) | are_percentages(batch, name)
    _refuse_uncountable(batch, name, values, wrong)
    return np.rint(values)


def hits(batch: Batch, name: str, trials: Floats | None = None) -> Floats:
    """Successes or events. ``47%`` is that share of the `trials`.

    They may be fractions, as where advertisements share the credit for a sale, if a survey is there
    to tell them from a column of rates. But a lone ``1.204`` may be a number of thousands.
    """
    values, is_share = amounts(batch, name, counts=True), are_percentages(batch, name)
    is_fraction = fractions_in(batch, name) & ~is_share
    may_be_fractions = name in batch.surveyed and name not in batch.notation.guessed
    wrong = (is_fraction & (not may_be_fractions)) | (is_share & (trials is None))
    _refuse_uncountable(batch, name, values, wrong)
    counts = np.rint(values)
    counts[is_fraction] = values[is_fraction]
    if trials is None or not is_share.any():
        return counts
    fault = f"in column {name!r} is more than all the trials."
    refuse(batch, is_share & (values > 1), lambda at: f"{100 * values[at]:g}% {fault}")
    return np.where(is_share, values * trials, counts)


def _refuse_uncountable(batch: Batch, name: str, values: Floats, wrong: Mask) -> None:
    refuse(
        batch,
        wrong | (values > LARGEST_COUNT),
        lambda at: (
            f"{batch.text(name)[at].as_py().strip()} in column {name!r} is not a count (a whole "
            "number up to 9e15). Is it a rate or a measurement? If its mark could separate "
            "thousands, say which is the decimal one with `decimal=`."
        ),
    )


def outcomes(batch: Batch, name: str, success: str | None) -> Floats:
    """1 for a success, 0 for a failure and NaN for a missing cell."""
    kind = batch.columns[name].type
    if success is None and (
        types.is_boolean(kind) or types.is_integer(kind) or types.is_floating(kind)
    ):
        numbers = batch.numbers(name)
        if _are_zero_or_one(numbers):
            return numbers
    cells = batch.codes(name, categories=True)
    words = [cell and normalised_outcome(cell) for cell in cells.dictionary.to_pylist()]
    if success is None:
        meanings = [_OUTCOMES.get(word, -1.0) if word else np.nan for word in words]
    else:
        meanings = [
            float(word == normalised_outcome(success)) if word else np.nan for word in words
        ]
    values: Floats = np.array([*meanings, np.nan])[np.asarray(cells.indices.fill_null(-1))]
    refuse(
        batch,
        values < 0,
        lambda at: (
            f"{shortened(cells[at].as_py())!r} in column {name!r} is not 1/0, true/false or "
            "yes/no. Name the value that is a success with `success=`, or see `category=`."
        ),
    )
    return values


def _are_zero_or_one(numbers: Floats) -> bool:
    """Apart from those that are missing."""
    return bool(np.isnan(numbers[(numbers != 0) & (numbers != 1)]).all())


def numbers_or_outcomes(batch: Batch, name: str) -> Floats:
    """A column of numbers, or one of yes and no as 1 and 0."""
    if are_outcomes(batch, name):
        return outcomes(batch, name, None)
    return finite_numbers(batch, name)


def are_outcomes(batch: Batch, name: str, *, counts: bool = False) -> bool:
    """Whether a column's first word is a yes or a no, and it has no numbers but 0 and 1."""
    values, other = batch.numbers_and_others(name, counts=counts)
    if not other.any() or not _are_zero_or_one(values):
        return False
    return normalised_outcome(batch.text(name)[int(other.argmax())].as_py()) in _OUTCOMES


def normalised_outcome(cell: str) -> str:
    """An outcome without its case or a spreadsheet's zeros. True is 1, as some formats have it."""
    word = cell.strip().casefold()
    whole, _, fraction = word.replace(",", ".").partition(".")
    word = whole if whole.isdecimal() and not fraction.strip("0") else word
    return {"true": "1", "false": "0"}.get(word, word)


def refuse(batch: Batch, bad: Mask, fault: Callable[[int], str]) -> None:
    if bad.any():
        at = int(bad.argmax())
        raise batch.error(at, fault(at))
