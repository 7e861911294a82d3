"""The label of least expected cost."""

import pickle

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run
from sklearn.base import clone

import pseudocount as pc
from pseudocount import scorer

COST = {"fraud": 8.0, "odd": 2.0}
LOSS = np.array([[0, 1, 1], [8, 0, 8], [2, 2, 0]])
"""By true class and by answer, in the order fine, fraud, odd."""


def payments(seed, rows=400):
    rng = np.random.default_rng(seed)
    kind = rng.choice(3, rows, p=[0.7, 0.1, 0.2])
    labels = np.array(["fine", "fraud", "odd"])[kind]
    return pd.DataFrame({"x": rng.normal(np.array([0, 1.5, -1.5])[kind]), "label": labels})


@pytest.mark.slow
def test_every_way_to_predict_chooses_the_least_expected_cost(tmp_path):
    rows, new = payments(0), payments(1)[["x"]]
    plain = pc.TableClassifier("plain").fit(rows[["x"]], rows.label)
    shares = plain.predict_proba(new)
    best = plain.classes_[(shares @ LOSS).argmin(axis=1)].tolist()
    assert best != plain.predict(new).tolist()
    costly = clone(plain).set_params(cost=COST).fit(rows[["x"]], rows.label)
    pc.train(rows, model="plain", cost=COST, output=tmp_path / "m")
    for model in costly, pickle.loads(pickle.dumps(costly)), pc.load(tmp_path / "m"):
        assert model.cost == COST
        assert model.predict(new).tolist() == best
        np.testing.assert_allclose(model.predict_proba(new), shares)
    assert [costly.predict_one({"x": x}) for x in new.x[:50]] == best[:50]
    assert [costly.explain({"x": x}).label for x in new.x[:50]] == best[:50]
    assert pc.predict(tmp_path / "m", new).label.tolist() == best
    served = scorer.Exported(pc.export(costly, output=tmp_path / "served") / scorer.MODEL_FILE)
    assert [served.predict({"x": x}) for x in new.x] == best
    found = pc.predict(plain, new, cost=["fraud=8", "odd=2"])
    assert found.label.tolist() == best
    chosen = np.searchsorted(plain.classes_, best)
    np.testing.assert_allclose(found.probability, shares[np.arange(len(new)), chosen])
    undone = pc.predict(costly, new, cost={"fraud": 1, "odd": 1})
    assert undone.label.tolist() == plain.predict(new).tolist()


def test_evaluate_reports_the_cost_of_the_chosen_labels(here):
    payments(0).to_csv("a.csv", index=False)
    (new := payments(1, 2000)).to_csv("b.csv", index=False)
    flags = "--cost", "fraud=8", "--cost", "odd=2"
    run("train", "a.csv", "--model", "plain", "-o", "plain")
    run("train", "a.csv", "--model", "plain", "-o", "costly", *flags)

    def cost(model):
        return new.label.map(COST).fillna(1)[pc.predict(model, new).label != new.label].sum()

    found, plain = answer("evaluate", "costly", "b.csv"), answer("evaluate", "plain", "b.csv")
    assert found["total_cost"] == cost("costly") < cost("plain")
    assert found["cost"] == pytest.approx(cost("costly") / 2000)
    assert (found["ece"], found["log_loss"]) == (plain["ece"], plain["log_loss"])
    assert answer("evaluate", "plain", "b.csv", *flags) == found
    assert "mistakes cost" in run("evaluate", "costly", "b.csv")
    folded = answer("evaluate", "b.csv", "--model", "plain", "--folds", 3, *flags)
    assert folded["cost"] == answer("evaluate", "costly", "b.csv", "--folds", 3)["cost"]


def test_costs_survive_changes():
    first = pc.train(payments(0), model="plain", cost=COST)
    second = pc.train(payments(1), model="plain")
    updated = pc.update(first, payments(2))
    changed = (
        updated,
        pc.forget(updated, payments(2)),
        pc.merge([second, first]),
        second.merge(first),
    )
    assert [each.cost for each in changed] == [COST] * 4
    with pytest.raises(pc.InputError, match="differ in the cost of 'fraud'"):
        pc.merge([first, pc.train(payments(1), model="plain", cost="fraud=3")])


@pytest.mark.parametrize("cost", ["fraud", "fraud=0", "fraud=nan", "frod=2", ["odd=2", "Odd=3"], 3])
def test_a_bad_cost_is_refused(cost):
    with pytest.raises(pc.InputError, match="cost"):
        pc.train(payments(0), model="plain", cost=cost)
    with pytest.raises(pc.InputError, match="cost"):
        pc.evaluate(payments(0), model="plain", folds=2, cost=cost)


def test_labels_may_be_numbers_and_may_come_later():
    assert pc.TextClassifier(cost={1.0: 9}).fit(["a", "b"], [0, 1]).predict(["?"]).tolist() == [1]
    stream = pc.TextClassifier("multinomial", cost={1: 9})
    stream.learn_one("a", 0)
    stream.learn_one("b", 1)
    assert stream.predict_one("?") == 1
