import made_up
import numpy as np
import pyarrow as pa
import pytest

import pseudocount as pc
from pseudocount.classify.dna.tree import Tree
from pseudocount.counting.kmers import Bases

X, y = made_up.sequences(0, rows=400, classes=60, length=600)


@pytest.fixture(scope="module")
def model():
    return pc.SequenceClassifier().fit(X, y)


def test_the_index_sums_what_its_twin_does(model):
    words_in = lambda read: {read[at : at + 8] for at in range(len(read) - 7)}  # noqa: E731
    reads = made_up.sequences(1, rows=2, classes=60, length=600)[0]
    index = model.model_.scorer.index
    assert len(index.full) and len(index.cells)  # noqa: PT018
    for read, totals in zip(reads, index.totals(*Bases.of(pa.array(reads)).words(8)), strict=True):
        for label, total in zip(model.classes_, totals, strict=True):
            members = [words_in(each) for each, name in zip(X, y, strict=True) if name == label]
            shares = np.array(
                [np.mean([word in each for each in members]) for word in words_in(read)]
            )
            assert total == np.rint(64 * np.log1p(np.sqrt(shares) / 0.02)).sum()


def test_clades_with_lineages_that_stop_early():
    tree = Tree.of(["A;B", "A;B C;D", "A;B;D", "E;B;D", "A;B;F"])
    sums = tree.sizes(counts := np.array([1, 2, 4, 8, 16]))
    shares = tree.clade_shares(np.log(np.tile(counts, (5, 1))), np.arange(5))
    np.testing.assert_allclose(shares, sums / 31)
    assert sums.tolist() == [[23, 21, 0], [23, 2, 2], [23, 21, 4], [8, 8, 8], [23, 21, 16]]


def test_strand_case_rna_and_gaps_change_nothing(model):
    read = X[0][100:300]
    other_strand = read[::-1].translate(str.maketrans("ACGT", "TGCA"))
    forms = [read, other_strand, read.lower().replace("t", "u"), "..-" + "-".join(read)]
    assert len(set(model.classify(forms))) == 1
    assert model.classify(forms)[0][0] == y[0]


def test_a_call_does_not_depend_on_the_order_of_the_reads(model):
    reads = [read[start : start + 90] for read in X for start in (0, 200)]
    assert model.classify(reads) == model.classify(reads[::-1])[::-1]


def test_what_cannot_be_placed_is_unassigned(model):
    assert model.classify(["", "ACGTACGTAC", "N" * 200], confidence=0) == [("Unassigned", 0)] * 3
    assert model.predict(["ACGT", X[0]]).tolist() == ["Unassigned", y[0]]
    rng = np.random.default_rng(4)
    foreign = [made_up.spelled(rng.integers(4, size=250)) for _ in range(50)]
    assert {taxon for taxon, _ in model.classify(foreign)} == {"Unassigned"}


@pytest.mark.slow
def test_a_missing_genus_is_called_to_its_family():
    absent = [int(label.rpartition("G")[2]) % 6 == 0 for label in y]
    kept, lacking = np.flatnonzero(np.logical_not(absent)), np.flatnonzero(absent)
    model = pc.SequenceClassifier().fit(made_up.take(X, kept), made_up.take(y, kept))
    calls = model.classify([X[row][:300] for row in lacking])
    assert (
        np.mean(
            [
                taxon == y[row].rpartition(";")[0]
                for (taxon, _), row in zip(calls, lacking, strict=True)
            ]
        )
        > 0.8
    )


@pytest.mark.slow
def test_one_sequence_for_each_taxon_still_gives_calls():
    firsts = [y.index(label) for label in set(y)]
    model = pc.SequenceClassifier().fit(made_up.take(X, firsts), made_up.take(y, firsts))
    calls = model.classify([X[row][50:350] for row in firsts])
    assert [taxon for taxon, _ in calls] == made_up.take(y, firsts)


def test_refusals(model):
    with pytest.raises(pc.InputError, match=r"record 2: 'E' is not a DNA.*protein"):
        model.predict([X[0], "MKEEFLIPQ"])
    with pytest.raises(pc.InputError, match="k= must be a whole number from 2 to 12"):
        pc.SequenceClassifier(k=31).fit(X, y)
