"""SQL on files and frames, whose rows are the table `data`."""

import datetime
import json
import os
import tempfile

import duckdb
import pyarrow as pa
import pyarrow.parquet
import pytest
from commanding import answer, by_group, start, warns, written

import pseudocount as pc
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.source import Source

pytestmark = pytest.mark.usefixtures("here")


def rows(data, query=None, **options):
    batches = Source(data, ReadOptions(query=query, **options)).batches(Wanted(rest=True))
    tables = (pa.table(batch.columns) for batch in batches)
    return [tuple(row.values()) for table in tables for row in table.to_pylist()]


def test_a_file_as_people_save_it(here):
    text = "Weekly export\n\nShop;Sales;Day\nNorth;1.204,5;13.02.2024\n;;\nSouth;12;01.03.2024\n"
    with warns("above the table"):
        found = rows(written(here / "a.csv", text), "SELECT shop, sales * 2, month(day) FROM data")
    assert found == [("North", 2409, 2), ("South", 24, 3)]


def test_codes_stay_text_and_blanks_are_null(here):
    path = written(here / "a.csv", "zip,n\n01234,1\n10115,\n,3\n")
    assert rows(path, "SELECT zip || '', n + 1 FROM data") == [
        ("01234", 2),
        ("10115", None),
        (None, 4),
    ]


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM data WHERE n > 0",
        "SELECT version, passed, sum(n) AS n FROM data GROUP BY ALL",
    ],
)
def test_a_column_that_is_only_passed_on_is_read_as_without_a_query(here, query):
    path = written(here / "a.csv", "version,passed,n\n1.1,50%,20\n1.10,25%,40\n1.2,SUPP,3\n")
    flags = ["--by", "version", "--successes", "passed", "--trials", "n"]
    found = by_group(answer("rates", path, *flags, "--query", query)["groups"])
    assert {name: row["successes"] for name, row in found.items()} == {"1.1": 10, "1.10": 10}


@pytest.mark.parametrize(
    "query",
    [
        "SELECT g FROM data ORDER BY n DESC LIMIT 1",
        "SELECT g, n FROM data ORDER BY 2 DESC LIMIT 1",
        "SELECT g, n AS m FROM data ORDER BY m DESC LIMIT 1",
        "SELECT * RENAME (n AS m) FROM data ORDER BY m DESC LIMIT 1",
        "SELECT g FROM (SELECT g, n AS m FROM data) ORDER BY m DESC LIMIT 1",
        "WITH t(g, m) AS (FROM data) SELECT g FROM t ORDER BY m DESC LIMIT 1",
        "SELECT g FROM data WHERE COLUMNS('n') > 6",
    ],
)
def test_numbers_are_numbers_however_a_query_comes_by_them(here, query):
    assert [row[0] for row in rows(written(here / "a.csv", "g,n\nx,5\ny,12\n"), query)] == ["y"]


def test_a_word_among_numbers_is_null_where_the_query_needs_numbers(here):
    path = written(here / "a.csv", "g,n\nx,5\ny,SUPP\nz,12\n")
    with warns("'SUPP' for NULL"):
        assert rows(path, "SELECT max(n), sum(n), count(n) FROM data") == [(12, 17, 2)]
    assert rows(path, "SELECT g FROM data WHERE n = 'SUPP'") == [("y",)]
    with pytest.raises(pc.InputError, match="row 3: '7 kg' in column 'n' is not a number"):
        rows(written(path, "g,n\nx,5\ny,7 kg\nz,12\n"), "SELECT max(n) FROM data")


def test_a_number_that_is_compared_with_text_is_text(here):
    path = written(here / "a.csv", "g,version\nx,1.1\ny,1.10\n")
    assert rows(path, "SELECT * FROM data WHERE version = '1.10'") == [("y", "1.10")]


@pytest.mark.slow
def test_the_last_cell_of_a_long_file_has_a_say_in_its_type(here):
    count = 300_000
    body = "".join(f"{at},{at},{'x' * 30}\n" for at in range(count))
    path = written(here / "a.csv", f"a,b,c\n{body}0.5,late,x\n")
    assert len(list(Source(path).batches(Wanted(rest=True)))) > 1
    found = rows(path, "SELECT sum(a), count_if(b = 'late'), count(*) FROM data")
    assert found == [(count * (count - 1) / 2 + 0.5, 1, count + 1)]
    assert [a for (a,) in rows(path, "SELECT a + 0 FROM data")] == [*range(count), 0.5]


def test_several_files_are_one_table_that_can_be_read_twice(here):
    paths = [written(here / "a.csv", "g,n\nx,1\ny,2\n"), written(here / "b.csv", "N;G\n6;z\n")]
    assert rows(paths, "SELECT g FROM data WHERE n > (SELECT avg(n) FROM data)") == [("z",)]
    with pytest.raises(pc.InputError, match=r"c\.csv has no column 'n'"):
        rows([*paths, written(here / "c.csv", "g,m\nw,1\n")], "SELECT g, n FROM data")


def test_where_chooses_among_the_rows_of_the_query():
    table = {"g": ["x", "x", "y"], "n": [1, 2, 2]}
    assert rows(table, "SELECT g, sum(n) AS n FROM data GROUP BY g", where="n > 2") == [("x", 3)]


def test_a_row_of_totals_is_not_added_in(here):
    path = written(here / "a.csv", "g,n\nx,10\ny,20\nz,35\nTotal,65\n")
    with warns("row of totals"):
        assert rows(path, "SELECT sum(n) FROM data") == [(65,)]


@pytest.mark.slow
def test_standard_input():
    query = "SELECT g, n > 1 AS large FROM data"
    words = ["rates", "-", "--query", query, "--outcome", "large", "--format", "json"]
    printed, _ = start(*words, stdin=-1).communicate("g,n\nx,1\ny,2\nz,3\n")
    assert [(each["successes"], each["trials"]) for each in json.loads(printed)["groups"]] == [
        (2, 3)
    ]


def test_cells_and_names_are_never_sql():
    cells = ["'); DROP TABLE data; --", '" OR 1=1', "?", "$1"]
    table = {'a"; --': cells, "n": [1, 2, 3, 4]}
    assert rows(table, "SELECT * FROM data") == list(zip(cells, table["n"], strict=True))


@pytest.mark.parametrize(
    "query",
    [
        "SELECT * FROM data, read_csv('other.csv')",
        "SELECT * FROM data, 'other.csv'",
        "SELECT * FROM data, read_text('other.csv')",
        "SELECT * FROM data, glob('*')",
        "COPY (SELECT * FROM data) TO 'made.csv'",
        "SELECT * FROM data; COPY data TO 'made.csv'",
        "ATTACH 'made.db'",
    ],
)
def test_a_query_reaches_no_other_file(here, query):
    written(here / "other.csv", "secret\n7\n")
    with pytest.raises(pc.InputError, match=r"may only read|disabled"):
        rows({"n": [1]}, query)
    assert [path.name for path in here.iterdir()] == ["other.csv"]


def test_a_query_installs_nothing():
    names = "autoinstall_known_extensions", "autoload_known_extensions", "enable_external_access"
    settings = ", ".join(f"current_setting('{name}')" for name in names)
    assert rows({"n": [1]}, f"SELECT n, {settings} FROM data") == [(1, False, False, False)]


@pytest.mark.parametrize(
    ("query", "message"),
    [
        ("SELEC n FROM data", "query= is not valid SQL"),
        ("SELECT n FROM sales", "FROM data"),
        ("SELECT n + m FROM data", r'"m" not found.* columns of data are .n. BIGINT, .g.'),
        ("SELECT m FROM data", "Its columns are 'g', 'n'"),
        ("SELECT g::INT FROM data", "query= failed: Could not convert"),
        ("SELECT n FROM data WHERE n > 5", "gives no row"),
    ],
)
def test_mistakes_are_named_and_leave_no_file(here, monkeypatch, query, message):
    (here / "scratch").mkdir()
    monkeypatch.setattr(tempfile, "tempdir", str(here / "scratch"))
    with pytest.raises(pc.InputError, match=message):
        rows(written(here / "a.csv", "g,n\nx,1\n"), query)
    assert not list((here / "scratch").iterdir())


@pytest.mark.slow
@pytest.mark.parametrize("zone", ["America/Los_Angeles", "Asia/Tokyo"])
@pytest.mark.parametrize(
    "words",
    [
        ["a.duckdb", "--by", "t"],
        ["a.duckdb", "--by", "d", "--query", "SELECT t::DATE AS d, won FROM times"],
        ["a.csv", "--by", "d", "--query", "SELECT to_timestamp(t)::DATE AS d, won FROM data"],
    ],
)
def test_the_time_zone_of_the_machine_changes_nothing(here, zone, words):
    with duckdb.connect("a.duckdb") as database:
        database.execute(
            "CREATE TABLE times (t TIMESTAMPTZ, won INT); INSERT INTO times VALUES "
            "('2024-03-01 01:00:00+00', 1), ('2024-03-01 23:00:00+00', 0)"
        )
    written(here / "a.csv", "t,won\n1709254800,1\n1709334000,0\n")
    flags = ["--outcome", "won", "--format", "json"]
    printed, _ = start("rates", *words, *flags, env=os.environ | {"TZ": zone}).communicate()
    assert {each["group"][:10] for each in json.loads(printed)["groups"]} == {"2024-03-01"}


def test_a_relation_of_duckdb_is_read_in_utc():
    with duckdb.connect() as database:
        database.execute("SET TimeZone = 'Asia/Tokyo'")
        relation = database.sql("SELECT TIMESTAMPTZ '2024-03-01 23:00:00+00' AS t")
        (batch,) = Source(relation).batches(Wanted(rest=True))
    assert batch.labels("t")[0].as_py().startswith("2024-03-01 23:00")


def test_the_last_day_of_a_warehouse_keeps_its_year():
    ends = [datetime.datetime(2024, 3, 1), datetime.datetime(9999, 12, 31)]
    table = pa.table({"end": ends})
    pyarrow.parquet.write_table(
        table, "a.parquet", use_deprecated_int96_timestamps=True, store_schema=False
    )
    assert rows("a.parquet") == [(end,) for end in ends]
