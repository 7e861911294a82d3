"""The classifier of DNA: whether a call is right as often as its confidence says.

A kind of data is a function of `rng`, which gives a reference and reads with their true lineages.
"""

from collections.abc import Iterator
from dataclasses import dataclass
from functools import partial

import numpy as np
from numpy.random import Generator

import pseudocount as pc
from calibration.claims import Tally, at_least, equal_to
from calibration.scenarios import Scenario

GENE, READ = 400, 150
PHYLA, FAMILIES, GENERA = 3, 4, 5


@dataclass(frozen=True)
class Survey:
    references: list[str]
    lineages: list[str]
    reads: list[str]
    truth: list[str]


def mutated(rng: Generator, bases: np.ndarray, rate: float) -> np.ndarray:
    return np.where(
        rng.random(len(bases)) < rate, (bases + rng.integers(1, 4, len(bases))) % 4, bases
    )


def spelled(bases: np.ndarray) -> str:
    return "".join(np.array(list("ACGT"))[bases])


def genera(rng: Generator) -> dict[str, np.ndarray]:
    """Each lineage's ancestral gene. Some genera are hardly apart from their siblings."""
    root, genes = rng.integers(4, size=GENE), {}
    for phylum in range(PHYLA):
        of_phylum = mutated(rng, root, 0.12)
        for family in range(FAMILIES):
            of_family = mutated(rng, of_phylum, 0.05)
            for genus in range(GENERA):
                lineage = f"P{phylum};F{phylum}{family};G{phylum}{family}{genus}"
                genes[lineage] = mutated(rng, of_family, rng.uniform(0.002, 0.03))
    return genes


def survey(rng, novel=0.15, mislabelled=0.0, errors=0.0, reads=200):
    """A share `novel` of the genera has no reference. The others have from one to many.

    Half of the reads of a known genus are cut from one of its references.
    """
    genes = genera(rng)
    names = list(genes)
    known = rng.permutation(names)[round(novel * len(names)) :].tolist()
    strains = {
        name: [mutated(rng, genes[name], 0.015) for _ in range(rng.geometric(0.25))]
        for name in known
    }
    references = [spelled(strain) for name in known for strain in strains[name]]
    lineages = [name for name in known for _ in strains[name]]
    for at in np.flatnonzero(rng.random(len(lineages)) < mislabelled):
        lineages[at] = known[rng.integers(len(known))]

    def read(name):
        if name in strains and rng.random() < 0.5:
            strain = strains[name][rng.integers(len(strains[name]))]
        else:
            strain = mutated(rng, genes[name], 0.015)
        start = rng.integers(GENE - READ)
        return spelled(mutated(rng, strain[start : start + READ], errors))

    truth = rng.choice(names, reads).tolist()
    return Survey(references, lineages, [read(name) for name in truth], truth)


# Claims, and the checks that observe them

CALL = equal_to("A call is right", within=0.05)
GENUS_CALL = equal_to("A call to genus is right", within=0.05)
PHYLUM = at_least("A call has the right phylum", within=0.01)


def calls(data, rng: Generator, **options) -> Iterator[Tally]:
    """Calls are made at the default confidence of 0.8."""
    drawn = data(rng)
    model = pc.SequenceClassifier().fit(drawn.references, drawn.lineages)
    confidence, right, to_genus, right_phylum = [], [], [], []
    for (call, stated), truth in zip(
        model.classify(drawn.reads, **options), drawn.truth, strict=True
    ):
        if call != "Unassigned":
            named, ranks = call.split(";"), truth.split(";")
            confidence.append(stated)
            right.append(named == ranks[: len(named)])
            to_genus.append(len(named) == len(ranks))
            right_phylum.append(named[0] == ranks[0])
    confidence, right, to_genus = np.array(confidence), np.array(right), np.array(to_genus, bool)
    yield CALL.observe(stated=confidence, happened=right)
    yield GENUS_CALL.observe(stated=confidence[to_genus], happened=right[to_genus])
    yield PHYLUM.observe(stated=confidence, happened=right_phylum)


# Known faults

HIDDEN_NOVELTY = (
    "The share of reads whose genus is missing from the reference is underestimated when many "
    "such genera are hardly apart from a known one."
)

SCENARIOS = [
    Scenario("Every genus known", calls, partial(survey, novel=0), 15),
    Scenario("A fifth of genera missing", calls, partial(survey, novel=0.2), 15),
    Scenario(
        "Half of genera missing",
        calls,
        partial(survey, novel=0.5),
        15,
        causes={HIDDEN_NOVELTY: [GENUS_CALL]},
    ),
    Scenario(
        "Half missing, as `novel_share` says",
        partial(calls, novel_share=0.5),
        partial(survey, novel=0.5),
        15,
    ),
    Scenario("2% of references mislabelled", calls, partial(survey, mislabelled=0.02), 15),
    Scenario(
        "3% read errors, as `error_rate` says",
        partial(calls, error_rate=0.03),
        partial(survey, errors=0.03),
        15,
    ),
]
