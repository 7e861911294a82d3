"""Class shares, sets of labels, and abstaining."""

import numpy as np
import pytest

import pseudocount as pc


@pytest.mark.slow
def test_class_shares_keep_probabilities_honest_in_another_mix(sizes, here):
    model, new = sizes
    rare = new[(new.label == "class 0") | (new.index % 10 == 0)]
    shares = rare.label.value_counts()
    before, after = (
        pc.predict(model, rare, positive="class 1", class_shares=each).prob_positive.sum()
        for each in (None, shares)
    )
    assert abs(after / shares["class 1"] - 1) < 0.15 < before / shares["class 1"] - 1
    for header in True, False:
        shares.to_csv("shares.csv", header=header)
        found = pc.predict(model, rare, positive="class 1", class_shares="shares.csv")
        assert found.prob_positive.sum() == pytest.approx(after)
    with pytest.raises(pc.InputError, match="no share for 'class 2'"):
        pc.predict(model, rare, class_shares={"class 0": 5, "class 1": 1})


@pytest.mark.slow
@pytest.mark.parametrize("coverage", [0.8, 0.95, 0.99])
def test_sets_hold_the_truth_as_often_as_they_say(sizes, coverage):
    model, new = sizes
    sets = pc.predict(model, new, coverage=coverage).labels
    covered = np.mean([label in own for label, own in zip(new.label, sets, strict=True)])
    assert covered == pytest.approx(coverage, abs=4 * np.sqrt(coverage * (1 - coverage) / 1500))
    assert pc.evaluate(model, new, coverage=coverage).covered == pytest.approx(covered)


def test_gibberish_gets_no_label_however_common_a_class_is():
    model = pc.TextClassifier().fit(["see you soon"] * 90 + ["win cash"] * 10, [0] * 90 + [1] * 10)
    found = pc.predict(model, {"text": ["xq zzv", "see xq"]}, min_probability=0.8, known=True)
    assert (found["label"], found["known"]) == ([None, 0], [0, 0.5])
