"""Reads against references of 16S and 12S, beside mothur and vsearch. Each runs as a command.

**Real reads.** Every fifth sequence of the TAXXI 16S file is held out. The first three rows are
against a reference cut to V4 with `--primers`, and the others against the whole one. Four in ten of
the errors are substitutions and the rest insertions and deletions, and `--error-rate` is given. A
call needs a confidence of 0.8. Few calls lie between 0.7 and 0.9, so that column has a sampling
error of about 0.05.

**Dirty references** use the 16S reads described below, in one draw each. A mislabelled reference
takes the lineage of another at random. "Stated" is the mean confidence of the calls, and "wrong
above genus" counts reads. Flagged reads are taken to be false alarms; the threshold for chimeras
was chosen with these reads in view.

**Mock communities** are 116 variants of known strains, against Greengenes 13_8 cut to V4. A call is
right if it is the strain's own name. The weights for species were chosen on other species.

**Beside peers,** every fifth record is held out, of FishCARD for 12S and of RDP training set 9 for
16S. The 16S records of 750 bases or more are cut to bases 500 to 750, which gives 1,994 reads
against 8,040 references. Our confidence is a probability and theirs a bootstrap, so the tools are
compared at equal accuracy. "Called at 93%" is the largest share of reads that some cut-off calls to
the last rank with 93% right, or 0 if no cut-off is that accurate. A new taxon is one that the
reference lacks. Time includes training. mothur, and vsearch on 20,000 reads, are single runs.
"""

import re
import warnings

import dnaio
import numpy as np
import pandas as pd

import pseudocount as pc
from benchmarks import datasets
from benchmarks.measure import race
from pseudocount.classify.dna.primers import Primers

V4 = "GTGYCAGCMGCCGCGGTAA", "GGACTACNVGGGTWTCTAAT"
V3 = "CCTACGGGNGGCWGCAG"


def run(bench):
    yield from _real_reads(bench)
    yield from _dirty_references(bench)
    yield from _mock_communities(bench)
    yield from _beside_peers(bench)


def _records(bench, sequences, taxonomy=None):
    """(Lineage, bases) pairs, with names that every tool can read."""
    with dnaio.open(bench.data / "dna" / sequences) as stream:
        records = [(record.name, record.sequence.upper()) for record in stream]
    if taxonomy:
        lines = (bench.data / "dna" / taxonomy).read_text("utf-8").splitlines()
        lineages = dict(line.split("\t") for line in lines)
    else:
        lineages = {name: name.partition("tax=")[2].replace(",", ";") for name, _ in records}
    return [(re.sub(r"[^\w;]", "_", lineages[name].rstrip(";")), bases) for name, bases in records]


def _by_fifths(records):
    return [each for number, each in enumerate(records) if number % 5 != 4], records[4::5]


def _with_errors(rng, bases, rate):
    """Four in ten are substitutions, and the rest insertions and deletions."""
    letters = list(bases)
    for at in np.flatnonzero(rng.random(len(bases)) < rate):
        other = rng.choice([each for each in "ACGT" if each != bases[at]])
        letters[at] = rng.choice([other, "", bases[at] + other], p=[0.4, 0.3, 0.3])
    return "".join(letters)


def _real_reads(bench):
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    reference, held = _by_fifths(_records(bench, "ten_16s.100.fa.gz"))
    (lineages, sequences), rng = zip(*reference, strict=True), np.random.default_rng(0)
    short, full = (pc.SequenceClassifier(primers=p).fit(sequences, lineages) for p in (V4, None))
    cuts, both = (Primers(*V4), Primers(V3, V4[1])), []
    for lineage, bases in held:
        bare, longer = (each.amplicon(bases.encode()) for each in cuts)
        if bare and longer and (at := bases.find(bare)) > 19:
            both.append((lineage, bare, bases[at - 19 : at + len(bare) + 20], longer))
    noisy = [(lineage, _with_errors(rng, bases, 0.05)) for lineage, bases in held]
    for title, model, reads, rate in [
        ("V4", short, [(each[0], each[1]) for each in both], None),
        ("V4 with primers", short, [(each[0], each[2]) for each in both], None),
        ("V3–V4, against V4", short, [(each[0], each[3]) for each in both], None),
        ("Full length", full, held, None),
        ("Full length, 5% errors", full, noisy, 0.05),
    ]:
        truth, bases = zip(*reads, strict=True)
        calls, sure = map(np.array, zip(*model.classify(bases, 0, error_rate=rate), strict=True))
        right, random = calls == truth, ["".join(rng.choice([*"ACGT"], len(b))) for b in bases]
        assigned = [taxon != "Unassigned" for taxon, _ in model.classify(random, error_rate=rate)]
        yield {
            "Reads": title,
            "Called to genus": f"{np.mean(sure >= 0.8):.3f}",
            "Right when called": f"{right[sure >= 0.8].mean():.3f}",
            "Right at 0.7 to 0.9": f"{right[abs(sure - 0.8) < 0.1].mean():.2f}",
            "Random DNA assigned": sum(assigned),
        }


def _rdp(bench, part=slice(500, 750)):
    """The reference, and this part of each held-out record that is long enough."""
    reference, held = _by_fifths(_records(bench, "rdp-trainset9.fasta.gz", "rdp-trainset9.tax"))
    return reference, [(lineage, bases[part]) for lineage, bases in held if len(bases) >= 750]


def _dirty_references(bench):
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    reference, reads = _rdp(bench)
    rng = np.random.default_rng(0)
    mislabelled = [
        (reference[rng.integers(len(reference))][0] if rng.random() < 0.02 else lineage, bases)
        for lineage, bases in reference
    ]
    genera = rng.permutation(sorted({lineage for lineage, _ in reads})).tolist()

    def without(share):
        gone = set(genera[: round(share * len(genera))])
        return [each for each in reference if each[0] not in gone]

    for title, known in [
        ("As it is", reference),
        ("2% mislabelled", mislabelled),
        ("A fifth of the reads' genera removed", without(0.2)),
        ("Half removed", without(0.5)),
    ]:
        lineages, sequences = zip(*known, strict=True)
        model = pc.SequenceClassifier().fit(sequences, lineages)
        yield {"Reference": title} | _judged(model, reads)


def _judged(model, reads):
    truth, bases = zip(*reads, strict=True)
    calls = pd.DataFrame(pc.predict(model, list(bases))).assign(truth=truth)
    flagged = calls.chimera.mean()
    calls = calls[calls.Taxon != "Unassigned"]
    pairs = [(a.split(";"), b.split(";")) for a, b in zip(calls.Taxon, calls.truth, strict=True)]
    right = np.array([call == true[: len(call)] for call, true in pairs])
    wrong_above = sum(call[: len(true) - 1] != true[:-1][: len(call)] for call, true in pairs)
    genus = (calls.Taxon == calls.label).to_numpy()
    return {
        "Stated": f"{calls.Confidence.mean():.3f}",
        "Right": f"{right.mean():.3f}",
        "Called to genus": f"{genus.sum() / len(reads):.3f}",
        "Stated there": f"{calls.Confidence[genus].mean():.3f}",
        "Right there": f"{right[genus].mean():.3f}",
        "Wrong above genus": wrong_above,
        "Flagged as chimeras": f"{flagged:.3f}",
    }


def _mock_communities(bench):
    """A call is right if it is the name of any strain that the variant matches."""
    warnings.simplefilter("ignore", pc.PseudocountWarning)
    folder = bench.data / "dna"
    model = pc.train(
        folder / "greengenes-v4.fasta.gz", taxonomy=folder / "greengenes-v4-taxonomy.tsv.gz"
    )
    variants = pd.read_csv(folder / "mock-variants.csv")
    calls = pd.DataFrame(pc.predict(model, list(variants.sequence), ranks=True))
    strains = [[re.split("[ _]", name) for name in each.split("|")] for each in variants.strains]
    for depth, rank in enumerate(["Genus", "Species"], 1):
        named = calls[calls[rank].notna()]
        right = [
            [row.Genus, row.Species][:depth] in [name[:depth] for name in strains[row.Index]]
            for row in named.itertuples()
        ]
        yield {
            "Rank": rank,
            "Named": len(named),
            "Stated": f"{named[f'{rank}_confidence'].mean():.2f}",
            "Right": f"{np.mean(right):.2f}",
        }


def _beside_peers(bench):
    tools = {"pseudocount": _pseudocount, "mothur": _mothur, "vsearch": _vsearch}
    tools = {name: tool for name, tool in tools.items() if name == "pseudocount" or bench.has(name)}
    fish = _by_fifths(_records(bench, "fishcard-12s.fasta.gz", "fishcard-12s-taxonomy.tsv"))
    tests = {"12S": fish, "16S": _rdp(bench)}
    for test, (known, reads) in tests.items():
        _write(bench, test, known, [bases for _, bases in reads])
        truth = np.array([lineage for lineage, _ in reads])
        new = ~np.isin(truth, [lineage for lineage, _ in known])
        for name, tool in tools.items():
            cost, calls = tool(bench, test, "reads.fasta", trained=False)
            found, sure = map(np.array, zip(*map(calls.get, range(len(reads))), strict=True))
            row = {"Gene": test, "Tool": name, "Right": f"{np.mean(found == truth):.3f}"}
            row |= {
                f"Called at {p:.0%}": f"{_called(found == truth, sure, p):.3f}"
                for p in (0.93, 0.96)
            }
            row["New taxa misnamed at 0.8"] = f"{np.mean(sure[new] >= 0.8):.3f}"
            yield row | cost.cells()
    held = _rdp(bench, slice(None))[1]
    windows = (bases[at : at + 250] for at in range(0, 501, 25) for _, bases in held)
    datasets.write_fasta(
        bench.folder / "many.fasta", enumerate(list(dict.fromkeys(windows))[:20_000])
    )
    seconds = {
        name: tool(bench, "16S", "many.fasta", True)[0].seconds for name, tool in tools.items()
    }
    ours = seconds.pop("pseudocount")
    for name, theirs in seconds.items():
        yield race("Classify 20,000 distinct reads", ours, name, theirs)


def _called(right, sure, accuracy):
    """The largest share of the reads that some cut-off calls to the end with this accuracy."""
    shares = [np.mean(sure >= cut) for cut in set(sure) if right[sure >= cut].mean() >= accuracy]
    return max(shares, default=0)


def _write(bench, test, reference, reads):
    """The reference in each tool's form, and the reads."""
    ranked = (
        ",".join(map(":".join, zip("dpcofgs", c.split(";"), strict=False))) for c, _ in reference
    )
    files = {
        f"{test}.fasta": [(f"r{n}", bases) for n, (_, bases) in enumerate(reference)],
        "sintax.fasta": [(f"r{n};tax={c};", reference[n][1]) for n, c in enumerate(ranked)],
        "reads.fasta": enumerate(reads),
    }
    for name, content in files.items():
        datasets.write_fasta(bench.folder / name, content)
    table = "".join(f"r{n}\t{lineage};\n" for n, (lineage, _) in enumerate(reference))
    (bench.folder / f"{test}.tax").write_text(table)


def _pseudocount(bench, test, reads, trained):
    """Each tool gives its cost, and each read's whole lineage with the confidence in it."""
    reference = f"{test}.fasta", "--taxonomy", f"{test}.tax"
    if trained:
        bench.command("train", *reference, "-o", "dna.model")
    model = ["dna.model"] if trained else reference
    cost = bench.command("predict", *model, reads, "--confidence", "0", repeats=5)
    rows = pd.read_csv(bench.folder / "output", sep="\t")
    calls = {name: (lineage, confidence) for name, lineage, confidence in rows.to_numpy()}
    return cost, calls


def _mothur(bench, test, reads, trained):
    """Its second run reuses the tables that its first one saved."""
    flags = f"fasta={reads}, reference={test}.fasta, taxonomy={test}.tax, cutoff=0"
    cost = bench.process("mothur", f"#classify.seqs({flags}, processors=2)")
    calls = {}
    result = bench.folder / reads.replace(".fasta", f".{test}.wang.taxonomy")
    for line in result.read_text().splitlines():
        name, ranks = line.split("\t")
        found = re.findall(r"([^;]*)\((\d+)\);", ranks)
        found = [rank for rank in found if not rank[0].endswith("_unclassified")] or [("", 0)]
        calls[int(name)] = ";".join(rank for rank, _ in found), int(found[-1][1]) / 100
    return cost, calls


def _vsearch(bench, test, reads, trained):
    """It has no training step."""
    flags = "--db", "sintax.fasta", "--tabbedout", "sintax.tsv", "--randseed", "1", "--threads", "2"
    cost = bench.process("vsearch", "--sintax", reads, *flags, repeats=1 if trained else 5)
    calls = {}
    for line in (bench.folder / "sintax.tsv").read_text().splitlines():
        name, ranks, *_ = line.split("\t")
        found = re.findall(r"\w:([^,]*)\(([\d.]+)\)", ranks) or [("", 0)]
        calls[int(name)] = ";".join(rank for rank, _ in found), float(found[-1][1])
    return cost, calls
