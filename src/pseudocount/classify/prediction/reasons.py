"""Each row's strongest reasons: the largest shares that `explain` would give it, for many rows."""

from collections.abc import Hashable

import numpy as np
import pyarrow as pa

from pseudocount.classify.features.base import Rows, TermOdds
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ints
from pseudocount.counting.threads import in_threads
from pseudocount.errors import noted
from pseudocount.io.batch import Batch

_CELL_COST = 4
"""The work of one row for one class, in the units of `PIECE`."""


def reasons_for(
    model: BlockClassifier, inputs: Batch, scores: Floats, chosen: Ints, most: int
) -> pa.Array:
    """For each row, the terms that most favour its `chosen` label over the likeliest other."""
    if model.several:  # each label is weighed against the first class, which has every row
        first, second = chosen + 1, np.zeros_like(chosen)
    else:
        is_chosen = np.arange(scores.shape[1]) == chosen[:, None]
        first, second = chosen, np.where(is_chosen, -np.inf, scores).argmax(axis=1)

    def of_piece(piece: tuple[slice, list[Rows]]) -> pa.Array:
        cut, rows = piece
        by_key: dict[Hashable, TermOdds] = {}
        for block, own in zip(model.frozen, rows, strict=True):
            for share in block.evidence(own).shares:
                for each in share.contrasts(first[cut], second[cut]):
                    if each.key in by_key:
                        each = each._replace(log_odds=each.log_odds + by_key[each.key].log_odds)
                    by_key[each.key] = each
        return _strongest(list(by_key.values()), len(first[cut]), most)

    with noted([]):  # scoring has already warned of these cells
        rows = [block.read(inputs) for block in model.frozen]
    pieces = model.settings.pieces(rows, _CELL_COST * len(model.classes))
    return pa.concat_arrays(list(in_threads(of_piece, pieces)))


def _strongest(contrasts: list[TermOdds], count: int, most: int) -> pa.Array:
    """Only the terms that are listed are named, since that is the slow part."""
    rows = np.concatenate([np.zeros(0, np.int64), *(each.rows for each in contrasts)])
    log_odds = np.concatenate([np.zeros(0), *(each.log_odds for each in contrasts)])
    order = np.flatnonzero(log_odds > 0)
    order = order[np.lexsort((-log_odds[order], rows[order]))]
    sizes = np.bincount(rows[order], minlength=count)
    ranks = np.arange(len(order)) - np.repeat(np.cumsum(sizes) - sizes, sizes)
    listed = order[ranks < most]
    names, start = np.empty(len(listed), object), 0
    for each in contrasts:
        own = (listed >= start) & (listed < start + len(each.rows))
        names[own] = each.names(listed[own] - start)
        start += len(each.rows)
    offsets = np.append(0, np.cumsum(np.minimum(sizes, most)))
    return pa.ListArray.from_arrays(offsets, pa.array(names, pa.string()))
