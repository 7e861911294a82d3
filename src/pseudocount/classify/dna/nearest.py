"""Each read's nearest reference sequence, which a model does not keep."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import pairwise
from typing import Any, NamedTuple, Self

import numpy as np
import pyarrow as pa

from pseudocount.classify.data.inputs import Inputs
from pseudocount.classify.data.kinds import Examples
from pseudocount.classify.data.roles import Roles
from pseudocount.classify.dna.index import FULL_WEIGHT, Index
from pseudocount.classify.dna.profiles import Profiles, profiles_of
from pseudocount.classify.dna.settings import bases_of, record_pieces
from pseudocount.counting.kmers import BASES, Bases
from pseudocount.counting.spans import Ids, Ints
from pseudocount.errors import InputError, require_extra
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import IDENTIFIER
from pseudocount.io.source import Source

_CANDIDATES = 8
"""The references with the most words of a read, which are aligned with it."""
_MOST_ERRORS = 0.3
"""As a share of the aligned bases. Unrelated DNA aligns with about 0.45."""
_LEAST_OVERLAP = 32
"""In bases. Less could be chance."""
_LETTERS = np.frombuffer(f"{BASES}N".encode(), np.uint8)
_COLUMNS = {
    "nearest": pa.string(),
    "nearest_taxon": pa.string(),
    "identity": pa.float64(),
    "coverage": pa.float64(),
    "exact_matches": pa.string(),
}


class Alignment(NamedTuple):
    score: int
    identity: float
    coverage: float


def _spelled(bases: Bases) -> list[str]:
    letters = _LETTERS[bases.codes[: bases.offsets[-1]]].tobytes().decode()
    return [letters[start:stop] for start, stop in pairwise(bases.offsets.tolist())]


def _aligned(read: str, reference: str) -> Alignment | None:
    """Either may overhang the other at no cost."""
    from cutadapt.align import Aligner

    found = Aligner(read, _MOST_ERRORS, min_overlap=_LEAST_OVERLAP).locate(reference)
    if not found:
        return None
    start, stop, first, last, score, errors = found
    return Alignment(
        score, 1 - errors / max(stop - start, last - first), (stop - start) / len(read)
    )


@dataclass(frozen=True)
class References:
    k: int
    names: list[str]
    lineages: list[str]
    sequences: list[str]
    sizes: Ints
    """The distinct words of each."""
    index: Index
    """In which each sequence is a taxon of its own."""

    @classmethod
    def read(cls, model: Any, data: Any, taxonomy: Any = None) -> Self:
        inputs, source = Inputs.of(model, Source(data), Roles(taxonomy=taxonomy))
        return cls.of(model.settings.k, inputs.examples(source.batches(inputs.wanted())))

    @classmethod
    def of(cls, k: int, examples: Examples) -> Self:
        require_extra("dna", "cutadapt")
        names, lineages, sequences = list[str](), list[str](), list[str]()
        profiles = list[Any]()
        for records, labels in examples:
            named = IDENTIFIER in records.columns
            names += records.text(IDENTIFIER).to_pylist() if named else list(map(str, records.rows))
            lineages += labels.to_pylist()
            for piece in record_pieces(records):
                bases = bases_of(records, piece)
                sequences += _spelled(bases)
                each = np.arange(len(bases.offsets) - 1)
                profiles += profiles_of(*bases.words(k), each).values()
        if not names:
            raise InputError("`nearest=` has no sequence with a lineage.")
        words = Profiles(profiles)
        index = Index.of(words, np.ones(len(names), np.int64), k)
        return cls(k, names, lineages, sequences, words.sizes(), index)

    def nearest(self, reads: Batch) -> pa.Table:
        """A row for each read, which is empty if no reference aligns with it."""
        rows = list[dict[str, Any]]()
        for piece in record_pieces(reads, len(self.names)):
            forward = bases_of(reads, piece)
            strands = []
            every = np.ones(len(forward.offsets) - 1, np.bool_)
            for bases in forward, forward.reverse_complemented(every):
                offsets, words = bases.words(self.k)
                shared = self.index.totals(offsets, words) // FULL_WEIGHT
                strands.append(zip(_spelled(bases), np.diff(offsets), shared, strict=True))
            rows += map(self._row, zip(*strands, strict=True))
        return pa.Table.from_pylist(rows, pa.schema(_COLUMNS))

    def _row(self, strands: Iterable[tuple[str, int, Ids]]) -> dict[str, Any]:
        strands = [each for each in strands if len(each[0]) >= _LEAST_OVERLAP and each[1]]
        if not strands:
            return {}
        exact = [(each[0], at) for each in strands for at in self._exact(*each)]
        read, _, shared = max(strands, key=lambda each: each[2].max())
        likely = [(read, at) for at in np.argsort(-shared, kind="stable")[:_CANDIDATES].tolist()]
        aligned = [
            (found, at)
            for strand, at in exact[:_CANDIDATES] + likely
            if (found := _aligned(strand, self.sequences[at]))
        ]
        if not aligned:
            return {}
        found, at = max(aligned, key=lambda each: each[0].score)
        taxa = " | ".join(sorted({self.lineages[at] for _, at in exact}))
        cells = self.names[at], self.lineages[at], found.identity, found.coverage, taxa or None
        return dict(zip(_COLUMNS, cells, strict=True))

    def _exact(self, read: str, words: int, shared: Ids) -> list[int]:
        """The references that hold the whole read, or that it holds whole."""
        possible = np.flatnonzero((shared == np.minimum(words, self.sizes)) & (shared > 0))
        return [
            at
            for at in possible.tolist()
            if len(sequence := self.sequences[at]) >= _LEAST_OVERLAP
            and (read in sequence or sequence in read)
        ]
