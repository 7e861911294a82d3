"""Each read's lineage, as tables."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

import pyarrow as pa

from pseudocount.classify.dna.model import DnaClassifier
from pseudocount.errors import warn
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import IDENTIFIER

QIIME_COLUMNS = ["Feature ID", "Taxon", "Confidence"]


@dataclass(frozen=True)
class Caller:
    model: DnaClassifier
    confidence: float

    def __call__(self, batches: Iterable[Batch]) -> Iterator[pa.Table]:
        earlier: list[str] = []
        for reads in batches:
            names = reads.columns.get(IDENTIFIER, pa.array(reads.rows)).to_pylist()
            _warn_of_repeats(reads, names, set(earlier))
            placed = self.model.place(reads)
            columns = [earlier := names]
            for depths in (placed.depths(self.confidence), placed.depths(0)):
                columns += [self.model.names(placed.taxa, depths), placed.at(depths).tolist()]
            yield pa.table(columns, [*QIIME_COLUMNS, "label", "probability"])


def _warn_of_repeats(reads: Batch, names: list[str], seen: set[str]) -> None:
    """Only among nearby reads, so that memory does not grow with the file."""
    for index, name in enumerate(names):
        if name in seen:
            warn(str(reads.error(index, "an earlier record has the same identifier.")))
            return
        seen.add(name)
