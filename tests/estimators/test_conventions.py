"""What users of scikit-learn, river and pandas expect of a classifier."""

import made_up
import numpy as np
import pandas as pd
import pytest
from river import base, checks, datasets, evaluate, imblearn, metrics
from sklearn import naive_bayes
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.model_selection import cross_validate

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


def tagged():
    """Texts, and a frame of their labels whose columns are not in alphabetical order."""
    rng = np.random.default_rng(0)
    marks = pd.DataFrame(rng.integers(0, 2, (240, 3)), columns=["zed", "bee", "cat"])
    noise = rng.integers(0, 30, (240, 2))
    texts = [
        " ".join([*marks.columns[row == 1], *(f"w{each}" for each in words)])
        for row, words in zip(marks.to_numpy(), noise, strict=True)
    ]
    return texts, marks


def test_scorers_take_a_matrix_of_indicators():
    texts, marks = tagged()
    scoring = ["f1_micro", "roc_auc"]
    for y in marks, marks.to_numpy():
        found = cross_validate(pc.TextClassifier(), texts, y, cv=2, scoring=scoring)
        assert min(found[f"test_{name}"].min() for name in scoring) > 0.9


def test_predictions_have_the_matrixs_columns_even_from_a_file(tmp_path):
    texts, marks = tagged()
    marks.insert(1, "never", 0)
    fitted = pc.TextClassifier().fit(texts, marks)
    fitted.save(tmp_path / "model")
    for model in fitted, pc.load(tmp_path / "model"):
        assert model.classes_.tolist() == list(marks)
        assert model.class_count_.tolist() == marks.sum().tolist()
        assert model.predict(["zed cat"]).tolist() == [[1, 0, 0, 1]]
        assert model.predict_proba(["bee"]).round().tolist() == [[0, 0, 1, 0]]
        assert model.score(texts, marks) > 0.9


def test_river_measures_memory_and_clones_inside_a_wrapper(capsys):
    rows, model = list(datasets.Phishing().take(20)), pc.TableClassifier("plain")
    assert issubclass(type(model), base.Classifier)
    evaluate.progressive_val_score(
        rows, model, metrics.ROCAUC(), print_every=20, show_memory=True, show_time=False
    )
    assert "KiB" in capsys.readouterr().out
    sampler = imblearn.RandomUnderSampler(model, {False: 0.5, True: 0.5}, seed=0)
    assert sampler.clone().predict_proba_one(rows[0][0]) == {}


@pytest.mark.long
def test_rivers_own_checks():
    """On the start of their first data set. Memory grows by design, until the sample is full."""
    first = {
        check.__name__: check for check in reversed([*checks.yield_checks(pc.TableClassifier())])
    }
    del first["check_bounded_memory_growth"]
    for check in first.values():
        keywords = getattr(check, "keywords", {})
        check(pc.TableClassifier(), **{name: list(rows)[:50] for name, rows in keywords.items()})
