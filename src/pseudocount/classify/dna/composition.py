"""The counts of each taxon in each sample."""

import re
from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pyarrow as pa
from scipy.sparse import csr_array

from pseudocount.classify.data.copies import Counts, tidy
from pseudocount.classify.dna.calls import Caller, identifiers
from pseudocount.classify.dna.placing import UNASSIGNED
from pseudocount.classify.dna.ranks import Ranks, bare
from pseudocount.errors import InputError, warn
from pseudocount.io.batch import Batch
from pseudocount.io.biom import biom_text
from pseudocount.io.feature_tables import FeatureTable, annotation
from pseudocount.io.lineages import to_last_name
from pseudocount.io.readers.sequences import SEQUENCE

UNCLASSIFIED = "unclassified"
"""Ends a lineage that could not be called as deep as was asked."""


@dataclass(frozen=True)
class Composition:
    rank: str
    taxa: list[str]
    samples: list[str]
    counts: Counts
    """Taxa × samples, the commonest first."""
    ranks: Ranks
    variants: tuple[FeatureTable, list[str]] | None = None
    """The table that was added up, and each feature's taxon, unless a rank was asked for."""

    @property
    def table(self) -> pa.Table:
        return pa.table(
            [pa.array(self.taxa, pa.string()), *self.counts.T], ["Taxon", *self.samples]
        )

    def biom(self) -> str:
        """A row for each variant if they are kept, or else for each taxon."""
        by_taxon = FeatureTable(self.taxa, self.samples, csr_array(self.counts))
        table, taxa = self.variants or (by_taxon, self.taxa)
        return biom_text(table, list(map(self._by_rank, taxa)))

    def _by_rank(self, taxon: str) -> list[str]:
        """A name for every rank down to this one, since some readers place them by position."""
        lineage = [] if taxon == UNASSIGNED else taxon.removesuffix(f";{UNCLASSIFIED}").split(";")
        names = dict(zip(self.ranks.places(lineage), map(bare, lineage), strict=True))
        prefixes = self.ranks.prefixes()[: self.ranks.names.index(self.rank) + 1]
        return [prefix + names.get(at, "") for at, prefix in enumerate(prefixes)]

    def krona(self) -> str:
        """The samples together, as ktImportText reads them."""
        totals = zip(self.counts.sum(axis=1).tolist(), self.taxa, strict=True)
        return "".join(
            "\t".join([str(count), *(bare(n) for n in taxon.split(";") if _is_name(n))]) + "\n"
            for count, taxon in totals
        )


def _is_name(name: str) -> bool:
    return bare(name) not in ("", UNCLASSIFIED)


def composition(
    caller: Caller, batches: Iterable[Batch], rank: str | None, table: FeatureTable | None
) -> Composition:
    """Without a table, a read counts as its ``;size=``, in its ``;sample=`` or its file."""
    ranks = caller.model.ranks
    lineages = caller.model.scorer.tree.lineages
    placer = caller.placer()
    place = len(ranks.names) - 1 if rank is None else ranks.place_of(rank)

    def named(taxon: int, depth: int) -> str:
        places = [at for at in ranks.places(lineages[taxon][:depth]) if at <= place]
        names = list(to_last_name(lineages[taxon][: len(places)]))
        if names and places[len(names) - 1] != place:
            names.append(UNCLASSIFIED)
        return ";".join(names) or UNASSIGNED

    calls: dict[str, str] = {}
    sizes: Counter[tuple[str, str]] = Counter()
    files: set[str] = set()
    for reads in placer.survey(batches):
        placed = placer.place(reads)
        taxa = map(named, placed.taxa.tolist(), placed.depths(caller.confidence).tolist())
        names = map(str, identifiers(reads).to_pylist())
        files.add(reads.source)
        for at, (name, taxon) in enumerate(zip(names, taxa, strict=True)):
            if table:
                bases = reads.columns[SEQUENCE][at].cast(pa.large_string()).as_py() or ""
                calls |= dict.fromkeys(
                    [name, name.partition(";")[0], "".join(bases.split())], taxon
                )
            elif (size := annotation(name, "size") or "1").isdecimal():
                sizes[taxon, annotation(name, "sample") or reads.source] += int(size)
            else:
                raise reads.error(at, f"its size, {size!r}, is not a count.")
    placer.check_fit()
    variants = None
    if table:
        table, called = _named(table, calls)
        variants = (table, called) if rank is None else None
        table = table._replace(features=called)
    else:
        short = _sample_names(files)
        owners = [short.get(name, name) for _, name in sizes]
        samples = {name: at for at, name in enumerate(dict.fromkeys(owners))}
        cells = list(sizes.values()), (np.arange(len(sizes)), [samples[name] for name in owners])
        table = FeatureTable([taxon for taxon, _ in sizes], list(samples), csr_array(cells))
    found, rows = np.unique(table.features, return_inverse=True)
    counts = (
        csr_array((np.ones(len(rows)), (rows, np.arange(len(rows))))) @ table.counts
    ).toarray()
    order = np.argsort(-counts.sum(axis=1), kind="stable")
    return Composition(
        ranks.names[place],
        found[order].tolist(),
        table.samples,
        tidy(counts[order]),
        ranks,
        variants,
    )


def _sample_names(files: set[str]) -> dict[str, str]:
    """The shortest that tell them apart: to the first dot, without extensions, or the whole path.

    >>> sorted(_sample_names({"run/pond.1.fastq.gz", "run/pond.2.fastq.gz"}).values())
    ['pond.1', 'pond.2']
    """
    for ending in r"\..*", r"\.\w+(\.(gz|bz2|xz|zst|zip))?$":
        names = {file: re.sub(ending, "", Path(file).name) for file in files}
        if len(set(names.values())) == len(files):
            return names
    return {file: file for file in files}


def _named(table: FeatureTable, calls: dict[str, str]) -> tuple[FeatureTable, list[str]]:
    """The table and each feature's taxon. Features are identifiers or DNA, in rows or columns."""
    for each in table, table.transposed():
        taxa = [calls.get(name) or calls.get(name.partition(";")[0]) for name in each.features]
        if any(taxa):
            if None in taxa:
                warn(
                    f"{taxa.count(None):,} of the table's features, such as "
                    f"{each.features[taxa.index(None)][:60]!r}, have no sequence, and count as "
                    "unassigned."
                )
            return each, [taxon or UNASSIGNED for taxon in taxa]
    raise InputError(
        f"No feature of `table=` has a sequence. It begins with {table.features[0][:60]!r}, "
        f"and the sequences with {next(iter(calls))[:60]!r}."
    )
