import itertools

import numpy as np
import pytest
from oracles import assert_close

import pseudocount as pc

FLAT = pc.BinomialModel(pc.Beta(1, 1))


def test_one_head():
    coin = pc.BinomialModel(pc.Beta(2, 2)).update(successes=1, trials=1)
    assert coin.posterior == pc.Beta(3, 2)
    assert_close([coin.posterior.mean(), coin.posterior.var()], [0.6, 0.04])
    assert_close([coin.mle(), coin.map_estimate(), coin.shrinkage()], [1, 2 / 3, 0.8])


def test_laplaces_rule():
    assert_close(FLAT.update(successes=3, trials=3).predictive().pmf(1), 4 / 5)
    assert_close(FLAT.update(successes=0, trials=8).predictive().pmf(1), 1 / 10)


def test_under_a_flat_prior_the_map_is_the_mle_even_at_the_edges():
    coins = FLAT.update(successes=[0, 3, 7], trials=7, by=[0, 1, 2])
    assert_close(coins.map_estimate(), [0, 3 / 7, 1])


def test_evidence_sums_to_one_over_all_sequences():
    coin = pc.BinomialModel(pc.Beta(0.3, 2))
    sequences = itertools.product([0, 1], repeat=5)
    assert_close(sum(np.exp(coin.update(successes=s).log_evidence()) for s in sequences), 1)


def test_a_tiny_prior_and_a_single_trial_survive_trillions():
    coin = pc.BinomialModel(pc.Beta(1e-9, 1e-9)).update(successes=[1e15, 1], trials=[1e15, 1])
    assert coin.forget(successes=1e15, trials=1e15).posterior == pc.Beta(1 + 1e-9, 1e-9)


def test_there_is_no_silent_estimate_without_data():
    with pytest.warns(pc.PseudocountWarning, match="without data"):
        assert np.isnan(FLAT.mle())


@pytest.mark.parametrize(
    ("mistake", "message"),
    [
        (lambda: FLAT.update(successes=[1, 9], trials=5), "row 1: 9 successes but only 5 trials"),
        (lambda: FLAT.update(successes=[0, 0, -1]), "successes, row 2: -1"),
        (lambda: FLAT.update(successes=0, trials=[1, np.inf]), "trials, row 1: inf"),
        (lambda: FLAT.update(successes=[1, None]), "successes, row 1: nan"),
        (lambda: FLAT.update(successes=[1, 0], weights=[1, -1]), "weights, row 1"),
        (lambda: FLAT.update(successes=[1, 0], by=[1, 2, 3]), "do not match"),
        (lambda: FLAT.update(successes=[[1, 0]]), "one column"),
        (lambda: FLAT.update(successes=1).update(successes=1, by="a"), "Cannot mix"),
        (lambda: FLAT.update(successes=1, by="a").forget(successes=1, by="b"), "group 'b'"),
        (lambda: FLAT.update(successes=1).forget(successes=0), "never seen"),
        (lambda: FLAT.merge(pc.BinomialModel(pc.Beta(2, 1))), "priors or settings differ"),
        (lambda: FLAT.merge(pc.PoissonModel(pc.Gamma(1, 1))), "Cannot merge a PoissonModel"),
        (lambda: FLAT.decay(1.5), "factor"),
        (lambda: FLAT.log_bayes_factor_pooled(), "no groups"),
        (lambda: pc.BinomialModel(pc.Gamma(1, 1)), "is a Beta"),
        (lambda: pc.PoissonModel(pc.Gamma(1, 1)).update(events=2, exposure=0), "no exposure"),
    ],
)
def test_mistakes_are_named(mistake, message):
    with pytest.raises(pc.InputError, match=message):
        mistake()


def test_a_wrong_column_is_told_the_right_ones():
    with pytest.raises(TypeError, match="successes, trials"):
        FLAT.update(events=3)
