"""Examples that are fingerprinted on their way to being counted."""

from collections.abc import Iterator

import numpy as np
import pyarrow as pa

from pseudocount.classify.data.copies import copies_of
from pseudocount.classify.data.kinds import DNA, JOINED, TEXT, Examples
from pseudocount.classify.data.origin import Origin
from pseudocount.io.batch import Batch
from pseudocount.io.frames import SOURCE, as_column
from pseudocount.io.options import Wanted
from pseudocount.io.readers.sequences import SEQUENCE
from pseudocount.io.seen_inputs import Fingerprints


def fingerprinted(
    examples: Examples, found: Fingerprints, kind: str | None, origin: Origin, *, by_file: bool
) -> Iterator[tuple[Batch, pa.Array]]:
    """The same examples. What a model learns of each row, and no other column, goes to `found`."""
    names = [JOINED] if kind == TEXT else [SEQUENCE] if kind == DNA else sorted(origin.inputs)
    for rows, labels in examples:
        columns = list(rows.columns.values())
        places = Wanted(optional=names).locate(list(rows.columns), rows.source)
        cells = [as_column(columns[at]) for at in places.values()]
        copies = copies_of(rows)
        weights = pa.array(np.ones(len(rows)) if copies is None else copies)
        found.add(rows.source if by_file else SOURCE, [labels, weights, *cells])
        yield rows, labels
