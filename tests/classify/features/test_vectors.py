import made_up
import numpy as np
import pandas as pd
import pytest
from commanding import answer, run
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss

import pseudocount as pc
from pseudocount.classify.features.vectors.cells import STEPS, coded
from pseudocount.classify.features.vectors.products import Products
from pseudocount.classify.features.vectors.views import LinearViews

X, Y = made_up.vectors(1, 400)
NEW, TRUTH = made_up.vectors(2, 2000)


@pytest.fixture(scope="module")
def model():
    return pc.TableClassifier(vector=True).fit(X, Y)


def test_it_is_about_as_good_as_logistic_regression_where_that_is_the_truth(model):
    peer = log_loss(TRUTH, LogisticRegression().fit(X, Y).predict_proba(NEW))
    assert log_loss(TRUTH, model.predict_proba(NEW)) < peer + 0.08


def test_leaving_a_row_out_equals_counting_without_it():
    codes, classes = coded(X[:60]), np.array([int(label[-1]) for label in Y[:60]])
    whole, rest = (
        LinearViews(Products.of(codes[n:], classes[n:], None, False), False) for n in (0, 1)
    )
    found, expected = whole(codes[:1], np.eye(3)[classes[:1]])[0], rest(codes[:1], None)[0]
    ridge = Ridge(fit_intercept=False).fit(codes[1:] / STEPS, 5 * np.eye(3)[classes[1:]])
    np.testing.assert_allclose(found[:, 0], ridge.predict(codes[:1] / STEPS)[0])
    # The prior on the covariance is set by all the rows.
    np.testing.assert_allclose(found[:, 1], expected[:, 1], rtol=0.06, atol=0.01)


@pytest.mark.parametrize("form", ["parquet", "json", "csv", "frame", "dict"])
def test_every_way_to_give_vectors(model, form, here):
    frame = pd.DataFrame({"vector": X.tolist(), "label": Y})
    if form in ("frame", "dict"):
        found = pc.TableClassifier().fit(frame[["vector"]] if form == "frame" else {"e": X}, Y)
    else:
        options = {"json": {"orient": "records", "double_precision": 15}}.get(
            form, {"index": False}
        )
        getattr(frame, f"to_{form}")("a", **options)
        assert answer("train", "a", "-o", "m")["columns"][0]["type"] == "vector"
        assert "nearest training rows" in run("explain", "m", "a")
        found = pc.load("m")
    np.testing.assert_allclose(found.predict_proba(NEW), model.predict_proba(NEW), atol=1e-6)


def test_a_vectors_length_is_evidence_too():
    sizes = np.where(np.arange(400) % 2, 1, 8)
    assert (
        pc.TableClassifier(vector=True)
        .fit(X * sizes[:, None], sizes)
        .score(NEW[:400] * sizes[:, None], sizes)
        > 0.95
    )


def test_missing_and_malformed_vectors():
    cells = [None if row % 10 == 0 else each for row, each in enumerate(X.tolist())]
    model = pc.TableClassifier().fit({"e": cells}, Y)
    shares = (model.class_count_ + 1) / 403
    np.testing.assert_allclose(model.predict_proba({"e": [None]})[0], shares)
    assert list(model.predict_proba_one({"e": NEW[0]}).values()) == pytest.approx(
        model.predict_proba(NEW[:1])[0]
    )
    with pytest.raises(pc.InputError, match="have 3 numbers, and the others have 16"):
        model.predict({"e": [[1, 2, 3]]})
    with pytest.raises(pc.InputError, match=r"row 2: .* not finite"):
        model.predict({"e": [X[0], np.full(16, np.inf)]})


def test_the_file_to_share_holds_no_vector(model, tmp_path):
    model.save(tmp_path / "m")
    for name, is_held in {"m": False, "m.private": True}.items():
        content = (tmp_path / name).read_bytes()
        assert {own.tobytes() in content for own in coded(X)} == {is_held}
    (tmp_path / "m.private").unlink()
    bare = pc.load(tmp_path / "m")
    np.testing.assert_array_equal(bare.predict_proba(NEW), model.predict_proba(NEW))
    assert (bare.explain(X[0]).nearest, model.explain(X[0]).nearest[0]["label"]) == ([], Y[0])


def test_several_labels():
    labels = [["a"] * int(x[0] > 0) + ["b"] * int(x[1] > 1) for x in NEW]
    model = pc.TableClassifier(vector=True).fit(NEW[:1000], labels[:1000])
    assert model.score(NEW[1000:], labels[1000:]) > 0.8
