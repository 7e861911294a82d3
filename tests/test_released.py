"""What a released version pickled still opens. Never rewrite these."""

import json
import pickle
import re
from importlib import import_module
from pathlib import Path

import numpy as np
import pytest
from freeze import fetch_encoder_of, plain, recorded, tolerance_for
from sklearn.base import clone

import pseudocount as pc
from pseudocount.compat import pickles

FIXTURES = Path(__file__).parent / "fixtures"
PICKLES = [
    pytest.param(index.with_name(f"{name}.pickle"), case, id=f"{index.parent.name}/{name}")
    for index in sorted(FIXTURES.glob("pickles-*/expected.json"))
    for name, case in json.loads(index.read_text("utf-8")).items()
]


def test_an_answer_keeps_its_figure_only_in_the_release_that_pickled_it():
    pickled = pickle.dumps(pc.rates({"won": [3]}, events="won", details=True))
    assert pickle.loads(pickled).figure().axes
    old = pickle.loads((FIXTURES / "pickles-0.2.0/answer-rates.pickle").read_bytes())
    assert repr(old).startswith(old.sentence)
    with pytest.raises(pc.InputError, match="pickled by another release"):
        old.figure()


@pytest.mark.parametrize(("path", "case"), PICKLES)
def test_a_pickle_gives_its_answers_and_goes_on_learning(path, case):
    fetch_encoder_of(case)
    model = pickle.loads(path.read_bytes())
    if "holds" in case:
        for expression, expected in case["holds"].items():
            found = plain(eval(expression, {"it": model, "repr": recorded}))
            if expression.startswith(("it.band", "it.values @")):  # these are worked out afresh
                np.testing.assert_allclose(found, expected, rtol=1e-7)
            else:
                assert found == expected
        return
    if "log_evidence" in case:
        twin = model.merge(model.decay(0))
        np.testing.assert_allclose(twin.log_evidence(), case["log_evidence"], rtol=1e-10)
        return
    for twin in model, pickle.loads(pickle.dumps(model)):
        shares = twin.predict_proba(case["inputs"])
        np.testing.assert_allclose(shares, case["probabilities"], **tolerance_for(case))
    before, labels = model.class_count_.sum(), case["learned"][1]
    added = sum(len(each) if isinstance(each, list) else 1 for each in labels)
    assert model.partial_fit(*case["learned"]).class_count_.sum() == before + added
    if hasattr(model, "forget"):
        assert model.forget(*case["learned"]).class_count_.sum() == before
    assert model.set_params(**model.get_params()) is model


def test_a_model_of_the_first_release_still_counts_its_own_way_after_pickling():
    model = pickle.loads((FIXTURES / "pickles-0.1.0/table.pickle").read_bytes())
    for twin in model, pickle.loads(pickle.dumps(model)):
        assert twin.model_.counting.blocks[0].named_like_missing == ()
    assert clone(model).fit({"x": [1, 9]}, [0, 1]).model_.counting.blocks[0].named_like_missing


@pytest.mark.parametrize("name", ["text-online", "table-mixed", "sequence-plain"])
def test_a_new_pickle_holds_the_model_file_and_names_only_the_estimator(name, here):
    model = pickle.loads((FIXTURES / f"pickles-0.2.0/{name}.pickle").read_bytes())
    model.save("saved")
    pickled = pickle.dumps(model)
    assert model.model_.to_bytes() in pickled
    assert pickle.loads(pickled).model_.sample_rows == pc.load("saved").model_.sample_rows > 0
    assert re.findall(rb"pseudocount\.[\w.]+", pickled) == [b"pseudocount.estimators.classifiers"]


def test_every_class_in_the_tables_of_old_names_can_be_found():
    reported = [(old, name) for old, names in pickles.REPORT_CLASSES.items() for name in names]
    for old, name in [*reported, *pickles.RENAMED_CLASSES]:
        assert isinstance(getattr(import_module(f"pseudocount.{old}"), name), type)
    for new in pickles.MOVED_MODULES.values():
        assert Path(import_module(f"pseudocount.{new}").__file__).is_file()
    with pytest.raises(ModuleNotFoundError):
        import_module("pseudocount.classify.tex")
