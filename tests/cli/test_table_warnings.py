"""Tables that were probably not read as their users meant get a warning."""

import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run, warns, written

import pseudocount as pc

pytestmark = pytest.mark.usefixtures("here")


@pytest.fixture
def frame():
    inputs, labels = made_up.table(0)
    return inputs.assign(label=labels)


def test_nameless_columns_are_the_same_to_pandas_and_to_the_command(frame):
    frame[["label", "count", "colour", "flag"]].to_csv("a", index=False, header=False)
    read = pd.read_csv("a", header=None)
    X, y = read.drop(columns=0), read[0]
    fitted = pc.TableClassifier(categorical=[1]).fit(X, y)
    fitted.save("python.model")
    run("train", "a", "--no-header", "--label", 1, "--categorical", 2, "-o", "command.model")
    expected = fitted.predict_proba(X)
    np.testing.assert_allclose(pc.load("command.model").predict_proba(X), expected)
    found = answer("predict", "python.model", "a", "--no-header")
    np.testing.assert_allclose([row["probability"] for row in found], expected.max(axis=1))
    assert fitted.explain(X.iloc[0]).probability == pytest.approx(expected[0].max())


def test_na_as_a_label_or_a_group(here):
    written(here / "a", "label,text,won\nNA,a,1\nEU,b,0\n")
    with warns("'NA' is taken as a class"):
        run("train", "a", "--text", "text", "-o", "m")
    with warns("'NA' is a group"):
        run("compare", "a", "--by", "label", "--outcome", "won")


def test_a_forgotten_flag(frame):
    frame.set_axis(frame.index * 97).to_csv("indexed")
    with warns("Column '1' has no name"):
        run("train", "indexed", "-o", "m")
    frame.dropna().to_csv("bare", index=False, header=False)
    with pytest.raises(pc.InputError, match=r"looks like data.*no.header"):
        run("train", "bare", "--label", 5, "-o", "m")
    with warns("pass --no-header"):
        run("train", "bare", "--label", frame.dropna().label.iloc[0], "-o", "m")
    texts, labels = made_up.texts(0)
    pd.DataFrame({"text": texts + texts[:9], "label": labels + labels[:9]}).to_csv(
        "texts", index=False
    )
    with warns("use --text"):
        run("train", "texts", "-o", "m")


@pytest.mark.filterwarnings("error::pseudocount.PseudocountWarning")
def test_a_new_category_is_ordinary(frame):
    rows = frame[["size", "colour"]]
    model = pc.TableClassifier().fit(rows, frame.label)
    assert len(model.predict(rows[:3].assign(colour=["mauve", None, "red"]))) == 3


def test_rows_to_predict_that_are_not_as_in_training(frame, here):
    frame.to_csv("a", index=False)
    run("train", "a", "-o", "m")
    for changed in (
        {"colour": frame.colour.str.upper()},
        {"colour": ["Red", *frame.colour[1:]]},
        {"colour": ["ｒｅｄ.", *frame.colour[1:]]},
        {"flag": frame.flag.map({True: "on", False: "off"})},
    ):
        frame.assign(**changed).to_csv("b", index=False)
        with warns(f"Column '{min(changed)}' has values that the model never saw"):
            run("predict", "m", "b")
    written(here / "b", "size,count,colour,flag\n1,2,red,true\n,,,\n1,2,red,true\n")
    with warns("blank rows, which get no prediction"):
        assert len(answer("predict", "m", "b")) == 2
    frame.to_json("b")
    with pytest.raises(pc.InputError, match="holds whole columns"):
        run("predict", "m", "b")
    frame.to_feather("b")
    assert answer("predict", "m", "b") == answer("predict", "m", "a")
