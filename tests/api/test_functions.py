"""Each function gives what its command does, from a path, a frame or a stream."""

import inspect
import typing

import made_up
import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from commanding import answer, run

import pseudocount as pc

pytestmark = pytest.mark.usefixtures("here")

KINDS = {"text": {"text": "text"}, "table": {}, "sequence": {}}


def plain(fields):
    return {k: v.to_pylist() if isinstance(v, pa.Table) else v for k, v in fields.items()}


def assert_declared(found):
    assert set(found.fields) <= set(typing.get_type_hints(type(found)))


@pytest.mark.slow
@pytest.mark.parametrize(
    ("name", "options"),
    [
        ("rates", {"by": "label", "outcome": "flag", "above": 0.3}),
        ("compare", {"by": "label", "value": "count"}),
        ("curve", {"x": "count", "y": "size"}),
    ],
)
def test_counts_from_a_path(name, options, here):
    made_up.write("table", here / "a", 0)
    found = getattr(pc, name)("a", details=True, plot="a.png", **options)
    flags = [word for key, value in options.items() for word in (f"--{key}", value)]
    assert plain(found.fields) == answer(name, "a", *flags)
    assert (here / "a.png").exists()
    assert_declared(found)


@pytest.mark.parametrize("kind", KINDS)
def test_a_classifiers_whole_life(kind, here):
    flags, _ = (made_up.write(kind, here / name, seed) for seed, name in enumerate("ab"))
    run("train", "a", *flags, "-o", "command")
    model = pc.train("a", output="library", **KINDS[kind])
    assert type(model).__name__ == f"{kind.capitalize()}Classifier"
    assert (here / "library").read_bytes() == (here / "command").read_bytes()
    assert pc.predict(model, "b").to_pylist() == answer("predict", "command", "b")
    scores, described = pc.evaluate(model, "b"), pc.inspect("library")
    assert scores.log_loss == answer("evaluate", "command", "b")["log_loss"]
    assert plain(described.fields)["terms"] == answer("inspect", "command")["terms"]
    assert_declared(scores)
    assert_declared(described)
    why = pc.explain("library", "b", row=2)
    assert why.log_odds == answer("explain", "command", "b", "--row", 2)["log_odds"]
    folded = pc.evaluate("a", folds=3, **KINDS[kind])
    assert folded.log_loss == answer("evaluate", "a", *flags, "--folds", 3)["log_loss"]
    both = pc.update(model, "b")
    merged = pc.merge([model, pc.train("b", **KINDS[kind])])
    assert both.class_count_.tolist() == merged.class_count_.tolist()
    assert pc.forget(both, "b").class_count_.tolist() == model.class_count_.tolist()


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_top_labels_and_abstention_come_back_in_the_frames_library(library):
    texts, labels = made_up.texts(0)
    model = pc.train(library({"text": texts, "label": labels}), text="text")
    new = library({"text": [texts[0], ""]})
    found = pc.predict(model, new, top=2, min_probability=0.5)
    assert type(found) is type(new)
    expected = np.sort(model.predict_proba([texts[0], ""]))
    assert np.asarray(found["probability_2"]) == pytest.approx(expected[:, -2])
    assert pd.isna(np.asarray(found["label"], object)).tolist() == [False, True]


def test_texts_and_single_rows_need_no_table_around_them():
    texts, labels = made_up.texts(0)
    model = pc.TextClassifier().fit(texts, labels)
    assert pc.predict(model, pd.Series(texts)).label.tolist() == model.predict(texts).tolist()
    assert pc.predict(model, texts)["label"].to_pylist() == model.predict(texts).tolist()
    assert pc.explain(model, texts[0]) == model.explain(texts[0])
    table = pc.TableClassifier().fit(*made_up.table(0))
    assert pc.explain(table, {"count": 3}) == table.explain({"count": 3})


def test_an_unknown_keyword_is_refused():
    with pytest.raises(TypeError, match="sucesses"):
        pc.rates({"k": [1]}, sucesses="k")


def test_every_public_name_and_method_is_documented():
    members = {name: getattr(pc, name) for name in pc.__all__ if name != "Frame"}
    for name, kind in list(members.items()):
        for member, value in inspect.getmembers(kind) if inspect.isclass(kind) else ():
            if member[0] != "_" and (inspect.isfunction(value) or isinstance(value, property)):
                members[f"{name}.{member}"] = value
    assert [name for name, value in members.items() if not inspect.getdoc(value)] == []
    assert run("--version") == f"pseudocount {pc.__version__}\n"
