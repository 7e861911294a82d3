"""Models whose old rows fade."""

import pickle

import numpy as np
import pandas as pd
import pytest
from counted import same_counts
from sklearn.base import clone

import pseudocount as pc


def changing(kind, rows, change=10**9, seed=0):
    """A stream whose labels swap at row `change`."""
    rng = np.random.default_rng(seed)
    side = rng.integers(2, size=rows)
    labels = np.where(side ^ (np.arange(rows) >= change), "a", "b").tolist()
    if kind is pc.TextClassifier:
        return [
            f"w{s}{rng.integers(5)} x{rng.integers(30)} y{rng.integers(30)}" for s in side
        ], labels
    return [{"x": 4 * s + rng.normal(), "c": f"c{rng.integers(3)}"} for s in side], labels


KINDS = [pc.TextClassifier, pc.TableClassifier]


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_it_follows_a_rule_that_changes(kind):
    def late_accuracy(model):
        rows, labels = changing(kind, 420, 300)
        model.fit(rows[:300], labels[:300])
        right = []
        for row, label in zip(rows[300:], labels[300:], strict=True):
            right.append(model.predict_one(row) == label)
            model.learn_one(row, label)
        return np.mean(right[-50:])

    assert late_accuracy(kind(half_life=30)) > 0.85
    assert late_accuracy(kind()) < 0.3


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_batches_and_saving_make_no_difference(kind):
    rows, labels = changing(kind, 290, 200)
    whole = kind(half_life=10).fit(rows, labels)
    parts = clone(whole)
    for cut in slice(7), slice(7, 20), slice(20, 253):
        parts = pickle.loads(pickle.dumps(parts.partial_fit(rows[cut], labels[cut])))
    for row, label in zip(rows[253:], labels[253:], strict=True):
        parts.learn_one(row, label)
    np.testing.assert_allclose(parts.predict_proba(rows), whole.predict_proba(rows), atol=1e-9)
    same_counts(parts, whole)


@pytest.mark.parametrize(("kind", "model"), list(zip(KINDS, ["multinomial", "plain"], strict=True)))
def test_it_is_a_fit_with_halving_weights(kind, model):
    rows, labels = changing(kind, 130, 100)
    given = 1 + np.arange(130) % 3
    faded = kind(model, half_life=40).fit(rows, labels, given)
    weighted = kind(model).fit(rows, labels, given * 2 ** ((np.arange(130) - 120) / 40))
    np.testing.assert_allclose(faded.predict_proba(rows), weighted.predict_proba(rows), atol=1e-4)


def test_unequal_weights_keep_a_rule_about_two_columns_together():
    rng = np.random.default_rng(0)
    cells = rng.normal(size=(700, 2))
    labels = cells[:, 0] * cells[:, 1] > 0
    model = pc.TableClassifier(half_life=100).fit(cells[:400], labels[:400])
    truths = model.predict_proba(cells[400:])[np.arange(300), labels[400:].astype(int)]
    assert -np.log(truths).mean() < 0.2


def test_old_words_and_classes_go_altogether():
    texts, labels = changing(pc.TextClassifier, 700)
    model = pc.TextClassifier("multinomial", half_life=10)
    stream = ["dodo", *texts], ["extinct", *labels]
    for cut in slice(400), slice(400, None):
        model.partial_fit(stream[0][cut], stream[1][cut])
    assert model.classes_.tolist() == ["a", "b"]
    assert "dodo" not in model.telling_terms(1000)["term"].to_pylist()
    same_counts(model, clone(model).fit(*stream))  # which skips the first rows


def test_train_and_update_keep_it_in_the_file(tmp_path):
    rows, labels = changing(pc.TableClassifier, 200, 100)
    frame, path = pd.DataFrame(rows).assign(label=labels), tmp_path / "model"
    pc.train(frame[:90], half_life=20, output=path)
    pc.update(path, frame[90:])
    assert pc.load(path).half_life == 20
    same_counts(pc.load(path), pc.train(frame, half_life=20))


def test_what_it_cannot_do_is_refused():
    rows, labels = changing(pc.TableClassifier, 40)
    model = pc.TableClassifier(half_life=20).fit(rows, labels)
    for refused in (
        lambda: model.merge(model),
        lambda: model.forget(rows[:5], labels[:5]),
        lambda: pc.TableClassifier(half_life=0).fit(rows, labels),
        lambda: pc.TableClassifier(half_life=20, vector=True).fit(np.eye(40), labels),
    ):
        with pytest.raises(pc.InputError, match="half_life"):
            refused()
