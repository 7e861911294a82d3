"""A table of the lineage of each sequence."""

import re
from collections import Counter
from dataclasses import replace
from itertools import combinations
from typing import NamedTuple

import pyarrow as pa
import pyarrow.compute as arrow

from pseudocount.errors import warn
from pseudocount.io.atomic import StrPath
from pseudocount.io.batch import Batch
from pseudocount.io.lineages import is_placeholder, ranks
from pseudocount.io.numbers import Spellings
from pseudocount.io.options import Form, ReadOptions, Wanted
from pseudocount.io.source import Source

_RANK = re.compile(
    r"(?i)(super|sub|infra)?"
    r"(domain|realm|kingdom|phylum|division|class|order|family|tribe|genus|species)|supergroup"
)


class Taxonomy(NamedTuple):
    lineages: dict[str, str]
    """By identifier."""
    rank_names: tuple[str, ...] | None
    """From the header, if it names the ranks."""


def read_taxonomy(path: StrPath, options: ReadOptions, *, checked: bool = True) -> Taxonomy:
    """The first column has the identifiers, and a header is just one more row.

    Unless `checked`, a column need not nest to be a rank, as in a model of format 1 or 2.
    """
    wanted = Wanted(dict.fromkeys("12", "taxonomy"), rest=True, form=Form.TAXONOMY)
    options = replace(options, no_header=True, all_rows=True, query=None, where=None)
    batches = list(Source(path, options).batches(wanted))
    columns = {
        name: pa.concat_arrays([_cells(batch, name) for batch in batches])
        for name in list(batches[0].columns)[1:]
    }
    used = _lineage_columns(columns, checked)
    if checked and len(used) > 1:
        used = _nested({name: columns[name].to_pylist() for name in used}, batches[0].source)
    taxonomy: dict[str, str] = {}
    for batch in batches:
        lineages = _joined(batch, used)
        rows = zip(_cells(batch, "1").to_pylist(), lineages.to_pylist(), strict=True)
        for index, (name, lineage) in enumerate(rows):
            known = taxonomy.setdefault(name, lineage) if name else lineage
            if known != lineage and ranks(known) != ranks(lineage):
                advice = "The first column must identify each sequence."
                raise batch.error(index, f"{name!r} is repeated, with another lineage. {advice}")
    return Taxonomy(taxonomy, _rank_names([columns[name] for name in used]))


def _cells(batch: Batch, name: str) -> pa.Array:
    return arrow.utf8_trim_whitespace(batch.text(name).cast(pa.string()).fill_null(""))


def _joined(batch: Batch, names: list[str]) -> pa.Array:
    if len(names) == 1:
        return _cells(batch, names[0])
    cells = (batch.categories(name).cast(pa.string()).fill_null("") for name in names)
    return arrow.binary_join_element_wise(*cells, ";")


def _lineage_columns(columns: dict[str, pa.Array], checked: bool) -> list[str]:
    """The column of whole lineages; or, if there is none, those that may each be a rank."""
    joined = {name: arrow.match_substring(each, ";").true_count for name, each in columns.items()}
    if len(columns) == 1 or joined["2"]:
        return ["2"]
    if not checked:
        return [name for name, each in columns.items() if name == "2" or not _is_numbers(each)]
    if not any(_RANK.fullmatch(each[0].as_py()) for each in columns.values()):
        for name, each in columns.items():
            if 2 * joined[name] >= len(each):
                return [name]
    return [name for name, each in columns.items() if not _is_numbers(each)] or ["2"]


def _is_numbers(cells: pa.Array) -> bool:
    """Such as a confidence, or a taxon's number in a database."""
    below = cells[1 if len(cells) > 1 else 0 :]
    values = [cell for cell in below.unique().to_pylist() if not is_placeholder(cell)]
    return bool(values) and Spellings(pa.array(values, pa.string())).all_numbers()


def _nested(columns: dict[str, list[str]], source: str) -> list[str]:
    """Without the columns that cut across the others. One that is headed as a rank always stays."""
    headed = {name for name, cells in columns.items() if _RANK.fullmatch(cells[0])}
    body = {name: cells[1:] if headed else cells for name, cells in columns.items()}
    clashes = [
        {upper, lower}
        for upper, lower in combinations(columns, 2)
        if not {upper, lower} <= headed and _cuts_across(body[upper], body[lower])
    ]
    kept = list(columns)
    while clashes:
        # One clash does not say which of two columns is at fault, unless the other is a rank.
        blame = Counter[str]()
        for pair in clashes:
            blame.update(dict.fromkeys(sorted(pair - headed), 2 if pair & headed else 1))
        worst, weight = blame.most_common(1)[0]
        if weight < 2:
            break
        warn(
            f"{source}: column {worst} ({columns[worst][0][:40]!r}) does not nest with the others, "
            "so it is not taken as a rank. If it is one, join the ranks with ; in one column."
        )
        kept.remove(worst)
        clashes = [pair for pair in clashes if worst not in pair]
    return kept


def _cuts_across(upper: list[str], lower: list[str]) -> bool:
    """Whether most of the lower names have several parents. A few homonyms are usual."""
    pairs = set(zip(upper, lower, strict=True))
    parents = Counter(b for a, b in pairs if not is_placeholder(a) and not is_placeholder(b))
    return 2 * sum(count > 1 for count in parents.values()) > len(parents)


def _rank_names(columns: list[pa.Array]) -> tuple[str, ...] | None:
    if columns[0][-1].as_py().lower() == "root":
        columns = columns[1:]
    header = [name.strip() for column in columns for name in column[0].as_py().split(";")]
    names = tuple(name.capitalize() if _RANK.fullmatch(name) else name for name in header)
    is_header = any(map(_RANK.fullmatch, names)) and all(names)
    return names if is_header and len(set(map(str.lower, names))) == len(names) else None
