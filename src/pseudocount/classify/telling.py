"""The terms that tell most about each class."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pseudocount.classify.labels import Label
from pseudocount.counting.spans import Ints

_PRIOR_ROWS = 2.0


def telling_terms(
    cells: csr_array,
    documents: Ints,
    classes: Sequence[Label],
    names: Callable[[Ints], list[str]],
    top: int,
) -> pa.Table:
    """Each class's `top` terms, by how much they raise its odds against all the other classes.

    A class's share of the documents that hold a term has a beta posterior. Terms are ranked by the
    lower end of its 95% interval in log odds, so one seen only once or twice cannot lead.
    """
    cells = cells.tocoo()
    terms, labels = cells.coords
    by_term = np.bincount(terms, cells.data, len(documents))
    inside = cells.data * documents[terms] / by_term[terms]
    shares = np.bincount(labels, inside, len(classes)) + 1
    shares = np.minimum(shares / shares.sum(), 1 - 1e-9)[labels]
    a = inside + _PRIOR_ROWS * shares
    b = np.maximum(documents[terms] - inside, 0) + _PRIOR_ROWS * (1 - shares)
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
