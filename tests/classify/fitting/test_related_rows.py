"""Rows that are related by unit, by time or as near copies are held out together."""

import pickle

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
import sklearn
from sklearn.model_selection import GridSearchCV, GroupKFold

import pseudocount as pc
from pseudocount.classify.data.near_copies import near_copies
from pseudocount.classify.data.splits import Relations
from pseudocount.classify.fitting.folds import HeldOutScores
from pseudocount.errors import InputError, PseudocountWarning

pytestmark = pytest.mark.filterwarnings("ignore:The folds hold out")


def customers(count=80, each=4):
    """The label is a coin's toss for each customer, whose traits give it away."""
    rng = np.random.default_rng(0)
    traits = rng.normal(size=(count, 3)).round(2).repeat(each, axis=0)
    return pd.DataFrame(traits, columns=list("abc")).assign(
        amount=rng.normal(size=count * each),
        customer=[f"c{at // each}" for at in range(count * each)],
        label=rng.choice(["stay", "go"], count).repeat(each),
    )


def spells():
    """The label is a coin's toss every four days."""
    rng = np.random.default_rng(1)
    days = pd.date_range("2024-01-01", periods=160).strftime("%d/%m/%Y").repeat(3)
    labels = rng.choice(["late", "ok"], 40).repeat(12)
    return pd.DataFrame({"day": days, "x": rng.normal(size=480), "label": labels})


def copied_texts(copies=4, words=12):
    rng = np.random.default_rng(2)
    texts = [" ".join(f"w{n}" for n in rng.choice(300, words, replace=False)) for _ in range(80)]
    texts = [f"{text} ref{at}" for at, text in enumerate(np.repeat(texts, copies))]
    return pd.DataFrame({"text": texts, "label": rng.choice(["a", "b"], 80).repeat(copies)})


@pytest.mark.slow
def test_units_are_noted_and_held_out():
    with pytest.warns(PseudocountWarning, match="unit='customer'"):
        assert pc.train(customers()).leave_one_out_.accuracy > 0.9
    model = pc.train(customers(), unit="customer")
    assert model.leave_one_out_.accuracy < 0.65
    assert "customer" not in model.column_types_
    assert np.median(model.model_.left_out_probabilities()[:, 0]) < 0.7


@pytest.mark.slow
def test_dates_are_noted_and_later_rows_scored_from_earlier():
    with pytest.warns(PseudocountWarning, match="over='day'"):
        assert pc.train(spells()).leave_one_out_.accuracy > 0.75
    model = pc.train(spells(), over="day")
    assert model.leave_one_out_.accuracy < 0.65
    assert pc.evaluate(spells(), over="day", folds=3).accuracy < 0.65


def test_a_part_is_scored_under_the_trust_of_the_others():
    scores = np.tile([4.0, 0.0], (200, 1))
    wrong = np.arange(200) >= 100
    held = HeldOutScores(scores, 0 * scores, np.eye(2)[wrong.astype(int)], wrong.astype(int))
    logs = held.cross_tempered(in_shares=False)
    assert logs[:, 0] - logs[:, 1] == pytest.approx(4 * np.where(wrong, 1, 0.05))


def test_no_note_where_the_labels_are_unrelated(recwarn):
    for rows in customers(), spells():
        pc.train(rows.assign(label=np.random.default_rng(3).permutation(rows["label"])))
    assert not recwarn.list


@pytest.mark.slow
def test_near_copies_are_held_out_unasked():
    model = pc.train(copied_texts(), text="text")
    assert model.leave_one_out_.accuracy < 0.65
    assert pc.evaluate(copied_texts(), text="text", folds=2).accuracy < 0.65


@pytest.mark.parametrize("rows", [copied_texts(copies=1), copied_texts(words=5)])
def test_distinct_or_short_texts_are_no_copies(rows):
    assert not len(near_copies(pa.array(rows["text"].tolist())))


@pytest.mark.slow
def test_units_outlive_saving_merging_and_forgetting(tmp_path):
    rows = customers()
    first, second = rows[::2], rows[1::2]
    whole = pc.train(rows, unit="customer")
    pc.train(first, unit="customer", output=tmp_path / "half.model")
    merged = pc.merge([tmp_path / "half.model", pc.train(second, unit="customer")])
    updated = pickle.loads(pickle.dumps(pc.update(tmp_path / "half.model", second)))
    for model in merged, updated:
        assert model.model_.tuning.held_out == "whole units"
        assert model.leave_one_out_.log_loss == pytest.approx(whole.leave_one_out_.log_loss, 1e-4)
    left = pc.forget(whole, second).leave_one_out_
    assert left.log_loss == pytest.approx(
        pc.train(first, unit="customer").leave_one_out_.log_loss, 1e-4
    )
    with pytest.warns(PseudocountWarning, match="no column 'customer'"):
        pc.update(whole, second.drop(columns="customer"))


def test_groups_are_the_same_as_a_unit_column():
    rows = customers()
    X, y = rows.drop(columns=["customer", "label"]), rows["label"]
    model = pc.TableClassifier().fit(X, y, groups=rows["customer"].tolist())
    assert model.predict_proba(X) == pytest.approx(pc.train(rows, unit="customer").predict_proba(X))
    with pytest.raises(InputError, match="a value for each of 320 rows"):
        pc.TableClassifier().fit(X, y, groups=[1, 2])
    with pytest.raises(InputError, match="Name them with"):
        pc.audit(model, rows)


@pytest.mark.slow
def test_folds_and_audit_follow_units():
    rows = customers()
    assert pc.evaluate(rows, unit="customer", folds=3).accuracy < 0.65
    rows["amount"] += 6 * (rows["label"] == "go")
    rows.loc[:3, "label"] = "go" if rows["label"][0] == "stay" else "stay"
    found = pc.audit(pc.train(rows, unit="customer"), rows, top=4)
    assert sorted(found.table["row"]) == [1, 2, 3, 4]


@pytest.mark.slow
def test_every_kind_of_block_and_label_is_held_out():
    rows = customers()
    vectors = list(rows[list("abc")].to_numpy())
    rows = rows.assign(v=vectors, note=rows["customer"] + " wrote")
    rows.loc[::7, "amount"] = np.nan
    for labels in rows["label"], [[each, "any"] for each in rows["label"]]:
        model = pc.train(rows.assign(label=labels), text="note", all_columns=True, unit="customer")
        assert model.leave_one_out_.accuracy < 0.65


def test_a_split_learns_only_earlier_rows_of_other_units():
    rng = np.random.default_rng(4)
    units, times = rng.integers(30, size=(2, 300)).astype(float)
    splits = Relations.of(300, np.column_stack([units, times])).splits(4)
    assert len(splits) == 8
    for learned, scored in splits:
        assert times[learned].max() < times[scored].min()
        assert not set(units[learned]) & set(units[scored])


def test_one_unit_is_reported():
    with pytest.warns(PseudocountWarning, match="left out one at a time"):
        pc.train(customers().assign(customer="c"), unit="customer")


def test_a_search_passes_groups_on_under_metadata_routing():
    rows = customers()
    with sklearn.config_context(enable_metadata_routing=True):
        model = pc.TableClassifier().set_fit_request(groups=True)
        search = GridSearchCV(model, {"class_alpha": [1]}, cv=GroupKFold(2))
        search.fit(rows[list("abc")], rows["label"], groups=rows["customer"])
    assert search.best_estimator_.leave_one_out_.accuracy < 0.65
