"""Values that come under labels: in a dict, or in a pandas Series."""

from collections.abc import Mapping
from typing import Any

from pseudocount.errors import InputError


def by_label(values: Any) -> Mapping[Any, Any] | None:
    """None if they have no labels. A Series has none if its index only numbers its rows."""
    if isinstance(values, Mapping):
        return values
    if not (hasattr(values, "iloc") and values.ndim == 1):
        return None
    index = values.index
    if index.dtype.kind in "iu" and not index.name and values.name not in ("count", "proportion"):
        return None  # those two names are what `value_counts` gives
    if index.has_duplicates:
        raise InputError(f"The Series has the label {index[index.duplicated()][0]!r} twice.")
    return dict(values.items())
