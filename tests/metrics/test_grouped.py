import copy
import pickle
import weakref

import numpy as np
import pandas as pd
import pyarrow as pa
import pytest

from pseudocount.io.frames import frame_batch
from pseudocount.metrics import grouped
from pseudocount.metrics.grouping import Grouping
from pseudocount.metrics.means import Means


@pytest.mark.parametrize("parts", [1, 7, 60])
def test_totals_do_not_depend_on_how_the_rows_are_cut(parts, monkeypatch):
    monkeypatch.setattr(grouped, "_LEAST_BACKLOG", 50)
    rng = np.random.default_rng(0)
    frame = pd.DataFrame({name: rng.integers(0, 9, 900) for name in ("arm", "unit")})
    frame["y"] = rng.normal(1e9, 1, 900)
    columns = Grouping(Means("y", paired_by="unit"), ("arm",))
    cuts = np.array_split(np.arange(900), parts)
    batches = [frame_batch(frame.iloc[cut], columns.wanted) for cut in cuts]
    count = pickle.loads(pickle.dumps(columns.add_up))
    merged = sum((pickle.loads(pickle.dumps(count([batch]))) for batch in batches), count([]))
    expected = (frame["y"] - 1e9).groupby([frame["arm"], frame["unit"]], sort=False)
    for found in count(batches), merged:
        keys = zip(*(key.cast(pa.int64()).to_pylist() for key in found.keys.values()), strict=True)
        assert list(keys) == list(expected.mean().index)
        assert found.stats["metric"].mean_above(1e9) == pytest.approx(expected.mean().to_numpy())
        squares = expected.var(ddof=0) * expected.size()
        assert found.stats["metric"].squares == pytest.approx(squares.to_numpy())


def test_a_long_stream_of_tiny_parts_holds_few_of_them():
    columns = Grouping(Means("y"), ("arm",))
    batch = frame_batch(pd.DataFrame({"arm": ["a", "b"], "y": [1.0, 2.0]}), columns.wanted)
    part = columns.add_up([batch])
    total, held = grouped.RunningSum(part), []
    for _ in range(200):
        total.add(another := copy.copy(part))
        held.append(weakref.ref(another))
    assert sum(each() is not None for each in held) < 20
    assert total.total().rows == 2 * 201
