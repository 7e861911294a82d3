"""Tuned rules of the classifiers, each on a case that it alone decides."""

from types import SimpleNamespace

import numpy as np
import pyarrow as pa
import pytest
from scipy import stats

from pseudocount.classify.data.labels import are_amounts
from pseudocount.classify.dna.habitat import log_shares_of
from pseudocount.classify.features.columns.identifiers import are_identifiers
from pseudocount.classify.features.text.sentences import holds_sentences
from pseudocount.classify.fitting.trials import trials_of
from pseudocount.classify.prediction.prediction_sets import ClassSets, PredictionSets


@pytest.mark.parametrize(
    ("opening", "rows", "is_text"),
    [
        ("my parcel has not reached", 25, True),
        ("my parcel has not reached", 10, False),
        ("Ann", 25, False),
    ],
)
def test_free_text_has_many_rows_of_several_words(opening, rows, is_text):
    cells = [f"{opening} {'a' * (n + 1)}" for n in range(rows)]
    assert holds_sentences(pa.array(cells)) == is_text


@pytest.mark.parametrize(
    ("classes", "usual_rows", "words", "expected"),
    [(30, 2, 0, True), (10, 2, 0, False), (30, 9, 0, False), (30, 2, 2, True), (30, 2, 9, False)],
)
def test_an_amount_has_many_rare_values_and_few_words(classes, usual_rows, words, expected):
    labels = [str(7 * n) for n in range(classes)] + [f"kind {n}" for n in range(words)]
    assert are_amounts(labels, np.array([1] + [usual_rows] * (len(labels) - 1))) == expected


def is_identifier(name, values):
    return are_identifiers(name, *np.unique(values.astype(float), return_counts=True), values.std())


@pytest.mark.parametrize(("among", "expected"), [(300, True), (10_000, False)])
def test_numbers_without_ties_are_identifiers_only_if_chance_would_tie_them(among, expected):
    values = np.random.default_rng(0).choice(among, 100, replace=False)
    assert is_identifier("size", values) == expected


@pytest.mark.parametrize(("rows_each", "expected"), [(1, True), (20, False)])
def test_large_numbers_that_crowd_into_a_few_bins_are_codes(rows_each, expected):
    assert is_identifier("id", np.repeat(2**20 * np.arange(1, 31), rows_each)) == expected


def test_a_much_copied_row_counts_as_a_usual_one_in_tuning():
    copies = np.tile(np.eye(2), (10, 1))
    copies[0] *= 1000
    trials = trials_of(copies, np.full(20, -50.0), copies.sum(), np.log([0.5, 0.5]), False)
    assert trials.targets.sum(axis=1) == pytest.approx(np.ones(20))


@pytest.mark.parametrize("coverage", [0.8, 0.95])
@pytest.mark.parametrize("rows", [100, 400, 2000])
def test_sets_reach_their_coverage_for_19_samples_in_20(coverage, rows):
    """The share that the k-th least of n scores misses is Beta(k, n + 1 − k)."""
    scores = np.linspace(0.1, 0.9, rows)
    overall = PredictionSets(np.column_stack([scores, scores]), coverage)
    for sets in overall, ClassSets(["a"], [scores], coverage):
        ranks = np.sum(~sets.of(scores[:, None])) + np.array([1, 2])
        chosen, next_higher = stats.beta(ranks, rows + 1 - ranks).cdf(1 - coverage)
        assert chosen >= 0.95 > next_higher


def test_a_taxon_that_a_habitat_does_not_list_is_still_possible():
    tree = SimpleNamespace(lineages=[("Bacteria", "Alpha"), ("Bacteria", "Beta")])
    shares = np.exp(log_shares_of({"Alpha": 1.0}, SimpleNamespace(tree=tree, sequences=np.ones(2))))
    assert shares == pytest.approx([0.99, 0.01])
