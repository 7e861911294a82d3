"""Reads that are far from their closest taxon, or that go on beyond the reference."""

import made_up
import numpy as np
import pytest

import pseudocount as pc
from pseudocount.classify.dna import matches
from pseudocount.counting.kmers import Bases

pytestmark = pytest.mark.filterwarnings("ignore::pseudocount.PseudocountWarning")

X, Y = made_up.sequences(0, rows=300, classes=60, length=300)


def random_dna(rng, length):
    return made_up.spelled(rng.integers(4, size=length))


def words_kept(model, read):
    codes = np.array(list(map("ACGT".index, read)), np.uint8)
    found, _ = model.model_.scorer.matches(Bases.joining([codes]), np.zeros(1))
    return found.words[0]


def test_only_what_is_unlike_the_whole_reference_is_cut_off():
    """No one taxon has much of a patchwork of many, as none has of a distant read."""
    model, rng = pc.SequenceClassifier().fit(X, Y), np.random.default_rng(1)
    patchwork = "".join(X[n][at : at + 15] for n, at in enumerate(range(120, 300, 15), 1))
    overhung = [X[0][:120] + random_dna(rng, 180) for _ in range(9)]
    assert words_kept(model, X[0][:120] + patchwork) > 280
    assert np.median([words_kept(model, read) for read in overhung]) < 120
    distant, *others = (sure for _, sure in model.classify([X[0][:120] + patchwork, *overhung], 0))
    assert distant < 0.5 < 0.8 < np.median(others)


def test_a_stretch_of_the_gene_stays_though_the_leaders_lack_it():
    rng = np.random.default_rng(0)
    conserved, own = random_dna(rng, 100), random_dna(rng, 150)
    kin = [random_dna(rng, 100) + own for _ in range(matches._GUIDES)]
    others = [conserved + random_dna(rng, 150) for _ in range(20)]
    model = pc.SequenceClassifier().fit(kin + others, [f"Life;G{n}" for n in range(24)])
    assert words_kept(model, conserved + own) > 235
    assert words_kept(model, random_dna(rng, 100) + own) < 155


def test_a_read_longer_than_the_references_is_no_chimera():
    """Its second half is all overhang, of which one stray reference has a little."""
    stray = X[0][200:260] + random_dna(np.random.default_rng(2), 90)
    model = pc.SequenceClassifier().fit([read[:150] for read in X] + [stray], [*Y, "Life;Far;Off"])
    read = X[0][:150] + random_dna(np.random.default_rng(1), 140) + X[0][200:260]
    found = pc.predict(model, [read])
    assert (found["Taxon"][0], found["chimera"][0]) == (Y[0], False)


@pytest.mark.slow
def test_a_large_species_vouches_less_than_a_large_genus_for_its_far_reads():
    """A few large species have taken in their neighbours, and the rest are small and tight."""
    rng = np.random.default_rng(0)
    root = rng.integers(4, size=250)
    references, lineages, sisters, strains = [], [], [], []
    for genus in range(45):
        ancestor = made_up.mutated(rng, root, 0.15)
        is_broad = genus < 5
        for species in range(1 if is_broad else 2):
            gene = made_up.mutated(rng, ancestor, 0.015)
            for _ in range(100 if is_broad else 3):
                references.append(made_up.mutated(rng, gene, 0.04 if is_broad else 0.003))
                lineages.append(f"Life;G{genus};S{species}")
            if is_broad:
                sisters += [made_up.mutated(rng, gene, 0.04) for _ in range(8)]
            else:
                strains.append(made_up.mutated(rng, gene, 0.003))

    def confidence(last_rank):
        model = pc.SequenceClassifier(rank_names=["Kingdom", "Group", last_rank])
        model.fit(list(map(made_up.spelled, references)), lineages)
        calls = model.classify(list(map(made_up.spelled, sisters + strains)), 0)
        sure = np.array([each for _, each in calls])
        return sure[: len(sisters)], sure[len(sisters) :]

    of_sisters, of_strains = confidence("Species")
    assert of_sisters.mean() < confidence("Genus")[0].mean() - 0.1
    assert np.mean(of_strains >= 0.8) > 0.8
