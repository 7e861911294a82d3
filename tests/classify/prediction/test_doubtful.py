"""Which rows to label next."""

import numpy as np
import pandas as pd
import pytest

import pseudocount as pc

NOTES = {"note": ["win cash now", "lunch at noon"] * 2, "kind": ["spam", "ham"] * 2}


@pytest.fixture(scope="module")
def model():
    return pc.train(NOTES, text="note", label="kind")


@pytest.mark.slow
def test_they_are_the_rows_whose_two_likeliest_labels_are_closest(sizes):
    model, new = sizes
    new = new.reset_index(drop=True).reset_index(names="place")
    both = pc.predict(model, new, top=2)
    closest = (both.probability - both.probability_2).nsmallest(5).index
    asked = pc.predict(model, new, doubtful=5, keep="place")
    assert list(asked.place.astype(int)) == list(closest)
    assert list(asked.predicted) == list(both.label[closest])


def test_near_copies_and_empty_texts_are_passed_over(model):
    copies = [f"please send over the form {number}" for number in range(50)]
    asked = pc.predict(model, ["", *copies, "win cash", "Win cash!", "at noon"], doubtful=10)
    assert sorted(text.split()[0].lower() for text in asked["note"].to_pylist()) == [
        "at",
        "please",
        "win",
    ]


def test_update_reads_back_the_rows_that_were_filled_in(model, tmp_path):
    pool = pd.DataFrame({"body": ["free prize", "see you soon", "win cash now"]})
    asked = pc.predict(model, pool, doubtful=2, text="body")
    assert list(asked) == ["note", "kind", "predicted", "probability"]
    assert asked.kind.isna().all()
    asked["kind"] = np.where(asked.note == "free prize", "spam", "")
    asked.to_csv(tmp_path / "asked.csv", index=False)
    with pytest.warns(UserWarning, match="Left out 1 row"):
        updated = pc.update(model, tmp_path / "asked.csv")
    assert pc.predict(updated, ["prize"], known=True)["known"].to_pylist() == [1]
    assert list(updated.predict(["prize"])) == ["spam"]


def test_flags_for_predictions_are_refused(model):
    with pytest.raises(pc.InputError, match="takes no top"):
        pc.predict(model, ["hello"], doubtful=1, top=2)
