"""The terms that tell most about each class."""

from collections.abc import Callable, Sequence

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray
from scipy.sparse import coo_array, csr_array

from pseudocount.classify.data.labels import Label
from pseudocount.classify.statistics.term_counts import canonical_order
from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Ids, Ints, Spans
from pseudocount.counting.threads import pieces
from pseudocount.counting.vocabulary import Vocabulary

Names = Callable[[Ints], list[str]]

FEWEST_ROWS = 3
"""A word or a category is shown only if so many training rows hold it."""

_PRIOR_ROWS = 2.0
"""The strength, in rows, of the prior that a term is spread as the classes are."""
_AT_ONCE = 2**18
"""Terms or cells. Ranking takes about 100 bytes for each, so a large model is ranked in parts."""
_FREELY = 0.1
"""Of the use of the commonest word."""
_FUNCTION_WORDS = """
a about after all also am an and any are as at be been before but by can could did do does for from
had has have he her here him his how i if in into is it its just me my no not of on or our out she
so some than that the their them then there these they this those to too up us was we were what
when where which who why will with would you your d ll m re s t ve don
"""


def function_words(words: Vocabulary) -> Ids:
    """The ids of the English ones, which a small set cannot tell from the rest."""
    return words.find(Spans.of(pa.array(_FUNCTION_WORDS.split())))


def are_common(
    counts: csr_array, documents: Ints, heaviest: float, several: bool
) -> NDArray[np.bool_]:
    """The terms whose counts fewer than `FEWEST_ROWS` rows could not have given.

    With `several` labels, a row is counted under each of its classes.
    """
    most = heaviest * (np.diff(counts.indptr) if several else 1)
    return np.asarray(documents > (FEWEST_ROWS - 1) * most)


def distinctive_terms(
    counts: csr_array,
    documents: Ints,
    classes: Sequence[Label],
    names: Names,
    top: int,
    shown: NDArray[np.bool_],
    everyday: Ids | None = None,
) -> pa.Table:
    """`rank_terms`, with each term's documents shared among the classes as its counts are.

    Only the `shown` terms are listed. Ties go by their hashes, and not by the order of the rows.
    """
    sums = counts.sum(axis=1)
    per_count = np.divide(documents, sums, out=np.zeros(len(sums)), where=sums != 0)
    totals = per_count @ counts + 1
    ids = np.flatnonzero(shown)
    runs = np.array_split(ids, len(ids) // _AT_ONCE + 1)
    spelled = pa.concat_arrays([pa.array(names(run), pa.large_string()) for run in runs])
    ids = ids[canonical_order(spelled)]
    by_class = counts[ids].tocsc()

    def ranked(labels: slice) -> pa.Table:
        cells = by_class[:, labels].tocoo()
        terms = ids[cells.coords[0]]
        places = terms, cells.coords[1] + labels.start
        shared = coo_array((cells.data * per_count[terms], places), shape=counts.shape)
        return rank_terms(shared, documents, totals / totals.sum(), classes, names, top, everyday)

    return pa.concat_tables(map(ranked, pieces(np.diff(by_class.indptr), _AT_ONCE)))


def rank_terms(
    cells: coo_array,
    documents: Ints,
    shares: Floats,
    classes: Sequence[Label],
    names: Names,
    top: int,
    everyday: Ids | None = None,
) -> pa.Table:
    """Each class's `top` terms, by how much they raise its odds against all the other classes.

    A class's share of the documents that hold a term has a beta posterior, centred at first on its
    usual share. Terms are ranked by the lower end of a 95% interval for the rise in log odds, so
    one that was seen only once or twice cannot lead. With `everyday` words, those come last, and
    so do any that the other classes use freely too, which finds them in other languages.
    """
    terms, labels = cells.coords
    shares = np.minimum(shares, 1 - 1e-9)[labels]
    a = cells.data + _PRIOR_ROWS * shares
    b = np.maximum(documents[terms] - cells.data, 0) + _PRIOR_ROWS * (1 - shares)
    log_odds = np.log(a / b) - np.log(shares / (1 - shares))
    lower = log_odds - 1.96 * np.sqrt(1 / a + 1 / np.maximum(b, 1))
    order = np.flatnonzero(log_odds > 0)
    uninformative = np.zeros(len(terms), np.bool_)
    if everyday is not None:
        elsewhere = documents[terms] - cells.data
        usual = documents.max(initial=0) * (1 - shares)
        uninformative = np.isin(terms, everyday) | (elsewhere > np.maximum(_FREELY * usual, 5))
    order = order[np.lexsort((-lower[order], uninformative[order], labels[order]))]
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
