"""DADA2's sequence table, which is both the reads and their counts: each heading is a variant."""

import re
from pathlib import Path

from pseudocount.io.feature_tables import FeatureTable, read_feature_table
from pseudocount.io.options import Form, Wanted
from pseudocount.io.readers.sequences import holds_sequences
from pseudocount.io.source import Source
from pseudocount.io.streams import open_bytes

_VARIANT = re.compile("[ACGTN]{32,}", re.IGNORECASE)
"""Too long to be a column's name by chance."""


def sequence_table(source: Source) -> FeatureTable | None:
    """The variants by samples, if most of the source's columns are headed by DNA."""
    headings = _headings(source)
    if not headings or 2 * sum(bool(_VARIANT.fullmatch(name)) for name in headings) < len(headings):
        return None
    table = read_feature_table(source.data, source.options).transposed()
    rows = [at for at, name in enumerate(table.features) if _VARIANT.fullmatch(name)]
    return FeatureTable([table.features[at] for at in rows], table.samples, table.counts[rows])


def _headings(source: Source) -> list[str]:
    """Of one stored table, or of a frame. A pipe cannot be looked at and then read."""
    if source.options.query or source.options.where:
        return []
    if len(source.paths) == 1 and Path(source.paths[0]).is_file():
        with open_bytes(source.paths[0]) as stream:
            if holds_sequences(stream, source.options.encoding):
                return []
    elif source.template is None:
        return []
    head = source.head(Wanted(form=Form.COUNTS))
    return list(head.columns) if head else []
