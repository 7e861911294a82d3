"""Ranks, placeholders, feature tables and BIOM, as users' files have them."""

import json
from itertools import pairwise

import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc
from pseudocount.classify.dna.composition import Composition
from pseudocount.classify.dna.ranks import Ranks
from pseudocount.io.feature_tables import read_feature_table
from pseudocount.io.lineages import named_ranks
from pseudocount.io.options import Form, ReadOptions, Wanted
from pseudocount.io.source import Source
from pseudocount.io.taxonomy import read_taxonomy
from pseudocount.report.plots.composition import draw_composition

pytestmark = pytest.mark.usefixtures("here")

READS, LINEAGES = made_up.sequences(0, rows=36)
FIRSTS = [LINEAGES.index(f"Life;F{genus // 3};G{genus}") for genus in (0, 1, 3)]


def train(here, lineages=LINEAGES, header="", flags=()):
    written(here / "r.fa", "".join(f">s{at}\n{read}\n" for at, read in enumerate(READS)))
    written(here / "q.fa", "".join(f">v{n}\n{READS[at]}\n" for n, at in enumerate(FIRSTS)))
    written(here / "t", header + "".join(f"s{at}\t{each}\n" for at, each in enumerate(lineages)))
    run("train", "r.fa", "--taxonomy", "t", "-o", "m", *flags)


def test_rank_names_come_from_the_header_or_the_flag(here):
    columns = [each.replace(";", "\t") for each in LINEAGES]
    train(here, columns, "id\torder\tFamily\tGenus\n")
    lines = run("predict", "m", "q.fa", "--names-only").splitlines()
    assert lines[:2] == ["Feature ID\tOrder\tFamily\tGenus", "v0\tLife\tF0\tG0"]
    found = answer("predict", "m", "q.fa", "--names-only", "--rank-names", "a,b,c")
    assert list(found[0]) == ["Feature ID", "a", "b", "c"]
    train(here, flags=["--rank-names", "Class,Order"])
    with warns("3 ranks, and 2 were named"):
        assert "Rank3" in answer("predict", "m", "q.fa", "--ranks")[0]


def test_names_guessed_from_depth_get_a_note():
    model = pc.SequenceClassifier().fit(READS, [f"A;B;C;{each}" for each in LINEAGES])
    with warns("Kingdom to Genus, only because there are 6"):
        pc.predict(model, READS[:1], ranks=True)


def test_placeholders_and_empty_ranks_are_no_taxa(here):
    train(here, [each.replace("G0", "uncultured").replace("F1", "NA") for each in LINEAGES])
    calls = answer("predict", "m", "q.fa", "--confidence", "0")
    assert [row["Taxon"] for row in calls] == ["Life;F0", "Life;F0;G1", "Life;;G3"]
    row = answer("predict", "m", "q.fa", "--ranks")[2]
    assert (row["Rank2"], row["Rank2_confidence"], row["Rank3"]) == (None, None, "G3")
    counted = answer("predict", "m", "q.fa", "--rank", "2")
    assert [row["Taxon"] for row in counted] == ["Life;F0", "Life;unclassified"]


@pytest.mark.parametrize("name", ["Nanoarchaeota", "Bacillales_Incertae Sedis XI", "Gp1", "None2"])
def test_real_names_are_not_placeholders(name):
    assert named_ranks(f"A;{name};gut metagenome") == ("A", name)


@pytest.mark.filterwarnings("ignore:.*does not nest")
@pytest.mark.parametrize("header", [True, False])
@pytest.mark.parametrize(
    ("names", "row"),
    [
        ("taxid,Kingdom,Family,Genus", "{n},K,F{f},G{g}"),
        ("strain,Kingdom,Family,Genus", "X{n},K,F{f},G{g}"),
        ("Kingdom,Family,Genus,habitat", "K,F{f},G{g},H{h}"),
        ("taxid,lineage", "{n},K;F{f};G{g}"),
    ],
)
def test_a_column_that_does_not_nest_is_no_rank(here, header, names, row):
    rows = [f"s{n}," + row.format(n=n, f=n // 4, g=n // 2, h=n % 2) for n in range(8)]
    path = written(here / "t", "\n".join([f"id,{names}"] * header + rows).replace(",", "\t"))
    assert read_taxonomy(path, ReadOptions()).lineages["s7"] == "K;F1;G3"


def test_a_homonym_does_not_cost_a_rank(here):
    path = written(here / "t", "a,K,F,G1,alba\nb,K,H,G2,alba\nc,K,H,G2,nigra\nd,K,F,G1,rubra\n")
    assert read_taxonomy(path, ReadOptions()).lineages["a"] == "K;F;G1;alba"


def test_taxa_that_primers_lose_are_listed():
    front, back = "ACGGTCATTGCA", "TTGACCGATGAC"
    has_sites = ["G1" not in each and "F1" not in each for each in LINEAGES]
    reads = [front + r + back if kept else r for r, kept in zip(READS, has_sites, strict=True)]
    with warns("Kept"), warns(r"has both primers: F1 and G1\."):
        pc.SequenceClassifier(primers=f"{front},GTCATCGGTCAA").fit(reads, LINEAGES)


@pytest.mark.filterwarnings("ignore:.*Phred")
@pytest.mark.parametrize(
    ("given", "read"), [("BThh", "#5II"), ("#5II", "#5II"), ("IISS", "IISS"), ("hh~~", "hh~~")]
)
def test_qualities_are_read_on_their_own_scale(here, given, read):
    path = written(here / "r.fq", f"@a\nACGT\n+\n{given}\n")
    (batch,) = Source(path).batches(Wanted(form=Form.SEQUENCES_OR_TABLE))
    assert batch.columns["qualities"].to_pylist() == [read.encode()]


@pytest.mark.parametrize(
    "table",
    [
        '"a"\t"1"\n"v0"\t5\t4\n"v1"\t3\t2\n',
        '"a" "1"\n"v0" 5 4\n"v1" 3 2\n',
        '"","a","1"\n"v0",5,4\n"v1",3,2\n',
        "#OTU ID\ta\t1\nv0\t5\t4\nv1\t3\t2\n",
    ],
)
def test_feature_tables(here, table):
    found = read_feature_table(written(here / "t", table), ReadOptions())
    assert (found.features, found.samples) == (["v0", "v1"], ["a", "1"])
    assert found.counts.toarray().tolist() == [[5, 4], [3, 2]]


def test_each_file_is_a_sample(here):
    train(here)
    (here / "b").mkdir()
    for name in "p.1.fa", "p.2.fa", "b/q.fa":
        written(here / name, f">a\n{READS[0]}\n")
    for files, samples in [("p.1.fa p.2.fa", "p.1 p.2"), ("q.fa b/q.fa", "q.fa b/q.fa")]:
        (row,) = answer("predict", "m", *files.split(), "--rank", "1")
        assert list(row)[1:] == samples.split()


def test_biom_format_reads_what_is_written(here):
    biom = pytest.importorskip("biom")
    from biom.cli.table_validator import TableValidator

    train(here, [each.replace("G0", "NA") for each in LINEAGES])
    written(here / "c", "id,a,b\nv0,5,0\nv1,3,2\nv2,1,9\n")
    run("predict", "m", "q.fa", "--table", "c", "--biom", "v.biom")
    table = biom.load_table("v.biom")
    assert (list(table.ids("observation")), list(table.ids())) == (["v0", "v1", "v2"], ["a", "b"])
    assert table.matrix_data.toarray().tolist() == [[5, 0], [3, 2], [1, 9]]
    assert table.metadata("v0", "observation")["taxonomy"] == ["Life", "F0", ""]
    assert TableValidator().run(table="v.biom", format_version="1.0.0")["valid_table"]

    pc.predict("m", "q.fa", table="c", rank="2", biom="f.biom")
    table = biom.load_table("f.biom")
    assert table.data("Life;F0", "observation").tolist() == [8, 2]


def test_biom_marks_the_usual_ranks_as_phyloseq_expects(here):
    train(here, [each.replace("G0", "NA") for each in LINEAGES])
    run("predict", "m", "q.fa", "--rank-names", "Domain,Family,Genus", "--biom", "b")
    rows = json.loads((here / "b").read_text())["rows"]
    assert ["k__Life", "f__F0", "g__"] in [row["metadata"]["taxonomy"] for row in rows]


@pytest.mark.slow
@pytest.mark.parametrize(("corner", "separator"), [('"",', ","), ("", "\t")])
def test_a_sequence_table_is_both_the_reads_and_their_counts(here, corner, separator):
    train(here)
    variants = made_up.take(READS, FIRSTS)
    rows = [corner + ",".join(f'"{each}"' for each in variants), '"a",5,3,1', '"b",0,2,9', ""]
    written(here / "seqtab.txt", "\n".join(rows).replace(",", separator))
    written(here / "c", "id,a,b\nv0,5,0\nv1,3,2\nv2,1,9\n")
    calls = answer("predict", "m", "seqtab.txt")
    assert [row["Feature ID"] for row in calls] == variants
    assert [row["Taxon"] for row in calls] == made_up.take(LINEAGES, FIRSTS)
    counts = answer("predict", "m", "q.fa", "--table", "c", "--rank", 2)
    assert answer("predict", "m", "seqtab.txt", "--rank", 2) == counts
    frame = pd.read_csv("seqtab.txt", sep=separator, index_col=0)
    assert pc.predict("m", frame, rank=2).to_dict("records") == counts


@pytest.mark.parametrize("name", ["s", "HMPMockV1.2.Staggered"])
def test_the_names_of_four_samples_do_not_overlap(name):
    counts, samples = np.ones((1, 4)), [f"{name}{n}" for n in range(4)]
    taxa = ["Methanobacteriaceae;unclassified"]
    figure = draw_composition(Composition("Genus", taxa, samples, counts, Ranks(("Genus",))))
    figure.draw_without_rendering()
    boxes = [label.get_window_extent() for label in figure.axes[0].get_xticklabels()]
    assert all(left.x1 < right.x0 for left, right in pairwise(boxes))
