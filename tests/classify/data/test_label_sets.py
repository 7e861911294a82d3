"""Several labels a row."""

import json

import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, written
from sklearn.metrics import f1_score
from sklearn.preprocessing import MultiLabelBinarizer

import pseudocount as pc

CROPS = ["corn", "oats", "rye", "wheat"]


def reports(seed, rows=600):
    """Each crop that a report is about shows in its words, but not always."""
    rng = np.random.default_rng(seed)
    about = rng.random((rows, 4)) < [0.4, 0.3, 0.1, 0.2]
    said = rng.random((rows, 4, 4)) < np.where(about, 0.6, 0.05)[..., None]
    texts = [
        " ".join([f"n{rng.integers(999)}", *(f"w{a}{b}" for a, b in np.argwhere(row))])
        for row in said
    ]
    labels = [[crop for crop, on in zip(CROPS, row, strict=True) if on] for row in about]
    return pd.DataFrame({"text": texts, "label": labels})


@pytest.fixture(scope="module")
def model():
    return pc.TextClassifier().fit(reports(1).text, reports(1).label)


@pytest.mark.slow
@pytest.mark.parametrize("form", ["jsonl", "parquet", "python", "comma", "slash", "fasttext"])
def test_every_way_to_write_the_labels_gives_one_model(form, model, here):
    frame, flags = reports(1), []
    if form in ("comma", "slash"):
        frame["label"] = frame.label.str.join(", " if form == "comma" else "/")
        flags = ["--multi-label"] if form == "comma" else ["--label-sep", "/"]
    if form == "jsonl":
        frame.to_json("data", orient="records", lines=True)
    elif form == "parquet":
        frame.to_parquet("data")
    elif form == "fasttext":
        frame = frame.sort_values("label", key=lambda lists: lists.str.len() == 0)
        lines = (" ".join([*(f"__label__{c}" for c in own), text]) for text, own in frame.values)
        written(here / "data", "\n".join(lines))
    else:
        frame.to_csv("data", index=False)
    trained = answer("train", "data", "--text", "text", *flags, "-o", "m")
    assert (trained["rows"], trained["sample_rows"]) == (600, frame.text.nunique())
    new = reports(2).text
    np.testing.assert_allclose(pc.load("m").predict_proba(new), model.predict_proba(new))
    assert answer("evaluate", "m", "data")["micro_f1"] > 0.8


@pytest.mark.slow
def test_each_label_is_calibrated_and_evaluated(model, tmp_path):
    new = reports(2, 4000)
    truth, shares = MultiLabelBinarizer().fit_transform(new.label), model.predict_proba(new.text)
    assert model.classes_.tolist() == CROPS
    np.testing.assert_allclose(shares.mean(axis=0), truth.mean(axis=0), atol=0.045)
    for low, high in (0, 0.1), (0.1, 0.5), (0.5, 0.9), (0.9, 1):
        band = (shares > low) & (shares <= high)
        assert truth[band].mean() == pytest.approx(shares[band].mean(), abs=0.07)
    found = pc.evaluate(model, new, plot=tmp_path / "a.svg")
    assert found.micro_f1 == pytest.approx(f1_score(truth, shares >= 0.5, average="micro"))
    assert found.macro_f1 == pytest.approx(f1_score(truth, shares >= 0.5, average="macro"))
    assert found.accuracy == pytest.approx(model.score(new.text, new.label))
    assert pc.evaluate(new, text="text", folds=2, positive="rye").roc_auc > 0.9


@pytest.mark.slow
def test_they_update_merge_forget_and_learn_online(model):
    old, new = reports(1), reports(2, 50)
    both = pc.train(pd.concat([old, new]), text="text")
    online = pc.train(old, text="text")
    for text, labels in new.values:
        online.learn_one(text, labels)
    assert online.predict_one("w00 w01 w02 w30 w31") == ["corn", "wheat"]
    for each in pc.update(model, new), model.merge(pc.train(new, text="text")), online:
        np.testing.assert_allclose(each.predict_proba(new.text), both.predict_proba(new.text))
    np.testing.assert_allclose(
        pc.forget(both, new).predict_proba(new.text), model.predict_proba(new.text)
    )


def test_predicting_explaining_and_auditing(model, here):
    model.save("m")
    written(here / "new.txt", "w00 w01 w02 w30 w31\nn5\n")
    assert [row["labels"] for row in answer("predict", "m", "new.txt", "--lines")] == [
        ["corn", "wheat"],
        [],
    ]
    run_csv = written(here / "out.csv", run("predict", "m", "new.txt", "--lines"))
    assert json.loads(pd.read_csv(run_csv).labels[0]) == ["corn", "wheat"]
    why = model.explain("w00 w30 w31", "wheat")
    assert why.probability == pytest.approx(model.predict_proba(["w00 w30 w31"])[0, 3])
    assert why.log_odds == pytest.approx(why.baseline + sum(why.shares.values()))
    spoiled = pd.concat(
        [reports(1), pd.DataFrame([["w00 w01 w02 w03", ["rye"]]], columns=["text", "label"])]
    )
    (worst,) = pc.audit(pc.train(spoiled, text="text"), spoiled, top=1).suspects.itertuples()
    assert (worst.row, list(worst.suggested)) == (601, ["corn"])


def test_a_table_takes_them_too():
    x = np.random.default_rng(0).random((500, 2))
    labels = [["left"] * int(a < 0.5) + ["top"] * int(b > 0.7) for a, b in x]
    assert pc.TableClassifier().fit(x, labels).score(x, labels) > 0.9


def test_lists_are_never_taken_for_one_odd_class():
    single = pc.TextClassifier().fit(["a", "b"], ["corn", "rye"])
    with pytest.raises(pc.InputError, match="multi_label=True"):
        pc.update(single, reports(1))
    with pytest.raises(pc.InputError, match="matrix of indicators"):
        pc.TextClassifier().fit(["a", "b"], [[0, 1], [1, 0]])
