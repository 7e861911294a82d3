"""Array plumbing that lets a formula be written once, for flat arrays, and run on a million."""

from collections.abc import Callable, Sequence
from functools import wraps
from typing import Any

import numpy as np
from numpy.typing import ArrayLike, NDArray

Floats = NDArray[np.float64]
Ints = NDArray[np.int64]
Indices = NDArray[np.intp]
Mask = NDArray[np.bool_]

BLOCK = 16_384  # a formula's temporaries stay in cache


def floats(values: ArrayLike) -> Floats:
    """Doubles: an array, or a NumPy scalar for a single value."""
    return np.asarray(values, np.float64)[()]


def select(condition: ArrayLike, chosen: ArrayLike, otherwise: ArrayLike) -> Floats:
    """`np.where` that gives a scalar for scalars."""
    return floats(np.where(condition, chosen, otherwise))


def divide(top: ArrayLike, bottom: ArrayLike, otherwise: ArrayLike = 0.0) -> Floats:
    """The quotient, or `otherwise` where the divisor is zero."""
    with np.errstate(divide="ignore", invalid="ignore"):
        return select(np.equal(bottom, 0), otherwise, np.divide(top, bottom))


def sum_of_others(values: Floats, axis: int = -1) -> Floats:
    """For each entry, the sum of the rest. Subtracting from the total would lose a small rest."""
    values = np.moveaxis(values, axis, 0)
    others = np.zeros_like(values)
    others[1:] = np.cumsum(values[:-1], axis=0)
    others[:-1] += np.cumsum(values[:0:-1], axis=0)[::-1]
    return np.moveaxis(others, 0, axis)


def distinct(*columns: Floats) -> tuple[list[Floats], Indices]:
    """The distinct rows of some columns, and the position of each row among them."""
    import pyarrow as pa

    def encode(values: NDArray[Any]) -> tuple[Indices, int]:
        encoded = pa.array(values).dictionary_encode()
        return encoded.indices.to_numpy().astype(np.intp), len(encoded.dictionary)

    codes, size = np.zeros(len(columns[0]), np.intp), min(1, len(columns[0]))
    for column in columns:
        if column.strides != (0,):
            own, count = encode(column)
            codes, size = encode(codes * count + own) if size > 1 else (own, count)
    example = np.empty(size, np.intp)
    example[codes] = np.arange(len(codes))
    return [column[example] for column in columns], codes


def elementwise(formula: Callable[..., Floats]) -> Callable[..., Floats]:
    """Let a formula for flat arrays broadcast its positional arguments.

    Long inputs go in blocks, and once per distinct row when rows repeat, as small counts do. A
    formula may stack several results on a first axis. It runs with floating-point warnings off, so
    it can compute both sides of a `where`.
    """

    @wraps(formula)
    def broadcasting(*arguments: ArrayLike, **options: object) -> Floats:
        arrays = np.broadcast_arrays(*map(floats, arguments))
        columns = [array.reshape(-1) for array in arrays]
        codes = None
        if len(columns[0]) > 4 * BLOCK and _repeats_often(columns):
            columns, codes = distinct(*columns)
        with np.errstate(all="ignore"):
            blocks = [
                formula(*(column[start : start + BLOCK] for column in columns), **options)
                for start in range(0, max(len(columns[0]), 1), BLOCK)
            ]
        result = np.concatenate(blocks, axis=-1)
        if codes is not None:
            result = result.take(codes, axis=-1)
        return floats(result.reshape(result.shape[:-1] + arrays[0].shape))

    return broadcasting


def _repeats_often(columns: Sequence[Floats]) -> bool:
    sample = [column[:: len(column) // BLOCK] for column in columns]
    return len(distinct(*sample)[0][0]) < 0.9 * len(sample[0])


def log_softmax(scores: ArrayLike, axis: int = -1) -> Floats:
    """As SciPy's, which takes a tenth of a second to import and is slow on one row.

    >>> np.exp(log_softmax([0, 0, -np.inf])).tolist()
    [0.5, 0.5, 0.0]
    """
    logs = np.subtract(scores, np.max(scores, axis, keepdims=True))
    return np.asarray(logs - np.log(np.exp(logs).sum(axis, keepdims=True)))


def expit(logits: ArrayLike) -> Floats:
    """As SciPy's, for the same reason."""
    return np.asarray(np.exp(-np.logaddexp(0, np.negative(logits))))
