"""References whose sequences are not all on one strand."""

from dataclasses import replace

import dask
import dask.dataframe as dd
import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import warns

import pseudocount as pc

pytestmark = pytest.mark.filterwarnings("ignore:Turned")

READS, LINEAGES = made_up.sequences(1, rows=60, length=600)


def reverse(read):
    return read.translate(str.maketrans("ACGT", "TGCA"))[::-1]


MIXED = [reverse(read) if at % 3 == 0 else read for at, read in enumerate(READS)]


def fitted(reads, rows=slice(None)):
    return pc.SequenceClassifier().partial_fit(reads[rows], LINEAGES[rows])


def counts(estimator):
    profiles = estimator.model_.profiles.by_taxon
    return [(each.words.tolist(), each.counts.tolist()) for each in profiles]


@pytest.mark.slow
def test_mixed_strands_give_the_calls_of_one_strand():
    with warns("Turned 20 of 60"):
        mixed = fitted(MIXED)
    queries = made_up.sequences(2, rows=10, length=600)[0]
    assert counts(mixed) == counts(fitted(READS))
    assert mixed.classify(queries) == fitted(READS).classify(queries)


def test_updates_follow_the_model_and_are_forgotten_exactly():
    opposite = [reverse(read) for read in READS[40:]]
    model = fitted(MIXED, slice(40)).partial_fit(opposite, LINEAGES[40:])
    assert counts(model) == counts(fitted(READS))
    model.forget(opposite + MIXED[:10], LINEAGES[40:] + LINEAGES[:10])
    assert counts(model) == counts(fitted(READS, slice(10, 40)))


def test_shards_on_opposite_strands_merge_and_are_forgotten_exactly():
    opposite = [reverse(read) for read in MIXED]
    model = fitted(MIXED, slice(30)).merge(fitted(opposite, slice(30, None)))
    assert counts(model) == counts(fitted(READS))
    assert counts(model.forget(opposite[30:], LINEAGES[30:])) == counts(fitted(READS, slice(30)))


@pytest.mark.slow
def test_parts_that_are_counted_apart_are_put_on_one_strand():
    reads = READS[:20] + [reverse(read) for read in READS[20:40]] + READS[40:]
    parts = dd.from_pandas(pd.DataFrame({"read": reads, "label": LINEAGES}), npartitions=3)
    parts = dd.concat([parts[parts.read == ""], parts])
    with dask.config.set(scheduler="synchronous"):
        models = (
            pc.train(parts, sequence="read"),
            pc.SequenceClassifier().fit(parts.read, parts.label),
        )
    assert [counts(each) for each in models] == 2 * [counts(fitted(READS))]


@pytest.mark.filterwarnings("error:Turned")
def test_unrelated_sequences_are_not_turned():
    rng = np.random.default_rng(0)
    reads = [made_up.spelled(rng.integers(4, size=400)) for _ in range(60)]
    merged = fitted(reads, slice(30)).merge(fitted(reads, slice(30, None)))
    assert counts(merged) == counts(fitted(reads))


def test_a_model_of_format_2_takes_sequences_as_they_are_given():
    old = fitted(READS)
    old.model_ = replace(old.model_, origin=replace(old.model_.origin, version=2))
    before = counts(old)
    old.partial_fit([reverse(READS[0])], LINEAGES[:1])
    assert counts(old) != counts(fitted(READS).partial_fit(READS[:1], LINEAGES[:1]))
    assert counts(old.forget([reverse(READS[0])], LINEAGES[:1])) == before
