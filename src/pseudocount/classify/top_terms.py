"""The terms that tell most about each class."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import coo_array, csr_array

from pseudocount.classify.labels import Label
from pseudocount.classify.weights import Floats
from pseudocount.counting.spans import Ints

Names = Callable[[Ints], list[str]]

_PRIOR_ROWS = 2.0


def telling_terms(
    counts: csr_array, documents: Ints, classes: Sequence[Label], names: Names, top: int
) -> pa.Table:
    """`rank_terms`, with each term's documents shared among the classes as its counts are."""
    cells = counts.tocoo()
    terms = cells.coords[0]
    inside = cells.data * (documents[terms] / counts.sum(axis=1)[terms])
    totals = np.bincount(cells.coords[1], inside, len(classes)) + 1
    shared = coo_array((inside, cells.coords), shape=cells.shape)
    return rank_terms(shared, documents, totals / totals.sum(), classes, names, top)


def rank_terms(
    cells: coo_array,
    documents: Ints,
    shares: Floats,
    classes: Sequence[Label],
    names: Names,
    top: int,
) -> pa.Table:
    """Each class's `top` terms, by how much they raise its odds against all the other classes.

    A class's share of the documents that hold a term has a beta posterior, centred at first on its
    usual share. Terms are ranked by the lower end of a 95% interval for the rise in log odds, so
    one that was seen only once or twice cannot lead.
    """
    terms, labels = cells.coords
    shares = np.minimum(shares, 1 - 1e-9)[labels]
    a = cells.data + _PRIOR_ROWS * shares
    b = np.maximum(documents[terms] - cells.data, 0) + _PRIOR_ROWS * (1 - shares)
    log_odds = np.log(a / b) - np.log(shares / (1 - shares))
    lower = log_odds - 1.96 * np.sqrt(1 / a + 1 / np.maximum(b, 1))
    order = np.flatnonzero(log_odds > 0)
    order = order[np.lexsort((-lower[order], labels[order]))]
    order = order[np.arange(len(order)) - np.searchsorted(labels[order], labels[order]) < top]
    return pa.table(
        {
            "label": pa.array(classes).take(labels[order]),
            "term": pa.array(names(terms[order].astype(np.int64)), pa.string()),
            "rows": documents[terms[order]],
            "log_odds": log_odds[order],
            "lower": lower[order],
        }
    )
