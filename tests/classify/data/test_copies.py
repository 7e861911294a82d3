"""A row's weight is how many copies of it there are."""

import made_up
import numpy as np
import pytest
from commanding import answer, run, warns, written
from counted import KINDS, same_counts
from sklearn.base import clone

import pseudocount as pc


@pytest.mark.parametrize("kind", KINDS)
def test_a_weight_is_that_many_rows(kind):
    estimator, make = made_up.CLASSIFIERS[kind]
    (inputs, labels), weights = make(1, 100), np.arange(100) % 4
    repeated = np.repeat(np.arange(100), weights)
    weighted = clone(estimator).fit(inputs, labels, sample_weight=weights)
    plain = clone(estimator).fit(made_up.take(inputs, repeated), made_up.take(labels, repeated))
    same_counts(weighted, plain)
    np.testing.assert_allclose(weighted.predict_proba(inputs), plain.predict_proba(inputs))


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_fractions_of_rows_are_saved_and_forgotten_exactly(kind, tmp_path):
    estimator, make = made_up.CLASSIFIERS[kind]
    weights = np.random.default_rng(0).lognormal(size=100)
    model = clone(estimator).fit(*make(1)).partial_fit(*make(2, 100), sample_weight=weights)
    model.save(tmp_path / "m")
    loaded = pc.load(tmp_path / "m")
    assert loaded.score(*make(3)) == model.score(*make(3)) > 0.7
    same_counts(loaded.forget(*make(2, 100), weights), clone(estimator).fit(*make(1)))


def test_a_column_of_weights_is_remembered(here):
    frame, labels = made_up.table(1)
    frame.assign(label=labels, n=2).to_csv("a.csv", index=False)
    frame.assign(label=labels).to_csv("b.csv", index=False)
    trained = answer("train", "a.csv", "--weight", "n", "-o", "m")
    assert (trained["rows"], len(trained["columns"])) == (300, 4)
    assert answer("evaluate", "m", "a.csv")["rows"] == 150
    assert answer("evaluate", "m", "a.csv", "--weight", "n")["rows"] == 300
    assert answer("update", "m", "a.csv", "--again")["rows"] == 600
    with warns("each row counts once"):
        assert answer("update", "m", "b.csv")["rows"] == 750
    with pytest.raises(pc.InputError, match="row 3: the weight is -1"):
        run("train", written(here / "c.csv", "x,label,n\n1,a,1\n2,b,-1\n"), "--weight=n", "-o", "m")
