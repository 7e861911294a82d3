"""Several labels a row.

Such a row is counted once under each of its labels, and once under `EVERY_ROW`. A label's counts
against those are then all that it takes to judge it, and they merge and forget like any others.
"""

import ast
import json
import re
from collections.abc import Iterable, Sequence
from contextlib import suppress
from functools import lru_cache
from typing import Any

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

from pseudocount.io.batch import Batch
from pseudocount.io.spelling import MIXED, is_text, label_of, spelling

EVERY_ROW = ""
"""No label is empty, and this sorts before them all."""
LISTS = pa.list_(pa.string())
LIST_TYPES = list, tuple, set, frozenset, np.ndarray

_SEPARATORS = "[,;|]"
_LIST = r"""^\s*\[\s*(["'].*["']|[-\d., ]*)\s*\]\s*$"""
"""As JSON or Python writes one. ``[urgent]`` and ``[0, 5)`` are single labels."""
_MARKS = ["0", "1", "false", "true", "no", "yes"]
"""Those at odd places say that a row has the label."""
_respelled = lru_cache(2**14)(label_of)


def is_list(value: Any) -> bool:
    return isinstance(value, LIST_TYPES)


def holds_lists(column: pa.Array) -> bool:
    if is_text(column) or column.type == MIXED:
        texts = column if is_text(column) else column.field("text")
        if not arrow.match_substring(texts, "[").true_count:
            return False
        listed = arrow.match_substring_regex(texts, _LIST)
        # The bins of a number, such as [0, 5] and (5, 9], are not lists.
        worded = arrow.match_substring_regex(texts.filter(listed), "[\"']").true_count
        return bool(worded or 0 < listed.true_count == len(texts) - texts.null_count)
    return hasattr(column.type, "value_type")


def label_lists(cells: Iterable[Any], separator: str | None = None) -> pa.Array:
    """Each cell's distinct labels. A cell is a list, a list written out, or separated labels.

    >>> label_lists([["b", "a"], '["a, b"]', "a; b", "", None]).to_pylist()
    [['a', 'b'], ['a, b'], ['a', 'b'], [], None]
    """

    def labels(cell: Any) -> list[str]:
        if isinstance(cell, str):
            cell = _listed(cell, separator)
        parts = cell if is_list(cell) else [cell]
        return sorted(
            {_respelled(p if type(p) is str else spelling(p)) for p in parts} - {EVERY_ROW}
        )

    return pa.array([None if cell is None else labels(cell) for cell in cells], LISTS)


def _listed(cell: str, separator: str | None) -> list[Any]:
    if re.match(_LIST, cell):
        for read in (json.loads, ast.literal_eval):
            with suppress(ValueError, SyntaxError, RecursionError):
                return list(read(cell.strip()))
    return cell.split(separator) if separator else re.split(_SEPARATORS, cell)


def labels_from_indicators(batch: Batch, names: Sequence[str]) -> pa.Array:
    """Each row's labels, from a column of 0 and 1 for each. Null if any of its cells is empty."""
    marks = np.empty((len(batch), len(names)), np.int64)
    for at, name in enumerate(names):
        cells = batch.categories(name).cast(pa.string())
        places = arrow.index_in(arrow.utf8_lower(cells), pa.array(_MARKS))
        if places.null_count > cells.null_count:
            row = arrow.index(arrow.and_(places.is_null(), cells.is_valid()), True).as_py()
            raise batch.error(
                row,
                f"{cells[row].as_py()[:60]!r} in column {name!r} is not 0 or 1. Several columns of "
                "labels must each say whether a row has that label.",
            )
        marks[:, at] = places.fill_null(-1)
    labels = np.array(names, object)
    return label_lists(None if row.min() < 0 else labels[row % 2 == 1] for row in marks)


def one_label_a_row(batch: Batch, lists: pa.Array) -> tuple[Batch, pa.Array]:
    rows = np.append(np.arange(len(batch)), np.asarray(lists.value_parent_indices()))
    return batch.take(rows), pa.concat_arrays([pa.repeat(EVERY_ROW, len(batch)), lists.flatten()])


def as_lists(labels: pa.Array, chosen: NDArray[np.bool_], scores: NDArray[Any]) -> pa.Array:
    """The `chosen` labels of each row, highest score first."""
    rows, columns = np.nonzero(chosen)
    order = np.lexsort((-scores[rows, columns], rows))
    offsets = np.append(0, np.cumsum(chosen.sum(axis=1)))
    return pa.ListArray.from_arrays(offsets, labels.take(columns[order]))


def membership(lists: pa.Array, labels: pa.Array) -> NDArray[np.bool_]:
    """Rows × labels. Those that are not among the `labels` are passed over."""
    found = np.zeros((len(lists), len(labels) + 1), np.bool_)
    columns = np.asarray(arrow.index_in(lists.flatten(), labels).fill_null(-1))
    found[np.asarray(lists.value_parent_indices()), columns] = True
    return found[:, :-1]
