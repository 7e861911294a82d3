"""Files saved by released versions, which every later one must open whole. Never rewrite them."""

import json
import shutil
from pathlib import Path

import numpy as np
import pytest
from commanding import answer, written
from freeze import fetch_encoder_of, recorded, tolerance_for

import pseudocount as pc
from pseudocount.classify.registry import CLASSIFIERS
from pseudocount.io import container
from pseudocount.models.registry import FAMILIES

FIXTURES = Path(__file__).parent / "fixtures"
CORRECTED = {
    # An amount of 2,000 is below all that it learned. This is what 0.1.0 gives at the edge, 2,500.
    FIXTURES / "format-1/table-auto.model": {1: [0.22485976, 0.77514024]},
}


def cases(section):
    return [
        pytest.param(index.parent / name, case, id=f"{index.parent.name}/{name}")
        for index in sorted(FIXTURES.glob("format-*/expected.json"))
        for name, case in json.loads(index.read_text("utf-8"))[section].items()
    ]


def test_the_present_format_has_a_fixture_of_every_kind():
    kinds = set()
    for path in FIXTURES.glob(f"format-{container.VERSION}/*.model"):
        with container.opened(path) as saved:
            kinds.add(saved.kind)
    assert kinds == {*FAMILIES, *CLASSIFIERS, "mixture", "rates-state"}


@pytest.mark.parametrize(("path", "case"), cases("models"))
def test_models(path, case):
    model = pc.load(path)
    assert recorded(model.prior) == case["prior"]
    assert (None if model.groups is None else model.groups.tolist()) == case["groups"]
    np.testing.assert_allclose(model.log_evidence(), case["log_evidence"], rtol=1e-10)
    if "posterior" in case:
        assert recorded(model.posterior) == case["posterior"]
    else:
        np.testing.assert_allclose(model.map_estimate(), case["map_estimate"], rtol=1e-10)


@pytest.mark.parametrize(("path", "case"), cases("classifiers"))
def test_classifiers(path, case):
    fetch_encoder_of(case)
    classifier = pc.load(path)
    assert classifier.classes_.tolist() == case["classes"]
    shares = classifier.predict_proba(case["inputs"])
    expected = dict(enumerate(case["probabilities"])) | CORRECTED.get(path, {})
    np.testing.assert_allclose(shares, list(expected.values()), **tolerance_for(case))
    if "calls" in case:
        calls = [(name, pytest.approx(confidence)) for name, confidence in case["calls"]]
        assert classifier.classify(case["inputs"]) == calls


@pytest.mark.parametrize(("path", "case"), cases("classifiers"))
def test_classifiers_can_still_forget_what_they_learned(path, case):
    """This fails if rows come to be tokenised, binned, weighted or hashed in another way."""
    fetch_encoder_of(case)
    classifier = pc.load(path)
    before = classifier.model_.rows
    assert classifier.forget(*case["learned"]).model_.rows == before - 3


@pytest.mark.parametrize(("path", "case"), cases("states"))
def test_saved_counts_of_rates(path, case, tmp_path):
    state, rows = shutil.copy(path, tmp_path), written(tmp_path / "rows.csv", case["rows"])
    found = answer("rates", rows, *case["flags"], "--state", state, "--sort", "input")["groups"]
    for field, expected in case["fields"].items():
        assert [row[field] for row in found] == pytest.approx(expected)


def test_a_table_model_keeps_the_spellings_that_it_learned():
    model = pc.load(FIXTURES / "format-1/table-spellings.model")
    rows = {"code": ["1.0", "2.0"], "day": ["2024-03-01 00:00:00", "2024-03-02 00:00:00"]}
    expected = json.loads((FIXTURES / "format-1/table-spellings.json").read_text("utf-8"))
    for each in rows, {"code": [1, 2], "day": ["2024-03-01", "2024-03-02"]}:
        np.testing.assert_allclose(model.predict_proba(each), expected, rtol=1e-7)
    assert model.forget(rows, ["a", "b"]).class_count_.tolist() == [4, 4]
