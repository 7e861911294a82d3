"""A generated reference the size of SILVA: 400,000 sequences of 1,500 bases in 50,000 taxa.

It is a single run, and does not test accuracy.
"""

import pandas as pd

from benchmarks import datasets


def run(bench):
    reference = enumerate(datasets.related_sequences(400_000, 50_000, seed=1))
    records = ((f"s{number}\t{lineage}", bases) for number, (lineage, bases) in reference)
    datasets.write_fasta(bench.folder / "reference.fasta", records)
    truth, reads = zip(*datasets.related_sequences(5_000, 50_000, seed=2), strict=True)
    datasets.write_fasta(bench.folder / "reads.fasta", enumerate(read[500:750] for read in reads))
    cost = bench.command("train", "reference.fasta", "-o", "silva.model")
    size = (bench.folder / "silva.model").stat().st_size / 1e6
    yield {"Task": "`train`"} | cost.cells() | {"Result": f"a {size:,.0f} MB model"}
    cost = bench.command("predict", "silva.model", "reads.fasta", "--confidence", "0")
    right = (pd.read_csv(bench.folder / "output", sep="\t")["Taxon"] == list(truth)).mean()
    yield {"Task": "`predict`, 5,000 reads"} | cost.cells() | {"Result": f"{right:.1%} right"}
