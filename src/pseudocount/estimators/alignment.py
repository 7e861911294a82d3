"""Matching what goes with the rows of X, such as their weights, to those rows.

X and y go by position, as everywhere in scikit-learn.
"""

from typing import Any

import numpy as np

from pseudocount.errors import InputError
from pseudocount.io.labelled import by_label


def aligned(name: str, values: Any, X: Any, y: Any) -> Any:
    """A Series in the order of the index of X, or else of y. Anything else is left as it is."""
    indexes = [each.index for each in (X, y) if _is_pandas(each)]
    if not (indexes and _is_pandas(values)) or any(map(values.index.equals, indexes)):
        return values
    own, rows = values.index, indexes[0]
    fits = own.is_unique and len(own) == len(rows) and rows.isin(own).all()
    if not fits and by_label(values) is None:
        return values
    # An index of 0, 1, 2 may be the rows' labels, or be there only because a Series needs one.
    is_unclear = np.array_equal(own, range(len(own))) or not rows.equals(indexes[-1])
    if not fits or is_unclear:
        raise InputError(
            f"The index of `{name}=` is not that of the rows. To match by label, give it as "
            f"{name}.loc[X.index]; to match by position, as {name}.to_numpy()."
        )
    return values.loc[rows]


def row_weights(weights: Any, X: Any, y: Any, labels: Any) -> Any:
    """From one for each row, or from a dict or Series that has one for each class.

    `labels` are those of y, as an array of NumPy's or Arrow's.
    """
    is_by_row = _is_pandas(weights) and len(weights) == len(labels)
    if is_by_row or (of_class := by_label(weights)) is None:
        return aligned("sample_weight", weights, X, y)
    labels = labels.tolist()
    for label in labels:
        if not np.isscalar(label) or label not in of_class:
            raise InputError(
                f"`sample_weight=` takes a weight for each row or for each class, and has none "
                f"for {label!r}."
            )
    return [of_class[label] for label in labels]


def _is_pandas(values: Any) -> bool:
    return hasattr(values, "iloc") and not hasattr(values, "compute")
