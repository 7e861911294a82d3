"""The columns of one `update`, with their rows matched by label."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from pseudocount.distributions.keys import factorise
from pseudocount.distributions.labels import Axis, is_labelled_vector, matched, positions


def matched_rows(
    columns: dict[str, Any], vectors: Mapping[str, Axis] | None = None
) -> dict[str, Any]:
    """The columns in one order of rows. `vectors` has the last axis of any that is a table.

    Without `by`, the keys of a dict of numbers are groups.
    """
    vectors, rows = vectors or {}, Axis("rows")
    given = {name: value for name, value in columns.items() if value is not None}
    cells = [value for name, value in given.items() if name not in vectors]
    by = given.pop("by", None)
    if by is None:
        by = next((list(each) for each in cells if isinstance(each, Mapping)), None)
        names_rows = by is not None
    else:
        names_rows = not is_labelled_vector(by) and any(_lists_labels(by, each) for each in cells)
    if names_rows:
        rows.order("by", by if hasattr(by, "equals") else list(by), len(by))
    elif by is not None:
        by = matched("by", by, rows)
    for name, value in given.items():
        axes = [rows, vectors[name]] if name in vectors else [rows]
        given[name] = matched(name, value, *axes, counts=name == "counts")
    return columns | given | ({} if by is None else {"by": by})


def _lists_labels(by: Any, column: Any) -> bool:
    """Whether `by`, which has no labels of its own, is a list of those of a column."""
    if not is_labelled_vector(column) or isinstance(by, str) or not hasattr(by, "__len__"):
        return False
    labels = list(column) if isinstance(column, Mapping) else column.index
    if by is labels:
        return True
    if not isinstance(labels, list) and labels.dtype.kind in "iu" and labels.name is None:
        return False  # these only number the rows
    keys, codes = factorise("by", by)
    has_blanks = getattr(labels, "nlevels", 1) == 1 and getattr(labels, "hasnans", False)
    if len(keys) < len(codes) or not len(keys) or has_blanks:
        return False
    found = positions(factorise("labels", labels)[0], keys) >= 0
    # Words in common are no accident, and the rest are then slips to report. Numbers may be one.
    return bool(np.any(found) if isinstance(keys[0], str) else np.all(found))
