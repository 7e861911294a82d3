"""Programs and pickles written against a released version keep working. Never rewrite these."""

import json
import pickle
from pathlib import Path

import numpy as np
import pytest
import surface

FIXTURES = Path(__file__).parent / "fixtures"
PICKLES = [
    pytest.param(index.with_name(f"{name}.pickle"), case, id=f"{index.parent.name}/{name}")
    for index in sorted(FIXTURES.glob("pickles-*/expected.json"))
    for name, case in json.loads(index.read_text("utf-8")).items()
]


@pytest.mark.parametrize("part", surface.PARTS)
def test_nothing_released_is_gone(part):
    released = {
        (key.removeprefix(f"{part}: "), item)
        for path in FIXTURES.glob("surface-*.json")
        for key, items in json.loads(path.read_text("utf-8")).items()
        for item in items
        if key.startswith(part)
    }
    assert len(released) > 100
    # An explicit 0 still means none. The default lets tuning try some.
    assert released - set(surface.PARTS[part]()) <= {("TextClassifier", "char_ngrams=0")}


@pytest.mark.parametrize(("path", "case"), PICKLES)
def test_a_pickle_gives_its_answers_and_goes_on_learning(path, case):
    model = pickle.loads(path.read_bytes())
    if "log_evidence" in case:
        twin = model.merge(model.decay(0))
        np.testing.assert_allclose(twin.log_evidence(), case["log_evidence"], rtol=1e-10)
        return
    for twin in model, pickle.loads(pickle.dumps(model)):
        shares = twin.predict_proba(case["inputs"])
        np.testing.assert_allclose(shares, case["probabilities"], rtol=1e-7, atol=1e-12)
    before = model.class_count_.sum()
    assert model.partial_fit(*case["learned"]).class_count_.sum() == before + 3
    if hasattr(model, "forget"):
        assert model.forget(*case["learned"]).class_count_.sum() == before
    assert model.set_params(**model.get_params()) is model
