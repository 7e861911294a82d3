"""A mapped source gives the same rows by every route."""

from dataclasses import replace

import dask.dataframe as dd
import pandas as pd
import pyarrow as pa
import pytest
from distributed import LocalCluster

import pseudocount as pc
from pseudocount.io.options import Wanted
from pseudocount.io.source import Source
from pseudocount.io.steps import Step

FRAME = pd.DataFrame({"n": [1, 2, 3, 4]})


class Doubled(Step):
    def __init__(self, old, new):
        self.old, self.new, self.rows = old, new, []

    def wanted(self, wanted):
        return replace(wanted, required={self.old: "value"})

    def __call__(self, batches, wanted):
        assert list(wanted.required) == [self.new]
        rows = 0
        for batch in batches:
            rows += len(batch)
            yield batch.with_column(self.new, pa.array(2 * batch.numbers(self.old)))
        return rows

    def finish(self, tally):
        self.rows.append(tally)


class Running(Step):
    IN_PARTS = False

    def __call__(self, batches, wanted):
        total = 0
        for batch in batches:
            sums = total + batch.numbers("n").cumsum()
            total = sums[-1]
            yield batch.with_column("n", pa.array(sums))


@pytest.fixture(params=["frame", "files", "dask", "cluster"])
def source(request, tmp_path):
    paths = [tmp_path / "a.csv", tmp_path / "b.csv"]
    FRAME[:2].to_csv(paths[0], index=False)
    FRAME[2:].to_csv(paths[1], index=False)
    if request.param == "cluster":
        with LocalCluster(n_workers=1, processes=False, dashboard_address=None) as cluster:
            yield Source(paths, scheduler=cluster.scheduler_address)
    else:
        yield Source(
            {"frame": FRAME, "files": paths, "dask": dd.from_pandas(FRAME, 2)}[request.param]
        )


def by_every_route(source, name):
    def values(batches):
        return [value for batch in batches for value in batch.numbers(name)]

    wanted = Wanted({name: "value"})
    mapped = source.map(lambda batches: iter(values(batches)), wanted)
    return [values(source.batches(wanted)), source.total(values, wanted), list(mapped)]


def test_steps_apply_in_order_and_their_tallies_add_up(source):
    first, second = Doubled("n", "twice"), Doubled("twice", "again")
    assert by_every_route(source.mapped(first).mapped(second), "again") == [[4, 8, 12, 16]] * 3
    assert first.rows == second.rows == [4] * 3


def test_a_step_may_ask_for_all_the_rows_in_one_process(source):
    assert by_every_route(source.mapped(Running()), "n") == [[1, 3, 6, 10]] * 3


def test_a_long_stream_cannot_be_adjusted_and_is_not_said_to_have_units(monkeypatch):
    rows = pa.table({"shop": ["a", "b"] * 200, "x": range(400), "y": [1.0, 2, 4, 3, 7] * 80})
    monkeypatch.setattr("pseudocount.io.replay.HELD_BYTES", rows.nbytes // 2)
    with pytest.raises(pc.InputError, match="need a second reading"):
        pc.rates(rows.to_reader(50), by="shop", value="y", adjust="x", independent=True)
