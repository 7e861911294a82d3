"""A typed cell stays typed, a column has one decimal mark, and a value has one spelling."""

import json
import sqlite3
import warnings
from contextlib import closing
from datetime import date, datetime, timedelta
from decimal import Decimal

import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pytest
from commanding import answer, run, start, written

import pseudocount as pc
from pseudocount.io import streams
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.source import Source

pytestmark = [pytest.mark.usefixtures("here"), pytest.mark.filterwarnings("error::UserWarning")]


def numbers(data, name="x", **options):
    batches = Source(data, ReadOptions(**options)).batches(Wanted({name: "x"}))
    return np.concatenate([batch.numbers(name) for batch in batches]).tolist()


def labels(data, **options):
    batches = Source(data, ReadOptions(**options)).batches(Wanted({"x": "by"}))
    return [label for batch in batches for label in batch.labels("x").to_pylist()]


def saved_as(kind, cells):
    if kind == "frame":
        return {"x": cells}
    if kind == "workbook":
        book = openpyxl.Workbook()
        for cell in ["x", *cells]:
            book.active.append([cell])
        book.save("a")
    elif kind == "sqlite":
        with closing(sqlite3.connect("a")) as database, database:
            database.execute("CREATE TABLE t (x)")
            database.executemany("INSERT INTO t VALUES (?)", [[cell] for cell in cells])
    else:
        with open("a", "w") as file:  # noqa: PTH123
            file.writelines(json.dumps({"x": cell}) + "\n" for cell in cells)
    return "a"


@pytest.mark.parametrize("options", [{}, {"decimal": ","}])
@pytest.mark.parametrize("kind", ["workbook", "json", "sqlite", "frame"])
def test_typed_cells_are_never_parsed_again(kind, options):
    assert numbers(saved_as(kind, [1.125, 2.375, "3,5"]), **options) == [1.125, 2.375, 3.5]


@pytest.mark.parametrize("kind", ["workbook", "json", "sqlite", "frame"])
def test_text_cells_follow_the_given_mark_in_every_format(kind):
    assert numbers(saved_as(kind, ["9.800", 9.8]), decimal=",") == [9800, 9.8]


def test_a_mark_never_flips_within_a_file(here, monkeypatch):
    monkeypatch.setattr(streams, "BLOCK_BYTES", 2**10)
    path = written(here / "a", "x,label\n" + "1.250,a\n" * 5000 + '"2,5",b\n')
    for attempt in (lambda: numbers(path)), (lambda: pc.train(path)):
        with pytest.raises(pc.InputError, match=r"row 5002: '2,5' .* another decimal mark"):
            attempt()
    assert numbers(path, decimal=",")[-2:] == [1250, 2.5]


def test_other_columns_show_the_mark_even_if_they_are_not_read(here):
    text = "x\ty\n250\t1,5\n750\t2,4\n1.000\t3,1\n1.250\t4,0\n"
    assert numbers(written(here / "a", text)) == [250, 750, 1000, 1250]
    assert numbers(written(here / "a", text.replace(",", "."))) == [250, 750, 1, 1.25]
    with pytest.raises(pc.InputError, match="could be a decimal"):
        numbers(written(here / "a", 'x,y\n1.250,"1,2"\n2.375,"2,3"\n'))


def test_a_currency_sign_stands_only_at_an_end():
    assert numbers({"x": ["5 €", "-€5.50", "€1,200.5"]}) == [5, -5.5, 1200.5]
    for cell in "5€50", "0x1F":
        with pytest.raises(pc.InputError, match="is not a number"):
            numbers({"x": [cell]})


def test_one_value_has_one_spelling():
    cells = [1, 1.0, "1.0", Decimal("1.00"), True, "TRUE", "007", 7, 1e10, "1.10", None]
    assert labels({"x": cells}) == [
        *"1111",
        "true",
        "true",
        "007",
        "7",
        "10000000000",
        "1.10",
        None,
    ]
    days = [date(2024, 3, 1), datetime(2024, 3, 1), "2024-03-01T00:00:00", datetime(2024, 3, 1, 9)]
    assert labels({"x": days}) == ["2024-03-01"] * 3 + ["2024-03-01 09:00:00"]


DAYS = pd.to_datetime(["2024-03-01 00:00", "2025-11-05 09:30"])
COLUMNS = {
    "cut": (pd.cut([1, 7], [0, 5, 10]), ["(0, 5]", "(5, 10]"]),
    "times": (DAYS, ["2024-03-01", "2025-11-05 09:30:00"]),
    "zones": (DAYS.tz_localize("Europe/Oslo"), ["2024-03-01", "2025-11-05 09:30:00+01:00"]),
    "durations": (pd.to_timedelta(["2 days", "90 min"]), ["2 days", "1:30:00"]),
    "narrow": (np.float32([0.1, 2]), ["0.1", "2"]),
    **{
        unit: (DAYS.to_period(unit), list(map(str, DAYS.to_period(unit))))
        for unit in ("Y", "Q", "Q-MAR", "M", "W", "W-WED", "D", "h", "min")
    },
}


@pytest.mark.slow
@pytest.mark.parametrize("name", COLUMNS)
def test_columns_print_as_people_write_them(name):
    values, expected = COLUMNS[name]
    frame = pd.DataFrame({"x": values, "won": [1, 0]})
    assert labels(frame) == expected
    assert len(pc.rates(frame, by="x", outcome="won")) == 2
    frame.astype({"x": values.categories.dtype} if name == "cut" else {}).to_parquet("a")
    # The command does not load pandas, so it meets the types that pandas has not explained.
    process = start("rates", "a", "--by", "x", "--outcome", "won", "--format", "json")
    assert [row["group"] for row in json.loads(process.communicate()[0])["groups"]] == expected


def test_enums_masks_and_durations():
    enum = pl.DataFrame({"x": pl.Series(["b", None, "a"], dtype=pl.Enum(["a", "b"]))})
    assert labels(enum) == labels(enum.to_arrow()) == labels(pa.table(enum)) == ["b", None, "a"]
    masked = np.ma.array([1.0, 2, 3], mask=[0, 1, 0])
    np.testing.assert_equal(numbers({"x": masked}), [1, np.nan, 3])
    assert labels({"x": np.ma.array(["a", "b"], mask=[1, 0])}) == [None, "b"]
    assert numbers({"x": [timedelta(minutes=2)]}) == [120]


def test_a_model_knows_its_classes_under_any_spelling(here):
    pc.TextClassifier().fit(["a", "b"], ["1.0", "2.0"]).save("m")
    written(here / "more", "text,label\na,1\nb,2.00\n")
    assert answer("evaluate", "m", "more")["accuracy"] == 1
    run("update", "m", "more", "--again")
    assert pc.load("m").class_count_.tolist() == [2, 2]


def write_sqlite(frame, path):
    with closing(sqlite3.connect(path)) as database:
        frame.to_sql("t", database, index=False)


FORMATS = {
    "tsv": lambda frame, path: frame.to_csv(path, sep="\t", decimal=",", index=False),
    "jsonl": lambda frame, path: frame.to_json(
        path, orient="records", lines=True, date_format="iso"
    ),
    "json": lambda frame, path: frame.to_json(path, orient="records", indent=2, date_format="iso"),
    "xlsx": lambda frame, path: frame.to_excel(path, index=False),
    "parquet": pd.DataFrame.to_parquet,
    "feather": pd.DataFrame.to_feather,
    "db": write_sqlite,
    "csv.zst": lambda frame, path: pa.output_stream(path).write(frame.to_csv(index=False).encode()),
}


@pytest.mark.slow
@pytest.mark.parametrize(
    "seed", [0, 3, *(pytest.param(each, marks=pytest.mark.long) for each in (1, 2, 4, 5, 6, 7))]
)
def test_one_table_gives_one_answer_in_every_format(seed):
    rng = np.random.default_rng(seed)
    groups = [
        [1.0, 2.0, 30.0],
        [0.5, 1.25, 2.0],
        ["007", "7", "é x"],
        pd.to_datetime(["2024-01-31", "2024-02-01", "2025-12-24"]),
    ][seed % 4]
    frame = pd.DataFrame(
        {
            "group": pd.Series(groups).take(rng.integers(3, size=90)).to_numpy(),
            "trials": (trials := rng.integers(1, 5000, 90)),
            "successes": rng.binomial(trials, 0.3),
            "amount": rng.lognormal(rng.integers(5), 1, 90).round(rng.integers(1, 4)),
            "won": rng.random(90) < 0.4,
            "label": rng.choice([1.0, 2.0, 2.5], 90),
        }
    )
    for name in "group", "successes", "amount":
        frame[name] = frame[name].mask(rng.random(90) < 0.05)
    commands = [
        "rates --by group --successes successes --trials trials --fill skip",
        "compare --by group --value amount",
        "compare --by group --outcome won",
        "train --drop won -o m",
    ]

    def answers(path):
        with warnings.catch_warnings(action="ignore", category=pc.PseudocountWarning):
            found = [answer(*words.split(), path) for words in commands]
            return found, answer("predict", "m", "a.csv")

    frame.to_csv("a.csv", index=False)
    expected = answers("a.csv")
    for suffix, write in FORMATS.items():
        write(frame, f"a.{suffix}")
        assert answers(f"a.{suffix}") == expected, suffix


def test_integers_of_128_bits_are_read_from_polars_and_named_in_a_file(here):
    frame = pl.DataFrame({"id": [2**100, 7], "k": [4, 9]}, {"id": pl.Int128, "k": pl.Int128})
    frame = frame.with_columns(n=40)
    columns = {"by": "id", "successes": "k", "trials": "n", "sort": "input"}
    for data in (frame, frame.lazy()):
        found = pc.rates(data, **columns)
        assert found["group"].to_list() == [str(2**100), "7"]
        assert found["successes"].to_list() == [4, 9]
    frame.write_parquet("a.parquet")
    frame.write_ipc("a.feather")
    for path in ("a.parquet", "a.feather"):
        with pytest.raises(pc.InputError, match=r"of type Int128 \('id', 'k'\)"):
            pc.rates(path, **columns)
