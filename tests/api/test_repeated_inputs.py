"""An input is counted once, however it comes, so that a job can be retried."""

import io
import shutil
from pathlib import Path

import made_up
import numpy as np
import pandas as pd
import pyarrow as pa
import pytest
from click.testing import CliRunner
from commanding import run, written

import pseudocount as pc
from pseudocount.cli.app import app
from pseudocount.io.seen_inputs import MOST_INPUTS, Fingerprint, SeenInputs, row_hashes

FIXTURES = Path(__file__).parents[1] / "fixtures"
TIMES = "page,ms,usd\na,10,1\na,14,2\nb,20,3\nb,23,5\n"


def refused(match="count twice"):
    return pytest.raises(pc.PseudocountError, match=match)


def table(seed):
    rng = np.random.default_rng(seed)
    frame = pd.DataFrame(
        {
            "size": np.where(rng.random(40) < 0.1, np.nan, rng.normal(size=40).round(2)),
            "plan": rng.choice(["free", "paid", None], 40),
            "new": rng.random(40) < 0.5,
        }
    )
    return frame.assign(label=rng.choice(["stays", "leaves"], 40))


@pytest.fixture
def folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    for seed, name in enumerate("abc"):
        table(seed).to_csv(f"{name}.csv", index=False)
    pc.train("a.csv", model="plain", output="m")
    return tmp_path


def test_an_input_is_known_by_its_rows_and_nothing_is_changed(folder):
    run("update", "m", "b.csv")
    before = {path: path.read_bytes() for path in folder.glob("m*")}
    table(1).to_parquet("b.parquet")
    table(1).iloc[::-1, ::-1].to_csv("other.csv", sep=";", index=False)
    for same in "a.csv", "b.csv", "b.parquet", "other.csv", table(1), ["c.csv", "b.csv"]:
        with refused():
            pc.update("m", same)
    piped = CliRunner().invoke(app, ["update", "m", "-"], input=Path("b.csv").read_bytes())
    assert "count twice" in str(piped.exception)
    assert {path: path.read_bytes() for path in before} == before
    assert (
        pc.update("m", table(1).assign(size=lambda f: f["size"] + (f.index == 7))).model_.rows
        == 120
    )


def test_only_the_private_file_remembers(folder):
    assert "inputs" in np.load("m.private")
    assert "inputs" not in np.load("m")


def test_one_run_may_not_have_an_input_twice(folder):
    with refused("given twice"):
        run("update", "m", "b.csv", "b.csv")
    with refused(r"b\.csv also has the rows of copy\.csv"):
        run("update", "m", "b.csv", shutil.copy("b.csv", "copy.csv"))


def test_an_input_can_be_learned_again_once_every_copy_is_forgotten(folder):
    run("update", "m", "b.csv")
    run("update", "m", "b.csv", "--again")
    assert pc.forget("m", "b.csv").model_.rows == 80
    with refused():
        run("update", "m", "b.csv")
    pc.forget("m", table(1))
    assert pc.update("m", "b.csv").model_.rows == 80


def test_a_model_is_not_merged_with_itself_or_a_part_of_itself(folder):
    pc.train("b.csv", model="plain", output="n")
    run("merge", "m", "n", "-o", "both")
    for pair in ("m", "m"), ("both", "n"), ("m", "both"):
        with refused():
            run("merge", *pair, "-o", "out")
    assert not Path("out").exists()
    with refused():
        run("update", "both", "b.csv")
    assert pc.merge(["m", "m"], again=True).model_.rows == 80


def test_fit_remembers_and_partial_fit_keeps_its_conventions():
    texts, labels = made_up.texts(0, rows=30)
    model, rows = (
        pc.TextClassifier("multinomial").fit(texts, labels),
        {"text": texts, "label": labels},
    )
    with refused():
        pc.update(model, rows)
    with refused():
        model.merge(model)
    assert model.merge(model, again=True).model_.rows == 60
    model.partial_fit(texts, labels).partial_fit(texts, labels).learn_one(texts[0], labels[0])
    assert model.class_count_.sum() == 91
    assert pc.update(model.forget(texts, labels), rows).model_.rows == 91


def test_an_old_model_is_itself_an_input():
    old = FIXTURES / "format-3/text-multinomial.model"
    with refused():
        pc.merge([old, old])
    with refused():
        pc.merge([pc.merge([old, old], again=True), old])


def test_a_state_refuses_an_input_that_it_has_counted(tmp_path):
    state, rows = tmp_path / "state", written(tmp_path / "rows.csv", TIMES)
    flags = {"by": "page", "value": "ms", "state": state}
    pc.rates(rows, **flags)
    before, frame = state.read_bytes(), pd.read_csv(io.StringIO(TIMES))
    for same in rows, frame, frame[::-1]:
        with refused():
            pc.rates(same, **flags, decay=0.9)
    assert state.read_bytes() == before
    pc.rates(rows, **flags, again=True)
    assert np.load(state)["inputs"].size == 2


def test_days_with_equal_counts_are_different_inputs(tmp_path):
    for day in "2024-05-01", "2024-05-02":
        rows = written(tmp_path / "rows.csv", f"day,k,n,x,x\n{day},3,10,,\n")
        found = pc.rates(rows, successes="k", trials="n", state=tmp_path / "dated")
    assert found["trials"].to_pylist() == [20]
    rng = np.random.default_rng(0)
    for _ in range(10):
        outcomes = {"won": rng.permutation([0, 1] * 50)}
        found = pc.rates(outcomes, outcome="won", state=tmp_path / "bare")
    assert found["trials"] == [1000]
    with refused():
        pc.rates(outcomes, outcome="won", state=tmp_path / "bare")


def test_a_state_refuses_another_column_unless_it_was_renamed(tmp_path):
    state = "--state", tmp_path / "state"
    run("rates", written(tmp_path / "1.csv", TIMES), "--by", "page", "--value", "ms", *state)
    later = written(tmp_path / "2.csv", "url,MS,usd,page\na,11,1,a\nb,25,2,b\n")
    with refused("ms=usd"):
        run("rates", later, "--by", "page", "--value", "usd", *state)
    with refused("page=url"):
        run("rates", later, "--by", "url", "--value", "MS", *state, "--renamed", "ms=usd")
    run("rates", later, "--by", "url", "--value", "MS", *state, "--renamed", "page=url")
    run("rates", later, "--by", "url", "--value", "MS", *state, "--again")


def test_a_fingerprint_does_not_depend_on_how_the_rows_were_cut():
    column = pa.array([*map(str, range(100)), "1.50", "NA", "x" * 50, " True", None, "-inf", ""])
    whole = Fingerprint.of(row_hashes([column]))
    parts = [Fingerprint.of(row_hashes([column[at : at + 1]])) for at in range(len(column))]
    joined = sum(parts[1:], parts[0])
    assert (joined.any_order, joined.in_order) == (whole.any_order, whole.in_order)
    assert sorted(joined.least) == sorted(whole.least)


def test_the_hashes_that_files_hold_never_change():
    columns = ["a", "x" * 50], [1.5, None], [[1.0, 2.0], []]
    assert row_hashes(map(pa.array, columns)).tolist() == [
        12141138119076406096,
        10392983188911625456,
    ]


def test_only_the_latest_inputs_are_remembered():
    assert SeenInputs().plus(range(MOST_INPUTS + 5)).numbers == tuple(range(5, MOST_INPUTS + 5))
