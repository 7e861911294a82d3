"""SQLite files, and a real PostgreSQL server. CI must have one."""

import os
import sqlite3
import traceback
from contextlib import closing

import pytest
from commanding import answer, run, start, warns

import pseudocount as pc
from benchmarks import postgres

pytestmark = pytest.mark.usefixtures("here")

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
        yield url, sql


def sqlite(script):
    with closing(sqlite3.connect("my #1.db")) as database:
        database.executescript(script)
    return "my #1.db"


@pytest.fixture(params=["sqlite", "postgresql"])
def database(request):
    return sqlite(TABLE) if request.param == "sqlite" else request.getfixturevalue("server")[0]


def test_every_command_reads_a_query(database):
    assert [row["successes"] for row in answer("rates", database, *ALL, *FLAGS)["groups"]] == [1, 2]
    arms = answer("compare", database, *ALL, "--by", "arm", "--value", "price", "--decimal", ",")
    assert [row["mean"] for row in arms["arms"]] == [1.75, 3.75]
    run("train", database, *ALL, "--label", "won", "--text", "note", "-o", "m")
    assert [row["label"] for row in answer("predict", "m", database, *ALL)] == list("1011")
    assert pc.evaluate("m", database, query="SELECT * FROM t -- all").accuracy == 1
    assert answer("update", "m", database, *ALL)["rows"] == 8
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
    ],
)
def test_a_query_can_only_read(database, query, here):
    with pytest.raises(pc.InputError):
        run("rates", database, "--query", query, *FLAGS)
    assert answer("rates", database, *ALL, *FLAGS)["rows"] == 4
    assert not (here / "copy").exists()


def test_a_sqlite_files_only_table_needs_no_query():
    assert answer("rates", sqlite(TABLE), *FLAGS)["rows"] == 4
    with pytest.raises(pc.InputError, match=r"\['t', 'u'\].*--query"):
        run("rates", sqlite("CREATE TABLE u (x)"), *FLAGS)


@pytest.mark.parametrize(
    ("value", "label"),
    [
        ("12345678901234567890.50::numeric", "12345678901234567890.5"),
        ("date_trunc('day', timestamp '2024-03-01 10:00')", "2024-03-01"),
        ("interval '1 month 2 days 3 hours'", "1 month 2 days 3:00:00"),
        ("'a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11'::uuid", "a0eebc99-9c0b-4ef8-bb6d-6bb9bd380a11"),
        ("true", "true"),
    ],
)
def test_postgresql_types(server, value, label):
    query = f"SELECT {value} AS arm, 1 AS won"
    assert answer("rates", server[0], "--query", query, *FLAGS)["groups"][0]["group"] == label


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
