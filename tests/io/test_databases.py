"""SQLite and DuckDB files, and a real PostgreSQL server. CI must have one."""

import gzip
import os
import sqlite3
import traceback
from contextlib import closing

import duckdb
import numpy as np
import pytest
from commanding import answer, run, start, warns

import pseudocount as pc
from benchmarks import postgres
from pseudocount.io.options import ReadOptions, Wanted
from pseudocount.io.source import Source

pytestmark = [pytest.mark.slow, pytest.mark.usefixtures("here")]

ROWS = "('a', 1, 'cash', 1.125), ('a', 0, 'noon', 2.375), ('b', 1, 'cash', 3.5), ('b', 1, 'win', 4)"
TABLE = f"CREATE TABLE t (arm TEXT, won INT, note TEXT, price NUMERIC); INSERT INTO t VALUES {ROWS}"
FLAGS = ["--by", "arm", "--outcome", "won", "--sort", "input"]
ALL = ["--query", "SELECT * FROM t;"]


@pytest.fixture(scope="module")
def server():
    if not postgres.programs():
        (pytest.fail if os.environ.get("CI") else pytest.skip)("PostgreSQL is not installed")
    with postgres.server() as (url, sql):
        sql(TABLE)
        sql("CREATE TYPE mood AS ENUM ('sad', 'glad'); CREATE TYPE pair AS (a INT, b TEXT)")
        sql("CREATE DOMAIN cash AS money; CREATE DOMAIN fee AS cash; CREATE DOMAIN age AS INT")
        yield url, sql


def sqlite(script):
    with closing(sqlite3.connect("my #1.db")) as database:
        database.executescript(script)
    return "my #1.db"


def duck(script):
    with duckdb.connect("my #1.duckdb") as database:
        database.execute(script)
    return "my #1.duckdb"


@pytest.fixture(params=[sqlite, duck, None], ids=["sqlite", "duckdb", "postgresql"])
def database(request):
    return request.param(TABLE) if request.param else request.getfixturevalue("server")[0]


def read(database, query):
    """The one batch of a query's column x."""
    (batch,) = Source(database, ReadOptions(query=query)).batches(Wanted({"x": "by"}))
    return batch


def test_every_command_reads_a_query(database):
    assert [row["successes"] for row in answer("rates", database, *ALL, *FLAGS)["groups"]] == [1, 2]
    arms = answer("compare", database, *ALL, "--by", "arm", "--value", "price", "--decimal", ",")
    assert [row["mean"] for row in arms["arms"]] == [1.75, 3.75]
    run("train", database, *ALL, "--label", "won", "--text", "note", "-o", "m")
    assert [row["label"] for row in answer("predict", "m", database, *ALL)] == list("1011")
    assert pc.evaluate("m", database, query="SELECT * FROM t -- all").accuracy == 1
    assert answer("update", "m", database, *ALL, "--again")["rows"] == 8
    assert answer("forget", "m", database, *ALL)["rows"] == 4
    with pytest.raises(pc.InputError, match="has no rows"):
        run("rates", database, "--query", "SELECT * FROM t WHERE won = 9", *FLAGS)


@pytest.mark.parametrize(
    "query",
    [
        "DELETE FROM t RETURNING *",
        "DROP TABLE t",
        "COMMIT; DELETE FROM t",
        "WITH gone AS (DELETE FROM t RETURNING *) SELECT * FROM gone",
        "VACUUM INTO 'copy'",
        "ATTACH 'copy' AS other",
        "COPY t TO 'copy'",
        "COPY t TO 'my #1.duckdb'",
        "UPDATE t SET won = 0 RETURNING *",
        "PRAGMA journal_mode = WAL",
    ],
)
def test_a_query_can_only_read(database, query, here):
    before = {path: path.read_bytes() for path in here.iterdir()}
    with pytest.raises(pc.InputError):
        run("rates", database, "--query", query, *FLAGS)
    assert answer("rates", database, *ALL, *FLAGS)["rows"] == 4
    assert {path: path.read_bytes() for path in here.iterdir()} == before


@pytest.mark.parametrize("make", [sqlite, duck])
def test_a_files_only_table_needs_no_query(make):
    assert answer("rates", make(TABLE), *FLAGS)["rows"] == 4
    with pytest.raises(pc.InputError, match=r"\['t', 'u'\].*--query"):
        run("rates", make("CREATE TABLE u (x INT)"), *FLAGS)


@pytest.mark.parametrize("make", [sqlite, duck])
def test_a_compressed_file_is_refused(make, here):
    (here / "a.gz").write_bytes(gzip.compress((here / make(TABLE)).read_bytes()))
    with pytest.raises(pc.InputError, match="must be given as a plain file"):
        run("rates", "a.gz", *FLAGS)


def test_sqlites_virtual_tables_are_read():
    path = sqlite(
        "CREATE VIRTUAL TABLE notes USING fts5(x);"
        "INSERT INTO notes VALUES ('late parcel'), ('refund'), ('lost parcel')"
    )
    found = read(path, "SELECT x FROM notes WHERE notes MATCH 'parcel' ORDER BY x")
    assert found.text("x").to_pylist() == ["late parcel", "lost parcel"]
    assert read(path, "SELECT value x FROM json_each('[3, 4]')").numbers("x").tolist() == [3, 4]
    if sqlite3.sqlite_version_info >= (3, 37):
        assert len(read(path, None)) == 3
    with pytest.raises(pc.InputError, match="may only read"):
        read(path, "INSERT INTO notes(notes) VALUES ('optimize')")


def test_duckdb_names_what_keeps_a_file_shut(here):
    path = duck(TABLE)
    with duckdb.connect(path), pytest.raises(pc.InputError, match="open in another connection"):
        run("rates", path, *FLAGS)
    (here / "cut").write_bytes((here / path).read_bytes()[:5000])
    with pytest.raises(pc.InputError, match="damaged"):
        run("rates", "cut", *FLAGS)


def test_a_text_with_duck_in_it_is_no_database(here):
    (here / "a.csv").write_text("arm,won,DUCK\na,1,0\nb,0,0\n")
    assert answer("rates", "a.csv", *FLAGS)["rows"] == 2


@pytest.mark.parametrize(
    ("value", "label", "number"),
    [
        ("sum(won) FROM t", "3", 3),
        ("13.50::DECIMAL(9, 2)", "13.5", 13.5),
        ("INTERVAL 90 MINUTE", "1:30:00", 5400),
        (f"'{2**127}'::UHUGEINT", str(2**127), 2.0**127),
        ("'-12'::VARINT", "-12", -12),
        ("'0101'::BIT", "0101", None),
        ("'10:00:00+02'::TIMETZ", "10:00:00+02", None),
        ("'b'::ENUM('a', 'b')", "b", None),
        ("union_value(n := 2)", "2", 2),
        ("DATE '2024-03-01'", "2024-03-01", None),
    ],
)
def test_duckdb_types(value, label, number):
    batch = read(duck(TABLE), f"SELECT x: {value}")
    assert batch.labels("x").to_pylist() == [label]
    assert number is None or batch.numbers("x").tolist() == [number]


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("12345678901234567890.50::numeric", "12345678901234567890.5"),
        ("date_trunc('day', timestamp '2024-03-01 10:00')", "2024-03-01"),
        ("interval '1 month 2 days 3 hours'", "1 month 2 days 3:00:00"),
        ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("true", "true"),
        ("'10:30'::time", "10:30:00"),
        ("'2024-03-01 10:00+02'::timestamptz", "2024-03-01 08:00:00+00:00"),
        ("'abc'::bytea", "abc"),
    ],
)
def test_postgresql_types(server, value, label):
    query = f"SELECT {value} AS arm, 1 AS won"
    assert answer("rates", server[0], "--query", query, *FLAGS)["groups"][0]["group"] == label


@pytest.mark.parametrize(
    "value",
    [
        "'10.0.0.1'::inet",
        "'10.0.0.0/8'::cidr",
        "'08:00:2b:01:02:03'::macaddr",
        "int4range(1, 3)",
        "daterange('2024-01-01', NULL)",
        "'10:00+02'::timetz",
        "'glad'::mood",
        "(1, 'a')::pair",
        "ROW(1, 2)",
        "'{\"a\": 1}'::json",
        "'{\"a\": 1}'::jsonb",
        "B'0101'",
        "point(1, 2)",
        "'a cat'::tsvector",
        "'pg_class'::regclass",
        "'16/B374D848'::pg_lsn",
        "ARRAY[13.5::money]",
    ],
)
def test_postgresqls_other_types_are_spelled_as_psql_shows_them(server, value):
    url, sql = server
    query = f"SELECT CASE WHEN n = 1 THEN {value} END x FROM generate_series(1, 2) n ORDER BY n"
    assert read(url, query).text("x").to_pylist() == [sql(f"SELECT {value}"), None]


@pytest.mark.parametrize(
    ("value", "number"),
    [
        ("13.50::money", 13.5),
        ("(-1234.56)::money::fee", -1234.56),
        ("7::age", 7),
        ("4000000000::oid", 4e9),
        ("1e-30::numeric", 1e-30),
        ("'NaN'::numeric", np.nan),
        ("'-Infinity'::float8", -np.inf),
        ("NULL::money", np.nan),
        ("NULL::interval", np.nan),
    ],
)
def test_postgresql_numbers(server, value, number):
    np.testing.assert_equal(read(server[0], f"SELECT {value} x").numbers("x"), [number])


@pytest.mark.parametrize(
    "span", ["1.5 seconds", "1 day -2 hours", "14 months", "-14 months 3 days"]
)
def test_an_interval_is_the_seconds_that_postgresql_counts(server, span):
    url, sql = server
    seconds = float(sql(f"SELECT extract(epoch FROM interval '{span}')"))
    assert read(url, f"SELECT interval '{span}' x").numbers("x").tolist() == [seconds]


def test_postgresql_arrays_of_numbers_stay_vectors(server):
    for kind in ("float8", "numeric"):
        batch = read(server[0], f"SELECT ARRAY[1.5, 2]::{kind}[] x")
        assert batch.columns["x"].to_pylist() == [[1.5, 2]]


@pytest.mark.parametrize("kind", ["date", "timestamp", "timestamptz"])
@pytest.mark.parametrize("value", ["infinity", "-infinity"])
@pytest.mark.parametrize("database", [duck, None], ids=["duckdb", "postgresql"], indirect=True)
def test_an_infinite_date_is_refused_only_where_it_is_used(database, value, kind):
    with pytest.raises(pc.InputError, match=r"column 'x', of type (date|timestamp).*infinity"):
        read(database, f"SELECT '{value}'::{kind} AS x")
    query = f"SELECT *, '{value}'::{kind} AS x FROM t"
    assert answer("rates", database, "--query", query, *FLAGS)["rows"] == 4


def test_a_query_keeps_its_order_and_its_odd_names(server):
    query = 'SELECT n::money x, n "a ""b", 1, 2 FROM generate_series(1, 5) n ORDER BY n DESC'
    assert read(server[0], query).numbers("x").tolist() == [5, 4, 3, 2, 1]


def test_rolled_up_totals_are_left_out(server):
    query = "SELECT arm, note, sum(won) k, count(*) n FROM t GROUP BY arm, ROLLUP(note) ORDER BY 2"
    with warns("2 rows of totals"):
        found = pc.rates(server[0], query=query, by="arm", successes="k", trials="n")
    assert found["trials"].to_pylist() == [2, 2]


def test_a_password_appears_nowhere(server, here):
    url, secret = server[0], postgres.PASSWORD
    as_option = url.replace(f":{secret}", "") + f"&password={secret}"
    commands = [
        ["rates", url, *ALL, *FLAGS, "--report", "a.html"],
        ["rates", as_option, *ALL, *FLAGS, "--report", "b.html"],
        ["train", url, *ALL, "--label", "won", "-o", "m"],
        ["rates", url, *ALL, "--outcome", "note"],
        ["rates", url, "--query", "SELECT nothing", *FLAGS],
        ["rates", url.replace(secret, secret + "x"), *ALL, *FLAGS],
        ["rates", url.replace(secret, f"x@{secret}"), *ALL, *FLAGS],
        ["rates", url.replace("postgresql", "mysql"), *ALL, *FLAGS],
        ["compare", url],
        ["inspect", url],
        ["inspect", "m", url],
    ]
    for number, words in enumerate(commands):
        process = start(*words)
        assert secret not in "".join(process.communicate()), words
        assert (process.returncode == 0) == (number < 3), words
    assert not any(secret.encode() in (here / f).read_bytes() for f in ("a.html", "b.html", "m"))
    with pytest.raises(pc.InputError) as caught:
        pc.rates(url.replace(secret, secret + "%zz"), query="SELECT 1", outcome="won")
    assert secret not in "".join(traceback.format_exception(caught.value))
