"""Mislabelled references, chimeras, runs of many new taxa, and each read's nearest reference."""

import warnings

import made_up
import numpy as np
import pyarrow as pa
import pytest
import scipy
from commanding import answer, run, warns, written

import pseudocount as pc
from pseudocount.classify.dna import mislabels, novelty
from pseudocount.io.batch import Batch
from pseudocount.io.readers.sequences import SEQUENCE

X, Y = made_up.sequences(0, rows=300, classes=60, length=300)
NEW, TRUTH = made_up.sequences(1, rows=200, classes=60, length=300)


def family(lineage):
    return lineage.split(";")[1:2]


def fasta(headers, reads):
    return "".join(f">{header}\n{read}\n" for header, read in zip(headers, reads, strict=True))


def other_strand(read):
    return read[::-1].translate(str.maketrans("ACGT", "TGCA"))


@pytest.fixture(scope="module")
def model():
    return pc.SequenceClassifier().fit(X, Y)


@pytest.fixture(scope="module")
def dirty():
    """The reference, and then five sequences that are filed in another family."""
    wrong = [next(label for label in Y[n:] if family(label) != family(TRUTH[n])) for n in range(5)]
    return X + NEW[:5], Y + wrong


@pytest.mark.slow
def test_the_twin_of_a_mislabelled_reference_is_not_misnamed(dirty, monkeypatch):
    with warns("5 of 305 references contradict"):
        model = pc.SequenceClassifier().fit(*dirty)
    assert model.predict(NEW[:5]).tolist() == TRUTH[:5]
    monkeypatch.setattr(mislabels, "MISLABELLED", 1e-300)
    assert model.predict(NEW[:5]).tolist() != TRUTH[:5]


@pytest.mark.slow
def test_dropping_mislabelled_references_gives_the_clean_model(model, dirty, here):
    mixed = [*dirty[0][:-1], other_strand(dirty[0][-1])]
    written(here / "r.fa", fasta([f"s{n} {label}" for n, label in enumerate(dirty[1])], mixed))
    with warns("Left out 5 of 305"):
        run("train", "r.fa", "--drop-mislabelled", "-o", "m")
    with warns("Left out 5 of 305"):
        fitted = pc.SequenceClassifier(drop_mislabelled=True).fit(*dirty)
    assert pc.load("m").classify(NEW) == fitted.classify(NEW) == model.classify(NEW)
    assert fitted.partial_fit(dirty[0][-5:], dirty[1][-5:]).model_.rows == 305


@pytest.mark.slow
def test_a_chimera_is_flagged_and_named_as_far_as_its_halves_agree(model):
    pairs = [(a, a + 1) for a in range(100) if family(Y[a]) != family(Y[a + 1])]
    chimeras = [X[a][:140] + X[b][140:] for a, b in pairs]
    with warns("may be chimeras"):
        found = pc.predict(model, chimeras)
    flagged = np.array(found["chimera"])
    assert flagged.mean() > 0.9
    assert set(np.array(found["Taxon"])[flagged]) <= {"Life", "Unassigned"}
    assert not np.array(found["probability"])[flagged].any()
    assert np.mean(pc.predict(model, NEW)["chimera"]) < 0.02


def test_the_novel_share_is_the_mode_of_its_posterior():
    log_ratios = np.random.default_rng(0).normal(0, 3, 200)

    def loss(s):
        prior = scipy.stats.beta(1 + 30 * 0.2, 1 + 30 * 0.8).logpdf(s)
        return -prior - np.log(s * np.exp(log_ratios) + 1 - s).sum()

    mode = scipy.optimize.minimize_scalar(loss, bounds=(0, 1)).x
    assert novelty.novel_share_of(log_ratios, 0.2) == pytest.approx(mode, abs=1e-4)
    assert novelty.novel_share_of(log_ratios[:29], 0.2) == 0.2


@pytest.fixture(scope="module")
def partial():
    """It lacks one genus in two."""
    kept = [n for n, label in enumerate(Y) if int(label.rpartition("G")[2]) % 2]
    return pc.SequenceClassifier().fit(made_up.take(X, kept), made_up.take(Y, kept))


def test_the_novel_share_is_estimated_from_the_run(partial):
    new = ~np.isin(TRUTH, partial.classes_)
    for rows in np.arange(200), np.flatnonzero(~new), np.flatnonzero(new):
        placer = partial.model_.placer()
        placer.survey([partial._inputs(made_up.take(NEW, rows))])
        assert placer.novel_share == pytest.approx(new[rows].mean(), abs=0.25)
    among_new = [NEW[np.argmin(new)][:100], *made_up.take(NEW, np.flatnonzero(new))]
    with warns("seem to be of taxa that the reference lacks|fit the reference poorly"):
        assert partial.classify(among_new, 0)[0][1] < partial.classify(among_new[:1], 0)[0][1]
    with warnings.catch_warnings(action="ignore"):
        alone = partial.classify(among_new[:1], 0, novel_share=0.3)
        assert partial.classify(among_new, 0, novel_share=0.3)[:1] == alone


@pytest.mark.slow
def test_a_run_of_new_taxa_does_not_make_random_dna_more_credible(model):
    rng = np.random.default_rng(0)
    reads = ["".join(rng.choice([*"ACGT"], 300)) for _ in range(200)]
    with warnings.catch_warnings(action="ignore"):
        usual, novel = (
            np.mean([sure for _, sure in model.classify(reads, novel_share=share, error_rate=0.05)])
            for share in (0.2, 0.95)
        )
    assert novel < usual


def test_the_surveyed_reads_do_not_depend_on_the_batches(monkeypatch):
    monkeypatch.setattr(novelty, "_HEAD", 150)
    monkeypatch.setattr(novelty, "_SURVEYED", 40)
    reads = Batch("", {SEQUENCE: pa.array(NEW[:20] + NEW)}, np.arange(220))

    def sequences(batches):
        return [read for batch in batches for read in batch.columns[SEQUENCE].to_pylist()]

    whole = sequences(novelty.surveyed([reads])[0])
    some, every = novelty.surveyed(reads[at : at + 17] for at in range(0, 220, 17))
    assert sequences(some) == whole
    assert len(set(whole)) == 40
    assert sequences(every) == NEW[:20] + NEW


def test_the_nearest_reference_and_exact_matches(model, here):
    model.save("m")
    headers = [f"s{n} {label}" for n, label in enumerate(Y)]
    written(here / "r.fa", fasta([*headers, "s300 Life;F0;Twin"], [*X, X[0][:250]]))
    changed = X[1][:100] + other_strand(X[1][100]) + X[1][101:200]
    reads = [other_strand(X[0][20:220]), changed, "A" * 100 + X[2], "ACGT"]
    written(here / "q.fa", fasta("abcd", reads))
    found = answer("predict", "m", "q.fa", "--nearest", "r.fa")
    names = ["nearest", "nearest_taxon", "identity", "coverage", "exact_matches"]
    assert [[row[name] for name in names] for row in found] == [
        ["s0", Y[0], 1, 1, " | ".join(sorted([Y[0], "Life;F0;Twin"]))],
        ["s1", Y[1], pytest.approx(0.995), 1, None],
        ["s2", Y[2], 1, 0.75, Y[2]],
        [None] * 5,
    ]
    assert model.nearest(reads, "r.fa")["nearest"].to_pylist() == ["s0", "s1", "s2", None]


@pytest.mark.slow
def test_a_reference_in_place_of_a_model_gives_the_same_calls(here):
    written(here / "named.fasta", fasta(Y, X))
    written(here / "bare.fasta", fasta(map("r{}".format, range(len(X))), X))
    written(here / "bare.tax", "".join(f"r{at}\t{each}\n" for at, each in enumerate(Y)))
    written(here / "reads.fasta", fasta(map("read{}".format, range(20)), NEW[:20]))
    run("train", "named.fasta", "-o", "model")
    calls = run("predict", "model", "reads.fasta", "--ranks")
    assert run("predict", "named.fasta", "reads.fasta", "--ranks") == calls
    assert run("predict", "bare.fasta", "reads.fasta", "--taxonomy", "bare.tax", "--ranks") == calls
    with pytest.raises(pc.InputError, match="--taxonomy goes with a reference"):
        run("predict", "model", "reads.fasta", "--taxonomy", "bare.tax")
    with pytest.raises(pc.InputError, match="lineage"):
        run("predict", "reads.fasta", "named.fasta")
