"""More columns for a table model, as if they had been there, and empty, in every row so far."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import pyarrow as pa

from pseudocount.classify.features.columns.cells import Terms, text_keys
from pseudocount.classify.features.columns.power_sums import PowerSums
from pseudocount.classify.prediction.blocks import BlockClassifier
from pseudocount.classify.prediction.settings import TableSettings
from pseudocount.classify.statistics.class_stats import positions
from pseudocount.classify.statistics.sample import EVERYTHING, Sample, joined, unjoined
from pseudocount.counting.spans import Ints, Spans, binary_array, buffers
from pseudocount.counting.vocabulary import Vocabulary, Words64


def widened(model: BlockClassifier, names: Sequence[str]) -> BlockClassifier:
    """Columns are kept in order of name, so the old ones may get new numbers."""
    before = model.settings
    assert isinstance(before, TableSettings)
    settings = replace(before, columns=(*before.columns, *names))
    places = positions(before.columns, settings.columns)
    blank = settings.count_evenly([]).over(model.classes).parts
    parts = {**blank, **model.stats.parts}
    old = parts["values"].terms.strings()
    new = _renumbered(old, places)
    parts["values"] = replace(parts["values"], terms=Vocabulary.of(new))
    sums = blank["moments"].sums.copy()
    if before.columns:
        sums[places] = parts["moments"].sums
    parts["moments"] = PowerSums(sums)
    if "sample" in parts:
        sample: Sample = parts["sample"]
        blocks = unjoined(sample.contents, len(before.blocks))
        cells = np.full((len(sample.hashes), len(settings.columns)), np.nan).view(np.uint64)
        if before.columns:
            kept = buffers(blocks.pop(0))[0].view(np.uint64).reshape(-1, len(places))
            cells[:, places] = _rekeyed(kept, old, new)
        rows = binary_array(
            cells.ravel().view(np.uint8), cells[:1].nbytes * np.arange(len(cells) + 1)
        )
        parts["sample"] = _with_contents(
            sample, joined([Spans.of(each) for each in (rows, *blocks)])
        )
    origin = replace(model.origin, inputs=(*model.origin.inputs, *names))
    stats = replace(model.stats, parts=parts)
    return type(model)(settings, stats, origin, seen_inputs=model.seen_inputs, costs=model.costs)


def _renumbered(terms: pa.Array, places: Ints) -> pa.Array:
    """A term begins with the number of its column."""
    data, offsets = buffers(terms)
    data = data.copy()
    numbers = places[Terms.of(terms).columns].astype("<u4")
    data[offsets[:-1, None] + np.arange(4)] = numbers.view(np.uint8).reshape(-1, 4)
    return binary_array(data, offsets)


def _rekeyed(cells: Words64, old: pa.Array, new: pa.Array) -> Words64:
    """A text cell's key depends on its term."""
    keys = dict(zip(*(text_keys(Spans.of(each)).tolist() for each in (old, new)), strict=True))
    distinct, inverse = np.unique(cells, return_inverse=True)
    changed = np.array([keys.get(bits, bits) for bits in distinct.tolist()], np.uint64)
    return np.asarray(changed[inverse].reshape(cells.shape))


def _with_contents(sample: Sample, contents: Spans) -> Sample:
    """The rows have new hashes, so the old cutoff no longer describes them."""
    rows = binary_array(contents.data, np.append(contents.starts[:1], contents.stops))
    # A hash is that of the content, XOR that of anything else that tells rows apart.
    hashes = (
        sample.hashes ^ sample.hashes_of(Spans.of(sample.contents)) ^ sample.hashes_of(contents)
    )
    changed = replace(sample, contents=rows, hashes=hashes, cutoff=EVERYTHING)
    return changed.joined([], bounded=True)
