"""Columns that could be lost: units, accounting negatives, ranks, sentences and indicators."""

from dataclasses import replace

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc


@pytest.fixture
def rng():
    return np.random.default_rng(0)


def train_on(name, cells, high, **options):
    return pc.train({name: cells, "label": np.where(high, "high", "low").tolist()}, **options)


def labels(model, name, cells):
    return pc.predict(model, {name: cells})["label"]


@pytest.mark.filterwarnings("error::pseudocount.PseudocountWarning")
def test_numbers_with_one_unit_are_numbers(rng, tmp_path):
    amounts = rng.choice(np.arange(1000, 9000, 2), 200, replace=False)
    train_on("weight", [f"{each} kg" for each in amounts], amounts > 5000, output=tmp_path / "m")
    model = tmp_path / "m"
    assert labels(model, "weight", ["2001 kg", "8,001kg", "8001"]) == ["low", "high", "high"]
    with pytest.warns(pc.PseudocountWarning, match="training unit"):
        labels(model, "weight", ["8001 lb"])
    heavier = pc.drift(model, {"weight": [f"{each + 4001} kg" for each in amounts]}).columns
    assert (heavier["drifted"], heavier["direction"]) == ([True], ["higher"])


def test_two_units_are_not_taken_for_one(rng):
    cells = [f"{at} {'kg' if at % 20 else 'g'}" for at in range(100)]
    with pytest.warns(pc.PseudocountWarning) as caught:
        train_on("weight", cells, rng.random(100) < 0.5)
    assert any("in one unit" in str(each.message) for each in caught)


@pytest.mark.parametrize("options", [{}, {"numeric": "profit"}])
def test_brackets_are_a_minus_sign(rng, options):
    amounts = rng.integers(-900, 900, 200)
    cells = [f"({-each})" if each < 0 else str(each) for each in amounts]
    model = train_on("profit", cells, amounts > 0, **options)
    assert labels(model, "profit", ["(555.5)", "$(400)", "-400", "400"]) == ["low"] * 3 + ["high"]


def test_a_model_of_an_earlier_format_reads_them_as_it_did(rng):
    amounts = rng.choice(900, 100, replace=False)
    columns = {"weight": [f"{each} kg" for each in amounts], "rank": rng.permutation(100)}
    model = pc.train(columns | {"label": amounts > 450}).model_
    old = replace(model, origin=replace(model.origin, version=2))
    assert [kind for kind, _ in model.column_types().values()] == ["numeric"] * 2
    assert [kind for kind, _ in old.column_types().values()] == ["identifier"] * 2


def test_ranks_are_used_or_the_flag_is_named(rng):
    ranks = rng.permutation(200) + 1
    assert labels(train_on("sales_rank", ranks, ranks > 100), "sales_rank", [9, 190]) == [
        "low",
        "high",
    ]
    with pytest.warns(pc.PseudocountWarning) as caught:
        train_on("place", ranks, ranks > 100)
    assert any("numeric=" in str(each.message) for each in caught)


def test_sentences_are_counted_by_their_words(rng):
    high = rng.random(100) < 0.5
    words = ["the", "box", "came", "today", "my", "order", "was", "very", "item", "it"]
    cells = [" ".join([*rng.choice(words, 6), "great" if each else "broken"]) for each in high]
    model = train_on("comment", cells, high)
    assert labels(model, "comment", ["so great", "all broken"]) == ["high", "low"]
    with pytest.warns(pc.PseudocountWarning) as caught:
        pc.TableClassifier().fit(pd.DataFrame({"comment": cells}), high)
    assert any("name it with" in str(each.message) for each in caught)


@pytest.fixture
def tickets(rng):
    marks = pd.DataFrame(rng.integers(2, size=(120, 2)), columns=["bug", "billing"])
    texts = [f"hello {'crash' * a} {'refund' * b} w{at}" for at, (a, b) in enumerate(marks.values)]
    return marks.assign(text=texts)


def test_a_column_for_each_label_is_remembered(tickets, tmp_path):
    tickets.to_csv(file := tmp_path / "tickets.csv", index=False)
    pc.train(file, text="text", label=["bug", "billing"], output=tmp_path / "m")
    model = pc.update(tmp_path / "m", file, again=True)
    assert model.class_count_.tolist() == (2 * tickets[["billing", "bug"]].sum()).tolist()
    assert list(map(list, model.predict(["hello crash", "hello refund"]))) == [["bug"], ["billing"]]


def test_y_may_be_a_frame_or_a_matrix_of_indicators(tickets):
    marks = tickets[["bug", "billing"]]
    for y, name in (marks, "bug"), (marks.to_numpy() == 1, "0"):
        model = pc.TextClassifier().fit(tickets["text"], y)
        assert (model.classes_[0], model.predict(["hello crash"]).tolist()) == (name, [[1, 0]])


def test_an_indicator_that_is_not_0_or_1_is_refused(tickets):
    tickets.loc[3, "bug"] = 2
    with pytest.raises(pc.InputError, match="'2' in column 'bug' is not 0 or 1"):
        pc.train(tickets, text="text", label=["bug", "billing"])
