"""How a classifier that began in format 3, or earlier, reads numbers and words.

A model works out each column's type from the cells that it counted, each time that it is opened.
Its tuning holds only for the reading that it was made with.
"""

from dataclasses import replace
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
import pyarrow.compute as arrow
from numpy.typing import NDArray

T = TypeVar("T")

_BRACKETED = r"^\s*[$€£¥₹]?\s*\([$€£¥₹]?\d[\d.,' ]*%?\)\s*$"
"""The negative amounts that format 3 knew. Formats 1 and 2 knew none."""


def reading_block(block: T, origin: Any) -> T:
    """A feature block as it must read numbers or words for a model with this origin."""
    if origin.version > 3:
        return block
    if tokeniser := getattr(block, "tokeniser", None):
        return replace(block, tokeniser=replace(tokeniser, suffixes=False))  # type: ignore[type-var]
    if hasattr(block, "format_3_cells"):
        return replace(block, format_3_cells=True)  # type: ignore[type-var]
    return block


def unread_pattern(encoder: Any) -> str | None:
    """`unread_brackets` as one regular expression, for the scorer."""
    if not encoder.format_3_cells:
        return None
    return r"\(" if encoder.format_2_cells else rf"^(?!{_BRACKETED}).*\("


def unread_brackets(texts: pa.Array, *, is_format_2: bool) -> NDArray[np.bool_]:
    """The cells with brackets that such a model has always counted as text."""
    unread = arrow.match_substring(texts, "(")
    if unread.true_count and not is_format_2:
        unread = arrow.and_not(unread, arrow.match_substring_regex(texts, _BRACKETED))
    return np.asarray(unread.fill_null(False))


def heaviest_row(saved: Any, rows: NDArray[Any]) -> float:
    """Such a file does not say what its rows weighed, so its sample stands for them."""
    is_weighted = saved.header["origin"].get("weight") or rows.dtype.kind == "f"
    if not is_weighted:
        return 1.0
    copies = saved.arrays.get("sample.copies", ())
    return float(np.max(copies if len(copies) else rows, initial=1))


def holds_vectors_of_rows(tuning: Any) -> bool:
    """Whether a tuning has a Gaussian process on the sampled vectors themselves."""
    return any(each.name.endswith(": neighbours") for each in tuning.folded)
