"""Reads as sequencers give them, and what an analysis needs of the calls."""

import io
import tarfile
import zipfile

import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc
from pseudocount.classify.dna.primers import Primers
from pseudocount.counting.kmers import error_rates

X, Y = made_up.sequences(0, rows=400, classes=60, length=600)
NEW, TRUTH = made_up.sequences(1, rows=200, classes=60, length=600)
FORWARD, REVERSE = "GTGYCAGCMGCCGCGGTAA", "GGACTACNVGGGTWTCTAAT"
HUMAN = (
    "CACCGCGGTCACACGATTAACCCAAGTCAATAGAAGCCGGCGTAAAGAGTGTTTTAGATCACCCCCTCCCCAATAAAGCTAAAACTCACCTGAGTT"
    "GTAAAAAACTCCAGTTGACACAAAATAGACTACGAAAGTGGCTTTAACATATCTGAACACACAATAGCTAAGACC"
)


def fasta(headers, reads):
    return "".join(f">{header}\n{read}\n" for header, read in zip(headers, reads, strict=True))


def other_strand(read):
    return read[::-1].translate(str.maketrans("ACGT", "TGCA"))


def right(calls):
    return np.mean([taxon == truth for (taxon, _), truth in zip(calls, TRUTH, strict=True)])


@pytest.fixture(scope="module")
def model():
    return pc.SequenceClassifier().fit(X, Y)


@pytest.fixture(scope="module")
def noisy():
    rng = np.random.default_rng(0)
    codes = (np.array(list(map("ACGT".index, read))) for read in NEW)
    return [made_up.spelled(made_up.mutated(rng, each, 0.08)) for each in codes]


@pytest.mark.slow
def test_overhang_costs_nothing():
    model = pc.SequenceClassifier().fit([read[200:450] for read in X], Y)
    bare = right(model.classify([read[200:450] for read in NEW]))
    for start, stop in (180, 470), (0, 450), (0, 600):
        reads = [read[start:stop] for read in NEW]
        assert right(calls := model.classify(reads)) > bare - 0.05 > 0.6
        assert model.classify(list(map(other_strand, reads))) == calls


@pytest.mark.long
def test_noisy_reads_are_called_given_their_errors_and_noted_if_not(model, noisy, here):
    with warns("fit the reference poorly.*error_rate"):
        assert right(model.classify(noisy)) < 0.3
    assert right(model.classify(noisy, error_rate=0.06)) > 0.7
    calls = model.classify(noisy, error_rate=0.06, novel_share=0.1)
    assert model.classify(noisy[:1], error_rate=0.06, novel_share=0.1) == [pytest.approx(calls[0])]
    records = (f"@r{n}\n{read}\n+\n{'-' * len(read)}\n" for n, read in enumerate(noisy))
    found = pc.predict(model, written(here / "r.fq", "".join(records)))
    assert np.mean(np.array(found["Taxon"]) == TRUTH) > 0.7


def test_qualities_as_a_rate_of_errors():
    qualities, offsets = np.frombuffer(b"5555" + b"++II" + b"!!!!", np.uint8), np.arange(4) * 4
    mixed = 1 - np.mean([0.9 * 0.9, 0.9 * 0.9999, 0.9999**2]) ** 0.5
    np.testing.assert_allclose(error_rates(qualities, offsets, 2), [0.01, mixed, 0])


@pytest.mark.slow
def test_expecting_more_new_taxa_lowers_the_confidence(model):
    reads = [read[:100] for read in NEW]
    few, many = (
        np.mean([c for _, c in model.classify(reads, 0, novel_share=s)]) for s in (0.02, 0.7)
    )
    assert few > many + 0.05


@pytest.mark.slow
def test_a_read_identical_to_one_species_is_named_to_it():
    twins = [read[:300] + other_strand(read[300:302]) + read[302:] for read in X[:60]]
    names = [f"{Y[n % 60]};s{n}" for n in range(120)]
    model = pc.SequenceClassifier().fit(X[:60] + twins, names)
    distinct = [n for n in range(60) if twins[n] != X[n]]
    assert [t for t, _ in model.classify(made_up.take(X, distinct))] == made_up.take(
        names, distinct
    )


@pytest.mark.slow
def test_primers_cut_either_strand_with_mismatches(here):
    ends = "AAGTGTCAGCAGCCGCGGTTA", "ATTAGATACCCTGGTAGTCCAC"
    whole = [ends[0] + read[:250] + ends[1] for read in X]
    assert Primers(FORWARD, REVERSE).amplicon(other_strand(whole[0]).lower().encode()) == X[0][:250]
    written(here / "r.fa", fasta([*Y, "Life;None"], [*whole, X[0]]))
    with warns("Kept 400 of 401"):
        run("train", "r.fa", "--primers", f"{FORWARD},{REVERSE}", "-o", "m")
    cut = pc.SequenceClassifier().fit([read[:250] for read in X], Y)
    assert pc.load("m").classify(NEW) == cut.classify(NEW)
    with pytest.raises(pc.InputError, match="No sequence has both"):
        run("train", "r.fa", "--primers", f"{FORWARD},{other_strand('ACGTTGCAAC' * 2)}", "-o", "m")


@pytest.mark.slow
def test_ranks_and_rivals(here):
    marked = [f"k__{k};f__{f};g__{g}" for k, f, g in (each.split(";") for each in Y)]
    pc.SequenceClassifier().fit(X, marked).save("m")
    written(here / "r.fa", fasta(["a", "b"], [X[0], "ACGT"]))
    ranks = pd.read_csv(io.StringIO(run("predict", "m", "r.fa", "--ranks")), sep="\t", index_col=0)
    assert ranks.loc["a"].tolist()[:3] == Y[0].split(";")
    assert list(ranks)[2:4] == ["Genus", "Kingdom_confidence"]
    assert ranks.loc["b"].isna().all()
    found = pc.predict("m", [read[:60] for read in NEW], top=3)
    shares = np.array([found[f"probability{end}"] for end in ("", "_2", "_3")])
    assert np.all(np.diff(shares, axis=0) <= 1e-9) and np.all(shares.sum(axis=0) <= 1 + 1e-9)  # noqa: PT018


@pytest.mark.slow
def test_a_habitat_settles_a_tie():
    model = pc.SequenceClassifier().fit([*X, X[0], X[0]], [*Y, "Life;F0;Sea", "Life;F0;Soil"])
    for name in "Sea", "Life;F0;Soil":
        found = pc.predict(model, [X[0]], class_shares={name: 0.9})
        assert found["label"][0].endswith(name)


def artifact(path, name, content):
    with zipfile.ZipFile(path, "w") as packed:
        packed.writestr("0a1b/metadata.yaml", "type: x")
        packed.writestr(f"0a1b/data/{name}", content)
    return path


@pytest.mark.slow
@pytest.mark.parametrize("form", ["tsv", "transposed", "biom", "qza", "sizes"])
def test_counts_by_sample(model, form, here):
    import biom
    import h5py

    model.save("m")
    counts = pd.DataFrame({"a": range(30), "b": 7}, [f"v{n}" for n in range(30)])
    reads, flags = written(here / "r.fa", fasta(counts.index, X[:30])), ["--table", "t"]
    if form == "tsv":
        table = counts.assign(taxonomy="x; y").to_csv(sep="\t", index_label="#OTU ID")
        written(here / "t", f"# Constructed from biom file\n{table}")
    elif form == "transposed":
        counts.set_axis(X[:30]).T.to_csv("t")
    elif form == "sizes":
        headers = [f"{v};sample={s};size={n}" for (v, s), n in counts.stack().items()]
        reads, flags = written(reads, fasta(headers, np.repeat(X[:30], 2))), []
    else:
        with h5py.File("t", "w") as file:
            biom.Table(counts.values, counts.index, counts.columns).to_hdf5(file, "test")
    if form == "qza":
        reads = artifact("r.qza", "dna-sequences.fasta", reads.read_text())
        flags[1] = artifact("t.qza", "feature-table.biom", (here / "t").read_bytes())
    found = answer("predict", "m", reads, *flags, "--rank", 2, "--krona", "k", "--plot", "a.svg")
    expected = counts.groupby([each.rpartition(";")[0] for each in Y[:30]]).sum()
    assert {row.pop("Taxon"): row for row in found} == expected.to_dict("index")
    krona = pd.read_csv("k", sep="\t", header=None)
    assert (krona[0].sum(), set(krona[1])) == (counts.values.sum(), {"Life"})
    assert "Sample" in (here / "a.svg").read_text()


def test_a_feature_table_from_a_spreadsheet(model, here):
    model.save("m")
    words = "predict", "m", written(here / "r.fa", fasta(["v1", "v2"], X[:2])), "--table", "t"
    written(here / "t", "id,a,b\nv1,5,0\nv2,1,3\n")
    clean = answer(*words)
    for table, note in [
        ("id,a,b\nv1,5,0\nv2,1,3\nGrand Total,6,3\n", "the row 'Grand Total'"),
        ("id,a,b,Summe\nv1,5,0,5\nv2,1,3,4\nSumme,6,3,9\n", "the column 'Summe'"),
        ("id,v1,v2\na,5,1\nb,0,3\nTotal,5,4\n", "the row 'Total'"),
        ("id,a,b\nv1,5,#N/A\nv2,1,3\n", "1 missing cell"),
    ]:
        written(here / "t", table)
        with warns(note):
            assert answer(*words) == clean
    for count in "inf", "-2", "1e30":
        written(here / "t", f"id,a,b\nv1,5,0\nv2,{count},3\n")
        with pytest.raises(pc.InputError, match=r"'v2' has .* in 'a'"):
            answer(*words)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["qza", "tgz", "table"])
def test_references_in_archives_and_tables(model, form, here):
    names = [f"s{n}" for n in range(len(X))]
    reads, lineages = fasta(names, X), "".join(f"{a}\t{b}\n" for a, b in zip(names, Y, strict=True))
    if form == "qza":
        words = (
            artifact("r.qza", "r.fasta", reads),
            "--taxonomy",
            artifact("t.qza", "t.tsv", lineages),
        )
    elif form == "tgz":
        with tarfile.open(*(words := ["unite.tgz"]), "w:gz") as tar:
            for kind in "97", "dynamic", "dynamic_dev":
                used = kind == "dynamic"
                tar.add(written(here / f"sh_refs_{kind}.fasta", reads * used), f"sh_{kind}.fasta")
                tar.add(written(here / "t", lineages * used), f"sh_taxonomy_{kind}.txt")
    else:
        pd.DataFrame({"id": names, "dna": X, "taxon": Y}).to_csv("r.csv", index=False)
        words = "r.csv", "--sequence", "dna", "--label", "taxon"
    run("train", *words, "-o", "m")
    assert pc.load("m").classify(NEW) == model.classify(NEW)
    assert answer("predict", "m", words[0])[1]["Feature ID"] == "s1"


@pytest.mark.slow
def test_an_audit_finds_misfiled_references(here):
    labels = [*Y[:7], TRUTH[0], *Y[8:]]
    written(here / "r.fa", fasta([f"s{n} {label}" for n, label in enumerate(labels)], X))
    run("train", "r.fa", "-o", "m")
    worst = answer("audit", "m", "r.fa")["suspects"][0]
    assert (worst["row"], worst["id"], worst["suggested"]) == (8, "s7", Y[7])


@pytest.mark.slow
def test_a_human_read_is_not_a_fish(data):
    folder = data / "dna"
    model = pc.train(
        folder / "fishcard-12s.fasta.gz", taxonomy=folder / "fishcard-12s-taxonomy.tsv"
    )
    assert model.classify([HUMAN])[0][0] in ("Unassigned", "Eukaryota", "Eukaryota;Chordata")
    table = folder / "fishcard-asv-table.tsv"
    found = pc.predict(model, folder / "fishcard-asvs.fasta", table=table, rank="genus").to_pandas()
    assert found.iloc[:, 1:].sum().equals(pd.read_csv(table, sep="\t", index_col=0).sum())
