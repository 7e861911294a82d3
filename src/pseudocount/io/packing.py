"""Arrays in as few bits as hold them exactly."""

from typing import Any

import numpy as np
from numpy.typing import NDArray
from scipy.sparse import csr_array

from pseudocount.io.container import Arrays, Saved, require


def _narrowed(numbers: NDArray[Any]) -> NDArray[Any]:
    return numbers.astype(np.min_scalar_type(int(numbers.max(initial=0))))


def _unsigned(saved: Saved, name: str, limit: int, length: int | None) -> NDArray[Any]:
    numbers = saved.array(name, saved.arrays[name].dtype, length)
    is_inside = numbers.dtype.kind == "u" and (not len(numbers) or numbers.max() < limit)
    require(is_inside, f"{name} points outside the model")
    return numbers


def finite(saved: Saved, name: str, dtype: Any, *shape: int | None) -> NDArray[Any]:
    """The named array, which must hold no NaN or infinity."""
    numbers = saved.array(name, dtype, *shape)
    require(np.isfinite(numbers).all(), f"{name} is not finite")
    return numbers


def pack_floats(name: str, numbers: NDArray[Any]) -> Arrays:
    """As their distinct values, and the place of each among those."""
    # `np.unique` would do, at twice the memory, and a model can have tens of millions of cells.
    order = np.argsort(numbers)
    rising = np.asarray(numbers[order], np.float64)
    is_new = rising[1:] != rising[:-1]
    distinct = np.append(rising[:1], rising[1:][is_new])
    del rising
    codes = np.zeros(len(numbers), np.min_scalar_type(np.count_nonzero(is_new)))
    codes[order[1:]] = np.cumsum(is_new, dtype=codes.dtype)
    return {f"{name}.distinct": distinct, f"{name}.codes": codes}


def unpack_floats(saved: Saved, name: str, length: int) -> NDArray[np.float64]:
    distinct = finite(saved, f"{name}.distinct", np.float64, None)
    return np.asarray(distinct[_unsigned(saved, f"{name}.codes", len(distinct), length)])


def pack_cells(name: str, cells: csr_array) -> Arrays:
    """Terms × classes, as how many cells each term has, and each cell's class and value."""
    cells = cells if cells.has_sorted_indices else cells.sorted_indices()
    return {
        f"{name}.sizes": _narrowed(np.diff(cells.indptr)),
        f"{name}.classes": _narrowed(cells.indices),
        **pack_floats(f"{name}.values", cells.data),
    }


def unpack_cells(saved: Saved, name: str, terms: int, classes: int) -> csr_array:
    sizes = _unsigned(saved, f"{name}.sizes", classes + 1, terms)
    offsets = np.append(0, np.cumsum(sizes, dtype=np.int64))
    columns = _unsigned(saved, f"{name}.classes", classes, int(offsets[-1]))
    values = unpack_floats(saved, f"{name}.values", len(columns))
    index = np.int32 if offsets[-1] < 2**31 else np.int64
    return csr_array((values, columns.astype(index), offsets.astype(index)), (terms, classes))
