"""Finding the labels that the other rows contradict."""

import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, warns

import pseudocount as pc


@pytest.mark.slow
@pytest.mark.parametrize("kind", ["text", "table"])
@pytest.mark.parametrize("tuned", [True, False])
def test_an_audit_finds_changed_labels(kind, tuned, here):
    flags = made_up.write(kind, here / "a.csv", 1, rows=600)
    flags += [] if tuned else ["--model", "polya" if kind == "text" else "plain"]
    frame = pd.read_csv("a.csv", keep_default_na=False)
    changed, truth = np.arange(0, 600, 15), frame.label.copy()
    frame.loc[changed, "label"] = [f"class {(int(c[-1]) + 1) % 3}" for c in truth[changed]]
    frame.to_csv("a.csv", index=False)
    run("train", "a.csv", *flags, "-o", "m")
    suspects = pd.DataFrame(answer("audit", "m", "a.csv", "--top", 25)["suspects"])
    assert suspects.probability.is_monotonic_increasing
    assert list(suspects.label) == list(frame.label[suspects.row - 1])
    assert np.isin(suspects.row - 1, changed).mean() > 0.75
    assert np.mean(suspects.suggested.to_numpy() == truth[suspects.row - 1]) > 0.7
    assert "look mislabelled" in run("audit", "m", "a.csv")


@pytest.mark.parametrize("model", ["multinomial", "bernoulli", "polya", "plain"])
def test_an_audit_of_a_textbook_model_equals_refitting_without_the_row(model):
    inputs, labels = (made_up.table if model == "plain" else made_up.texts)(1, 60)
    frame = (inputs if model == "plain" else pd.DataFrame({"text": inputs})).assign(label=labels)
    options = {"model": model, "alpha": 1.0} | ({} if model == "plain" else {"text": "text"})
    for found in pc.audit(pc.train(frame, **options), frame, top=4).suspects.itertuples():
        refit = pc.train(frame.drop(index=found.row - 1), **options)
        shares = refit.predict_proba(made_up.take(inputs, [found.row - 1]))[0]
        # The prior of a numeric column is set by all the rows.
        slack = 0.05 if model == "plain" else 1e-4
        assert found.probability == pytest.approx(shares[int(found.label[-1])], rel=slack)


def test_an_audit_says_when_rows_were_never_learned():
    first, second = ({"text": t, "label": c} for t, c in map(made_up.texts, (1, 2)))
    with warns("has not learned 1\\d\\d of these rows"):
        pc.audit(pc.train(first, text="text"), second)
    with pytest.raises(pc.InputError, match="needs the model's private file"):
        pc.audit(pc.train(first, text="text", no_sample=True), first)
