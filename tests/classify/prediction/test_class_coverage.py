"""Prediction sets, class by class."""

import re

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    fraud = rng.random(rows) < 0.06
    amounts = np.exp(rng.standard_t(5, rows) + fraud)
    return pd.DataFrame({"amount": amounts, "label": np.where(fraud, "fraud", "fine")})


@pytest.fixture(scope="module")
def model():
    return pc.train(payments(1500, 0))


def test_a_rare_class_is_shown_to_be_missed(model):
    found = pc.evaluate(model, payments(5000, 1), coverage=0.9)
    assert found.covered > 0.88
    assert found.classes.set_index("label").covered["fraud"] < 0.3
    assert "each_class" in str(found)


def test_each_class_is_covered_when_asked(model, tmp_path):
    new = payments(5000, 1)
    found = pc.evaluate(model, new, coverage=0.9, each_class=True)
    assert found.classes.covered.between(0.85, 0.97).all()
    model.save(tmp_path / "payments.model")
    sets = pc.predict(tmp_path / "payments.model", new, coverage=0.9, each_class=True).labels
    covered = pd.Series([label in own for label, own in zip(new.label, sets, strict=True)])
    assert list(covered.groupby(new.label).mean()) == pytest.approx(list(found.classes.covered))


def test_a_class_with_too_few_rows_is_in_every_set(model):
    with pytest.warns(UserWarning, match="too few leave-one-out scores of 'fraud'"):
        sets = pc.predict(model, payments(50, 1), coverage=0.995, each_class=True).labels
    assert all("fraud" in own for own in sets)


def test_each_class_needs_a_coverage(model):
    with pytest.raises(pc.InputError, match="coverage"):
        pc.predict(model, payments(5, 1), each_class=True)


def test_predict_names_a_class_that_is_seldom_covered(model, recwarn):
    new = payments(5000, 1)
    pc.predict(model, new, coverage=0.9, each_class=True)
    even = new.assign(
        label=np.where(new.index % 2, "odd", "even"), amount=new.amount + new.index % 2
    )
    pc.predict(pc.train(even[:500]), even, coverage=0.9)
    assert not recwarn.list
    with pytest.warns(UserWarning, match=r"only about \d+% of 'fraud'\. ") as caught:
        sets = pc.predict(model, new, coverage=0.9).labels
    stated = int(re.search(r"about (\d+)%", str(caught[0].message))[1]) / 100
    covered = np.mean(["fraud" in own for own in sets[new.label == "fraud"]])
    assert stated == pytest.approx(covered, abs=0.1)
