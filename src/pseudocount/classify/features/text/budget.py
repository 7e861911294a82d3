"""Keeping the counts of terms within a budget of memory, by dropping the rarest.

This is Manku and Motwani's lossy counting. A dropped term that comes again starts from nothing, so
each count is short by at most the sum of the thresholds, which `TermCounts.lost` keeps.
"""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from pseudocount.classify.statistics.term_counts import TermCounts

DEFAULT_MEGABYTES = 2_000
"""What training may take when `memory` is not given."""
_FIXED_BYTES = 800e6
"""The interpreter and its libraries, the rows in hand and the tuner, as measured."""
_TERM_BYTES = 130
"""For each term. Measured at the peak, when tables are growing, merging or being saved."""
_CELL_BYTES = 60
"""For each pair of a term and a class, measured in the same way."""


def allowance(megabytes: int) -> float:
    """The bytes that a budget leaves for terms."""
    return max(megabytes * 1e6 - _FIXED_BYTES, megabytes * 1e6 / 4)


def footprint(terms: Any, cells: Any) -> Any:
    return _TERM_BYTES * terms + _CELL_BYTES * cells


def footprint_of(counts: TermCounts) -> int:
    return int(footprint(len(counts.terms), counts.cells.nnz))


def within(families: Mapping[str, TermCounts], room: float) -> dict[str, TermCounts]:
    """Each family may have an equal share, and what a small one leaves goes to the others."""
    kept = dict(families)
    for at, name in enumerate(sorted(families, key=lambda name: footprint_of(families[name]))):
        kept[name] = _commonest(families[name], room / (len(families) - at))
        room -= footprint_of(kept[name])
    return kept


def _commonest(counts: TermCounts, room: float) -> TermCounts:
    if footprint_of(counts) <= room:
        return counts
    documents = np.ceil(counts.documents).astype(np.int64).clip(0, 2**20)
    sizes = np.bincount(documents, footprint(1, np.diff(counts.cells.indptr)))
    rare = int(np.searchsorted(np.cumsum(sizes), sizes.sum() - room))
    return replace(counts.only(documents > rare), lost=counts.lost + rare)
