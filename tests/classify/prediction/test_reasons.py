"""A batch's reasons are the shares that `explain` gives its rows."""

import csv
import io
import json

import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import run

import pseudocount as pc


def texts(several=False):
    words, labels = made_up.texts(0, rows=200)
    labels = (
        [[a, b] for a, b in zip(labels, labels[1:] + labels[:1], strict=True)]
        if several
        else labels
    )
    return pd.DataFrame({"text": words, "label": labels})


def table():
    frame, labels = made_up.table(0, rows=200)
    return frame.assign(label=labels, note=made_up.texts(1, rows=200)[0])


def crossed():
    rng = np.random.default_rng(0)
    frame = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc"))
    return frame.assign(label=np.where(frame.a * frame.b > 0, "alike", "unlike"))


CASES = {
    "text": (texts, {"text": "text"}),
    "bernoulli": (texts, {"text": "text", "model": "bernoulli"}),
    "several labels": (lambda: texts(several=True), {"text": "text"}),
    "table": (table, {"text": "note", "all_columns": True}),
    "plain": (lambda: table().drop(columns="note"), {"model": "plain"}),
    "pairs and costs": (crossed, {"cost": "alike=4"}),
}


@pytest.mark.slow
@pytest.mark.parametrize("case", CASES)
def test_reasons_are_the_largest_shares_of_explain(case):
    make, options = CASES[case]
    model = pc.train(rows := make(), **options)
    found = pc.predict(model, rows, reasons=3).reasons
    assert max(map(len, found)) > 1
    for row in range(0, 200, 10):
        shares = pc.explain(model, rows, row=row + 1).shares
        largest = sorted((share for share in shares.values() if share > 0), reverse=True)[:3]
        assert [shares[name] for name in found[row]] == pytest.approx(largest)


def test_reasons_stay_text_in_csv_and_an_unknown_text_has_none(here):
    name = '=HYPERLINK("x"), ü'
    pd.DataFrame({name: [1, 2, 8, 9], "label": list("aabb")}).to_csv("rows.csv", index=False)
    run("train", "rows.csv", "--model", "plain", "-o", "m")
    rows = csv.DictReader(io.StringIO(run("predict", "m", "rows.csv", "--reasons", 2)))
    assert [json.loads(row["reasons"]) for row in rows] == [[name]] * 4
    spam = pc.TextClassifier("multinomial").fit(["win cash", "at noon"], ["spam", "ham"])
    assert pc.predict(spam, {"text": ["?", ""]}, reasons=1)["reasons"] == [[], []]
