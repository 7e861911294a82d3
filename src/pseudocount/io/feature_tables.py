"""How many times each sequence variant was seen in each sample."""

import io
import json
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array, vstack

from pseudocount.errors import InputError, require_extra, warn
from pseudocount.formats import counted
from pseudocount.io.batch import Batch
from pseudocount.io.options import Form, ReadOptions, Wanted
from pseudocount.io.source import Source
from pseudocount.io.streams import open_bytes
from pseudocount.io.total_labels import coded
from pseudocount.io.totals import Ledger, find_totals, report

_HDF5 = b"\x89HDF"
_MOST = 1e15
"""The largest count that a cell may hold."""


class FeatureTable(NamedTuple):
    features: list[str]
    samples: list[str]
    counts: csr_array

    def transposed(self) -> "FeatureTable":
        return FeatureTable(self.samples, self.features, csr_array(self.counts.T))


def annotation(header: str, name: str) -> str | None:
    """
    >>> annotation("asv1;sample=soil;size=12;", "size")
    '12'
    """
    return found[1] if (found := re.search(f";{name}=([^;]*)", header)) else None


def read_feature_table(given: Any, options: ReadOptions, name: str = "`table=`") -> FeatureTable:
    """From BIOM, or a table whose first column names the features. Messages call it `name`."""
    table = _read(given, options, name)
    cells = table.counts.tocoo()
    if not (possible := (cells.data >= 0) & (cells.data < _MOST)).all():
        at = possible.argmin()
        raise InputError(
            f"In {name}, {table.features[cells.row[at]][:60]!r} has {cells.data[at]:g} in "
            f"{table.samples[cells.col[at]][:60]!r}. A count is from 0 to {_MOST:g}."
        )
    return table if options.all_rows else without_totals(table, name)


def without_totals(table: FeatureTable, name: str) -> FeatureTable:
    rows = _without_totals(table, "row", name)
    return _without_totals(rows.transposed(), "column", name).transposed()


def _without_totals(table: FeatureTable, line: str, name: str) -> FeatureTable:
    """Without its rows of totals. `line` is what they are called in the file."""
    # Some pipelines call a variant's total its size.
    labels = ["total" if each == "size" else each.strip() for each in table.features]
    if not labels:
        return table
    texts, codes, words = coded([pa.array(labels, pa.large_string())])
    # The table is sparse and may be huge, so each stretch of plain rows is summed into one.
    marked = np.r_[0, np.flatnonzero(words), len(labels) - 1]
    edges = np.unique(np.r_[marked, marked + 1])
    starts = edges[:-1]
    stretches = csr_array((np.ones(len(labels)), np.arange(len(labels)), edges))
    sums, is_count = (stretches @ table.counts).toarray(), np.ones(len(table.samples), np.bool_)
    ledger = Ledger(texts, codes[starts], words[starts], 1, sums, is_count, np.diff(edges))
    verdict = find_totals(ledger)
    names = [f"the {line} {table.features[at]!r}" for at in starts]
    report(ledger, verdict, names.__getitem__, name, line)
    rest = np.delete(np.arange(len(labels)), starts[verdict.left_out])
    return FeatureTable([table.features[at] for at in rest], table.samples, table.counts[rest])


def _read(given: Any, options: ReadOptions, name: str) -> FeatureTable:
    source = Source(given, ReadOptions(options.encoding, decimal=options.decimal, all_rows=True))
    if source.paths:
        with open_bytes(source.paths[0]) as stream:
            if re.match(rb'%s|\s*\{.*"(matrix_type|format_url)"' % _HDF5, stream.peek(), re.DOTALL):
                return _biom(stream.read(), source.paths[0])
    elif hasattr(given, "reset_index") and given.index.dtype.kind not in "iu":
        source = replace(source, data=given.copy().reset_index())
    features: list[str] = []
    samples: list[str] = []
    parts, missing = [], 0
    for batch in source.batches(Wanted(rest=True, form=Form.COUNTS)):
        samples = samples or _samples(batch)
        counts = np.transpose([batch.numbers(each, counts=True) for each in samples])
        missing += int((gaps := np.isnan(counts)).sum())
        features += batch.labels(next(iter(batch.columns))).fill_null("").to_pylist()
        parts.append(csr_array(np.where(gaps, 0, counts)))
    if missing:
        warn(f"In {name}, {counted(missing, 'missing cell')} counted as 0.")
    return FeatureTable(features, samples, csr_array(vstack(parts)))


def _samples(batch: Batch) -> list[str]:
    """Not a column of lineages or sequences."""
    others = {n: batch.numbers_and_others(n, counts=True)[1] for n in list(batch.columns)[1:]}
    if found := [name for name, other in others.items() if other.mean() < 0.5]:
        return found
    raise InputError(f"{batch.source} has no counts. It needs a column for each sample.")


def _biom(content: bytes, path: str) -> FeatureTable:
    require_extra("biom", "biom", "h5py")
    import biom
    import h5py

    try:
        if content.startswith(_HDF5):
            table = biom.Table.from_hdf5(h5py.File(io.BytesIO(content)))
        else:
            table = biom.Table.from_json(json.loads(content))
    except (OSError, KeyError, ValueError, biom.exception.BiomException) as error:
        raise InputError(f"{path} is not a whole BIOM table ({error}).") from error
    features, samples = (list(map(str, table.ids(axis))) for axis in ("observation", "sample"))
    return FeatureTable(features, samples, csr_array(table.matrix_data))
