import made_up
import numpy as np
import pytest
from scipy.sparse import csr_array
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.utils.estimator_checks import parametrize_with_checks

import pseudocount as pc
from pseudocount import estimators

ALL = [getattr(estimators, name) for name in estimators.__all__]
RNG = np.random.default_rng(0)
y = RNG.integers(3, size=90)
X = RNG.poisson(RNG.random((3, 6))[y] * 2).astype(float)
WEIGHTS = RNG.random(90) + 0.1


@pytest.mark.slow
@parametrize_with_checks([each() for each in ALL])
def test_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("form", [np.asarray, csr_array])
@pytest.mark.parametrize("name", ["MultinomialNB", "BernoulliNB", "CategoricalNB"])
def test_equal_to_scikit_learn_with_weights(name, form):
    ours = getattr(estimators, name)(0.3).fit(form(X), y, sample_weight=WEIGHTS)
    shares = np.bincount(y, WEIGHTS) + 1
    theirs = getattr(naive_bayes, name)(alpha=0.3, class_prior=shares / shares.sum())
    if name == "CategoricalNB":
        theirs.min_categories = [len(set(column)) + 1 for column in X.T]
    codes = np.array([np.unique(column, return_inverse=True)[1] for column in X.T]).T
    peer_input = codes if name == "CategoricalNB" else X
    expected = theirs.fit(peer_input, y, sample_weight=WEIGHTS).predict_proba(peer_input)
    np.testing.assert_allclose(ours.predict_proba(form(X)), expected, atol=1e-9)


@pytest.mark.parametrize("estimator", ALL)
def test_classes_arrive_at_any_time(estimator):
    model = estimator()
    for label in (2, 0, 1):
        model.partial_fit(X[y == label], y[y == label], sample_weight=WEIGHTS[y == label])
    expected = estimator().fit(X, y, sample_weight=WEIGHTS).predict_proba(X)
    np.testing.assert_allclose(model.predict_proba(X), expected, atol=1e-7)


def test_polya_and_gaussian_agree_with_the_classifiers():
    texts, labels = made_up.texts(0)
    counts = CountVectorizer().fit_transform(texts)
    expected = pc.TextClassifier("polya").fit(texts, labels).predict_proba(texts)
    np.testing.assert_allclose(
        estimators.PolyaNB().fit(counts, labels).predict_proba(counts), expected, atol=1e-7
    )
    noise = np.random.default_rng(1)
    values = np.where(noise.random(X.shape) < 0.1, np.nan, X + noise.normal(size=X.shape))
    expected = pc.TableClassifier("plain").fit(values, y).predict_proba(values)
    np.testing.assert_allclose(
        estimators.GaussianNB().fit(values, y).predict_proba(values), expected, atol=1e-9
    )


def test_gaussian_with_a_constant_and_a_class_of_one():
    model = estimators.GaussianNB().fit([[1, 0.1], [2, 0.1], [9, 0.1]], ["a", "a", "b"])
    assert model.predict([[1.5, 1e9]]).tolist() == ["a"]


def test_an_unseen_category():
    found = estimators.CategoricalNB().fit([[0], [1]], [0, 1]).predict_proba([[7]])
    assert found.tolist() == [[0.5, 0.5]]
