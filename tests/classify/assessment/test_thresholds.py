"""The threshold that reaches a precision."""

from types import SimpleNamespace

import numpy as np
import pytest
from scipy.integrate import quad
from sklearn.metrics import average_precision_score, roc_auc_score

import pseudocount as pc
from pseudocount.classify.assessment.thresholds import Ranking


@pytest.mark.slow
def test_areas_and_the_threshold_for_a_precision(sizes, tmp_path):
    model, new = sizes
    found = pc.evaluate(model, new, positive="class 1", precision=0.95, plot=tmp_path / "a.png")
    truth, shares = new.label == "class 1", model.predict_proba(new)[:, 1]
    assert found.average_precision == pytest.approx(average_precision_score(truth, shares))
    assert found.roc_auc == pytest.approx(roc_auc_score(truth, shares))
    called = pc.predict(model, new, positive="class 1", threshold=found.threshold).label
    assert truth[called == "class 1"].mean() == pytest.approx(found.precision)
    assert found.precision_lower < 0.95 <= found.precision < found.precision_upper
    assert found.safe_threshold > found.threshold
    assert len(found.curve) <= 200
    with pytest.raises(pc.InputError, match="the model's labels are 'class 0'"):
        pc.evaluate(model, new, positive="spam")


@pytest.mark.slow
def test_the_interval_and_the_safe_threshold_allow_for_choosing_it(sizes):
    """Scores are uniform, and a row is positive with the cube of its score."""
    rng, model, inside, safe = np.random.default_rng(0), sizes[0]._model, [], []
    for _ in range(400):
        ranking, scores = Ranking("class 0", 0.7), rng.random((1500, 1))
        ranking.add(model, scores, rng.random((1500, 1)) < scores**3, np.ones(1500))
        found = ranking.fields()
        at, sure = (
            t and (1 - t**4) / 4 / (1 - t) for t in (found["threshold"], found["safe_threshold"])
        )
        inside.append(found["precision_lower"] <= at <= found["precision_upper"])
        safe.append(sure is None or sure >= 0.7)
    assert min(np.mean(inside), np.mean(safe)) >= 0.93


def safe_threshold(scores, truth, target):
    ranking = Ranking("a", target)
    ranking.add(SimpleNamespace(labels=["a"]), scores[:, None], truth[:, None], np.ones(len(truth)))
    return ranking.fields()["safe_threshold"]


@pytest.mark.filterwarnings("ignore:No threshold reaches")
def test_no_threshold_is_safe_where_all_just_miss_the_target():
    rng = np.random.default_rng(0)
    found = [safe_threshold(rng.random(1000), rng.random(1000) < 0.799, 0.8) for _ in range(200)]
    assert np.mean([each is not None for each in found]) <= 0.05


@pytest.mark.parametrize("hits", [40, 45])
def test_a_safe_threshold_needs_a_bayes_factor_of_20(hits):
    factor = quad(lambda precision: (precision / 0.9) ** hits / 0.1, 0.9, 1)[0]
    truth = np.arange(100) < hits
    assert (safe_threshold(1.0 * truth, truth, 0.9) == 1) == (factor >= 20) == (hits == 45)
    assert safe_threshold(1.0 * truth, truth, 1) is None
