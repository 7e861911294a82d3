import numpy as np
import pytest
from oracles import assert_close

import pseudocount as pc

FLAT = pc.BinomialModel(pc.Beta(1, 1))


def test_prior_odds_multiply_the_evidence():
    models = [np.log(1 / 8), FLAT.update(successes=3, trials=3)]
    assert_close(pc.model_probabilities(models), [1 / 3, 2 / 3])
    assert_close(pc.model_probabilities(models, prior_odds=[6, 1]), [3 / 4, 1 / 4])
    assert_close(pc.model_probabilities([-1e6, -1e6, -np.inf]), [0.5, 0.5, 0])


def test_pooled_against_separate():
    separate = FLAT.update(successes=[2, 0], trials=2, by=["a", "b"])
    assert_close(np.exp(separate.log_bayes_factor_pooled()), 9 / 30)
    assert_close(pc.model_probabilities([separate.pooled(), separate]), [9 / 39, 30 / 39])


def test_a_trace_follows_each_group_and_keeps_its_digits():
    assert_close(np.exp(pc.evidence_trace(FLAT, successes=1, by=[*"aba"])), [1 / 2, 1 / 2, 2 / 3])
    veteran = FLAT.update(successes=1e13 - 1, trials=4e13 - 2)
    assert_close(np.exp(pc.evidence_trace(veteran, successes=[1, 0])), [0.25, 0.75])


def test_a_trace_of_words_knows_the_whole_vocabulary():
    words = pc.MultinomialModel(pc.Dirichlet(1))
    assert_close(np.exp(pc.evidence_trace(words, categories=[*"aab"])), [1 / 2, 2 / 3, 1 / 4])
    assert_close(np.exp(pc.evidence_trace(words, counts=[2, 1])), [1 / 12])


@pytest.mark.parametrize(
    ("models", "odds"), [([], None), ([0, np.nan], None), ([0, 0], [1]), ([0, 0], [0, 0])]
)
def test_impossible_choices_are_refused(models, odds):
    with pytest.raises(pc.InputError):
        pc.model_probabilities(models, odds)
