"""Learning one row at a time."""

import pickle

import made_up
import numpy as np
import pytest
from counted import KINDS, rows_of, same_counts
from sklearn.base import clone

import pseudocount as pc


@pytest.mark.slow
@pytest.mark.parametrize("kind", KINDS)
def test_learning_row_by_row_ends_where_a_fit_does(kind):
    estimator, make = made_up.CLASSIFIERS[kind]
    (inputs, labels), model, right = make(1, 200), clone(estimator), []
    assert (model.predict_one(rows_of(inputs)[0]), model.predict_proba_one("x")) == (None, {})
    for row, label in zip(rows_of(inputs), labels, strict=True):
        right.append(model.predict_one(row) == label)
        model.learn_one(row, label)
    assert np.mean(right[100:]) > 0.7
    fitted, copied = clone(estimator).fit(inputs, labels), pickle.loads(pickle.dumps(model))
    same_counts(model, fitted)
    for each in model, copied:
        np.testing.assert_allclose(each.predict_proba(inputs), fitted.predict_proba(inputs))


@pytest.mark.parametrize("kind", KINDS)
def test_one_row_is_scored_as_a_batch_is(kind):
    estimator, make = made_up.CLASSIFIERS[kind]
    model, (new, _) = clone(estimator).fit(*make(1)), make(2, 20)
    singly = [list(model.predict_proba_one(row).values()) for row in rows_of(new)]
    np.testing.assert_allclose(singly, model.predict_proba(new), atol=1e-6)


@pytest.mark.parametrize("kind", ["multinomial", "bernoulli"])
def test_a_textbook_model_learns_online_exactly(kind):
    model = pc.TextClassifier(kind, alpha=0.5).fit(*made_up.texts(1))
    for text, label in zip(*made_up.texts(2, 30), strict=True):
        model.learn_one(text, label)
    new = made_up.texts(3, 20)[0]
    singly = [list(model.predict_proba_one(text).values()) for text in new]
    np.testing.assert_allclose(singly, model.predict_proba(new), atol=1e-9)


def test_a_new_word_and_a_new_class_count_at_once():
    model = pc.TextClassifier().fit(*made_up.texts(1))
    model.learn_one("zebra quagga", "class 2")
    assert model.predict_one("zebra quagga") == "class 2"
    model.learn_one("okapi giraffe", "zoo")
    assert model.predict_proba_one("okapi giraffe")["zoo"] > model.predict_proba_one("w1")["zoo"]
    with pytest.raises(pc.InputError, match="all strings or all numbers"):
        model.learn_one("w1", 5)
    assert model.class_count_.sum() == 122


def topic(number):
    return " ".join(f"{letter * 3}{chr(97 + number) * 3}" for letter in "xyz"), f"class {number}"


def test_a_stream_of_few_rows_a_class_learns_a_new_class_at_once():
    model = pc.TextClassifier()
    for number in range(20):
        model.learn_one(*topic(number))
    assert model.predict_proba_one(topic(19)[0])["class 19"] == pytest.approx(
        model.predict_proba_one(topic(0)[0])["class 0"], rel=0.5
    )


def test_a_small_fit_is_soon_tuned_for_new_classes_and_new_words():
    model = pc.TextClassifier().fit(*zip(*map(topic, range(20)), strict=True))
    model.learn_one(*topic(20))
    assert model.predict_proba_one(topic(20)[0])["class 20"] > 0.5
    for word in "okapi", "quagga", "zebra":
        model.learn_one(f"{word} giraffe", "class 3")
    assert model.predict_proba_one("okapi giraffe")["class 3"] > 0.5
