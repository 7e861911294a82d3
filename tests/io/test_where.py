"""Choosing rows with `where=` gives what a file of just those rows would."""

import json
import warnings

import numpy as np
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from commanding import answer, commands, run, start, written

import pseudocount as pc
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.source import Source

pytestmark = pytest.mark.usefixtures("here")

WHERE = "size > 9 AND shop <> 'north'"
CHOICES = [["--where", WHERE], ["--query", f"SELECT * FROM data WHERE {WHERE}"]]


@pytest.fixture
def sales(here):
    rng, rows = np.random.default_rng(0), 400
    days = pd.date_range("2024-01-01", periods=40).strftime("%Y-%m-%d")
    table = pd.DataFrame(
        {
            "day": np.repeat(days, 10),
            "shop": rng.choice(["north", "south", "east"], rows),
            "arm": rng.choice(["a", "b"], rows),
            "size": rng.integers(1, 120, rows),
            "spend": rng.normal(50, 5, rows).round(2),
            "won": rng.integers(0, 2, rows),
        }
    )
    kept = table[(table["size"] > 9) & (table.shop != "north")]
    table.to_csv("all.csv", index=False)
    kept.to_csv("kept.csv", index=False)
    return table, kept


@pytest.mark.slow
@pytest.mark.parametrize("choice", CHOICES, ids=["where", "query"])
@pytest.mark.parametrize(
    "words",
    [
        "rates {} --by arm --outcome won",
        "compare {} --by arm --control a --value spend",
        "changes {} --over day --outcome won",
        "curve {} --x size --y spend",
    ],
)
def test_a_command_answers_as_for_a_file_of_those_rows(sales, words, choice):
    chosen = answer(*words.format("all.csv").split(), *choice)
    assert chosen == answer(*words.format("kept.csv").split())
    assert chosen != answer(*words.format("all.csv").split())


@pytest.mark.slow
@pytest.mark.parametrize("choice", CHOICES, ids=["where", "query"])
def test_a_classifier_learns_and_answers_as_for_a_file_of_those_rows(sales, choice):
    flags = ["--label", "won", "--drop", "day", "--model", "plain"]
    run("train", "all.csv", *flags, "-o", "chosen.model", *choice)
    run("train", "kept.csv", *flags, "-o", "kept.model")
    for command in "predict", "evaluate", "explain":
        chosen = answer(command, "chosen.model", "all.csv", *choice)
        assert to_12_digits(chosen) == to_12_digits(answer(command, "kept.model", "kept.csv"))


def to_12_digits(found):
    """A query's batches end where its threads do, and sums over them differ in their last bits."""
    return json.loads(json.dumps(found), parse_float=lambda text: float(f"{float(text):.12g}"))


def test_every_command_that_reads_a_table_takes_both_flags():
    flags = {name: {each.name for each in command.params} for name, command in commands().items()}
    without = {name for name in flags if not {"where", "query"} <= flags[name]}
    assert without <= {"export", "fetch", "inspect", "merge"}


@pytest.mark.parametrize("library", [pd.DataFrame, pl.DataFrame, pa.table, dict])
@pytest.mark.parametrize("choice", CHOICES, ids=["where", "query"])
def test_frames(sales, library, choice):
    table, kept = sales
    options = {choice[0].removeprefix("--"): choice[1]}
    found = pc.rates(library(table.to_dict("list")), by="arm", outcome="won", **options)
    assert isinstance(found, type(library({"a": [1]})))
    found = pd.DataFrame({name: np.asarray(found[name]) for name in ("group", "trials")})
    assert dict(found.to_numpy()) == kept.groupby("arm").size().to_dict()


def test_the_column_of_a_condition_is_not_learned_from(sales):
    notes = {"text": ["win cash", "at noon", "skip me"], "label": ["a", "b", "b"], "n": [1, 2, 3]}
    source = Source(notes, ReadOptions(where="n < 3"))
    (batch,) = source.batches(Wanted({"text": "text"}))
    assert {name: each.to_pylist() for name, each in batch.columns.items()} == {
        "text": ["win cash", "at noon"]
    }


def test_rows_that_were_not_chosen_are_no_surprise_to_predict(sales):
    run("train", "all.csv", "--label", "won", "--model", "plain", "-o", "m.model")
    with warnings.catch_warnings():
        warnings.simplefilter("error", pc.PseudocountWarning)
        assert len(pc.predict("m.model", "all.csv", where=WHERE)["label"]) == len(sales[1])


def test_an_error_names_the_row_of_the_file(here):
    written(here / "a.csv", "g,k,n\nx,1,2\ny,1,2\nx,1,2\ny,5,2\n")
    with pytest.raises(pc.InputError, match=r"a\.csv, row 5"):
        pc.rates("a.csv", by="g", successes="k", trials="n", where="g = 'y'")


def test_a_total_is_left_out_before_the_rows_are_chosen(here):
    written(here / "a.csv", "g,k,n\nx,1,20\ny,12,30\nz,14,40\nTotal,27,90\n")
    with pytest.warns(pc.PseudocountWarning, match="row of totals"):
        found = pc.rates("a.csv", by="g", successes="k", trials="n", where="k > 10")
    assert sorted(map(str, found["group"])) == ["y", "z"]


@pytest.mark.slow
@pytest.mark.parametrize(
    ("where", "message"),
    [
        ("shop = 'North'", "--where keeps no row of all.csv"),
        ("shop = north", "no column 'north'"),
        ("size >", "--where is not valid SQL"),
        ("", "--where is not valid SQL"),
    ],
)
def test_a_mistake_is_one_clear_line(sales, where, message):
    process = start("rates", "all.csv", "--by", "arm", "--outcome", "won", "--where", where)
    printed, complaint = process.communicate()
    assert (printed, bool(process.returncode)) == ("", True)
    assert message in complaint
    assert "Traceback" not in complaint


@pytest.mark.slow
@pytest.mark.parametrize(
    ("words", "imports"),
    [
        ("rates all.csv --by arm --outcome won", False),
        ("compare all.csv --by arm --value spend", False),
        ("train all.csv --label won --model plain -o m.model", False),
        ("rates all.csv --by arm --outcome won --where size>9", True),
    ],
)
def test_only_sql_imports_duckdb(sales, words, imports):
    process = start(*words.split(), python=["-X", "importtime"])
    modules = [line.rpartition("|")[2].strip() for line in process.communicate()[1].splitlines()]
    assert not process.returncode
    assert ("duckdb" in modules) == imports
