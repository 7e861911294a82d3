"""The sandbox, and conditions on rows."""

import pickle
from datetime import datetime

import duckdb
import numpy as np
import pyarrow as pa
import pytest

import pseudocount as pc
from pseudocount.io.batch import Batch
from pseudocount.io.sql import Condition, connect


def batch_of(**columns):
    arrays = {name: pa.array(cells) for name, cells in columns.items()}
    return Batch("t.csv", arrays, 2 + np.arange(len(next(iter(arrays.values())))))


def test_a_connection_reaches_only_the_files_that_it_is_given(tmp_path):
    given, other = tmp_path / "it's.csv", tmp_path / "other.csv"
    for path in given, other:
        path.write_text("n\n1\n")
    local = pa.table({"n": [1]})  # noqa: F841
    with connect(files=[str(given)]) as database:
        assert database.execute("FROM read_csv(?)", [str(given)]).fetchall() == [(1,)]
        for sql in [
            f"FROM '{other}'",
            f"COPY (SELECT 1) TO '{other}'",
            "FROM local",
            "SET enable_external_access = true",
            "SET autoinstall_known_extensions = true",
        ]:
            with pytest.raises(duckdb.Error):
                database.execute(sql)
    assert other.read_text() == "n\n1\n"


def test_a_connection_has_our_threads_and_memory_for_each(monkeypatch):
    monkeypatch.setenv("PSEUDOCOUNT_THREADS", "16")
    with connect() as database:
        asked = "SELECT current_setting('threads'), current_setting('memory_limit')"
        assert database.execute(asked).fetchone() == (16, "1.8 GiB")


def test_work_that_passes_the_memory_limit_goes_to_disk():
    with connect(settings={"memory_limit": "20MB", "threads": 1}) as database:
        database.execute("CREATE TEMP TABLE t AS SELECT hash(range) AS n FROM range(5000000)")
        assert database.execute("SELECT count(*) FROM duckdb_temporary_files()").fetchone()[0]


@pytest.mark.parametrize(
    ("sql", "cells", "expected"),
    [
        ("x > 50", ["9", "$60", "", "NA", "50.5"], [0, 1, 0, 0, 1]),
        ("X > '50'", ["9", "100", ""], [0, 1, 0]),
        ("x = 'A12'", ["12", "", "A12"], [0, 0, 1]),
        ("x = '007'", ["7", "007", "7.0"], [0, 1, 0]),
        ("x = 'NA'", ["NA", "EU", ""], [1, 0, 0]),
        ("x LIKE '1%'", ["12", "", "21", "1b"], [1, 0, 0, 1]),
        ("x IS NULL", ["1", "", "a"], [0, 1, 0]),
        ("NOT x > 1", ["1", "", "2"], [1, 0, 0]),
        ("x", ["TRUE", "false", ""], [1, 0, 0]),
        ("x % 2 = 1", ["9007199254740993", "9007199254740992", ""], [1, 0, 0]),
        ("x = 1234567890123456789", ["1234567890123456789", "1234567890123456788"], [1, 0]),
        ("x >= '2024-03-20'", ["19/03/2024", "", "21/04/2024"], [0, 0, 1]),
        ("year(data.x) = 2024 AND x < current_date", ["2024-03-01", "", "2023-01-01"], [1, 0, 0]),
        ("x < '2024-03-01'", ["2024-03-01T00:30+01:00", "2024-03-01T00:30Z"], [1, 0]),
        ("x < '2024-03-01'", [datetime(2024, 2, 29), None], [1, 0]),
        ("x > 1", [np.nan, 2.0], [0, 1]),
        ("x.a > 1", [{"a": 1}, {"a": 2}], [0, 1]),
        ("x->>'a' = 'b'", ['{"a": "b"}', "", '{"a": "c"}'], [1, 0, 0]),
        ("x = 'it''s'", ["it's", "' OR true --"], [1, 0]),
    ],
)
def test_a_row_fares_the_same_alone_as_among_others(sql, cells, expected):
    condition, batch = pickle.loads(pickle.dumps(Condition(sql))), batch_of(x=cells)
    assert condition.holds(batch).tolist() == expected
    assert [condition.holds(batch[at : at + 1])[0] for at in range(len(cells))] == expected


def test_columns_are_compared_as_what_they_hold():
    batch = batch_of(a=["9", "10"], b=["10", "9"], c=["1x", "9"])
    assert Condition("a < b").holds(batch).tolist() == [True, False]
    assert Condition("b = c").holds(batch).tolist() == [False, True]
    with pytest.raises(pc.InputError, match="row 2: '1x' in column 'c' is not a number"):
        Condition("c < a").holds(batch)


def test_a_word_among_numbers_is_null_with_a_note():
    with pytest.warns(pc.PseudocountWarning, match=r"took '\*' and 'SUPP' for NULL"):
        holds = Condition("NOT x > 6").holds(batch_of(x=["5", "*", "12", "SUPP", "NA"]))
    assert holds.tolist() == [True, False, False, False, False]
    with pytest.raises(pc.InputError, match="'north' in column 'x' is not a number"):
        Condition("x > 6").holds(batch_of(x=["north", "south"]))


@pytest.mark.parametrize("sql", ["x > '20/02/2024'", "x > 'Feb 2024'"])
def test_dates_are_never_put_in_order_as_text(sql):
    with pytest.raises(pc.InputError, match="YYYY-MM-DD"):
        Condition(sql).holds(batch_of(x=["25/01/2024", "13/03/2024"]))


def test_a_duration_is_its_seconds_and_any_float_a_number():
    columns = {"d": pa.array([1, 3], pa.duration("s")), "f": pa.array(np.float16([1, 2]))}
    batch = Batch("", columns, np.arange(2))
    for sql in "d > 2", "f > 1":
        assert Condition(sql).holds(batch).tolist() == [False, True]


def test_a_condition_names_its_columns():
    sql = """"Ad name" = 'b' AND len(list_filter(tags, lambda t: t > cut)) AND CUT < current_date"""
    assert [name.lower() for name in Condition(sql).columns] == ["ad name", "tags", "cut"]


@pytest.mark.parametrize(
    ("sql", "message"),
    [
        ("x >", "where= is not valid SQL: syntax error"),
        ("x > 1; SELECT 1", "with one SELECT"),
        ("x > 1 ORDER BY 1", "where= failed"),
        ("x > (SELECT avg(x) FROM data)", "use query="),
        ("x > avg(x)", "aggregates"),
        ("y > 1", "has no column 'y'. Its columns are 'x'. Check where="),
        ('x = "a"', "single quotes"),
        ("nonesuch(x)", "nonesuch does not exist"),
    ],
)
def test_a_bad_condition_is_explained(sql, message):
    with pytest.raises(pc.InputError, match=message):
        Condition(sql).holds(batch_of(x=["1"]))
