"""A table of the lineage of each sequence."""

from dataclasses import replace

import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.io.atomic import StrPath
from pseudocount.io.batch import Batch
from pseudocount.io.lineages import ranks
from pseudocount.io.numbers import Spellings
from pseudocount.io.options import Form, ReadOptions, Wanted
from pseudocount.io.source import Source


def read_taxonomy(path: StrPath, options: ReadOptions) -> dict[str, str]:
    """The lineage of each identifier in the first column. A header is just one more row."""
    taxonomy: dict[str, str] = {}
    wanted = Wanted(dict.fromkeys("12", "taxonomy"), rest=True, form=Form.TAXONOMY)
    for batch in Source(path, replace(options, no_header=True, all_rows=True)).batches(wanted):
        lineages = _lineages(batch).fill_null("")
        rows = zip(
            arrow.utf8_trim_whitespace(batch.text("1")).to_pylist(),
            lineages.to_pylist(),
            strict=True,
        )
        for index, (name, lineage) in enumerate(rows):
            known = taxonomy.setdefault(name, lineage) if name else lineage
            if known != lineage and ranks(known) != ranks(lineage):
                advice = "The first column must identify each sequence."
                raise batch.error(index, f"{name!r} is repeated, with another lineage. {advice}")
    return taxonomy


def _lineages(batch: Batch) -> pa.Array:
    """The second column; or, in a table with a column for each rank, all those from it on."""
    second, later = batch.text("2"), list(batch.columns)[2:]
    if not later or arrow.match_substring(second, ";").true_count:
        return second
    later = [name for name in later if not _is_confidence(batch.categories(name))]
    names = (batch.categories(name).cast(pa.string()).fill_null("") for name in ["2", *later])
    return arrow.binary_join_element_wise(*names, ";")


def _is_confidence(cells: pa.Array) -> bool:
    values = cells[1 if len(cells) > 1 else 0 :].drop_null()
    return bool(len(values)) and Spellings(values).all_numbers()
