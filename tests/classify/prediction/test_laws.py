"""Laws that every classifier obeys. Equal files mean equal counts, samples and tuning."""

import pickle

import numpy as np
import pytest
from made_up import CLASSIFIERS, take
from sklearn.base import clone

import pseudocount as pc
from pseudocount.classify.statistics.sample import Sample


@pytest.fixture(params=CLASSIFIERS)
def case(request):
    estimator, make = CLASSIFIERS[request.param]
    return clone(estimator), *make(1), make(2, rows=20)[0]


def assert_same_counts(first, second):
    ours, theirs = first.model_.stats.arrays(), second.model_.stats.arrays()
    assert first.classes_.tolist() == second.classes_.tolist()
    assert ours.keys() == theirs.keys()
    for name, array in ours.items():
        np.testing.assert_array_equal(array, theirs[name], name)


@pytest.mark.slow
@pytest.mark.parametrize("seed", range(2))
def test_any_history_equals_training_on_what_remains(case, seed):
    estimator, X, y, new = case
    rng = np.random.default_rng(seed)
    held, model = list(range(5)), clone(estimator).partial_fit(take(X, range(5)), y[:5])
    for step in rng.choice(["update", "merge", "forget"], 12):
        if step == "forget":
            rng.shuffle(held)
            rows, held = held[: len(held) // 3], held[len(held) // 3 :]
            model.forget(take(X, rows), take(y, rows))
            continue
        rows = rng.integers(len(y), size=rng.integers(1, 30)).tolist()
        held += rows
        if step == "update":
            model.partial_fit(take(X, rows), take(y, rows))
        else:
            model = clone(estimator).partial_fit(take(X, rows), take(y, rows)).merge(model)
    once = clone(estimator).fit(take(X, held), take(y, held))
    assert_same_counts(model, once)
    np.testing.assert_allclose(model.predict_proba(new), once.predict_proba(new), atol=1e-9)


@pytest.mark.slow
def test_rows_one_at_a_time_equal_all_at_once(case):
    estimator, X, y, _ = case
    model = clone(estimator)
    for row in range(25):
        model.partial_fit(take(X, [row]), [y[row]])
    assert_same_counts(model, estimator.fit(take(X, range(25)), y[:25]))


@pytest.mark.slow
def test_forgetting_the_last_of_a_class_removes_it_and_its_words(case):
    estimator, X, y, _ = case
    gone = [row for row, label in enumerate(y) if label == y[0]]
    left = [row for row, label in enumerate(y) if label != y[0]]
    model = clone(estimator).fit(X, y).forget(take(X, gone), take(y, gone))
    assert y[0] not in model.classes_
    assert_same_counts(model, estimator.fit(take(X, left), take(y, left)))


@pytest.mark.slow
def test_a_refused_forget_changes_nothing(case):
    estimator, X, y, new = case
    model = clone(estimator).fit(X, y)
    twice = [*range(len(y)), 0]
    for rows, labels in [
        (take(X, twice), take(y, twice)),
        (new, [y[0]] * 20),
        (take(X, [0]), ["other"]),
    ]:
        with pytest.raises(pc.InputError, match="cannot be forgotten"):
            model.forget(rows, labels)
    assert_same_counts(model, estimator.fit(X, y))


@pytest.mark.slow
def test_saving_and_pickling_change_no_answer(case, tmp_path):
    estimator, X, y, new = case
    expected = estimator.fit(X, y).predict_proba(new)
    estimator.save(tmp_path / "whole")
    estimator.save(tmp_path / "bare", sample=False)
    for twin in (
        pc.load(tmp_path / "whole"),
        pc.load(tmp_path / "bare"),
        pickle.loads(pickle.dumps(estimator)),
    ):
        assert type(twin) is type(estimator)
        np.testing.assert_allclose(twin.predict_proba(new), expected, atol=1e-12)
    assert_same_counts(pc.load(tmp_path / "whole"), estimator)
    assert_same_counts(clone(pc.load(tmp_path / "whole")).fit(X, y), estimator)


@pytest.mark.slow
def test_an_explanation_adds_up_to_the_prediction(case):
    estimator, X, y, new = case
    logs = estimator.fit(X, y).predict_log_proba(new)
    for row in range(5):
        why = estimator.explain(take(new, [row]))
        second, first = np.sort(logs[row])[-2:]
        assert why.label == estimator.classes_[logs[row].argmax()]
        assert why.baseline + sum(why.shares.values()) == pytest.approx(first - second, abs=1e-9)
        assert why.probability == pytest.approx(np.exp(first))


@pytest.mark.slow
def test_a_row_scores_the_same_alone_and_on_any_number_of_threads(case, monkeypatch):
    estimator, X, y, new = case
    many = take(new, list(range(20)) * 400)
    together = estimator.fit(X, y).predict_proba(many)
    np.testing.assert_allclose(estimator.predict_proba(take(new, [7])), together[[7]], atol=1e-12)
    monkeypatch.setenv("PSEUDOCOUNT_THREADS", "1")
    np.testing.assert_array_equal(estimator.predict_proba(many), together)


@pytest.mark.slow
def test_counts_do_not_depend_on_the_threads(case, monkeypatch):
    estimator, X, y, _ = case
    rows = list(range(len(y))) * 100
    monkeypatch.setenv("PSEUDOCOUNT_THREADS", "4")
    many = clone(estimator).partial_fit(take(X, rows), take(y, rows))
    monkeypatch.setenv("PSEUDOCOUNT_THREADS", "1")
    assert_same_counts(many, estimator.partial_fit(take(X, rows), take(y, rows)))


def test_a_full_sample_still_merges_exactly_and_forgets(monkeypatch):
    monkeypatch.setattr(Sample, "ROWS", 30)
    X, y = CLASSIFIERS["text"][1](3, rows=300)
    once = pc.TextClassifier().fit(X, y)
    shards = [pc.TextClassifier().fit(X[start::3], y[start::3]) for start in range(3)]
    assert_same_counts(shards[2].merge(shards[0]).merge(shards[1]), once)
    assert once.leave_one_out_.rows == 30
    left = once.forget(X[100:], y[100:]).model_.stats.arrays()
    retrained = pc.TextClassifier().fit(X[:100], y[:100]).model_.stats.arrays()
    for name in (name for name in left if not name.startswith("sample")):
        np.testing.assert_array_equal(left[name], retrained[name])
    assert 0 < once.leave_one_out_.rows < 30


def test_only_like_models_merge():
    X, y = CLASSIFIERS["text"][1](1)
    text = pc.TextClassifier().fit(X, y)
    with pytest.raises(pc.InputError, match="differ in ngrams"):
        text.merge(pc.TextClassifier(ngrams=1).fit(X, y))
    with pytest.raises(pc.InputError, match="text model cannot merge with a table"):
        text.merge(pc.TableClassifier().fit(*CLASSIFIERS["table"][1](1)))
