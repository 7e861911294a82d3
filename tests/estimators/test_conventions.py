"""What users of scikit-learn and pandas expect of a classifier."""

import made_up
import numpy as np
import pandas as pd
import pytest
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer

import pseudocount as pc

RNG = np.random.default_rng(0)
X = pd.DataFrame(RNG.integers(0, 3, (60, 3)), [f"r{at}" for at in range(60)], list("abc"))
Y = pd.Series(RNG.choice(["x", "y"], 60), X.index)
WEIGHTS = pd.Series(RNG.integers(1, 6, 60), X.index)


def peer_of(name, model, **options):
    """With the prior of the classes that `class_alpha` gives."""
    shares = (model.class_count_ + 1) / (model.class_count_ + 1).sum()
    return getattr(naive_bayes, name)(alpha=0.5, class_prior=shares, **options)


@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB", "CategoricalNB"])
def test_smoothed_probabilities_of_a_matrix(name):
    model = getattr(pc.estimators, name)(0.5).fit(X, Y, WEIGHTS)
    options = {"min_categories": 4} if name == "CategoricalNB" else {}
    expected = np.array(peer_of(name, model, **options).fit(X, Y, WEIGHTS).feature_log_prob_)
    np.testing.assert_allclose(model.feature_log_prob_, expected[..., :3])


@pytest.mark.parametrize("name", ["multinomial", "bernoulli"])
def test_smoothed_probabilities_of_texts(name):
    texts, labels = made_up.texts(0)
    model = pc.TextClassifier(name, alpha=0.5, ngrams=2).fit(texts, labels)
    words = CountVectorizer(token_pattern=r"\w+", ngram_range=(1, 2))
    peer = peer_of(f"{name.capitalize()}NB", model).fit(words.fit_transform(texts), labels)
    assert model.vocabulary_ == words.vocabulary_
    np.testing.assert_allclose(model.feature_count_.toarray(), peer.feature_count_)
    np.testing.assert_allclose(model.feature_log_prob_, peer.feature_log_prob_)
    np.testing.assert_allclose(model.class_log_prior_, peer.class_log_prior_)


def test_other_models_say_why_they_have_none():
    models = [pc.estimators.GaussianNB(), pc.estimators.PolyaNB(), pc.TableClassifier("plain")]
    fitted = [each.fit(X, Y) for each in models]
    for model in *fitted, pc.TextClassifier("polya").fit(*made_up.texts(0)):
        with pytest.raises(AttributeError, match="one probability in each class"):
            _ = model.feature_log_prob_
    assert not hasattr(pc.estimators.MultinomialNB(), "feature_log_prob_")


@pytest.mark.parametrize("make", [pc.estimators.MultinomialNB, lambda: pc.TableClassifier("plain")])
def test_weights_and_columns_go_by_label(make):
    def shares(weights, columns=X):
        return make().fit(X, Y, weights).predict_proba(columns)

    expected = shares(WEIGHTS.to_numpy())
    np.testing.assert_allclose(shares(WEIGHTS[::-1], X[["c", "a", "b"]]), expected)
    np.testing.assert_allclose(shares(WEIGHTS.reset_index(drop=True)), expected)
    for of_class in {"y": 5, "x": 1}, pd.Series({"y": 5, "x": 1}):
        np.testing.assert_allclose(shares(of_class), shares(np.where(Y == "y", 5, 1)))
    for wrong in {"y": 5, "z": 1}, WEIGHTS.rename({"r0": "other"}):
        with pytest.raises(pc.InputError, match="sample_weight"):
            shares(wrong)


def test_weights_that_can_be_matched_two_ways_are_refused():
    rows, labels, weights = (each.reset_index(drop=True) for each in (X, Y, WEIGHTS))
    with pytest.raises(pc.InputError, match="by position"):
        pc.estimators.MultinomialNB().fit(rows[::-1], labels[::-1], weights)
