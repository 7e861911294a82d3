"""The share of a run's reads whose taxon the reference lacks, estimated from the run.

Calibration gives each read a likelihood ratio L of being novel. The share s then has likelihood
∏ (s L + 1 − s), and a beta prior whose mode is the share among the calibration's fragments.
"""

from collections.abc import Iterable, Iterator
from itertools import chain

import numpy as np
import scipy

from pseudocount.classify.statistics.weights import Floats
from pseudocount.counting.spans import Spans
from pseudocount.counting.vocabulary import content_hashes
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import SEQUENCE
from pseudocount.numerics.arrays import expit

_HEAD = 50_000
"""The reads that are held back, so that a stream is read once and in bounded memory."""
_SURVEYED = 1_000
"""The distinct reads among those that are scored, which gives the share to about 0.03."""
PRIOR_READS = 30
"""The weight of the prior, in reads. With fewer distinct reads than this, it is used as it is."""


def surveyed(batches: Iterable[Batch]) -> tuple[list[Batch], Iterator[Batch]]:
    """Distinct reads that stand for the run, however it is cut into batches; and the whole run."""
    rest, held, head, room = iter(batches), [], [], _HEAD
    while room > 0 and (reads := next(rest, None)) is not None:
        held.append(reads)
        head.append(reads[:room])
        room -= len(reads)
    if not head:
        return [], rest
    hashes = np.concatenate([content_hashes(Spans.of(each.columns[SEQUENCE])) for each in head])
    chosen = np.zeros(len(hashes), np.bool_)
    chosen[np.unique(hashes, return_index=True)[1][:_SURVEYED]] = True
    parts = zip(head, np.split(chosen, np.cumsum(list(map(len, head)))[:-1]), strict=True)
    return [reads.filter(kept) for reads, kept in parts if kept.any()], chain(held, rest)


def novel_share_of(log_ratios: Floats, prior: float) -> float:
    """The posterior mode: the log posterior is concave, so its slope has one root.

    Thirty reads that are surely novel weigh as much as the prior:

    >>> round(novel_share_of(np.full(30, 50.0), prior=0.2), 6)
    0.6
    """
    if len(log_ratios) < PRIOR_READS:
        return prior
    log_ratios = np.sort(log_ratios)  # so that the order of the reads changes no rounding

    def excess(share: float) -> float:
        novel = expit(log_ratios + scipy.special.logit(share)).sum()
        return float(novel + PRIOR_READS * prior - share * (len(log_ratios) + PRIOR_READS))

    return float(scipy.optimize.brentq(excess, 0, 1))
