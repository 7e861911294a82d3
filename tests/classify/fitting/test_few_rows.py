"""What the tuner does with few rows, or with nothing but noise."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc
from calibration.commands.classifiers import numbers
from pseudocount.classify.fitting.blend import BlendProblem

ONE_EACH = {
    "billing": "why was my card charged twice",
    "delivery": "my parcel has not been delivered",
    "technical": "the app crashes when it starts",
}


def test_one_row_a_class_is_learned_and_gives_no_figure():
    model = pc.TextClassifier().fit(list(ONE_EACH.values()), list(ONE_EACH))
    assert list(model.predict(list(ONE_EACH.values()))) == list(ONE_EACH)
    assert model.leave_one_out_ is None
    # None of these words was seen, but runs of their characters were.
    assert list(model.predict(["charges", "delivery", "crashing"])) == list(ONE_EACH)


def test_a_small_model_learns_from_updates():
    first = {"text": list(ONE_EACH.values()), "label": list(ONE_EACH)}
    later = {"text": ["invoice total", "courier van", "login screen"] * 10}
    later["label"] = list(ONE_EACH) * 10
    model = pc.update(pc.train(first, text="text"), later)
    found = pc.predict(model, later)
    assert list(found["label"]) == later["label"]
    assert min(found["probability"]) > 0.5


def test_four_texts_each_get_all_their_labels():
    texts = ["win cash now", "lunch at noon", "cash for lunch", "the weather today"]
    labels = [["money", "spam"], ["food"], ["food", "money"], ["chat"]]
    model = pc.train({"text": texts * 15, "label": labels * 15}, text="text")
    assert list(map(sorted, pc.predict(model, {"text": texts})["labels"])) == labels


@pytest.mark.parametrize("seed", range(3))
@pytest.mark.long
def test_wide_noise_gets_the_class_shares_and_claims_no_more(seed):
    rng = np.random.default_rng(seed)
    rows = pd.DataFrame(rng.normal(size=(400, 200))).add_prefix("x")
    model = pc.train(rows[:100].assign(label=["a", "b"] * 50))
    assert model.leave_one_out_.accuracy < 0.6
    assert model.leave_one_out_.log_loss > 0.67
    assert pc.predict(model, rows[100:]).probability.mean() < 0.58


@pytest.mark.slow
def test_one_telling_column_among_many_is_still_trusted():
    rows = pd.DataFrame(np.random.default_rng(0).normal(size=(400, 200))).add_prefix("x")
    rows["label"] = np.where(rows.x0 > 0, "a", "b")
    assert pc.evaluate(pc.train(rows[:100]), rows[100:]).log_loss < 0.3


def test_held_out_scores_are_those_of_fitting_without_each_row():
    rng = np.random.default_rng(0)
    targets = np.eye(3)[rng.integers(3, size=60)]
    views = rng.normal(size=(60, 3, 8)) + 0.2 * targets[..., None]
    log_shares = np.log(np.full(3, 1 / 3))
    problem = BlendProblem(views, targets, np.zeros(60), log_shares, np.zeros(8), np.zeros(8, bool))
    refitted = np.array(
        [
            replace(problem, targets=targets * others[:, None]).solve().log_probabilities[row]
            for row, others in enumerate(1 - np.eye(60))
        ]
    )
    blend = problem.solve()
    optimism = np.abs(blend.log_probabilities - refitted).mean()
    assert np.abs(problem.held_out(blend) - refitted).mean() < optimism / 10


@pytest.mark.slow
@pytest.mark.parametrize("signal", [0, 0.6])
def test_a_table_of_thirty_rows_claims_about_what_it_gets(signal):
    gaps = []
    for seed in range(25):
        task = numbers(np.random.default_rng(seed), rows=30, signal=signal)
        model, new = pc.train(task.training), dict(task.new)
        truth = new.pop("label")
        right, stated = model.score(new, truth), model.predict_proba(new).max(axis=1).mean()
        gaps.append([model.leave_one_out_.accuracy - right, stated - right])
    assert np.abs(np.mean(gaps, axis=0)).max() < (0.05 if signal else 0.08)
