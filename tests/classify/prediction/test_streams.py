"""A table's rows one at a time: untidy cells, keys that come late, and river."""

import pickle
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from counted import same_counts
from river import compose, datasets, evaluate, metrics, preprocessing

import pseudocount as pc


def untidy(seed, count):
    rng = np.random.default_rng(seed)
    rows, labels = [], rng.integers(3, size=count).tolist()
    for y in labels:
        rows.append(
            {
                "real": rng.normal(y) if rng.random() > 0.1 * (1 + y) else None,
                "whole": int(rng.poisson(2 + 2 * y)),
                "huge": -1e9 + 1000 * rng.normal(y),
                "written": f"{rng.normal(y):.2f}" if rng.random() > 0.05 else "unknown",
                "colour": ["red", "green", "blue", "grey"][y + rng.integers(2)],
                "flag": bool(rng.random() < 0.2 + 0.3 * y),
                "mass": f"{rng.integers(20) + 5 * y} kg",
                "constant": 1,
            }
        )
    return rows, labels


def singly(model, rows):
    return [list(model.predict_proba_one(row).values()) for row in rows]


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("kind", ["auto", "plain"])
def test_untidy_rows_are_scored_as_a_batch_is(kind):
    (rows, labels), (new, _) = untidy(1, 200), untidy(2, 60)
    for at, row in enumerate([*rows, *new]):
        row["day"] = f"2024-{1 + at % 12:02}-{1 + at % 27:02}"
    new[0] |= {"real": 1e30, "huge": 0, "whole": -5, "colour": "pink", "flag": "yes"}
    new[1] |= {"real": float("nan"), "huge": -1e12, "colour": None, "flag": 0, "written": "007"}
    del new[2]["real"], new[2]["colour"]
    model = pc.TableClassifier(kind).fit(rows, labels)
    batch = [model.predict_proba(row)[0] for row in new]
    np.testing.assert_allclose(singly(model, new), batch, atol=1e-7)


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_plain_table_learns_online_as_a_batch_does():
    (rows, labels), (new, _) = untidy(1, 700), untidy(2, 40)
    model = pc.TableClassifier("plain").fit(rows[:400], labels[:400])
    rows[450]["colour"] = new[0]["colour"] = "pink"
    for row, label in zip(rows[400:], labels[400:], strict=True):
        model.learn_one(row, label)
    # The priors keep the scale that the columns had at the last tuning.
    np.testing.assert_allclose(singly(model, new), model.predict_proba(new), atol=1e-3)


@pytest.mark.filterwarnings("ignore")
def test_a_tuned_table_counts_each_row_at_once():
    (rows, labels), (new, _) = untidy(1, 700), untidy(2, 40)
    model = pc.TableClassifier().fit(rows[:400], labels[:400])
    before, tuning = singly(model, new), model.model_.tuning
    for row, label in zip(rows[400:], labels[400:], strict=True):
        model.learn_one(row, label)
    batch = pc.TableClassifier._holding(replace(model._model, inherited=tuning)).predict_proba(new)
    lag = np.abs(singly(model, new) - batch).mean()
    assert lag < np.abs(before - batch).mean() / 2


@pytest.mark.slow
@pytest.mark.parametrize("options", [{}, {"model": "plain"}, {"text": ["note"]}])
def test_a_key_that_comes_late_is_learned(options):
    rng = np.random.default_rng(0)
    model, rows, labels, right = pc.TableClassifier(**options), [], [], []
    for at, y in enumerate(rng.integers(2, size=120).tolist()):
        row = {"noise": rng.normal(), "kind": f"k{rng.integers(3)}", "note": f"w{at % 5} here"}
        row |= {"a_signal": f"s{y}"} if at >= 20 else {}
        right.append(model.predict_one(row) == y)
        model.learn_one(row, y)
        rows.append(row)
        labels.append(y)
    assert np.mean(right[70:]) > 0.9
    fitted = pc.TableClassifier(**options).fit(pd.DataFrame(rows), labels)
    same_counts(model, fitted)
    copied = pickle.loads(pickle.dumps(model))
    np.testing.assert_allclose(copied.predict_proba(rows), fitted.predict_proba(rows), atol=1e-6)


def subscribers(streamed):
    rows = [{"tenure_months": at % 11, "x1": at % 3, "plan_a": at % 2} for at in range(30)]
    labels = [at % 4 > 1 for at in range(30)]
    if not streamed:
        return pc.TableClassifier().fit(rows, labels)
    model = pc.TableClassifier()
    for row, label in zip(rows, labels, strict=True):
        model.learn_one(row, label)
    return model


@pytest.mark.parametrize("streamed", [False, True])
def test_a_misspelt_key_or_an_unreadable_number_is_refused(streamed):
    model, others = subscribers(streamed), {"x1": 1, "plan_a": 0}
    for key in "tenure_monhts", "tenur_months":
        with pytest.raises(pc.InputError, match="Did you mean 'tenure_months'"):
            model.predict_proba_one({key: 9, **others})
    with pytest.raises(pc.InputError, match="'1 month' is not a number"):
        model.predict_proba_one({"tenure_months": "1 month", **others})
    with pytest.warns(match="taken as missing"):
        model.predict_proba_one({"tenure_months": "soon", **others})
    row = {"tenure_months": 9, **others}
    assert model.predict_proba_one(row | {"extra": 1}) == model.predict_proba_one(row)


def test_only_a_stream_may_gain_keys_as_it_loses_others():
    row, stream = {"x10": 1, "plan_b": 1, "months": 3}, subscribers(streamed=True)
    assert stream.predict_proba_one(row) == stream.predict_proba_one({})
    with pytest.raises(pc.InputError, match="no column 'x10'"):
        subscribers(streamed=False).predict_proba_one(row)


@pytest.mark.slow
@pytest.mark.parametrize("metric", [metrics.Accuracy, metrics.ROCAUC])
def test_river_evaluates_a_table_model_and_its_pipelines(metric):
    scaled = (preprocessing.StandardScaler() | pc.TableClassifier()).clone()
    for model in pc.TableClassifier(), scaled:
        score = evaluate.progressive_val_score(datasets.Phishing().take(120), model, metric())
        assert score.get() > 0.7


def test_river_evaluates_a_text_model_and_its_pipelines():
    stream = [({"body": f"w{at % 3} x{at % 7}"}, f"class {at % 3}") for at in range(60)]
    for model in pc.TextClassifier(), compose.Select("body") | pc.TextClassifier():
        assert evaluate.progressive_val_score(stream, model, metrics.Accuracy()).get() > 0.8
    assert not metrics.MAE().works_with(pc.TextClassifier())
