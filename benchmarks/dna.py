"""Short reads against RDP training set 9, beside mothur and vsearch. Each runs as a command."""

import re

import dnaio
import numpy as np
import pandas as pd

from benchmarks import datasets
from benchmarks.measure import race

_WHOLE = "Whole lineage right"


def run(bench):
    truth = _prepare(bench)
    tools = {"pseudocount": _pseudocount, "mothur": _mothur, "vsearch": _vsearch}
    tools = {name: tool for name, tool in tools.items() if name == "pseudocount" or bench.has(name)}
    bench.command("train", "reference.fasta", "--taxonomy", "reference.tax", "-o", "warm.model")
    bench.command("predict", "warm.model", "reads.fasta")
    many = {}
    for name, tool in tools.items():
        cost, calls = tool(bench, "reads.fasta", trained=False)
        right = np.array([calls[read][0] == lineage for read, lineage in truth.items()])
        confidence = np.array([calls[read][1] for read in truth])
        for cutoff in (0.8, 0.65) if name == "pseudocount" else (0.8,):
            called = confidence >= cutoff
            yield {
                "Tool": f"{name}, cut-off {cutoff}",
                _WHOLE: f"{right.mean():.3f}",
                "Called to the end": f"{called.mean():.3f}",
                "Right when called": f"{right[called].mean():.3f}",
            } | cost.cells()
        many[name] = tool(bench, "many.fasta", trained=True)[0].seconds
    ours = many.pop("pseudocount")
    for name, seconds in many.items():
        yield race("Classify 20,000 distinct reads", ours, name, seconds)


def _prepare(bench):
    """Write the reference in each tool's form, and the reads. Returns the reads' lineages."""
    lines = (bench.data / "dna/rdp-trainset9.tax").read_text().splitlines()
    taxonomy = {name: lineage.rstrip(";") for name, lineage in (line.split("\t") for line in lines)}
    taxonomy = {name: re.sub(r"[\s,()]", "_", lineage) for name, lineage in taxonomy.items()}
    with dnaio.open(bench.data / "dna/rdp-trainset9.fasta.gz") as stream:
        records = [(record.name, record.sequence.upper()) for record in stream]
    reference = [record for number, record in enumerate(records) if number % 5 != 4]
    held = [(name, bases) for name, bases in records[4::5] if len(bases) >= 750]
    windows = (bases[at : at + 250] for at in range(0, 501, 25) for _, bases in held)
    ranked = {
        name: ",".join(map(":".join, zip("dpcofg", lineage.split(";"), strict=False)))
        for name, lineage in taxonomy.items()
    }
    files = {
        "reference.fasta": reference,
        "sintax.fasta": [(f"{name};tax={ranked[name]};", bases) for name, bases in reference],
        "reads.fasta": [(name, bases[500:750]) for name, bases in held],
        "many.fasta": enumerate(list(dict.fromkeys(windows))[:20_000]),
    }
    for name, content in files.items():
        datasets.write_fasta(bench.folder / name, content)
    table = "".join(f"{name}\t{taxonomy[name]};\n" for name, _ in reference)
    (bench.folder / "reference.tax").write_text(table)
    return {name: taxonomy[name] for name, _ in held}


def _pseudocount(bench, reads, trained):
    """Each tool gives its cost, and each read's whole lineage with the confidence in it."""
    training = "train", "reference.fasta", "--taxonomy", "reference.tax", "-o", "dna.model"
    first = None if trained else bench.command(*training, repeats=3)
    cost = bench.command("predict", "dna.model", reads, "--confidence", "0", repeats=3)
    rows = pd.read_csv(bench.folder / "output", sep="\t", dtype={"Feature ID": str})
    calls = {name: (lineage, confidence) for name, lineage, confidence in rows.to_numpy()}
    return first.then(cost) if first else cost, calls


def _mothur(bench, reads, trained):
    """Its second run reuses the tables that its first one saved."""
    flags = f"fasta={reads}, reference=reference.fasta, taxonomy=reference.tax, cutoff=0"
    cost = bench.process("mothur", f"#classify.seqs({flags}, processors=2)")
    calls = {}
    result = bench.folder / reads.replace(".fasta", ".reference.wang.taxonomy")
    for line in result.read_text().splitlines():
        name, ranks = line.split("\t")
        found = re.findall(r"([^;]*)\((\d+)\);", ranks)
        found = [rank for rank in found if not rank[0].endswith("_unclassified")] or [("", 0)]
        calls[name] = ";".join(rank for rank, _ in found), int(found[-1][1]) / 100
    return cost, calls


def _vsearch(bench, reads, trained):
    """It has no training step."""
    flags = "--db", "sintax.fasta", "--tabbedout", "sintax.tsv", "--randseed", "1", "--threads", "2"
    cost = bench.process("vsearch", "--sintax", reads, *flags)
    calls = {}
    for line in (bench.folder / "sintax.tsv").read_text().splitlines():
        name, ranks, *_ = line.split("\t")
        found = re.findall(r"\w:([^,]*)\(([\d.]+)\)", ranks) or [("", 0)]
        calls[name] = ";".join(rank for rank, _ in found), float(found[-1][1])
    return cost, calls
