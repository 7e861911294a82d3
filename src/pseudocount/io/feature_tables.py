"""How many times each sequence variant was seen in each sample."""

import io
import json
import re
from dataclasses import replace
from typing import Any, NamedTuple

import numpy as np
from scipy.sparse import csr_array, vstack

from pseudocount.errors import InputError, require_extra, warn
from pseudocount.io.batch import Batch
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.source import Source
from pseudocount.io.streams import open_bytes

_HDF5 = b"\x89HDF"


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


def read_feature_table(given: Any, options: ReadOptions) -> FeatureTable:
    """From BIOM, or a table whose first column names the features."""
    source = Source(given, ReadOptions(options.encoding, decimal=options.decimal, all_rows=True))
    if source.paths:
        with open_bytes(source.paths[0]) as stream:
            if re.match(rb'%s|\s*\{.*"(matrix_type|format_url)"' % _HDF5, stream.peek(), re.DOTALL):
                return _biom(stream.read(), source.paths[0])
    elif hasattr(given, "reset_index") and given.index.dtype.kind not in "iu":
        source = replace(source, data=given.reset_index())
    features: list[str] = []
    samples: list[str] = []
    parts = []
    for batch in source.batches(Wanted({"1": "table"}, rest=True)):
        samples = samples or _samples(batch)
        counts = np.nan_to_num([batch.numbers(name, counts=True) for name in samples]).T
        if np.any(counts < 0):
            raise batch.error(int((counts < 0).any(axis=1).argmax()), "a count is negative.")
        features += batch.labels("1").fill_null("").to_pylist()
        parts.append(csr_array(counts))
    return FeatureTable(features, samples, csr_array(vstack(parts)))


def _samples(batch: Batch) -> list[str]:
    """Not a column of lineages or sequences, nor one of totals."""
    found = {name: batch.numbers_and_others(name, counts=True) for name in list(batch.columns)[1:]}
    counts = {name: values for name, (values, other) in found.items() if other.mean() < 0.5}
    if not counts:
        raise InputError(f"{batch.source} has no counts. `table=` takes a column for each sample.")
    for name in [name for name in counts if name.lower() in ("total", "sum", "size")]:
        if np.allclose(2 * counts[name], np.nansum(list(counts.values()), axis=0)):
            warn(f"Left out the column {name!r}, which is the sum of the others.")
            del counts[name]
    return list(counts)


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
