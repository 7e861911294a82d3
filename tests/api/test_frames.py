"""Data frames in and out."""

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest

import pseudocount as pc
from pseudocount.api.tables import TypedLabels

SHOPS = {"shop": [7, 3, 7, 3], "k": [1, 5, 2, 9], "n": [10, 20, 10, 20]}
FLAGS = {"by": "shop", "successes": "k", "trials": "n", "independent": True}


@pytest.mark.slow
@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, dict])
def test_a_frame_comes_back_in_its_own_library_with_its_labels(library):
    frame = library(SHOPS)
    rates, arms = pc.rates(frame, **FLAGS), pc.compare(frame, **FLAGS, control=3, prior="uniform")
    degrees = pc.curve(frame, x="n", y="k")
    assert all(isinstance(each, type(frame)) for each in (rates, arms, degrees))
    assert np.asarray(rates["group"]).tolist() == [3, 7]
    assert np.asarray(rates["mean"]) == pytest.approx([15 / 42, 4 / 22])
    assert np.asarray(arms["lift"]) == pytest.approx([4 / 22 / (15 / 42) - 1, 0])


def test_lazy_and_partitioned_frames_give_frames_in_memory():
    import dask.dataframe as dd

    assert pc.rates(pl.LazyFrame(SHOPS), **FLAGS).equals(pc.rates(pl.DataFrame(SHOPS), **FLAGS))
    frame = pd.DataFrame(SHOPS)
    assert pc.rates(dd.from_pandas(frame, 3), **FLAGS).equals(pc.rates(frame, **FLAGS))


def test_details_carry_the_rest_of_the_answer():
    frame = pd.DataFrame({"arm": ["<b>", "x", "x", None], "won": [True, False, True, True]})
    found = pc.compare(frame, by="arm", outcome="won", prior=pc.Beta(2, 3), details=True)
    assert (found.prior["a"], found.prior["b"], found.rows_left_out) == (2, 3, 1)
    assert found.arms is found.table
    assert found.sentence in repr(found)
    assert "&lt;b&gt;" in found._repr_html_()
    with pytest.warns(pc.PseudocountWarning, match="Left out 1 row"):
        pc.compare(frame, by="arm", outcome="won")


def test_a_prior_of_the_wrong_family_is_refused():
    with pytest.raises(pc.InputError, match="A,B"):
        pc.rates(SHOPS, **FLAGS, prior=pc.Gamma(1, 1))


def test_given_pseudocounts_go_to_the_categories_in_sorted_order():
    found = pc.rates({"c": list("cab")}, category="c", prior="1,2,3", sort="group")
    assert found["mean"] == pytest.approx([2 / 9, 3 / 9, 4 / 9])


def test_counts_are_carried_in_a_state_file(tmp_path):
    carry = {**FLAGS, "state": tmp_path / "state", "sort": "input"}
    pc.rates(SHOPS, **carry)
    found = pc.rates({"shop": [3], "k": [1], "n": [2]}, **carry, decay=0.5)
    assert (found["group"], found["successes"], found["trials"]) == ([7, 3], [1.5, 8], [10, 22])
    pc.rates({"shop": ["new"], "k": [1], "n": [2]}, **carry)
    assert pc.rates(SHOPS, **carry, again=True)["group"] == ["7", "3", "new"]


@pytest.mark.parametrize(
    ("old", "new", "groups"),
    [("007", 7, ["007", "7"]), ("1", True, ["1", "true"]), ("1.50", 1.5, ["1.50", "1.5"])],
)
def test_carried_groups_keep_their_names_under_another_type(old, new, groups, tmp_path):
    carry = {**FLAGS, "state": tmp_path / "state", "sort": "input"}
    pc.rates({"shop": [old], "k": [1], "n": [2]}, **carry)
    assert pc.rates({"shop": [new], "k": [1], "n": [3]}, **carry)["group"] == groups


def test_each_table_of_an_answer_gets_its_own_typed_labels():
    typed = TypedLabels({"week": [1, 2, 3]}, {"period": "week"})
    labels = ["1", "2"], ["1", "2"], ["2", "3"], ["1", "007"]
    found = [typed(pa.table({"period": each}))["period"].to_pylist() for each in labels]
    assert found == [[1, 2], [1, 2], [2, 3], ["1", "007"]]
