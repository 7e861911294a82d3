"""`compare` on a log of events, beside the bare SQL for the same five metrics in DuckDB."""

import json
import sys

import numpy as np
import pyarrow as pa
import pyarrow.parquet as pq

USERS, EVENTS, PART = 1_000_000, 20_000_000, 1_000_000
DAY = 86_400_000_000
START = np.datetime64("2026-03-02", "us").astype(np.int64)

_METRICS = """
window = "7d"
[metrics]
bought = { where = { event = "purchase" }, take = "any" }
views = { where = { event = "view" }, take = "count", role = "secondary" }
revenue = { where = { event = "purchase" }, take = "sum", value = "amount", role = "secondary" }
basket = { where = { event = "purchase" }, take = "mean", value = "amount", role = "secondary" }
slow_loads = { where = { event = "load" }, take = "p95", value = "ms", role = "secondary" }
"""
_FLAGS = "--by arm --unit user --log events.parquet --at time --metrics metrics.toml --format json"
# It gives each arm's figures alone: no intervals, and no account of what was left out.
_SQL = """
WITH users AS MATERIALIZED (
    SELECT "user", min(arm) AS arm, min(time) AS start FROM 'assignments.parquet' GROUP BY ALL
    HAVING min(arm) = max(arm)
        AND start + INTERVAL 7 DAY <= (SELECT max(time) FROM 'events.parquet')
), joined AS (
    SELECT users."user", arm, event, amount, ms FROM users JOIN 'events.parquet' AS e
    ON e."user" = users."user" AND time >= start AND time < start + INTERVAL 7 DAY
), totals AS (
    SELECT "user", count(*) FILTER (event = 'purchase') AS orders,
        count(*) FILTER (event = 'view') AS views,
        sum(amount) FILTER (event = 'purchase') AS revenue
    FROM joined GROUP BY ALL
), means AS (
    SELECT arm, avg((coalesce(orders, 0) > 0)::INT), avg(coalesce(views, 0)),
        avg(coalesce(revenue, 0)), sum(revenue) / sum(orders)
    FROM users LEFT JOIN totals USING ("user") GROUP BY arm
), tails AS (
    SELECT arm, quantile_cont(ms, 0.95) FROM joined WHERE event = 'load' GROUP BY arm
)
SELECT * FROM means JOIN tails USING (arm)
"""
_PEER = f"""
import duckdb, json
duckdb.execute("SET enable_progress_bar = false")
print(json.dumps(duckdb.sql({_SQL!r}).fetchall()))
"""


def write_tables(folder):
    """One row in a hundred repeats an assignment; some events are early, late or strays."""
    rng = np.random.default_rng(0)
    starts, arms = START + rng.integers(21 * DAY, size=USERS), rng.integers(2, size=USERS)
    user = np.append(np.arange(USERS), rng.integers(USERS, size=USERS // 100))
    times = starts[user] + DAY * (np.arange(len(user)) >= USERS)
    assigned = {"user": user, "arm": pa.array(["old", "new"]).take(arms[user])}
    pq.write_table(
        pa.table(assigned | {"time": times.view("M8[us]")}), folder / "assignments.parquet"
    )
    writer = None
    for _ in range(EVENTS // PART):
        user, kind = rng.integers(USERS * 1.02, size=PART), rng.choice(3, PART, p=[0.65, 0.3, 0.05])
        times = starts[user % USERS] + rng.integers(-DAY // 2, 8 * DAY, size=PART)
        events = {
            "user": user,
            "time": np.minimum(times, START + 27 * DAY).view("M8[us]"),
            "event": pa.array(["view", "load", "purchase"]).take(kind),
            "amount": pa.array(rng.lognormal(3, 1, PART).round(2), mask=kind != 2),
            "ms": pa.array(rng.lognormal(6, 0.5, PART).round(1), mask=kind != 1),
        }
        writer = writer or pq.ParquetWriter(folder / "events.parquet", pa.table(events).schema)
        writer.write_table(pa.table(events), row_group_size=2**17)
    writer.close()
    (folder / "metrics.toml").write_text(_METRICS)


def run(bench):
    if not bench.has("duckdb"):
        return
    write_tables(bench.folder)
    ours = bench.command("compare", "assignments.parquet", *_FLAGS.split(), repeats=5)
    metrics = json.loads((bench.folder / "output").read_text())["metrics"]
    theirs = bench.process(sys.executable, "-c", _PEER, repeats=5)
    for arm, *figures in json.loads((bench.folder / "output").read_text()):
        raw = [row["raw"] for each in metrics for row in each["arms"] if row["group"] == arm]
        np.testing.assert_allclose(raw, figures, rtol=1e-9)
    task = "A million users, 20 million events, five metrics"
    yield {task: "pseudocount"} | ours.cells()
    yield {task: "The bare SQL in DuckDB"} | theirs.cells()
